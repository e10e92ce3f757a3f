//! Ranks the functions that a failure ran.

use backstory_store::model::{FrameId, FunctionId};
use backstory_store::{PathCount, StoredFrame};
use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::prior::{Prior, function_words, test_words};
use super::spectrum::{Line, Spectrum, enclosing};
use super::{Subject, glimpse};
use crate::Result;
use crate::budget::Room;
use crate::head::Summary;
use crate::names::{is_test_function, short};
use crate::run::Run;
use crate::source::syntax::decides;
use crate::text::{clip, counted};

/// Beside passing tests, a function's size only decides between lines that are about as suspicious.
const SIZE_BESIDE_SUSPICION: f64 = 0.2;

#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct Suspect {
    /// From 1.
    pub rank: usize,
    pub function: String,
    pub file: String,
    /// Its most suspicious line; in a weak ranking, its first.
    pub line: u32,
    /// That line, unless the ranking is weak.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The most telling call, which may be one of a closure in it. None if no history was kept.
    pub frame: Option<String>,
    pub reason: String,
    /// The number of its calls in the test.
    pub calls: u64,
    /// That call's arguments and outcome, if there is room.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<Summary>,
}

/// A function with the closures in it.
struct Candidate<'a> {
    function: FunctionId,
    prior: Prior,
    /// Its most suspicious line, with how many of the failures ran that.
    worst: (&'a Line, u32),
    suspicion: f64,
    first_call: Option<FrameId>,
    last_call: Option<FrameId>,
    score: f64,
}

pub(crate) struct Ranking<'a> {
    pub run: &'a Run<'a>,
    pub spectrum: &'a Spectrum,
    pub subject: Subject,
    /// The failures with the subject's cause, itself included.
    pub alike: &'a [Subject],
    pub paths: &'a [PathCount],
    /// The call that made the value on which the subject failed, then the last whose result went into it.
    pub makers: &'a [StoredFrame],
    /// From this call on, the failure was only being reported.
    pub report: Option<FrameId>,
}

impl<'a> Ranking<'a> {
    /// Whether any passing test ran code that the subject ran.
    pub fn has_contrast(&self) -> bool {
        let mut lines = self.spectrum.ran(self.subject).iter().map(|&index| &self.spectrum.lines[index]);
        self.spectrum.passing > 0 && lines.any(|line| line.passing > 0)
    }

    pub fn best(&self, limit: usize, room: Room) -> Result<Vec<Suspect>> {
        let has_contrast = self.has_contrast();
        let mut candidates = self.candidates(has_contrast)?;
        // No passing test runs what only reports a failure, which would make it the first suspect.
        candidates.retain(|it| self.report.zip(it.first_call).is_none_or(|(report, first)| first < report));
        let proper = || candidates.iter().filter(|it| !it.worst.0.is_scaffolding);
        let largest = Prior::largest(proper().map(|it| it.prior));
        let worst = proper().map(|it| it.suspicion).fold(f64::MIN_POSITIVE, f64::max);
        candidates.sort_by_key(|candidate| (candidate.last_call, candidate.function));
        let count = candidates.len() as f64;
        for (position, candidate) in candidates.iter_mut().enumerate() {
            candidate.score = match has_contrast {
                true => candidate.suspicion / worst + SIZE_BESIDE_SUSPICION * candidate.prior.size(largest),
                false => candidate.prior.score(largest, position as f64 / count),
            };
        }
        // The sort is stable, so of equals the one that was called last comes first.
        candidates.reverse();
        let is_scaffolding = |candidate: &Candidate| candidate.worst.0.is_scaffolding;
        candidates
            .sort_by(|a, b| is_scaffolding(a).cmp(&is_scaffolding(b)).then(b.score.total_cmp(&a.score)));
        // The test itself has been shown already.
        let is_the_test = |candidate: &Candidate| {
            let name = short(&self.run.function(candidate.function).name);
            self.subject.is_some_and(|test| is_test_function(self.run.test_name(test), name))
        };
        if candidates.len() > 1 {
            candidates.retain(|candidate| !(is_scaffolding(candidate) && is_the_test(candidate)));
        }
        (1..)
            .zip(candidates.iter().take(limit))
            .map(|(rank, it)| self.suspect(rank, it, has_contrast, room))
            .collect()
    }

