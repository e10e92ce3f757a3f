//! A call as a file for pytest.

mod build;
mod check;
mod imports;
mod signature;

use backstory_store::Value;
use backstory_store::model::{Function, Language, OutcomeKind, Role, Shape, ShapeKind};

use super::call::{Call, Input};
use super::{Doubts, Place, UnitTest, group, indented, refusal, test_name, unused_name};
use crate::Result;
use crate::run::Run;
use crate::value::{NOT_RECORDED, is_container};
use build::{Builder, is_plain, string};
use imports::{Imports, is_identifier, is_reserved};
use signature::{Passing, Signature};

/// The decorators that say how a method is reached, each with the attribute that holds the function.
const DESCRIPTORS: [(&str, &str); 7] = [
    ("staticmethod", ""),
    ("abstractmethod", ""),
    ("classmethod", ".__func__"),
    ("property", ".fget"),
    ("setter", ".fset"),
    ("deleter", ".fdel"),
    ("cached_property", ".func"),
];

/// A parameter, as a variable of the test.
struct Argument<'a> {
    local: String,
    passed: String,
    input: Option<&'a Input<'a>>,
}

pub(super) fn write<'a>(run: &'a Run<'a>, call: &'a Call<'a>) -> Result<UnitTest> {
    let (stored, function) = (&call.stored, run.function(call.stored.frame.function));
    let refuse = |why| refusal(run, stored, why);
    if function.name.ends_with('>') {
        return Err(refuse("it has no name by which a test could call it"));
    }
    let signature = signature(run, call)?.ok_or_else(|| refuse("its `def` is not in the recorded source"))?;
    let arguments = arguments(&signature, call);
    let imports = Imports::new(run, arguments.iter().map(|it| it.local.clone()).collect());
    let (module, own) = imports
        .split(function.file, &function.name)
        .ok_or_else(|| refuse("its module cannot be imported"))?;
    let is_class = |path: &str| imports.homes(path, ".<body>").iter().any(|home| home.0 == function.file);
    if !own.match_indices('.').all(|(at, _)| is_class(&own[..at])) {
        return Err(refuse("it is local to another function"));
    }
    let is_generator = run
        .recording
        .variables()?
        .iter()
        .any(|variable| variable.function == stored.frame.function && variable.role == Role::Yield)
        && (!signature.is_async || !call.yields.is_empty());
    if is_generator && signature.is_async {
        return Err(refuse("it is an asynchronous generator"));
    }

    let owner = own.rsplit_once('.').map(|(class, _)| (function.file, class));
    let mut builder = Builder {
        imports,
        doubts: Doubts::default(),
        owner,
        uses_rebuilt: false,
        made: Vec::new(),
        unmade: Vec::new(),
    };
    let mut lines = Vec::new();
    let patches = set_globals(&mut builder, call, module, &mut lines);
    bind(&mut builder, &arguments, &mut lines);
    let mut invocation = invocation(&mut builder, &signature, module, own, &arguments);
    if signature.is_async {
        invocation = format!("{}.run({invocation})", builder.imports.module("asyncio"));
    }
    let ran_to_end = if is_generator {
        drive(&mut builder, call, &invocation, &mut lines)
    } else {
        assert_outcome(&mut builder, call, &invocation, &mut lines);
        true
    };
    if ran_to_end {
        assert_changes(&mut builder, &arguments, &mut lines);
    }

    let name = format!("test_{}", test_name(run, stored));
    let has_holes = !builder.doubts.not_rebuilt.is_empty();
    if has_holes {
        builder.imports.module("pytest");
    }
    let mut parts = vec![builder.imports.statements()];
    parts.extend(builder.uses_rebuilt.then(|| include_str!("rebuilt.txt").to_owned()));
    parts.extend(has_holes.then(|| include_str!("unknown.txt").to_owned()));
    parts.push(format!("def {name}({}):\n{}", if patches { "monkeypatch" } else { "" }, indented(&lines)));
    let place = Place { file: format!("{}{name}.py", folder(run, call)?), new_file: true, before_line: None };
    Ok(UnitTest { name, place, comment: "#", code: parts.join("\n\n"), doubts: builder.doubts })
}

