//! The questions that were asked, with their replies.

use backstory_store::{Store, Timestamp};
use rusqlite::{Row, named_params, params};
use serde_json::{Map, Value};

use super::{Durability, Journal, is_id};
use crate::compare::Operand;
use crate::link::{Door, Link};
use crate::run::Run;
use crate::text::clip;
use crate::{Error, Format, Request, Result, ids, lookup};

/// Four times the default budget.
const MAX_REPLY_BYTES: usize = 64_000;
const GIST_BYTES: usize = 160;
/// Beyond this size the oldest questions are forgotten.
const MAX_BYTES: u64 = 64 << 20;
/// So many are forgotten at a time, and so many of the newest never are.
const BATCH: i64 = 100;

/// Holds for a question, and not a verdict, that passes a [`Filter`].
pub(super) const IS_WANTED: &str = "name != 'verdict' AND (:run IS NULL OR run = :run)
    AND (:test IS NULL OR substr(test, -length(:test)) = :test)";
const COLUMNS: &str = "id, hypothesis, time, door, name, run, test, failed, cut, gist, params";

/// A request, and what came of it.
#[derive(Clone, Debug)]
pub struct Entry {
    pub id: i64,
    pub hypothesis: Option<i64>,
    pub time: Timestamp,
    /// `terminal`, `http` or `mcp`.
    pub door: String,
    /// The question's name.
    pub name: String,
    pub run: Option<String>,
    pub test: Option<String>,
    /// The reply is an error.
    pub failed: bool,
    /// Only the reply's beginning was kept.
    pub cut: bool,
    /// The reply's beginning, on one line.
    pub gist: String,
    /// As they were given, the hypothesis among them.
    pub params: Vec<(String, String)>,
    /// Empty in a listing.
    pub reply: String,
}

/// What a request turned out to be about.
#[derive(Default)]
pub(crate) struct About {
    pub run: Option<String>,
    pub test: Option<String>,
}

impl About {
    /// The name of the test that the request keeps to, or else of the one in which its frame ran.
    pub fn test_of(run: &Run) -> Option<String> {
        let of_frame = || run.request.text("id").and_then(|_| lookup::frame(run).ok()?.test);
        Some(run.test_name(run.test.or_else(of_frame)?).to_owned())
    }

