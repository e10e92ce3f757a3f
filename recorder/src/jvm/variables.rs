//! A method's variables: which are shown, where they are in scope, and which instructions assign them.

use std::ops::Range;

use backstory_store::model::Role;
use foldhash::HashSet;

use super::class::code::{Code, Local, Parameter};
use super::class::descriptor::{self, Kind, class_name};
use super::class::pool::Reference;
use super::class::{ClassFile, Member, access, op};
use super::effects::{self, ANYTHING, ARRAYS, Effect};
use super::names;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home<'a> {
    Slot(u16),
    Static(Reference<'a>),
}

pub struct Variable<'a> {
    pub name: String,
    pub type_name: String,
    pub role: Role,
    /// The first letter of its descriptor.
    pub letter: u8,
    pub kind: Kind,
    pub home: Home<'a>,
    /// A compiler splits a local's scope where it is not certain to have a value.
    pub scopes: Vec<Range<usize>>,
}

impl Variable<'_> {
    pub fn is_in_scope(&self, place: usize) -> bool {
        self.scopes.iter().any(|scope| scope.contains(&place))
    }
}

/// What compilers and coverage tools call their own variables.
fn is_made_up(name: &str) -> bool {
    ["$", "this$", "val$", "<"].iter().any(|start| name.starts_with(start))
        || name.contains("$iv")
        || name.contains('\\')
        || name.ends_with("$temp")
        || matches!(name, "" | "_" | "i$" | "arr$" | "len$")
}

/// Kotlin's names for an extension's receiver and a setter's argument cannot be typed in an expression.
fn plain_name(name: &str) -> &str {
    match name {
        "<set-?>" => "value",
        _ if name.starts_with("$this$") && !name.contains("$iv") => "receiver",
        _ => name,
    }
}

/// A coverage tool's code comes before the first scope begins.
pub fn local_of<'c, 'a>(code: &'c Code<'a>, parameter: &Parameter<'_>) -> Option<&'c Local<'a>> {
    let own = code.locals.iter().filter(|local| local.slot == parameter.slot);
    let first_line = code.lines.iter().map(|(start, _)| *start).min().unwrap_or(0);
    own.min_by_key(|local| local.scope.start).filter(|local| {
        local.scope.start <= first_line && parameter.descriptor.is_none_or(|it| it == local.type_text)
    })
}

fn type_of(code: &Code<'_>, local: &Local<'_>) -> String {
    let generic = code.generic_locals.iter().find(|it| (it.slot, &it.scope) == (local.slot, &local.scope));
    names::type_name(generic.unwrap_or(local).type_text)
}

/// With `-parameters`, these are named even where locals are not.
fn declared_names<'a>(class: &ClassFile<'a>, method: &Member<'a>) -> Option<Vec<Option<&'a str>>> {
    let mut reader = method.attributes.get("MethodParameters")?;
    (0..reader.u8()?)
        .map(|_| Some(class.pool.text(reader.u16()?)).filter(|_| reader.u16().is_some()))
        .collect()
}

/// `captured`: how many of the first parameters a lambda took from its parent.
pub fn parameters<'a>(
    class: &ClassFile<'a>,
    method: &Member<'a>,
    code: &Code<'a>,
    captured: usize,
) -> Vec<Variable<'a>> {
    let declared = declared_names(class, method).unwrap_or_default();
    let variable = |(rank, parameter): (usize, &Parameter<'a>)| {
        let local = local_of(code, parameter);
        let name = match (local, rank.checked_sub((!method.is(access::STATIC)).into())) {
            (_, None) => "this".into(),
            // Kotlin's names for what a lambda took.
            (Some(local), _) if rank < captured && local.name == "this$0" => "this".into(),
            (Some(local), _) if rank < captured && local.name.starts_with("$this_") => "receiver".into(),
            (Some(local), _) if rank < captured => plain_name(local.name).trim_start_matches('$').into(),
            (Some(local), _) => plain_name(local.name).into(),
            (None, _) if !code.locals.is_empty() => return None,
            (None, Some(rank)) => {
                declared.get(rank).copied().flatten().map_or(format!("arg{rank}"), String::from)
            }
        };
        let plain_type =
            || parameter.descriptor.map_or_else(|| names::simple_class(class.name), names::type_name);
        (!is_made_up(&name)).then(|| Variable {
            name,
            type_name: local.map_or_else(plain_type, |local| type_of(code, local)),
            role: if rank < captured { Role::Captured } else { Role::Argument },
            letter: parameter.descriptor.map_or(b'L', descriptor::letter),
            kind: parameter.kind,
            home: Home::Slot(parameter.slot),
            scopes: Vec::from_iter(Some(
                local.map_or(0..code.instructions.len(), |local| 0..local.scope.end),
            )),
        })
    };
    code.parameters.iter().enumerate().filter_map(variable).collect()
}

