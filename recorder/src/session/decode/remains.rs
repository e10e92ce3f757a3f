//! Writing what was still held back or open when the last event was read.

use backstory_store::RunWriter;
use backstory_store::model::Problem;

use super::activation::Sink;
use super::backlog::{Backlog, Limits};
use super::nodes::Nodes;
use super::results;
use crate::session::wire::events::RINGS;

pub struct Remains<'a> {
    pub sink: Sink,
    pub limits: Limits<'a>,
    pub backlogs: Vec<Backlog>,
    pub threads_missed: u32,
}

impl Remains<'_> {
    pub fn write(mut self) -> RunWriter {
        self.limits.is_final = true;
        for mut backlog in self.backlogs {
            backlog.settle(true, &mut self.limits, &mut self.sink);
            backlog.track.finish(&mut self.sink);
        }
        self.sink.write_waiting_futures();
        let Sink { nodes: Nodes { mut writer, .. }, mut catalogue, panics, last_panics, .. } = self.sink;
        panics.into_iter().for_each(|(test, message)| results::explain(writer.test_mut(test), &message));
        last_panics.into_iter().for_each(|(test, text)| results::explain_abort(writer.test_mut(test), &text));
        catalogue.finish(&mut writer);
        if let missed @ 1.. = self.threads_missed {
            let detail = format!("{missed} threads ran unrecorded, because {RINGS} others were alive");
            writer.problem(Problem { detail, hint: "run fewer tests at a time".into() });
        }
        if self.limits.run_is_full {
            let detail = "the run reached its size limit, and from then on kept only the ends of tests that did not pass".into();
            let hint = "record fewer tests, or with `--keep failed`; the limit is `run_size`, or a third of what \
                        is free on the store's disk";
            writer.problem(Problem { detail, hint: hint.into() });
        }
        writer
    }
}
