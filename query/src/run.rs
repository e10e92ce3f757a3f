//! The recording that a request is about.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;
use std::sync::Arc;

use backstory_store::model::{
    FileId, FrameId, Function, FunctionId, Language, Point, PointId, Role, Test, TestId, Thread, ThreadId,
    Variable, VariableId,
};
use backstory_store::{FileInfo, Recording, Store, StoredFrame};
use foldhash::{HashMap, HashSet};

use crate::deadline::Deadline;
use crate::link::Link;
use crate::origins::film::Reels;
use crate::question::Question;
use crate::{Request, Result, ids, lookup};

pub(crate) struct Run<'a> {
    pub request: &'a Request,
    pub recording: &'a Recording,
    pub files: &'a [FileInfo],
    pub functions: &'a [Function],
    pub tests: &'a [Test],
    /// The test that the request keeps to.
    pub test: Option<TestId>,
    pub deadline: Deadline,
    pub reels: Reels,
    /// Where each line of a file lies.
    lines: RefCell<HashMap<FileId, Vec<Range<usize>>>>,
    noting_exceptions: OnceCell<HashSet<FunctionId>>,
}

impl<'a> Run<'a> {
    /// An id holds its run, so it means the same whatever else the request says.
    pub fn recording_for(store: &Store, request: &Request) -> Result<Arc<Recording>> {
        let of_frame = request.text("id").and_then(ids::split_frame).map(|(run, _)| run);
        let of_test = request.text("test").and_then(ids::split_test).map(|(run, _)| run);
        let run = of_frame.or(of_test).or(request.text("run")).or(request.default_run());
        Ok(store.recording(run)?)
    }

    pub fn new(request: &'a Request, recording: &'a Recording) -> Result<Self> {
        let mut run = Self::of_test(request, recording, None)?;
        run.test = request.text("test").map(|typed| lookup::test(&run, typed)).transpose()?;
        Ok(run)
    }

    /// It keeps to `test`, whichever test the request names.
    pub fn of_test(request: &'a Request, recording: &'a Recording, test: Option<TestId>) -> Result<Self> {
        Ok(Self {
            request,
            recording,
            files: recording.files()?,
            functions: recording.functions()?,
            tests: recording.tests()?,
            test,
            deadline: Deadline::from_now(),
            reels: Reels::default(),
            lines: RefCell::default(),
            noting_exceptions: OnceCell::new(),
        })
    }

    /// The same run with the same deadline, and caches of its own.
    pub fn for_another_thread(&self) -> Result<Self> {
        Ok(Self {
            deadline: self.deadline.clone(),
            ..Self::of_test(self.request, self.recording, self.test)?
        })
    }

    pub fn id(&self) -> &'a str {
        self.recording.id()
    }

    pub fn frame_id(&self, frame: FrameId) -> String {
        ids::frame(self.id(), frame)
    }

    pub fn test_id(&self, test: TestId) -> String {
        ids::test(self.id(), test)
    }

    pub fn function(&self, id: FunctionId) -> &'a Function {
        &self.functions[id.0 as usize]
    }

    pub fn path(&self, file: FileId) -> &'a str {
        &self.files[file.0 as usize].path
    }

    pub fn thread(&self, id: ThreadId) -> Result<&'a Thread> {
        Ok(&self.recording.threads()?[id.0 as usize])
    }

    /// The frame with this id, if there is an id and the frame was kept.
    pub fn kept_frame(&self, id: Option<FrameId>) -> Result<Option<StoredFrame>> {
        id.map_or(Ok(None), |id| Ok(self.recording.frame(id)?))
    }

    pub fn numbered_tests(&self) -> impl Iterator<Item = (TestId, &'a Test)> + use<'a> {
        (0..).map(TestId).zip(self.tests)
    }

    /// The call of a test's own function.
    pub fn test_frame(&self, test: Option<TestId>) -> Option<FrameId> {
        self.tests[test?.0 as usize].frame
    }

    /// Whether a thread is the one that runs its test's own function, or belongs to no test.
    pub fn is_tests_own(&self, thread: ThreadId) -> Result<bool> {
        let own = self.kept_frame(self.test_frame(self.thread(thread)?.test))?;
        Ok(own.is_none_or(|own| own.frame.thread == thread))
    }

    pub fn test_name(&self, id: TestId) -> &'a str {
        &self.tests[id.0 as usize].name
    }

    /// A test that crashed or hung has failed too.
    pub fn has_failed(&self, test: Option<TestId>) -> bool {
        test.is_some_and(|test| self.tests[test.0 as usize].status.is_bad())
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

    /// Whether a function's histories hold the exceptions that arrived in it.
    pub fn notes_exceptions(&self, function: FunctionId) -> Result<bool> {
        let raises = self.recording.variables()?.iter().filter(|variable| variable.role == Role::Raise);
        Ok(self.noting_exceptions.get_or_init(|| raises.map(|it| it.function).collect()).contains(&function))
    }

    pub fn language_of(&self, file: FileId) -> Option<Language> {
        self.functions.iter().find(|function| function.file == file).map(|function| function.language)
    }

    /// A line as it was during the run, with its indentation.
    pub fn source_line(&self, file: FileId, line: u32) -> Result<Option<&'a str>> {
        let Some(source) = self.recording.source(file)? else { return Ok(None) };
        let source = source.trim_start_matches('\u{feff}');
        let mut files = self.lines.borrow_mut();
        let lines = files.entry(file).or_insert_with(|| line_spans(source, self.language_of(file)));
        Ok(lines.get((line as usize).wrapping_sub(1)).map(|span| &source[span.clone()]))
    }

    /// This request again, held to this run, to be given another position.
    pub fn again(&self) -> Link {
        self.request.again().with("run", self.id())
    }

    /// The same request, with its frame named by id, whichever way the user named it.
    pub fn again_about(&self, frame: FrameId) -> Link {
        self.again().without("file").without("test").with("id", self.frame_id(frame))
    }

    /// Another question about this run. It names the run only if the request did.
    pub fn ask(&self, question: &'static Question) -> Link {
        let is_latest = self.request.text("run").is_none() && self.request.text("id").is_none();
        Link::to(question).with_some("run", (!is_latest).then(|| self.id()))
    }
}

/// Python also ends a line at a carriage return that stands alone.
fn line_spans(source: &str, language: Option<Language>) -> Vec<Range<usize>> {
    let (mut spans, mut start) = (Vec::new(), 0);
    for (at, end) in source.match_indices(['\r', '\n']) {
        if end == "\n" || language == Some(Language::Python) && !source[at + 1..].starts_with('\n') {
            spans.push(start..start + source[start..at].trim_end_matches('\r').len());
            start = at + 1;
        }
    }
    spans.extend((start < source.len()).then_some(start..source.len()));
    spans
}
