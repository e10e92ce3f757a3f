//! A session's course, and which part of the adapter answers each request.

use std::sync::atomic::Ordering;

use backstory_query::{Error, Result, clip};
use serde::Deserialize;
use serde_json::{Value, json};

use super::BundleOpener;
use super::breakpoints::{self, Breakpoints};
use super::client::{Client, sentences};
use super::halt::Halt;
use super::handles::Handles;
use super::motion::{Motion, Moving};
use super::replay::{Launch, Replay};
use super::sources::Source;
use super::wire::Request;

pub struct Session {
    pub client: Client,
    open_bundle: BundleOpener,
    breakpoints: Breakpoints,
    debuggee: Option<Debuggee>,
    is_configured: bool,
    is_disconnected: bool,
}

/// An open run, and where the session is in it.
pub struct Debuggee {
    pub replay: Replay,
    pub halt: Halt,
    pub handles: Handles,
}

/// A response's body, and the move that follows it.
pub type Reply = (Value, Option<Motion>);

fn capabilities() -> Value {
    let supported = [
        "ConfigurationDoneRequest",
        "FunctionBreakpoints",
        "ConditionalBreakpoints",
        "HitConditionalBreakpoints",
        "LogPoints",
        "DataBreakpoints",
        "ExceptionFilterOptions",
        "ExceptionInfoRequest",
        "StepBack",
        "StepInTargetsRequest",
        "GotoTargetsRequest",
        "RestartFrame",
        "RestartRequest",
        "DelayedStackTraceLoading",
        "LoadedSourcesRequest",
        "EvaluateForHovers",
        "ClipboardContext",
        "CancelRequest",
    ];
    let mut all = json!({ "exceptionBreakpointFilters": breakpoints::filters() });
    supported.iter().for_each(|name| all[format!("supports{name}")] = true.into());
    all
}

impl Session {
    pub fn new(open_bundle: BundleOpener) -> Self {
        let (client, breakpoints, debuggee, is_configured, is_disconnected) = Default::default();
        Self { client, open_bundle, breakpoints, debuggee, is_configured, is_disconnected }
    }

    pub fn is_over(&self) -> bool {
        self.is_disconnected || self.client.has_left
    }

    pub fn handle(&mut self, request: &Request) {
        self.client.answered = None;
        // A move that is called off still ends in a stop, which the client waits for.
        if request.is_cancelled.load(Ordering::Relaxed) && !super::motion::may_search(&request.command) {
            return self.client.confirm_cancelled(request);
        }
        let (body, motion) = match self.reply(request) {
            Ok(reply) => reply,
            Err(error) => {
                self.client.refuse(request, &error);
                // A restart calls off a search, even if it then fails.
                let halt = self.debuggee.as_mut().map(|debuggee| &mut debuggee.halt);
                if let Some(halt) = halt.filter(|halt| halt.is_interrupted && request.command == "restart") {
                    halt.announce(&mut self.client);
                }
                return;
            }
        };
        self.client.answer(request, body);
        match (request.command.as_str(), &mut self.debuggee) {
            ("initialize", _) => self.client.event("initialized", Value::Null),
            ("terminate", _) => self.client.event("terminated", Value::Null),
            ("launch" | "attach" | "restart", Some(debuggee)) => {
                self.breakpoints.place_all(&mut debuggee.replay, &mut self.client);
            }
            _ => {}
        }
        if let Some((motion, debuggee)) = motion.zip(self.debuggee.as_mut()) {
            let (client, breakpoints) = (&mut self.client, &mut self.breakpoints);
            if let Err(error) = (Moving { client, breakpoints, debuggee, request }).go(motion) {
                self.recover(request, &error);
            }
        }
    }

    /// Leaves the client with an answer, and stopped.
    pub fn recover(&mut self, request: &Request, error: &Error) {
        match &mut self.debuggee {
            _ if self.client.answered.is_none() => self.client.refuse(request, error),
            Some(debuggee) => {
                self.client.output("important", &format!("{}\n", sentences(error)));
                debuggee.halt.stay("The move failed");
                debuggee.halt.announce(&mut self.client);
            }
            None => {}
        }
    }

