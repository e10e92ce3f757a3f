//! Breakpoints over a recording, and the search for the next one in either direction.
//!
//! A breakpoint is a fixed set of stops: those that `/lines`, `/frames`, `/writes` or `/errors` would
//! list. Unlike a question, it keeps what it has read between searches, and a search can be called off.

mod code;
mod cursor;
mod events;
mod place;
mod position;
mod reach;
mod rules;
mod search;

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use backstory_store::Recording;
use backstory_store::model::{FileId, FrameId, TestId};

use self::code::Code;
use self::events::{Changes, ErrorFilter};
pub use self::events::{Errors, Event, Raised};
pub use self::position::{Leg, Position};
pub use self::rules::Rules;
pub use self::search::{Ending, Hit, Sought};
use crate::brief::{paths_of, site};
use crate::deadline::Deadline;
use crate::questions::tests::TESTS;
use crate::run::Run;
use crate::{Door, Request, Result, lookup};

/// Searches one run, or one test of it.
pub struct Seeker {
    recording: Arc<Recording>,
    request: Request,
    test: Option<TestId>,
    errors: OnceCell<Vec<Event>>,
}

pub struct Breakpoint {
    kind: Kind,
    /// The line that a line's breakpoint is on, which may be after the one that was asked for.
    pub line: Option<u32>,
    /// What its user should know, such as that some of the calls were not kept.
    pub note: Option<String>,
}

enum Kind {
    Code(Box<Code>),
    Changes(Box<Changes>),
    Errors(ErrorFilter),
}

/// Where a test, or a command without tests, went wrong.
pub struct Failure {
    pub position: Position,
    pub test: Option<TestId>,
    pub raised: Option<Raised>,
}

impl Seeker {
    /// `test` is what a question's `test` takes.
    pub fn new(recording: Arc<Recording>, test: Option<&str>) -> Result<Self> {
        let params = [("run", recording.id()), ("test", test.unwrap_or_default())];
        let request = Request::of(&TESTS, Door::Terminal, &params)?;
        let test = Run::new(&request, &recording)?.test;
        Ok(Self { recording, request, test, errors: OnceCell::new() })
    }

    pub fn test(&self) -> Option<TestId> {
        self.test
    }

    fn run(&self) -> Result<Run<'_>> {
        Run::of_test(&self.request, &self.recording, self.test)
    }

    /// It stops before each visit of the line or, if that plainly has no code, of the next that has.
    /// The error says why there would be no stop.
    pub fn at_line(&self, file: FileId, line: u32, rules: &Rules) -> Result<Breakpoint> {
        let run = self.run()?;
        let line = place::with_code(&run, file, line)?;
        let (code, note) = Code::at_line(&run, file, line, rules)?;
        Ok(Breakpoint { kind: Kind::Code(code.into()), line: Some(line), note })
    }

    /// It stops where each call begins. `name` is what a question's `fn` takes.
    pub fn at_function(&self, name: &str, rules: &Rules) -> Result<Breakpoint> {
        let (code, note) = Code::at_function(&self.run()?, name, rules)?;
        Ok(Breakpoint { kind: Kind::Code(code.into()), line: None, note })
    }

    /// It stops on each line that changes what `path` names at `position`, through any alias.
    pub fn at_changes(&self, position: Position, path: &str, rules: &Rules) -> Result<Breakpoint> {
        let changes = Changes::new(&self.run()?, position, path, rules)?;
        Ok(Breakpoint { kind: Kind::Changes(changes.into()), line: None, note: None })
    }

    /// It stops on the line where each such error begins. `names` has the classes to keep to, if any.
    pub fn at_errors(&self, errors: Errors, names: &str) -> Breakpoint {
        Breakpoint { kind: Kind::Errors(ErrorFilter::new(errors, names)), line: None, note: None }
    }

    pub fn first_stop(&self, frame: FrameId) -> Result<Position> {
        let run = self.run()?;
        Position::near(&run, &lookup::frame_by_id(&run, frame)?, frame.step())
    }

    /// The line on which the test failed; without a test, that of the first failure that was kept.
    pub fn failure(&self) -> Result<Option<Failure>> {
        let run = self.run()?;
        let failed = run
            .numbered_tests()
            .filter(|(id, test)| test.status.is_bad() && self.test.is_none_or(|own| own == *id));
        let outside = (self.test.is_none() && self.recording.manifest().has_failed()).then_some(None);
        for test in failed.map(|(id, _)| Some(id)).chain(outside) {
            if let Some(site) = site::trail(&run, test, &paths_of(&run, test)?)?.pop() {
                let position = Position::near(&run, &site.stored, site.step)?;
                return Ok(Some(Failure {
                    position,
                    test,
                    raised: Raised::out_of(&run, &site.stored.frame)?,
                }));
            }
        }
        Ok(None)
    }

    /// Goes along `leg` to the first stop at which a breakpoint holds. `log` is given the messages of the
    /// log points on the way.
    pub fn seek(
        &self,
        breakpoints: Vec<&mut Breakpoint>,
        leg: Leg,
        is_cancelled: &Arc<AtomicBool>,
        log: &mut dyn FnMut(Position, String),
    ) -> Result<Sought> {
        let mut run = self.run()?;
        run.deadline = Deadline::until(is_cancelled.clone());
        search::along(&run, &self.errors, breakpoints, leg, log)
    }
}
