//! Measures the store on a synthetic run: `cargo bench -p backstory-store -- [MILLION_STEPS [STORE]]`.
//!
//! The run has five steps and two changes a frame, and every change has a value that was never seen.

use std::fmt::Write;
use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, fs};

use backstory_store::model::*;
use backstory_store::{Call, Ending, Recording, Result, RunInfo, RunWriter, Store};
use fastrand::Rng;

const FUNCTIONS: u32 = 400;
const POINTS_EACH: u32 = 16;
const TESTS: u64 = 100;
/// Frames are made in batches, so that making them is not timed.
const BATCH_FRAMES: usize = 500;

fn main() -> Result<()> {
    let arguments: Vec<_> = env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let millions: u64 = arguments.first().map_or(10, |text| text.parse().expect("a number of million steps"));
    let temporary = tempfile::tempdir().expect("a temporary folder");
    let store = Store::open(arguments.get(1).map_or(temporary.path(), Path::new))?;
    write(&store, millions * 1_000_000)?;
    read(&store)
}

#[derive(Default)]
struct Program {
    rng: Rng,
    clock: u64,
    nodes: u64,
    thread: u32,
    /// The digits of each new number, and when it was seen.
    numbers: Vec<(String, Step)>,
    frames: Vec<(Frame, Vec<StepRow>, Vec<Change>)>,
}

impl Program {
    fn tick(&mut self) -> Step {
        self.clock += 1;
        Step(self.clock)
    }

    /// A number, and a record that holds it beside the two numbers before it.
    fn value(&mut self) -> ValueId {
        let mut digits = String::new();
        _ = write!(digits, "{}", self.nodes * 7 + self.rng.u64(..14));
        self.numbers.push((digits, Step(self.clock)));
        self.nodes += 2;
        ValueId(self.nodes - 1)
    }

    fn call(&mut self, function: u32, caller: Option<FrameId>, depth: u32) {
        let id = FrameId(self.clock);
        let (mut steps, mut changes) = (Vec::new(), Vec::new());
        let mut change = |program: &mut Self, step, variable| {
            let variable = VariableId(function * 2 + variable);
            changes.push(Change { step, variable, value: program.value(), object: 0, contended: false });
        };
        change(self, id.step(), 0);
        let path = self.rng.u32(..3);
        for line in 0..3 + path {
            let step = self.tick();
            steps.push(StepRow { step, action: Action::Visit(PointId(function * POINTS_EACH + 1 + line)) });
            if line == 0 {
                change(self, step, 1);
            }
            if depth < 12 && self.rng.u8(..4) == 0 {
                steps.push(StepRow { step: self.tick(), action: Action::Call });
                self.call((function * 3 + line + 1) % FUNCTIONS, Some(id), depth + 1);
            }
        }
        let frame = Frame {
            id,
            function: FunctionId(function),
            entry: PointId(function * POINTS_EACH),
            thread: ThreadId(self.thread),
            caller,
            caller_line: function / 3,
            depth,
            end: self.tick(),
            outcome: OutcomeKind::Return,
            value: Some(ValueId(self.nodes - 2)),
            path: PathId(function * 3 + path),
        };
        self.frames.push((frame, steps, changes));
    }
}

fn describe(writer: &mut RunWriter) {
    let language = Language::Rust;
    let file = writer.file(SourceFile { path: "src/lib.rs".into(), package: None, text: None });
    for line in 0..FUNCTIONS {
        let function = writer.function(Function { name: format!("bench::f{line}"), file, line, language });
        let variables = [("a", Role::Argument), ("b", Role::Local)].map(|(name, role)| {
            writer.variable(Variable { function, name: name.into(), type_name: None, role, line })
        });
        for line in 0..POINTS_EACH {
            writer.point(Point { function, kind: PointKind::Line, file, line, variables: variables.into() });
        }
        (0..3).for_each(|line| _ = writer.path(function, &[line]));
    }
    for (kind, name, fields) in
        [(ShapeKind::Int, "u64", &[][..]), (ShapeKind::Record, "State", &["x", "y", "z"])]
    {
        let fields = fields.iter().map(|field| field.to_string()).collect();
        writer.shape(Shape { kind, language, type_name: name.into(), label: name.into(), fields });
    }
    let process = writer.process(Process::default());
    for name in (0..TESTS).map(|number| format!("test{number}")) {
        let status = TestStatus::Passed;
        let test = writer.test(Test {
            name: name.clone(),
            suite: "bench".into(),
            status,
            failure: None,
            frame: None,
        });
        writer.thread(Thread { process, name, test: Some(test), parent: None });
    }
}

