//! The views that SQL users see. They join names onto the stored tables, which are in the schema `raw`.
//!
//! `across.rs` makes views over many runs of the same definitions. It needs each join to be `ON a.x = b.y`, and
//! uncomments what carries the run through a subquery.

use crate::read::Recording;
use crate::schema;

pub struct View {
    pub name: &'static str,
    /// Completes "one row for each ...".
    pub about: &'static str,
    pub columns: &'static [&'static str],
    pub(super) expressions: &'static [&'static str],
    pub(super) from: &'static str,
    /// That of the table in `from` which every row has.
    pub(super) alias: &'static str,
}

/// Each entry is a view's name, alias, description and `FROM`, then its columns. Several may share the columns.
macro_rules! views {
    ($($($name:ident $alias:ident, $about:literal, $from:expr);+ => $columns:tt)*) => {
        pub static VIEWS: &[View] = &[$($(view!($name, $alias, $about, $from, $columns),)+)*];
    };
}

macro_rules! view {
    ($name:ident, $alias:ident, $about:literal, $from:expr, { $($column:ident: $expression:literal,)* }) => {
        View {
            name: stringify!($name),
            about: $about,
            columns: &[$(stringify!($column)),*],
            expressions: &[$($expression),*],
            from: $from,
            alias: stringify!($alias),
        }
    };
}

macro_rules! changes_where {
    ($condition:literal) => {
        concat!(
            "raw.changes c JOIN raw.variables v ON v.id = c.variable ",
            "JOIN raw.functions fn ON fn.id = v.function WHERE ",
            $condition
        )
    };
}

