//! Finds the C++ class that a vtable or a type description is for.
//!
//! A name alone does not tell: compilers spell template arguments their own way, and every file and
//! function may have a class of the same name. So the symbols of a class's methods come first.

use std::path::Path;

use foldhash::{HashMap, HashSet};
use object::{Object, ObjectSymbol, SymbolKind};

use super::libstdcxx::is_standard;
use super::load::{full_name, outline};
use crate::native::debug::dwarf::Die;
use crate::native::debug::image::Image;
use crate::native::debug::names::{self, bare_class, split_outside};

/// gcc's spellings in debug information, and those of demangled symbols.
const INTEGERS: [(&str, &str); 5] = [
    ("long long unsigned int", "unsigned long long"),
    ("long unsigned int", "unsigned long"),
    ("short unsigned int", "unsigned short"),
    ("long int", "long"),
    ("short int", "short"),
];

pub struct ClassSymbol<'a> {
    pub is_vtable: bool,
    pub address: u64,
    pub size: u64,
    /// Of the class, demangled.
    pub name: String,
    /// The source file, if other files may have another class of this name.
    pub private_to: Option<&'a str>,
}

impl ClassSymbol<'_> {
    pub fn words(&self) -> impl Iterator<Item = u64> + use<> {
        (self.address..self.address.saturating_add(self.size)).step_by(8)
    }
}

pub fn class_symbols<'a>(image: &Image<'a>) -> Vec<ClassSymbol<'a>> {
    let (mut found, mut file, mut counts) = (Vec::new(), "", HashMap::<&str, usize>::default());
    for symbol in image.elf.symbols() {
        let Ok(name) = symbol.name() else { continue };
        // A file's local symbols follow its name.
        if symbol.kind() == SymbolKind::File {
            file = name;
        } else if symbol.is_definition() && (name.starts_with("_ZTV") || name.starts_with("_ZTI")) {
            *counts.entry(name).or_default() += 1;
            found.push((symbol, name, file));
        }
    }
    let described = found.into_iter().filter_map(|(symbol, name, file)| {
        let is_private = counts[name] > 1 || name.contains("_GLOBAL__N") || name[4..].starts_with('Z');
        Some(ClassSymbol {
            is_vtable: name.starts_with("_ZTV"),
            address: symbol.address(),
            size: symbol.size(),
            name: names::of_cpp_type(&name[4..])?,
            private_to: (is_private && symbol.is_local()).then_some(file),
        })
    });
    described.collect()
}

/// The classes that may be meant by each demangled name.
#[derive(Default)]
pub struct Candidates<'a> {
    /// By what a method's symbol calls its class, with the method's address if it has code.
    by_method: HashMap<String, Vec<(Die<'a>, Option<u64>)>>,
    by_name: HashMap<String, Vec<Die<'a>>>,
}

/// As debug information has it: without a function's parameters, or a name for an anonymous namespace.
fn as_declared(demangled: &str) -> String {
    let demangled = demangled.replace("(anonymous namespace)", "");
    let segments = split_outside(&demangled, "::").into_iter().map(|segment| {
        let function = segment.trim_end_matches(" const");
        function.split_once('(').filter(|_| function.ends_with(')')).map_or(segment, |(name, _)| name)
    });
    segments.collect::<Vec<_>>().join("::")
}

impl<'a> Candidates<'a> {
    pub fn gather(
        symbols: &[ClassSymbol<'a>],
        classes: &[Die<'a>],
        functions: impl Iterator<Item = Die<'a>>,
        image: &Image<'a>,
    ) -> Self {
        let wanted: HashSet<&str> = symbols.iter().map(|symbol| bare_class(&symbol.name)).collect();
        let is_wanted = |class: &Die<'a>| {
            class.name().is_some_and(|name| wanted.contains(bare_class(name))) && !is_standard(*class)
        };
        let mut found = Self::default();
        for class in classes.iter().copied().filter(is_wanted) {
            let mut methods = class.children_tagged(gimli::DW_TAG_subprogram);
            let owner =
                methods.find_map(|method| names::class_of_method(method.text(gimli::DW_AT_linkage_name)?));
            if let Some(owner) = owner {
                found.by_method.entry(owner).or_default().push((class, None));
            }
            if let Some(name) = full_name(class) {
                let name = INTEGERS.iter().fold(name, |name, (gcc, usual)| name.replace(gcc, usual));
                found.by_name.entry(name.replace("(anonymous namespace)", "")).or_default().push(class);
            }
        }
        let method = |function: Die<'a>| {
            let outer = function.lineage().last()?.parent()?;
            let class =
                outer.lineage().find(|die| die.own(gimli::DW_AT_byte_size).is_some()).filter(is_wanted)?;
            let address = function.ranges().first()?.start;
            let symbol = function.text(gimli::DW_AT_linkage_name).or_else(|| image.function_at(address))?;
            // A linker may fold equal functions, and then the symbol may be another's.
            let owner = names::class_of_method(symbol)
                .filter(|owner| Some(bare_class(owner)) == class.name().map(bare_class))?;
            Some((owner, class, address))
        };
        for (owner, class, address) in functions.filter_map(method) {
            found.by_method.entry(owner).or_default().push((class, Some(address)));
        }
        found
    }

    /// The entries that describe the symbol's class. There are none if it is in doubt.
    pub fn of(&self, symbol: &ClassSymbol<'a>, image: &Image<'a>) -> Vec<Die<'a>> {
        let is_in_file = |class: &Die<'a>| {
            let unit = class.dwarf.root(class.unit as usize).name();
            let files = symbol.private_to.zip(unit);
            files.is_none_or(|(file, unit)| Path::new(file).file_name() == Path::new(unit).file_name())
        };
        let entries: HashSet<u64> =
            symbol.words().filter(|_| symbol.is_vtable).filter_map(|word| image.address_in(word)).collect();
        let methods = || self.by_method.get(&symbol.name).into_iter().flatten();
        let in_table =
            methods().filter(|(_, code)| code.is_some_and(|code| code != 0 && entries.contains(&code)));
        let named = self.by_name.get(&as_declared(&symbol.name)).into_iter().flatten();
        let by_strength: [Vec<Die<'a>>; 3] = [
            in_table.map(|(class, _)| *class).collect(),
            methods().map(|(class, _)| *class).filter(is_in_file).collect(),
            named.copied().filter(is_in_file).collect(),
        ];
        let mut classes = by_strength.into_iter().find(|classes| !classes.is_empty()).unwrap_or_default();
        classes.sort_by_key(|class| class.key());
        classes.dedup_by_key(|class| class.key());
        let agree = |pair: &[Die<'a>]| symbol.private_to.is_none() && outline(pair[0]) == outline(pair[1]);
        if classes.windows(2).all(agree) { classes } else { Vec::new() }
    }
}
