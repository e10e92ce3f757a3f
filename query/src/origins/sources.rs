//! Which of a line's operands and calls a value came from.

use backstory_store::Value;
use backstory_store::model::{FrameId, OutcomeKind, ShapeKind, Step};

use super::film::Film;
use super::held::{Held, MOST_CALLS};
use super::line::{Line, called_as};
use super::route::{Route, is_alike, is_common};
use super::why::{HopKind, Lead, Next};
use crate::Result;
use crate::expr::parse;
use crate::names::{is_closure, segments};
use crate::run::Run;
use crate::scan;
use crate::source::is_word;
use crate::source::syntax::{Operand, bare, called, has_operator, is_call_of, operands, runs_closure};
use crate::value::payload;

/// How many arms may be tested between a `match` and the one that it takes.
const MOST_ARMS: usize = 64;
const MOST_INPUTS: usize = 6;

/// Something that a line read.
pub(crate) enum Input {
    /// A path, with its value before this step.
    Operand(String, Value, Step),
    Call(FrameId),
}

pub(crate) struct Lookup<'a, 'r> {
    run: &'r Run<'a>,
    film: &'r Film<'a>,
    line: &'r Line,
    /// The value and what holds it, outermost first, each with the way from there to the value.
    stages: Vec<(Value, Route)>,
}

impl<'a, 'r> Lookup<'a, 'r> {
    pub fn new(run: &'r Run<'a>, film: &'r Film<'a>, line: &'r Line, whole: &Value, route: &Route) -> Self {
        Self { run, film, line, stages: route.stages(whole) }
    }

    /// The way to the value in a candidate that is one of the stages, or one in `Some(..)` or the like.
    fn as_stage(&self, candidate: &Value, is_certain: bool) -> Option<Route> {
        let mut stages = self.stages.iter().filter(|(stage, _)| is_certain || !is_common(stage));
        let found = stages.find_map(|(stage, rest)| match payload(candidate.content()) {
            _ if is_alike(candidate, stage) => Some(rest.clone()),
            Some(inner) if is_alike(inner, stage) => Some(Route::new(vec![".0".to_owned()]).then(rest)),
            _ => None,
        });
        found.filter(|route| self.leads_to_value(candidate, route))
    }

    /// The way to the value in a candidate that holds one of the stages.
    fn within(&self, candidate: &Value) -> Option<Route> {
        self.stages.iter().filter(|(stage, _)| !is_common(stage)).find_map(|(stage, rest)| {
            let route = Route::search(candidate, |_| true, |part| is_alike(part, stage))?.then(rest);
            self.leads_to_value(candidate, &route).then_some(route)
        })
    }

    fn leads_to_value(&self, candidate: &Value, route: &Route) -> bool {
        self.stages.last().is_some_and(|(value, _)| route.follow(candidate).is(value))
    }

