//! What is told of a call apart from its steps: its arguments and its outcome.

mod terse;

use backstory_store::StoredFrame;
use backstory_store::model::{Action, Frame, Language, OutcomeKind, Role};
use schemars::JsonSchema;
use serde::Serialize;

pub(crate) use self::terse::shows_data;
use crate::Result;
use crate::budget::Room;
use crate::history::entry_changes;
use crate::run::Run;
use crate::text::is_zero;
use crate::value::{Datum, NOT_RECORDED, Named, Shown};

/// With less room than this for each value, only the arguments are kept.
const LEAST_FOR_ALL_INPUTS: usize = 40;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Outcome {
    pub kind: Ending,
    /// The result, or the panic or exception.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Shown>,
    /// For an unfinished frame, how its process ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    process: Option<String>,
    /// It is unfinished because it gave up control and was dropped, or never polled again.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    never_resumed: bool,
    #[serde(skip)]
    language: Language,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Ending {
    Return,
    Raise,
    Unfinished,
}

impl Outcome {
    pub fn of(run: &Run, frame: &Frame, room: Room) -> Result<Self> {
        let language = run.function(frame.function).language;
        let mut outcome =
            Self { kind: Ending::Return, value: None, process: None, never_resumed: false, language };
        match frame.outcome {
            OutcomeKind::Return => {
                let declared = result_type(run, frame)?;
                outcome.value = returned(run, frame)?.map(|datum| Shown::new(datum, declared, room));
            }
            OutcomeKind::Raise => {
                let recorded = frame.value.map(|id| run.recording.value(id)).transpose()?.map(Datum::from);
                outcome.kind = Ending::Raise;
                outcome.value =
                    Some(Shown::new(recorded.unwrap_or(Datum::missing(NOT_RECORDED)), None, room));
            }
            OutcomeKind::Unfinished if ends_suspended(run, frame)? => {
                (outcome.kind, outcome.never_resumed) = (Ending::Unfinished, true);
            }
            OutcomeKind::Unfinished => {
                let process = run.thread(frame.thread)?.process;
                outcome.kind = Ending::Unfinished;
                outcome.process = run.recording.processes()?[process.0 as usize].ending.clone();
            }
        }
        Ok(outcome)
    }

    pub fn fit(&mut self, room: Room) {
        self.value.iter_mut().for_each(|value| value.fit(room));
    }

    pub fn bytes(&self) -> usize {
        self.value.as_ref().map_or(0, Shown::bytes)
    }

    fn raised(&self) -> &'static str {
        match self.language {
            Language::Rust => "panicked",
            Language::Python => "raised",
            _ => "threw",
        }
    }

    /// As it follows a callee's name: ` → 36`. A call that returned nothing needs no word.
    pub fn after_call(&self) -> String {
        match (self.kind, &self.value) {
            (Ending::Return, Some(value)) if !value.is_nothing() => format!(" → {value}"),
            (Ending::Return, _) => String::new(),
            (Ending::Raise, Some(value)) => format!(" {} {value}", self.raised()),
            _ if self.never_resumed => " never resumed".to_owned(),
            _ => " unfinished".to_owned(),
        }
    }

    /// As the last line of a history.
    pub fn sentence(&self) -> String {
        match (self.kind, &self.value, &self.process) {
            (Ending::Return, Some(value), _) if !value.is_unit() => format!("returned {value}"),
            (Ending::Return, ..) => "returned".to_owned(),
            (Ending::Raise, Some(value), _) => format!("{} {value}", self.raised()),
            _ if self.never_resumed => "unfinished; it was never resumed".to_owned(),
            (.., Some(ending)) => format!("unfinished; its process ended with {ending}"),
            _ => "unfinished".to_owned(),
        }
    }
}

/// The result of a frame that returned, if its language shows one.
pub(crate) fn returned(run: &Run, frame: &Frame) -> Result<Option<Datum>> {
    Ok(match (frame.value, result_type(run, frame)?) {
        (Some(id), _) => Some(run.recording.value(id)?.into()),
        (None, None | Some("()" | "void")) => {
            (run.function(frame.function).language == Language::Rust).then_some(Datum::Unit)
        }
        (None, Some(_)) => Some(Datum::missing(NOT_RECORDED)),
    })
}

