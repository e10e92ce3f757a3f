//! Arrows in Mermaid's syntax.

use std::fmt::Write;

use super::{Arrow, Loop, Part};
use crate::budget::Room;
use crate::head::{Ending, Summary};
use crate::names::{is_receiver, short};
use crate::run::Run;

/// Stands for the runner, and whatever else is not recorded.
const OUTSIDE: &str = "(caller)";
/// Deeper loops are not indented further.
const DEEPEST_INDENT: usize = 8;

/// Text as Mermaid shows it and does not obey. `#35;` is its way to write a character by number.
fn escaped(text: &str) -> String {
    // Mermaid takes a colon and a `#` after these words for a colour, wherever they stand.
    let is_like_style = text.contains("style") || text.contains("classDef");
    let mut safe = String::new();
    for letter in backstory_store::printable(text).chars() {
        if "#;<>&%$`@ﬂ¶".contains(letter) || letter == ':' && is_like_style {
            let _ = write!(safe, "#{};", u32::from(letter));
        } else {
            safe.push(letter);
        }
    }
    safe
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

fn last_segment(path: &str) -> &str {
    path.rsplit([':', '.']).next().unwrap_or(path)
}

#[derive(Default)]
struct Sheet<'a> {
    participants: Vec<&'a str>,
    loops: Vec<Loop>,
    lines: Vec<String>,
}

impl<'a> Sheet<'a> {
    fn participant(&mut self, path: &'a str) -> usize {
        self.participants.iter().position(|it| *it == path).unwrap_or_else(|| {
            self.participants.push(path);
            self.participants.len() - 1
        })
    }

    fn line(&mut self, line: String) {
        self.lines.push("  ".repeat(1 + self.loops.len().min(DEEPEST_INDENT)) + &line);
    }

    fn move_to(&mut self, loops: &[Loop]) {
        while !loops.starts_with(&self.loops) {
            self.loops.pop();
            self.line("end".to_owned());
        }
        for &entered in &loops[self.loops.len()..] {
            self.line(format!("loop {} times, the first shown", entered.passes));
            self.loops.push(entered);
        }
    }

    fn draw(&mut self, run: &Run<'a>, arrow: &Arrow, call: &'a Summary, room: Room) {
        self.move_to(&arrow.loops);
        let (path, name) = owner(&call.function);
        let from =
            self.participant(arrow.caller.map_or(OUTSIDE, |caller| owner(&run.function(caller).name).0));
        let to = self.participant(path);
        let call = call.fitted(room);
        let arguments = call.inputs.args.iter().filter(|it| !is_receiver(&it.name));
        let arguments: Vec<_> = arguments.map(|it| it.value.to_string()).collect();
        let (asked, ending) = (format!("{name}({})", arguments.join(", ")), call.outcome.after_call());
        let has_failed = call.outcome.kind != Ending::Return;
        let is_one_arrow = arrow.part == Part::Whole && from == to && !has_failed;
        if arrow.part != Part::Return {
            let label = if is_one_arrow { asked + &ending } else { asked };
            let head = if arrow.is_detached { "-)" } else { "->>" };
            self.line(format!("P{from}{head}P{to}: {}", escaped(&label)));
        }
        if arrow.part != Part::Call && !is_one_arrow && (arrow.part == Part::Return || !ending.is_empty()) {
            let label = match arrow.part {
                Part::Return if ending.is_empty() => format!("{name} returned"),
                Part::Return => format!("{name}{ending}"),
                _ => ending.trim_start_matches([' ', '→']).to_owned(),
            };
            // A label that begins `wrap:` would be an instruction.
            let label = escaped(&label).replacen("wrap:", "wrap#58;", 1);
            self.line(format!("P{to}{}P{from}: {label}", if has_failed { "--x" } else { "-->>" }));
        }
    }
}

/// A whole diagram, also of arrows that begin or end within loops.
pub(crate) fn write(run: &Run, title: &str, arrows: &[(Arrow, Summary)], room: Room) -> String {
    let mut sheet = Sheet::default();
    arrows.iter().for_each(|(arrow, call)| sheet.draw(run, arrow, call, room));
    sheet.move_to(&[]);
    let mut source = format!("sequenceDiagram\n  %% {}\n", escaped(title));
    for (number, path) in sheet.participants.iter().enumerate() {
        let namesakes = sheet.participants.iter().filter(|it| last_segment(it) == last_segment(path));
        let label = if namesakes.count() == 1 { last_segment(path) } else { path };
        let _ = writeln!(source, "  participant P{number} as {}", escaped(label));
    }
    source.extend(sheet.lines.iter().flat_map(|line| [line, "\n"]));
    source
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
