//! What the text of a source file says about its blocks. It goes by indentation, and so suits every language.

use backstory_store::model::FileId;

use super::{first_word, is_arm, is_word};
use crate::Result;
use crate::expr::{Expr, parse};
use crate::run::Run;

/// A file's lines, the first at index 0.
pub(crate) struct Outline<'a>(pub Vec<&'a str>);

/// Whether a line holds more than brackets, a comment or an attribute.
pub(crate) fn has_code(line: &str) -> bool {
    let code = line.trim();
    !["//", "/*", "* ", "#"].iter().any(|mark| code.starts_with(mark))
        && code.contains(|it| !"{}()[];,*/ ".contains(it))
}

impl<'a> Outline<'a> {
    /// Empty if the file could not be read.
    pub fn of(run: &Run<'a>, file: FileId) -> Result<Self> {
        (1..).map_while(|line| run.source_line(file, line).transpose()).collect::<Result<_>>().map(Self)
    }

    pub(crate) fn text(&self, line: u32) -> &'a str {
        self.0.get((line as usize).wrapping_sub(1)).copied().unwrap_or_default()
    }

    pub(crate) fn indent(&self, line: u32) -> usize {
        self.text(line).len() - self.text(line).trim_start().len()
    }

    /// The source is unknown, or the line holds something that could run.
    pub fn may_run(&self, line: u32) -> bool {
        let words = self.text(line).trim_matches(|it: char| it.is_whitespace() || "{}:".contains(it));
        self.0.is_empty() || has_code(self.text(line)) && words != "else"
    }

    /// Whether `line` lies in the function that begins at `start`.
    pub fn encloses(&self, start: u32, line: u32) -> bool {
        let is_decorator = |at: u32| self.text(at).trim_start().starts_with('@');
        let mut in_decorators = is_decorator(start);
        start <= line
            && (start + 1..=line).all(|at| {
                let code = self.text(at).trim_start();
                if !has_code(code)
                    || self.indent(at) > self.indent(start)
                    || code.starts_with([')', '>', '{'])
                {
                    return true;
                }
                let is_header = in_decorators || first_word(code) == "where";
                in_decorators &= is_decorator(at);
                is_header
            })
    }

    /// The nearest line on the way to `line` that ran: the head of a block around it, or an earlier statement
    /// of such a block. The other arms of a branch are not on the way.
    pub fn last_on_the_way(&self, start: u32, line: u32, ran: impl Fn(u32) -> bool) -> Option<u32> {
        let mut ceiling = self.indent(line);
        (start..line).rev().filter(|&at| has_code(self.text(at))).find(|&at| {
            let (indent, code) = (self.indent(at), self.text(at).trim_start());
            let is_on_the_way = indent < ceiling || indent == ceiling && !is_arm(code);
            ceiling = ceiling.min(indent);
            is_on_the_way && ran(at)
        })
    }
}

/// The variables that a line may name, each with the fields that follow it: `self.pos` but not `self.peek`
/// of `self.peek()`.
pub(crate) fn paths_in(line: &str) -> Vec<Expr> {
    let code = line.split(" # ").next().unwrap_or(line).replace("->", ".").replace("..", " ");
    // Every other piece lies between quotes.
    let code = code.split('"').step_by(2).collect::<Vec<_>>().join("\"");
    let code = code.split("// ").next().unwrap_or_default();
    let mut paths = Vec::new();
    for piece in code.split_inclusive(|letter: char| !letter.is_alphanumeric() && !"_.".contains(letter)) {
        let path = piece.trim_end_matches(|letter| !is_word(letter));
        let path =
            if piece.ends_with('(') { path.rsplit_once('.').map_or(path, |(owner, _)| owner) } else { path };
        if let Ok(expr) = parse(path)
            && expr.root().is_some()
            && !paths.contains(&expr)
        {
            paths.push(expr);
        }
    }
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "fn f(
    a: u32,
) -> u32 {
    if a == 0 {
        return 0;
    } else {
        g();
    }
    match a {
        1 => one(),
        _ => {
            many()
        }
    }
}
fn other() {}";

    #[test]
    fn finds_the_line_that_decided() {
        let outline = Outline(SOURCE.lines().collect());
        for (line, ran, wanted) in
            [(5, &[4, 7, 9][..], 4), (7, &[4, 5], 4), (9, &[4, 5], 4), (12, &[4, 7, 9, 10], 9)]
        {
            assert_eq!(outline.last_on_the_way(1, line, |at| ran.contains(&at)), Some(wanted), "{line}");
        }
        assert!(outline.encloses(1, 12) && !outline.encloses(1, 16));
        assert!(outline.may_run(7) && !outline.may_run(6) && !outline.may_run(8));
    }

    #[test]
    fn a_decorated_function_ends_at_the_next() {
        let outline = Outline("@a\n@b\ndef f():\n    x()\n\n@a\ndef g():\n    y()".lines().collect());
        assert!(outline.encloses(1, 4) && !outline.encloses(1, 8) && outline.encloses(6, 8));
    }

    #[test]
    fn finds_the_paths_on_a_line() {
        let paths = paths_in(r#"n += self.items.len() + f("a b").c + p->x + (0..n); // d"#);
        assert_eq!(paths.iter().map(Expr::to_string).collect::<Vec<_>>(), ["n", "self.items", "f", "p.x"]);
    }
}
