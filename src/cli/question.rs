//! A question from the terminal.

use std::path::Path;
use std::process::ExitCode;

use backstory_api::{command, default_run};
use backstory_ci::Sides;
use backstory_query::{Door, Error, Question, Request, Result};
use backstory_share::is_bundle;
use clap::ArgMatches;

use super::console;

pub fn run(question: &'static Question, matches: &ArgMatches) -> ExitCode {
    keep_freed_memory();
    let answer = || match bundles(question, matches) {
        Some(files) => compare_bundles(question, files, matches),
        None => command::request(question, matches)?.or_run(default_run()).answer(&console::store()?),
    };
    console::finish(match answer() {
        Ok(body) => console::print(&body),
        Err(error) if command::wants_json(matches) => console::print(&error.json()).and(Err(error)),
        Err(error) => Err(error),
    })
}

/// glibc grows and trims its heap in small steps, which takes a quarter of a large question's time.
/// This process ends with its answer, so it has no need to give memory back.
fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for setting in [nix::libc::M_TOP_PAD, nix::libc::M_MMAP_THRESHOLD, nix::libc::M_TRIM_THRESHOLD] {
        #[allow(unsafe_code)]
        // SAFETY: it takes two numbers, and no other thread is running yet.
        unsafe {
            nix::libc::mallopt(setting, 32 << 20)
        };
    }
}

/// The operands of `diff`, if one of them is meant as a file. A run's label may be a folder's name too.
fn bundles<'a>(question: &Question, matches: &'a ArgMatches) -> Option<[&'a Path; 2]> {
    (question.name == "diff").then_some(())?;
    let [a, b] = ["a", "b"].map(|name| matches.get_one::<String>(name).map(Path::new));
    let is_named_so = |path: &Path| path.extension().is_some_and(|it| it == "bundle" || it == "zip");
    let is_folder = |path: &Path| path.is_dir() && path.to_string_lossy().contains('/');
    Some([a?, b?])
        .filter(|paths| paths.iter().any(|path| is_bundle(path) || is_named_so(path) || is_folder(path)))
}

/// The comment; or, with any of the question's own options, its usual reply about the two runs.
fn compare_bundles(
    question: &'static Question,
    [base, head]: [&Path; 2],
    matches: &ArgMatches,
) -> Result<String> {
    let sides = Sides::open(base, head)?;
    let options = question.params().filter(|param| !param.positional);
    let options =
        options.filter_map(|param| Some((param.name, matches.get_one::<String>(param.name)?.as_str())));
    let mut params = Vec::from_iter(options.filter(|(name, _)| *name != "format"));
    if params.is_empty() && !command::wants_json(matches) && !matches.contains_id("format") {
        return backstory_ci::comment(&sides);
    }
    let pairs = sides.pairs()?;
    let [[a, b]] = &pairs[..] else {
        let detail = format!("The bundles hold {} pairs of runs with tests in common, not one.", pairs.len());
        return Err(Error::bad_request(
            detail,
            "Leave out the options, or `backstory import` both and name two runs.",
        ));
    };
    params.extend([
        ("a", a.id()),
        ("b", b.id()),
        ("format", if command::wants_json(matches) { "json" } else { "text" }),
    ]);
    Request::named(question.name, Door::Terminal, &params)?.unjournalled().answer(sides.store())
}
