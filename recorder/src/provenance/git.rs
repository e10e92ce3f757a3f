//! Asks git about the checkout, without letting it write or run anything of the repository's.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use super::output::output_before;
use super::patch::Patch;
use crate::disk::repository_of;

/// For all of git's answers together.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct State {
    pub commit: Option<String>,
    pub branch: Option<String>,
    pub changed: Vec<String>,
    pub patch: Option<Patch>,
}

struct Git<'a> {
    top: &'a Path,
    settings: Vec<String>,
    deadline: Instant,
}

pub fn state(root: &Path) -> Option<State> {
    let top = repository_of(root)?;
    if top.join(".git").is_dir() && !top.join(".git/HEAD").exists() {
        return None;
    }
    let settings = ["core.fsmonitor=", "core.hooksPath=/dev/null", "protocol.allow=never"];
    let mut git =
        Git { top, settings: settings.map(String::from).into(), deadline: Instant::now() + PATIENCE };
    git.disable_filters().and_then(|()| git.state()).or_else(|| {
        // The commit is quick to find even where the files are too many to compare.
        git.deadline = Instant::now() + PATIENCE / 3;
        let commit = git.ask(&["rev-parse", "--verify", "--quiet", "HEAD"])?;
        let commit = String::from_utf8(commit).ok().filter(|commit| !commit.is_empty())?;
        Some(State { commit: Some(commit.trim().to_owned()), ..State::default() })
    })
}

impl Git<'_> {
    /// To compare a file, git would pass it through the `clean` program that its attributes name.
    fn disable_filters(&mut self) -> Option<()> {
        let keys = self.ask(&["config", "-z", "--name-only", "--get-regexp", r"^filter\."])?;
        for key in str::from_utf8(&keys).ok()?.split_terminator('\0') {
            // A setting on the command line ends its name at the first `=`.
            let (filter, _) = key.rsplit_once('.').filter(|_| !key.contains('='))?;
            let settings = ["clean=", "smudge=", "process=", "required=false"];
            self.settings.extend(settings.map(|setting| format!("{filter}.{setting}")));
        }
        Some(())
    }

    fn state(&self) -> Option<State> {
        let status = self.ask(&[
            "status",
            "--porcelain=v2",
            "-z",
            "--branch",
            "--no-ahead-behind",
            "--no-renames",
            "--untracked-files=normal",
            "--ignore-submodules=dirty",
        ]);
        let status = String::from_utf8_lossy(&status.filter(|status| !status.is_empty())?).into_owned();
        let (mut state, mut untracked) = (State::default(), Vec::new());
        let named = |value: &str| (!value.starts_with('(')).then(|| value.to_owned());
        for entry in status.split('\0') {
            let field = |number: usize| entry.splitn(number + 1, ' ').nth(number).unwrap_or_default();
            match entry.split(' ').take(2).collect::<Vec<_>>()[..] {
                ["#", "branch.oid"] => state.commit = named(field(2)),
                ["#", "branch.head"] => state.branch = named(field(2)),
                ["1", _] => state.changed.push(field(8).to_owned()),
                ["u", _] => state.changed.push(field(10).to_owned()),
                ["?", _] => untracked.push(field(1)),
                _ => {}
            }
        }

        let diff = match state.changed.is_empty() {
            true => Some(Vec::new()),
            // Unlike `git diff`, this never refreshes the index, and ignores the user's taste in diffs.
            false => self.ask(&[
                "diff-index",
                "--patch",
                "--no-ext-diff",
                "--no-textconv",
                "--ignore-submodules=dirty",
                "HEAD",
                "--",
            ]),
        };
        if state.commit.is_some() {
            state.patch = Some(Patch::new(diff.as_deref(), self.top, &untracked));
        }
        state.changed.extend(untracked.into_iter().map(String::from));
        Some(state)
    }

    fn ask(&self, arguments: &[&str]) -> Option<Vec<u8>> {
        let mut command = Command::new("git");
        command.args(self.settings.iter().flat_map(|setting| ["-c", setting])).args(arguments);
        command.current_dir(self.top).envs([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_NO_LAZY_FETCH", "1")]);
        output_before(&mut command, self.deadline)
    }
}
