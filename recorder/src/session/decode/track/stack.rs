//! Frames coming onto a thread's stack and leaving it.

use backstory_store::model::{Action, DropReason, FrameId, OutcomeKind, Step};

use super::{Gap, Track, UNFINISHED};
use crate::session::decode::activation::{Activation, Ending, Sink};
use crate::session::decode::observed::{DROPPED, Sighting};
use crate::session::decode::records::Record;
use crate::session::wire::plan::SiteKind;

/// Frames that a `longjmp` passed look like those of a paused stack, and are never claimed.
const MAX_PARKED: usize = 50_000;

impl Track {
    pub(super) fn note_spawner(&mut self, record: &Record<'_>, sink: &Sink) -> Option<()> {
        let legend = &sink.catalogue.modules.get(usize::from(record.head.plan()))?.legend;
        let site = legend.sites.get(record.head.index() as usize).filter(|site| site.kind == SiteKind::Line);
        // The frame is the outermost one, so a line in inlined code counts as that of its call.
        let outward = |point: &u32| legend.bodies[legend.points[*point as usize].body as usize].caller?.1;
        let point = std::iter::successors(site.map(|site| site.point), outward).last();
        let line = point.map_or(0, |point| legend.points[point as usize].line.1);
        self.spawner = Some((FrameId(record.step_at(1)?), line, (record.word(0)? >> 32) as u32));
        Some(())
    }

    /// Leaves and enters inlined bodies until `body` is on top.
    #[cold]
    pub(super) fn change_inlining(
        &mut self,
        base: usize,
        body: u32,
        next: &mut Step,
        sink: &mut Sink,
    ) -> Option<()> {
        let module = self.stack[base].module;
        let bodies = &sink.catalogue.modules[usize::from(module)].legend.bodies;
        let mut wanted: Vec<(u32, Option<u32>)> =
            std::iter::successors(Some(body), |body| Some(bodies[*body as usize].caller?.0))
                .map(|body| (body, bodies[body as usize].caller.and_then(|(_, point)| point)))
                .collect();
        wanted.reverse();
        let shared = self.stack[base..]
            .iter()
            .zip(&wanted)
            .take_while(|(open, (body, _))| open.body == *body)
            .count()
            .checked_sub(1)?
            + 1;
        let mut take = || {
            next.0 += 1;
            Step(next.0 - 1)
        };
        while self.stack.len() > base + shared {
            self.give_back(None, "inlined", take(), sink)?;
        }
        for (body, call) in &wanted[shared..] {
            if let Some(call) = call {
                self.visit(*call, false, take(), sink);
            }
            self.push(module, *body, 0, take(), None, sink);
            self.apply_sightings(sink);
        }
        Some(())
    }

    /// `resumed`: for a poll, its future's frame and how many polls came before.
    #[inline]
    pub(super) fn push(
        &mut self,
        module: u16,
        body: u32,
        address: u64,
        step: Step,
        resumed: Option<(u64, u64)>,
        sink: &mut Sink,
    ) {
        let mut new = self.spare.pop().unwrap_or_else(Activation::blank);
        let found = &sink.catalogue.modules[usize::from(module)];
        let (described, function) = (&found.legend.bodies[body as usize], found.functions[body as usize]);
        let is_awaited = |name: &mut String| {
            described.name.strip_suffix(name.as_str()).is_some_and(|path| path.ends_with('.'))
        };
        let (entry, is_test_body) =
            (described.entry, described.is_test_body || self.awaited.take_if(is_awaited).is_some());
        (new.is_whole, new.raised) = (true, None);
        new.hashes.clear();
        new.hashes.resize(described.slots.into(), [0; 2]);
        new.ran.clear();
        new.ran.resize(described.lines.len().div_ceil(64), 0);
        (new.module, new.body, new.address, new.poll, new.dropped_rank) =
            (module, body, address, resumed.map(|(_, polls)| polls), None);
        (new.current, new.visit, new.line, new.quiet, new.is_in_gap) = (step, None, 0, None, false);
        let caller = self.stack.last().map(|caller| (caller.frame.id, caller.line, caller.frame.depth + 1));
        let caller = self.spawner.take().or(caller);
        let frame = &mut new.frame;
        (frame.id, frame.function, frame.thread, frame.end, frame.outcome, frame.value) =
            (FrameId(step.0), function, self.thread, step, OutcomeKind::Unfinished, None);
        (frame.caller, frame.caller_line, frame.depth) =
            caller.map_or((None, 0, 0), |(id, line, depth)| (Some(id), line, depth));

        match (resumed.filter(|(_, polls)| *polls > 0), &mut self.gap) {
            (Some((id, _)), gap) => {
                frame.id = FrameId(id);
                frame.depth = sink.depth_of_future(frame.id).unwrap_or(frame.depth);
                match gap {
                    None => new.add_row(step, Action::Resume, self.thread, sink),
                    Some(Gap { reason: DropReason::NotKept, .. }) => new.is_in_gap = true,
                    Some(_) => new.enter_gap(step, self.thread, sink),
                }
            }
            (None, Some(gap)) => {
                let count = gap.calls.entry(function).or_default();
                new.dropped_rank = Some(std::mem::replace(count, *count + 1));
                frame.entry = sink.catalogue.point(module.into(), entry, &mut sink.nodes.writer);
                self.stack
                    .last_mut()
                    .into_iter()
                    .for_each(|caller| caller.enter_gap(step, self.thread, sink));
                self.stack.len().checked_sub(1).into_iter().for_each(|caller| self.speak_up(caller, sink));
            }
            (None, None) => {
                frame.entry = sink.catalogue.point(module.into(), entry, &mut sink.nodes.writer);
                if self.root.is_none() || is_test_body {
                    self.root = Some(frame.id);
                }
                if let Some(caller) = self.stack.len().checked_sub(1) {
                    self.speak_up(caller, sink);
                    self.stack[caller].add_row(step, Action::Call, self.thread, sink);
                }
            }
        }
        self.stack.push(new);
    }