pub fn add_locals<'a>(code: &Code<'a>, variables: &mut Vec<Variable<'a>>) {
    let is_parameter = |local: &Local<'_>| {
        code.parameters
            .iter()
            .any(|it| it.slot == local.slot && local_of(code, it).is_some_and(|it| it.name == local.name))
    };
    let mut locals: Vec<&Local<'a>> =
        code.locals.iter().filter(|it| !is_made_up(plain_name(it.name))).collect();
    locals.sort_by_key(|local| local.scope.start);
    for local in locals {
        let (type_name, home) = (type_of(code, local), Home::Slot(local.slot));
        let (name, letter) = (plain_name(local.name), descriptor::letter(local.type_text));
        let is_same = |it: &&mut Variable<'_>| {
            (it.home, it.letter, &*it.name, &it.type_name) == (home, letter, name, &type_name)
        };
        match variables.iter_mut().find(is_same) {
            Some(known) => known.scopes.push(local.scope.clone()),
            None if is_parameter(local) => {}
            None => variables.push(Variable {
                name: name.into(),
                type_name,
                role: Role::Local,
                letter,
                kind: Kind::of(local.type_text),
                home,
                scopes: vec![local.scope.clone()],
            }),
        }
    }
}

/// Whether code that only reads a static field could change what it holds, and that would be worth seeing.
fn may_change_in_place(field: Reference<'_>, line_writes: u64) -> bool {
    const FIXED: [&str; 6] = ["Logger", "Log", "Pattern", "Charset", "Locale", "Companion"];
    let held = class_name(field.descriptor);
    let is_constant =
        ["java/lang/", "java/math/", "java/time/"].iter().any(|package| held.starts_with(package))
            && !held.starts_with("java/lang/StringBu")
            || FIXED.contains(&names::simple_class(held).as_str());
    // An enum's member, by the look of it.
    let is_member = held == field.class && field.name != "INSTANCE";
    match field.descriptor.as_bytes()[0] {
        b'[' => line_writes & ARRAYS != 0,
        b'L' => line_writes != 0 && !is_constant && !is_member,
        _ => false,
    }
}

/// Whether a static field is not final. Of another class's, only the name can tell.
fn is_variable(class: &ClassFile<'_>, field: Reference<'_>) -> bool {
    let own = class.fields.iter().find(|it| field.class == class.name && it.name == field.name);
    own.map_or_else(|| field.name.starts_with(char::is_lowercase), |own| !own.is(access::FINAL))
}

/// Adds the static fields that can be assigned, and those that it reads on a line that may change what they hold.
pub fn add_statics<'a>(
    class: &ClassFile<'a>,
    code: &Code<'a>,
    lines: &[Option<u32>],
    effects: &[Effect],
    variables: &mut Vec<Variable<'a>>,
) {
    // Recorded code shows its own changes of the arrays that it is given.
    let writes_of = |line: Option<u32>| {
        let own = lines.iter().zip(effects).filter(|(it, _)| **it == line);
        own.fold(0, |all, (_, effect)| {
            all | match effect {
                Effect::Writes(kinds) => *kinds,
                Effect::Looks(_) => 0,
                Effect::Calls(_) => ANYTHING & !ARRAYS,
            }
        })
    };
    for (instruction, line) in code.instructions.iter().zip(lines) {
        let opcode = instruction.opcode();
        let field = matches!(opcode, op::GETSTATIC | op::PUTSTATIC)
            .then(|| class.pool.reference(instruction.constant()));
        let Some(field) = field.flatten().filter(|it| !it.descriptor.is_empty()) else { continue };
        let is_own_synthetic = field.class == class.name
            && class.fields.iter().any(|it| it.name == field.name && it.is(access::SYNTHETIC));
        let is_known = variables.iter().any(|it| it.home == Home::Static(field));
        if is_known
            || is_own_synthetic
            || is_made_up(field.name)
            || effects::is_jdk(field.class)
            || field.class.starts_with("kotlin/")
        {
            continue;
        }
        if opcode == op::PUTSTATIC
            || is_variable(class, field)
            || may_change_in_place(field, writes_of(*line))
        {
            let owner = if field.class == class.name {
                String::new()
            } else {
                names::simple_class(field.class) + "."
            };
            variables.push(Variable {
                name: owner + field.name,
                type_name: names::type_name(field.descriptor),
                role: Role::Global,
                letter: descriptor::letter(field.descriptor),
                kind: Kind::of(field.descriptor),
                home: Home::Static(field),
                scopes: Vec::from_iter(Some(0..code.instructions.len())),
            });
        }
    }
}

/// The variables to which an instruction gives their value. `may_look_ahead`: that is no uninitialised object.
pub fn assigned(
    code: &Code<'_>,
    index: usize,
    variables: &[Variable<'_>],
    may_look_ahead: bool,
) -> Vec<usize> {
    let Some((kind, slot)) = code.instructions[index].stores() else { return Vec::new() };
    let own = |it: &usize| (variables[*it].home, variables[*it].kind) == (Home::Slot(slot), kind);
    let candidates: Vec<usize> = (0..variables.len()).filter(own).collect();
    let holder_at = |place: usize| candidates.iter().copied().find(|it| variables[*it].is_in_scope(place));
    if let Some(holder) = holder_at(index + 1).or_else(|| holder_at(index)) {
        return vec![holder];
    }
    // The scope may begin only where paths meet, or after all of a coroutine's locals are restored.
    let (mut found, mut seen) = (Vec::new(), HashSet::default());
    let is_worthwhile = !candidates.is_empty() && (may_look_ahead || kind != Kind::Reference);
    let mut ahead: Vec<usize> = code.successors(index).filter(|_| is_worthwhile).collect();
    while let Some(place) = ahead.pop() {
        match holder_at(place) {
            _ if !seen.insert(place) => {}
            Some(holder) => found.extend((!found.contains(&holder)).then_some(holder)),
            None if code.instructions[place].stores().is_some_and(|(_, it)| it == slot) => {}
            None => ahead.extend(code.successors(place)),
        }
    }
    found
}
