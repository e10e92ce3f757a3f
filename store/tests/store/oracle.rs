//! Writes a random run, remembers it in plain collections, and holds a recording against them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use backstory_store::model::*;
use backstory_store::{Call, Ending, Recording, RunInfo, RunWriter, Store, Value};
use fastrand::Rng;

const FUNCTIONS: u32 = 6;
const THREADS: u32 = 5;
pub const FINISHED: Ending = Ending { exit: Some(0), complete: true };

/// Seals a random run of about `frames` frames and returns its id.
pub fn record(store: &Store, frames: usize, label: Option<&str>) -> String {
    let mut writer = store.begin(RunInfo { label: label.map(String::from), ..RunInfo::default() }).unwrap();
    Oracle::begin(&mut writer, 1).extend(&mut writer, frames);
    writer.seal(FINISHED).unwrap().id
}

#[derive(Clone, Default)]
pub struct Oracle {
    rng: Rng,
    clock: u64,
    files: Vec<SourceFile>,
    functions: Vec<Function>,
    variables: Vec<Variable>,
    points: Vec<Point>,
    shapes: Vec<Arc<Shape>>,
    processes: Vec<Process>,
    threads: Vec<Thread>,
    tests: Vec<Test>,
    values: Vec<Value>,
    frames: BTreeMap<FrameId, (Frame, Vec<StepRow>, Vec<Change>)>,
    dropped: Vec<Dropped>,
    outputs: Vec<Output>,
    coverage: BTreeSet<(ThreadId, PointId)>,
}

/// A call, or some dropped calls: where, of what, in which test, how many, and the stretch if dropped.
type Entry = (u64, FunctionId, Option<TestId>, u64, Option<usize>);

impl Oracle {
    pub fn begin(w: &mut RunWriter, seed: u64) -> Self {
        let mut oracle = Self { rng: Rng::with_seed(seed), ..Self::default() };
        for n in 0..FUNCTIONS {
            let file = SourceFile {
                path: format!("src/é {n}.rs"),
                package: (n % 2 == 1).then(|| "dependency".into()),
                text: (n > 0).then(|| "fn main() {}\r\n".repeat(n as usize - 1)),
            };
            let (file_id, line) = (w.file(file.clone()), n + 1);
            let function =
                Function { name: format!("m::f{n}"), file: file_id, line, language: Language::Rust };
            let id = w.function(function.clone());
            let type_name = (n > 0).then(|| "u32".into());
            let variable =
                Variable { function: id, name: format!("v{n}"), type_name, role: Role::Local, line };
            let variables = vec![w.variable(variable.clone()); n as usize];
            let point = Point { function: id, kind: PointKind::Loop, file: file_id, line, variables };
            w.point(point.clone());
            w.path(id, &[n, n + 1]);
            oracle.files.push(file);
            oracle.functions.push(function);
            oracle.variables.push(variable);
            oracle.points.push(point);
        }
        for kind in [ShapeKind::Str, ShapeKind::List] {
            let (type_name, label, fields) = ("T<\"x\">".into(), "T".into(), vec!["a\"b".into()]);
            let shape = Shape { kind, language: Language::Cpp, type_name, label, fields };
            w.shape(shape.clone());
            oracle.shapes.push(shape.into());
        }
        let process =
            w.process(Process { pid: 7, arguments: vec!["a b".into(), "".into()], ..Process::default() });
        for n in 0..THREADS {
            let status = TestStatus::Unfinished;
            let test = Test { name: format!("t{n}"), suite: "s".into(), status, failure: None, frame: None };
            let test = (n > 1).then(|| w.test(test));
            w.thread(Thread {
                process,
                name: format!("thread {n}"),
                test,
                parent: n.checked_sub(1).map(ThreadId),
            });
        }
        oracle.value(w);
        oracle
    }

