//! From what a user typed to a test, a file or a frame.

use backstory_store::model::{FileId, FrameId, TestId};
use backstory_store::{Call, StoredFrame};

use crate::absent::{LIST_BYTES, did_you_mean};
use crate::gaps::Gap;
use crate::listing::Listing;
use crate::names::{Pattern, path_ends_with, without_parameters};
use crate::questions::{frames::FRAMES, functions::FUNCTIONS, tests::TESTS};
use crate::run::Run;
use crate::text::{clip, counted, listed};
use crate::{Error, ErrorKind, Result, ids};

pub(crate) fn test(run: &Run, typed: &str) -> Result<TestId> {
    let is_end = |name: &str, after_separator: bool| {
        name.strip_suffix(typed).is_some_and(|rest| {
            !after_separator || rest.is_empty() || rest.ends_with([':', '.', '/', ' ', '$'])
        })
    };
    type Rule<'a> = &'a dyn Fn(TestId, &str) -> bool;
    let rules: [Rule; 5] = [
        &|id, _| ids::split_test(typed) == Some((run.id(), id)),
        &|_, name| name == typed,
        &|_, name| is_end(name, true) || is_end(without_parameters(name), true),
        &|_, name| is_end(name, false),
        // Java's `Outer$Inner.total` may be typed with dots alone, or with Maven's `#`.
        &|_, name| {
            format!(".{}", name.replace('$', ".")).ends_with(&format!(".{}", typed.replace(['$', '#'], ".")))
        },
    ];
    for rule in rules {
        match run.numbered_tests().filter(|(id, test)| rule(*id, &test.name)).collect::<Vec<_>>().as_slice() {
            [] => {}
            [(only, _)] => return Ok(*only),
            several => {
                let each = several
                    .iter()
                    .map(|(id, it)| format!("{} ({} in {})", run.test_id(*id), it.name, it.suite));
                let detail = format!(
                    "`{typed}` fits {}: {}.",
                    counted(several.len(), "test"),
                    listed(each, LIST_BYTES * 2)
                );
                return Err(Error::bad_request(detail, "Give more of the name, or the id."));
            }
        }
    }
    let names = run.tests.iter().map(|test| without_parameters(&test.name));
    let near = Pattern::new(without_parameters(typed)).near(names);
    let detail = format!("Run {} has no test `{typed}`.", run.id());
    // With other parameters the name is right, so the list is of those.
    let stem = Some(without_parameters(typed)).filter(|stem| *stem != typed && !near.is_empty());
    Err(Error::new(ErrorKind::NoSuchTest, detail, format!("{}List them:", did_you_mean(&near))).offering(
        run.ask(&TESTS)
            .with_some("match", stem.filter(|stem| run.tests.iter().any(|it| it.name.contains(stem)))),
    ))
}

/// The file that the request's `file` names.
pub(crate) fn file(run: &Run) -> Result<FileId> {
    let typed = run.request.text("file").unwrap_or_default();
    let root = &run.recording.manifest().root;
    let end = typed.strip_prefix(root.as_str()).and_then(|rest| rest.strip_prefix('/')).unwrap_or(typed);
    let all = || (0..run.files.len() as u32).map(FileId);
    let fitting: Vec<_> = all().filter(|&id| path_ends_with(run.path(id), end)).collect();
    match (fitting.iter().find(|&&id| run.path(id) == end), fitting.as_slice()) {
        (Some(&file), _) | (None, &[file]) => Ok(file),
        (None, []) => {
            let name = |path: &'_ str| path.rsplit(['/', '\\']).next().unwrap_or(path).to_lowercase();
            let namesakes: Vec<_> =
                all().map(|id| run.path(id)).filter(|path| name(path) == name(end)).collect();
            let near = if namesakes.is_empty() {
                String::new()
            } else {
                format!("Did you mean {}? ", listed(namesakes, 300))
            };
            let detail = format!("No recorded file's path ends with `{}`.", clip(typed, 200));
            Err(Error::new(ErrorKind::NotRecorded, detail, near + "See what ran:")
                .offering(run.ask(&FUNCTIONS)))
        }
        (None, several) => {
            let paths = listed(several.iter().map(|&id| run.path(id)), 600);
            let detail = format!("`{typed}` fits {}: {paths}.", counted(several.len(), "file"));
            Err(Error::bad_request(detail, "Give more of the path."))
        }
    }
}

/// The frame that the request's `id` names.
pub(crate) fn frame(run: &Run) -> Result<StoredFrame> {
    let id = run.request.text("id").unwrap_or_default();
    if let Some((_, frame)) = ids::split_frame(id) {
        return frame_by_id(run, frame);
    }
    let Some((name, rank)) =
        id.rsplit_once('@').and_then(|(name, rank)| Some((name, rank.parse::<i64>().ok()?)))
    else {
        let detail = format!("`{id}` is no frame's id, which is like {}-42, total@3 or total@-1.", run.id());
        let error = Error::new(ErrorKind::NoSuchFrame, detail, "If it is a function, list its calls:");
        return Err(error.offering(run.ask(&FRAMES).with("fn", id)));
    };
    let calls = Listing::of(run, Some(name))?;
    let position = match rank {
        ..0 => calls.total().checked_sub(rank.unsigned_abs()),
        _ => rank.unsigned_abs().checked_sub(1),
    };
    match position.map(|position| calls.get(position)).transpose()?.flatten() {
        Some(Call::Kept(frame)) => frame_by_id(run, frame),
        Some(Call::Dropped(dropped)) => Err(Error::dropped(Gap::of_calls(run, &dropped)?)),
        None => Err(Error::new(
            ErrorKind::NoSuchFrame,
            format!("There is no {id}: `{name}` has {}.", counted(calls.total(), "call")),
            format!("They are {name}@1 to {name}@{}; {name}@-1 is the last.", calls.total()),
        )),
    }
}

pub(crate) fn frame_by_id(run: &Run, id: FrameId) -> Result<StoredFrame> {
    if let Some(stored) = run.recording.frame(id)? {
        return Ok(stored);
    }
    Err(match Gap::around(run, id.step(), None)? {
        Some(gap) => Error::dropped(gap),
        None => no_such_frame(run, id),
    })
}

pub(crate) fn no_such_frame(run: &Run, id: FrameId) -> Error {
    let detail = format!("Run {} has no frame {}.", run.id(), run.frame_id(id));
    Error::new(ErrorKind::NoSuchFrame, detail, "Each test gives its frame's id:").offering(run.ask(&TESTS))
}
