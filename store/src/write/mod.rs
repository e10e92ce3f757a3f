//! Writing a run.

mod checkpoint;
mod index;
mod seal;
mod snapshot;
mod sort;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use checkpoint::Saved;
pub(crate) use checkpoint::{last_saved, recover};
use seal::{Pending, Stretch};
pub use snapshot::{Snapshot, SnapshotRequests};

use crate::error::{Context, Error, Result};
use crate::manifest::{Ending, Injected, Manifest, Timestamp};
use crate::model::*;
use crate::private::PrivateWriter;
use crate::provenance::{Patch, Provenance};
use crate::rows::{self, FileInfo};
use crate::schema;
use crate::table::TableWriter;

/// The folder, inside a run that is not sealed, for all that the sealed run will not have.
pub(crate) const WORK_DIR: &str = "work";

/// Fills a run, from one thread.
///
/// The methods that add rows cannot fail: the first error is kept for [`RunWriter::error`] and
/// [`RunWriter::seal`]. A writer that is dropped leaves its last checkpoint to be recovered.
pub struct RunWriter {
    manifest: Manifest,
    dir: PathBuf,
    sealed_dir: PathBuf,
    scratch_dir: PathBuf,
    tables: Tables,
    pending: Pending,
    roster: Roster,
    frames: u64,
    /// The buffer in which a node's children are encoded.
    children: Vec<u8>,
    saved: Saved,
    error: Option<Error>,
    /// Tells other processes that the run is alive, for as long as this one is.
    _lock: File,
}

macro_rules! append_only_tables {
    ($($field:ident: $schema:ident,)*) => {
        /// The tables whose rows are stored in the order in which they arrive.
        struct Tables {
            $($field: TableWriter,)*
        }

        impl Tables {
            fn new(dir: &Path) -> Self {
                Self { $($field: TableWriter::new(&schema::$schema, dir),)* }
            }

            fn branch(&self, dir: &Path) -> Result<Self> {
                Ok(Self { $($field: self.$field.branch(dir)?,)* })
            }

            fn iter(&self) -> impl Iterator<Item = &TableWriter> {
                [$(&self.$field),*].into_iter()
            }

            fn iter_mut(&mut self) -> impl Iterator<Item = &mut TableWriter> {
                [$(&mut self.$field),*].into_iter()
            }
        }
    };
}

append_only_tables! {
    files: FILES,
    sources: SOURCES,
    functions: FUNCTIONS,
    unrecorded: UNRECORDED,
    variables: VARIABLES,
    points: POINTS,
    shapes: SHAPES,
    paths: PATHS,
    output: OUTPUT,
    dropped: DROPPED,
    dropped_calls: DROPPED_CALLS,
    steps: STEPS,
    changes: CHANGES,
    values: VALUES,
}

/// The tables whose rows may change until the seal.
#[derive(Clone, Default)]
struct Roster {
    processes: Vec<Process>,
    threads: Vec<Thread>,
    tests: Vec<Test>,
}

impl Roster {
    fn writers(&self, dir: &Path) -> [TableWriter; 3] {
        [
            TableWriter::of_records(&self.processes, dir),
            TableWriter::of_records(&self.threads, dir),
            TableWriter::of_records(&self.tests, dir),
        ]
    }
}

fn append<T>(list: &mut Vec<T>, item: T) -> u32 {
    list.push(item);
    list.len() as u32 - 1
}

impl RunWriter {
    /// `dir` exists and `lock` is held. Sealing renames `dir` to `sealed_dir`.
    pub(crate) fn create(manifest: Manifest, dir: PathBuf, sealed_dir: PathBuf, lock: File) -> Result<Self> {
        let scratch_dir = dir.join(WORK_DIR).join("scratch");
        fs::create_dir_all(&scratch_dir).cannot("create", &scratch_dir)?;
        let mut writer = Self {
            manifest,
            tables: Tables::new(&dir),
            pending: Pending::resume(&dir, Default::default()),
            roster: Roster::default(),
            frames: 0,
            children: Vec::new(),
            saved: Saved::default(),
            error: None,
            dir,
            sealed_dir,
            scratch_dir,
            _lock: lock,
        };
        writer.save()?;
        Ok(writer)
    }