    pub fn extend(&mut self, w: &mut RunWriter, frames: usize) {
        let mut open = Vec::new();
        for _ in 0..frames {
            open.push(self.frame(w));
            while !open.is_empty() && self.rng.u8(..10) < 5 {
                let id = open.swap_remove(self.rng.usize(..open.len()));
                self.write_frame(w, id);
            }
            if self.rng.u8(..40) == 0 {
                self.side_tables(w);
            }
        }
        open.into_iter().for_each(|id| self.write_frame(w, id));

        let test = w.test_mut(TestId(self.rng.u32(..3)));
        (test.status, test.failure) = (TestStatus::Failed, Some(format!("at {}", self.clock)));
        w.thread_mut(ThreadId(1)).test = Some(TestId(self.rng.u32(..3)));
        w.process_mut(ProcessId(0)).ending = Some("SIGSEGV".into());
        (self.processes, self.threads, self.tests) =
            (w.processes().into(), w.threads().into(), w.tests().into());
    }

    fn tick(&mut self) -> Step {
        let widest = if self.rng.u8(..50) == 0 { self.rng.u32(..34) } else { 1 };
        self.clock += self.rng.u64(1..=1 << widest);
        Step(self.clock)
    }

    fn value(&mut self, w: &mut RunWriter) -> ValueId {
        let mut children: Vec<Value> = Vec::new();
        for _ in 0..self.rng.usize(..4).min(self.values.len()) {
            let child =
                &self.values[self.rng.usize(self.values.len().saturating_sub(3000)..self.values.len())];
            children.extend((child.nodes() < 20).then(|| child.clone()));
        }
        let ids: Vec<_> = children.iter().map(|child| child.id().unwrap()).collect();
        let length = if ids.is_empty() { self.rng.usize(..30) } else { 0 };
        let text: String = (0..length).map(|_| self.rng.char(..)).collect();
        let cut_from = self.rng.choice([None, None, Some(0), Some(500), Some(Node::UNKNOWN_LENGTH)]).unwrap();
        let shape = ShapeId(u32::from(!ids.is_empty()));
        let id = w.node(Node { shape, text: &text, children: &ids, cut_from, seen: Step(self.clock) });
        assert_eq!(id.0, self.values.len() as u64);
        self.values.push(Value::new(
            Some(id),
            self.shapes[shape.0 as usize].clone(),
            text,
            children,
            cut_from,
        ));
        id
    }

    fn frame(&mut self, w: &mut RunWriter) -> FrameId {
        let id = FrameId(self.tick().0);
        let (mut steps, mut changes) = (Vec::new(), Vec::new());
        let length = if self.rng.u16(..300) == 0 { 5000 } else { 6 };
        for _ in 0..self.rng.usize(..length) {
            let (step, visit) = (self.tick(), Action::Visit(PointId(self.rng.u32(..FUNCTIONS))));
            let actions = [visit, visit, Action::Call, Action::Suspend, Action::Resume, Action::Gap];
            steps.push(StepRow { step, action: self.rng.choice(actions).unwrap() });
            for _ in 0..self.rng.u8(..3) / 2 * 2 {
                let object = if self.rng.bool() { 0 } else { self.rng.u64(..) };
                let variable = VariableId(self.rng.u32(..FUNCTIONS));
                changes.push(Change {
                    step,
                    variable,
                    value: self.value(w),
                    object,
                    contended: object % 3 == 1,
                });
            }
        }
        let function = self.rng.u32(..FUNCTIONS - 1);
        let frame = Frame {
            id,
            function: FunctionId(function),
            entry: PointId(function),
            thread: ThreadId(self.rng.u32(..THREADS)),
            caller: self.frames.keys().next_back().copied().filter(|_| self.rng.bool()),
            caller_line: self.rng.u32(..),
            depth: self.rng.u32(..),
            end: self.tick(),
            outcome: self
                .rng
                .choice([OutcomeKind::Return, OutcomeKind::Raise, OutcomeKind::Unfinished])
                .unwrap(),
            value: self.rng.bool().then(|| self.value(w)),
            path: PathId(self.rng.u32(..3)),
        };
        self.frames.insert(id, (frame, steps, changes));
        id
    }

