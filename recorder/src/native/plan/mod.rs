//! Plans how a module is recorded: a copy of each function with probes in it, made outside the
//! tested process, and the legend by which its events are read.

mod bits;
mod cache;
mod code;
mod effects;
mod emit;
mod emit_unwind;
mod function;
mod globals;
mod graph;
mod hooks;
mod lifetimes;
mod module;
mod origins;
mod ownership;
mod placing;
mod points;
mod reads;
mod result;
mod signature;
mod sites;
mod slots;
mod survey;
mod system_v;
mod unfilled;
mod unwind;
mod vtables;
mod wrappers;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::SystemTime;

use backstory_store::model::{Problem, Unrecorded};
use serde::{Deserialize, Serialize};

use self::module::Planner;
use self::placing::Placed;
use super::debug::dwarf::{Dwarf, Storage};
use super::debug::functions::Reader;
use super::debug::image::Image;
use super::debug::sources::Sources;
use crate::Settings;
use crate::session::legend::Legend;
use crate::session::wire::events::Head;

/// Completes "it was not recorded because ...".
type Refusal = &'static str;

const HOW_TO_BUILD: &str = "build it with `-g -O0`, or for Rust with `debug = true` and `opt-level = 0`";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Record,
    /// For the benchmark: probes only count the line table's statements.
    CountStatements,
}

#[derive(Serialize, Deserialize)]
pub struct Plan {
    /// What the probe maps. The cache keeps it as it is.
    #[serde(skip)]
    pub code: Vec<u8>,
    pub legend: Legend,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Planned {
    pub plan: Option<Plan>,
    pub problems: Vec<Problem>,
    /// The project's own functions that have no probes.
    pub unrecorded: Vec<Unrecorded>,
    /// The symbols of all other functions.
    pub other_symbols: Vec<Box<str>>,
}

/// The outcome for a module of which nothing is recorded.
fn not_planned(detail: String, hint: &str) -> Planned {
    Planned { problems: vec![Problem { detail, hint: hint.into() }], ..Planned::default() }
}

/// Why a program that is about to start will not load the probe.
pub fn obstacle(bytes: &[u8], name: &str) -> Option<Problem> {
    let image = Image::parse(bytes)?;
    (image.is_static() && image.section(".debug_info").is_some()).then(|| Problem {
        detail: format!("{name} ran unrecorded, because it is linked statically"),
        hint: "link it dynamically against glibc: without `-static`, `+crt-static` or a musl target".into(),
    })
}

/// Not a script, a static program or one for another C library.
pub fn can_load_probe(bytes: &[u8]) -> bool {
    let image = Image::parse(bytes);
    let linker = image.as_ref().and_then(|image| image.bytes(&image.section(".interp")?));
    linker.is_some_and(|path| path.ends_with(b"/ld-linux-x86-64.so.2\0"))
}

pub struct Module<'a> {
    pub bytes: &'a [u8],
    pub path: &'a Path,
    /// For messages.
    pub name: &'a str,
    /// It lies in the project or its build folder, so the user expects it to be recorded.
    pub is_own: bool,
    /// For a doctest: what to add to its own lines.
    pub line_shift: Option<i64>,
    /// When its file was last written.
    pub built: Option<SystemTime>,
}

