//! A line of a file, and what ran there.

use std::collections::BTreeMap;

use backstory_store::PathCount;
use backstory_store::model::{FileId, FunctionId, PointId, PointKind};

use crate::Result;
use crate::run::Run;
use crate::text::clip;

#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub file: FileId,
    pub line: u32,
}

impl Place {
    pub fn source(self, run: &Run) -> Result<Option<String>> {
        Ok(run.source_line(self.file, self.line)?.map(|source| clip(source.trim(), 160).into_owned()))
    }

    /// The points that steps visit here, with their functions.
    pub fn points(self, run: &Run) -> Result<BTreeMap<PointId, FunctionId>> {
        let all = (0..).map(PointId).zip(run.recording.points()?);
        let own =
            all.filter(|(_, it)| it.line == self.line && it.file == self.file && it.kind != PointKind::Entry);
        Ok(own.map(|(id, point)| (id, point.function)).collect())
    }

    /// The paths of `functions` that may lead through it, within the request's test.
    pub fn paths(self, run: &Run, functions: &[FunctionId]) -> Result<Vec<PathCount>> {
        let (paths, mut counts) = (run.recording.paths()?, Vec::new());
        for &function in functions {
            // A path has only the lines of its function's own file.
            let is_elsewhere = run.function(function).file != self.file;
            counts.extend(run.recording.path_counts_of(function)?.into_iter().filter(|count| {
                (is_elsewhere || paths[count.path.0 as usize].lines.contains(&self.line))
                    && (run.test.is_none() || count.test == run.test)
            }));
        }
        Ok(counts)
    }
}