    /// The longest beginning of an operand that had a value.
    fn held<'t>(&self, operand: &Operand<'t>) -> Result<Option<(&'t str, Held<'a>, Value)>> {
        for &path in &operand.paths {
            let Ok(expr) = parse(path) else { continue };
            let Some(held) = Held::of_path(self.run, self.film, &expr, Some(self.line.first))? else {
                continue;
            };
            if let Some(value) = held.part().known() {
                return Ok(Some((path, held, value)));
            }
        }
        Ok(None)
    }

    /// The calls that returned something before `limit`, last first, with their names and results.
    fn results(&self, limit: Step) -> Result<Vec<(FrameId, String, Value)>> {
        let mut results = Vec::new();
        let calls = self.film.calls(self.line.first, self.line.last).iter().rev();
        for &call in calls.filter(|call| call.step() < limit).take(MOST_CALLS) {
            let Some(frame) = self.run.recording.frame(call)?.map(|stored| stored.frame) else { continue };
            if let (OutcomeKind::Return, Some(value)) = (frame.outcome, frame.value) {
                results.push((
                    call,
                    called_as(&self.run.function(frame.function).name),
                    self.run.recording.value(value)?,
                ));
            }
        }
        Ok(results)
    }

    fn film_of(&self, call: FrameId) -> Result<Film<'a>> {
        Film::read(self.run, &crate::lookup::frame_by_id(self.run, call)?)
    }

    fn in_variable(&self, held: &Held<'a>, route: &Route) -> Lead<'a> {
        Lead::Variable(self.film.clone(), Held { route: held.route.then(route), ..held.clone() })
    }

    /// Where the value came from, if `text`, which is a part of the line, passed it on and did not make it.
    pub fn source(&self, text: &str, limit: Step) -> Result<Option<Next<'a>>> {
        let (run, text) = (self.run, bare(text));
        let mut named = Vec::new();
        for operand in operands(text) {
            named.extend(self.held(&operand)?.map(|found| (found, operand.is_plain)));
        }
        let results = self.results(limit)?;
        let result =
            |call, whole: &Value, route| Lead::result(run, self.film_of(call)?, whole.clone(), route);

        for ((path, held, value), _) in &named {
            if let Some(route) = self.as_stage(value, true).filter(|_| *path == text) {
                return Ok(Some(Next::Observed(self.in_variable(held, &route))));
            }
        }
        if let Some((call, _, whole)) = results.iter().find(|(_, name, _)| is_call_of(text, name))
            && let Some(route) = self.as_stage(whole, true)
        {
            return Ok(Some(Next::Observed(result(*call, whole, route)?)));
        }
        // The call goes on below the line, or its name is not that of the closure which it ran.
        if let Some((call, name, whole)) = results.first()
            && (called(text) == Some(name) || is_closure(name) && runs_closure(text))
        {
            // An inlined call leaves no result, but its own last line may tell where the value came from.
            let own = if let [(own, _)] = &self.stages[..] { Some(own) } else { None };
            let whole = own.filter(|_| whole.missing().is_some()).unwrap_or(whole);
            if let Some(route) = self.as_stage(whole, true) {
                return Ok(Some(Next::Inferred(result(*call, whole, route)?)));
            }
        }

        // A number that equals one of the terms of its sum was still computed.
        let is_simple = self.stages.last().is_none_or(|(value, _)| {
            value.content().children().is_empty() && value.content().kind() != ShapeKind::Str
        });
        if is_simple
            && has_operator(text)
            && !text.contains(" if ")
            && !text.contains(" ? ")
            && self.stages.len() == 1
        {
            return Ok(None);
        }
        if let Some(next) = self.constructed(text, limit)? {
            return Ok(Some(next));
        }
        for is_deep in [false, true] {
            let locate =
                |value: &Value| if is_deep { self.within(value) } else { self.as_stage(value, false) };
            if let Some((call, whole, route)) =
                results.iter().find_map(|(call, _, it)| Some((*call, it, locate(it)?)))
            {
                return Ok(Some(Next::Inferred(result(call, whole, route)?)));
            }
            for ((_, held, value), is_plain) in &named {
                if let Some(route) = locate(value).filter(|route| *is_plain || !route.is_empty()) {
                    return Ok(Some(Next::Inferred(self.in_variable(held, &route))));
                }
            }
        }
        if let Some(next) = self.yielded()? {
            return Ok(Some(next));
        }
        let is_name = text.chars().all(is_word);
        self.bound_earlier(is_name && named.is_empty() && !operands(text).is_empty(), limit)
    }

    /// A match arm takes its names from the line of its `match`. And the compiler leaves out the variable
    /// of `let result = f(); result`, so an unknown name may be the line before's.
    fn bound_earlier(&self, is_unknown_name: bool, limit: Step) -> Result<Option<Next<'a>>> {
        let arm = self.line.statement.text.split_once("=>");
        let mut earlier = (1..self.line.first).rev().take(MOST_ARMS);
        let shot = match arm {
            Some((pattern, _)) if is_unknown_name || !operands(pattern).is_empty() => earlier
                .find(|&at| self.film.source(self.run, at).is_ok_and(|source| source.contains("match "))),
            _ => earlier.next().filter(|_| is_unknown_name),
        };
        let Some(shot) = shot.filter(|_| self.stages.iter().any(|(stage, _)| !is_common(stage))) else {
            return Ok(None);
        };
        let line = Line::at(self.run, self.film, shot)?;
        if line.statement.text.contains("=>") || line.statement.text == self.line.statement.text {
            return Ok(None);
        }
        let found =
            Lookup { line: &line, stages: self.stages.clone(), ..*self }.source(line.right_side(), limit)?;
        Ok(found.map(|next| if let Next::Observed(lead) = next { Next::Inferred(lead) } else { next }))
    }

    /// A constructor returns nothing, but leaves the object in its receiver.
    fn constructed(&self, text: &str, limit: Step) -> Result<Option<Next<'a>>> {
        let calls = self.film.calls(self.line.first, self.line.last).iter().rev();
        for &call in calls.filter(|call| call.step() < limit).take(MOST_CALLS) {
            let Some(stored) = self.run.recording.frame(call)? else { continue };
            let function = &self.run.function(stored.frame.function).name;
            let names = segments(function);
            if !matches!(&names[..], [.., owner, own] if own == "__init__" || own == "<init>" || own == owner)
            {
                continue;
            }
            let film = Film::read(self.run, &stored)?;
            for receiver in ["self", "this"] {
                let Some(held) = Held::named(self.run, &film, receiver, None)? else { continue };
                if let Some(route) = self.as_stage(&held.whole, false).filter(|route| !route.is_empty()) {
                    let is_observed = is_call_of(text, &called_as(function));
                    return Ok(Some(Next::to(Lead::Variable(film, Held { route, ..held }), is_observed)));
                }
            }
        }
        Ok(None)
    }

    /// What a generator that this frame began yielded during the line.
    fn yielded(&self) -> Result<Option<Next<'a>>> {
        let (from, until) = (self.film.shots[self.line.first].step, self.film.shots[self.line.last].until);
        let calls = self.film.calls(0, self.line.last);
        let (earliest, latest) = calls.split_at(calls.len().saturating_sub(MOST_CALLS));
        for &call in latest.iter().rev().chain(earliest.iter().take(MOST_CALLS)) {
            let Some(stored) = self.run.recording.frame(call)?.filter(|it| it.frame.end > from) else {
                continue;
            };
            let film = Film::read(self.run, &stored)?;
            for &(shot, change) in film.yields.iter().rev().filter(|(_, it)| (from..until).contains(&it.step))
            {
                let whole = self.run.recording.value(change.value)?;
                if let Some(route) = self.as_stage(&whole, true).or_else(|| self.within(&whole)) {
                    return Ok(Some(Next::Inferred(Lead::Output {
                        film,
                        shot,
                        kind: HopKind::Yielded,
                        whole,
                        route,
                    })));
                }
            }
        }
        Ok(None)
    }

    /// The result of a future that began earlier, and ended during the line.
    pub fn finished(&self) -> Result<Option<Next<'a>>> {
        let (run, own) = (self.run, &self.film.stored);
        let (from, until) = (self.film.shots[self.line.first].step, self.film.shots[self.line.last].until);
        let span =
            own.test.map(|test| scan::span_of(run, Some(test))).transpose()?.flatten().unwrap_or(scan::ALL);
        let mut found = None;
        scan::within(run, *span.start()..=FrameId(from.0), |stored| {
            let frame = &stored.frame;
            let is_it = (from..until).contains(&frame.end)
                && frame.outcome == OutcomeKind::Return
                && frame.id != own.frame.id
                && stored.test == own.test;
            if let Some(value) = frame.value.filter(|_| is_it && found.is_none()) {
                let whole = run.recording.value(value)?;
                let route = self.as_stage(&whole, frame.thread == own.frame.thread);
                found = route.map(|route| (frame.id, whole, route));
            }
            Ok(())
        })?;
        let lead = found.map(|(id, whole, route)| Lead::result(run, self.film_of(id)?, whole, route));
        Ok(lead.transpose()?.map(Next::Inferred))
    }

    /// What `text` read: its operands, and the results of the calls that it names.
    pub fn inputs(&self, text: &str) -> Result<Vec<Input>> {
        let (step, until) = (self.film.shots[self.line.first].step, self.film.shots[self.line.last].until);
        let (mut inputs, mut names) = (Vec::new(), Vec::new());
        let results = self.results(until)?;
        let is_whole = text == self.line.right_side();
        for (call, name, _) in results.iter().filter(|(_, name, _)| is_whole || text.contains(name)) {
            if names.iter().filter(|&known| known == name).count() < 2 && inputs.len() < MOST_INPUTS / 2 {
                inputs.insert(0, Input::Call(*call));
                names.push(name.clone());
            }
        }
        let calls = std::mem::take(&mut inputs);
        names.clear();
        for operand in operands(text) {
            if let Some((path, _, value)) =
                self.held(&operand)?.filter(|(path, ..)| !names.iter().any(|it| it == path))
            {
                names.push(path.to_owned());
                inputs.push(Input::Operand(path.to_owned(), value, step));
            }
        }
        inputs.truncate(MOST_INPUTS - calls.len());
        inputs.extend(calls);
        Ok(inputs)
    }
}
