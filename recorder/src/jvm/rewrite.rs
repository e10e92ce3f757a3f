//! Rewrites one class: probes for the methods that are recorded, and hooks for those that have any.

use backstory_store::model::{SourceFile, Unrecorded};

use super::class::assemble::{Edits, assemble};
use super::class::code::Code;
use super::class::pool::{Additions, Reference};
use super::class::{ClassFile, Member, access, op};
use super::hooks::{self, Hook};
use super::names::{self, Methods};
use super::plan::{Function, Plan};
use super::probes::Inserter;
use super::source::Source;
use super::survey::Survey;
use crate::Scope;
use crate::session::answer::EXCLUDED;

/// Why a method of a recorded class runs untouched.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    Excluded,
    NoLines,
    TooLarge,
    TooManyConstants,
    Subroutines,
    UnknownVersion,
    Malformed,
    TooManyClasses,
}

impl Obstacle {
    /// Completes "it was not recorded because ...".
    pub fn reason(self) -> &'static str {
        match self {
            Self::Excluded => EXCLUDED,
            Self::NoLines => "its class was compiled without line numbers",
            Self::TooLarge => "with probes it would be too large for the JVM",
            Self::TooManyConstants => "with probes its class would have too many constants for the JVM",
            Self::Subroutines => "it uses subroutines, as compilers before Java 6 did for `finally`",
            Self::UnknownVersion => "the version of its class file is not known",
            Self::Malformed => "its bytecode could not be read",
            Self::TooManyClasses => "the run has too many classes",
        }
    }

    pub fn unrecorded(self, name: String) -> Unrecorded {
        Unrecorded { name, package: None, reason: self.reason().into() }
    }
}

/// What it takes to record a class.
pub struct Recording<'a> {
    pub file: &'a SourceFile,
    pub number: u16,
    pub scope: &'a Scope,
}

#[derive(Default)]
pub struct Rewritten {
    /// `None` if nothing was changed.
    pub bytes: Option<Vec<u8>>,
    pub plan: Plan,
    pub left_out: Vec<(String, Obstacle)>,
    pub lacks_names: bool,
}

struct Rewriter<'a> {
    class: &'a ClassFile<'a>,
    hooks: Vec<&'static Hook>,
    methods: Methods,
    source: Source<'a>,
    additions: Additions,
    result: Rewritten,
}

/// Without a `recording`, only hooks are inserted.
pub fn rewrite<'a>(class: &'a ClassFile<'a>, recording: Option<&Recording<'a>>) -> Rewritten {
    let codes: Vec<_> = class.methods.iter().map(|method| Code::read(class, method)).collect();
    let mut rewriter = Rewriter {
        class,
        hooks: hooks::all().filter(|hook| hook.class == class.name).collect(),
        methods: Methods::of(class, &codes),
        source: Source::new(class, recording.and_then(|it| it.file.text.as_deref())),
        additions: Additions::to(class.pool),
        result: Rewritten::default(),
    };
    let is_kotlin = class.text_of(&class.attributes, "SourceFile").is_none_or(|it| it.ends_with(".kt"))
        && class.pool.has_text("Lkotlin/Metadata;");
    let has_lines = is_kotlin || codes.iter().flatten().any(|code| !code.lines.is_empty());
    let mut changed = Vec::new();
    for (index, (method, code)) in class.methods.iter().zip(&codes).enumerate() {
        // Among methods with lines, one without is the compiler's own.
        let is_source = method.attributes.get("Code").is_some()
            && !names::is_bookkeeping(class, method)
            && !code.as_ref().is_some_and(|code| has_lines && code.lines.is_empty());
        let recorded = recording.filter(|_| is_source).and_then(|recording| {
            let outcome = rewriter.record(index, code.as_ref(), recording);
            let name = || rewriter.methods.name(class, index);
            outcome.map_err(|obstacle| rewriter.result.left_out.push((name(), obstacle))).ok()
        });
        changed.extend(recorded.or_else(|| rewriter.hook(method, code.as_ref()?)).map(|code| (index, code)));
    }
    let Rewriter { additions, mut result, .. } = rewriter;
    let with_locals = || codes.iter().flatten().filter(|code| code.max_locals > 0 && !code.lines.is_empty());
    result.lacks_names = !result.plan.legend.bodies.is_empty()
        && with_locals().any(|code| !code.parameters.is_empty())
        && with_locals().all(|code| code.locals.is_empty());
    if result.left_out.is_empty() {
        result.plan.whole_class = class.name.replace('/', ".");
    }
    if !changed.is_empty() {
        result.bytes = class.write(&additions, &changed);
    }
    if result.bytes.is_none() {
        let planned = std::mem::take(&mut result.plan).legend.bodies;
        result.left_out.extend(planned.into_iter().map(|body| (body.name, Obstacle::TooManyConstants)));
    }
    result
}

