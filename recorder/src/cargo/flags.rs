//! The extra flags that cargo gives to rustc or rustdoc.

use std::ffi::OsString;
use std::path::PathBuf;

use cargo_platform::{Cfg, Platform};

use super::config::Config;
use super::profile::Setting;

const HOST: &str = "x86_64-unknown-linux-gnu";
const ENCODED_SEPARATOR: &str = "\x1f";

#[derive(Clone, Copy)]
pub(super) enum Tool {
    Rustc,
    Rustdoc,
}

impl Tool {
    fn key(self) -> &'static str {
        match self {
            Self::Rustc => "rustflags",
            Self::Rustdoc => "rustdocflags",
        }
    }
}

pub(super) struct Flags {
    words: Vec<String>,
    /// The weakest variable that can stand in for their source, so that a script's own still wins.
    variable: String,
}

impl Flags {
    /// Cargo takes the first of four sources that has any, and ignores the others.
    pub fn find(tool: Tool, config: &Config, target: Option<&str>) -> Self {
        let plain = tool.key().to_uppercase();
        let encoded = format!("CARGO_ENCODED_{plain}");
        if let Some(text) = config.variable(&encoded) {
            let words = text.split(ENCODED_SEPARATOR).filter(|word| !word.is_empty());
            return Self { words: words.map(str::to_owned).collect(), variable: encoded };
        }
        if let Some(text) = config.variable(&plain) {
            return Self { words: text.split_whitespace().map(str::to_owned).collect(), variable: plain };
        }

        let configured = config.words(&["build", "target"]).pop();
        let triple = target.or(configured.as_deref()).unwrap_or(HOST);
        let mut words = config.words(&["target", triple, tool.key()]);
        // `cfg` tables have no flags for rustdoc.
        if matches!(tool, Tool::Rustc) {
            let conditions = config.keys(&["target"]).into_iter().filter(|key| holds(key, triple));
            words.extend(conditions.flat_map(|key| config.words(&["target", &key, tool.key()])));
        }
        if words.is_empty() {
            words = config.words(&["build", tool.key()]);
        }
        let variable = if words.is_empty() {
            Config::variable_name(&["build", tool.key()])
        } else if words.iter().any(|word| word.contains(char::is_whitespace)) {
            encoded
        } else {
            plain
        };
        Self { words, variable }
    }

    /// The variable that gives these flags and then `more`. Of two flags for one option, the later wins.
    pub fn extended(&self, more: &[&str]) -> (OsString, OsString) {
        let separator = if self.variable.starts_with("CARGO_ENCODED_") { ENCODED_SEPARATOR } else { " " };
        let words: Vec<_> = self.words.iter().map(String::as_str).chain(more.iter().copied()).collect();
        (self.variable.clone().into(), words.join(separator).into())
    }

    /// Each flag with its value, whether the two are one word or two.
    fn pairs(&self) -> Vec<(&str, &str)> {
        let mut words = self.words.iter().map(String::as_str);
        let mut pairs = Vec::new();
        while let Some(word) = words.next() {
            pairs.push(match word {
                "-O" => ("-C", "opt-level=3"),
                "-g" => ("-C", "debuginfo=2"),
                "-C" | "--codegen" => ("-C", words.next().unwrap_or_default()),
                "--remap-path-prefix" => (word, words.next().unwrap_or_default()),
                _ => match word.strip_prefix("--codegen=").or_else(|| word.strip_prefix("-C")) {
                    Some(option) => ("-C", option),
                    None => word.split_once('=').unwrap_or((word, "")),
                },
            });
        }
        pairs
    }

    /// The value of a `-C` option.
    pub fn codegen(&self, option: &str) -> Option<&str> {
        self.pairs().into_iter().rev().filter(|(flag, _)| *flag == "-C").find_map(|(_, given)| {
            let (name, value) = given.split_once('=').unwrap_or((given, ""));
            (name.replace('_', "-") == option).then_some(value)
        })
    }

    /// The flags that undo those which would hide variables.
    pub fn repairs(&self, assertions_follow_optimisation: bool) -> Vec<&'static str> {
        let is_harmful =
            |setting: &Setting| self.codegen(setting.option).is_some_and(|value| !setting.accepts(value));
        let mut repairs: Vec<_> = Setting::ALL.iter().filter(|it| is_harmful(it)).map(|it| it.flag).collect();
        // Optimising had turned debug assertions and overflow checks off, and they must stay so.
        if assertions_follow_optimisation
            && is_harmful(&Setting::OPT_LEVEL)
            && self.codegen("debug-assertions").is_none()
        {
            repairs.push("-Cdebug-assertions=off");
        }
        repairs
    }

    pub fn remaps(&self) -> Vec<(PathBuf, PathBuf)> {
        let rules = self.pairs().into_iter().filter(|(flag, _)| *flag == "--remap-path-prefix");
        rules
            .filter_map(|(_, rule)| rule.rsplit_once('='))
            .map(|(from, to)| (to.into(), from.into()))
            .collect()
    }
}

/// Whether the condition of a `[target.'cfg(..)']` table holds on a target that can be recorded.
fn holds(key: &str, triple: &str) -> bool {
    let environment = format!("target_env=\"{}\"", triple.rsplit('-').next().unwrap_or_default());
    let facts = [
        "unix",
        "target_family=\"unix\"",
        "target_os=\"linux\"",
        "target_arch=\"x86_64\"",
        "target_endian=\"little\"",
        "target_pointer_width=\"64\"",
        "target_vendor=\"unknown\"",
        &environment,
    ];
    let facts: Vec<Cfg> = facts.iter().filter_map(|fact| fact.parse().ok()).collect();
    matches!(key.parse(), Ok(Platform::Cfg(condition)) if condition.matches(&facts))
}