    pub fn id(&self) -> &str {
        &self.manifest.id
    }

    /// A folder for the recorder's own files, which is removed when the run is sealed.
    pub fn scratch_dir(&self) -> &Path {
        &self.scratch_dir
    }

    /// For what the run's secrets are told by.
    pub fn private(&self) -> Result<PrivateWriter> {
        PrivateWriter::create(&self.dir)
    }

    pub fn provenance_mut(&mut self) -> &mut Provenance {
        &mut self.manifest.provenance
    }

    /// Keeps the uncommitted changes. `complete` says that no changed file is left out.
    pub fn patch(&mut self, text: &[u8], complete: bool) -> Result<()> {
        self.manifest.provenance.patch = Some(Patch::write(&self.dir, text, complete)?);
        Ok(())
    }

    /// Frames, steps and changes so far.
    pub fn events(&self) -> u64 {
        self.frames + self.tables.steps.rows() + self.tables.changes.rows()
    }

    /// What the run takes on disk so far, apart from the scratch folder.
    pub fn bytes(&self) -> u64 {
        self.tables.iter().map(TableWriter::bytes).sum::<u64>() + self.pending.bytes()
    }

    pub fn error(&self) -> Option<&Error> {
        self.error
            .as_ref()
            .or_else(|| self.tables.iter().find_map(TableWriter::error))
            .or(self.pending.error())
    }

    pub fn file(&mut self, file: SourceFile) -> FileId {
        let SourceFile { path, package, text } = file;
        let id = self.tables.files.push_record(&FileInfo { path, package });
        self.tables.sources.push_texts([id.into(), text.is_some().into()], [&text.unwrap_or_default()]);
        FileId(id)
    }

    pub fn function(&mut self, function: Function) -> FunctionId {
        FunctionId(self.tables.functions.push_record(&function))
    }

    pub fn variable(&mut self, variable: Variable) -> VariableId {
        VariableId(self.tables.variables.push_record(&variable))
    }

    pub fn point(&mut self, point: Point) -> PointId {
        PointId(self.tables.points.push_record(&point))
    }

    pub fn shape(&mut self, shape: Shape) -> ShapeId {
        ShapeId(self.tables.shapes.push_record(&shape))
    }

    pub fn path(&mut self, function: FunctionId, lines: &[u32]) -> PathId {
        PathId(self.tables.paths.push_record(&rows::Path { function, lines: lines.to_vec() }))
    }

    pub fn unrecorded(&mut self, unrecorded: Unrecorded) {
        self.tables.unrecorded.push_record(&unrecorded);
    }

    /// A problem that is reported twice is kept once.
    pub fn problem(&mut self, problem: Problem) {
        if !self.manifest.problems.contains(&problem) {
            self.manifest.problems.push(problem);
        }
    }

    /// Marks the run for good as one in which this code was to run.
    pub fn mark_injected(&mut self, injected: Injected) {
        self.manifest.injected = Some(injected);
        self.checkpoint();
    }

    pub fn problems(&self) -> &[Problem] {
        &self.manifest.problems
    }

    pub fn process(&mut self, process: Process) -> ProcessId {
        ProcessId(append(&mut self.roster.processes, process))
    }

    pub fn process_mut(&mut self, id: ProcessId) -> &mut Process {
        &mut self.roster.processes[id.0 as usize]
    }

    pub fn processes(&self) -> &[Process] {
        &self.roster.processes
    }

    pub fn thread(&mut self, thread: Thread) -> ThreadId {
        ThreadId(append(&mut self.roster.threads, thread))
    }

    pub fn thread_mut(&mut self, id: ThreadId) -> &mut Thread {
        &mut self.roster.threads[id.0 as usize]
    }

    pub fn threads(&self) -> &[Thread] {
        &self.roster.threads
    }

    pub fn test(&mut self, test: Test) -> TestId {
        TestId(append(&mut self.roster.tests, test))
    }

