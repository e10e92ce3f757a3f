//! The stops that a client may choose from, to step into or to go to.

use backstory_query::seek::{Ending, Leg, Position, Rules};
use backstory_query::{Result, clip, ids};
use backstory_store::printable;
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::Conventions;
use super::handles::Handle;
use super::inspect::Arguments;
use super::session::Debuggee;
use super::sources::Source;
use super::wire::Request;

const MOST_CALLS: usize = 100;
const RESULT_BYTES: usize = 60;

impl Debuggee {
    /// The calls that the frame's current line makes, each with its result.
    pub fn step_in_targets(&mut self, arguments: Arguments) -> Result<Value> {
        let place = self.frame(arguments.frame_id)?;
        let (step, mut targets) = (place.step(), Vec::new());
        if !place.is_end() {
            let next = self.replay.moved(&place, "over")?.place.time.to_string();
            let params = [("id", &*place.frame), ("from", &step), ("to", &next), ("fold", "false")];
            let history: Value = self.replay.ask("frame", &params)?;
            for call in history["steps"][0]["calls"].as_array().into_iter().flatten().take(MOST_CALLS) {
                let id = call["id"].as_str().unwrap_or_default();
                let Some(((_, frame), function)) = ids::split_frame(id).zip(call["function"].as_str()) else {
                    continue;
                };
                let result =
                    match (call["outcome"]["kind"].as_str(), call["outcome"]["value"]["text"].as_str()) {
                        (Some("return"), Some(text)) => format!(" → {}", clip(text, RESULT_BYTES)),
                        (Some("raise"), _) => " raises".to_owned(),
                        _ => String::new(),
                    };
                let first = self.replay.seeker.first_stop(frame)?;
                let label = printable(&format!("{function}{result} [{id}]")).into_owned();
                targets.push(json!({"id": self.handles.add(Handle::Target(first)), "label": label}));
            }
        }
        Ok(json!({ "targets": targets }))
    }

    /// A line's next visit and its previous one. The program is not made to jump: the replay is.
    pub fn goto_targets(&mut self, request: &Request, conventions: Conventions) -> Result<Value> {
        #[derive(Deserialize)]
        struct Cursor {
            source: Source,
            line: u32,
        }
        let cursor: Cursor = request.arguments()?;
        let found = self.replay.sources.find(&cursor.source.normalised())?;
        let (seeker, here) = (&self.replay.seeker, self.halt.stop.place.position());
        let line = found.line_then(conventions.line_in(cursor.line))?;
        let mut breakpoint = seeker.at_line(found.file, line, &Rules::default())?;
        let line = breakpoint.line.and_then(|line| found.line_now(line));
        let line = line.map_or(cursor.line, |line| conventions.line_out(line));
        let mut targets = Vec::new();
        for (label, end) in [("Next visit", Position::AFTER_ALL), ("Previous visit", Position::BEFORE_ALL)] {
            let sought = seeker.seek(
                vec![&mut breakpoint],
                Leg::new(here, end),
                &request.is_cancelled,
                &mut |_, _| {},
            )?;
            if let Ending::Hit(position, _) = sought.ending {
                let label =
                    format!("{label}: [{}] @{}", self.replay.frame_id(position.frame), position.time.0);
                targets.push(
                    json!({"id": self.handles.add(Handle::Target(position)), "label": label, "line": line}),
                );
            }
        }
        Ok(json!({ "targets": targets }))
    }
}
