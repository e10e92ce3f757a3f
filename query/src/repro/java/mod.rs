//! A call as a class for JUnit 5.
//!
//! The test lies in the function's package. It names what it is sure to see there, and reaches the rest by
//! reflection, so that it compiles whatever is private.

mod build;
mod check;
mod names;

use backstory_store::Value;
use backstory_store::model::{OutcomeKind, Role, ShapeKind};

use super::call::{Call, Input};
use super::{Doubts, Place, UnitTest, indented, refusal, test_name, unused_name};
use crate::Result;
use crate::receiver::THIS;
use crate::run::Run;
use crate::value::{NOT_RECORDED, is_container};
use build::{Builder, group, string};
use check::Part;
use names::{Names, class_of, split};

const HELPERS: &str = include_str!("helpers.txt");
const ASSERTIONS: [&str; 4] = ["assertEquals", "assertNull", "assertThrows", "assertTrue"];
const USUAL_FOLDER: &str = "src/test/java/";
/// The test's own variables, and the packages that a variable would hide.
const RESERVED: [&str; 7] = ["result", "thrown", "java", "javax", "org", "com", THIS];

/// A parameter or the receiver, as a variable of the test.
struct Argument<'a> {
    local: String,
    input: &'a Input<'a>,
    /// `None` where the test cannot name the type.
    declared: Option<String>,
}

pub(super) fn write<'a>(run: &'a Run<'a>, call: &'a Call<'a>) -> Result<UnitTest> {
    let (stored, function) = (&call.stored, run.function(call.stored.frame.function));
    let method = split(&function.name).1;
    let is_constructor = method == "<init>";
    if method.ends_with('>') && !is_constructor {
        return Err(refusal(run, stored, "it has no name by which a test could call it"));
    }
    let class = class_of(&function.name, run.path(function.file));
    let names = Names::new(run, &class, function.file)?;
    if is_constructor && !can_be_made(run, &class, &names)? {
        return Err(refusal(run, stored, "it makes an enum's constant, or a part of another object"));
    }
    let mut builder =
        Builder { names, doubts: Doubts::default(), is_loose: false, unmade: Vec::new(), made: Vec::new() };
    let arguments = arguments(&mut builder.names, call, &class, is_constructor);
    let mut lines = Vec::new();
    let statics = set_statics(&mut builder, call, &class, &mut lines);
    bind(&mut builder, &arguments, &mut lines);
    note_override(run, &mut builder, call, &class, method);
    let invocation = invocation(&mut builder.names, &class, method, &arguments);
    assert_outcome(&mut builder, call, &invocation, is_constructor, &mut lines);
    let locals = arguments.iter().map(|it| (Part::named(&it.local), it.input));
    locals.chain(statics).for_each(|(part, input)| assert_change(&mut builder, &part, input, &mut lines));

    let words = test_name(run, stored);
    let name = words.split('_').flat_map(capitalised).collect::<String>() + "Test";
    let test = format!("@Test\nvoid {words}() throws Throwable {{\n{}}}", indented(&lines));
    let package = builder.names.package.split('.').filter(|it| !it.is_empty()).flat_map(|it| [it, "/"]);
    let file = format!("{}{}{name}.java", folder(run, call)?, package.collect::<String>());
    let code = file_text(&builder.names, &name, test);
    Ok(UnitTest {
        name,
        place: Place { file, new_file: true, before_line: None },
        comment: "//",
        code,
        doubts: builder.doubts,
    })
}

fn capitalised(word: &str) -> impl Iterator<Item = char> {
    word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1))
}

fn file_text(names: &Names, class: &str, test: String) -> String {
    let mut members = vec![test];
    let mut unused: Vec<_> = HELPERS.trim_end().split("\n\n").collect();
    let is_called = |helper: &str, members: &[String]| {
        let head =
            helper.lines().find(|line| line.starts_with("private")).and_then(|line| line.split('(').next());
        let opening = format!("{}(", head.and_then(|head| head.rsplit(' ').next()).unwrap_or_default());
        members
            .iter()
            .any(|member| member.match_indices(&opening).any(|(at, _)| !member[..at].ends_with('.')))
    };
    while let Some(at) = unused.iter().position(|helper| is_called(helper, &members)) {
        members.push(unused.remove(at).to_owned());
    }
    let used = ASSERTIONS.iter().filter(|name| members[0].contains(&format!("{name}(")));
    let statics: Vec<_> =
        used.map(|name| format!("import static org.junit.jupiter.api.Assertions.{name};")).collect();
    let mut imports: Vec<_> =
        names.import_statements().chain(["import org.junit.jupiter.api.Test;".to_owned()]).collect();
    imports.sort();
    let body: Vec<_> = members.into_iter().map(|member| indented(&[member])).collect();
    let parts = [
        if names.package.is_empty() { String::new() } else { format!("package {};", names.package) },
        statics.join("\n"),
        imports.join("\n"),
        format!("class {class} {{\n{}}}", body.join("\n")),
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

/// The root of the recorded test's sources, whose class path worked.
fn folder<'a>(run: &Run<'a>, call: &Call) -> Result<&'a str> {
    let Some(function) = call.test_function(run)? else { return Ok(USUAL_FOLDER) };
    let (path, class) = (run.path(function.file), class_of(&function.name, run.path(function.file)));
    let (inner, package) =
        (&path[..path.rfind('/').map_or(0, |at| at + 1)], split(&class).0.replace('.', "/"));
    let root = if package.is_empty() { Some(inner) } else { inner.strip_suffix(&format!("{package}/")) };
    Ok(root.filter(|_| path.ends_with(".java")).unwrap_or(USUAL_FOLDER))
}