    pub fn test_mut(&mut self, id: TestId) -> &mut Test {
        &mut self.roster.tests[id.0 as usize]
    }

    pub fn tests(&self) -> &[Test] {
        &self.roster.tests
    }

    /// Appends a node, whether or not an equal one was written before.
    #[inline]
    pub fn node(&mut self, node: Node<'_>) -> ValueId {
        rows::write_node(&mut self.tables.values, &mut self.children, node)
    }

    /// A stretch of a frame that is still open. It is lost unless [`RunWriter::frame`] describes the frame.
    pub fn segment(&mut self, frame: FrameId, thread: ThreadId, steps: &[StepRow], changes: &[Change]) {
        let stretch = self.stretch(frame, thread, steps, changes);
        self.pending.segment(frame, stretch);
    }

    /// A frame with its last stretch. If an id comes twice, the later frame wins and the stretches add up.
    pub fn frame(&mut self, frame: Frame, steps: &[StepRow], changes: &[Change]) {
        let stretch = self.stretch(frame.id, frame.thread, steps, changes);
        self.pending.frame(&frame, stretch);
        self.frames += 1;
    }

    pub fn dropped(&mut self, dropped: Dropped) {
        let id = self.tables.dropped.push_record(&dropped);
        for &(function, calls) in &dropped.calls {
            self.tables.dropped_calls.push([id.into(), function.0.into(), calls as i64]);
        }
        self.pending.dropped(id, &dropped);
    }

    pub fn output(&mut self, output: Output) {
        self.tables.output.push_record(&output);
    }

    /// Adds to the points that a thread visited.
    pub fn lines_run(&mut self, thread: ThreadId, points: &[PointId]) {
        self.pending.lines_run(thread, points);
    }

    /// Makes all that was written so far recoverable, should this process be killed.
    pub fn checkpoint(&mut self) {
        if self.error().is_none() {
            self.error = self.save().err();
        }
    }

    /// Finishes the run and makes it visible. After an error the last checkpoint can still be recovered.
    pub fn seal(mut self, ending: Ending) -> Result<Manifest> {
        _ = fs::remove_dir_all(&self.scratch_dir);
        if let Some(error) = self.error() {
            return Err(error.clone());
        }
        let finished = self.tables.iter_mut().map(|table| Ok((table.name().to_owned(), table.finish()?)));
        let tables = finished.collect::<Result<_>>()?;
        let Ending { exit, complete } = ending;
        let manifest = Manifest { exit, complete, ended: Timestamp::now(), ..self.manifest };
        seal::seal(manifest, tables, self.pending, &self.roster, &self.dir, &self.sealed_dir)
    }

    /// Forgets the run.
    pub fn discard(self) {
        // Without its checkpoint, whatever is left is cleared away instead of being recovered.
        _ = fs::remove_file(checkpoint::path(&self.dir));
        _ = fs::remove_dir_all(&self.dir);
    }

    #[inline]
    fn stretch(
        &mut self,
        frame: FrameId,
        thread: ThreadId,
        steps: &[StepRow],
        changes: &[Change],
    ) -> Stretch {
        // A line's changes bear its number, but come after its calls, which an earlier stretch may hold.
        // So they place only a stretch that has no steps, just after their line.
        let first = steps.first().map(|row| row.step.0).or(changes.first().map(|change| change.step.0 + 1));
        let stretch = Stretch {
            first: first.unwrap_or(frame.0) as i64,
            thread: thread.0.into(),
            step_row: self.tables.steps.rows() as i64,
            steps: steps.len() as i64,
            change_row: self.tables.changes.rows() as i64,
            changes: changes.len() as i64,
        };
        let frame = frame.0 as i64;
        for row in steps {
            self.tables.steps.push([frame, row.step.0 as i64, schema::action_code(row.action)]);
            if row.action == Action::Call {
                self.pending.call(frame, row.step);
            }
        }
        for &Change { step, variable, value, object, contended } in changes {
            self.tables.changes.push([
                frame,
                step.0 as i64,
                variable.0.into(),
                value.0 as i64,
                object as i64,
                contended.into(),
            ]);
        }
        stretch
    }
}
