//! Warns of options that matched nothing in the run, which are mostly slips.

use backstory_store::model::{Problem, Test};

use crate::error::did_you_mean;
use crate::{Keep, Options, Scope};

/// `--include` names that nothing has had.
pub(super) fn includes(scope: &Scope) -> Vec<Problem> {
    let passed_over = scope.passed_over();
    let problem = |name| {
        let hint = did_you_mean(name, passed_over.iter().map(String::as_str)).unwrap_or_else(|| {
            "check its name, or give the folder of its source files; native code needs debug information"
                .into()
        });
        Problem { detail: format!("--include {name} matched no package or module that was loaded"), hint }
    };
    scope.unmatched_requests().map(problem).collect()
}

/// `exclude` and `keep` in `backstory.toml` serve every command, so only typed ones are held to this one.
pub(super) fn options(typed: &Options, scope: &Scope, tests: &[Test]) -> Vec<Problem> {
    let focus = scope.unmatched_focus().map(|name| Problem {
        detail: format!("--focus {name} matched no recorded function"),
        hint: "`backstory functions` lists the names".to_owned(),
    });
    let exclusions =
        scope.unmatched_exclusions().filter(|pattern| typed.exclude.iter().any(|it| it == pattern));
    let exclusions = exclusions.map(|pattern| Problem {
        detail: format!("--exclude {pattern} matched no function or file"),
        hint: "a pattern matches the end of a path, by whole segments: `total`, `cart::*`, `src/generated`"
            .to_owned(),
    });
    let kept = typed.keep.iter().filter(|choice| Keep::misses(choice, tests)).map(|pattern| Problem {
        detail: format!("--keep {pattern} matched no test"),
        hint: "give `all`, `failed` or a part of a test's name; `backstory tests` lists the names".to_owned(),
    });
    focus.chain(includes(scope)).chain(exclusions).chain(kept).chain(scope.java_problems()).collect()
}