views! {
    frames f, "recorded call",
    "raw.frames f JOIN raw.functions fn ON fn.id = f.function JOIN raw.files fi ON fi.id = fn.file
     JOIN raw.threads th ON th.id = f.thread LEFT JOIN raw.tests t ON t.id = f.test" => {
        id: "frame_id(f.id)",
        frame_number: "f.id",
        function: "fn.name",
        call: "f.call",
        file: "fi.path",
        line: "fn.line",
        test: "t.name",
        thread: "th.name",
        caller: "frame_id(f.caller)",
        caller_line: "nullif(f.caller_line, 0)",
        depth: "f.depth",
        steps: "f.steps",
        end_step: "f.end_step",
        outcome: "CASE f.outcome WHEN 0 THEN 'return' WHEN 1 THEN 'raise' ELSE 'unfinished' END",
        value: "value_text(f.value)",
        value_id: "nullif(f.value, -1)",
    }
    args c, "argument, captured variable or global at the start of a call",
    changes_where!("c.step = c.frame AND v.role NOT IN ('yield', 'raise')") => {
        frame: "frame_id(c.frame)",
        frame_number: "c.frame",
        function: "fn.name",
        name: "v.name",
        role: "v.role",
        type: "CASE v.type_name WHEN '' THEN value_type(c.value) ELSE v.type_name END",
        value: "value_text(c.value)",
        value_id: "c.value",
        object: "nullif(c.object, 0)",
    }
    steps s, "line that a call ran, call that it made, suspension, resumption or gap",
    "raw.steps s LEFT JOIN (
        SELECT /*p.run,*/ p.id, p.line, fn.name, fi.path FROM raw.points p
        JOIN raw.functions fn ON fn.id = p.function JOIN raw.files fi ON fi.id = p.file
     ) p ON p.id = s.point" => {
        frame: "frame_id(s.frame)",
        frame_number: "s.frame",
        step: "s.step",
        action: "CASE s.point WHEN -1 THEN 'call' WHEN -2 THEN 'suspend' WHEN -3 THEN 'resume'
                 WHEN -4 THEN 'gap' ELSE 'line' END",
        function: "p.name",
        file: "p.path",
        line: "p.line",
        callee: "CASE s.point WHEN -1 THEN frame_id(s.step) END",
    }
    changes c, "new value of a variable after a step",
    changes_where!("c.step <> c.frame AND v.role NOT IN ('yield', 'raise')") => {
        frame: "frame_id(c.frame)",
        frame_number: "c.frame",
        step: "c.step",
        function: "fn.name",
        name: "v.name",
        role: "v.role",
        type: "CASE v.type_name WHEN '' THEN value_type(c.value) ELSE v.type_name END",
        value: "value_text(c.value)",
        value_id: "c.value",
        object: "nullif(c.object, 0)",
        contended: "c.contended <> 0",
    }
    yields c, "value that a generator yielded",
    changes_where!("v.role = 'yield'");
    exceptions c, "arrival of an exception in a call, caught there or not",
    changes_where!("v.role = 'raise'") => {
        frame: "frame_id(c.frame)",
        frame_number: "c.frame",
        step: "c.step",
        function: "fn.name",
        type: "value_type(c.value)",
        value: "value_text(c.value)",
        value_id: "c.value",
        object: "nullif(c.object, 0)",
    }
    tests t, "test", "raw.tests t" => {
        name: "t.name",
        suite: "t.suite",
        status: "t.status",
        failure: "nullif(t.failure, '')",
        frame: "frame_id(t.frame)",
    }
    functions fn, "function that was ready to be recorded, called or not",
    "raw.functions fn JOIN raw.files fi ON fi.id = fn.file LEFT JOIN (
        SELECT /*run,*/ function, sum(kept) AS kept, sum(dropped) AS dropped FROM raw.call_counts GROUP BY ALL
     ) c ON c.function = fn.id" => {
        name: "fn.name",
        file: "fi.path",
        line: "fn.line",
        language: "fn.language",
        package: "nullif(fi.package, '')",
        calls: "coalesce(c.kept + c.dropped, 0)::BIGINT",
        dropped_calls: "coalesce(c.dropped, 0)::BIGINT",
    }
    lines c, "line that a test ran, whether or not its history was kept",
    "raw.coverage c JOIN raw.points p ON p.id = c.point JOIN raw.functions fn ON fn.id = p.function
     JOIN raw.files fi ON fi.id = p.file JOIN raw.threads th ON th.id = c.thread
     LEFT JOIN raw.tests t ON t.id = th.test GROUP BY ALL" => {
        test: "t.name",
        function: "fn.name",
        file: "fi.path",
        line: "p.line",
    }
    sources s, "line of source text",
    "(SELECT /*run,*/ file, unnest(texts) AS text, generate_subscripts(texts, 1) AS line FROM (
        SELECT /*run,*/ file, regexp_split_to_array(
            rtrim(ltrim(text, chr(65279)), chr(13) || chr(10)),
            CASE WHEN (/*run,*/ file) IN (SELECT /*run,*/ file FROM raw.functions WHERE language = 'python')
                THEN '\\r\\n?|\\n' ELSE '\\r?\\n' END
        ) AS texts FROM raw.sources WHERE readable = 1
     )) s JOIN raw.files fi ON fi.id = s.file" => {
        file: "fi.path",
        line: "s.line",
        text: "s.text",
    }
    value_nodes v, "stored value or part of one",
    "raw.values v JOIN raw.shapes s ON s.id = v.shape" => {
        value_id: "v.id",
        kind: "s.kind",
        type: "s.type_name",
        text: "v.text",
        value: "value_text(v.id)",
        cut_from: "nullif(v.cut_from, -1)",
        step: "v.seen",
    }
    output o, "piece of text that the program printed",
    "raw.output o JOIN raw.threads th ON th.id = o.thread LEFT JOIN raw.tests t ON t.id = th.test" => {
        step: "o.step",
        frame: "frame_id(o.frame)",
        test: "t.name",
        thread: "th.name",
        stream: "o.stream",
        text: "o.text",
    }
    threads th, "thread's work for one test",
    "raw.threads th JOIN raw.processes p ON p.id = th.process LEFT JOIN raw.tests t ON t.id = th.test" => {
        name: "th.name",
        test: "t.name",
        pid: "p.pid",
        program: "p.program",
        arguments: "p.arguments::JSON::VARCHAR[]",
        ending: "nullif(p.ending, '')",
    }
    dropped d, "stretch of a thread whose histories were not kept",
    "raw.dropped d JOIN raw.threads th ON th.id = d.thread LEFT JOIN raw.tests t ON t.id = th.test" => {
        test: "t.name",
        thread: "th.name",
        from_step: "d.from_step",
        to_step: "d.to_step",
        reason: "d.reason",
    }
    unrecorded u, "function that had no probes", "raw.unrecorded u" => {
        name: "u.name",
        package: "nullif(u.package, '')",
        reason: "u.reason",
    }
}

/// What it takes to show a recording to DuckDB, once it knows the `value_*` functions.
pub struct Setup {
    /// The statements that create the views.
    pub statements: String,
    /// The files that they read, as a list in SQL.
    pub files: String,
}

impl Setup {
    pub fn new(recording: &Recording) -> Self {
        let prefix = literal(&format!("{}-", recording.id()));
        let mut statements = format!(
            "CREATE SCHEMA raw; CREATE MACRO frame_id(n) AS CASE WHEN n >= 0 THEN {prefix} || n END;"
        );
        let mut all_files = Vec::new();
        for &schema in schema::ALL {
            let paths = recording.table(schema).paths();
            let files = Vec::from_iter(paths.map(|path| literal(&path.to_string_lossy())));
            let (name, list) = (schema.name, files.join(", "));
            statements += &format!("CREATE VIEW raw.\"{name}\" AS FROM read_parquet([{list}]);");
            all_files.extend(files);
        }
        for View { name, columns, expressions, from, .. } in VIEWS {
            let columns =
                expressions.iter().zip(*columns).map(|(value, name)| format!("{value} AS \"{name}\""));
            statements +=
                &format!("CREATE VIEW {name} AS SELECT {} FROM {from};", Vec::from_iter(columns).join(", "));
        }
        Self { statements, files: format!("[{}]", all_files.join(", ")) }
    }
}

/// A text as a constant of SQL.
pub fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}
