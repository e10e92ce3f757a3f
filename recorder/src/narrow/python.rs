//! Filters for pytest and unittest.

use std::path::{Path, PathBuf};

use super::Wanted;
use super::words::{Argument, distinct, parse, spelled_without};
use crate::disk::real_path;

/// Of pytest and its best-known plugins.
const PYTEST_VALUED: &str = "-W -c -k -m -n -o -p -r --assert --asyncio-mode --basetemp --capture --code-highlight \
    --color --confcutdir --config-file --cov --cov-config --cov-context --cov-fail-under --cov-report --deselect \
    --dist --doctest-glob --doctest-report --ds --durations --durations-min --group --html --ignore --ignore-glob \
    --import-mode --junit-prefix --junit-xml --junitxml --log-cli-level --log-file --log-format --log-level \
    --maxfail --numprocesses --override-ini --pythonwarnings --report-log --reruns --reruns-delay --rootdir \
    --show-capture --splits --tb --timeout --verbosity";
const PYTEST_DROPPED: &str = "-- --exitfirst --group --html --junit-xml --junitxml --last-failed --lf --maxfail \
    --report-log --splits --stepwise --sw";
const PYTEST_SWITCHES: &str = "-- --cache-clear --continue-on-collection-errors --disable-warnings \
    --doctest-modules --exitfirst --failed-first --ff --last-failed --lf --no-header --pyargs --quiet \
    --showlocals --stepwise --strict-config --strict-markers --sw --verbose";

/// The file or folder with which a test's id begins, and the rest.
fn split_id(id: &str) -> (&str, &str) {
    id.split_at(id.find("::").unwrap_or(id.len()))
}

pub(super) fn pytest(arguments: &[&str], cwd: &Path, wanted: Wanted) -> Option<Vec<String>> {
    if arguments.iter().any(|word| word.starts_with('@')) {
        return None;
    }
    let arguments = parse(arguments, PYTEST_VALUED);
    let kept = |with_paths: bool, dropped: &str| {
        let is_kept = |(at, argument): &(usize, &Argument)| match argument.option {
            Some(_) => !argument.is(PYTEST_DROPPED) && !argument.is(dropped),
            None => with_paths || !names_tests(&arguments, *at, cwd),
        };
        let kept = arguments.iter().enumerate().filter(is_kept).map(|(_, argument)| argument);
        spelled_without(kept, 'x', PYTEST_VALUED)
    };
    let ids = match wanted {
        Wanted::Exactly(tests) => tests.iter().map(|test| test.name).collect(),
        Wanted::Like(part) => vec![part],
    };
    let roots = roots(&arguments, cwd);
    let has_groups = arguments.iter().any(|it| it.is("--dist") && it.value() == "loadgroup");
    let located = ids.iter().map(|id| locate(if has_groups { without_group(id) } else { id }, &roots, cwd));
    let mut words = match (located.collect::<Option<Vec<_>>>(), wanted) {
        // They stand first, where no option can take one for its value.
        (Some(ids), Wanted::Exactly(_)) => [distinct(ids), kept(false, "--pyargs")].concat(),
        (Some(ids), Wanted::Like(part)) if is_path_of_tests(split_id(part).0, split_id(&ids[0]).0, cwd) => {
            [ids, kept(false, "--pyargs")].concat()
        }
        (_, Wanted::Like(part)) => {
            // Every file is imported to be searched, and a broken one need not be the test's.
            const GO_ON: &str = "--continue-on-collection-errors";
            [kept(true, &format!("-k {GO_ON}")), vec!["-k".to_owned(), keywords(part)?, GO_ON.to_owned()]]
                .concat()
        }
        (None, Wanted::Exactly(_)) => return None,
    };
    if arguments.iter().any(|argument| argument.is("--cov")) {
        // A few tests would miss the suite's threshold, and replace its report.
        words.push("--no-cov".to_owned());
    }
    Some(words)
}

/// pytest imports any file that it is given, so a name may lead only to tests, and only below `cwd`.
fn is_path_of_tests(typed: &str, found: &str, cwd: &Path) -> bool {
    let path = real_path(&cwd.join(found));
    let Ok(inner) = path.strip_prefix(real_path(cwd)) else { return false };
    let is_among_tests = inner.iter().any(|part| part == "test" || part == "tests");
    if path.is_dir() { typed.contains('/') } else { is_among_tests || is_test_file(inner) }
}

