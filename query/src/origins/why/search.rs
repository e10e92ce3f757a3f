//! The hops that only a search of the whole test can find.

use backstory_store::StoredFrame;
use backstory_store::model::{FrameId, OutcomeKind, Role, ShapeKind, Step};

use super::{Lead, Next, Tracer};
use crate::Result;
use crate::origins::appearances::{Holder, Marks, Needle, appearances};
use crate::origins::film::Film;
use crate::origins::held::Held;
use crate::origins::route::{is_alike, is_common};
use crate::origins::writes::{self, How};

impl<'a> Tracer<'a, '_> {
    fn may_search(&mut self) -> bool {
        self.is_thorough && self.searches.checked_sub(1).map(|left| self.searches = left).is_some()
    }

    /// The change that another frame saw before `until`, through any alias.
    pub(super) fn last_write(
        &mut self,
        film: &Film<'a>,
        held: &Held<'a>,
        from: FrameId,
        until: Step,
    ) -> Result<Option<Next<'a>>> {
        let is_shared = held.change.object != 0 || held.variable.role == Role::Global;
        if !is_shared || !self.is_thorough || from == FrameId(0) && !self.may_search() {
            return Ok(None);
        }
        let Some(last) = writes::last(self.run, film, held, from, until)? else { return Ok(None) };
        let is_it = last.site.frame != film.stored.frame.id
            && last.value.as_ref().is_some_and(|it| is_alike(it, self.value))
            && (last.how == How::Written || from == FrameId(0));
        let Some(stored) = self.run.recording.frame(last.site.frame)?.filter(|_| is_it) else {
            return Ok(None);
        };
        Ok(Some(Next::to(Lead::Variable(Film::read(self.run, &stored)?, last.held), !last.inferred)))
    }

    /// Where the test first saw an equal value, for one that came through a queue or the like.
    pub(super) fn first_sighting(
        &mut self,
        film: &Film,
        until: Step,
        is_from_other_thread: bool,
    ) -> Result<Option<Next<'a>>> {
        let (run, spelled) = (self.run, self.value.content().spell(2_000));
        let is_short = self.value.content().kind() != ShapeKind::Str && spelled.text.len() < 3;
        if is_common(self.value) || is_short || spelled.cut || !self.may_search() {
            return Ok(None);
        }
        let marks = Marks::of(run, &Needle::new(&spelled.text))?;
        let first = appearances(run, &marks, film.stored.test)?.into_iter().next();
        let Some(first) = first.filter(|it| it.time < until && it.site.frame != film.stored.frame.id) else {
            return Ok(None);
        };
        let is_elsewhere =
            |it: &StoredFrame| !is_from_other_thread || it.frame.thread != film.stored.frame.thread;
        let Some(stored) = run.recording.frame(first.site.frame)?.filter(is_elsewhere) else {
            return Ok(None);
        };
        let (film, whole) = (Film::read(run, &stored)?, run.recording.value(first.whole)?);
        let (route, _) = marks.route_in(&whole);
        Ok(match (first.change, first.holder) {
            _ if !route.follow(&whole).is(self.value) => None,
            (Some(at), _) => Some(Lead::Variable(film.clone(), Held::new(run, &film, at, route)?)),
            (None, Holder::Result) if stored.frame.outcome == OutcomeKind::Return => {
                Some(Lead::result(run, film, whole, route)?)
            }
            _ => None,
        }
        .map(Next::Inferred))
    }
}
