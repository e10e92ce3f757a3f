//! Lines becoming steps of their frames, and the values that were seen becoming changes.

use backstory_store::model::{Action, PointKind, Role, Step};

use super::Track;
use crate::session::decode::activation::Sink;
use crate::session::decode::observed::Sighting;

impl Track {
    /// Gives the result, if it is among them. Those of a body that is not open yet are left.
    #[inline]
    pub(super) fn apply_sightings(&mut self, sink: &mut Sink) -> Option<Sighting> {
        if self.observed.sightings.is_empty() {
            return None;
        }
        let (base, mut result) = (self.base()?, None);
        let mut sightings = std::mem::take(&mut self.observed.sightings);
        let module = usize::from(self.stack[base].module);
        sightings.retain(|sighting| {
            let Some(variable) =
                sink.catalogue.modules[module].legend.variables.get(sighting.variable as usize)
            else {
                return false;
            };
            let (slot, role) = (variable.slot, variable.role);
            let Some(owner) =
                (base..self.stack.len()).rfind(|index| self.stack[*index].body == variable.body)
            else {
                return true;
            };
            if role == Role::Return {
                result = Some(*sighting);
            } else if matches!(role, Role::Yield | Role::Raise) {
                result = Some(*sighting).filter(|_| role == Role::Raise);
                self.speak_up(owner, sink);
                let id = sink.catalogue.variable(module, sighting.variable, &mut sink.nodes.writer);
                self.stack[owner].add_change(id, sighting);
            } else if role == Role::Argument && self.stack[owner].awaits_argument(slot) && !sighting.is_quiet
            {
                // A pattern's bindings get their values only as the first line begins.
                let variable = sink.catalogue.variable(module, sighting.variable, &mut sink.nodes.writer);
                self.stack[owner].add_late_argument(slot, variable, sighting.value, sighting.object);
            } else if self.stack[owner].is_new(slot, sighting.value) {
                if !sighting.is_quiet
                    && (self.stack[owner].visit.is_some() || self.stack[owner].poll > Some(0))
                {
                    self.speak_up(owner, sink);
                }
                let id = sink.catalogue.variable(module, sighting.variable, &mut sink.nodes.writer);
                self.stack[owner].add_change(id, sighting);
            }
            false
        });
        self.observed.sightings = sightings;
        result
    }

    #[inline]
    pub(super) fn visit(&mut self, point: u32, is_quiet: bool, step: Step, sink: &mut Sink) {
        let Some(top) = self.stack.last_mut() else { return };
        top.line = sink.catalogue.modules[usize::from(top.module)].legend.points[point as usize].line.1;
        top.quiet = Some((step, point));
        if !is_quiet {
            self.speak_up(self.stack.len() - 1, sink);
        }
    }

    /// Makes a step of the line that an activation is on, unless its last step was on that line.
    #[inline]
    pub(super) fn speak_up(&mut self, index: usize, sink: &mut Sink) {
        let activation = &mut self.stack[index];
        let Some((step, point)) = activation.quiet.take() else { return };
        let module = usize::from(activation.module);
        let legend = &sink.catalogue.modules[module].legend;
        let described = &legend.points[point as usize];
        let (line, is_loop) = (described.line, described.kind == PointKind::Loop);
        if let Some(index) = described.line_index {
            activation.ran[index as usize / 64] |= 1 << (index % 64);
        }
        if self.ran.get(module).and_then(|ran| ran.get(point as usize)) != Some(&true) {
            self.ran.resize(self.ran.len().max(module + 1), Vec::new());
            self.ran[module].resize(legend.points.len(), false);
            self.ran[module][point as usize] = true;
            self.newly_ran.push((activation.module, point));
        }
        let same_line = activation.visit.filter(|(last, _)| *last == line);
        if self.gap.is_some() || same_line.is_some() && !is_loop {
            return;
        }
        let action = Action::Visit(sink.catalogue.point(module, point, &mut sink.nodes.writer));
        activation.visit = Some((line, is_loop));
        // What sets a loop up, or steps it, is part of the pass that follows on the same line.
        let is_lead_in = same_line.is_some_and(|(_, was_loop)| !was_loop);
        if let Some(row) = activation
            .steps
            .iter_mut()
            .rev()
            .take(if is_lead_in { 16 } else { 0 })
            .find(|row| row.step == activation.current)
        {
            row.action = action;
            return;
        }
        activation.add_row(step, action, self.thread, sink);
        if std::mem::replace(&mut activation.current, step) == activation.frame.id.step() {
            // Locals that were bound before the first line, as by a pattern, belong to that line.
            let early =
                activation.changes.iter_mut().filter(|change| sink.catalogue.is_local(change.variable));
            early.for_each(|change| change.step = step);
            activation.changes.sort_by_key(|change| change.step);
        }
    }
}
