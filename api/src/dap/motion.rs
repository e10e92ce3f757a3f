//! Moving through the recording: where a request leads, and the way there.

use std::rc::Rc;

use backstory_query::seek::{Ending, Hit, Leg, Position};
use backstory_query::{Error, Result, clip};
use backstory_store::printable;
use serde_json::json;

use super::breakpoints::{Breakpoints, Group};
use super::client::Client;
use super::halt::{Halt, exception_info};
use super::handles::{Handle, stale};
use super::inspect::{Arguments, thread_id};
use super::printed::Printer;
use super::replay::Stop;
use super::session::Debuggee;
use super::tree::Part;
use super::wire::Request;

/// Each request that steps, with the `go` of `/step`. The last two are the adapter's own.
const STEPS: [(&str, &str); 6] = [
    ("next", "over"),
    ("stepIn", "into"),
    ("stepOut", "out"),
    ("stepBack", "back"),
    ("stepBackInto", "back-into"),
    ("stepBackOut", "back-out"),
];

/// Whether a client takes the program to be running once it has sent this.
fn resumes(command: &str) -> bool {
    matches!(command, "continue" | "reverseContinue" | "next" | "stepIn" | "stepOut" | "stepBack")
}

pub fn may_search(command: &str) -> bool {
    resumes(command)
        || matches!(
            command,
            "stepBackInto" | "stepBackOut" | "launch" | "attach" | "restart" | "configurationDone"
        )
}

pub enum Motion {
    /// To where the launch asks to begin.
    Open,
    /// To the next breakpoint, or this end of the recording.
    Run(Position),
    /// From a stop to another, unless a breakpoint lies between.
    Step(Rc<Stop>, Box<Stop>),
    /// Past all breakpoints, for this reason.
    Jump(Box<Stop>, &'static str),
    Stay,
}

impl Debuggee {
    /// The move that a request asks for.
    pub fn plan(&self, command: &str, request: &Request) -> Result<Motion> {
        let arguments: Arguments = request.arguments()?;
        let target = || match self.handles.get(arguments.target_id.unwrap_or(0))? {
            Handle::Target(position) => self.replay.at(position).map(Box::new),
            _ => Err(stale()),
        };
        Ok(match (command, STEPS.iter().find(|(name, _)| *name == command)) {
            ("continue", _) => Motion::Run(Position::AFTER_ALL),
            ("reverseContinue", _) => Motion::Run(Position::BEFORE_ALL),
            ("pause", _) => Motion::Stay,
            ("goto", _) => Motion::Jump(target()?, "goto"),
            ("stepIn", _) if arguments.target_id.is_some() => Motion::Jump(target()?, "step"),
            ("restartFrame", _) => {
                Motion::Jump(self.replay.named(&self.frame(arguments.frame_id)?.frame, "")?.into(), "restart")
            }
            (_, Some((_, go))) => self.step(self.stop_of(arguments.thread_id)?, go)?,
            (_, None) => {
                return Err(Error::bad_request(format!("`{}` is not supported.", clip(command, 60)), ""));
            }
        })
    }

    pub fn step(&self, from: Rc<Stop>, go: &str) -> Result<Motion> {
        let to = self.replay.moved(&from.place, go)?;
        Ok(Motion::Step(from, to.into()))
    }
}

/// One move, with all that it touches.
pub struct Moving<'a> {
    pub client: &'a mut Client,
    pub breakpoints: &'a mut Breakpoints,
    pub debuggee: &'a mut Debuggee,
    pub request: &'a Request,
}

