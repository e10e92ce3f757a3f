//! A call as a `#[test]` for the function's own module.

mod build;
mod check;
mod names;
mod source;
mod types;

use backstory_store::model::{FileId, OutcomeKind, ShapeKind};

use super::call::{Call, Input};
use super::{Doubts, Place, UnitTest, group, indented, refusal, test_name, unused_name};
use crate::Result;
use crate::run::Run;
use crate::text::listed;
use crate::value::NOT_RECORDED;
use build::{Builder, Typed, literal};
use check::Spot;
use names::Names;
use source::Signature;
use types::Type;

/// A parameter, as a variable of the test.
struct Argument<'a> {
    local: String,
    passed: String,
    /// The type of the variable, if the call only borrows it.
    lent: Option<Type>,
    input: Option<&'a Input<'a>>,
}

struct Writer<'a> {
    builder: Builder<'a>,
    call: &'a Call<'a>,
    signature: Signature,
    file: FileId,
    lines: Vec<String>,
}

pub(super) fn write<'a>(run: &'a Run<'a>, call: &'a Call<'a>) -> Result<UnitTest> {
    let (stored, function) = (&call.stored, run.function(call.stored.frame.function));
    let mut names = Names::new(run, function.file);
    let declarations = names.declarations(function.file);
    let own = function.name.rsplit("::").next().unwrap_or_default();
    let declared = declarations
        .functions
        .iter()
        .find(|it| it.name.trim_start_matches("r#") == own && it.lines.contains(&(function.line as usize)));
    let Some(signature) = declared.cloned() else {
        let why = match own.starts_with('{') {
            true => "it has no name by which a test could call it",
            false => {
                "it is derived, made by a macro or local to another function, or its source is not recorded"
            }
        };
        return Err(refusal(run, stored, why));
    };
    if call.was_suspended {
        return Err(refusal(run, stored, "it waited, and what woke it is not among its arguments"));
    }
    names.home.1 = signature.scope.modules.clone();
    let place = Place {
        file: run.path(function.file).to_owned(),
        new_file: false,
        before_line: signature.scope.closing_line,
    };
    let builder = Builder { names, doubts: Doubts::default(), bound: 0 };
    let mut writer = Writer { builder, call, signature, file: function.file, lines: Vec::new() };
    if let Some(package) = &run.files[function.file.0 as usize].package {
        writer
            .builder
            .doubts
            .note(format!("That file is part of the dependency {package}: use a copy of it."));
    }
    writer.body();

    let name = test_name(run, stored);
    let allowed = "#[allow(unused, irrefutable_let_patterns, clippy::all)]";
    let code = format!("#[test]\n{allowed}\nfn {name}() {{\n{}}}\n", indented(&writer.lines));
    Ok(UnitTest { name, place, comment: "//", code, doubts: writer.builder.doubts })
}

impl<'a> Writer<'a> {
    fn body(&mut self) {
        let statics = listed(self.call.globals().map(|it| &it.variable.name), 100);
        if !statics.is_empty() {
            self.builder
                .doubts
                .note(format!("These statics are not set to their recorded values: {statics}."));
        }
        let arguments: Vec<_> = (0..self.signature.parameters.len()).map(|at| self.bind(at)).collect();
        let invocation = self.invocation(&arguments);
        let start = self.lines.len();
        let may_borrow = match self.call.stored.frame.outcome {
            OutcomeKind::Raise => self.assert_panic(&invocation),
            _ => self.assert_result(&invocation),
        };

        let mut changes = Vec::new();
        for Argument { local, lent, input, .. } in &arguments {
            let (Some(declared), Some(Input { before: Some(before), after, .. })) = (lent, input) else {
                continue;
            };
            match after {
                Ok(value) => {
                    let typed = Typed { value, declared, file: self.file };
                    self.builder.check(&Spot::new(local), typed, Some(before), &mut changes);
                }
                Err(why) => self.builder.doubts.cannot_check(local, why),
            }
        }
        if may_borrow && !changes.is_empty() {
            let block = format!("{{\n{}}}", indented(&self.lines.split_off(start)));
            self.lines.push(block);
        }
        self.lines.extend(changes);
    }

