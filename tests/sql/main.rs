//! SQL through the real `backstory-sql`, on a run that is written by hand.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use backstory_store::model::*;
use backstory_store::sql::{Engine, Limits, Rows, VIEWS};
use backstory_store::{Ending, Error, ErrorKind, Recording, RunInfo, Store};
use serde_json::json;

struct Fixture {
    dir: tempfile::TempDir,
    recording: Arc<Recording>,
    engine: Engine,
}

/// `total(cart)` sets `sum`, calls itself and returns; the inner call never ends.
fn fixture() -> Fixture {
    let dir = tempfile::Builder::new().prefix("it's [a] *store").tempdir().unwrap();
    let store = Store::open(dir.path()).unwrap();
    let mut w = store.begin(RunInfo::default()).unwrap();
    let language = Language::Rust;
    let text = Some("\u{feff}fn total(cart: &Cart) {\r\n    let sum = 90;\r\n".into());
    let file = w.file(SourceFile { path: "src/cart.rs".into(), package: None, text });
    let function = w.function(Function { name: "shop::total".into(), file, line: 1, language });
    let variables = [
        ("cart", Some("&Cart".into()), Role::Argument),
        ("sum", None, Role::Local),
        ("yield", None, Role::Yield),
        ("raise", None, Role::Raise),
    ];
    let [cart, sum, yielded, raised] = variables.map(|(name, type_name, role)| {
        w.variable(Variable { function, name: name.into(), type_name, role, line: 1 })
    });
    let [entry, point] = [(PointKind::Entry, 1), (PointKind::Line, 2)]
        .map(|(kind, line)| w.point(Point { function, kind, file, line, variables: vec![cart, sum] }));

    let mut node = |kind, name: &str, fields: &[&str], text, children: &[ValueId]| {
        let fields = fields.iter().map(|field| field.to_string()).collect();
        let shape = w.shape(Shape { kind, language, type_name: name.into(), label: name.into(), fields });
        w.node(Node { shape, text, children, cut_from: None, seen: Step(10) })
    };
    let ninety = node(ShapeKind::Int, "u32", &[], "90", &[]);
    let owner = node(ShapeKind::Str, "String", &[], "ann\n", &[]);
    let prices = node(ShapeKind::List, "Vec<u32>", &[], "", &[ninety, ninety]);
    let whole = node(ShapeKind::Record, "Cart", &["owner", "prices"], "", &[owner, prices]);

    let id = FrameId(10);
    let (status, failure) = (TestStatus::Failed, Some("90 != 81".into()));
    let test =
        w.test(Test { name: "discount".into(), suite: "shop".into(), status, failure, frame: Some(id) });
    let process = w.process(Process { pid: 7, arguments: vec!["a \"b\"".into()], ..Process::default() });
    let thread = w.thread(Thread { process, name: "main".into(), test: Some(test), parent: None });
    let (path, end, outcome) = (w.path(function, &[2]), Step(13), OutcomeKind::Return);
    let value = Some(ninety);
    let outer = Frame {
        id,
        function,
        entry,
        thread,
        caller: None,
        caller_line: 0,
        depth: 0,
        end,
        outcome,
        value,
        path,
    };
    let steps =
        [(11, Action::Visit(point)), (12, Action::Call)].map(|(n, action)| StepRow { step: Step(n), action });
    let changes = [(10, cart, whole), (10, raised, whole), (11, sum, ninety), (11, yielded, ninety)].map(
        |(step, variable, value)| Change {
            step: Step(step),
            variable,
            value,
            object: 0,
            contended: variable == sum,
        },
    );
    w.frame(outer, &steps, &changes);
    let (outcome, caller) = (OutcomeKind::Unfinished, Some(id));
    w.frame(
        Frame { id: FrameId(12), caller, caller_line: 2, depth: 1, outcome, value: None, ..outer },
        &[],
        &[],
    );
    let (from, to, reason) = (Step(20), Step(30), DropReason::SizeLimit);
    w.dropped(Dropped { thread, from, to, reason, calls: vec![(function, 5)] });
    w.output(Output { thread, step: Step(14), frame: None, stream: "stdout".into(), text: "hi".into() });
    w.lines_run(thread, &[point, point]);
    w.seal(Ending::default()).unwrap();

    let engine = Engine::at(Path::new(env!("CARGO_BIN_EXE_backstory-sql"))).unwrap();
    Fixture { dir, recording: store.recording(None).unwrap(), engine }
}

impl Fixture {
    fn within(&self, limits: Limits, sql: &str) -> Result<Rows, Error> {
        self.engine.run(&self.recording, sql, &limits)
    }

    /// The rows, with `RUN` in place of the run's id.
    fn rows(&self, sql: &str) -> serde_json::Value {
        let rows = json!(self.within(Limits::default(), sql).unwrap().rows).to_string();
        rows.replace(self.recording.id(), "RUN").parse().unwrap()
    }

