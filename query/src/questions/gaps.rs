//! `/gaps`

use schemars::JsonSchema;
use serde::Serialize;

use crate::Result;
use crate::budget::{Answer, Room, fit};
use crate::gaps::Gap;
use crate::page::{self, Rest};
use crate::question::{Answerer, OFFSET, Question};
use crate::run::Run;
use crate::text::{Text, counted};

pub(crate) static GAPS: Question = Question {
    name: "gaps",
    route: "/gaps",
    summary: "What the recording lacks, and how to record it",
    own: &[OFFSET],
    schema: |schemas| schemas.subschema_for::<AllGaps>(),
    answer: Answerer::OfRun(answer),
};

#[derive(Serialize, JsonSchema)]
struct AllGaps {
    run: String,
    total: usize,
    gaps: Vec<Gap>,
    #[serde(flatten)]
    rest: Rest,
}

fn answer(run: &Run) -> Result<String> {
    let request = run.request;
    let mut all = Gap::of_run(run);
    all.extend(Gap::of_dropped(run)?);
    let gaps = page::gather(request, &all, |gap| Ok((gap, 20)))?;
    fit(request, gaps.len(), Room::usual(request).times(8), |count, room| AllGaps {
        run: run.id().to_owned(),
        total: all.len(),
        gaps: gaps[..count].iter().map(|gap| gap.clipped(room.bytes)).collect(),
        rest: Rest::of_list(run.again(), request.offset() + count, all.len(), "gap"),
    })
}

impl Answer for AllGaps {
    fn write(&self, text: &mut Text) {
        text.line(format!("run {}: {}", self.run, counted(self.total, "gap")));
        self.gaps.iter().for_each(|gap| gap.write(text));
        self.rest.write(text);
    }
}
