//! Probes in the code of test runners, which say when a test begins and what it prints.

use std::ops::Range;

use object::{Object, ObjectSymbol};

use super::Mode;
use super::code::Callee;
use super::emit::Probe;
use super::function::bare_probe;
use super::module::Planner;
use crate::native::debug::dwarf::Die;
use crate::native::debug::image::Image;
use crate::session::legend;
use crate::session::wire::plan::SiteKind;

/// The standard library's functions through which Rust's test runner captures output.
const OUTPUT_HOOKS: [(&str, SiteKind); 3] = [
    ("std::io::stdio::set_output_capture", SiteKind::Capture),
    ("std::io::stdio::_print", SiteKind::Print),
    ("std::io::stdio::_eprint", SiteKind::Print),
];
/// Where Catch2's second and third versions begin a test, and how many pointers lead to its name.
const CATCH2_HOOKS: [(&str, u8); 2] = [
    ("_ZN5Catch10RunContext7runTestERKNS_8TestCaseE", 0),
    ("_ZN5Catch10RunContext7runTestERKNS_14TestCaseHandleE", 1),
];
/// The wrapper of a `#[test]` is a closure of two calls.
const MAX_TEST_WRAPPER_BYTES: u64 = 256;

impl<'a> Planner<'a> {
    /// rustc wraps each `#[test]` in a closure, whose path without the crate is the test's name.
    pub fn add_test(&mut self, die: Die<'a>, &Range { start, end }: &Range<u64>) -> Option<()> {
        (end - start < MAX_TEST_WRAPPER_BYTES && die.name()?.starts_with("{closure")).then_some(())?;
        let (code, unwinding) =
            self.decode(start).ok().filter(|(code, _)| code.calls(&Callee::TestResult))?;
        self.handled.insert(start);
        if self.mode == Mode::Record {
            let path: Vec<&str> = die.enclosing().iter().skip(1).filter_map(|outer| outer.name()).collect();
            let mut probe = bare_probe(SiteKind::Test, 0);
            probe.site.index = self.legend.sites.len() as u32;
            self.legend.sites.push(legend::Site {
                kind: SiteKind::Test,
                point: self.legend.tests.len() as u32,
                ..legend::Site::default()
            });
            self.legend.tests.push(path.join("::"));
            self.emit(&code, unwinding, vec![probe], 0);
        }
        Some(())
    }

    /// Catch2 does not print the names of the tests that pass.
    pub fn add_catch2_hook(&mut self) -> Option<()> {
        let (start, hops) = catch2_hook(self.image)?;
        let (code, unwinding) = self.decode(start).ok()?;
        let mut probe = Probe { is_before_label: true, ..bare_probe(SiteKind::NamedTest, 0) };
        probe.site.register = hops;
        self.emit(&code, unwinding, vec![probe], 0);
        self.handled.insert(start);
        Some(())
    }

    pub fn add_output_hooks(&mut self) {
        for (start, symbol) in self.image.functions.iter().filter(|(_, symbol)| symbol.contains("stdio")) {
            let name = format!("{:#}", rustc_demangle::demangle(symbol));
            let Some((_, kind)) = OUTPUT_HOOKS.iter().find(|(hook, _)| *hook == name) else { continue };
            if let Ok((code, unwinding)) = self.decode(*start) {
                self.emit(&code, unwinding, vec![Probe { is_before_label: true, ..bare_probe(*kind, 0) }], 0);
            }
        }
    }
}

/// Its address, and how many pointers lead to the test's name.
pub fn catch2_hook(image: &Image<'_>) -> Option<(u64, u8)> {
    let exported = image.elf.dynamic_symbols().filter(ObjectSymbol::is_definition);
    let exported = exported.filter_map(|symbol| Some((symbol.address(), symbol.name().ok()?)));
    image
        .functions
        .iter()
        .copied()
        .chain(exported)
        .find_map(|(start, symbol)| Some((start, CATCH2_HOOKS.iter().find(|(hook, _)| *hook == symbol)?.1)))
}
