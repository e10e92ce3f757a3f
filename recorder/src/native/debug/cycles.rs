//! Finds the types that damaged debug information makes endless, so that no walk over types needs a bound.

use super::dwarf::Die;

/// No declarator has as many pointers, arrays and qualifiers.
const LONGEST_CHAIN: usize = 256;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Finite {
    #[default]
    Unknown,
    Yes,
    /// Also while it is being found out, so that meeting it again says so.
    No,
}

/// Not so for a type that holds itself, or is a pointer to a pointer without end.
pub(super) fn is_finite(die: Die<'_>) -> bool {
    if die.finite().get() == Finite::Unknown {
        die.finite().set(Finite::No);
        let chain_ends =
            std::iter::successors(Some(die), |die| die.named_type()).nth(LONGEST_CHAIN).is_none();
        if chain_ends && holds_finite(die) {
            die.finite().set(Finite::Yes);
        }
    }
    die.finite().get() == Finite::Yes
}

fn holds_finite(die: Die<'_>) -> bool {
    match die.tag() {
        gimli::DW_TAG_structure_type
        | gimli::DW_TAG_class_type
        | gimli::DW_TAG_union_type
        | gimli::DW_TAG_variant_part
        | gimli::DW_TAG_variant => die.children().all(|child| match child.tag() {
            gimli::DW_TAG_variant_part | gimli::DW_TAG_variant | gimli::DW_TAG_inheritance => {
                holds_finite(child)
            }
            // A static member lies elsewhere.
            gimli::DW_TAG_member => child.flag(gimli::DW_AT_declaration) || holds_finite(child),
            _ => true,
        }),
        gimli::DW_TAG_member
        | gimli::DW_TAG_inheritance
        | gimli::DW_TAG_array_type
        | gimli::DW_TAG_typedef
        | gimli::DW_TAG_const_type
        | gimli::DW_TAG_volatile_type
        | gimli::DW_TAG_restrict_type
        | gimli::DW_TAG_atomic_type => die.named_type().is_none_or(is_finite),
        _ => true,
    }
}
