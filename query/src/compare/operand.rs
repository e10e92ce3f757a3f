//! From what a user typed to a call, a test or a run.

use std::sync::Arc;

use backstory_store::{Recording, Store};

use super::Scope;
use crate::questions::frame::FRAME;
use crate::run::Run;
use crate::text::clip;
use crate::{Error, ErrorKind, Request, Result, ids, lookup};

pub(crate) struct Operand {
    pub recording: Arc<Recording>,
    pub scope: Scope,
}

fn is_call(text: &str) -> bool {
    ids::split_frame(text).is_some()
        || text.rsplit_once('@').is_some_and(|(_, rank)| rank.parse::<i64>().is_ok())
}

/// The run that has this id or label, if one has.
fn run_named(store: &Store, name: &str) -> Result<Option<Arc<Recording>>> {
    match store.recording(Some(name)) {
        Err(error) if error.kind == backstory_store::ErrorKind::NotFound => Ok(None),
        found => Ok(Some(found?)),
    }
}

impl Operand {
    /// `typed` is a run, or a call or a test with or without `RUN:` before it.
    pub fn of(store: &Store, request: &Request, typed: &str) -> Result<Self> {
        if let Some(recording) = run_named(store, typed)? {
            let scope = Run::new(request, &recording)?.test.map_or(Scope::Run, Scope::Test);
            return Ok(Self { recording, scope });
        }
        let prefix = typed.split_once(':').filter(|(_, rest)| !rest.starts_with(':'));
        let prefixed = prefix.map(|(run, _)| run_named(store, run)).transpose()?.flatten();
        let name = prefix.filter(|_| prefixed.is_some()).map_or(typed, |(_, rest)| rest);
        let own_run = ids::split_frame(name).map(|it| it.0).or(ids::split_test(name).map(|it| it.0));
        let is_bare = prefixed.is_none() && own_run.is_none();
        let recording = match prefixed.filter(|_| own_run.is_none()) {
            Some(recording) => recording,
            None => store.recording(own_run.or(request.text("run")).or(request.default_run()))?,
        };

        let scope = if is_call(name) {
            let test = request.text("test").filter(|_| own_run.is_none()).unwrap_or_default();
            let lookup = Request::of(&FRAME, request.door(), &[("id", name), ("test", test)])?;
            Scope::Call(lookup::frame(&Run::new(&lookup, &recording)?)?)
        } else {
            match lookup::test(&Run::of_test(request, &recording, None)?, name) {
                Err(error) if is_bare && error.kind() == ErrorKind::NoSuchTest => {
                    let detail = format!(
                        "`{}` is no run, no call and no test of run {}.",
                        clip(typed, 200),
                        recording.id()
                    );
                    let hint =
                        "Give a run's id or label, a frame's id, NAME@3, a test's name or id, or RUN:TEST.";
                    return Err(Error::new(ErrorKind::NoSuchRun, detail, hint));
                }
                test => Scope::Test(test?),
            }
        };
        Ok(Self { recording, scope })
    }
}
