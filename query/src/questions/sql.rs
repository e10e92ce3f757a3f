//! `/sql`

use backstory_store::sql::{self, Limits};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value as Cell;

use crate::budget::{Answer, Gauge, Room, fit};
use crate::gaps::{Gap, Gaps};
use crate::page::Rest;
use crate::question::{Answerer, Kind, OFFSET, Param, Question};
use crate::run::Run;
use crate::text::{Text, cell_text, clip, counted};
use crate::{Error, Result};

/// The user chose the columns, so cells are shortened later than a history's values.
const CELL_SHARE: usize = 4;

pub(crate) static SQL: Question = Question {
    name: "sql",
    route: "/sql",
    summary: "Read-only SQL over the recording's tables",
    own: &[
        Param::new(
            "sql",
            Kind::Text { max_bytes: 100_000 },
            "One SELECT, in DuckDB's dialect. SHOW TABLES lists the tables",
        )
        .positional()
        .required(),
        OFFSET,
    ],
    schema: |schemas| schemas.subschema_for::<Table>(),
    answer: Answerer::OfRun(answer),
};

#[derive(Serialize, JsonSchema)]
struct Table {
    run: String,
    columns: Vec<String>,
    rows: Vec<Vec<Cell>>,
    /// Some cells are shortened: they are strings that end in `…`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    cut: bool,
    #[serde(flatten)]
    rest: Rest,
    #[serde(flatten)]
    gaps: Gaps,
}

fn answer(run: &Run) -> Result<String> {
    let request = run.request;
    if run.test.is_some() {
        return Err(Error::bad_request(
            "`test` does not narrow a query.",
            "Add a WHERE clause on the `test` column.",
        ));
    }
    let (query, offset) = (request.text("sql").unwrap_or_default(), request.offset());
    // A row may be as short as `[1],`.
    let limits =
        Limits { max_rows: offset.saturating_add(Gauge::new(request).most_items() * 4), ..Limits::default() };
    let result = sql::run(run.recording, query, &limits)?;
    let rows = result.rows.get(offset..).unwrap_or_default();
    if rows.is_empty() && result.truncated {
        let detail = "The rows up to this offset are too large to pass over.";
        return Err(Error::bad_request(detail, "Put LIMIT and OFFSET in the query, or select less."));
    }
    let dropped = Gap::of_dropped(run)?;
    let gaps = Gaps::new(run, dropped);

    fit(request, rows.len(), Room::usual(request).times(CELL_SHARE), |count, room| {
        let shown: Vec<Vec<_>> =
            rows[..count].iter().map(|row| row.iter().map(|cell| fitted(cell, room)).collect()).collect();
        let next = run.again().with("offset", offset + count);
        let rest = match count < rows.len() || result.truncated {
            false => Rest::default(),
            true if next.url().len() <= request.max_bytes() / 2 => Rest::new("more rows", next),
            true => Rest::unlinked(format!("more rows: send the same query with offset={}", offset + count)),
        };
        let (run, columns, cut) = (run.id().to_owned(), result.columns.clone(), shown != rows[..count]);
        Table { run, columns, rows: shown, cut, rest, gaps: gaps.clone() }
    })
}

fn fitted(cell: &Cell, room: Room) -> Cell {
    let is_long = matches!(cell, Cell::String(_) | Cell::Array(_) | Cell::Object(_))
        && cell_text(cell).len() > room.bytes;
    if is_long { clip(&cell_text(cell), room.bytes).into() } else { cell.clone() }
}

impl Answer for Table {
    fn write(&self, text: &mut Text) {
        let rows = self.rows.iter().map(|row| row.iter().map(cell_text).collect());
        // A cell may be anything that the program printed, so none begins a line.
        let marked = |row| [vec!["|".to_owned()], row].concat();
        text.table(&[self.columns.clone()].into_iter().chain(rows).map(marked).collect::<Vec<_>>());
        text.line(format!("({})", counted(self.rows.len(), "row")));
        self.rest.write(text);
        self.gaps.write(text);
    }
}
