//! The reply to a query across a team's runs.

use backstory_store::sql::Rows;
use serde_json::json;

use crate::Door;
use crate::text::{self, Text, cell_text, clip, counted};

/// In the text form. The JSON has every cell whole.
const CELL_BYTES: usize = 200;

pub struct Across {
    pub rows: Rows,
    /// How many runs were read.
    pub runs: usize,
    /// Why each of the others was not.
    pub left_out: Vec<String>,
}

impl Across {
    pub fn json(&self) -> String {
        let Self { rows: Rows { columns, rows, truncated }, runs, left_out } = self;
        text::json(
            &json!({"runs": runs, "columns": columns, "rows": rows, "cut": truncated, "left_out": left_out}),
        )
    }

    /// `next` is the last line, if there are rows.
    pub fn text(&self, next: Option<&str>) -> String {
        let Rows { columns, rows, truncated } = &self.rows;
        let plain = |cell| clip(&cell_text(cell), CELL_BYTES).into_owned();
        let mut text = Text::new(Door::Terminal);
        let cells = rows.iter().map(|row| row.iter().map(plain).collect());
        text.table(&Vec::from_iter([columns.clone()].into_iter().chain(cells)));
        let more = if *truncated { "; there are more, so raise --limit" } else { "" };
        text.line(format!("({} from {}{more})", counted(rows.len(), "row"), counted(self.runs, "run")));
        self.left_out.iter().for_each(|why| text.line(format!("left out: {why}")));
        next.filter(|_| !rows.is_empty()).into_iter().for_each(|next| text.line(next));
        text.finish()
    }
}