pub(crate) fn is_test_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with("test") && name.ends_with(".py")
        || name.ends_with("_test.py")
        || name.ends_with("_tests.py")
}

/// Whether a positional word says what to run. After a plugin's option it may be that one's value.
fn names_tests(arguments: &[Argument], at: usize, cwd: &Path) -> bool {
    let is_unknown = |before: &Argument| {
        matches!(before.words, [only] if only.starts_with("--") && !only.contains('='))
            && !before.is(PYTEST_SWITCHES)
    };
    if !at.checked_sub(1).is_some_and(|before| is_unknown(&arguments[before])) {
        return true;
    }
    let path = split_id(arguments[at].value()).0;
    let is_for_tests =
        path.split('/').rfind(|it| !it.is_empty()).is_some_and(|it| ["test", "tests"].contains(&it));
    (path.ends_with(".py") || is_for_tests) && cwd.join(path).exists()
}

/// The folders that may be pytest's root, to which ids are relative; the likeliest first.
fn roots(arguments: &[Argument], cwd: &Path) -> Vec<PathBuf> {
    let given = arguments.iter().filter(|it| it.is("--rootdir -c --config-file"));
    let paths = given.chain(arguments.iter().filter(|it| it.option.is_none()));
    let starts = paths.map(|it| real_path(&cwd.join(split_id(it.value()).0))).filter(|path| path.exists());
    starts
        .chain([cwd.to_owned()])
        .flat_map(|it| it.ancestors().map(Path::to_owned).collect::<Vec<_>>())
        .collect()
}

/// An id as pytest takes it in `cwd`.
fn locate(id: &str, roots: &[PathBuf], cwd: &Path) -> Option<String> {
    let (file, rest) = split_id(id);
    let path = roots.iter().map(|root| root.join(file)).find(|path| !file.is_empty() && path.exists())?;
    let path = path.strip_prefix(cwd).unwrap_or(&path).to_str()?;
    let guard = if path.is_empty() || path.starts_with(['-', '@']) { "./" } else { "" };
    Some(format!("{guard}{path}{rest}"))
}

/// xdist adds `@GROUP` to the ids of tests that must share a worker.
fn without_group(id: &str) -> &str {
    id.rsplit_once('@').filter(|(_, group)| !group.contains([']', ':'])).map_or(id, |(id, _)| id)
}

/// An expression for `-k` that asks for each word of a name.
fn keywords(name: &str) -> Option<String> {
    let (path, parameters) = name.split_at(name.find('[').unwrap_or(name.len()));
    let is_break = |c: char| !c.is_alphanumeric() && !"_+-.[]".contains(c);
    let words = path.split(|c| is_break(c) || c == '.').chain(parameters.split(is_break));
    let words: Vec<_> = words
        .map(|word| word.trim_start_matches('-'))
        .filter(|word| !["", "and", "not", "or"].contains(word))
        .collect();
    (!words.is_empty()).then(|| words.join(" and "))
}

/// A name is only ever a pattern, since unittest would import and call what a positional word names.
pub(super) fn unittest(arguments: &[&str], wanted: Wanted) -> Option<Vec<String>> {
    let patterns = match wanted {
        Wanted::Exactly(tests) => distinct(tests.iter().map(|test| unittest_pattern(test.name)).collect()),
        Wanted::Like(part) => {
            let (file, rest) = split_id(part);
            let module = file.strip_suffix(".py").map(|path| path.rsplit('/').next().unwrap_or(path));
            let dot = if module.is_some() && rest.is_empty() { "." } else { "" };
            vec![format!("*{}{dot}{}*", literal(module.unwrap_or(file)), literal(&rest.replace("::", ".")))]
        }
    };
    let arguments = parse(arguments, "-k");
    let kept = spelled_without(arguments.iter().filter(|it| !it.is("-k --failfast")), 'f', "-k -p -s -t");
    Some(kept.into_iter().chain(patterns.into_iter().flat_map(|it| ["-k".to_owned(), it])).collect())
}

fn unittest_pattern(name: &str) -> String {
    // A fixture that fails is named as in `setUpClass (tests.test_cart.Cart)`.
    match name.strip_suffix(')').and_then(|name| name.split_once(" (")) {
        Some((_, owner)) => format!("*{}.*", literal(owner)),
        None => format!("*{}", literal(name)),
    }
}

fn literal(name: &str) -> String {
    name.chars().map(|c| if "*?[".contains(c) { format!("[{c}]") } else { c.to_string() }).collect()
}
