//! Writes a recording by hand, as a recorder would.

use std::collections::{BTreeSet, HashMap};

use backstory_query::{Door, Error, QUESTIONS, Request};
use backstory_store::model::*;
use backstory_store::{Ending, RunInfo, RunWriter, Store};
use serde_json::Value as Json;
use tempfile::TempDir;

/// A value to be recorded.
#[derive(Clone, Debug, PartialEq)]
pub struct Data {
    kind: ShapeKind,
    type_name: String,
    label: String,
    fields: Vec<String>,
    text: String,
    pub children: Vec<Data>,
    cut_from: Option<u64>,
    object: u64,
}

pub fn data(kind: ShapeKind, type_name: &str, text: &str, children: impl IntoIterator<Item = Data>) -> Data {
    let (type_name, text, children) = (type_name.into(), text.into(), children.into_iter().collect());
    Data {
        kind,
        type_name,
        label: String::new(),
        fields: Vec::new(),
        text,
        children,
        cut_from: None,
        object: 0,
    }
}

pub fn int(number: impl ToString) -> Data {
    data(ShapeKind::Int, "u32", &number.to_string(), [])
}

pub fn string(text: &str) -> Data {
    data(ShapeKind::Str, "String", text, [])
}

pub fn list(items: impl IntoIterator<Item = Data>) -> Data {
    data(ShapeKind::List, "Vec<u32>", "", items)
}

pub fn ints(numbers: impl IntoIterator<Item = u32>) -> Data {
    list(numbers.into_iter().map(int))
}

pub fn set(numbers: impl IntoIterator<Item = u32>) -> Data {
    data(ShapeKind::Set, "HashSet<u32>", "", numbers.into_iter().map(int))
}

pub fn tuple(items: impl IntoIterator<Item = Data>) -> Data {
    data(ShapeKind::Tuple, "(A, B)", "", items)
}

pub fn map(entries: impl IntoIterator<Item = (Data, Data)>) -> Data {
    data(ShapeKind::Map, "HashMap<K, V>", "", entries.into_iter().flat_map(<[Data; 2]>::from))
}

pub fn record<const N: usize>(label: &str, fields: [(&str, Data); N]) -> Data {
    let names = fields.iter().map(|(name, _)| name.to_string()).collect();
    Data {
        label: label.into(),
        fields: names,
        ..data(ShapeKind::Record, label, "", fields.map(|(_, value)| value))
    }
}

pub fn some(inner: Data) -> Data {
    Data { label: "Some".into(), ..data(ShapeKind::Tuple, "Option<T>", "", [inner]) }
}

pub fn none() -> Data {
    Data { label: "None".into(), ..data(ShapeKind::Record, "Option<T>", "", []) }
}

pub fn locked(inner: Data) -> Data {
    data(ShapeKind::Shared, "Mutex<T>", "", [inner])
}

pub fn omitted() -> Data {
    data(ShapeKind::Omitted, "T", "", [])
}

pub fn moved() -> Data {
    data(ShapeKind::Missing, "T", MOVED, [])
}

impl Data {
    pub fn cut_from(self, length: u64) -> Self {
        Self { cut_from: Some(length), ..self }
    }

    pub fn labelled(self, label: &str) -> Self {
        Self { type_name: label.into(), label: label.into(), ..self }
    }

    /// Gives it an identity.
    pub fn object(self, object: u64) -> Self {
        Self { object, ..self }
    }
}

struct Open {
    frame: Frame,
    scope: Vec<(String, VariableId)>,
    /// The latest step that is no call.
    latest: Step,
    line: u32,
    lines: BTreeSet<u32>,
    steps: Vec<StepRow>,
    changes: Vec<Change>,
}

pub struct Tape {
    folder: TempDir,
    pub writer: RunWriter,
    /// Small, so that every test crosses the ends of segments.
    pub segment_steps: usize,
    /// The type of the variables that are bound from now on.
    pub declared_type: Option<&'static str>,
    language: Language,
    file: FileId,
    pub thread: ThreadId,
    test: Option<TestId>,
    clock: u64,
    stack: Vec<Open>,
    functions: HashMap<Function, FunctionId>,
    variables: HashMap<Variable, VariableId>,
    points: HashMap<Point, PointId>,
    shapes: HashMap<Shape, ShapeId>,
    paths: HashMap<(FunctionId, Vec<u32>), PathId>,
}

impl Tape {
    pub fn new(source: &str) -> Self {
        Self::of(Language::Rust, "src/lib.rs", ["cargo", "test"], source)
    }

