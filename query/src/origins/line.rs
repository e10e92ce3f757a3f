//! One run of a statement within a film.

use backstory_store::model::Action;

use super::film::Film;
use crate::Result;
use crate::names::segments;
use crate::run::Run;
use crate::source::Statement;
use crate::source::syntax::{bare, decides, has_operator, operands};

const KEYWORDS: [&str; 4] = ["true", "false", "null", "nullptr"];
/// How far back one run of a statement is followed.
const MOST_SHOTS: usize = 32;

/// One run of a statement, which may have several lines and so several shots.
pub(crate) struct Line {
    pub(super) statement: Statement,
    pub first: usize,
    pub last: usize,
}

/// A function's name as a call spells it.
pub(super) fn called_as(function: &str) -> String {
    let mut names = segments(function).into_iter().rev();
    names.find(|name| !matches!(name.as_str(), "__init__" | "__new__" | "<init>")).unwrap_or_default()
}

impl Line {
    pub fn at(run: &Run, film: &Film, last: usize) -> Result<Self> {
        let statement = Statement::around(run, film.point(last))?;
        let is_part = |shot: usize| shot > 0 && statement.lines.contains(&film.point(shot).line);
        let mut first = last;
        // The passes of a loop on one line are runs of their own, but an `await` interrupts one run.
        while is_part(first.saturating_sub(1))
            && last - first < MOST_SHOTS
            && (statement.lines.clone().count() > 1
                || (first - 1..=first).any(|at| film.shots[at].action == Some(Action::Resume))
                || film.shots[first].action == Some(Action::Suspend))
        {
            first -= 1;
        }
        Ok(Self { statement, first, last })
    }

    /// The line that gave the value which `shot` stored: the last of a block, if the statement takes one.
    pub fn giving(run: &Run, film: &Film, shot: usize) -> Result<Self> {
        let line = Self::at(run, film, shot)?;
        if !line.statement.takes_block() {
            return Ok(line);
        }
        for at in (1..line.first).rev().take_while(|&at| film.point(at).line > *line.statement.lines.end()) {
            if !film.is_closing(run, at)? {
                return Self::at(run, film, at);
            }
        }
        Ok(line)
    }

    /// If the line only spells out a value, the branch that ran just before it: one whose block it is in
    /// or, for the frame's last line, one that did not leave earlier.
    pub fn branch(&self, run: &Run, film: &Film) -> Result<Option<Self>> {
        let is_constant = |path: &&str| path.starts_with(char::is_uppercase) || KEYWORDS.contains(path);
        let text = bare(self.right_side());
        if self.first < 2
            || text.contains('(')
            || !operands(text).iter().flat_map(|it| it.paths.last()).all(is_constant)
        {
            return Ok(None);
        }
        let indent = |shot: usize| {
            let point = film.point(shot);
            let source = run.source_line(point.file, point.line)?.unwrap_or_default();
            Ok::<_, crate::Error>(source.len() - source.trim_start().len())
        };
        let before = Self::at(run, film, self.first - 1)?;
        let leads_here = indent(before.first)? < indent(self.first)? || film.last_line(run)? <= self.last;
        Ok(Some(before).filter(|it| leads_here && decides(&it.statement.text)))
    }

    pub fn inserted(&self) -> Option<&str> {
        self.statement.inserted()
    }

    /// Whether it may bring to its end a future that began earlier.
    pub fn resumes(&self) -> bool {
        self.awaits() || self.statement.text.contains("poll")
    }

    pub fn right_side(&self) -> &str {
        self.statement.right_side()
    }

    pub fn argument(&self, function: &str, position: usize, name: &str) -> Option<&str> {
        self.statement.argument(&called_as(function), position, name)
    }

    /// Whether it names the variable on the left of an assignment, or as what a method is called on. Java
    /// may leave out the `this.` with which `path` begins.
    pub fn may_assign(&self, variable: &str, path: &str) -> bool {
        let field = path.strip_prefix("this.").and_then(|rest| rest.split(['.', '[']).next());
        let first = operands(&self.statement.text)
            .into_iter()
            .find(|it| !matches!(it.paths[0], "let" | "mut" | "for" | "del"));
        first.is_some_and(|it| it.paths.contains(&variable) || it.paths.last().copied() == field)
    }

    pub fn awaits(&self) -> bool {
        self.right_side().contains("await")
    }

    /// Whether it only calls something that takes no arguments, as `queue.get()` does, or waits.
    pub fn only_fetches(&self) -> bool {
        let text = bare(self.right_side());
        !has_operator(text) && (text.ends_with("()") || text.starts_with("for ") || self.awaits())
    }
}
