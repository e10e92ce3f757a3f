//! `backstory.toml`.

mod section;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use backstory_store::model::ValueLimits;
use toml::{Table, Value};

use crate::{Error, Options, SizeLimits};
use section::{Section, texts};

pub(crate) const FILE_NAME: &str = "backstory.toml";
/// What text from a web page or a word processor has for spaces and quotes.
const PASTED: [char; 5] = ['\u{a0}', '“', '”', '‘', '’'];
const LARGEST_FILE: u64 = 1 << 20;
const DEFAULT_STORE_BYTES: u64 = 10_000_000_000;
/// Step numbers stay below 2^53.
pub const STEP_LIMITS: RangeInclusive<u64> = 1..=1 << 50;

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub defaults: Options,
    pub values: ValueLimits,
    pub sizes: SizeLimits,
    /// Beyond this, the oldest runs are removed.
    pub store_bytes: u64,
    /// A prefix in debug information, and the folder that it stands for.
    pub remap: Vec<(PathBuf, PathBuf)>,
    pub redact: Vec<String>,
    pub commands: BTreeMap<String, Vec<String>>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            defaults: Options::default(),
            values: ValueLimits::DEFAULT,
            sizes: SizeLimits::default(),
            store_bytes: DEFAULT_STORE_BYTES,
            remap: Vec::new(),
            redact: Vec::new(),
            commands: BTreeMap::new(),
        }
    }
}

/// The file in the first of `folders` that has one. Its name may have the capitals of `Cargo.toml`, or all.
pub(crate) fn find<'a>(folders: impl Iterator<Item = &'a Path>) -> Option<PathBuf> {
    let names = [FILE_NAME, "Backstory.toml", "backstory.TOML", "BACKSTORY.toml", "BACKSTORY.TOML"];
    folders.flat_map(|folder| names.map(|name| folder.join(name))).find(|file| file.is_file())
}

impl Config {
    pub fn read(file: &Path) -> Result<Self, Error> {
        let config = read_text(file).and_then(|text| Self::parse(&text));
        config.map_err(|error| Error::new(format!("{}: {}", file.display(), error.detail), error.hint))
    }

    fn parse(text: &str) -> Result<Self, Error> {
        let text = text.trim_start_matches('\u{feff}');
        let table = text.parse::<Table>().map_err(|error| {
            let line = error
                .span()
                .map_or(1, |span| text.bytes().take(span.start).filter(|&b| b == b'\n').count() + 1);
            let pasted = text.lines().nth(line - 1).and_then(|line| line.matches(PASTED).next());
            let hint = match pasted {
                Some(mark) => {
                    format!("type the line again: its {} is no plain space or quote", mark.escape_default())
                }
                None => "mend that line; the file is TOML".to_owned(),
            };
            Error::new(format!("line {line}: {}", error.message()), hint)
        })?;
        let mut top = Section::new("", table);
        top.refuse_lost_backslashes()?;
        let defaults = Options {
            include: top.list("include")?,
            deps: top.take("deps", "true or false", Value::as_bool)?.unwrap_or(false),
            exclude: top.list("exclude")?,
            focus: top.list("focus")?,
            keep: top.list("keep")?,
            timeout: top.take("timeout", "a number of seconds above 0", seconds)?,
            label: top
                .take("label", "text", |value| value.as_str().map(str::to_owned))?
                .filter(|it| !it.is_empty()),
            max_steps: None,
        };
        let mut config = Self { defaults, redact: top.list("redact")?, ..Self::default() };

        let mut values = top.section("values")?;
        let (limits, most) = (&mut config.values, ValueLimits::FOCUSED);
        values.number("depth", 1..=most.depth, &mut limits.depth)?;
        values.number("items", 1..=most.items, &mut limits.items)?;
        values.number("string_bytes", 1..=most.string_bytes, &mut limits.string_bytes)?;
        values.number("nodes", 1..=most.nodes, &mut limits.nodes)?;
        values.refuse_the_rest()?;

        let mut limits = top.section("limits")?;
        limits.number("max_steps", STEP_LIMITS, &mut config.sizes.test_steps)?;
        limits.number("tail_steps", STEP_LIMITS, &mut config.sizes.tail_steps)?;
        limits.size("run_size", &mut config.sizes.run_bytes)?;
        limits.size("store_size", &mut config.store_bytes)?;
        limits.refuse_the_rest()?;

        let remap = top
            .section("remap")?
            .without_strays()?
            .all("a folder", |value| value.as_str().map(PathBuf::from))?;
        config.remap = remap.into_iter().map(|(written, folder)| (written.into(), folder)).collect();
        config.commands = top.section("commands")?.without_strays()?.all(
            "a command line, or a list of its words",
            |value| {
                value.as_str().map_or_else(|| texts(value), shlex::split).filter(|words| !words.is_empty())
            },
        )?;
        top.refuse_the_rest()?;
        Ok(config)
    }
}