fn ends_suspended(run: &Run, frame: &Frame) -> Result<bool> {
    for segment in run.recording.segments(frame.id)?.iter().rev() {
        if let Some(last) = run.recording.read_steps(segment)?.last() {
            return Ok(last.action == Action::Suspend);
        }
    }
    Ok(false)
}

fn result_type<'a>(run: &Run<'a>, frame: &Frame) -> Result<Option<&'a str>> {
    for &id in &run.point(frame.entry)?.variables {
        let variable = run.variable(id)?;
        if variable.role == Role::Return {
            return Ok(variable.type_name.as_deref());
        }
    }
    Ok(None)
}

/// The values with which a call began.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub(crate) struct Inputs {
    pub args: Vec<Named>,
    /// The variables that a closure took from the function around it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub captured: Vec<Named>,
    /// The globals that the function writes, as it found them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub globals: Vec<Named>,
    /// How many captured variables and globals did not fit; `/eval` gives them.
    #[serde(skip_serializing_if = "is_zero")]
    pub more_inputs: u64,
}

impl Inputs {
    pub fn of(run: &Run, stored: &StoredFrame, room: Room) -> Result<Self> {
        let changes = entry_changes(run.recording, stored)?;
        let mut inputs = Self::default();
        for &id in &run.point(stored.frame.entry)?.variables {
            let variable = run.variable(id)?;
            let value = changes.iter().find(|change| change.variable == id).map(|change| change.value);
            let list = match variable.role {
                Role::Argument => &mut inputs.args,
                Role::Captured if value.is_some() => &mut inputs.captured,
                Role::Global if value.is_some() => &mut inputs.globals,
                _ => continue,
            };
            let value = value.map(|value| run.recording.value(value)).transpose()?;
            let datum = value.map_or(Datum::missing(NOT_RECORDED), Datum::from);
            let value = Shown::new(datum, variable.type_name.as_deref(), room);
            list.push(Named { name: variable.name.clone(), value });
        }
        Ok(inputs)
    }

    pub fn values(&self) -> impl Iterator<Item = &Shown> {
        self.args.iter().chain(&self.captured).chain(&self.globals).map(|named| &named.value)
    }

    pub fn fit(&mut self, room: Room) {
        if room.bytes < LEAST_FOR_ALL_INPUTS {
            self.more_inputs += (self.captured.drain(..).count() + self.globals.drain(..).count()) as u64;
        }
        let all = self.args.iter_mut().chain(&mut self.captured).chain(&mut self.globals);
        all.for_each(|named| named.value.fit(room));
    }

    pub fn bytes(&self) -> usize {
        self.values().map(Shown::bytes).sum()
    }
}

/// A call in one line, as a stack or a tree lists it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Summary {
    pub id: String,
    pub function: String,
    pub file: String,
    pub line: u32,
    /// The number of recorded frames above it.
    pub depth: u32,
    /// The line of its caller that made the call.
    pub caller_line: Option<u32>,
    #[serde(flatten)]
    pub inputs: Inputs,
    pub outcome: Outcome,
}

impl Summary {
    pub fn of(run: &Run, stored: &StoredFrame, room: Room) -> Result<Self> {
        let (frame, function) = (&stored.frame, run.function(stored.frame.function));
        Ok(Self {
            id: run.frame_id(frame.id),
            function: function.name.clone(),
            file: run.path(function.file).to_owned(),
            line: function.line,
            depth: frame.depth,
            caller_line: Some(frame.caller_line).filter(|&line| line > 0),
            inputs: Inputs { globals: Vec::new(), ..Inputs::of(run, stored, room)? },
            outcome: Outcome::of(run, frame, room)?,
        })
    }

    pub fn fitted(&self, room: Room) -> Self {
        let mut summary = self.clone();
        summary.inputs.fit(room);
        summary.outcome.fit(room);
        summary
    }

    pub fn bytes(&self) -> usize {
        self.id.len() + self.inputs.bytes() + self.outcome.bytes() + 8
    }

    /// `net(gross = 40) → 36 [k7q2m-43]`
    pub fn sentence(&self) -> String {
        let args: Vec<_> = self.inputs.args.iter().map(Named::to_string).collect();
        let name = crate::names::short(&self.function);
        format!("{name}({}){} [{}]", args.join(", "), self.outcome.after_call(), self.id)
    }
}