    /// Hands the history over whole, or in shuffled stretches, or with the frame restated.
    fn write_frame(&mut self, w: &mut RunWriter, id: FrameId) {
        let (frame, steps, changes) = &self.frames[&id];
        let within = |steps: &[StepRow]| {
            let range = steps[0].step..=steps[steps.len() - 1].step;
            changes.iter().copied().filter(|change| range.contains(&change.step)).collect::<Vec<_>>()
        };
        match self.rng.u8(..8) {
            0 => {
                let mut stretches: Vec<_> = steps.chunks(1 + steps.len() / 4).collect();
                self.rng.shuffle(&mut stretches);
                for stretch in stretches {
                    w.segment(id, ThreadId(self.rng.u32(..THREADS)), stretch, &within(stretch));
                }
                w.frame(*frame, &[], &[]);
            }
            1 if !changes.is_empty() => {
                // As at a checkpoint that falls between two changes of one line.
                let (early, late) = changes.split_at(1);
                let (before, after) = steps.split_at(steps.partition_point(|row| row.step <= early[0].step));
                w.frame(Frame { outcome: OutcomeKind::Unfinished, value: None, ..*frame }, before, early);
                w.frame(*frame, after, late);
            }
            _ => w.frame(*frame, steps, changes),
        }
    }

    fn side_tables(&mut self, w: &mut RunWriter) {
        let thread = ThreadId(self.rng.u32(..THREADS));
        // The first function never loses a call, and the last is never called.
        let calls =
            (1..FUNCTIONS - 1).map(|n| (FunctionId(n), self.rng.u64(..4) * self.rng.u64(..9))).collect();
        let dropped =
            Dropped { thread, from: self.tick(), to: self.tick(), reason: DropReason::NotKept, calls };
        w.dropped(dropped.clone());
        self.dropped.push(dropped);

        let output =
            Output { thread, step: self.tick(), frame: None, stream: "stdout".into(), text: "\0é\n".into() };
        w.output(output.clone());
        self.outputs.push(output);

        let points = [(); 2].map(|()| PointId(self.rng.u32(..FUNCTIONS)));
        w.lines_run(thread, &points);
        self.coverage.extend(points.map(|point| (thread, point)));
    }

    pub fn check(&self, r: &Recording) {
        r.verify().unwrap();
        for (id, file) in (0..).map(FileId).zip(&self.files) {
            let stored = &r.files().unwrap()[id.0 as usize];
            assert_eq!((&stored.path, &stored.package), (&file.path, &file.package));
            assert_eq!(r.source(id).unwrap(), file.text.as_deref());
        }
        assert_eq!(r.functions().unwrap(), self.functions);
        assert_eq!(r.variables().unwrap(), self.variables);
        assert_eq!(r.points().unwrap(), self.points);
        assert_eq!(r.shapes().unwrap(), self.shapes);
        assert_eq!(r.paths().unwrap()[2].lines, [2, 3]);
        assert_eq!(r.processes().unwrap(), self.processes);
        assert_eq!(r.threads().unwrap(), self.threads);
        assert_eq!(r.tests().unwrap(), self.tests);
        assert_eq!(r.dropped().unwrap(), self.dropped);
        assert_eq!(r.outputs().unwrap(), self.outputs);
        let visits = |thread| r.lines_run(thread).unwrap().into_iter().map(move |point| (thread, point));
        assert!((0..THREADS).map(ThreadId).flat_map(visits).eq(self.coverage.iter().copied()));

        assert_eq!(r.manifest().counts.values, self.values.len() as u64);
        for value in &self.values {
            assert_eq!(r.value(value.id().unwrap()).unwrap(), *value);
        }
        let entries = self.entries();
        self.check_frames(r, &entries);
        for test in [None, Some(TestId(0)), Some(TestId(2))] {
            for functions in [&[0][..], &[1], &[5], &[], &[3, 0, 1, 5, 3]] {
                check_calls(r, &entries, &Vec::from_iter(functions.iter().copied().map(FunctionId)), test);
            }
        }
    }

