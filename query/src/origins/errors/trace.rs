//! Joins an error's stops in single frames to its course.

use backstory_store::Value;
use backstory_store::model::{Action, FrameId, Language, ValueId};
use foldhash::{HashMap, HashSet};

use super::search::{Exit, Involved, Search};
use super::{Course, ErrorKind, Fate, Leaves, ROUTINE, Stop, type_of};
use crate::Result;
use crate::history::Likeness;
use crate::origins::film::Film;
use crate::origins::place::Site;
use crate::run::Run;
use crate::value::payload;

/// How many later exceptions of a test are compared with one that was lost.
const MOST_COMPARED: usize = 64;

pub(super) struct Tracer<'a> {
    run: &'a Run<'a>,
    stops: Vec<Stop>,
    /// The stop that received what left a frame.
    receivers: HashMap<FrameId, usize>,
    /// The stop at which a frame raised again what it had caught.
    repeats: HashMap<usize, usize>,
}

fn holds(whole: &Value, part: &Value) -> bool {
    whole == part || whole.height() > part.height() && whole.children().iter().any(|it| holds(it, part))
}

impl<'a> Tracer<'a> {
    pub fn through(run: &'a Run<'a>, search: Search) -> Result<Self> {
        let mut tracer =
            Self { run, stops: Vec::new(), receivers: HashMap::default(), repeats: HashMap::default() };
        for (id, involved) in search.frames {
            if let Some(stored) = run.recording.frame(id)? {
                tracer.inspect(&Film::read(run, &stored)?, involved)?;
            }
        }
        Ok(tracer)
    }

    fn values(&self, left: Option<ValueId>, right: Option<ValueId>) -> Result<Option<(Value, Value)>> {
        let Some((left, right)) = left.zip(right) else { return Ok(None) };
        Ok(Some((self.run.recording.value(left)?, self.run.recording.value(right)?)))
    }

    fn is_same(&self, left: Option<ValueId>, right: Option<ValueId>) -> Result<bool> {
        Ok(left == right || self.values(left, right)?.is_some_and(|(left, right)| left == right))
    }

    /// An exception may gain attributes on its way.
    fn is_same_type(&self, left: Option<ValueId>, right: Option<ValueId>) -> Result<bool> {
        let Some((left, right)) = left.zip(right) else { return Ok(true) };
        let shape = |value| self.run.recording.value_shape(value);
        Ok(shape(left)?.type_name == shape(right)?.type_name)
    }

    fn wraps(&self, outer: Option<ValueId>, inner: Option<ValueId>) -> Result<bool> {
        let values = self.values(outer, inner)?;
        Ok(values.is_some_and(|(outer, inner)| holds(&outer, payload(&inner).unwrap_or(&inner))))
    }

    /// Java's futures and reflection hand on an exception as the cause of one of their own.
    fn is_delivered_in(&self, outer: Option<ValueId>, inner: Option<ValueId>) -> Result<bool> {
        const WRAPPERS: [&str; 4] = [
            "CompletionException",
            "ExceptionInInitializerError",
            "ExecutionException",
            "InvocationTargetException",
        ];
        Ok(self.values(outer, inner)?.is_some_and(|(outer, inner)| {
            let cause = outer.field("cause").filter(|_| WRAPPERS.contains(&outer.shape().label.as_str()));
            // A cause lies a level deeper, so more of it may be cut.
            cause.is_some_and(|it| {
                it.shape().type_name == inner.shape().type_name
                    && it.field("message") == inner.field("message")
            })
        }))
    }

    fn add(&mut self, film: &Film, shot: usize, kind: ErrorKind, value: Option<ValueId>) -> usize {
        let (site, until) = (Site::of(film, shot), film.shots[shot].until);
        let (thread, test) = (film.stored.frame.thread, film.stored.test);
        let (is_received, leaves) = (false, Leaves::Never);
        self.stops.push(Stop { site, thread, value, kind, test, until, is_received, leaves });
        self.stops.len() - 1
    }