fn signature(run: &Run, call: &Call) -> Result<Option<Signature>> {
    /// No signature with its decorators is longer.
    const MOST_LINES: u32 = 2_000;
    let function = run.function(call.stored.frame.function);
    let mut source = String::new();
    for line in first_line(run, function)?..function.line.saturating_add(MOST_LINES) {
        let Some(line) = run.source_line(function.file, line)? else { break };
        source.extend([line, "\n"]);
    }
    Ok(Signature::parse(&source))
}

/// The line of a function's first decorator, or else of its `def`.
fn first_line(run: &Run, function: &Function) -> Result<u32> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let own = run.source_line(function.file, function.line)?.map_or(0, indent);
    let mut first = function.line;
    for number in (1..function.line).rev() {
        let line = run.source_line(function.file, number)?.unwrap_or_default();
        match line.trim_start().chars().next() {
            Some('@') if indent(line) == own => first = number,
            None | Some('#' | ')' | ']' | '}') => {}
            _ if indent(line) > own => {}
            _ => break,
        }
    }
    Ok(first)
}

/// Beside the recorded test, whose imports worked.
fn folder<'a>(run: &Run<'a>, call: &Call) -> Result<&'a str> {
    let path = call.test_function(run)?.map_or("", |test| run.path(test.file));
    Ok(&path[..path.rfind('/').map_or(0, |at| at + 1)])
}

fn arguments<'a>(signature: &Signature, call: &'a Call<'a>) -> Vec<Argument<'a>> {
    let argument = |(name, passing): &(String, Passing)| {
        let is_parameter = |it: &str| it != name && signature.parameters.iter().any(|other| other.0 == it);
        let local = unused_name(name, |it| is_reserved(it) || is_parameter(it));
        let passed = match passing {
            Passing::Position => local.clone(),
            Passing::Keyword => format!("{name}={local}"),
            Passing::Spread => format!("*{local}"),
            Passing::Keywords => format!("**{local}"),
        };
        Argument { local, passed, input: call.argument(name) }
    };
    signature.parameters.iter().map(argument).collect()
}

/// Gives the globals that hold plain data their recorded values. Says whether there were any.
fn set_globals(builder: &mut Builder, call: &Call, module: &str, lines: &mut Vec<String>) -> bool {
    let mut left_alone = Vec::new();
    for global in call.globals() {
        let name = global.variable.name.as_str();
        match &global.before {
            Some(value) if is_plain(value) && is_identifier(name) => {
                let parts = [builder.imports.module(module), string(name), builder.build(value, name)];
                lines.push(group("monkeypatch.setattr(", &parts, ")"));
            }
            Some(_) => left_alone.push(name),
            None => {}
        }
    }
    if !left_alone.is_empty() {
        let names = crate::text::listed(left_alone, 100);
        builder.doubts.note(format!("These globals are not set to their recorded values: {names}."));
    }
    !lines.is_empty()
}

fn bind(builder: &mut Builder, arguments: &[Argument], lines: &mut Vec<String>) {
    for (at, Argument { local, input, .. }) in arguments.iter().enumerate() {
        let object = |input: Option<&Input>| input.map(|it| it.object).filter(|&object| object != 0);
        let same =
            arguments[..at].iter().find(|it| object(it.input).is_some_and(|it| Some(it) == object(*input)));
        let code = match (same, input.and_then(|input| input.before.as_ref())) {
            (Some(earlier), _) => earlier.local.clone(),
            (None, Some(value)) => builder.build(value, local),
            (None, None) => builder.unknown(local, NOT_RECORDED),
        };
        lines.push(format!("{local} = {code}"));
    }
}