impl<'a> Rewriter<'a> {
    fn with_hooks(&mut self, method: &Member<'a>, code: &Code<'a>) -> (Edits<'a>, bool) {
        let mut edits = Edits::to(code);
        let own = self.hooks.iter().filter(|hook| hook.is_for(method));
        let count = own.filter_map(|hook| hook.insert(code, &mut edits, &mut self.additions)).count();
        (edits, count > 0)
    }

    fn hook(&mut self, method: &Member<'a>, code: &Code<'a>) -> Option<Vec<u8>> {
        let (edits, is_hooked) = self.with_hooks(method, code);
        is_hooked.then(|| assemble(code, &edits, &mut self.additions))?
    }

    fn record(
        &mut self,
        index: usize,
        code: Option<&Code<'a>>,
        recording: &Recording<'_>,
    ) -> Result<Vec<u8>, Obstacle> {
        let (class, method) = (self.class, &self.class.methods[index]);
        let name = self.methods.name(class, index);
        let code = code.ok_or(Obstacle::Malformed)?;
        if recording.scope.excludes(&name, &recording.file.path) {
            return Err(Obstacle::Excluded);
        }
        if code.instructions.iter().any(|it| matches!(it.opcode(), op::JSR | op::JSR_W | op::RET)) {
            return Err(Obstacle::Subroutines);
        }
        let is_constructor = method.name == "<init>";
        if is_constructor && code.instructions.iter().any(|it| it.stores().is_some_and(|(_, slot)| slot == 0))
        {
            return Err(Obstacle::Malformed);
        }
        let lambda = self.methods.lambdas.get(&index).copied();
        let survey = Survey::of(class, method, code, lambda.map_or(0, |it| it.captured), &self.source);
        let first_line = survey.lines.iter().find_map(|line| *line).ok_or(Obstacle::NoLines)?;

        let (mut edits, _) = self.with_hooks(method, code);
        let id = u32::from(recording.number) << 16 | self.result.plan.legend.bodies.len() as u32;
        Inserter { class, code, survey: &survey, additions: &mut self.additions }.insert(id, &mut edits);
        let bytes = assemble(code, &edits, &mut self.additions).ok_or(Obstacle::TooLarge)?;

        let signature = class.text_of(&method.attributes, "Signature").and_then(|it| it.rsplit_once(')'));
        let written = if is_constructor { &names::simple_class(class.name) } else { method.name };
        let function = Function {
            method: Reference { class: class.name, name: method.name, descriptor: method.descriptor },
            is_static: method.is(access::STATIC),
            declared: match lambda {
                Some(lambda) => self.source.lambda_declared(lambda.line.into(), first_line),
                None if is_constructor && !self.source.text(first_line).contains('(') => first_line,
                None => self.source.declared(written, first_line),
            },
            result: code.result,
            result_type: names::type_name(signature.map_or(code.result, |(_, result)| result)),
            is_focused: recording.scope.focuses(&name),
            name,
        };
        self.result.plan.add(function, &survey);
        Ok(bytes)
    }
}