    /// The later of the runs that a request compares, if it compares any.
    pub fn compared_run(store: &Store, request: &Request) -> Option<String> {
        let operands =
            ["a", "b"].into_iter().filter_map(|side| Operand::of(store, request, request.text(side)?).ok());
        Some(operands.max_by_key(|it| it.recording.manifest().ended)?.recording.id().to_owned())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Under {
    Hypothesis(i64),
    Nothing,
}

impl Under {
    fn id(self) -> Option<i64> {
        if let Self::Hypothesis(id) = self { Some(id) } else { None }
    }
}

/// Keeps to one run, and to the tests whose names end so.
#[derive(Default)]
pub(crate) struct Filter {
    pub run: Option<String>,
    pub test: Option<String>,
}

impl Entry {
    fn of(row: &Row) -> rusqlite::Result<Self> {
        let params: Map<String, Value> = serde_json::from_str(&row.get::<_, String>(10)?).unwrap_or_default();
        let param = |(name, value): (String, Value)| Some((name, value.as_str()?.to_owned()));
        Ok(Self {
            id: row.get(0)?,
            hypothesis: row.get(1)?,
            time: Timestamp(row.get::<_, i64>(2)?.unsigned_abs()),
            door: row.get(3)?,
            name: row.get(4)?,
            run: row.get(5)?,
            test: row.get(6)?,
            failed: row.get(7)?,
            cut: row.get(8)?,
            gist: row.get(9)?,
            params: params.into_iter().filter_map(param).collect(),
            reply: row.get(11)?,
        })
    }

    /// The request as it was made, if this release knows it.
    fn link(&self) -> Option<Link> {
        let question = crate::question(&self.name)?;
        let with =
            |link: Link, (name, value): &(String, String)| Some(link.with(question.param(name)?.name, value));
        self.params.iter().try_fold(Link::to(question), with)
    }

    /// The path and query with which it was asked.
    pub fn path(&self) -> Option<String> {
        self.link().map(|link| link.url())
    }

    /// The request that asks the same of the same run, whatever has been recorded since.
    pub(crate) fn again(&self) -> Option<Link> {
        let link = self.link()?.without("hypothesis").without("format");
        let given = |name: &str| self.params.iter().find(|it| it.0 == name).map(|it| it.1.as_str());
        Some(match &self.run {
            _ if given("id").is_some_and(|id| ids::split_frame(id).is_some()) => link.without("run"),
            // A comparison is of two runs, and `run` may name the other.
            Some(run) if given("b").and(given("run")).is_none() => link.with("run", run),
            _ => link,
        })
    }
}

/// Enters a request if it can: no fault of the journal's may cost an answer.
pub(crate) fn enter(store: &Store, request: &Request, about: &About, result: &Result<String>) {
    // A folder in which nothing was ever recorded may be no store at all.
    if about.run.is_none() && !Journal::exists(store) && store.runs().unwrap_or_default().is_empty() {
        return;
    }
    let refusal = |error: &Error| match request.format() {
        Format::Json => error.json(),
        Format::Text => error.text_for(request.door()),
    };
    let (reply, gist) = match result {
        Ok(reply) => (clip(reply, MAX_REPLY_BYTES), gist(reply)),
        Err(error) => (refusal(error).into(), gist(error.detail())),
    };
    let params: Map<_, _> = request.given().map(|(name, value)| (name.to_owned(), value.into())).collect();
    _ = Journal::write(store, Durability::Eventual, |journal| {
        let hypothesis = match request.text("hypothesis") {
            // A verdict on an id that does not exist was refused, and states nothing.
            Some(typed) if request.question().writes() && is_id(typed) => journal.find(typed)?,
            Some(typed) => journal.state(typed)?,
            None => None,
        };
        journal.connection.execute(
            &format!(
                "INSERT INTO questions ({COLUMNS}, reply) VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
            ),
            params![
                hypothesis,
                now(),
                door_name(request.door()),
                request.question().name,
                about.run,
                about.test,
                result.is_err(),
                result.as_ref().is_ok_and(|whole| whole.len() > MAX_REPLY_BYTES),
                gist,
                Value::from(params).to_string(),
                reply,
            ],
        )?;
        journal.forget_beyond(MAX_BYTES)
    });
}

pub(super) fn now() -> i64 {
    Timestamp::now().0.cast_signed()
}

fn door_name(door: Door) -> &'static str {
    match door {
        Door::Terminal => "terminal",
        Door::Http => "http",
        Door::Mcp => "mcp",
    }
}

fn count(row: &Row) -> rusqlite::Result<usize> {
    Ok(row.get::<_, isize>(0)?.unsigned_abs())
}

fn gist(reply: &str) -> String {
    let start = clip(reply, GIST_BYTES * 4);
    let lines = start.lines().map(str::trim).filter(|line| !line.is_empty());
    clip(&lines.collect::<Vec<_>>().join(" | "), GIST_BYTES).into_owned()
}

/// Whether a question about the run has been answered, or evidence from it has been cited. With a
/// test's name, one about another test does not count. Lists of runs, tests, functions and gaps never do.
///
/// It is an error if the answer is no and the journal cannot be written, as no question would change that.
pub fn is_questioned(store: &Store, run: &str, test: Option<&str>) -> Result<bool> {
    let is_questioned: bool = Journal::read(store, |journal| {
        journal.connection.query_row(
            "SELECT EXISTS (
                SELECT 1 FROM (
                    SELECT run, test FROM questions
                    WHERE NOT failed AND name NOT IN ('runs', 'tests', 'functions', 'gaps', 'verdict')
                    UNION ALL SELECT run, test FROM evidence
                ) WHERE run = :run AND (:test IS NULL OR test IS NULL OR test = :test))",
            named_params! {":run": run, ":test": test},
            |row| row.get(0),
        )
    })?;
    if !is_questioned && store.recording(Some(run)).is_ok() {
        Journal::write(store, Durability::Eventual, Journal::try_writing)?;
    }
    Ok(is_questioned)
}