    fn is_generic(&self) -> bool {
        !self.signature.generics.is_empty() || !self.signature.scope.generics.is_empty()
    }

    /// `: Type`, which inference needs, as do coercions to trait objects.
    fn annotation(&self, declared: &Type) -> String {
        let spelled = self.builder.names.spell(self.file, declared);
        if spelled == "_" { String::new() } else { format!(": {spelled}") }
    }

    fn bind(&mut self, position: usize) -> Argument<'a> {
        let name = self.signature.parameters[position].0.clone();
        let input = name.as_ref().and_then(|name| self.call.argument(name));
        let is_taken = |it: &str| {
            let is_other = |other: &(Option<String>, Type)| other.0.as_deref() == Some(it) && other.0 != name;
            it == "result" || it == self.signature.name || self.signature.parameters.iter().any(is_other)
        };
        let local = match name.as_deref() {
            Some("self") => unused_name("receiver", is_taken),
            Some(name) => unused_name(name, is_taken),
            None => format!("argument_{}", position + 1),
        };
        if let Some(arity) = self.signature.arities[position] {
            let placeholder = self.builder.unknown(&local, "it is a closure or a function");
            let passed = format!("|{}| {placeholder}", vec!["_"; arity].join(", "));
            return Argument { local, passed, lent: None, input };
        }
        let recorded = input.and_then(|it| it.variable.type_name.as_deref());
        let declared = recorded.map_or(Type::Unknown, |name| self.builder.names.recorded(name));
        let Some(value) = input.and_then(|input| input.before.as_ref()) else {
            let reason = if name.is_some() { NOT_RECORDED } else { "the parameter is a pattern" };
            self.lines.push(format!("let {local} = {};", self.builder.unknown(&local, reason)));
            return Argument { passed: local.clone(), local, lent: None, input };
        };