    fn entries(&self) -> Vec<Entry> {
        let test = |thread: ThreadId| self.threads[thread.0 as usize].test;
        let mut entries: Vec<Entry> = self
            .frames
            .values()
            .map(|(frame, ..)| (frame.id.0, frame.function, test(frame.thread), 1, None))
            .collect();
        for (index, dropped) in self.dropped.iter().enumerate() {
            for &(function, count) in dropped.calls.iter().filter(|calls| calls.1 > 0) {
                entries.push((dropped.from.0, function, test(dropped.thread), count, Some(index)));
            }
        }
        entries.sort();
        entries
    }

    fn check_frames(&self, r: &Recording, entries: &[Entry]) {
        assert_eq!(r.manifest().counts.frames, self.frames.len() as u64);
        let mut counts = BTreeMap::<_, (u64, u64)>::new();
        let mut paths = BTreeMap::new();
        for &(step, function, test, count, dropped) in entries {
            let so_far = counts.entry((function, test)).or_default();
            if dropped.is_some() {
                so_far.1 += count;
                assert_eq!(r.frame(FrameId(step)).unwrap(), None);
                continue;
            }
            so_far.0 += 1;
            let (frame, steps, changes) = &self.frames[&FrameId(step)];
            let path = paths.entry((function, test, frame.path)).or_insert((0, frame.id, frame.id));
            *path = (path.0 + 1, path.1, frame.id);

            let stored = r.frame(frame.id).unwrap().unwrap();
            assert_eq!((stored.frame, stored.test, stored.call), (*frame, test, so_far.0 + so_far.1));
            assert_eq!((stored.steps, stored.changes), (steps.len() as u64, changes.len() as u64));
            let segments = r.segments(frame.id).unwrap();
            assert!(segments.iter().flat_map(|s| r.read_steps(s).unwrap()).eq(steps.iter().copied()));
            assert!(segments.iter().flat_map(|s| r.read_changes(s).unwrap()).eq(changes.iter().copied()));
        }
        assert!(
            r.call_counts().unwrap().iter().map(|c| ((c.function, c.test), (c.kept, c.dropped))).eq(counts)
        );
        let stored = r.path_counts().unwrap().iter();
        assert_eq!(
            BTreeMap::from_iter(stored.map(|p| ((p.function, p.test, p.path), (p.count, p.first, p.last)))),
            paths
        );
    }
}

fn check_calls(r: &Recording, entries: &[Entry], functions: &[FunctionId], test: Option<TestId>) {
    // Each item's position, step, count and stretch.
    let mut expected = Vec::new();
    let mut total = 0;
    for &(step, function, its_test, count, stretch) in entries {
        if functions.contains(&function) && (test.is_none() || test == its_test) {
            expected.push((total, step, count, stretch));
            total += count;
        }
    }
    let plain = |item: backstory_store::Result<(u64, Call)>| match item.unwrap() {
        (position, Call::Kept(id)) => (position, id.0, 1, None),
        (_, Call::Dropped(calls)) => (calls.position, calls.from.0, calls.count, Some(calls.stretch)),
    };

    let calls = r.calls(functions, test).unwrap();
    assert_eq!(calls.total(), total);
    assert_eq!(calls.get(total).unwrap(), None);
    assert_eq!(Vec::from_iter(calls.forward(0).unwrap().map(plain)), expected);
    assert!(calls.backward(u64::MAX).unwrap().map(plain).eq(expected.iter().rev().copied()));
    for position in (0..total).step_by(1 + total as usize / 40) {
        let at = expected.partition_point(|item| item.0 <= position) - 1;
        assert!(
            calls.forward(position).unwrap().map(plain).take(5).eq(expected[at..].iter().copied().take(5))
        );
        let before = expected[..=at].iter().rev().copied();
        assert!(calls.backward(position).unwrap().map(plain).take(5).eq(before.take(5)));
        if let (_, step, _, None) = expected[at] {
            assert_eq!(calls.position_of(Step(step)).unwrap(), position);
        }
    }
}