/// The constructors of enums, and of inner and abstract classes, run only as a part of something else.
fn can_be_made(run: &Run, class: &str, names: &Names) -> Result<bool> {
    let simple = class.rsplit(['.', '$']).next().unwrap_or(class);
    let is_bound = |shape: &backstory_store::model::Shape| {
        shape.kind == ShapeKind::Text || shape.fields.iter().any(|field| field.starts_with("this$"))
    };
    let source = names.source_of(class).unwrap_or_default();
    let declaration = source.lines().find(|line| {
        line.contains(&format!("class {simple} ")) || line.contains(&format!("class {simple}<"))
    });
    Ok(!simple.starts_with(char::is_numeric)
        && !declaration.is_some_and(|line| {
            line.contains("abstract ") || class.contains('$') && !line.contains("static ")
        })
        && !source.contains(&format!("enum {simple} "))
        && !run.recording.shapes()?.iter().any(|shape| shape.type_name == class && is_bound(shape)))
}

fn arguments<'a>(
    names: &mut Names,
    call: &'a Call<'a>,
    class: &str,
    is_constructor: bool,
) -> Vec<Argument<'a>> {
    let inputs = || call.inputs.iter().filter(|it| it.variable.role == Role::Argument);
    let argument = |input: &'a Input<'a>| {
        let name = input.variable.name.as_str();
        let is_taken = |it: &str| {
            RESERVED.contains(&it) || it != name && inputs().any(|other| other.variable.name == it)
        };
        let declared = match name {
            THIS => names.visible(class),
            _ => input.variable.type_name.as_deref().and_then(|written| names.declared(written)),
        };
        Argument { local: unused_name(if name == THIS { "self" } else { name }, is_taken), input, declared }
    };
    inputs().filter(|input| !is_constructor || input.variable.name != THIS).map(argument).collect()
}

/// Gives the statics that hold constants their recorded values, and says how to read them.
fn set_statics<'a>(
    builder: &mut Builder,
    call: &'a Call<'a>,
    class: &str,
    lines: &mut Vec<String>,
) -> Vec<(Part, &'a Input<'a>)> {
    let (mut set, mut left_alone) = (Vec::new(), Vec::new());
    for input in call.globals() {
        let (Some(before), name) = (&input.before, input.variable.name.as_str()) else { continue };
        let (owner, field) =
            name.rsplit_once('.').map_or((None, name), |(owner, field)| (Some(owner), field));
        let owner = owner.map_or(Some(class.to_owned()), |owner| builder.names.binary_name(owner));
        let declares_it = |source: &str| {
            let is_it = |line: &&str| [";", " ="].iter().any(|end| line.contains(&format!(" {field}{end}")));
            source.lines().filter(is_it).any(|line| {
                line.starts_with(char::is_whitespace) && line.contains("static ") && !line.contains("final ")
            })
        };
        let owner = owner.filter(|owner| builder.names.source_of(owner).is_some_and(declares_it));
        match owner.zip(builder.constant(before)) {
            Some((owner, constant)) => {
                let handle = format!("declared({}, {})", builder.names.class_object(&owner).0, string(field));
                lines.push(format!("{handle}.set(null, {constant});"));
                set.push((Part { code: format!("{handle}.get(null)"), path: name.to_owned() }, input));
            }
            None => left_alone.push(name),
        }
    }
    if !set.is_empty() {
        builder.doubts.note("The statics that it sets keep their new values for later tests.");
    }
    if !left_alone.is_empty() {
        let names = crate::text::listed(left_alone, 100);
        builder.doubts.note(format!("These statics are not set to their recorded values: {names}."));
    }
    set
}

