//! What a call was given, and what it left.

use backstory_store::model::{Action, Change, Function, Role, Variable};
use backstory_store::{StoredFrame, Value};

use crate::Result;
use crate::history::Walk;
use crate::run::Run;

/// Of a generator that yields more, only so many values are asserted.
const MOST_YIELDS: usize = 128;

pub(super) struct Call<'a> {
    pub stored: StoredFrame,
    /// Its arguments, and the globals that it uses.
    pub inputs: Vec<Input<'a>>,
    pub result_type: Option<&'a str>,
    /// The result, or the panic or exception.
    pub outcome: Option<Value>,
    pub yields: Vec<Value>,
    pub has_more_yields: bool,
    pub was_suspended: bool,
}

pub(super) struct Input<'a> {
    pub variable: &'a Variable,
    pub before: Option<Value>,
    pub object: u64,
    /// What the same object held at the end, or why that is unknown.
    pub after: std::result::Result<Value, &'static str>,
    /// What the variable held at the end, whichever object that was. A constructor's receiver has only this.
    pub last: Option<Value>,
}

struct Tracked {
    first: Change,
    last: Change,
    lost: Option<&'static str>,
}

impl<'a> Call<'a> {
    pub fn read(run: &Run<'a>, stored: &StoredFrame) -> Result<Self> {
        let value = |id| run.recording.value(id);
        let mut call = Self {
            stored: *stored,
            inputs: Vec::new(),
            result_type: None,
            outcome: stored.frame.value.map(value).transpose()?,
            yields: Vec::new(),
            has_more_yields: false,
            was_suspended: false,
        };
        let mut tracked: Vec<Tracked> = Vec::new();
        let mut latest = foldhash::HashMap::default();
        let mut walk = Walk::new(run.recording, stored)?;
        while let Some(beat) = walk.next(|_| {})? {
            run.deadline.check()?;
            match beat.action {
                None => {
                    tracked.extend(beat.changes.iter().map(|&it| Tracked { first: it, last: it, lost: None }))
                }
                Some(Action::Suspend) => call.was_suspended = true,
                Some(Action::Gap) => {
                    tracked.iter_mut().for_each(|it| it.lost = Some("part of the call was not kept"));
                    call.has_more_yields = true;
                    latest.clear();
                }
                Some(_) => {}
            }
            for change in &beat.changes {
                latest.insert(change.variable, change.value);
                let Some(input) = tracked.iter_mut().find(|it| it.first.variable == change.variable) else {
                    continue;
                };
                input.last = *change;
                if change.object != input.first.object {
                    input.lost = Some("the function binds the name to another object");
                } else if change.contended {
                    input.lost = Some("another thread may have changed it");
                }
            }
            if let Some(yielded) = beat.yielded {
                call.has_more_yields |= call.yields.len() == MOST_YIELDS;
                if !call.has_more_yields {
                    call.yields.push(value(yielded.value)?);
                }
            }
        }

        for &id in &run.point(stored.frame.entry)?.variables {
            let (variable, seen) = (run.variable(id)?, tracked.iter().find(|it| it.first.variable == id));
            match variable.role {
                Role::Return => call.result_type = variable.type_name.as_deref(),
                Role::Argument | Role::Global => call.inputs.push(Input {
                    variable,
                    before: seen.map(|it| value(it.first.value)).transpose()?,
                    object: seen.map_or(0, |it| it.first.object),
                    last: latest.get(&id).copied().map(value).transpose()?,
                    after: match seen {
                        Some(Tracked { lost: Some(why), .. }) => Err(why),
                        Some(Tracked { last, .. }) => Ok(value(last.value)?),
                        None => Err("not recorded"),
                    },
                }),
                _ => {}
            }
        }
        Ok(call)
    }

    pub fn argument(&self, name: &str) -> Option<&Input<'a>> {
        let is_named = |it: &&Input| it.variable.name == name.trim_start_matches("r#");
        self.inputs.iter().filter(is_named).find(|it| it.variable.role == Role::Argument)
    }

    /// The function of the test in which it ran.
    pub fn test_function<'r>(&self, run: &Run<'r>) -> Result<Option<&'r Function>> {
        let test = run.kept_frame(run.test_frame(self.stored.test))?;
        Ok(test.map(|test| run.function(test.frame.function)))
    }

    pub fn globals(&self) -> impl Iterator<Item = &Input<'a>> {
        self.inputs.iter().filter(|it| it.variable.role == Role::Global)
    }
}
