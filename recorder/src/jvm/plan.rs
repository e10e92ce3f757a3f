//! Makes a class's plan for the Java probe, and the legend to its events.

use backstory_store::model::{Language, PointKind, Role};

use super::class::descriptor;
use super::class::pool::Reference;
use super::effects;
use super::survey::{Stretch, Survey};
use super::variables::Home;
use crate::session::legend::{self, Body, FileIndex, Legend, Point, Site};
use crate::session::wire::jvm::first;
use crate::session::wire::message::Write;
use crate::session::wire::plan::SiteKind;

const FILE: FileIndex = FileIndex(0);

#[derive(Default)]
pub struct Plan {
    methods: Vec<u8>,
    pub legend: Legend,
    /// The class's name, unless some of its methods run untouched.
    pub whole_class: String,
}

pub struct Function<'a> {
    pub name: String,
    /// As in the class file.
    pub method: Reference<'a>,
    pub is_static: bool,
    pub declared: u32,
    pub result: &'a str,
    pub result_type: String,
    pub is_focused: bool,
}

impl Plan {
    pub fn bytes(&self, number: u16) -> Vec<u8> {
        let mut bytes = Vec::new();
        bytes.number(number.into());
        bytes.bytes(self.whole_class.as_bytes());
        bytes.number(self.legend.bodies.len() as u32);
        bytes.extend(&self.methods);
        bytes
    }

    pub fn add(&mut self, function: Function<'_>, survey: &Survey<'_>) {
        self.describe(&function, survey);
        self.add_to_legend(function, survey);
    }

    fn describe(&mut self, function: &Function<'_>, survey: &Survey<'_>) {
        let out = &mut self.methods;
        out.number(function.is_focused.into());
        let has_receiver = effects::has_receiver(function.method.name, function.is_static);
        out.number(effects::signature(function.method, has_receiver) as u32);
        out.number(has_receiver.into());
        out.number(self.legend.sites.len() as u32);
        out.number(self.legend.variables.len() as u32);
        out.number(descriptor::letter(function.result).into());
        out.bytes(&survey.variables.iter().map(|variable| variable.letter).collect::<Vec<_>>());
        [survey.arguments.start, survey.arguments.end].into_iter().for_each(|it| out.number(it as u32));
        out.number(survey.variables.iter().filter(|variable| variable.role == Role::Global).count() as u32);
        for (variable, index) in survey.variables.iter().zip(0..) {
            if let Home::Static(field) = variable.home {
                out.number(index);
                out.bytes(field.class.replace('/', ".").as_bytes());
                out.bytes(field.name.as_bytes());
            }
        }
        let mut scopes: Vec<&Vec<bool>> =
            survey.stretches.iter().chain([&survey.prologue]).map(|stretch| &stretch.scope).collect();
        scopes.sort_unstable();
        scopes.dedup();
        out.number(scopes.len() as u32);
        for scope in &scopes {
            out.bytes(&scope.iter().map(|is_in| u8::from(*is_in)).collect::<Vec<_>>());
        }
        let write = |stretch: &Stretch, out: &mut Vec<u8>| {
            out.bits(stretch.writes);
            out.number(scopes.partition_point(|scope| **scope < stretch.scope) as u32);
            out.number(stretch.uses_statics.into());
        };
        write(&survey.prologue, out);
        out.number(survey.stretches.len() as u32);
        survey.stretches.iter().for_each(|stretch| write(stretch, out));
    }

    fn add_variables(&mut self, function: &Function<'_>, survey: &Survey<'_>) {
        let (all, body) = (&mut self.legend.variables, self.legend.bodies.len() as u32);
        let stand_ins = [("return", &*function.result_type, Role::Return), ("raise", "", Role::Raise)];
        let own = survey.variables.iter().map(|variable| {
            // A local's scope begins after the instruction that first assigns it.
            let assignment = variable.scopes[0].start.checked_sub(1).filter(|_| variable.role == Role::Local);
            (
                (&*variable.name, &*variable.type_name, variable.role),
                assignment.and_then(|it| survey.lines[it]),
            )
        });
        let start = all.len();
        for (((name, type_name, role), line), slot) in
            stand_ins.map(|it| (it, None)).into_iter().chain(own).zip(0..)
        {
            let line = line.unwrap_or(function.declared);
            let twin = all[start..].iter().filter(|it| it.name == name && it.line == line).count() as u16;
            let (name, type_name) = (name.into(), type_name.into());
            all.push(legend::Variable {
                body,
                name,
                type_name,
                role,
                line,
                slot,
                twin,
                ..legend::Variable::untyped()
            });
        }
    }

    fn add_to_legend(&mut self, function: Function<'_>, survey: &Survey<'_>) {
        let result = self.legend.variables.len() as u32;
        self.add_variables(&function, survey);
        let Legend { bodies, points, sites, .. } = &mut self.legend;
        let (body, entry, has_result) = (bodies.len() as u32, points.len() as u32, function.result != "V");
        let listed = |stretch: &Stretch, roles: &[Role]| -> Vec<u32> {
            let all = || survey.variables.iter().zip(&stretch.scope).zip(result + first::VARIABLES..);
            let with =
                |role| all().filter(move |((it, is_in), _)| **is_in && it.role == role).map(|(_, id)| id);
            roles.iter().copied().flat_map(with).collect()
        };
        let mut variables = listed(&survey.prologue, &[Role::Argument, Role::Captured, Role::Global]);
        variables.extend(has_result.then_some(result));
        let line = (FILE, function.declared);
        points.push(Point { body, kind: PointKind::Entry, line, line_index: None, variables });
        let site = |kind, point| Site::single(kind, body, point);
        sites.extend([SiteKind::Enter, SiteKind::Exit, SiteKind::Look].map(|kind| site(kind, entry)));

        let mut lines: Vec<u32> =
            survey.stretches.iter().filter(|it| !it.is_quiet).map(|it| it.line).collect();
        lines.sort_unstable();
        lines.dedup();
        for stretch in &survey.stretches {
            let slots = stretch.may_be_set.iter().zip(&stretch.scope).zip(first::VARIABLES as u16..);
            let forgets =
                slots.filter(|((was_set, is_in), _)| **was_set && !**is_in).map(|(_, slot)| slot).collect();
            sites.push(Site {
                is_quiet: stretch.is_quiet,
                forgets,
                ..site(SiteKind::Line, points.len() as u32)
            });
            points.push(Point {
                body,
                kind: if stretch.is_loop { PointKind::Loop } else { PointKind::Line },
                line: (FILE, stretch.line),
                line_index: lines.binary_search(&stretch.line).ok().map(|index| index as u32),
                // A local hides a static field of the same name.
                variables: listed(stretch, &[Role::Global, Role::Captured, Role::Argument, Role::Local]),
            });
        }
        bodies.push(Body {
            name: function.name,
            declared: line,
            language: Language::Java,
            entry,
            slots: (survey.variables.len() + first::VARIABLES as usize) as u16,
            lines,
            has_result,
            is_test_body: false,
            caller: None,
        });
    }
}
