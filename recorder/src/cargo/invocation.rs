//! A command line that has cargo build something and run it.

use std::ffi::{OsStr, OsString};

use crate::disk::name_of;
use crate::launch::WRAPPERS;

/// The options that take a value and may stand before the subcommand, or that matter here.
const VALUED: [&str; 9] = [
    "-C",
    "-Z",
    "--cargo-profile",
    "--color",
    "--config",
    "--manifest-path",
    "--profile",
    "--target",
    "--target-dir",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Subcommand {
    Test,
    Run,
    Bench,
    Nextest,
}

#[derive(Debug)]
pub(crate) struct Invocation {
    subcommand: Subcommand,
    /// The index of the word after the subcommand.
    arguments: usize,
    options: Vec<Valued>,
    release: bool,
}

#[derive(Debug)]
struct Valued {
    name: &'static str,
    value: OsString,
    /// The words that it takes: one with `=`, otherwise two.
    words: std::ops::Range<usize>,
}

impl Invocation {
    pub fn parse(command: &[OsString]) -> Option<Self> {
        let is_wrapped = WRAPPERS.contains(&name_of(command.first()?));
        let cargo =
            command.iter().position(|word| name_of(word) == "cargo").filter(|&at| at == 0 || is_wrapped)?;

        let (mut options, mut positionals, mut release) = (Vec::new(), Vec::new(), false);
        let mut words = command.iter().enumerate().skip(cargo + 1).take_while(|(_, word)| *word != "--");
        while let Some((at, word)) = words.next() {
            let text = word.to_string_lossy();
            let (key, joined) =
                text.split_once('=').map_or((&*text, None), |(key, value)| (key, Some(value)));
            if let Some(name) = VALUED.into_iter().find(|name| *name == key) {
                let (last, value) = match joined {
                    Some(value) => (at, value.into()),
                    None => words.next().map(|(at, value)| (at, value.clone()))?,
                };
                options.push(Valued { name, value, words: at..last + 1 });
            } else if text.starts_with(['-', '+']) {
                let switches = text.strip_prefix('-').filter(|rest| rest.chars().all(|c| "qrv".contains(c)));
                release |= text == "--release" || switches.is_some_and(|switches| switches.contains('r'));
            } else {
                positionals.push((at, text));
            }
        }
        let (at, subcommand) = match (positionals.first()?, positionals.get(1)) {
            ((at, word), _) if word == "test" || word == "t" => (at, Subcommand::Test),
            ((at, word), _) if word == "run" || word == "r" => (at, Subcommand::Run),
            ((at, word), _) if word == "bench" => (at, Subcommand::Bench),
            ((_, word), Some((at, next))) if word == "nextest" && (next == "run" || next == "r") => {
                (at, Subcommand::Nextest)
            }
            _ => return None,
        };
        Some(Self { subcommand, arguments: at + 1, options, release })
    }

    pub fn options(&self, name: &'static str) -> impl Iterator<Item = &OsStr> {
        self.options.iter().filter(move |option| option.name == name).map(|option| option.value.as_os_str())
    }

    pub fn option(&self, name: &'static str) -> Option<&OsStr> {
        self.options(name).last()
    }

    pub fn profile(&self) -> &str {
        // Nextest's `--profile` names a profile of its own.
        let option = if self.subcommand == Subcommand::Nextest { "--cargo-profile" } else { "--profile" };
        self.option(option).and_then(OsStr::to_str).unwrap_or(match self.subcommand {
            _ if self.release => "release",
            Subcommand::Test | Subcommand::Nextest => "test",
            Subcommand::Run => "dev",
            Subcommand::Bench => "bench",
        })
    }

    /// For a command that runs tests: the index of the word after the subcommand, and whether that is nextest's.
    pub fn test_arguments(&self) -> Option<(usize, bool)> {
        let is_nextest = self.subcommand == Subcommand::Nextest;
        (is_nextest || self.subcommand == Subcommand::Test).then_some((self.arguments, is_nextest))
    }

    pub fn runs_doctests(&self) -> bool {
        self.subcommand == Subcommand::Test
    }

    /// Adds `--config` options after the user's own, so that these win. Cargo drops the ones before
    /// the subcommand when there are some after it, so they must stand on the same side.
    pub fn add_config(&self, settings: &[String], command: &mut Vec<OsString>) {
        let last =
            self.options.iter().rfind(|option| option.name == "--config").map(|option| option.words.end);
        let at = match last {
            Some(end) if self.subcommand != Subcommand::Nextest || end > self.arguments => end,
            _ => self.arguments,
        };
        command.splice(at..at, settings.iter().flat_map(|setting| ["--config".into(), setting.into()]));
    }

    /// Says whether `command` had the option.
    pub fn replace_option(name: &'static str, value: &OsStr, command: &mut Vec<OsString>) -> bool {
        let found =
            Self::parse(command).and_then(|parsed| parsed.options.into_iter().rfind(|it| it.name == name));
        found.map(|option| drop(command.splice(option.words, [name.into(), value.into()]))).is_some()
    }
}