    #[inline]
    pub(super) fn give_back(
        &mut self,
        result: Option<Sighting>,
        why_not: &str,
        step: Step,
        sink: &mut Sink,
    ) -> Option<()> {
        let top = self.stack.last()?;
        let body = &sink.catalogue.modules[usize::from(top.module)].legend.bodies[top.body as usize];
        let (is_wanted, language) = (body.has_result && top.dropped_rank.is_none(), body.language);
        let reason = if self.gap.is_some() { DROPPED } else { why_not };
        let value = result
            .map(|result| result.value)
            .or_else(|| is_wanted.then(|| sink.nodes.missing(language, "", reason)));
        self.pop(step, Some((OutcomeKind::Return, value.map(|value| value.id))), sink)
    }

    pub(super) fn raise(&mut self, exception: Option<Sighting>, step: Step, sink: &mut Sink) -> Option<()> {
        let top = self.stack.last()?;
        // A fixture that fails is what there is to see of its test.
        if self.stack.len() == 1 && self.awaited.is_some() && self.gap.is_none() {
            self.root = Some(top.frame.id);
        }
        let reason = if self.gap.is_some() { DROPPED } else { "not seen" };
        let known = exception.map(|exception| exception.value.id).or(top.raised);
        let language =
            sink.catalogue.modules[usize::from(top.module)].legend.bodies[top.body as usize].language;
        let value = known.unwrap_or_else(|| sink.nodes.missing(language, "", reason).id);
        self.pop(step, Some((OutcomeKind::Raise, Some(value))), sink)
    }

    #[inline]
    pub(super) fn pop(&mut self, step: Step, ending: Option<Ending>, sink: &mut Sink) -> Option<()> {
        let mut top = self.stack.pop()?;
        if ending.is_none() && self.gap.is_none() {
            top.add_row(step, Action::Suspend, self.thread, sink);
        }
        top.frame.end = top.frame.end.max(step);
        sink.retire(&mut top, self.thread, ending);
        self.spare.push(top);
        Some(())
    }

    pub(super) fn park(&mut self, sink: &mut Sink) -> Option<()> {
        let group = self.stack.split_off(self.base()?);
        let mut abandoned =
            self.parked.insert((group[0].address, group[0].module, group[0].body), group).unwrap_or_default();
        if self.parked.len() > MAX_PARKED {
            abandoned.extend(self.parked.drain().flat_map(|(_, group)| group));
        }
        abandoned.iter_mut().for_each(|activation| sink.retire(activation, self.thread, Some(UNFINISHED)));
        Some(())
    }

    /// A frame that was parked goes on. One that was not is the child's side of a fork.
    pub(super) fn rejoin(
        &mut self,
        module: u16,
        body: u32,
        address: u64,
        step: Step,
        sink: &mut Sink,
    ) -> Option<()> {
        let bodies = &sink.catalogue.modules[usize::from(module)].legend.bodies;
        let body = std::iter::successors(Some(body), |body| Some(bodies[*body as usize].caller?.0)).last()?;
        match self.parked.remove(&(address, module, body)) {
            Some(group) => self.stack.extend(group),
            None => {
                self.push(module, body, address, step, None, sink);
                // What it holds now is not what it was called with.
                let (top, resumed) = (self.stack.last_mut().filter(|_| self.gap.is_none()), Step(step.0 + 1));
                if let Some(top) = top {
                    top.add_row(resumed, Action::Resume, self.thread, sink);
                    top.current = resumed;
                }
            }
        }
        self.last = Step(step.0 + 1);
        Some(())
    }
}