    fn inspect(&mut self, film: &Film, Involved { exit, mut callees }: Involved) -> Result<()> {
        let (run, frame, first) = (self.run, &film.stored.frame, self.stops.len());
        let language = run.function(frame.function).language;
        let has_arrivals = matches!(language, Language::Python | Language::Java);
        callees.sort_by_key(|callee| callee.end);
        for &(shot, change) in &film.raised {
            self.add(film, shot, ErrorKind::Exception, Some(change.value));
        }
        // Of the callees that failed on one line, only the last can have ended that line.
        for callee in callees.iter().rev() {
            let shot = film.shot_at(callee.end);
            let is_running = callee.end <= frame.end && film.shots[shot].action != Some(Action::Suspend);
            let receiver = if has_arrivals {
                let mut found = None;
                let after = film.raised.partition_point(|(at, _)| *at <= shot);
                for at in (0..after).rev().take_while(|&at| film.raised[at].0 == shot).map(|at| first + at) {
                    if !self.stops[at].is_received && self.is_same_type(self.stops[at].value, callee.value)? {
                        found = Some(at);
                        break;
                    }
                }
                found.filter(|_| is_running)
            } else {
                let is_called = film.calls(0, shot).binary_search(&callee.frame).is_ok();
                (is_running && is_called).then(|| self.add(film, shot, callee.kind, callee.value))
            };
            if let Some(receiver) = receiver {
                self.stops[receiver].is_received = true;
                self.receivers.insert(callee.frame, receiver);
            }
        }
        if has_arrivals {
            self.find_repeats(film, first, language)?;
        }
        exit.map_or(Ok(()), |exit| self.find_exit(film, first, exit, has_arrivals))
    }

    /// `raise error` in a handler is an arrival of its own, but no new exception. In Java its identity tells,
    /// whatever it gained meanwhile.
    fn find_repeats(&mut self, film: &Film, first: usize, language: Language) -> Result<()> {
        let mut latest = HashMap::default();
        for (later, &(shot, change)) in (first..).zip(&film.raised) {
            let (stop, source) = (self.stops[later], film.source(self.run, shot)?);
            let raised = source.strip_prefix("raise ").or(source.strip_prefix("throw "));
            let is_variable =
                raised.is_some_and(|it| it.starts_with(char::is_lowercase) && !it.contains('('));
            let earlier = if language == Language::Java && change.object != 0 {
                // A constant may be thrown any number of times.
                let is_constant = raised.is_some_and(|it| it.starts_with(char::is_uppercase));
                latest.insert(change.object, later).filter(|_| !is_constant)
            } else if is_variable && later > first && self.is_same(self.stops[later - 1].value, stop.value)? {
                Some(later - 1)
            } else {
                None
            };
            if let Some(earlier) = earlier
                && !stop.is_received
                && self.stops[earlier].site.line != stop.site.line
            {
                self.stops[later].is_received = true;
                self.repeats.insert(earlier, later);
            }
        }
        Ok(())
    }

    /// Marks the stop by which the frame ended, and the one that it replaced.
    fn find_exit(&mut self, film: &Film, first: usize, exit: Exit, has_arrivals: bool) -> Result<()> {
        let mut latest: Vec<usize> = (first..self.stops.len()).collect();
        if has_arrivals {
            latest.reverse();
        }
        let last_line = film.last_line(self.run)?;
        let (mut leaving, mut best) = (None, None);
        for &at in &latest {
            let stop = self.stops[at];
            let likeness = if has_arrivals {
                let values = self.values(stop.value, exit.value)?;
                values.map_or(Some(Likeness::Type), |(arrived, left)| Likeness::of(&arrived, &left))
            } else {
                let is_it = stop.kind == exit.kind && self.is_same(stop.value, exit.value)?
                    // `?` changes the type of the `Ok` side, but not what the `Err` holds.
                    || (stop.kind, exit.kind) == (ErrorKind::Err, ErrorKind::Err)
                        && self.values(stop.value, exit.value)?.is_some_and(|(a, b)| a.children() == b.children());
                is_it.then_some(Likeness::Content)
            };
            if likeness > best {
                (leaving, best) = (Some(at), likeness);
            }
            if best == Some(Likeness::Content) {
                break;
            }
        }
        let leaving = leaving.unwrap_or_else(|| self.add(film, last_line, exit.kind, exit.value));
        self.stops[leaving].leaves = Leaves::AsItIs;
        // What a resource's `close` throws while another exception is on its way is kept in that one.
        for later in (leaving + 1..self.stops.len()).filter(|_| has_arrivals) {
            if self.wraps(exit.value, self.stops[later].value)? {
                self.stops[later].leaves = Leaves::Replaced;
            }
        }
        let is_repeat = latest.iter().any(|at| self.repeats.get(at) == Some(&leaving));
        let is_raised_here = is_repeat || !self.stops[leaving].is_received;
        if let Some(&before) = latest.iter().find(|&&at| at != leaving).filter(|_| is_raised_here) {
            let stop = self.stops[before];
            let ends_at_once = !has_arrivals && stop.site.step >= film.shots[last_line].step;
            if ends_at_once || self.wraps(exit.value, stop.value)? {
                self.stops[before].leaves = Leaves::Replaced;
            }
        }
        Ok(())
    }