pub fn plan(module: &Module<'_>, settings: &Settings, mode: Mode) -> Planned {
    let Module { bytes, path, name, is_own, line_shift, built } = *module;
    let Some(mut image) = Image::parse(bytes) else { return Planned::default() };
    let has_debug_information = image.section(".debug_info").is_some();
    let entry =
        (mode == Mode::Record && has_debug_information).then(|| cache::Entry::of(module, settings)).flatten();
    if let Some(kept) = entry.as_ref().and_then(cache::Entry::load) {
        return kept;
    }
    let storage = Storage::new();
    let dwarf = match Dwarf::load(&image.elf, path, &storage) {
        Ok(dwarf) => dwarf,
        Err(error) => {
            return not_planned(
                format!("{name} ran unrecorded, because its debug information is damaged: {error}"),
                "build it again",
            );
        }
    };
    let mut sources = Sources::new(&settings.scope, built);
    let Placed { files, is_inferred, elsewhere } =
        placing::place(module, &dwarf, &settings.scope, &mut sources);
    let wanted = || (0..files.len()).filter(|unit| files[*unit].iter().any(Option::is_some));
    let is_catch2_library = || image.section(".interp").is_none() && hooks::catch2_hook(&image).is_some();
    if wanted().next().is_none() && !is_catch2_library() {
        if let Some(original) = elsewhere {
            return Planned { problems: vec![original.problem(name)], ..Planned::default() };
        }
        let detail =
            format!("{name} ran unrecorded, because it has no debug information for the project's sources");
        return if is_own { not_planned(detail, HOW_TO_BUILD) } else { Planned::default() };
    }
    if let Some(sanitizer) = image.sanitizer() {
        return not_planned(
            format!("{name} ran unrecorded, because it is built with {sanitizer}"),
            "record a build without the sanitizer",
        );
    }
    if image.extent().end > 1 << 30 {
        return not_planned(
            format!("{name} ran unrecorded, because it spans more than 1 GiB"),
            "allocate its largest arrays at run time",
        );
    }

    image.read_symbols();
    let units = survey::units(&dwarf, wanted());
    let mut planner = Planner::new(&image, &settings.scope, &sources, settings.values, mode);
    planner
        .add_units(&units, &Reader { scope: &settings.scope, sources: &sources, files: &files, line_shift });
    let bytes = planner.finish(&dwarf);
    let Planner { mut legend, refused, excluded, handled, .. } = planner;
    if legend.sites.len().max(legend.variables.len()) >= Head::MAX_INDEX {
        return not_planned(
            format!("{name} ran unrecorded, because it has too much code"),
            "leave some of it out with --exclude",
        );
    }
    legend.files = sources.files();

    let mut planned =
        Planned { plan: bytes.map(|code| Plan { code, legend }), unrecorded: excluded, ..Planned::default() };
    planned.problems = sources.problems(name).chain(refusal_problems(name, &refused)).collect();
    planned.problems.extend(elsewhere.map(|original| original.problem(&format!("some of {name}"))));
    planned.problems.extend(dwarf.missing_part.as_ref().map(|part| Problem {
        detail: format!(
            "some of {name} ran unrecorded, because its debug information in {} cannot be read",
            part.display()
        ),
        hint: "build it again, and keep its .dwo files".into(),
    }));
    planned.unrecorded.extend(refused.into_iter().map(|(name, reason)| Unrecorded {
        name,
        package: None,
        reason: reason.into(),
    }));
    planned.other_symbols = image
        .functions
        .iter()
        .filter(|(address, _)| !handled.contains(address))
        .map(|(_, symbol)| (*symbol).into())
        .collect();
    entry
        .filter(|_| dwarf.is_self_contained && !is_inferred)
        .and_then(|entry| entry.save(&planned, &sources));
    planned
}

fn refusal_problems(module: &str, refused: &[(String, Refusal)]) -> Vec<Problem> {
    let mut by_reason: BTreeMap<Refusal, Vec<&str>> = BTreeMap::new();
    refused.iter().for_each(|(name, reason)| by_reason.entry(reason).or_default().push(name));
    let problem = |(reason, names): (Refusal, Vec<&str>)| {
        let others =
            if names.len() > 1 { format!(", like {} more,", names.len() - 1) } else { String::new() };
        let is_mendable = [survey::OPTIMISED, survey::NO_VARIABLES].contains(&reason);
        Problem {
            detail: format!("in {module}, `{}`{others} ran unrecorded, because {reason}", names[0]),
            hint: if is_mendable {
                HOW_TO_BUILD
            } else if reason == unwind::NO_TABLES {
                "build it with `-fasynchronous-unwind-tables`"
            } else {
                "its calls of recorded functions still show, under its nearest recorded caller"
            }
            .into(),
        }
    };
    by_reason.into_iter().map(problem).collect()
}
