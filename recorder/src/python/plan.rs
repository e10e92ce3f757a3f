//! Makes a module's plan for the probe, and the legend to its events.

use backstory_store::model::{Language, PointKind, Role, SourceFile, Unrecorded};
use foldhash::HashSet;

use super::bytecode::{Decoder, Instruction, Op};
use super::description::{Code, Module};
use super::effects::{augmented, calls_to_see, operands};
use super::variables::{self, Variable};
use crate::session::answer::{EXCLUDED, write_limits};
use crate::session::legend::{self, Body, FileIndex, Legend, Point, Site};
use crate::session::wire::message::Write;
use crate::session::wire::plan::SiteKind;
use crate::session::wire::python::{Place, code_flag, first, unit};
use crate::{Injection, Settings};

const FILE: FileIndex = FileIndex(0);

pub struct Planned {
    pub bytes: Vec<u8>,
    pub legend: Legend,
    pub excluded: Vec<Unrecorded>,
}

/// The path within the module, without `<locals>`.
fn inner_names(module: &Module<'_>) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for code in &module.codes {
        let parent = names.get(code.parent).filter(|parent| *parent != "<module>");
        names.push(match parent {
            _ if !code.qualified_name.is_empty() => code.qualified_name.replace("<locals>.", ""),
            Some(parent) => format!("{parent}.{}", code.name),
            None => code.name.clone(),
        });
    }
    names
}

pub fn plan(module: &Module<'_>, file: SourceFile, number: u16, settings: &Settings) -> Planned {
    let mut planned = Planned { bytes: Vec::new(), legend: Legend::default(), excluded: Vec::new() };
    planned.bytes.number(number.into());
    write_limits(&mut planned.bytes, settings.values);
    let source: Vec<&str> = file.text.as_deref().unwrap_or_default().lines().map(str::trim_start).collect();
    let decoder = Decoder::new(module.minor);
    for (code, inner) in module.codes.iter().zip(inner_names(module)) {
        let is_class = !code.is_function() && code.name != "<module>";
        let name = format!("{}.{inner}{}", module.name, if is_class { ".<body>" } else { "" });
        let is_compilers = code.name == "__annotate__" || code.name.starts_with("<generic parameters");
        let is_excluded = !is_compilers && settings.scope.excludes(&name, &file.path);
        planned.bytes.number(u32::from(!is_compilers && !is_excluded));
        if is_excluded {
            planned.excluded.push(Unrecorded { name, package: None, reason: EXCLUDED.into() });
        } else if !is_compilers {
            planned.bytes.number(settings.scope.focuses(&name).into());
            planned.add(code, &decoder.instructions(code), name, &source);
            planned.add_injection(settings.injection.as_ref().filter(|it| it.file == file.path));
        }
    }
    planned.legend.files = vec![file];
    planned
}

fn starts_with_word(source: &[&str], line: u32, words: &[&str]) -> bool {
    let text = source.get((line as usize).wrapping_sub(1)).copied().unwrap_or_default();
    let first = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next();
    first.is_some_and(|first| words.contains(&first))
}

fn unit_flags(instruction: &Instruction) -> u32 {
    match instruction.op {
        Op::Call => unit::CALLS,
        Op::Next | Op::Send | Op::EndLoop => unit::ITERATES,
        Op::Yield => unit::YIELDS,
        Op::Reraise => unit::RERAISES,
        Op::Raise if instruction.argument == 0 => unit::RAISES_HANDLED,
        Op::BeginHandler => unit::BEGINS_HANDLER,
        _ => 0,
    }
}