    /// Every error's course, in the order in which they began.
    pub fn courses(&self) -> Result<Vec<(Course, Fate)>> {
        let mut origins: Vec<_> = (0..self.stops.len()).filter(|&at| !self.stops[at].is_received).collect();
        origins.sort_by_key(|&at| (self.stops[at].until, std::cmp::Reverse(self.stops[at].site.step)));
        let (mut courses, mut continued) = (Vec::new(), HashSet::default());
        for (position, &start) in origins.iter().enumerate() {
            if continued.contains(&start) {
                continue;
            }
            let origin = self.stops[start];
            let (mut at, mut through, mut inferred) = (start, Vec::new(), false);
            let fate = loop {
                self.run.deadline.check()?;
                let stop = &self.stops[at];
                let is_test = self.run.test_frame(stop.test) == Some(stop.site.frame);
                let next = match (stop.leaves, self.repeats.get(&at)) {
                    (_, Some(&again)) => again,
                    (Leaves::Replaced, _) => break Fate::Replaced,
                    (Leaves::Never, _) if is_test => break Fate::CaughtByTest,
                    (Leaves::Never, _) => break Fate::Caught,
                    (Leaves::AsItIs, _) if is_test => break Fate::EndedTest,
                    (Leaves::AsItIs, _) => match self.receivers.get(&stop.site.frame) {
                        Some(&receiver) => receiver,
                        None => {
                            match self.reappearance(&origin, stop, &origins[position + 1..], &continued)? {
                                Some(later) => {
                                    inferred = continued.insert(later);
                                    later
                                }
                                None => break Fate::Lost,
                            }
                        }
                    },
                };
                if stop.site.frame != origin.site.frame && stop.site.frame != self.stops[next].site.frame {
                    through.push(stop.site.function);
                }
                at = next;
            };
            courses.push((Course { origin, end: self.stops[at], through, inferred }, fate));
        }
        Ok(courses)
    }

    /// Where an error that left for unrecorded code came out again, as it does from a future.
    fn reappearance(
        &self,
        origin: &Stop,
        left: &Stop,
        later: &[usize],
        taken: &HashSet<usize>,
    ) -> Result<Option<usize>> {
        if ROUTINE.contains(&type_of(self.run, origin)?.as_str()) {
            return Ok(None);
        }
        let after = later.partition_point(|&at| self.stops[at].until < left.until);
        for &at in later[after..].iter().take(MOST_COMPARED).filter(|at| !taken.contains(at)) {
            let stop = &self.stops[at];
            if stop.test != left.test
                || stop.kind != left.kind
                || stop.site.function == origin.site.function
                || stop.value.is_none()
                || !(self.is_same(stop.value, left.value)? || self.is_delivered_in(stop.value, left.value)?)
            {
                continue;
            }
            // A line that makes an error of its own did not receive this one.
            let source = self.run.source_line(stop.site.file, stop.site.line)?.unwrap_or_default().trim();
            let makes_one = source.starts_with("raise ") && source.contains('(')
                || ["panic!", "Err(", "throw "].iter().any(|word| source.contains(word));
            if !makes_one {
                return Ok(Some(at));
            }
        }
        Ok(None)
    }
}