        // The test owns what the call borrows, so that it can look at it afterwards.
        let (sign, owned) = match &declared {
            Type::Reference { is_mutable, target } if !matches!(target.name(), "str" | "Path" | "OsStr") => {
                let owned = match &**target {
                    Type::Slice(item) => Type::Named {
                        prefix: String::new(),
                        name: "Vec".into(),
                        arguments: vec![(**item).clone()],
                    },
                    Type::Object(_) => self.builder.names.recorded(&value.shape().type_name),
                    sized => sized.clone(),
                };
                (if *is_mutable { "&mut " } else { "&" }, owned)
            }
            _ => ("", declared.clone()),
        };
        let code = self.builder.build(Typed { value, declared: &owned, file: self.file }, &local);
        if code.starts_with("todo!") {
            if self.is_generic() && self.annotation(&declared).is_empty() {
                self.builder.doubts.note(format!("The test may not compile until {local} is filled in."));
            }
            self.lines.push(format!("let {local}{} = {code};", self.annotation(&declared)));
            return Argument { passed: local.clone(), local, lent: None, input };
        }
        let is_evident =
            owned.parts().is_empty() && !owned.name().is_empty() && code.starts_with(owned.name());
        let annotation = if is_evident { String::new() } else { self.annotation(&owned) };
        self.lines.push(format!("let {}{local}{annotation} = {code};", sign.trim_start_matches('&')));
        let slice = if !sign.is_empty() && matches!(declared.part(0), Type::Slice(_)) { "[..]" } else { "" };
        Argument {
            passed: format!("{sign}{local}{slice}"),
            local,
            lent: (!sign.is_empty()).then_some(owned),
            input,
        }
    }

    fn invocation(&mut self, arguments: &[Argument]) -> String {
        let Signature { scope, name, generics, parameters, result, .. } = &self.signature;
        // Names are as the source has them, since the test lies in the same module.
        let spell = |named: &Type| {
            named.substituted(&scope.generics, &[]).spelled(&|prefix, name| Some(format!("{prefix}{name}")))
        };
        let callee = match (scope.owner.as_ref().map(spell), scope.of_trait.as_ref().map(spell)) {
            (Some(owner), Some(of_trait)) => format!("<{owner} as {of_trait}>::{name}"),
            (Some(owner), None) if owner.contains(['<', ' ']) => format!("<{owner}>::{name}"),
            (Some(owner), None) | (None, Some(owner)) => format!("{owner}::{name}"),
            (None, None) => name.clone(),
        };
        let types = || parameters.iter().map(|it| &it.1).chain(result);
        let has_receiver = scope.owner.is_some() && types().any(|it| it.mentions("Self"));
        for generic in generics.iter().chain(scope.generics.iter().filter(|_| !has_receiver)) {
            if !types().any(|it| it.mentions(generic)) {
                let reason = "what the generic parameter stood for is not recorded, and no argument tells";
                self.builder.doubts.cannot_rebuild(generic, reason);
            }
        }
        let passed: Vec<_> = arguments.iter().map(|it| it.passed.clone()).collect();
        let mut code = group(&format!("{callee}("), &passed, ")");
        if self.signature.is_unsafe {
            code = format!("unsafe {{ {code} }}");
        }
        if self.signature.is_async {
            let steps = [
                "let mut context = std::task::Context::from_waker(std::task::Waker::noop());".to_owned(),
                format!("let polled = std::future::Future::poll(std::pin::pin!({code}), &mut context);"),
                "let std::task::Poll::Ready(output) = polled else { panic!(\"it waits\") };".to_owned(),
                "output".to_owned(),
            ];
            code = format!("{{\n{}}}", indented(&steps));
        }
        code
    }

    /// Says whether the result may keep an argument borrowed.
    fn assert_result(&mut self, invocation: &str) -> bool {
        if self.signature.result.as_ref().is_none_or(|result| *result == Type::Tuple(Vec::new())) {
            self.lines.push(format!("{invocation};"));
            return false;
        }
        let declared = self.call.result_type.map_or(Type::Unknown, |name| self.builder.names.recorded(name));
        let is_opaque = self.signature.result == Some(Type::Unknown);
        let annotation =
            if self.is_generic() && !is_opaque { self.annotation(&declared) } else { String::new() };
        self.lines.push(format!("let result{annotation} = {invocation};"));
        match &self.call.outcome {
            _ if is_opaque => self.builder.doubts.cannot_check("result", "the signature hides its type"),
            Some(value) => {
                let typed = Typed { value, declared: &declared, file: self.file };
                self.builder.check(&Spot::new("result"), typed, None, &mut self.lines)
            }
            None => self.builder.doubts.cannot_check("result", NOT_RECORDED),
        }
        !self.builder.is_comparable(self.file, &declared)
    }

    /// Unlike `should_panic`, this does not take a placeholder's panic for the call's.
    fn assert_panic(&mut self, invocation: &str) -> bool {
        let body = indented(&[format!("{invocation};")]);
        self.lines.push(format!(
            "let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {{\n{body}}}));"
        ));
        self.lines.push("let result = result.expect_err(\"it did not panic\");".to_owned());
        let Some(message) = self.call.outcome.as_ref().filter(|it| it.kind() == ShapeKind::Str) else {
            self.builder.doubts.cannot_check("the panic's message", NOT_RECORDED);
            return false;
        };
        self.lines.push("let message = result.downcast_ref::<String>().map(String::as_str);".to_owned());
        self.lines
            .push("let message = message.or(result.downcast_ref::<&str>().copied()).unwrap();".to_owned());
        self.lines.push(match message.cut_from() {
            Some(_) => format!("assert!(message.starts_with({}));", literal(message)),
            None => group("assert_eq!(", &["message".to_owned(), literal(message)], ");"),
        });
        // The block keeps `message` from hiding an argument of that name.
        true
    }
}