impl Planned {
    fn add(&mut self, code: &Code<'_>, instructions: &[Instruction], name: String, source: &[&str]) {
        let mut by_line: Vec<&Instruction> =
            instructions.iter().filter(|instruction| instruction.line != 0).collect();
        by_line.sort_by_key(|instruction| instruction.line);
        let groups: Vec<&[&Instruction]> = by_line.chunk_by(|a, b| a.line == b.line).collect();
        let lines: Vec<u32> = groups.iter().map(|own| own[0].line).collect();
        let calls: Vec<u32> = groups.iter().map(|own| calls_to_see(code, own)).collect();
        let busy: HashSet<u32> =
            lines.iter().zip(&calls).filter(|(_, calls)| **calls > 0).map(|(line, _)| *line).collect();
        let variables = variables::of(code, instructions, &busy);

        let out = &mut self.bytes;
        let start = instructions
            .iter()
            .find(|instruction| instruction.op == Op::Resume)
            .map_or(u32::MAX, |resume| resume.unit as u32);
        let counts = [
            self.legend.sites.len() as u32,
            self.legend.variables.len() as u32,
            start,
            variables.len() as u32,
        ];
        counts.into_iter().for_each(|number| out.number(number));
        for (place, index) in variables.iter().flat_map(|variable| [variable.place, variable.owner]) {
            out.number(place as u32);
            out.number(index as u32);
        }
        out.number(lines.len() as u32);
        for (own, calls) in groups.iter().zip(calls) {
            let bound = variables
                .iter()
                .enumerate()
                .filter(|(_, variable)| own.iter().any(|it| variable.is_bound_by(it)));
            let stores = bound.fold(0_u64, |stores, (index, _)| stores | 1 << index.min(63));
            let augmented = augmented(own)
                .and_then(|store| variables.iter().position(|variable| variable.is_bound_by(store)));
            let position = |slot| {
                variables
                    .iter()
                    .position(|it| matches!(it.place, (Place::Slot | Place::Cell, own) if own == slot))
            };
            let bit = |slot| position(slot).filter(|index| *index < 64).map(|index| 1_u64 << index);
            let operands = operands(code, own)
                .and_then(|slots| slots.into_iter().try_fold(0, |all, slot| Some(all | bit(slot)?)));
            out.bits(stores);
            out.number(calls);
            out.number(augmented.map_or(u32::MAX, |index| index as u32));
            out.bits(operands.unwrap_or(0));
        }
        out.number(instructions.iter().map(|instruction| instruction.units as u32).sum());
        let has_bare_raise: Vec<bool> =
            groups.iter().map(|own| own.iter().any(|it| unit_flags(it) == unit::RAISES_HANDLED)).collect();
        for instruction in instructions {
            let line = lines.binary_search(&instruction.line).map_or(unit::NO_LINE, |index| {
                index as u32 | if has_bare_raise[index] { unit::NEAR_BARE_RAISE } else { 0 }
            });
            (0..instruction.units).for_each(|_| out.number(line | unit_flags(instruction)));
        }

        let is_loop = |own: &&[&Instruction]| {
            own.iter().any(|it| it.op == Op::Next) || starts_with_word(source, own[0].line, &["while"])
        };
        let loops: Vec<bool> = groups.iter().map(is_loop).collect();
        // The first line is that of the first decorator.
        let last = lines.last().map_or(0, |last| *last.min(&(source.len() as u32)));
        let declared = (code.first_line..=last).find(|line| {
            !code.name.starts_with('<') && starts_with_word(source, *line, &["def", "async", "class"])
        });
        self.add_to_legend(code, name, declared.unwrap_or(code.first_line), &variables, lines, &loops);
    }

    /// Says whether the code that was last added is the one to inject into, and at which line.
    fn add_injection(&mut self, injection: Option<&Injection>) {
        let target = self.legend.bodies.last().zip(injection);
        let target =
            target.filter(|(body, it)| body.name == it.what.function && body.declared.1 == it.declared);
        self.bytes.number(target.is_some().into());
        if let Some((body, injection)) = target {
            let mut lines = self.legend.points[body.entry as usize + 1..].iter();
            let point = lines.find(|point| point.line.1 == injection.what.line);
            self.bytes.number(point.and_then(|point| point.line_index).unwrap_or(unit::NO_LINE));
            self.bytes.number(point.is_some_and(|point| point.kind == PointKind::Loop).into());
        }
    }

    fn add_to_legend(
        &mut self,
        code: &Code<'_>,
        name: String,
        declared: u32,
        variables: &[Variable],
        lines: Vec<u32>,
        loops: &[bool],
    ) {
        let Legend { bodies, points, sites, variables: all, .. } = &mut self.legend;
        let (body, first_variable, entry) = (bodies.len() as u32, all.len() as u32, points.len() as u32);
        let stand_ins = [("return", Role::Return), ("yield", Role::Yield), ("raise", Role::Raise)];
        let named = stand_ins
            .into_iter()
            .chain(variables.iter().map(|variable| (variable.name.as_str(), variable.role)));
        all.extend(named.enumerate().map(|(slot, (name, role))| legend::Variable {
            body,
            name: name.into(),
            role,
            line: declared,
            slot: slot as u16,
            ..legend::Variable::untyped()
        }));
        let listed = |wanted: fn(&Variable) -> bool| -> Vec<u32> {
            (first_variable + first::VARIABLES..)
                .zip(variables)
                .filter(|(_, variable)| wanted(variable))
                .map(|(id, _)| id)
                .collect()
        };
        let at_entry = listed(|variable| variable.is_certain() && variable.role != Role::Local);
        points.push(Point {
            body,
            kind: PointKind::Entry,
            line: (FILE, declared),
            line_index: None,
            variables: at_entry,
        });
        let in_scope = listed(|variable| variable.is_certain() || variable.role == Role::Local);

        let site = |kind, point| Site::single(kind, body, point);
        let enter = if code.flags & code_flag::RESUMABLE == 0 { SiteKind::Enter } else { SiteKind::Poll };
        sites.extend([enter, SiteKind::Exit, SiteKind::Look].map(|kind| site(kind, entry)));
        for ((line, is_loop), index) in lines.iter().zip(loops).zip(0..) {
            let kind = if *is_loop { PointKind::Loop } else { PointKind::Line };
            sites.push(site(SiteKind::Line, points.len() as u32));
            points.push(Point {
                body,
                kind,
                line: (FILE, *line),
                line_index: Some(index),
                variables: in_scope.clone(),
            });
        }
        bodies.push(Body {
            name,
            declared: (FILE, declared),
            language: Language::Python,
            entry,
            slots: (variables.len() + stand_ins.len()) as u16,
            lines,
            has_result: code.is_function(),
            is_test_body: false,
            caller: None,
        });
    }
}