    fn refusal(&self, limits: Limits, sql: &str) -> Error {
        let error = self.within(limits, sql).expect_err(sql);
        assert_eq!(error.kind, ErrorKind::Invalid, "{sql}: {error}");
        error
    }
}

#[test]
fn every_view_shows_the_run() {
    let cart = r#"Cart { owner: "ann\n", prices: [90, 90] }"#;
    let (total, file) = ("shop::total", "src/cart.rs");
    let expected = json!({
        "frames": [
            ["RUN-10", 10, total, 1, file, 1, "discount", "main", null, null, 0, 2, 13, "return", "90", 0],
            ["RUN-12", 12, total, 2, file, 1, "discount", "main", "RUN-10", 2, 1, 0, 13, "unfinished", null, null],
        ],
        "args": [["RUN-10", 10, total, "cart", "argument", "&Cart", cart, 3, null]],
        "steps": [
            ["RUN-10", 10, 11, "line", total, file, 2, null],
            ["RUN-10", 10, 12, "call", null, null, null, "RUN-12"],
        ],
        "changes": [["RUN-10", 10, 11, total, "sum", "local", "u32", "90", 0, null, true]],
        "yields": [["RUN-10", 10, 11, total, "u32", "90", 0, null]],
        "exceptions": [["RUN-10", 10, 10, total, "Cart", cart, 3, null]],
        "tests": [["discount", "shop", "failed", "90 != 81", "RUN-10"]],
        "functions": [[total, file, 1, "rust", null, 7, 5]],
        "lines": [["discount", total, file, 2]],
        "sources": [[file, 1, "fn total(cart: &Cart) {"], [file, 2, "    let sum = 90;"]],
        "value_nodes": [
            [0, "int", "u32", "90", "90", null, 10],
            [1, "str", "String", "ann\n", "\"ann\\n\"", null, 10],
            [2, "list", "Vec<u32>", "", "[90, 90]", null, 10],
            [3, "record", "Cart", "", cart, null, 10],
        ],
        "output": [[14, null, "discount", "main", "stdout", "hi"]],
        "threads": [["main", "discount", 7, "", ["a \"b\""], null]],
        "dropped": [["discount", "main", 20, 30, "size_limit"]],
        "unrecorded": [],
    });
    let fixture = fixture();
    let manual = include_str!("../../docs/sql.md");
    for view in VIEWS {
        let rows =
            fixture.rows(&format!("SELECT {} FROM {} ORDER BY ALL", view.columns.join(", "), view.name));
        assert_eq!(rows, expected[view.name], "{}", view.name);
        let entry = format!("| `{}` | {} | {} |", view.name, view.about, view.columns.join(", "));
        assert!(manual.contains(&entry), "docs/sql.md lacks {entry}");
    }
}

/// The store encodes its own pages, and DuckDB shares no code with the store's reader.
#[test]
fn lines_end_where_their_language_ends_them() {
    let mut fixture = fixture();
    let store = Store::open(fixture.dir.path()).unwrap();
    let mut w = store.begin(RunInfo::default()).unwrap();
    for (path, language) in [("a.py", Language::Python), ("b.rs", Language::Rust)] {
        let text = Some("a\r\n\u{c}\nb\rc\n".into());
        let file = w.file(SourceFile { path: path.into(), package: None, text });
        w.function(Function { name: "f".into(), file, line: 1, language });
    }
    w.seal(Ending::default()).unwrap();
    fixture.recording = store.recording(None).unwrap();
    let rows = fixture.rows("SELECT list(text ORDER BY line) FROM sources GROUP BY file ORDER BY file");
    assert_eq!(rows, json!([[["a", "\u{c}", "b", "c"]], [["a", "\u{c}", "b\rc"]]]));
}

#[test]
fn duckdb_decodes_numbers_of_every_width() {
    let mut fixture = fixture();
    let store = Store::open(fixture.dir.path()).unwrap();
    let mut w = store.begin(RunInfo::default()).unwrap();
    let objects =
        (0..20_000u64).map(|n| n.wrapping_pow(2).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (n / 200 % 64));
    let change = |object| Change {
        step: Step(1),
        variable: VariableId(0),
        value: ValueId(0),
        object,
        contended: false,
    };
    w.segment(FrameId(1), ThreadId(0), &[], &Vec::from_iter(objects.clone().map(change)));
    w.seal(Ending::default()).unwrap();
    fixture.recording = store.recording(None).unwrap();

    let all = Limits { max_rows: usize::MAX, ..Limits::default() };
    let decoded = fixture.within(all, "SELECT object FROM raw.changes").unwrap().rows.concat();
    assert!(decoded.into_iter().eq(objects.map(|object| json!(object as i64))));
}

#[test]
fn the_examples_in_the_manual_run() {
    let fixture = fixture();
    let examples = Vec::from_iter(include_str!("../../docs/sql.md").split("```sql").skip(1));
    assert!(!examples.is_empty());
    for example in examples {
        fixture.rows(example.split("```").next().unwrap());
    }
}

