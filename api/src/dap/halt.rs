//! Where a session rests, and what the client is told of that.

use std::rc::Rc;

use backstory_query::seek::Raised;
use backstory_query::{Result, clip};
use backstory_store::printable;
use serde_json::{Value, json};

use super::client::{Client, harmless};
use super::inspect::thread_id;
use super::replay::{Replay, Stop};
use super::tree::Part;

/// A stop, and why the session is there.
pub struct Halt {
    pub stop: Rc<Stop>,
    /// The answer to `exceptionInfo`.
    pub exception: Option<Value>,
    /// The result of the call that the step left.
    pub returned: Option<Part>,
    /// The search was called off; the client hears of the stop after the answer to its `pause`.
    pub is_interrupted: bool,
    pub reason: &'static str,
    pub description: Option<String>,
    pub breakpoints: Vec<u32>,
    pub is_announced: bool,
}

pub fn exception_info(raised: &Raised, description: &str) -> Value {
    json!({
        "exceptionId": printable(&raised.name), "description": harmless(description),
        "breakMode": if raised.is_uncaught { "userUnhandled" } else { "always" },
        "details": {"typeName": printable(&raised.name), "message": raised.text},
    })
}

impl Halt {
    pub fn new(stop: impl Into<Rc<Stop>>, reason: &'static str, description: Option<String>) -> Self {
        let (exception, returned, breakpoints, is_interrupted, is_announced) = Default::default();
        Self {
            stop: stop.into(),
            exception,
            returned,
            is_interrupted,
            reason,
            description,
            breakpoints,
            is_announced,
        }
    }

    pub fn edge(replay: &Replay, is_start: bool) -> Result<Self> {
        let whole = if replay.seeker.test().is_some() { "test" } else { "recording" };
        Ok(match is_start {
            true => Self::new(replay.first()?, "entry", Some(format!("Start of the {whole}"))),
            false => Self::new(replay.last()?, "end", Some(format!("End of the {whole}"))),
        })
    }

    /// Where a session begins, breakpoints aside.
    pub fn opening(replay: &Replay) -> Result<Self> {
        if let Some(stop) = replay.asked_for()? {
            return Ok(Self::new(stop, "goto", None));
        }
        let failure =
            if replay.launch.stop_on_entry == Some(true) { None } else { replay.seeker.failure()? };
        let Some(failure) = failure else { return Self::edge(replay, true) };
        let tests = replay.recording.tests()?;
        let test = failure.test.map(|test| &tests[test.0 as usize]);
        let title = test.map_or("The command failed".to_owned(), |test| format!("Test {} failed", test.name));
        let message = test.and_then(|test| test.failure.as_deref());
        let message = clip(message.or(failure.raised.as_ref().map(|it| &*it.text)).unwrap_or(&title), 2_000);
        let exception = match &failure.raised {
            Some(raised) => exception_info(raised, &message),
            None => json!({
                "exceptionId": "failure", "description": harmless(&message), "breakMode": "unhandled",
            }),
        };
        Ok(Self {
            exception: Some(exception),
            ..Self::new(replay.at(failure.position)?, "exception", Some(title))
        })
    }

    pub fn stay(&mut self, description: &str) {
        *self = Self::new(self.stop.clone(), "pause", Some(description.to_owned()));
    }

    pub fn announce(&mut self, client: &mut Client) {
        let description = self.description.as_deref().map(printable);
        // Not every editor shows a stop's description.
        description.iter().for_each(|description| client.say(description));
        (self.is_announced, self.is_interrupted) = (true, false);
        let stopped = json!({
            "reason": self.reason, "description": description, "threadId": thread_id(self.stop.place.thread),
            "text": self.exception.as_ref().map(|exception| &exception["exceptionId"]), "allThreadsStopped": true,
            "hitBreakpointIds": Some(&self.breakpoints).filter(|ids| !ids.is_empty()),
        });
        client.event("stopped", stopped);
    }
}
