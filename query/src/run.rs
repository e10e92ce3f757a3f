//! The recording that a request is about, and the ids by which replies name its parts.

use std::cell::RefCell;
use std::sync::Arc;

use backstory_store::model::{
    FileId, FrameId, Function, FunctionId, Point, PointId, Test, TestId, Variable, VariableId,
};
use backstory_store::{FileInfo, Recording, Store};
use foldhash::HashMap;

use crate::link::Link;
use crate::question::Question;
use crate::{Request, Result, lookup};

pub(crate) struct Run<'a> {
    pub request: &'a Request,
    pub recording: &'a Recording,
    pub files: &'a [FileInfo],
    pub functions: &'a [Function],
    pub tests: &'a [Test],
    /// The test that the request keeps to.
    pub test: Option<TestId>,
    /// Where each line of a file begins.
    lines: RefCell<HashMap<FileId, Vec<usize>>>,
}

/// Splits `k7q2m-42` (a frame) or, with the marker `t`, `k7q2m-t3` (a test).
pub(crate) fn split_id<'a>(id: &'a str, marker: &str) -> Option<(&'a str, u64)> {
    let (run, number) = id.split_once('-')?;
    let is_run =
        run.bytes().all(|byte| byte.is_ascii_alphanumeric()) && run.as_bytes().get(1)?.is_ascii_digit();
    Some((run, number.strip_prefix(marker)?.parse().ok()?)).filter(|_| is_run)
}

impl<'a> Run<'a> {
    /// An id holds its run, so it means the same whatever else the request says.
    pub fn recording_for(store: &Store, request: &Request) -> Result<Arc<Recording>> {
        let run_in = |param, marker| Some(split_id(request.text(param)?, marker)?.0);
        let run = run_in("id", "").or(run_in("test", "t")).or(request.text("run")).or(request.default_run());
        Ok(store.recording(run)?)
    }

    pub fn new(request: &'a Request, recording: &'a Recording) -> Result<Self> {
        let mut run = Self {
            request,
            recording,
            files: recording.files()?,
            functions: recording.functions()?,
            tests: recording.tests()?,
            test: None,
            lines: RefCell::default(),
        };
        run.test = request.text("test").map(|typed| lookup::test(&run, typed)).transpose()?;
        Ok(run)
    }

    pub fn id(&self) -> &'a str {
        self.recording.id()
    }

    pub fn frame_id(&self, frame: FrameId) -> String {
        format!("{}-{}", self.id(), frame.0)
    }

    pub fn test_id(&self, test: TestId) -> String {
        format!("{}-t{}", self.id(), test.0)
    }

    pub fn function(&self, id: FunctionId) -> &'a Function {
        &self.functions[id.0 as usize]
    }

    pub fn path(&self, file: FileId) -> &'a str {
        &self.files[file.0 as usize].path
    }

    pub fn test_name(&self, id: TestId) -> &'a str {
        &self.tests[id.0 as usize].name
    }

    /// A test's name for a sentence, with what tells it from others of that name.
    pub fn test_label(&self, id: TestId) -> String {
        let Test { name, suite, .. } = &self.tests[id.0 as usize];
        let namesakes = || self.tests.iter().filter(|other| other.name == *name);
        match namesakes().count() {
            1 => name.clone(),
            _ if namesakes().filter(|other| other.suite == *suite).count() == 1 => {
                format!("{name} ({suite})")
            }
            _ => format!("{name} ({})", self.test_id(id)),
        }
    }

    pub fn point(&self, id: PointId) -> Result<&'a Point> {
        Ok(&self.recording.points()?[id.0 as usize])
    }

    pub fn variable(&self, id: VariableId) -> Result<&'a Variable> {
        Ok(&self.recording.variables()?[id.0 as usize])
    }

    /// A line as it was during the run, with its indentation.
    pub fn source_line(&self, file: FileId, line: u32) -> Result<Option<&'a str>> {
        let Some(source) = self.recording.source(file)? else { return Ok(None) };
        let source = source.trim_start_matches('\u{feff}');
        let starts = || [0].into_iter().chain(source.match_indices('\n').map(|(end, _)| end + 1)).collect();
        let mut files = self.lines.borrow_mut();
        let start = files.entry(file).or_insert_with(starts).get((line as usize).wrapping_sub(1));
        Ok(start.and_then(|&start| source[start..].lines().next()))
    }

    /// This request again, held to this run, to be given another position.
    pub fn again(&self) -> Link {
        self.request.again().with("run", self.id())
    }

    /// Another question about this run. It names the run only if the request did.
    pub fn ask(&self, question: &'static Question) -> Link {
        let is_latest = self.request.text("run").is_none() && self.request.text("id").is_none();
        Link::to(question).with_some("run", (!is_latest).then(|| self.id()))
    }
}
