//! Mechanical changes of one operator or constant in one line.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::Result;
use backstory_store::Recording;
use backstory_store::model::{FunctionId, PointKind, ThreadId};

use crate::workbench::Workbench;

const SWAPS: [(&str, &str); 21] = [
    (" == ", " != "),
    (" != ", " == "),
    (" < ", " <= "),
    (" <= ", " < "),
    (" > ", " >= "),
    (" >= ", " > "),
    (" + ", " - "),
    (" - ", " + "),
    (" * ", " + "),
    (" += 1", " += 2"),
    (" && ", " || "),
    (" || ", " && "),
    (" and ", " or "),
    (" or ", " and "),
    ("if !", "if "),
    (" not ", " "),
    (" is None", " is not None"),
    ("true", "false"),
    ("false", "true"),
    ("True", "False"),
    ("False", "True"),
];

/// A function of the package, with the closures and comprehensions in it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Named {
    pub file: String,
    pub name: String,
}

impl Named {
    /// `None` for a test, a module's body, and what lies outside the folder `code`.
    pub fn of(run: &Recording, id: FunctionId, code: &str) -> Result<Option<Self>> {
        let function = &run.functions()?[id.0 as usize];
        let file = &run.files()?[function.file.0 as usize].path;
        let mut name = function.name.as_str();
        let is_other = ["::tests::", "<module>", "<body>"].iter().any(|mark| name.contains(mark));
        while let Some(at) = name.rfind(['{', '<']).filter(|_| name.ends_with(['}', '>'])) {
            name = name[..at].trim_end_matches([':', '.']);
        }
        Ok((file.starts_with(code) && !is_other).then(|| Self { file: file.clone(), name: name.to_owned() }))
    }
}

pub struct Mutation {
    pub function: Named,
    pub line: u32,
    column: usize,
    swap: (&'static str, &'static str),
    /// All lines of the function.
    lines: BTreeSet<u32>,
}

impl Mutation {
    /// Each swap that fits a line that some test of `run` ran, in the order of the source.
    pub fn all(run: &Recording, code: &str) -> Result<Vec<Self>> {
        let points = run.points()?;
        let (mut lines, mut covered) = (BTreeMap::<_, BTreeSet<u32>>::new(), BTreeSet::new());
        for point in points {
            if let Some(function) = Named::of(run, point.function, code)? {
                lines.entry(function).or_default().insert(point.line);
            }
        }
        for (id, _) in (0..).map(ThreadId).zip(run.threads()?).filter(|(_, thread)| thread.test.is_some()) {
            covered.extend(run.lines_run(id)?);
        }
        let mut places = BTreeMap::new();
        for point in covered.into_iter().map(|id| &points[id.0 as usize]) {
            let function = Named::of(run, point.function, code)?.filter(|_| point.kind != PointKind::Entry);
            places.extend(function.map(|function| ((function, point.line), point.file)));
        }

        let mut all = Vec::new();
        for ((function, line), file) in places {
            let text = run.source(file)?.and_then(|source| source.lines().nth(line as usize - 1));
            for (column, swap) in swaps_in(text.unwrap_or_default()) {
                all.push(Self {
                    function: function.clone(),
                    line,
                    column,
                    swap,
                    lines: lines[&function].clone(),
                });
            }
        }
        Ok(all)
    }

    pub fn applied_to(&self, source: &str) -> String {
        let before: usize = source.split_inclusive('\n').take(self.line as usize - 1).map(str::len).sum();
        let (head, tail) = source.split_at(before + self.column);
        format!("{head}{}", tail.replacen(self.swap.0, self.swap.1, 1))
    }

    /// Whether any stack trace in `printed` has a line of the function, as `FILE:LINE`.
    pub fn is_named_in(&self, printed: &str) -> bool {
        let number = |after: &str| after.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok();
        let marker = format!("{}:", self.function.file);
        // A compiler's warning points at a line with an arrow.
        let traces = printed.lines().filter(|line| !line.trim_start().starts_with("-->"));
        traces.filter_map(|line| number(line.split_once(&marker)?.1)).any(|line| self.lines.contains(&line))
    }
}

impl fmt::Display for Mutation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Named { file, name }, (from, to)) = (&self.function, self.swap);
        write!(formatter, "{file}:{} in {name}, `{}` to `{}`", self.line, from.trim(), to.trim())
    }
}

/// Those that lie in no string and no comment.
fn swaps_in(line: &str) -> impl Iterator<Item = (usize, (&'static str, &'static str))> {
    let is_code = |before: &str| {
        ['"', '\''].iter().all(|&quote| before.matches(quote).count().is_multiple_of(2))
            && !before.contains("//")
            && !before.contains('#')
    };
    let all =
        SWAPS.into_iter().flat_map(move |swap| line.match_indices(swap.0).map(move |(at, _)| (at, swap)));
    all.filter(move |&(at, _)| is_code(&line[..at]))
}

/// A file with a fault in it. Its text is noted on disk first, so that an interrupted run leaves no fault behind.
pub struct Seeded {
    note: PathBuf,
}

impl Seeded {
    fn in_folder_of(workbench: &Workbench) -> Self {
        Self { note: workbench.folder.join("unmutated.json") }
    }

    pub fn write(workbench: &Workbench, path: &Path, mutated: &str) -> Result<Self> {
        let seeded = Self::in_folder_of(workbench);
        fs::write(&seeded.note, serde_json::to_string(&(path, fs::read_to_string(path)?))?)?;
        replace(path, mutated)?;
        Ok(seeded)
    }

    pub fn undo(self) -> Result<()> {
        let (path, text): (PathBuf, String) = serde_json::from_str(&fs::read_to_string(&self.note)?)?;
        replace(&path, &text)?;
        Ok(fs::remove_file(self.note)?)
    }

    pub fn undo_leftover(workbench: &Workbench) -> Result<()> {
        Some(Self::in_folder_of(workbench)).filter(|seeded| seeded.note.exists()).map_or(Ok(()), Self::undo)
    }
}

/// Python trusts its bytecode if the source has the same size and was written in the same second.
fn replace(path: &Path, text: &str) -> Result<()> {
    let stem = format!("{}.", path.file_stem().unwrap_or_default().display());
    for cached in fs::read_dir(path.with_file_name("__pycache__")).into_iter().flatten() {
        let cached = cached?;
        if cached.file_name().to_string_lossy().starts_with(&stem) {
            fs::remove_file(cached.path())?;
        }
    }
    Ok(fs::write(path, text)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_operator_of_the_code_is_swapped() {
        let line = r#"if a < b && c == " + " { // d - e"#;
        let function = Named { file: "src/a.rs".into(), name: "f".into() };
        let mutations: Vec<_> = swaps_in(line)
            .map(|(column, swap)| Mutation {
                function: function.clone(),
                line: 2,
                column,
                swap,
                lines: [2, 3].into(),
            })
            .collect();
        assert_eq!(mutations.iter().map(|it| it.swap.0).collect::<Vec<_>>(), [" == ", " < ", " && "]);
        let mutated = mutations[1].applied_to(&format!("x < y\n{line}\n"));
        assert!(mutated.starts_with("x < y\nif a <= b && c == "), "{mutated}");
        assert!(mutations[0].is_named_in("  at ./src/a.rs:3:9"));
        assert!(!mutations[0].is_named_in("  at ./src/a.rs:30:9\n --> src/a.rs:2:1"));
    }
}
