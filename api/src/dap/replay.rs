//! The run that a session is about, and the questions that the adapter asks of it.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use backstory_query::seek::{Position, Seeker};
use backstory_query::{Door, Error, ErrorKind, Request, Result, ids};
use backstory_store::model::{FrameId, Step, ThreadId};
use backstory_store::{Recording, Store};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::BundleOpener;
use super::sources::Sources;
use super::tree::Shown;
use crate::default_run;

/// The largest: a person opens values whole.
const BUDGET: &str = "1000000";

/// The arguments of `launch`. An editor adds many of its own.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Launch {
    cwd: Option<PathBuf>,
    run: Option<String>,
    bundle: Option<PathBuf>,
    test: Option<String>,
    frame: Option<String>,
    step: Value,
    pub stop_on_entry: Option<bool>,
}

/// A stop, as `/step` names it.
#[derive(Clone, Deserialize)]
pub struct Place {
    pub frame: String,
    pub function: String,
    pub file: String,
    pub line: u32,
    step: Value,
    pub time: u64,
    pub thread: ThreadId,
    #[serde(default)]
    pub in_gap: bool,
}

/// The reply of `/step`.
#[derive(Deserialize)]
pub struct Stop {
    #[serde(flatten)]
    pub place: Place,
    pub test: Option<String>,
    pub edge: Option<String>,
    pub left_out: Option<String>,
    #[serde(default)]
    pub variables: Vec<Variable>,
    #[serde(default)]
    pub changed: Vec<String>,
    pub raised: Option<Rc<Shown>>,
    pub outcome: Option<Outcome>,
    #[serde(default)]
    pub stack: Vec<Place>,
    #[serde(default)]
    pub more_stack: usize,
    #[serde(default)]
    pub gaps: Vec<Gap>,
}

#[derive(Deserialize)]
pub struct Variable {
    pub name: String,
    pub role: String,
    pub value: Rc<Shown>,
}

#[derive(Deserialize)]
pub struct Outcome {
    pub kind: String,
    pub value: Option<Rc<Shown>>,
}

#[derive(Deserialize)]
pub struct Gap {
    pub detail: String,
    pub hint: String,
}