impl Journal {
    /// Questions under no hypothesis go first. Verdicts and their evidence stay.
    fn forget_beyond(&self, max_bytes: u64) -> rusqlite::Result<()> {
        while self.bytes_in_use()? > max_bytes {
            let forgotten = self.connection.execute(
                "DELETE FROM questions WHERE id IN (
                    SELECT id FROM questions WHERE id <= (SELECT max(id) FROM questions) - ?1
                    ORDER BY hypothesis IS NOT NULL, id LIMIT ?1)",
                [BATCH],
            )?;
            self.connection.execute_batch(
                "DELETE FROM hypotheses AS it
                 WHERE NOT EXISTS (SELECT 1 FROM questions WHERE hypothesis = it.id)
                 AND NOT EXISTS (SELECT 1 FROM verdicts WHERE hypothesis = it.id)",
            )?;
            if forgotten == 0 {
                break;
            }
        }
        Ok(())
    }

    /// How many entries made room for newer ones.
    pub fn forgotten(&self) -> rusqlite::Result<usize> {
        let query = "SELECT coalesce(max(id), 0) - count(*) FROM questions";
        self.connection.query_row(query, [], count)
    }

    pub fn mentions(&self, run: &str) -> rusqlite::Result<bool> {
        let query =
            "SELECT ?1 IN (SELECT run FROM questions WHERE run = ?1 UNION ALL SELECT run FROM evidence)";
        self.connection.query_row(query, [run], |row| row.get(0))
    }

    /// How many questions there are before the id `before`, and the latest `most` of them, latest first.
    pub fn latest(
        &self,
        under: Under,
        filter: &Filter,
        before: i64,
        most: usize,
    ) -> rusqlite::Result<(usize, Vec<Entry>)> {
        let wanted = format!("FROM questions WHERE hypothesis IS :under AND id < :before AND {IS_WANTED}");
        let given =
            named_params! {":under": under.id(), ":before": before, ":run": filter.run, ":test": filter.test};
        let count = self.connection.query_row(&format!("SELECT count(*) {wanted}"), given, count)?;
        let query = format!(
            "SELECT {COLUMNS}, '' FROM questions
             WHERE id IN (SELECT id {wanted} ORDER BY id DESC LIMIT {most}) ORDER BY id DESC"
        );
        let entries =
            self.connection.prepare(&query)?.query_map(given, Entry::of)?.collect::<rusqlite::Result<_>>();
        Ok((count, entries?))
    }

    pub fn whole_entry(&self, id: i64) -> rusqlite::Result<Option<Entry>> {
        let query = format!("SELECT {COLUMNS}, reply FROM questions WHERE id = ?");
        self.connection.prepare(&query)?.query_map([id], Entry::of)?.next().transpose()
    }

    pub(super) fn whole_entries(&self, under: Under) -> rusqlite::Result<Vec<Entry>> {
        let query = format!("SELECT {COLUMNS}, reply FROM questions WHERE hypothesis IS ? ORDER BY id");
        self.connection.prepare(&query)?.query_map([under.id()], Entry::of)?.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::journal::{Status, Verdict};
    use crate::questions::tests::TESTS;

    #[test]
    fn a_full_journal_forgets_old_questions_and_keeps_verdicts() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        let about = About { run: Some("k7q2m".into()), test: None };
        let ask = |hypothesis: &str| {
            let request =
                Request::new(&TESTS, Door::Http, [("hypothesis".into(), hypothesis.into())]).unwrap();
            enter(&store, &request, &about, &Ok("x".repeat(10_000)));
        };
        ["judged", "never judged"].into_iter().chain([""; 300]).for_each(ask);
        assert!(std::fs::metadata(folder.path().join("journal.sqlite-wal")).unwrap().len() < 1_200_000);

        let left_within = |max_bytes| {
            let left = Journal::write(&store, Durability::Eventual, |journal| {
                let verdict =
                    Verdict { status: Status::Open, time: Timestamp(0), note: None, evidence: Vec::new() };
                journal.judge("judged", &verdict)?;
                journal.forget_beyond(max_bytes)?;
                let count = |under| journal.latest(under, &Filter::default(), i64::MAX, 0).unwrap().0;
                Ok((count(Under::Hypothesis(2)), count(Under::Nothing), journal.hypothesis_ids()?))
            });
            left.unwrap()
        };
        assert_eq!(left_within(2_500_000), (1, 200, vec![1, 2]));
        assert_eq!(left_within(0), (0, 100, vec![1]));
        assert_eq!(Journal::read(&store, Journal::forgotten).unwrap(), 202);
    }
}
