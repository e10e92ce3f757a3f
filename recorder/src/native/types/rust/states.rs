//! The standard library's types that are enums in all but name: they keep their state in a way that
//! debug information does not describe.

use backstory_store::model::Language::Rust;

use crate::native::debug::dwarf::Die;
use crate::native::types::load::Loader;
use crate::native::types::members::{Member, size_of, type_parameter};
use crate::native::types::{Content, Hold, Kind, Pointer, Record, RecordStyle, Tag, Type};
use crate::session::wire::plan::OpKind;

const UNSET: &str = "not initialised";

/// The 80 in `clang LLVM (rustc version 1.80.1 ...)`.
fn rust_release(die: Die<'_>) -> Option<u32> {
    let unit = std::iter::successors(Some(die), |inner| inner.parent()).last()?;
    unit.text(gimli::DW_AT_producer)?.split_once("rustc version 1.")?.1.split('.').next()?.parse().ok()
}

/// The word in which a `Once` keeps its state, and its value when the work is done. The library has
/// renumbered the states twice.
fn completion(once: Member<'_>) -> Option<(Tag, u128)> {
    let (state, done) = match once.named("state_and_queued") {
        Some(state) => (state, if rust_release(once.die)? >= 90 { 0 } else { 3 }),
        None => (once.named("state")?, 4),
    };
    Some((Tag { at: state.at, size: 4 }, done))
}

/// The field of one variant of an enum.
fn payload<'a>(of: Die<'a>, variant: &str) -> Option<Member<'a>> {
    Member::whole(of.children().find(|child| child.name() == Some(variant))?).content()
}

impl<'a> Loader<'a> {
    /// A cell or lock that is filled on first use.
    pub(super) fn set_once(&mut self, this: Member<'a>, name: &str) -> Option<Kind> {
        let (at, inner, is_shared) = if name.ends_with("Lock") {
            let (tag, done) = completion(this.named("once")?)?;
            let at = this.named(if name == "OnceLock" { "value" } else { "data" })?.at;
            let value = self.wrap(Member { at, die: type_parameter(this.die, 0)? }, false, false);
            let arms =
                vec![(Some(done), self.arm(this, value)), (None, self.arm(this, Kind::Missing(UNSET)))];
            (0, Kind::variants(tag, arms), true)
        } else {
            let state = this.content()?.content()?;
            let part = state.die.children_tagged(gimli::DW_TAG_variant_part).next()?;
            let Kind::Variants { tag, mut arms, impossible } = self.variants(part, Rust)? else {
                return None;
            };
            for (_, arm) in &mut arms {
                let Kind::Record(variant) = &self.types[*arm].kind else { return None };
                let kind = match (variant.label.as_str(), variant.fields.first()) {
                    ("Some" | "Init", Some(field)) => Kind::wrapper(field.at, field.type_id),
                    _ => Kind::Missing(UNSET),
                };
                *arm = self.arm(this, kind);
            }
            (state.at, Kind::Variants { tag, arms, impossible }, false)
        };
        Some(Kind::Wrapper { at, inner: self.arm(this, inner), is_cell: true, is_shared })
    }

    /// `io::Error` is one word, whose low two bits say what the rest is: 0 a pointer to a kind and a
    /// message, 1 a pointer to a kind and an error, 2 the system's code, 3 a kind.
    pub(super) fn io_error(&mut self, this: Member<'a>) -> Option<Kind> {
        const UPPER_HALF: u32 = 4;
        let marker = this.of_type("PhantomData<")?;
        let cases = type_parameter(marker.die, 0).filter(|_| size_of(this.die) == Some(8))?;

        let mut number = |variant: &str, label: &str, field: &str, style: RecordStyle| {
            let fields = vec![self.field(field, Member { at: UPPER_HALF, ..payload(cases, variant)? })];
            Some(self.arm(this, Kind::Record(Record { label: label.into(), fields, style })))
        };
        let mut arms = vec![
            (Some(2), number("Os", "Os", "code", RecordStyle::Named)?),
            (Some(3), number("Simple", "Kind", "", RecordStyle::Tuple)?),
        ];
        let mut pointer = |variant: &str, label: &str, tag: i32, hold: Hold| {
            let target = payload(cases, variant)?.pointer()?.die.type_die()?;
            let kind = Kind::Record(Record { label: label.into(), ..self.record(target, Rust) });
            let size = size_of(target)? as u32;
            let item = self.types.add(Type { name: "Error".into(), size, language: Rust, kind });
            let pointer = Pointer::new(OpKind::Pointer, 0, &[-tag as u32], item, hold, Content::One);
            Some(self.arm(this, Kind::Pointer(pointer)))
        };
        let (message, custom) = (
            pointer("SimpleMessage", "Error", 0, Hold::Shared)?,
            pointer("Custom", "Custom", 1, Hold::Owned)?,
        );
        // A tag is whole bytes, so each low byte that a pointer to a word can have, plus one, is listed.
        arms.extend((1..256).step_by(8).map(|low_byte| (Some(low_byte), custom)));
        arms.push((None, message));
        Some(Kind::variants(Tag { at: 0, size: 1 }, arms))
    }
}
