//! Finds its way through the members of a type's debug entry.

use gimli::AttributeValue;

use crate::native::debug::dwarf::Die;

/// A value of type `die` at offset `at`.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub at: u32,
    pub die: Die<'a>,
}

/// The type behind typedefs and qualifiers. `None` is `void`.
pub fn resolved(mut die: Die<'_>) -> Option<Die<'_>> {
    for _ in 0..64 {
        match die.tag() {
            gimli::DW_TAG_typedef
            | gimli::DW_TAG_const_type
            | gimli::DW_TAG_volatile_type
            | gimli::DW_TAG_restrict_type
            | gimli::DW_TAG_atomic_type => die = die.type_die()?,
            _ => return Some(die),
        }
    }
    None
}

pub fn is_pointer(die: Die<'_>) -> bool {
    matches!(
        die.tag(),
        gimli::DW_TAG_pointer_type | gimli::DW_TAG_reference_type | gimli::DW_TAG_rvalue_reference_type
    )
}

pub fn size_of(die: Die<'_>) -> Option<u64> {
    let die = resolved(die)?;
    die.number(gimli::DW_AT_byte_size).or_else(|| match die.tag() {
        gimli::DW_TAG_array_type => dimensions(die)?
            .iter()
            .try_fold(size_of(die.type_die()?)?, |size, count| size.checked_mul(*count)),
        gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type => super::libstdcxx::declared_size(die),
        _ => (is_pointer(die) || die.tag() == gimli::DW_TAG_unspecified_type).then_some(8),
    })
}

pub fn alignment_of(die: Die<'_>) -> u64 {
    let Some(die) = resolved(die) else { return 1 };
    die.number(gimli::DW_AT_alignment).unwrap_or_else(|| match die.tag() {
        gimli::DW_TAG_array_type => die.type_die().map_or(1, alignment_of),
        gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type | gimli::DW_TAG_union_type => {
            data_members(die).map(|(_, member)| alignment_of(member.die)).max().unwrap_or(1)
        }
        _ => size_of(die).unwrap_or(1).max(1),
    })
}

/// `None` if a length is not a constant.
pub fn dimensions(array: Die<'_>) -> Option<Vec<u64>> {
    let count = |range: Die<'_>| {
        range.number(gimli::DW_AT_count).or_else(|| range.number(gimli::DW_AT_upper_bound)?.checked_add(1))
    };
    array.children_tagged(gimli::DW_TAG_subrange_type).map(count).collect()
}

/// The fields and base classes that have a fixed place, each with the entry that declares it.
pub fn data_members<'a>(die: Die<'a>) -> impl Iterator<Item = (Die<'a>, Member<'a>)> + 'a {
    let declared = die
        .children()
        .filter(|child| matches!(child.tag(), gimli::DW_TAG_member | gimli::DW_TAG_inheritance));
    declared.filter_map(|declaration| {
        let at = match declaration.own(gimli::DW_AT_data_member_location) {
            Some(AttributeValue::Exprloc(_)) => return None,
            Some(offset) => u32::try_from(offset.udata_value()?).ok()?,
            None if declaration.flag(gimli::DW_AT_declaration) => return None,
            None => 0,
        };
        Some((declaration, Member { at, die: resolved(declaration.type_die()?)? }))
    })
}

pub fn type_parameter(die: Die<'_>, position: usize) -> Option<Die<'_>> {
    die.children_tagged(gimli::DW_TAG_template_type_parameter).nth(position)?.type_die()
}

impl<'a> Member<'a> {
    pub fn whole(die: Die<'a>) -> Self {
        Self { at: 0, die }
    }

    /// The nearest member that fits, looking through nested structs and base classes.
    fn nearest(self, fits: impl Fn(Die<'a>, Self) -> bool) -> Option<Self> {
        let mut queue = std::collections::VecDeque::from([self]);
        for _ in 0..256 {
            let outer = queue.pop_front()?;
            for (declaration, member) in data_members(outer.die) {
                let member = Self { at: outer.at + member.at, ..member };
                if fits(declaration, member) {
                    return Some(member);
                }
                queue.push_back(member);
            }
        }
        None
    }

    pub fn named(self, name: &str) -> Option<Self> {
        self.nearest(|declaration, _| declaration.name() == Some(name))
    }

    /// This or the nearest member whose type fits.
    pub fn typed(self, fits: impl Fn(Die<'a>) -> bool) -> Option<Self> {
        if fits(self.die) { Some(self) } else { self.nearest(|_, member| fits(member.die)) }
    }

    /// This or the nearest member whose type's name begins so.
    pub fn of_type(self, prefix: &str) -> Option<Self> {
        self.typed(|die| die.name().is_some_and(|name| name.starts_with(prefix)))
    }

    pub fn pointer(self) -> Option<Self> {
        self.typed(is_pointer)
    }

    pub fn last(self) -> Option<Self> {
        data_members(self.die).last().map(|(_, member)| Self { at: self.at + member.at, ..member })
    }

    /// Its first member that has a size.
    pub fn content(self) -> Option<Self> {
        let mut members =
            data_members(self.die).map(|(_, member)| Self { at: self.at + member.at, ..member });
        let first = members.next()?;
        Some(
            std::iter::once(first)
                .chain(members)
                .find(|member| size_of(member.die) != Some(0))
                .unwrap_or(first),
        )
    }
}
