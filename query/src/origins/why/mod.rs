//! A value's way back to where it was made, hop by hop.

mod search;

use backstory_store::Value;
use backstory_store::model::{Action, FrameId, Role, Step};
use foldhash::HashSet;
use schemars::JsonSchema;
use serde::Serialize;

use super::film::Film;
use super::held::{Held, writer};
use super::line::Line;
use super::place::Site;
use super::route::{Part, Route, is_unchanged};
use super::sources::{Input, Lookup};
use crate::Result;
use crate::gaps::Gap;
use crate::names::is_receiver;
use crate::run::Run;

const MOST_HOPS: usize = 1_000;
const MOST_SEARCHES: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum HopKind {
    /// The line stored it.
    Assigned,
    /// The call was given it.
    Argument,
    /// A global or a closure's variable held it when the call began.
    Captured,
    /// It was there after a suspension or a gap, and not before.
    Found,
    Returned,
    Yielded,
}

pub(crate) struct Hop {
    pub kind: HopKind,
    pub site: Site,
    /// What names the value there.
    pub path: String,
    /// Only equal values tie it to the hop before.
    pub inferred: bool,
    /// Another thread ran during the line.
    pub contended: bool,
}

pub(crate) enum End {
    /// The line made it from these, or from nothing that was recorded.
    Made(Site, Vec<Input>),
    /// The line spells it out, and the branch that read these led there.
    Chosen {
        site: Site,
        branch: Site,
        inputs: Vec<Input>,
    },
    /// No recorded frame is known to have given it.
    Unrecorded,
    Gap(Gap),
    TooLong,
}

/// Where the value is known to be, and has yet to be explained.
pub(crate) enum Lead<'a> {
    Variable(Film<'a>, Held<'a>),
    /// In what a frame returned or yielded at a shot.
    Output {
        film: Film<'a>,
        shot: usize,
        kind: HopKind,
        whole: Value,
        route: Route,
    },
}

pub(crate) enum Next<'a> {
    Observed(Lead<'a>),
    Inferred(Lead<'a>),
    End(End),
}

impl<'a> Next<'a> {
    pub fn to(lead: Lead<'a>, is_observed: bool) -> Self {
        if is_observed { Self::Observed(lead) } else { Self::Inferred(lead) }
    }
}

impl<'a> Lead<'a> {
    pub fn value(&self) -> Option<Value> {
        match self {
            Self::Variable(_, held) => held.part().known(),
            Self::Output { whole, route, .. } => route.follow(whole).known(),
        }
    }

    pub fn result(run: &Run<'a>, film: Film<'a>, whole: Value, route: Route) -> Result<Self> {
        Ok(Self::Output { shot: film.last_line(run)?, film, kind: HopKind::Returned, whole, route })
    }
}

struct Tracer<'a, 'r> {
    run: &'r Run<'a>,
    value: &'r Value,
    hops: Vec<Hop>,
    inferred: bool,
    /// The searches of a whole test or run that may still be made.
    searches: u32,
    is_thorough: bool,
}

/// The hops by which `value` came to `lead`, latest first. Unless it `is_thorough`, the trail ends where only a
/// search of the whole test could take it further.
pub(crate) fn trace<'a>(
    run: &Run<'a>,
    mut lead: Lead<'a>,
    value: &Value,
    is_thorough: bool,
) -> Result<(Vec<Hop>, End)> {
    let mut tracer =
        Tracer { run, value, hops: Vec::new(), inferred: false, searches: MOST_SEARCHES, is_thorough };
    let mut passed = HashSet::default();
    while tracer.hops.len() < MOST_HOPS {
        // Equal values can lead in a circle.
        let position = match &lead {
            Lead::Variable(film, held) => (film.stored.frame.id, held.at, held.path()),
            Lead::Output { film, shot, .. } => (film.stored.frame.id, *shot, String::new()),
        };
        if !passed.insert(position) {
            return Ok((tracer.hops, End::Unrecorded));
        }
        let next = match lead {
            Lead::Variable(film, held) => tracer.of_variable(film, held)?,
            Lead::Output { film, shot, kind, whole, route } => {
                tracer.hop(
                    kind,
                    &film,
                    shot,
                    route.from(if kind == HopKind::Yielded { "yield" } else { "return" }),
                    false,
                );
                tracer.of_line(&film, shot, &whole, &route)?
            }
        };
        (lead, tracer.inferred) = match next {
            Next::Observed(lead) => (lead, tracer.inferred),
            Next::Inferred(lead) => (lead, true),
            Next::End(end) => return Ok((tracer.hops, end)),
        };
    }
    Ok((tracer.hops, End::TooLong))
}