fn read_text(file: &Path) -> Result<String, Error> {
    let unreadable = |error: std::io::Error| Error::new(error.to_string(), "make it readable, or remove it");
    if file.metadata().map_err(unreadable)?.len() > LARGEST_FILE {
        return Err(Error::new("it is larger than 1 MB", "shorten it, or remove it"));
    }
    let text = String::from_utf8(std::fs::read(file).map_err(unreadable)?).ok();
    // Without its byte order mark, UTF-16 may pass for UTF-8.
    text.filter(|text| !text.contains('\0'))
        .ok_or_else(|| Error::new("it is not UTF-8 text", "save it as UTF-8"))
}

fn seconds(value: &Value) -> Option<Duration> {
    let seconds = value.as_float().or_else(|| Some(value.as_integer()? as f64))?;
    Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero())
}

#[cfg(test)]
mod tests {
    use super::*;

    const FULL: &str = "include = ['itoa']\nkeep = 'failed'\ntimeout = 1.5\nredact = ['pin']\n\
        [values]\nitems = 500\n[limits]\nmax_steps = 1_000\nstore_size = '2 GB'\n\
        [remap]\n'/src' = '.'\n[commands]\nunit = \"cargo test 'a b'\"\nall = ['make', 'check']\n";

    #[test]
    fn settings_replace_only_their_own_defaults() {
        let config = Config::parse(FULL).unwrap();
        assert_eq!(config.defaults.keep, ["failed"]);
        assert_eq!(config.defaults.timeout, Some(Duration::from_millis(1500)));
        assert_eq!(config.values, ValueLimits { items: 500, ..ValueLimits::DEFAULT });
        assert_eq!(config.sizes, SizeLimits { test_steps: 1000, ..SizeLimits::default() });
        assert_eq!(config.store_bytes, 2_000_000_000);
        assert_eq!(config.commands["unit"], ["cargo", "test", "a b"]);
        assert_eq!(Config::parse("label = ''\nexclude = ['']"), Ok(Config::default()));
    }

    #[test]
    fn a_file_from_windows_reads_the_same() {
        assert_eq!(Config::parse(&format!("\u{feff}{}", FULL.replace('\n', "\r\n"))), Config::parse(FULL));
    }

    #[test]
    fn the_file_is_found_under_other_capitals_and_utf_16_is_named() {
        let tree = crate::testing::Tree::new(&[("Backstory.toml", "d\0e\0p\0s\0")]);
        let file = find(tree.path("src").ancestors()).unwrap();
        assert!(Config::read(&file).unwrap_err().detail.ends_with("Backstory.toml: it is not UTF-8 text"));
    }

    #[test]
    fn mistakes_are_named() {
        for (text, detail, hint) in [
            ("Includes = []", "`Includes` is not a setting", "did you mean `include`"),
            ("[values]\nstring-bytes = 9", "`values.string-bytes` is not", "`string_bytes`"),
            ("[values]\ncolour = 9", "`values.colour` is not", "`depth`, `items`"),
            ("[values]\ndepth = 99", "`values.depth`", "from 1 to 16"),
            ("timeout = -1", "`timeout`", "above 0"),
            ("[limits]\nrun_size = 'lots'", "`limits.run_size`", "500 MB"),
            ("[commands]\nredact = ['pin']", "`redact` stands under `[commands]`", "above the first table"),
            ("[limits]\ndeps = true", "`deps` stands under `[limits]`", "above the first table"),
            (r#"redact = ["\bpin\b"]"#, "backspace", "single quotes"),
            ("deps\u{a0}= true", "line 1", "u{a0}"),
            ("deps = true\nkeep = [", "line 2", "TOML"),
        ] {
            let error = Config::parse(text).unwrap_err();
            assert!(error.detail.contains(detail) && error.hint.contains(hint), "{error:?}");
        }
    }
}
