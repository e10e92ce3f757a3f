//! Arrows between participants, with their labels: all that is needed to draw them.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Arrow, Part};
use crate::budget::Room;
use crate::head::{Ending, Summary};
use crate::names::{is_receiver, last_segment, short};
use crate::run::Run;

/// Stands for the runner, and whatever else is not recorded.
const OUTSIDE: &str = "(caller)";

#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct Sheet {
    pub participants: Vec<Participant>,
    pub arrows: Vec<Message>,
}

/// A type or a module.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Participant {
    /// The end of its path, or all of it if another ends so too.
    pub name: String,
    path: String,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Arrow")]
pub(crate) struct Message {
    /// Positions in `participants`.
    pub from: usize,
    pub to: usize,
    pub kind: Kind,
    pub label: String,
    frame: String,
    /// The loops around it, outermost first. Of each the first pass is drawn.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub loops: Vec<DrawnLoop>,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub(crate) enum Kind {
    Call,
    /// A call that its caller did not wait for.
    Task,
    Return,
    Failure,
}

#[derive(PartialEq, Serialize, JsonSchema)]
pub(crate) struct DrawnLoop {
    /// Its first frame.
    id: String,
    pub passes: usize,
}

/// The path of the type or module that a function belongs to, and the function's name within it.
fn owner(function: &str) -> (&str, &str) {
    let own = short(function);
    let start = function.len() - own.len();
    let is_method = own.trim_start_matches('_').starts_with(char::is_uppercase) || start == 0;
    let end = own.find([':', '.']).filter(|_| is_method).map_or(start, |at| start + at);
    let path = function[..end].trim_end_matches([':', '.']);
    (if path.is_empty() { "(top level)" } else { path }, function[end..].trim_start_matches([':', '.']))
}

impl Sheet {
    pub fn of(run: &Run, arrows: &[(Arrow, Summary)], room: Room) -> Self {
        let mut sheet = Self::default();
        arrows.iter().for_each(|(arrow, call)| sheet.draw(run, arrow, call, room));
        sheet
    }

    fn participant(&mut self, path: &str) -> usize {
        self.participants.iter().position(|it| it.path == path).unwrap_or_else(|| {
            let mut name = last_segment(path);
            for namesake in
                self.participants.iter_mut().filter(|it| last_segment(&it.path) == last_segment(path))
            {
                (namesake.name, name) = (namesake.path.clone(), path);
            }
            self.participants.push(Participant { name: name.to_owned(), path: path.to_owned() });
            self.participants.len() - 1
        })
    }

    fn draw(&mut self, run: &Run, arrow: &Arrow, call: &Summary, room: Room) {
        let (path, name) = owner(&call.function);
        let caller =
            self.participant(arrow.caller.map_or(OUTSIDE, |caller| owner(&run.function(caller).name).0));
        let callee = self.participant(path);
        let call = call.fitted(room);
        let mut add = |(from, to), kind, label| {
            let loops =
                arrow.loops.iter().map(|it| DrawnLoop { id: run.frame_id(it.first), passes: it.passes });
            self.arrows.push(Message {
                from,
                to,
                kind,
                label,
                frame: call.id.clone(),
                loops: loops.collect(),
            });
        };

        let arguments = call.inputs.args.iter().filter(|it| !is_receiver(&it.name));
        let arguments: Vec<_> = arguments.map(|it| it.value.to_string()).collect();
        let (asked, ending) = (format!("{name}({})", arguments.join(", ")), call.outcome.after_call());
        let has_failed = call.outcome.kind != Ending::Return;
        let is_one_arrow = arrow.part == Part::Whole && caller == callee && !has_failed;
        if arrow.part != Part::Return {
            let label = if is_one_arrow { asked + &ending } else { asked };
            add((caller, callee), if arrow.is_detached { Kind::Task } else { Kind::Call }, label);
        }
        if arrow.part != Part::Call && !is_one_arrow && (arrow.part == Part::Return || !ending.is_empty()) {
            let label = match arrow.part {
                Part::Return if ending.is_empty() => format!("{name} returned"),
                Part::Return => format!("{name}{ending}"),
                _ => ending.trim_start_matches([' ', '→']).to_owned(),
            };
            add((callee, caller), if has_failed { Kind::Failure } else { Kind::Return }, label);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_belongs_to_its_type_or_module() {
        assert_eq!(owner("shop::cart::Cart::total"), ("shop::cart::Cart", "total"));
        assert_eq!(owner("shop::Cart::total::{closure}"), ("shop::Cart", "total::{closure}"));
        assert_eq!(owner("shop.cart.net"), ("shop.cart", "net"));
        assert_eq!(owner("shop.<module>"), ("shop", "<module>"));
        assert_eq!(owner("main"), ("(top level)", "main"));
    }
}
