//! Finds the settings of a cargo profile that would hide variables, and what overrides them.
//!
//! A profile's settings are part of the hash in each artifact's name, so an overridden build lies
//! beside the plain one and replaces none of it. Debug assertions and overflow checks are settings
//! of their own, which stay as they are.

use std::ffi::OsString;

use toml::Value;

use super::config::Config;
use super::flags::Flags;
use super::{Manifest, Workspace};

/// Guards against profiles that inherit from each other.
const LONGEST_CHAIN: usize = 16;

pub(super) struct Setting {
    key: &'static str,
    /// The rustc option that it becomes.
    pub option: &'static str,
    /// The values that hide nothing; an override uses the first.
    good: &'static [&'static str],
    pub flag: &'static str,
    /// Whether its default in the `release` profile is a good one, as all in `dev` are.
    is_good_in_release: bool,
}

impl Setting {
    pub const OPT_LEVEL: Self = Self {
        key: "opt-level",
        option: "opt-level",
        good: &["0"],
        flag: "-Copt-level=0",
        is_good_in_release: false,
    };
    pub const ALL: [Self; 4] = [
        Self::OPT_LEVEL,
        Self {
            key: "debug",
            option: "debuginfo",
            good: &["2", "true", "full"],
            flag: "-Cdebuginfo=2",
            is_good_in_release: false,
        },
        // Cargo strips a build that has no debug information, whatever RUSTFLAGS add to it.
        Self {
            key: "strip",
            option: "strip",
            good: &["none", "false"],
            flag: "-Cstrip=none",
            is_good_in_release: false,
        },
        Self {
            key: "split-debuginfo",
            option: "split-debuginfo",
            good: &["off"],
            flag: "-Csplit-debuginfo=off",
            is_good_in_release: true,
        },
    ];

    pub fn accepts(&self, value: &str) -> bool {
        self.good.contains(&value)
    }

    fn good_toml(&self) -> String {
        let value = self.good[0];
        if value.parse::<u8>().is_ok() { value.to_owned() } else { format!("\"{value}\"") }
    }
}

pub(super) struct Profile<'a> {
    /// This profile's name, then those that it inherits from.
    chain: Vec<String>,
    manifest: &'a Manifest,
    config: &'a Config,
}

impl<'a> Profile<'a> {
    pub fn new(name: &str, manifest: &'a Manifest, config: &'a Config) -> Self {
        let mut profile = Self { chain: Vec::new(), manifest, config };
        let parent = |name: &String| match name.as_str() {
            "dev" | "release" => None,
            "test" => profile.given(name, &["inherits"]).or(Some("dev".into())),
            "bench" => profile.given(name, &["inherits"]).or(Some("release".into())),
            _ => profile.given(name, &["inherits"]),
        };
        profile.chain = std::iter::successors(Some(name.to_owned()), parent).take(LONGEST_CHAIN).collect();
        profile
    }

    /// Settings for `--config`. They name single packages, so that all others are built as usual
    /// and what was built of them is used again.
    pub fn package_overrides(
        &self,
        workspace: &Workspace,
        included: &[String],
        rustc: &Flags,
    ) -> Vec<String> {
        // Cargo will refuse a profile that does not exist, and should do so in its own words.
        if !self.descends_from("dev") && !self.descends_from("release") {
            return Vec::new();
        }
        let own = workspace.packages.iter().filter(|package| !package.is_proc_macro());
        let own = own.filter_map(|package| Some((package.name()?, workspace.is_member(package))));
        let others = included.iter().filter(|name| !workspace.owns(name)).map(|name| (name.as_str(), false));
        let specs = self.package_specs();

        let mut overrides = Vec::new();
        for (name, is_member) in own.chain(others) {
            // Two specs for one package are an error, so the user's `name@1.2` is used if there is one.
            let mut own_specs: Vec<_> = specs
                .iter()
                .map(String::as_str)
                .filter(|spec| spec.split(['@', ':']).next() == Some(name))
                .collect();
            if own_specs.is_empty() {
                own_specs.push(name);
            }
            for spec in own_specs {
                let tables: &[&str] = if is_member { &[spec] } else { &[spec, "*"] };
                overrides.extend(self.harmful(tables, rustc).map(|setting| {
                    format!(
                        "profile.{}.package.\"{spec}\".{}={}",
                        self.chain[0],
                        setting.key,
                        setting.good_toml()
                    )
                }));
            }
        }
        if !overrides.is_empty() && self.links_with_lto() {
            overrides.push(format!("profile.{}.lto=false", self.chain[0]));
        }
        overrides
    }

    /// For a cargo that a script starts. The environment cannot name a package.
    pub fn environment_overrides(&self, rustc: &Flags) -> Vec<(OsString, OsString)> {
        let variable = |key| Config::variable_name(&["profile", &self.chain[0], key]).into();
        self.harmful(&[], rustc).map(|setting| (variable(setting.key), setting.good[0].into())).collect()
    }

    /// Whether cargo passes no `-C debug-assertions`, trusting rustc to have them on at level 0 alone.
    pub fn leaves_assertions_to_rustc(&self) -> bool {
        let is_dev = self.descends_from("dev");
        self.inherited(&["opt-level"]).map_or(is_dev, |level| level == "0")
            == self.inherited(&["debug-assertions"]).map_or(is_dev, |on| on == "true")
    }

    /// The settings that hide variables in a package to which these `[profile.*.package]` tables
    /// apply, strongest first. One that RUSTFLAGS decide is left to them.
    fn harmful(&self, tables: &[&str], rustc: &Flags) -> impl Iterator<Item = &'static Setting> {
        Setting::ALL.iter().filter(move |setting| {
            let of_package = tables.iter().find_map(|spec| self.inherited(&["package", spec, setting.key]));
            let is_good = match of_package.or_else(|| self.inherited(&[setting.key])) {
                Some(value) => setting.accepts(&value),
                None => setting.is_good_in_release || self.descends_from("dev"),
            };
            !is_good && rustc.codegen(setting.option).is_none()
        })
    }

    fn links_with_lto(&self) -> bool {
        self.inherited(&["lto"]).is_some_and(|lto| lto != "false" && lto != "off")
    }

    fn descends_from(&self, root: &str) -> bool {
        self.chain.last().is_some_and(|last| last == root)
    }

    fn package_specs(&self) -> std::collections::BTreeSet<String> {
        let of = |name: &String| {
            let keys = ["profile", name, "package"];
            let in_manifest =
                self.manifest.get(&keys).and_then(Value::as_table).into_iter().flat_map(|it| it.keys());
            in_manifest.cloned().chain(self.config.keys(&keys)).collect::<Vec<_>>()
        };
        self.chain.iter().flat_map(of).collect()
    }

    fn inherited(&self, keys: &[&str]) -> Option<String> {
        self.chain.iter().find_map(|name| self.given(name, keys))
    }

    fn given(&self, profile: &str, keys: &[&str]) -> Option<String> {
        let keys = [&["profile", profile], keys].concat();
        match self.config.get(&keys).or_else(|| self.manifest.get(&keys).cloned())? {
            Value::String(text) => Some(text),
            Value::Integer(number) => Some(number.to_string()),
            Value::Boolean(on) => Some(on.to_string()),
            _ => None,
        }
    }
}