#[test]
fn parts_of_values_can_be_reached() {
    let sql = "SELECT value_text(value_field(value_id, 'owner')), value_field(value_id, 'nothing'),
                      value_type(value_children(value_field(value_id, 'prices'))[2]), value_text(99) FROM args";
    assert_eq!(fixture().rows(sql), json!([["\"ann\\n\"", null, "u32", null]]));
}

#[test]
fn results_keep_their_names_and_types_and_admit_a_cut() {
    let fixture = fixture();
    let sql = "\u{feff}SELECT 1.5 AS a, 'nan'::DOUBLE AS \"b c\", 10::HUGEINT ** 2 > 1,\r\n\
               (1::HUGEINT << 100) AS d, {'k': [1]} AS e; -- the end";
    let answer = fixture.within(Limits::default(), sql).unwrap();
    assert_eq!(answer.columns[..2], ["a", "b c"]);
    assert_eq!(json!(answer.rows), json!([[1.5, "NaN", true, (1u128 << 100).to_string(), {"k": [1]}]]));

    let limited =
        |limits, sql| fixture.within(limits, sql).map(|rows| (rows.rows.len(), rows.truncated)).unwrap();
    let three = Limits { max_rows: 3, ..Limits::default() };
    assert_eq!(limited(three, "FROM range(3)"), (3, false));
    assert_eq!(limited(three, "FROM range(1000000000000)"), (3, true));
    assert_eq!(
        limited(Limits { max_bytes: 250, ..three }, "SELECT repeat('x', 100) FROM range(3)"),
        (2, true)
    );
    assert!(fixture.engine.version().unwrap().starts_with('v'));
}

#[test]
fn mistakes_say_what_there_is() {
    let fixture = fixture();
    for (sql, cause) in
        [("SELEC 1", "syntax"), ("FROM farmes", "farmes"), ("SELECT fn FROM frames", "fn"), (" ", "0")]
    {
        let error = fixture.refusal(Limits::default(), sql);
        assert!(
            error.detail.contains(cause) && !error.detail.contains("query(") && error.hint.contains("frames"),
            "{error:?}"
        );
    }
    assert_eq!(fixture.rows("DESCRIBE frames")[0][0], "id");
}

#[test]
fn nothing_is_written_and_only_the_run_is_read() {
    let fixture = fixture();
    let table = format!("{}/frames-00000.parquet", fixture.recording.id());
    let outside = tempfile::tempdir().unwrap();
    let (private, new) = (outside.path().join("private.csv"), outside.path().join("new"));
    fs::write(&private, "private").unwrap();
    let (private, new) = (private.display(), new.display());
    for sql in [
        format!("COPY (SELECT 1) TO '{table}' (FORMAT parquet, USE_TMP_FILE false)"),
        format!("COPY (SELECT 1) TO '{table}' (FORMAT parquet, USE_TMP_FILE false); SELECT 1"),
        format!("SELECT 1); COPY (SELECT 1) TO '{new}'; SELECT (1"),
        format!("FROM read_text('{private}')"),
        format!("FROM '{private}'"),
        format!("FROM glob('{}/*')", outside.path().display()),
        format!("ATTACH '{new}'"),
        "DROP VIEW frames".into(),
        "SET enable_external_access = true".into(),
    ] {
        fixture.refusal(Limits::default(), &sql);
    }
    fixture.recording.verify().unwrap();
    assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 1);
}

#[test]
fn a_query_that_takes_too_much_is_stopped() {
    let fixture = fixture();
    let brief = Limits { deadline: Duration::from_millis(700), ..Limits::default() };
    assert!(
        fixture
            .refusal(brief, "SELECT sum(hash(range)) FROM range(1000000000000)")
            .detail
            .contains("0.7 seconds")
    );

    let small = Limits { memory_bytes: 128 << 20, ..Limits::default() };
    fixture.within(small, "FROM frames").unwrap();
    for sql in [
        "SELECT list(range) FROM range(100000000)",
        "SELECT length(repeat('x', 1000000000 + range)) FROM range(1)",
    ] {
        assert!(fixture.refusal(small, sql).detail.contains("memory"), "{sql}");
    }
}

#[test]
fn a_damaged_run_or_installation_is_named() {
    let fixture = fixture();
    fs::write(fixture.recording.dir().join("steps-00000.parquet"), "").unwrap();
    assert_eq!(fixture.within(Limits::default(), "FROM frames").unwrap_err().kind, ErrorKind::Damaged);
    let error = Engine::at(&fixture.dir.path().join("backstory-sql")).err().unwrap();
    assert!(error.kind == ErrorKind::Unavailable && error.hint.contains("install"));
}

#[test]
fn a_run_that_is_removed_meanwhile_is_not_called_damaged() {
    let Fixture { dir, recording, engine } = fixture();
    Store::open(dir.path()).unwrap().remove(recording.id()).unwrap();
    let error = engine.run(&recording, "SELECT * FROM frames", &Limits::default()).unwrap_err();
    assert_eq!(
        (error.kind, error.detail),
        (ErrorKind::NotFound, format!("run {} has been removed", recording.id()))
    );
}