impl Moving<'_> {
    pub fn go(&mut self, motion: Motion) -> Result<()> {
        let here = self.debuggee.halt.stop.clone();
        // A client that takes itself for stopped may answer a second stop by continuing.
        if (self.debuggee.halt.is_announced || self.request.command == "restart")
            && !resumes(&self.request.command)
        {
            let continued = json!({"threadId": thread_id(here.place.thread), "allThreadsContinued": true});
            self.client.event("continued", continued);
        }
        let halt = match motion {
            Motion::Stay => None,
            Motion::Open => self.open()?,
            Motion::Jump(to, reason) => {
                Printer::new(&self.debuggee.replay, here.place.position())?
                    .up_to(to.place.position(), self.client);
                Some(Halt::new(to, reason, None))
            }
            Motion::Run(end) => match self.travel(Leg::new(here.place.position(), end))? {
                None => Some(Halt::edge(&self.debuggee.replay, end == Position::BEFORE_ALL)?),
                halt => halt,
            },
            Motion::Step(from, to) => Some(self.step(&from, *to)?),
        };
        let debuggee = &mut *self.debuggee;
        debuggee.handles.clear();
        debuggee.replay.sources.forget_disk();
        match halt {
            Some(halt) => debuggee.halt = halt,
            None => debuggee.halt.is_interrupted = false,
        }
        if !debuggee.halt.is_interrupted {
            debuggee.halt.announce(self.client);
        }
        Ok(())
    }

    /// `None` to begin where the launch found.
    fn open(&mut self) -> Result<Option<Halt>> {
        let Debuggee { replay, halt, .. } = &*self.debuggee;
        let manifest = replay.recording.manifest();
        let command = backstory_query::shell_line(manifest.command.iter().map(String::as_str));
        let title = format!(
            "Run {}: {}. The console takes expressions, `why EXPR` and `help`.",
            manifest.id,
            clip(&command, 200)
        );
        self.client.say(&printable(&title));
        let here = halt.stop.place.position();
        let runs = match replay.launch.stop_on_entry {
            Some(stops) => !stops && halt.reason != "goto",
            None => {
                halt.reason == "entry" && self.breakpoints.entries.iter().any(|entry| entry.placed.is_some())
            }
        };
        if !runs {
            Printer::of_test_at(replay, &halt.stop.place)?.up_to(here, self.client);
            return Ok(None);
        }
        let has_failure = halt.reason == "exception";
        match self
            .travel(Leg::new(Position::BEFORE_ALL, if has_failure { here } else { Position::AFTER_ALL }))?
        {
            None if !has_failure => Halt::edge(&self.debuggee.replay, false).map(Some),
            halt => Ok(halt),
        }
    }

    fn step(&mut self, from: &Stop, to: Stop) -> Result<Halt> {
        if let Some(edge) = &to.edge {
            let (reason, description) = match edge.as_str() {
                "start" => ("entry", "Start of this thread's recorded calls"),
                _ => ("end", "End of this thread's recorded calls"),
            };
            return Ok(Halt::new(to, reason, Some(description.to_owned())));
        }
        let leg =
            Leg { thread: Some(from.place.thread), ..Leg::new(from.place.position(), to.place.position()) };
        let mut halt = self.travel(leg)?.unwrap_or_else(|| Halt::new(to, "step", None));
        let (replay, now) = (&self.debuggee.replay, &halt.stop.place);
        if !leg.is_backward() && from.stack.iter().any(|below| below.frame == now.frame) {
            let end = replay.named(&from.place.frame, "end")?;
            let outcome = end.outcome.filter(|it| it.kind == "return" && end.place.time <= now.time);
            let name =
                format!("({} returned)", from.place.function.rsplit([':', '.']).next().unwrap_or_default());
            halt.returned = outcome.and_then(|it| it.value).map(|value| Part::new(name, &value, None));
        }
        Ok(halt)
    }

    /// Logs and prints what is passed. `None` if nothing stopped it on the way.
    fn travel(&mut self, leg: Leg) -> Result<Option<Halt>> {
        let (replay, client) = (&self.debuggee.replay, &mut *self.client);
        let mut printer = Printer::new(replay, leg.from)?;
        let mut entries: Vec<_> =
            self.breakpoints.entries.iter_mut().filter(|it| it.placed.is_some()).collect();
        let placed = entries.iter_mut().filter_map(|entry| entry.placed.as_mut()).collect();
        let sought =
            replay.seeker.seek(placed, leg, &self.request.is_cancelled, &mut |position, message| {
                printer.up_to(position, client);
                client.say(&message);
            })?;
        let halt = match sought.ending {
            Ending::Arrived => None,
            Ending::Cancelled(reached) => {
                let stop = reached.map(|at| replay.at(at).map(Rc::new)).transpose()?;
                let description = "The search was paused; continue to go on".to_owned();
                let halt =
                    Halt::new(stop.unwrap_or(self.debuggee.halt.stop.clone()), "pause", Some(description));
                Some(Halt { is_interrupted: true, ..halt })
            }
            Ending::Hit(position, hits) => {
                let events = || hits.iter().filter_map(|hit| hit.event.as_ref());
                let raised = events().find_map(|event| event.raised.as_ref());
                let reason = match entries[hits[0].breakpoint].group {
                    _ if raised.is_some() => "exception",
                    Group::Functions => "function breakpoint",
                    Group::Data => "data breakpoint",
                    _ => "breakpoint",
                };
                let description = events().next().map(|event| event.description.clone());
                Some(Halt {
                    exception: raised.map(|raised| exception_info(raised, &raised.text)),
                    breakpoints: hits.iter().map(|Hit { breakpoint, .. }| entries[*breakpoint].id).collect(),
                    ..Halt::new(replay.at(position)?, reason, description)
                })
            }
        };
        printer.up_to(halt.as_ref().map_or(leg.to, |halt| halt.stop.place.position()), client);
        for (at, remark) in sought.remarks {
            client.say(&format!("{}: {remark}", printable(&entries[at].label())));
            entries[at].view["message"] = remark.trim_end().into();
            entries[at].tell_changed(client);
        }
        Ok(halt)
    }
}