    fn candidates(&self, has_contrast: bool) -> Result<Vec<Candidate<'a>>> {
        let key = |id| {
            let function = self.run.function(id);
            (function.file, enclosing(&function.name))
        };
        let tally = self.spectrum.tally(self.alike);
        let (known, mut latest) = (self.run.recording.paths()?, HashMap::default());
        for path in self.paths.iter().filter(|_| has_contrast) {
            for &line in &known[path.path.0 as usize].lines {
                let last = latest.entry((path.function, line)).or_insert(path.last);
                *last = path.last.max(*last);
            }
        }
        let mut candidates = HashMap::default();
        for &index in self.spectrum.ran(self.subject) {
            let line = &self.spectrum.lines[index];
            let (worst, suspicion) = ((line, tally[index]), line.suspicion(tally[index], self.alike.len()));
            let function = line.function;
            let new = Candidate {
                function,
                prior: Prior::default(),
                worst,
                suspicion,
                first_call: None,
                last_call: None,
                score: 0.0,
            };
            let candidate = candidates.entry(key(function)).or_insert(new);
            candidate.prior.lines += 1;
            if !has_contrast {
                let source = self.run.source_line(self.run.function(function).file, line.number)?;
                candidate.prior.decisions += usize::from(source.is_some_and(decides));
            }
            // Of lines that are as suspicious, the one that ran last is nearest to the failure.
            let is_later = || {
                latest.get(&(function, line.number))
                    > latest.get(&(candidate.worst.0.function, candidate.worst.0.number))
            };
            if suspicion > candidate.suspicion || suspicion == candidate.suspicion && is_later() {
                (candidate.worst, candidate.suspicion) = (worst, suspicion);
            }
            if self.run.function(function).name.len() < self.run.function(candidate.function).name.len() {
                candidate.function = function;
            }
        }
        for path in self.paths {
            if let Some(candidate) = candidates.get_mut(&key(path.function)) {
                candidate.first_call =
                    Some(candidate.first_call.map_or(path.first, |first| first.min(path.first)));
                candidate.last_call = candidate.last_call.max(Some(path.last));
            }
        }
        let words = self.subject.map(|test| test_words(self.run.test_name(test))).unwrap_or_default();
        for (own, candidate) in candidates.iter_mut().filter(|_| !has_contrast) {
            candidate.prior.is_namesake = !function_words(own.1).is_disjoint(&words);
            candidate.prior.is_maker = self.makers.iter().any(|maker| key(maker.frame.function) == *own);
        }
        Ok(candidates.into_values().collect())
    }

    fn suspect(&self, rank: usize, candidate: &Candidate, has_contrast: bool, room: Room) -> Result<Suspect> {
        let (run, (line, failing)) = (self.run, candidate.worst);
        let function = run.function(candidate.function);
        let mut reason = match (has_contrast, line.passing) {
            (false, _) => {
                let named = if candidate.prior.is_namesake { "is named like the test; " } else { "" };
                format!("{named}ran {}", counted(candidate.prior.lines, "line"))
            }
            (true, passing) => {
                let failing = match self.alike.len() {
                    1 => "this test".to_owned(),
                    all => format!("{failing} of {all} failing tests"),
                };
                let all = self.spectrum.passing;
                format!("line {} ran in {failing} and {passing} of {all} passing", line.number)
            }
        };
        let called = if has_contrast { line.function } else { candidate.function };
        let counts = run.recording.call_counts_of(called)?;
        let calls = counts.iter().filter(|it| it.test == self.subject).map(|it| it.kept + it.dropped).sum();
        let telling = self.telling_call(called, has_contrast.then_some(line.number), calls)?;
        if let Some((_, why)) = &telling {
            reason = format!("{reason}; {why}");
        }
        let source = run.source_line(function.file, line.number)?.filter(|_| has_contrast);
        Ok(Suspect {
            rank,
            function: function.name.clone(),
            file: run.path(function.file).to_owned(),
            line: if has_contrast { line.number } else { function.line },
            source: source.map(|source| source.trim().to_owned()),
            frame: telling.as_ref().map(|(stored, _)| run.frame_id(stored.frame.id)),
            reason,
            calls,
            call: telling.map(|(stored, _)| Summary::of(run, &stored, room)).transpose()?,
        })
    }
}

impl Suspect {
    pub fn fitted(&self, room: Room) -> Self {
        const ROOM_FOR_THE_CALL: usize = 64;
        let call = self.call.as_ref().filter(|_| room.bytes >= ROOM_FOR_THE_CALL);
        Self {
            source: self.source.as_ref().map(|source| clip(source, (room.bytes * 2).min(160)).into_owned()),
            call: call.map(|call| glimpse(call, room)),
            ..self.clone()
        }
    }
}