    pub fn python(source: &str) -> Self {
        Self::of(Language::Python, "app.py", ["pytest", "-q"], source)
    }

    pub fn java(source: &str) -> Self {
        Self::of(Language::Java, "App.java", ["mvn", "test"], source)
    }

    fn of(language: Language, path: &str, command: [&str; 2], source: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let command = command.map(Into::into).into();
        let mut writer =
            Store::open(folder.path()).unwrap().begin(RunInfo { command, ..RunInfo::default() }).unwrap();
        let file = writer.file(SourceFile { path: path.into(), package: None, text: Some(source.into()) });
        let process = writer.process(Process::default());
        let thread = writer.thread(Thread { process, name: "main".into(), test: None, parent: None });
        Self {
            folder,
            writer,
            segment_steps: 7,
            declared_type: None,
            language,
            file,
            thread,
            test: None,
            clock: 0,
            stack: Vec::new(),
            functions: HashMap::new(),
            variables: HashMap::new(),
            points: HashMap::new(),
            shapes: HashMap::new(),
            paths: HashMap::new(),
        }
    }

    /// What follows belongs to this test.
    pub fn test(&mut self, name: &str, failure: Option<&str>) -> &mut Self {
        let status = if failure.is_some() { TestStatus::Failed } else { TestStatus::Passed };
        let (suite, failure) = ("shop".into(), failure.map(Into::into));
        self.test = Some(self.writer.test(Test { name: name.into(), suite, status, failure, frame: None }));
        self.thread = self.spawn(name);
        self
    }

    pub fn spawn(&mut self, name: &str) -> ThreadId {
        self.writer.thread(Thread { process: ProcessId(0), name: name.into(), test: self.test, parent: None })
    }

    pub fn function(&mut self, name: &str, line: u32) -> FunctionId {
        let function = Function { name: name.into(), file: self.file, line, language: self.language };
        *self.functions.entry(function.clone()).or_insert_with(|| self.writer.function(function))
    }

    fn variable(&mut self, function: FunctionId, name: &str, role: Role, line: u32) -> VariableId {
        let type_name = self.declared_type.map(Into::into);
        let variable = Variable { function, name: name.into(), type_name, role, line };
        *self.variables.entry(variable.clone()).or_insert_with(|| self.writer.variable(variable))
    }

    fn point(
        &mut self,
        function: FunctionId,
        kind: PointKind,
        line: u32,
        variables: Vec<VariableId>,
    ) -> PointId {
        let point = Point { function, kind, file: self.file, line, variables };
        *self.points.entry(point.clone()).or_insert_with(|| self.writer.point(point))
    }

    /// Nothing is interned, so equal values have different ids.
    fn value(&mut self, data: &Data) -> ValueId {
        let children: Vec<_> = data.children.iter().map(|child| self.value(child)).collect();
        let Data { kind, type_name, label, fields, text, cut_from, .. } = data.clone();
        let shape = Shape { kind, language: self.language, type_name, label, fields };
        let shape = *self.shapes.entry(shape.clone()).or_insert_with(|| self.writer.shape(shape));
        self.writer.node(Node { shape, text: &text, children: &children, cut_from, seen: Step(self.clock) })
    }

    fn top(&mut self) -> &mut Open {
        self.stack.last_mut().unwrap()
    }

    pub fn now(&self) -> u64 {
        self.clock
    }

    pub fn step(&mut self, action: Action) -> &mut Self {
        self.clock += 1;
        let (step, open) = (Step(self.clock), self.stack.last_mut().unwrap());
        if action != Action::Call {
            if open.steps.len() >= self.segment_steps {
                self.writer.segment(open.frame.id, self.thread, &open.steps, &open.changes);
                (open.steps, open.changes) = Default::default();
            }
            open.latest = step;
        }
        open.steps.push(StepRow { step, action });
        self
    }

    pub fn call(&mut self, name: &str, line: u32, args: &[(&str, Data)]) -> &mut Self {
        let inputs: Vec<_> =
            args.iter().map(|(name, value)| (*name, Role::Argument, Some(value.clone()))).collect();
        self.call_with(name, line, &inputs)
    }