fn bind(builder: &mut Builder, arguments: &[Argument], lines: &mut Vec<String>) {
    for (at, Argument { local, input, declared }) in arguments.iter().enumerate() {
        builder.is_loose = false;
        let same =
            arguments[..at].iter().find(|earlier| input.object != 0 && earlier.input.object == input.object);
        let code = match (same, &input.before) {
            (Some(earlier), _) => {
                builder.is_loose = earlier.declared != *declared;
                earlier.local.clone()
            }
            (None, Some(value)) => builder.build(value, local),
            (None, None) => builder.unknown(local, NOT_RECORDED),
        };
        lines.push(match (declared, code.strip_prefix("(Object) ")) {
            (declared, Some(placeholder)) => {
                format!("{} {local} = {placeholder};", declared.as_deref().unwrap_or("Object"))
            }
            (Some(declared), _) if builder.is_loose => format!("{declared} {local} = cast({code});"),
            (declared, _) => format!("{} {local} = {code};", declared.as_deref().unwrap_or("Object")),
        });
    }
}

fn note_override(run: &Run, builder: &mut Builder, call: &Call, class: &str, method: &str) {
    let receiver =
        call.argument(THIS).and_then(|this| this.before.as_ref()).map(|this| this.shape().type_name.as_str());
    let Some(receiver) = receiver.filter(|receiver| *receiver != class) else { return };
    let own = format!("{}.{method}", receiver.replace('$', "."));
    if run.functions.iter().any(|function| function.name.replace('$', ".") == own) {
        builder.doubts.note(format!("The test may reach {}'s own {method} first.", split(receiver).1));
    }
}

fn invocation(names: &mut Names, class: &str, method: &str, arguments: &[Argument]) -> String {
    let receiver = arguments.iter().find(|it| it.input.variable.name == THIS);
    let parameters = || arguments.iter().filter(|it| it.input.variable.name != THIS);
    let passed: Vec<_> = parameters().map(|it| it.local.clone()).collect();
    let written = if method == "<init>" { class.rsplit(['.', '$']).next().unwrap_or(class) } else { method };
    let is_direct = names.may_call(written) && arguments.iter().all(|it| it.declared.is_some());
    if let Some(owner) = names.visible(class).filter(|_| is_direct) {
        let callee = match (method, receiver) {
            ("<init>", _) => format!("new {owner}("),
            (_, Some(receiver)) => format!("{}.{method}(", receiver.local),
            (_, None) => format!("{owner}.{method}("),
        };
        return group(&callee, &passed, ")");
    }
    let erased = |argument: &Argument| {
        let written = argument.input.variable.type_name.as_deref().unwrap_or("Object");
        let (raw, brackets) =
            (written.split('<').next().unwrap_or(written), written.rsplit_once('>').map_or("", |it| it.1));
        format!("{}{brackets}", raw.rsplit(['.', '$']).next().unwrap_or(raw))
    };
    let types: Vec<_> = parameters().map(erased).collect();
    let signature = format!("{}({})", if method == "<init>" { "new" } else { method }, types.join(", "));
    let head = [
        names.class_object(class).0,
        string(&signature),
        receiver.map_or("null".to_owned(), |it| it.local.clone()),
    ];
    // An array that stands alone would be taken for all the arguments.
    let guard = if matches!(&types[..], [only] if only.ends_with("[]")) { "(Object) " } else { "" };
    let passed = passed.iter().map(|local| format!("{guard}{local}"));
    group("call(", &head.into_iter().chain(passed).collect::<Vec<_>>(), ")")
}

fn assert_outcome(
    builder: &mut Builder,
    call: &Call,
    invocation: &str,
    is_constructor: bool,
    lines: &mut Vec<String>,
) {
    let made = || call.argument(THIS).and_then(|this| this.last.as_ref());
    let (local, outcome): (_, Option<&Value>) = if call.stored.frame.outcome == OutcomeKind::Raise {
        lines.push(format!("Object thrown = assertThrows(Throwable.class, () -> {invocation});"));
        ("thrown", call.outcome.as_ref())
    } else if is_constructor || call.result_type.is_some_and(|it| it != "void") || call.outcome.is_some() {
        lines.push(format!("Object result = {invocation};"));
        ("result", if is_constructor { made() } else { call.outcome.as_ref() })
    } else {
        return lines.push(format!("{invocation};"));
    };
    match outcome {
        Some(value) => builder.check(&Part::named(local), value, None, lines),
        None => builder.doubts.cannot_check(local, NOT_RECORDED),
    }
}

/// A function can assign to a static, but only change what an argument refers to.
fn assert_change(builder: &mut Builder, part: &Part, input: &Input, lines: &mut Vec<String>) {
    let Some(before) = &input.before else { return };
    let is_mutable = is_container(before)
        || matches!(before.kind(), ShapeKind::Record | ShapeKind::Shared)
        || before.kind() == ShapeKind::Str && before.shape().type_name != "java.lang.String";
    match (&input.after, &input.last) {
        (_, Some(last)) if input.variable.role == Role::Global => {
            builder.check(part, last, Some(before), lines)
        }
        (Ok(after), _) if is_mutable => builder.check(part, after, Some(before), lines),
        (Err(why), _) if is_mutable => builder.doubts.cannot_check(&part.path, why),
        _ => {}
    }
}