impl<'a> Tracer<'a, '_> {
    fn hop(&mut self, kind: HopKind, film: &Film, shot: usize, path: String, contended: bool) {
        let inferred = std::mem::take(&mut self.inferred);
        self.hops.push(Hop { kind, site: Site::of(film, shot), path, inferred, contended });
    }

    fn of_variable(&mut self, film: Film<'a>, mut held: Held<'a>) -> Result<Next<'a>> {
        let run = self.run;
        let before = loop {
            run.deadline.check()?;
            match held.earlier(run, &film)? {
                Some(earlier) if self.is_kept(&earlier, &held) => held = earlier,
                before => break before,
            }
        };
        let (shot, contended) = (film.changes[held.at].0, held.change.contended);
        let (step, until) = (film.shots[shot].step, film.shots[shot].until);
        match film.shots[shot].action {
            None => return self.of_entry(&film, &held),
            Some(Action::Visit(_)) => {}
            Some(Action::Gap) => {
                self.hop(HopKind::Found, &film, shot, held.path(), false);
                return Ok(Next::End(End::Gap(Gap::at(run, step, film.stored.frame.thread)?)));
            }
            Some(_) => {
                self.hop(HopKind::Found, &film, shot, held.path(), false);
                return Ok(self
                    .last_write(&film, &held, FrameId(0), step)?
                    .unwrap_or(Next::End(End::Unrecorded)));
            }
        }
        // A line that only calls what made the change is no hop of its own.
        if let Some(before) = &before {
            if let Some(writer) = writer(run, (&film, shot, until), before, self.value)? {
                return Ok(Next::to(Lead::Variable(writer.film, writer.held), writer.is_observed));
            }
            let is_in_place =
                before.change.object == held.change.object || held.variable.role == Role::Global;
            if is_in_place && !Line::at(run, &film, shot)?.may_assign(&held.variable.name, &held.path()) {
                let is_alone = !contended
                    && run.recording.threads()?.iter().filter(|it| it.test == film.stored.test).count() == 1;
                let from = FrameId(if is_alone { step.0 } else { 0 });
                if let Some(next) = self.last_write(&film, &held, from, until)? {
                    return Ok(next);
                }
            }
        }
        if before
            .is_some_and(|before| matches!(before.part(), Part::Unknown) && before.whole.missing().is_none())
        {
            self.hop(HopKind::Found, &film, shot, held.path(), contended);
            return Ok(Next::End(End::Gap(Gap::of_values(run, film.stored.frame.function))));
        }
        self.hop(HopKind::Assigned, &film, shot, held.path(), contended);
        self.of_line(&film, shot, &held.whole, &held.route)
    }

    /// Whether the value was there already, and the variable was not bound to another object since.
    fn is_kept(&self, earlier: &Held, later: &Held) -> bool {
        let is_rebound = earlier.change.object != later.change.object && later.variable.role != Role::Global;
        !is_rebound && earlier.part().known().is_some_and(|it| is_unchanged(&it, self.value))
    }

    fn of_line(&mut self, film: &Film<'a>, shot: usize, whole: &Value, route: &Route) -> Result<Next<'a>> {
        let line = Line::giving(self.run, film, shot)?;
        let (shot, lookup) = (line.last, Lookup::new(self.run, film, &line, whole, route));
        for text in line.inserted().filter(|_| !route.is_empty()).into_iter().chain([line.right_side()]) {
            if let Some(next) = lookup.source(text, film.shots[shot].until)? {
                return Ok(next);
            }
        }
        if line.resumes()
            && self.is_thorough
            && let Some(next) = lookup.finished()?
        {
            return Ok(next);
        }
        if line.only_fetches()
            && let Some(next) = self.first_sighting(film, film.shots[shot].until, !line.awaits())?
        {
            return Ok(next);
        }
        let text = line.inserted().filter(|_| !route.is_empty()).unwrap_or(line.right_side());
        let (site, inputs) = (Site::of(film, shot), lookup.inputs(text)?);
        if inputs.is_empty()
            && let Some(branch) = line.branch(self.run, film)?
        {
            let inputs = Lookup::new(self.run, film, &branch, whole, route).inputs(branch.right_side())?;
            return Ok(Next::End(End::Chosen { site, branch: Site::of(film, branch.first), inputs }));
        }
        Ok(Next::End(End::Made(site, inputs)))
    }

    fn of_entry(&mut self, film: &Film<'a>, held: &Held<'a>) -> Result<Next<'a>> {
        let (run, frame) = (self.run, &film.stored.frame);
        let is_argument = held.variable.role == Role::Argument;
        self.hop(
            if is_argument { HopKind::Argument } else { HopKind::Captured },
            film,
            0,
            held.path(),
            false,
        );
        let caller = run.kept_frame(frame.caller)?;
        if let (Some(id), None) = (frame.caller, caller) {
            return Ok(Next::End(End::Gap(Gap::of_frame(run, id, frame.thread)?)));
        }
        let mut made = None;
        if let Some(caller) = caller.filter(|_| is_argument) {
            let caller = Film::read(run, &caller)?;
            let shot = caller.shot_of_call(frame);
            if let Some(next) = self.same_object(&caller, shot, held, frame.id.step())? {
                return Ok(next);
            }
            let line = Line::at(run, &caller, shot)?;
            let lookup = Lookup::new(run, &caller, &line, &held.whole, &held.route);
            let written = self.argument(film, held, &line)?;
            let text = written.unwrap_or(line.right_side());
            match lookup.source(text, frame.id.step())? {
                Some(Next::Observed(lead)) if written.is_none() => return Ok(Next::Inferred(lead)),
                Some(next) => return Ok(next),
                None => {
                    made = Some((End::Made(Site::of(&caller, shot), lookup.inputs(text)?), written.is_some()))
                }
            }
        } else if held.variable.role == Role::Captured
            && let Some(next) = self.enclosing(film, held)?
        {
            return Ok(next);
        }
        if let Some((end, true)) = made {
            return Ok(Next::End(end));
        }
        let next = match self.last_write(film, held, FrameId(0), frame.id.step())? {
            None => self.first_sighting(film, frame.id.step(), false)?,
            found => found,
        };
        Ok(next.unwrap_or(Next::End(made.map_or(End::Unrecorded, |(end, _)| end))))
    }

    /// The text of the argument in the calling line.
    fn argument<'l>(&self, film: &Film, held: &Held, line: &'l Line) -> Result<Option<&'l str>> {
        let mut names = Vec::new();
        for &id in &self.run.point(film.stored.frame.entry)?.variables {
            let variable = self.run.variable(id)?;
            names.extend(
                (variable.role == Role::Argument && !is_receiver(&variable.name)).then_some(&variable.name),
            );
        }
        let position = names.iter().position(|&name| *name == held.variable.name);
        let function = &self.run.function(film.stored.frame.function).name;
        Ok(position.and_then(|position| line.argument(function, position, &held.variable.name)))
    }

    /// The caller's variable that refers to the object which it passed.
    fn same_object(
        &self,
        caller: &Film<'a>,
        shot: usize,
        held: &Held,
        call: Step,
    ) -> Result<Option<Next<'a>>> {
        let count = caller.changes.partition_point(|(at, _)| *at < shot);
        let is_same =
            |&at: &usize| held.change.object != 0 && caller.changes[at].1.object == held.change.object;
        let Some(at) = (0..count).rfind(is_same) else { return Ok(None) };
        let own = Held::new(self.run, caller, at, held.route.clone())?;
        if own.whole.shape().type_name != held.whole.shape().type_name {
            return Ok(None);
        }
        if own.part().is(self.value) {
            return Ok(Some(Next::Observed(Lead::Variable(caller.clone(), own))));
        }
        let writer = writer(self.run, (caller, shot, call), &own, self.value)?;
        Ok(writer.map(|it| Next::to(Lead::Variable(it.film, it.held), it.is_observed)))
    }

    /// A closure's variable in the function around it, if that is among its callers.
    fn enclosing(&self, film: &Film, held: &Held) -> Result<Option<Next<'a>>> {
        let (run, mut frame) = (self.run, film.stored.frame);
        let closure = &run.function(frame.function).name;
        while let Some(caller) = run.kept_frame(frame.caller)? {
            run.deadline.check()?;
            if closure.starts_with(&run.function(caller.frame.function).name) {
                let outer = Film::read(run, &caller)?;
                let path = crate::expr::parse(&held.path()).ok();
                let own =
                    path.map(|path| Held::of_path(run, &outer, &path, Some(outer.shot_of_call(&frame))));
                let own = own.transpose()?.flatten().filter(|own| own.part().is(self.value));
                return Ok(own.map(|own| Next::Observed(Lead::Variable(outer, own))));
            }
            frame = caller.frame;
        }
        Ok(None)
    }
}