    pub fn call_with(&mut self, name: &str, line: u32, inputs: &[(&str, Role, Option<Data>)]) -> &mut Self {
        let caller = self.stack.last().map(|open| (open.frame.id, open.line));
        match caller {
            Some(_) => _ = self.step(Action::Call),
            None => self.clock += 1,
        }
        let (id, function) = (FrameId(self.clock), self.function(name, line));
        let scope: Vec<_> = inputs
            .iter()
            .map(|(name, role, _)| (name.to_string(), self.variable(function, name, *role, line)))
            .collect();
        let frame = Frame {
            id,
            function,
            entry: self.point(function, PointKind::Entry, line, scope.iter().map(|(_, id)| *id).collect()),
            thread: self.thread,
            caller: caller.map(|(id, _)| id),
            caller_line: caller.map_or(0, |(_, line)| line),
            depth: self.stack.len() as u32,
            end: id.step(),
            outcome: OutcomeKind::Unfinished,
            value: None,
            path: PathId(0),
        };
        if let Some(test) = self.test {
            self.writer.test_mut(test).frame.get_or_insert(id);
        }
        let (lines, steps, changes) = Default::default();
        self.stack.push(Open { frame, scope, latest: id.step(), line, lines, steps, changes });
        for (name, _, value) in inputs {
            value.iter().for_each(|value| _ = self.set(name, value.clone()));
        }
        self
    }

    /// Begins a task that `line` of the current frame spawned earlier. It is none of that frame's steps.
    pub fn task(&mut self, name: &str, line: u32) -> &mut Self {
        self.call(name, 1, &[]).top().frame.caller_line = line;
        self.stack.iter_mut().nth_back(1).unwrap().steps.pop();
        self
    }

    /// Makes the current frame a task of `spawner`, though another frame's line began it.
    pub fn spawned_by(&mut self, spawner: u64) -> &mut Self {
        self.top().frame.caller = Some(FrameId(spawner));
        self
    }

    fn visit(&mut self, kind: PointKind, line: u32) -> &mut Self {
        let open = self.top();
        open.line = line;
        open.lines.insert(line);
        let (function, scope) = (open.frame.function, open.scope.iter().map(|(_, id)| *id).collect());
        let point = self.point(function, kind, line, scope);
        self.writer.lines_run(self.thread, &[point]);
        self.step(Action::Visit(point))
    }

    pub fn line(&mut self, line: u32) -> &mut Self {
        self.visit(PointKind::Line, line)
    }

    /// The line that begins a pass of a loop.
    pub fn pass(&mut self, line: u32) -> &mut Self {
        self.visit(PointKind::Loop, line)
    }

    /// `let name = value`
    pub fn bind(&mut self, name: &str, value: Data) -> &mut Self {
        let (function, line) = (self.top().frame.function, self.top().line);
        let variable = self.variable(function, name, Role::Local, line);
        self.top().scope.push((name.into(), variable));
        self.set(name, value)
    }

    /// Ends the scope of the latest binding.
    pub fn unbind(&mut self) -> &mut Self {
        self.top().scope.pop();
        self
    }

    pub fn set(&mut self, name: &str, value: Data) -> &mut Self {
        let variable = self.top().scope.iter().rfind(|(bound, _)| bound == name).unwrap().1;
        self.change(variable, &value)
    }

    fn change(&mut self, variable: VariableId, data: &Data) -> &mut Self {
        let (value, open) = (self.value(data), self.top());
        open.changes.push(Change {
            step: open.latest,
            variable,
            value,
            object: data.object,
            contended: false,
        });
        self
    }

    /// Another thread ran while the latest change was made.
    pub fn contended(&mut self) -> &mut Self {
        self.top().changes.last_mut().unwrap().contended = true;
        self
    }

    /// Yields, and is suspended.
    pub fn yields(&mut self, value: Data) -> &mut Self {
        let function = self.top().frame.function;
        let variable = self.variable(function, "yield", Role::Yield, 0);
        self.change(variable, &value).step(Action::Suspend)
    }

    pub fn resume(&mut self) -> &mut Self {
        self.step(Action::Resume)
    }

    /// An exception arrives in the frame.
    pub fn raises(&mut self, exception: &Data) -> &mut Self {
        let function = self.top().frame.function;
        let variable = self.variable(function, "raise", Role::Raise, 0);
        self.change(variable, exception)
    }

    pub fn fail(&mut self, exception: &Data) -> &mut Self {
        self.end(OutcomeKind::Raise, Some(exception.clone()))
    }

    /// Lets the caller take its steps in `meanwhile`, while the frame is suspended.
    pub fn parked(&mut self, meanwhile: impl FnOnce(&mut Self)) -> &mut Self {
        let open = self.stack.pop().unwrap();
        meanwhile(self);
        self.stack.push(open);
        self
    }

    pub fn print(&mut self, text: &str) -> &mut Self {
        self.clock += 1;
        let (thread, step, frame) = (self.thread, Step(self.clock), Some(self.top().frame.id));
        self.writer.output(Output { thread, step, frame, stream: "stdout".into(), text: text.into() });
        self
    }