fn invocation(
    builder: &mut Builder,
    signature: &Signature,
    module: &str,
    own: &str,
    arguments: &[Argument],
) -> String {
    let passed: Vec<_> = arguments.iter().map(|it| it.passed.clone()).collect();
    let mut path = own.to_owned();
    if let Some((class, method)) = own.rsplit_once('.') {
        let bare_class = class.rsplit('.').next().unwrap_or(class).trim_start_matches('_');
        let is_private = method.starts_with("__") && !method.ends_with("__");
        let method = if is_private { format!("_{bare_class}{method}") } else { method.to_owned() };
        let receiver = arguments.first().filter(|it| it.passed == it.local);
        let class_of = |it: &Argument| Some(it.input?.before.as_ref()?.shape().type_name.clone());
        if let Some(receiver) = receiver.filter(|it| class_of(it).as_deref() == Some(class))
            && signature.decorators.is_empty()
            && !method.starts_with("__")
        {
            return group(&format!("{}.{method}(", receiver.local), &passed[1..], ")");
        }
        path = format!("{class}.{method}");
    }
    let mut callee = builder.imports.name(module, &path);
    callee.extend(DESCRIPTORS.iter().filter(|(name, _)| signature.has(name)).map(|(_, holder)| *holder));
    if own.ends_with(".__init_subclass__") || own.ends_with(".__class_getitem__") {
        callee += if signature.has("classmethod") { "" } else { ".__func__" };
    }
    let is_known = |decorator: &&String| DESCRIPTORS.iter().any(|(name, _)| name == *decorator);
    if let Some(other) = signature.decorators.iter().find(|decorator| !is_known(decorator)) {
        builder.doubts.note(format!("The call is of the function under @{other}, if `unwrap` can reach it."));
        callee = format!("{}.unwrap({callee})", builder.imports.module("inspect"));
    }
    group(&format!("{callee}("), &passed, ")")
}

fn assert_outcome(builder: &mut Builder, call: &Call, invocation: &str, lines: &mut Vec<String>) {
    let path = if call.stored.frame.outcome == OutcomeKind::Raise {
        let pytest = builder.imports.module("pytest");
        // A placeholder's failure is no `Exception`, and so is not taken for the recorded one.
        let class = call.outcome.as_ref().map_or("", |it| it.shape().type_name.as_str());
        let is_exit =
            matches!(class, "SystemExit" | "KeyboardInterrupt" | "GeneratorExit" | "CancelledError");
        let base = if is_exit { "BaseException" } else { "Exception" };
        lines
            .push(format!("with {pytest}.raises({base}) as raised:\n{}", indented(&[invocation.to_owned()])));
        "raised.value"
    } else {
        lines.push(format!("result = {invocation}"));
        "result"
    };
    match &call.outcome {
        Some(value) => builder.check(path, value, None, lines),
        None => builder.doubts.cannot_check(path, NOT_RECORDED),
    }
}

/// Takes from a generator what was taken in the recording. Says whether that was all.
fn drive(builder: &mut Builder, call: &Call, invocation: &str, lines: &mut Vec<String>) -> bool {
    builder.doubts.note("The generator is only iterated: nothing is sent or changed between its items.");
    let was_closed = call.outcome.as_ref().is_some_and(|it| it.shape().type_name == "GeneratorExit");
    let outcome = Some(call.stored.frame.outcome).filter(|_| !was_closed && !call.has_more_yields);
    let (islice, count) = (|it: &mut Builder| it.imports.name("itertools", "islice"), call.yields.len());
    match outcome {
        Some(OutcomeKind::Return) => lines.push(format!("result = list({invocation})")),
        _ => {
            lines.push(format!("generator = {invocation}"));
            lines.push(format!("result = list({}(generator, {count}))", islice(builder)));
        }
    }
    let (type_name, label, fields) = ("list".to_owned(), String::new(), Vec::new());
    let list = Shape { kind: ShapeKind::List, language: Language::Python, type_name, label, fields };
    builder.check("result", &Value::new(None, list.into(), "", call.yields.clone(), None), None, lines);
    if outcome == Some(OutcomeKind::Raise) {
        assert_outcome(builder, call, "next(generator)", lines);
    }
    if call.has_more_yields {
        builder.doubts.cannot_check("generator", &format!("what follows its first {count} items"));
    }
    matches!(outcome, Some(OutcomeKind::Return | OutcomeKind::Raise))
}

fn assert_changes(builder: &mut Builder, arguments: &[Argument], lines: &mut Vec<String>) {
    // The function gets a new tuple for `*args` and a new dict for `**options`.
    for Argument { local, input, .. } in arguments.iter().filter(|it| !it.passed.starts_with('*')) {
        let Some(Input { before: Some(before), after, .. }) = input else { continue };
        let is_mutable = is_container(before) || before.kind() == ShapeKind::Record;
        match after {
            Ok(after) => builder.check(local, after, Some(before), lines),
            Err(why) if is_mutable => builder.doubts.cannot_check(local, why),
            _ => {}
        }
    }
}
