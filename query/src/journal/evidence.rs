//! Checking a piece of evidence against the recording.

use backstory_store::Store;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::citation::Citation;
use super::staleness::{self, Stale, Staleness};
use super::trial;
use crate::link::Door;
use crate::questions::frame::FRAME;
use crate::run::Run;
use crate::text::clip;
use crate::{Request, Result, ids, lookup};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "EvidenceFinding")]
pub enum Finding {
    Holds,
    Fails,
    /// A value that it needs is missing.
    Unknown,
}

impl Finding {
    pub fn name(self) -> &'static str {
        match self {
            Self::Holds => "holds",
            Self::Fails => "fails",
            Self::Unknown => "unknown",
        }
    }
}

/// A condition, and what the recording says of it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Evidence {
    pub condition: String,
    pub finding: Finding,
    /// The values that decided it, or why it is unknown.
    pub seen: String,
    pub frame: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    /// `entry`, `before` or `after` the step, or `end`. None if the condition is about the whole call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moment: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// What has changed since the run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stale: Vec<Stale>,
    #[serde(skip)]
    pub run: String,
    #[serde(skip)]
    pub(super) test: Option<String>,
    /// The folder to which `file` was relative.
    #[serde(skip)]
    pub(super) root: String,
    #[serde(skip)]
    pub(super) source_hash: Option<i64>,
}

impl Evidence {
    /// As it could be cited again.
    pub fn citation(&self) -> String {
        let place = match (&self.moment, self.step) {
            (Some(side), Some(step)) => format!(" {side} step {step}"),
            (Some(edge), None) => format!(" {edge}"),
            (None, _) => String::new(),
        };
        format!("{} at {}{place}", self.condition, self.frame)
    }

    /// `src/cart.rs:20`
    pub fn location(&self) -> Option<String> {
        Some(format!("{}:{}", self.file.as_ref()?, self.line?))
    }

    /// One line, which is yet to be escaped for a terminal.
    pub fn sentence(&self) -> String {
        let location = self.location().map(|location| format!(" ({location})")).unwrap_or_default();
        let stale = self.stale.iter().map(|stale| format!(" [stale: {}]", stale.phrase()));
        format!(
            "{}: {}{location}: {}{}",
            self.finding.name(),
            self.citation(),
            self.seen,
            stale.collect::<String>()
        )
    }

    pub(crate) fn clipped(&self, bytes: usize) -> Self {
        let short = |text: &String| clip(text, bytes).into_owned();
        Self {
            condition: short(&self.condition),
            seen: short(&self.seen),
            function: self.function.as_ref().map(short),
            file: self.file.as_ref().map(short),
            ..self.clone()
        }
    }
}

/// Checks evidence. `run` and `test` say where to look for a frame such as `total@3`.
#[derive(Clone, Copy)]
pub struct Witness<'a> {
    pub store: &'a Store,
    pub run: Option<&'a str>,
    pub test: Option<&'a str>,
}

impl Witness<'_> {
    /// It is an error if the piece is malformed, or names a frame or a variable that there is not.
    pub fn check(&self, piece: &str) -> Result<Evidence> {
        let citation = Citation::parse(piece)?;
        let test = self.test.filter(|_| ids::split_frame(citation.frame).is_none());
        let params = [
            ("id", citation.frame),
            ("run", self.run.unwrap_or_default()),
            ("test", test.unwrap_or_default()),
        ];
        let request = Request::of(&FRAME, Door::Terminal, &params)?;
        let recording = Run::recording_for(self.store, &request)?;
        let run = Run::new(&request, &recording)?;

        let mut evidence = Evidence {
            condition: citation.condition.to_owned(),
            finding: Finding::Unknown,
            seen: "the call's history was not kept".to_owned(),
            frame: citation.frame.to_owned(),
            function: None,
            moment: None,
            step: None,
            file: None,
            line: None,
            stale: Vec::new(),
            run: run.id().to_owned(),
            test: run.test.map(|test| run.test_name(test).to_owned()),
            root: recording.manifest().root.clone(),
            source_hash: None,
        };
        let stored = match lookup::frame(&run) {
            Err(error) if error.gap().is_some() => return Ok(evidence),
            found => found?,
        };
        let (finding, look, seen) = trial::hold(&run, &stored, &citation)?;
        (evidence.finding, evidence.seen) = (finding, seen);
        (evidence.moment, evidence.step) = (look.moment.map(str::to_owned), look.step);
        (evidence.file, evidence.line) = (Some(run.path(look.file).to_owned()), Some(look.line));
        evidence.frame = run.frame_id(stored.frame.id);
        evidence.function = Some(run.function(stored.frame.function).name.clone());
        evidence.test = stored.test.map(|test| run.test_name(test).to_owned());
        let is_dependency = run.files[look.file.0 as usize].package.is_some();
        // A dependency's path begins with its name and version, and is mostly no place on the disk.
        let is_watched = !is_dependency || staleness::locate(self.store, &evidence).is_some();
        evidence.source_hash = (recording.source(look.file)?.filter(|_| is_watched)).map(|source| {
            staleness::hash_when_run(self.store, &evidence, source, recording.manifest().started)
        });
        Staleness::new(self.store).flag(&mut evidence);
        Ok(evidence)
    }
}
