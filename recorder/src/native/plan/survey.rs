//! Finds the units and functions of a module that belong to recorded files, and whether they were
//! compiled in a way that can be recorded.

use backstory_store::model::Language;
use foldhash::HashMap;
use gimli::AttributeValue;

use super::Refusal;
use crate::native::debug::dwarf::{Die, Dwarf};
use crate::native::debug::{lines, location};

pub const OPTIMISED: Refusal = "it was compiled with optimisation";
pub const NO_VARIABLES: Refusal = "its debug information has no variables";

pub struct Unit<'a> {
    pub root: Die<'a>,
    pub language: Language,
    pub rows: Vec<lines::Row>,
    pub functions: Vec<Die<'a>>,
    pub refusal: Option<Refusal>,
}

pub fn language(root: Die<'_>) -> Option<Language> {
    let AttributeValue::Language(language) = root.own(gimli::DW_AT_language)? else { return None };
    match language.static_string()?.strip_prefix("DW_LANG_")? {
        "Rust" => Some(Language::Rust),
        name if name.starts_with("C_plus_plus") => Some(Language::Cpp),
        "C" | "C89" | "C99" | "C11" | "C17" | "C23" => Some(Language::C),
        _ => None,
    }
}

/// What the units of one compilation show together, since a small unit may show nothing.
#[derive(Default)]
struct Signs {
    has_types: bool,
    located: usize,
    elusive: usize,
}

pub fn units<'a>(dwarf: &'a Dwarf<'a>, wanted: impl Iterator<Item = usize>) -> Vec<Unit<'a>> {
    let compilation = |root: Die<'a>| root.name().unwrap_or_default().split("/@/").next().unwrap_or_default();
    let (mut units, mut signs) = (Vec::new(), HashMap::<&str, Signs>::default());
    for root in wanted.map(|index| dwarf.root(index)) {
        let Some(language) = language(root) else { continue };
        let signs = signs.entry(compilation(root)).or_default();
        let mut functions = Vec::new();
        for die in root.descendants() {
            signs.has_types |= matches!(
                die.tag(),
                gimli::DW_TAG_base_type | gimli::DW_TAG_structure_type | gimli::DW_TAG_pointer_type
            );
            if die.tag() != gimli::DW_TAG_subprogram
                || die.own(gimli::DW_AT_low_pc).or(die.own(gimli::DW_AT_ranges)).is_none()
            {
                continue;
            }
            functions.push(die);
            let frame_base = location::frame_base(die);
            for parameter in die
                .children_tagged(gimli::DW_TAG_formal_parameter)
                .take(200_usize.saturating_sub(signs.located))
            {
                signs.located += 1;
                signs.elusive += usize::from(location::of_variable(parameter, frame_base).is_elusive);
            }
        }
        units.push(Unit {
            root,
            language,
            rows: if functions.is_empty() {
                Vec::new()
            } else {
                lines::rows(&dwarf.units[root.unit as usize])
            },
            functions,
            refusal: None,
        });
    }
    let any_has_types = signs.values().any(|signs| signs.has_types);
    for unit in &mut units {
        let signs = &signs[compilation(unit.root)];
        // gcc lists its options. Other compilers give themselves away by keeping arguments in registers.
        let level = unit
            .root
            .text(gimli::DW_AT_producer)
            .and_then(|producer| producer.split(' ').rfind(|option| option.starts_with("-O")));
        let is_optimised = level.map_or(signs.elusive * 5 > signs.located, |level| level != "-O0");
        let has_types = signs.has_types || unit.language != Language::Rust && any_has_types;
        unit.refusal = if is_optimised { Some(OPTIMISED) } else { (!has_types).then_some(NO_VARIABLES) };
    }
    units
}
