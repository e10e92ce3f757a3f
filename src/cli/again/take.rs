//! One recording of a test, and how it compares with another.

use std::sync::Arc;

use backstory_query::{Door, Request, Result, ids};
use backstory_recorder::Attempt;
use backstory_recorder::again::same_test;
use backstory_store::model::{Function, Test, TestId, TestStatus};
use backstory_store::{Recording, Store, StoredFrame};

use super::reply::{FAILED, PASSED, Reply, look_up, shortened};

/// A run, with the test and the call that the request is about, where it has them.
pub struct Take {
    pub run: Arc<Recording>,
    pub test: Option<TestId>,
    pub frame: Option<StoredFrame>,
}

impl Take {
    pub fn test(&self) -> Result<Option<&Test>> {
        let tests = self.run.tests()?;
        Ok(self.test.map(|id| &tests[id.0 as usize]))
    }

    pub fn function(&self, frame: &StoredFrame) -> Result<&Function> {
        Ok(&self.run.functions()?[frame.frame.function.0 as usize])
    }

    pub fn frame_id(&self, frame: &StoredFrame) -> String {
        ids::frame(self.run.id(), frame.frame.id)
    }

    /// The id of the test, or else of the run.
    pub fn id(&self) -> String {
        self.test.map_or(self.run.id().to_owned(), |test| ids::test(self.run.id(), test))
    }

    pub fn subject(&self) -> Result<String> {
        Ok(self
            .test()?
            .map_or("the command".to_owned(), |test| format!("test {}", shortened(&test.name, 120))))
    }

    pub fn result(&self) -> Result<String> {
        let manifest = self.run.manifest();
        Ok(match (self.test()?, manifest.exit.filter(|_| manifest.complete)) {
            (Some(test), _) => result_of(test).to_owned(),
            (None, Some(status)) => format!("exited with status {status}"),
            (None, None) => "did not finish".to_owned(),
        })
    }

    pub fn status(&self) -> Result<u8> {
        let has_failed =
            self.test()?.map_or(self.run.manifest().exit != Some(0), |test| test.status.is_bad());
        Ok(if has_failed { FAILED } else { PASSED })
    }

    /// The same test in the run that an attempt made, if it came that far.
    pub fn next(&self, store: &Store, attempt: &Attempt) -> Result<Option<Self>> {
        let is_stopped = attempt.outcome.command.is_none_or(|end| end.interrupted);
        let Some(id) = attempt.outcome.run.as_deref().filter(|_| !is_stopped) else { return Ok(None) };
        let run = store.recording(Some(id))?;
        let test = self.test.map(|test| same_test(&self.run, test, &run)).transpose()?.flatten();
        Ok((test.is_some() == self.test.is_some()).then_some(Self { run, test, frame: None }))
    }
}

fn result_of(test: &Test) -> &'static str {
    match test.status {
        TestStatus::Passed => "passed",
        TestStatus::Failed => "failed",
        TestStatus::Skipped => "was skipped",
        TestStatus::Unfinished => "did not finish",
    }
}

/// Says whether `b` went another way than `a`, which is known as `than`, and where.
pub fn compare(reply: &mut Reply, store: &Store, a: &Take, b: &Take, than: &str) -> Result<()> {
    let (a, b) = (a.id(), b.id());
    let params = [("a", a.as_str()), ("b", b.as_str()), ("limit", "3")];
    let diff = look_up(store, Request::named("diff", Door::Http, &params)?)?;
    if diff["same"] == true {
        reply.line(format!("It took the same path as {than}, with the same values."));
        return Ok(());
    }
    let flow = [&diff["first"], &diff["flow"]].into_iter().find(|parting| parting["kind"] == "flow");
    reply.line(match flow {
        Some(parting) => {
            let text = |key: &str| parting[key].as_str().unwrap_or_default();
            let place = format!("{}:{} in {}", text("file"), parting["b"]["line"], text("function"));
            let is_stopped =
                |side| parting[side]["then"].as_str().is_some_and(|then| then.starts_with("unfinished"));
            match is_stopped("a") || is_stopped("b") {
                true => {
                    format!("It took the same path as {than} until one of the two was stopped, at {place}.")
                }
                false => format!("It took another path than {than}, from {place}."),
            }
        }
        None => format!("No other path was found, but not all is as {than}."),
    });
    reply.ask(store, "what differs", "diff", &params, 3)
}