fn timed<T>(total: &mut Duration, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    *total += start.elapsed();
    result
}

fn write(store: &Store, steps: u64) -> Result<()> {
    let mut writer = store.begin(RunInfo::default())?;
    describe(&mut writer);
    let mut program = Program { rng: Rng::with_seed(1), ..Program::default() };
    let [mut node_time, mut row_time, mut seal_time, mut checkpoint_time] = [Duration::ZERO; 4];
    let (mut written, mut node) = (0, 0u64);
    while written < steps {
        program.thread = (written * TESTS / steps) as u32;
        while program.frames.len() < BATCH_FRAMES {
            program.tick();
            program.call(program.thread, None, 0);
        }
        timed(&mut node_time, || {
            for (text, seen) in &program.numbers {
                let number = Node { shape: ShapeId(0), text, children: &[], cut_from: None, seen: *seen };
                writer.node(number);
                let children = [0, 2, 4].map(|back| ValueId(node.saturating_sub(back)));
                node = writer.node(Node { shape: ShapeId(1), text: "", children: &children, ..number }).0 + 1;
            }
        });
        timed(&mut row_time, || {
            for (frame, steps, changes) in &program.frames {
                writer.frame(*frame, steps, changes);
                written += steps.len() as u64;
            }
        });
        program.numbers.clear();
        program.frames.clear();
    }
    timed(&mut checkpoint_time, || writer.checkpoint());
    let run = timed(&mut seal_time, || writer.seal(Ending::default()))?;

    let counts = run.counts;
    let each = |time: Duration, count: u64| time.as_nanos() as f64 / count as f64;
    println!("{counts:?}");
    println!("a node:                  {:.1} ns", each(node_time, counts.values));
    println!("a frame with its rows:   {:.1} ns", each(row_time, counts.frames));
    println!("sealing, a frame:        {:.1} ns", each(seal_time, counts.frames));
    println!("all writing, an event:   {:.1} ns", each(node_time + row_time + seal_time, counts.events()));
    println!("a checkpoint:            {checkpoint_time:.1?}");
    println!("size, an event:          {:.2} bytes", run.bytes as f64 / counts.events() as f64);
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    if let Some(peak) = status.lines().find_map(|line| line.strip_prefix("VmHWM:")) {
        println!("peak memory:             {}", peak.trim());
    }
    Ok(())
}

fn history(recording: &Recording, id: FrameId) -> Result<()> {
    for segment in recording.segments(id)? {
        black_box(recording.read_steps(&segment)?);
        for change in recording.read_changes(&segment)? {
            black_box(recording.value(change.value)?.spell(200));
        }
    }
    Ok(())
}

fn report(what: &str, mut work: impl FnMut() -> Result<()>) -> Result<()> {
    let mut times = [Duration::ZERO; 100];
    times.iter_mut().try_for_each(|time| timed(time, &mut work))?;
    times.sort();
    println!("{what:<52} median {:.2?}, p95 {:.2?}", times[50], times[95]);
    Ok(())
}

fn read(store: &Store) -> Result<()> {
    let recording = store.recording(None)?;
    let mut rng = Rng::with_seed(2);
    let functions: Vec<_> = (0..FUNCTIONS).map(FunctionId).collect();
    let mut frames = Vec::new();
    while frames.len() < 200 {
        let calls = recording.calls(&[functions[rng.usize(..functions.len())]], None)?;
        if let Some(Call::Kept(id)) = calls.get(rng.u64(..=calls.total()))? {
            frames.push(id);
        }
    }
    let mut frame = || frames.pop().expect("enough frames");

    let open = || Store::open(store.dir())?.recording(None);
    report("opening the latest run", || open().map(drop))?;
    report("opening it, and one history with its values", || history(&*open()?, frame()))?;
    report("one history from an open run", || history(&recording, frame()))?;
    for count in [1, 10] {
        report(&format!("opening it, and 20 calls of {count} function(s)"), || {
            let recording = open()?;
            let calls = recording.calls(&functions[rng.usize(..functions.len() - count)..][..count], None)?;
            calls.forward(rng.u64(..=calls.total()))?.take(20).try_for_each(|call| call.map(drop))
        })?;
    }
    Ok(())
}