fn text_of(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

impl Place {
    /// As a question takes it.
    pub fn step(&self) -> String {
        text_of(&self.step)
    }

    pub fn is_end(&self) -> bool {
        self.step == "end"
    }

    pub fn position(&self) -> Position {
        let frame = ids::split_frame(&self.frame).map_or(FrameId(0), |(_, frame)| frame);
        Position { frame, time: Step(self.time), is_end: self.is_end() }
    }
}

pub struct Replay {
    pub recording: Arc<Recording>,
    pub seeker: Seeker,
    pub sources: Sources,
    pub launch: Launch,
    store: Box<dyn Deref<Target = Store>>,
}

impl Replay {
    /// `first_reference` is the least that no source of the session has had.
    pub fn open(launch: Launch, open_bundle: BundleOpener, first_reference: u32) -> Result<Self> {
        // An editor's template leaves an unset value empty.
        let given = |text: &Option<String>| text.clone().filter(|text| !text.trim().is_empty());
        let cwd = launch.cwd.as_deref().filter(|cwd| *cwd != Path::new("")).unwrap_or(Path::new("."));
        let cwd = std::path::absolute(cwd).ok().filter(|cwd| cwd.is_dir()).ok_or_else(|| {
            Error::bad_request(
                format!("`cwd` is no folder: {}.", cwd.display()),
                "Give the project's folder.",
            )
        })?;
        let (store, usual_run): (Box<dyn Deref<Target = Store>>, _) =
            match launch.bundle.as_deref().filter(|path| *path != Path::new("")) {
                Some(path) => open_bundle(&cwd.join(path)).map(|bundle| (bundle.store, bundle.run))?,
                None => (Box::new(Box::new(Store::locate(&cwd)?)), default_run()),
            };
        // An id holds its run.
        let of_frame = launch.frame.as_deref().and_then(ids::split_frame).map(|(run, _)| run);
        let of_test = launch.test.as_deref().and_then(ids::split_test).map(|(run, _)| run);
        let named = of_frame.or(of_test).map(str::to_owned);
        let recording = store.recording(named.or(given(&launch.run)).or(usual_run).as_deref())?;
        let seeker = Seeker::new(recording.clone(), launch.test.as_deref())?;
        let sources = Sources::new(recording.clone(), &cwd, first_reference)?;
        Ok(Self { recording, seeker, sources, launch, store })
    }

    pub fn test_id(&self) -> String {
        self.seeker.test().map(|test| ids::test(self.recording.id(), test)).unwrap_or_default()
    }

    pub fn frame_id(&self, frame: FrameId) -> String {
        ids::frame(self.recording.id(), frame)
    }

    /// What a person does in an editor is no part of an agent's journal.
    pub fn answer(&self, request: Request) -> Result<String> {
        request.or_run(Some(self.recording.id().to_owned())).unjournalled().answer(&self.store)
    }

    pub fn ask<T: DeserializeOwned>(&self, question: &str, params: &[(&str, &str)]) -> Result<T> {
        let params = [params, &[("format", "json"), ("budget", BUDGET)]].concat();
        let body = self.answer(Request::named(question, Door::Terminal, &params)?)?;
        serde_json::from_str(&body).map_err(|cause| {
            // A frame that was not kept is answered with its gap alone.
            let reply: Value = serde_json::from_str(&body).unwrap_or_default();
            match Gap::deserialize(&reply["gaps"][0]) {
                Ok(gap) => Error::new(ErrorKind::NotRecorded, gap.detail, gap.hint),
                Err(_) => Error::new(ErrorKind::Failed, format!("A reply cannot be read: {cause}."), ""),
            }
        })
    }

    fn stop(&self, params: &[(&str, &str)]) -> Result<Stop> {
        self.ask("step", &[params, &[("values", "tree")]].concat())
    }

    /// A blank `step` is the frame's first stop.
    pub fn named(&self, frame: &str, step: &str) -> Result<Stop> {
        match ids::split_frame(frame) {
            Some((run, _)) if run != self.recording.id() => Err(Error::bad_request(
                format!("{frame} is a frame of another run than {}.", self.recording.id()),
                "Launch a session with it as `frame`.",
            )),
            Some(_) => self.stop(&[("id", frame), ("step", step)]),
            None => self.stop(&[("id", frame), ("step", step), ("test", &self.test_id())]),
        }
    }

    pub fn at(&self, position: Position) -> Result<Stop> {
        let step = if position.is_end { "end".to_owned() } else { position.time.0.to_string() };
        self.named(&self.frame_id(position.frame), &step)
    }

    pub fn moved(&self, from: &Place, go: &str) -> Result<Stop> {
        self.stop(&[("id", &from.frame), ("step", &from.step()), ("go", go)])
    }

    pub fn of_thread(&self, thread: ThreadId, time: u64) -> Result<Stop> {
        self.stop(&[("thread", &thread.0.to_string()), ("step", &time.to_string())])
    }

    pub fn first(&self) -> Result<Stop> {
        self.stop(&[("test", &self.test_id())])
    }

    pub fn last(&self) -> Result<Stop> {
        self.stop(&[("test", &self.test_id()), ("step", "end")])
    }

    /// The stop that the launch's `frame` and `step` name, if they do.
    pub fn asked_for(&self) -> Result<Option<Stop>> {
        let step = text_of(&self.launch.step);
        match self.launch.frame.as_deref().map(str::trim).unwrap_or_default() {
            "" if step.is_empty() => Ok(None),
            "" => self.stop(&[("test", &self.test_id()), ("step", &step)]).map(Some),
            frame => self.named(frame, &step).map(Some),
        }
    }

    pub fn evaluate(&self, place: &Place, expression: &str) -> Result<Rc<Shown>> {
        #[derive(Deserialize)]
        struct Values {
            values: (Taken,),
        }
        #[derive(Deserialize)]
        struct Taken {
            value: Rc<Shown>,
        }
        if expression.trim().is_empty() {
            return Err(Error::bad_request("The expression is empty.", ""));
        }
        let params =
            [("id", &*place.frame), ("step", &place.step()), ("expr", expression), ("values", "tree")];
        Ok(self.ask::<Values>("eval", &params)?.values.0.value)
    }
}
