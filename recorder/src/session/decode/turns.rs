//! A first look at a thread's events, for the places where it turns to another test.

use super::backlog::{Backlog, Leg};
use super::records::records;
use super::{Decoder, MAX_ROUNDS_WAITED, Stream};
use crate::session::wire::events::{Channel, Tag};
use crate::session::wire::plan::SiteKind;

/// What a thread does from some record on.
enum Turn {
    None,
    Test(Option<String>),
    Leg(Leg),
}

impl Decoder<'_> {
    /// Sees to what cannot wait: the beginnings and results of tests. The rest goes to the backlog,
    /// in spans that end where decoding could restart or the thread turns to another test.
    pub(super) fn take_in(&mut self, stream: &mut Stream, bytes: &[u8]) -> Option<()> {
        let Stream { identity, state, has_stepped, running, held, rounds_waited, .. } = stream;
        let mut end_now = bytes.len();
        if state.is_none() {
            let first_step = records(bytes).find_map(|record| record.step()).unwrap_or(u64::MAX);
            let leg = self.roster.add_thread(identity, first_step, &mut self.sink.nodes.writer)?;
            *state = Some((leg, Backlog::new(leg.thread)));
        }
        let (leg, backlog) = state.as_mut()?;
        let (mut start, mut steps, mut is_restart, mut last_step) = (0, 0, false, 0);
        for record in records(bytes) {
            let turn = match record.tag {
                Tag::Site | Tag::Rejoin if !record.payload.is_empty() => {
                    let legend = &self.sink.catalogue.modules.get(usize::from(record.head.plan()))?.legend;
                    steps +=
                        u64::from(legend.sites.get(record.head.index() as usize)?.kind == SiteKind::Line);
                    (last_step, *has_stepped) = (record.step_at(0)?, true);
                    self.steps = self.steps.max(last_step);
                    continue;
                }
                Tag::Site => {
                    let legend = &self.sink.catalogue.modules.get(usize::from(record.head.plan()))?.legend;
                    let Some(site) = legend
                        .sites
                        .get(record.head.index() as usize)
                        .filter(|site| site.kind == SiteKind::Test)
                    else {
                        continue;
                    };
                    Turn::Test(Some(legend.tests[site.point as usize].clone()))
                }
                Tag::Printed
                    if record.head.index() == Channel::Stdout as u32
                        && self.roster.is_main_thread(identity) =>
                {
                    let report =
                        self.roster.hear(identity.process, record.text()?, &mut self.sink.nodes.writer);
                    backlog.track.drops_bare_output = report.began();
                    // Only a runner that tests on its main thread has recorded code there.
                    if report.running() == running.as_deref() || !report.runs_on_main_thread() {
                        continue;
                    }
                    (*running, last_step) = (report.running().map(String::from), record.step_at(0)?);
                    // What the runner started before stays with the test before.
                    *has_stepped = true;
                    Turn::Test(running.clone())
                }
                Tag::Printed if record.head.index() == Channel::TestName as u32 => {
                    last_step = record.step_at(0)?;
                    let name = String::from_utf8_lossy(record.text()?).into_owned();
                    self.roster.allow_again(identity.process, &name, &self.sink.nodes.writer);
                    Turn::Test(Some(name).filter(|name| !name.is_empty()))
                }
                Tag::Printed if record.head.index() == Channel::Verdict as u32 => {
                    self.roster.take_verdict(identity.process, record.text()?, &mut self.sink.nodes.writer);
                    continue;
                }
                Tag::Printed if record.head.index() == Channel::ThreadName as u32 => {
                    self.sink.nodes.writer.thread_mut(leg.thread).name =
                        String::from_utf8_lossy(record.text()?).into();
                    continue;
                }
                Tag::Spawned => {
                    let (serial, step) = (record.word(0)? as u32, record.step_at(1)?);
                    // The spawner may have begun, or turned to another test, since its ring was read.
                    let is_read = serial == identity.serial || self.roster.has_read(serial, step);
                    if !is_read && *rounds_waited < MAX_ROUNDS_WAITED {
                        (*held, *rounds_waited, end_now) =
                            (bytes[record.offset..].to_vec(), *rounds_waited + 1, record.offset);
                        break;
                    }
                    *rounds_waited = 0;
                    match self.roster.lend(identity, *leg, serial, step, &mut self.sink.nodes.writer) {
                        Some(lent) => Turn::Leg(lent),
                        None => continue,
                    }
                }
                Tag::Restart => Turn::None,
                _ => continue,
            };
            // The runner's line that announces a test is not that test's output.
            let end = if record.tag == Tag::Printed {
                record.offset + 8 + record.payload.len()
            } else {
                record.offset
            };
            if start < record.offset {
                backlog.accept(
                    &bytes[start..record.offset],
                    *leg,
                    steps,
                    is_restart,
                    &mut self.limits,
                    &mut self.sink,
                );
            }
            (start, steps, is_restart) = (end, 0, record.tag == Tag::Restart);
            let writer = &mut self.sink.nodes.writer;
            *leg = match turn {
                Turn::None => *leg,
                Turn::Test(test) => {
                    self.roster.turn_to(identity, *leg, test.as_deref(), !*has_stepped, last_step, writer)
                }
                Turn::Leg(lent) => lent,
            };
        }
        self.roster.note_read(identity.serial, last_step);
        backlog.accept(&bytes[start..end_now], *leg, steps, is_restart, &mut self.limits, &mut self.sink);
        Some(())
    }
}
