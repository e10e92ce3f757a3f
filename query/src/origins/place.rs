//! A step, as a reply names it.

use backstory_store::model::{FileId, FrameId, FunctionId, Point, Step};
use schemars::JsonSchema;
use serde::Serialize;

use super::film::Film;
use crate::Result;
use crate::budget::Room;
use crate::names::short;
use crate::run::Run;
use crate::source::Excerpt;
use crate::text::clip;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Site {
    pub frame: FrameId,
    pub function: FunctionId,
    pub step: Step,
    pub file: FileId,
    pub line: u32,
}

impl Site {
    pub fn of(film: &Film, shot: usize) -> Self {
        let (frame, &Point { file, line, .. }) = (&film.stored.frame, film.point(shot));
        Self { frame: frame.id, function: frame.function, step: film.shots[shot].step, file, line }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Place {
    pub frame: String,
    pub function: String,
    pub file: String,
    pub line: u32,
    pub step: u64,
    pub source: String,
}

impl Place {
    pub fn of(run: &Run, site: Site) -> Result<Self> {
        Ok(Self {
            frame: run.frame_id(site.frame),
            function: run.function(site.function).name.clone(),
            file: run.path(site.file).to_owned(),
            line: site.line,
            step: site.step.0,
            source: clip(&Excerpt::heading(run, site.file, site.line)?, 160).into(),
        })
    }

    pub fn fit(&mut self, room: Room) {
        self.source = clip(&self.source, room.bytes * 2).into();
    }

    /// `Cart::total [k7q2m-26]`
    pub fn call(&self) -> String {
        format!("{} [{}]", short(&self.function), self.frame)
    }

    /// `cart.rs:13`. The frame's id leads to the whole path.
    pub fn position(&self) -> String {
        format!("{}:{}", self.file.rsplit('/').next().unwrap_or_default(), self.line)
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} {} @{}", self.call(), self.position(), self.step)
    }
}