    /// Drops the next thousand steps, and with them so many calls of a function.
    pub fn drop_calls(&mut self, reason: DropReason, function: FunctionId, calls: u64) -> &mut Self {
        if !self.stack.is_empty() {
            self.step(Action::Gap);
        }
        let (from, to) = (Step(self.clock), Step(self.clock + 1_000));
        self.clock = to.0;
        self.writer.dropped(Dropped {
            thread: self.thread,
            from,
            to,
            reason,
            calls: vec![(function, calls)],
        });
        self
    }

    pub fn end(&mut self, outcome: OutcomeKind, value: Option<Data>) -> &mut Self {
        let Open { frame, lines, steps, changes, .. } = self.stack.pop().unwrap();
        let lines = Vec::from_iter(lines);
        let path = self.paths.entry((frame.function, lines.clone()));
        let path = *path.or_insert_with(|| self.writer.path(frame.function, &lines));
        let value = value.map(|value| self.value(&value));
        self.writer.frame(Frame { end: Step(self.clock), outcome, value, path, ..frame }, &steps, &changes);
        self
    }

    pub fn give(&mut self, value: Data) -> &mut Self {
        self.end(OutcomeKind::Return, Some(value))
    }

    pub fn done(&mut self) -> &mut Self {
        self.end(OutcomeKind::Return, None)
    }

    pub fn seal(self) -> Asker {
        self.seal_with(Ending { exit: Some(0), complete: true })
    }

    /// Ends as a recorder that is killed does.
    pub fn abandon(mut self) -> Asker {
        self.writer.checkpoint();
        let run = self.writer.id().to_owned();
        drop(self.writer);
        Asker { store: Store::open(self.folder.path()).unwrap(), _folder: self.folder, run }
    }

    pub fn seal_with(self, ending: Ending) -> Asker {
        let run = self.writer.seal(ending).unwrap().id;
        Asker { store: Store::open(self.folder.path()).unwrap(), _folder: self.folder, run }
    }
}

/// Asks by URL, as a reply's links do.
pub struct Asker {
    _folder: TempDir,
    pub store: Store,
    pub run: String,
}

impl Asker {
    /// `RUN` in `url` stands for the run's id.
    pub fn ask(&self, door: Door, url: &str) -> Result<String, Error> {
        let url = url.replace("RUN", &self.run);
        let (path, query) = url.split_once('?').unwrap_or((&url, ""));
        let id = path.strip_prefix("/frames/").map(|rest| rest.split('/').next().unwrap());
        let route =
            id.map_or(path.to_owned(), |id| path.replacen(&format!("/frames/{id}"), "/frames/{id}", 1));
        let question = QUESTIONS.iter().find(|question| question.route == route).unwrap();
        let decode =
            |text: &str| percent_encoding::percent_decode_str(text).decode_utf8().unwrap().into_owned();
        let params = query.split('&').filter_map(|pair| pair.split_once('=')).chain(id.map(|id| ("id", id)));
        Request::new(question, door, params.map(|(name, value)| (name.to_owned(), decode(value))))?
            .answer(&self.store)
    }

    /// Moves another recording's run into this one's store, and gives its id.
    pub fn adopt(&self, other: Self) -> String {
        let from = other.store.recording(None).unwrap().dir().to_owned();
        let own = self.store.recording(Some(&self.run)).unwrap();
        std::fs::rename(from, own.dir().with_file_name(&other.run)).unwrap();
        other.run
    }

    pub fn json(&self, url: &str) -> Json {
        let body = self.ask(Door::Http, url).unwrap_or_else(|error| panic!("{url}: {}", error.json()));
        serde_json::from_str(&body).unwrap()
    }

    pub fn problem(&self, url: &str) -> Json {
        serde_json::from_str(&self.ask(Door::Http, url).unwrap_err().json()).unwrap()
    }

    /// What a terminal shows, with a fixed id for the run.
    pub fn text(&self, url: &str) -> String {
        self.ask(Door::Terminal, url).unwrap_or_else(|error| error.text()).replace(&self.run, "k7q2m")
    }
}

pub fn transcript(run: &Asker, urls: &[&str]) -> String {
    urls.iter().map(|url| format!("$ {url}\n{}\n", run.text(url))).collect()
}

pub fn items(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

/// A value's text, or its reason for having none.
pub fn spelled(value: &Json) -> String {
    value["text"].as_str().map_or_else(|| format!("<{}>", value["missing"].as_str().unwrap()), str::to_owned)
}
