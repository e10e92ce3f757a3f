//! Compares two calls, tests or runs.
//!
//! Each side is first reduced to fingerprints, on a thread of its own. Only calls whose fingerprints
//! differ are then walked side by side, and that walk decides whether the difference is a real one.

mod behaviour;
mod cursor;
mod lockstep;
mod noise;
mod operand;
mod pairing;
mod prints;
mod profile;
mod unequal;

use std::cell::RefCell;

use backstory_store::model::{FileId, Function, FunctionId, TestId};
use backstory_store::{Recording, StoredFrame};
use foldhash::{HashMap, HashSet};

pub(crate) use behaviour::{Changed, FunctionChange};
pub(crate) use lockstep::{Deed, Parting, Place};
pub(crate) use noise::{Noise, is_hashed_in_java};
pub(crate) use operand::Operand;
pub(crate) use pairing::{Pair, Verdict};

use self::profile::{Profile, line_print};
use self::unequal::Excused;
use crate::run::Run;
use crate::{Request, Result};

#[derive(Clone, Copy)]
pub(crate) enum Scope {
    Run,
    Test(TestId),
    Call(StoredFrame),
}

pub(crate) struct Side<'a> {
    pub run: Run<'a>,
    pub scope: Scope,
    noise: &'a Noise,
    profile: Profile<'a>,
    /// The fingerprints of each file's lines.
    sources: RefCell<HashMap<FileId, HashSet<u64>>>,
}

pub(crate) type Sides<'a> = [Side<'a>; 2];

/// Something for side a and for side b.
pub(crate) fn both<T>(mut make: impl FnMut(usize) -> Result<T>) -> Result<[T; 2]> {
    Ok([make(0)?, make(1)?])
}

/// The functions of packages that the other run lacks, if it was told to record other ones.
fn unshared(run: &Run, other: &Recording) -> Result<HashSet<FunctionId>> {
    fn scope(recording: &Recording) -> (bool, HashSet<&String>) {
        let options = &recording.manifest().options;
        let included = options.windows(2).filter(|pair| pair[0] == "--include").map(|pair| &pair[1]);
        (options.iter().any(|word| word == "--deps"), included.collect())
    }
    if scope(run.recording) == scope(other) {
        return Ok(HashSet::default());
    }
    let theirs: HashSet<_> = other.files()?.iter().map(|file| &file.package).collect();
    let package = |function: &Function| &run.files[function.file.0 as usize].package;
    let all = (0..).map(FunctionId).zip(run.functions);
    Ok(all
        .filter(|(_, it)| package(it).is_some() && !theirs.contains(package(it)))
        .map(|(id, _)| id)
        .collect())
}

impl<'a> Side<'a> {
    fn new(request: &'a Request, own: &'a Operand, other: &Recording, noise: &'a Noise) -> Result<Self> {
        let (recording, scope) = (&*own.recording, own.scope);
        let test = match scope {
            Scope::Run => None,
            Scope::Test(test) => Some(test),
            Scope::Call(stored) => stored.test,
        };
        let run = Run::of_test(request, recording, test)?;
        let profile = Profile::of(&run, scope, noise, &unshared(&run, other)?)?;
        Ok(Self { profile, run, scope, noise, sources: RefCell::default() })
    }

    pub fn load(request: &'a Request, [a, b]: &'a [Operand; 2], noise: &'a Noise) -> Result<Sides<'a>> {
        let load = |own: &'a Operand, other: &Operand| Self::new(request, own, &other.recording, noise);
        std::thread::scope(|threads| {
            let second = threads.spawn(|| load(b, a));
            Ok([load(a, b)?, second.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?])
        })
    }

    /// Whether the source around `function` is known, and has no such line.
    fn lacks(&self, function: FunctionId, line: u64) -> Result<bool> {
        let file = self.run.function(function).file;
        let Some(source) = self.run.recording.source(file)? else { return Ok(false) };
        let mut sources = self.sources.borrow_mut();
        let lines = || source.trim_start_matches('\u{feff}').split(['\r', '\n']).map(line_print).collect();
        Ok(!sources.entry(file).or_insert_with(lines).contains(&line))
    }
}

pub(crate) struct Comparison {
    /// The tests, or the one pair that was asked for. Those with another result come first.
    pub pairs: Vec<(Pair, Verdict)>,
    pub functions: Vec<FunctionChange>,
}

pub(crate) fn compare(sides: &Sides) -> Result<Comparison> {
    let (mut excused, mut pairs) = (Excused::default(), Vec::<(Pair, Verdict)>::new());
    let mut is_first = true;
    for pair in Pair::all(sides) {
        let verdict = pair.judge(sides, &mut excused, is_first)?;
        is_first &= !verdict.differs();
        pairs.push((pair, verdict));
    }
    let differing: Vec<_> =
        pairs.iter().filter(|(_, it)| it.differs() || it.partings.has_edits).map(|(pair, _)| pair).collect();
    let functions = behaviour::changes(sides, &differing, &excused)?;
    Ok(Comparison { pairs, functions })
}
