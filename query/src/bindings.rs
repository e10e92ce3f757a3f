//! A function's variables by name. One name may be bound several times.

use backstory_store::StoredFrame;
use backstory_store::model::{Role, ValueId, VariableId};

use crate::Result;
use crate::run::Run;

/// A name, and the function's variables that have it.
pub(crate) struct Bindings<'a> {
    pub name: &'a str,
    pub variables: Vec<VariableId>,
}

/// The binding of a name that has a value, if one has, with that value.
pub(crate) type Held = Option<(VariableId, ValueId)>;

/// The function's names, in the order of their first declaration.
pub(crate) fn bindings<'a>(run: &Run<'a>, stored: &StoredFrame) -> Result<Vec<Bindings<'a>>> {
    let all = (0..).map(VariableId).zip(run.recording.variables()?);
    let is_named = |role| !matches!(role, Role::Return | Role::Yield | Role::Raise);
    let mut own: Vec<_> =
        all.filter(|(_, it)| it.function == stored.frame.function && is_named(it.role)).collect();
    own.sort_by_key(|(_, it)| (it.role == Role::Global, it.role == Role::Local, it.line));
    let mut names: Vec<Bindings> = Vec::new();
    for (id, variable) in own {
        match names.iter_mut().find(|known| known.name == variable.name) {
            Some(known) => known.variables.push(id),
            None => names.push(Bindings { name: &variable.name, variables: vec![id] }),
        }
    }
    Ok(names)
}