    fn open(&mut self, launch: Launch) -> Result<Reply> {
        let earlier = self.debuggee.as_ref();
        let first_reference = earlier.map_or(1, |earlier| earlier.replay.sources.next_reference());
        let replay = Replay::open(launch, self.open_bundle, first_reference)?;
        let halt = Halt::opening(&replay)?;
        let handles = self.debuggee.take().map(|earlier| earlier.handles).unwrap_or_default();
        self.debuggee = Some(Debuggee { replay, halt, handles });
        Ok((Value::Null, self.is_configured.then_some(Motion::Open)))
    }

    fn reply(&mut self, request: &Request) -> Result<Reply> {
        #[derive(Deserialize)]
        struct Restart {
            arguments: Option<Launch>,
        }
        let conventions = self.client.conventions;
        let body = match (request.command.as_str(), &mut self.debuggee) {
            ("initialize", _) => {
                self.client.conventions = request.arguments()?;
                capabilities()
            }
            ("launch" | "attach", _) => return self.open(request.arguments()?),
            ("restart", Some(debuggee)) => {
                let launch =
                    request.arguments::<Restart>()?.arguments.unwrap_or(debuggee.replay.launch.clone());
                return self.open(launch);
            }
            ("configurationDone", _) => {
                let was_configured = std::mem::replace(&mut self.is_configured, true);
                return Ok((Value::Null, (!was_configured).then_some(Motion::Open)));
            }
            // The client may end the process as soon as it has the answer, so a bundle's copy goes first.
            (command @ ("disconnect" | "terminate"), _) => {
                (self.debuggee, self.is_disconnected) = (None, command == "disconnect");
                Value::Null
            }
            ("cancel", debuggee) => {
                let is_owed = debuggee.as_ref().is_some_and(|it| it.halt.is_interrupted);
                return Ok((Value::Null, is_owed.then_some(Motion::Stay)));
            }
            (
                "setBreakpoints"
                | "setFunctionBreakpoints"
                | "setDataBreakpoints"
                | "setExceptionBreakpoints",
                it,
            ) => self.breakpoints.set(request, it.as_mut().map(|it| &mut it.replay), conventions)?,
            ("setVariable" | "setExpression" | "writeMemory", _) => {
                let hint =
                    "Edit the code and record again; `backstory rerun --exec` tries a change in Python.";
                return Err(Error::bad_request("A recording cannot be changed.", hint));
            }
            ("threads", None) => json!({"threads": []}),
            (command, None) => {
                let detail = format!("No run is open, so `{}` cannot be answered.", clip(command, 60));
                return Err(Error::bad_request(detail, "Send `launch` first."));
            }
            (_, Some(debuggee)) => return debuggee.reply(request, &self.client),
        };
        Ok((body, None))
    }
}

impl Debuggee {
    fn reply(&mut self, request: &Request, client: &Client) -> Result<Reply> {
        let conventions = client.conventions;
        let body = match request.command.as_str() {
            "threads" => self.threads()?,
            "stackTrace" => self.stack_trace(request.arguments()?, conventions)?,
            "scopes" => self.scopes(request.arguments()?)?,
            "variables" => self.variables(request.arguments()?)?,
            "evaluate" => return self.evaluate(request.arguments()?),
            "dataBreakpointInfo" => self.data_breakpoint_info(request.arguments()?)?,
            "stepInTargets" => self.step_in_targets(request.arguments()?)?,
            "gotoTargets" => self.goto_targets(request, conventions)?,
            "exceptionInfo" => {
                let none = || Error::bad_request("This stop is not at an exception.", "");
                self.halt.exception.clone().ok_or_else(none)?
            }
            "source" => {
                // The reference may stand beside the source, or within it.
                let within = Source::deserialize(&request.arguments["source"]).ok();
                let source = match request.arguments::<Source>()?.normalised() {
                    beside if beside == Source::default() => within.unwrap_or_default().normalised(),
                    beside => beside.with_path_of(within),
                };
                json!({ "content": self.replay.sources.content(&source)? })
            }
            "loadedSources" => {
                let files = self.replay.recording.files()?.iter();
                let sources = files.map(|file| self.replay.sources.describe(&file.path, conventions));
                json!({ "sources": sources.collect::<Result<Vec<_>>>()? })
            }
            command => {
                let motion = self.plan(command, request)?;
                let body =
                    if command == "continue" { json!({"allThreadsContinued": true}) } else { Value::Null };
                return Ok((body, Some(motion)));
            }
        };
        Ok((body, None))
    }
}
