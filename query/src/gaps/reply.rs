//! Gaps as a part of a reply, or as the whole of one.

use foldhash::HashSet;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Gap, GapKind};
use crate::budget::{Answer, Room, fit};
use crate::questions::gaps::GAPS;
use crate::run::Run;
use crate::text::Text;
use crate::{Error, Request, Result};

/// A reply's gaps: its own, then the run's, within a share of the budget.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub(crate) struct Gaps {
    /// What the recording lacks to support this reply in full.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    gaps: Vec<Gap>,
}

impl Gaps {
    pub fn new(run: &Run, own: impl IntoIterator<Item = Gap>) -> Self {
        let mut left = (run.request.max_bytes() / 8).max(400);
        let mut gaps: Vec<Gap> = Vec::new();
        let (mut seen, mut others) = (HashSet::default(), 0);
        // The first is never left out.
        for gap in Gap::of_experiment(run).into_iter().chain(own).chain(Gap::of_run(run)) {
            if !seen.insert(gap.clone()) {
                continue;
            }
            if gaps.is_empty() || others == 0 && gap.bytes() <= left {
                gaps.push(if gap.bytes() <= left { gap.clone() } else { gap.clipped(left / 2) });
                left = left.saturating_sub(gap.bytes());
            } else {
                others += 1;
            }
        }
        if others > 0 {
            let link = run.ask(&GAPS).with("run", run.id());
            let hint = run.request.spell(&link);
            gaps.push(Gap { kind: GapKind::More, detail: format!("{others} more."), hint });
        }
        Self { gaps }
    }

    pub fn write(&self, text: &mut Text) {
        if !self.gaps.is_empty() {
            text.blank();
        }
        self.gaps.iter().for_each(|gap| gap.write(text));
    }

    /// As comments, in a reply that is code.
    pub fn write_after(&self, comment: &str, text: &mut Text) {
        for gap in &self.gaps {
            text.line(format!("{comment} gap: {}", gap.detail));
            text.line(format!("{comment}      {}", gap.hint));
        }
    }
}

/// The reply for a frame that ran but was not kept.
#[derive(Serialize, JsonSchema)]
pub(crate) struct NotKept {
    gaps: [Gap; 1],
}

impl Answer for NotKept {
    fn write(&self, text: &mut Text) {
        self.gaps[0].write(text);
    }
}

pub(crate) fn answer_if_dropped(request: &Request, error: Error) -> Result<String> {
    let Some(gap) = error.gap() else { return Err(error) };
    fit(request, 1, Room::usual(request), |_, room| NotKept { gaps: [gap.clipped(room.bytes * 8)] })
}
