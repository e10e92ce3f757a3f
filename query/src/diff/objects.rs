//! Objects whose attributes come and go, and so are matched by name.

use backstory_store::Value;
use backstory_store::model::{DELETED, ShapeKind};

use super::{Difference, Part, added, compare, compare_alike, gather, is_many_fields, part};
use crate::expr::is_name;
use crate::value::{Datum, is_dynamic, own_items, unnamed};

/// Whether two values are instances of one class whose attributes may differ. An instance of a
/// collection's subclass is a record only while it has attributes.
pub(super) fn is_one_class(old: &Value, new: &Value) -> bool {
    let (was, is) = (old.shape(), new.shape());
    is_dynamic(is.language)
        && (was.kind == ShapeKind::Record || is.kind == ShapeKind::Record)
        && (was.language, &was.type_name, &was.label) == (is.language, &is.type_name, &is.label)
}

/// `None` if only the whole object says it.
pub(super) fn compare_objects(old: &Value, new: &Value) -> Option<Vec<Difference>> {
    fn items(object: &Value) -> Option<&Value> {
        if object.kind() == ShapeKind::Record { own_items(object) } else { Some(object) }
    }
    fn attributes(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
        object.shape().fields.iter().zip(object.children()).skip(unnamed(object).len())
    }
    let is_bare = |object: &Value| object.cut_from().is_some() && object.children().is_empty();
    let lists_all = |object: &Value| object.kind() != ShapeKind::Record || object.cut_from().is_none();

    let mut found = match items(old).zip(items(new)) {
        Some((old, new)) if old.kind() == new.kind() => compare_alike(old, new),
        _ if is_bare(old) || is_bare(new) => Vec::new(),
        _ if old.kind() != new.kind() || unnamed(old).len() != unnamed(new).len() => return None,
        _ => unnamed(old)
            .iter()
            .zip(unnamed(new))
            .all(|(old, new)| compare(old, new).is_empty())
            .then(Vec::new)?,
    };
    // No path names the items apart from the object.
    if let Some(whole) = found.iter_mut().find(|difference| difference.is_whole()) {
        return Some(vec![Difference { note: whole.note.take(), ..Difference::whole(new) }]);
    }

    let mut parts = Vec::new();
    for (name, value) in attributes(new) {
        match old.field(name) {
            Some(old) => parts.extend(part(old, value, || format!(".{name}"))),
            None if lists_all(old) => parts.push(added(format!(".{name}"), value)),
            None => {}
        }
    }
    for (name, value) in attributes(old).filter(|(name, _)| lists_all(new) && new.field(name).is_none()) {
        let datum = Datum::missing_of(&value.shape().type_name, DELETED);
        let found = vec![Difference { datum, ..Difference::whole(value) }];
        parts.push(Part { place: format!(".{name}"), value, found });
    }
    if !parts.iter().all(|part| is_name(&part.place[1..])) {
        return None;
    }
    let of_attributes = gather(new, parts, is_many_fields);
    if of_attributes.iter().any(Difference::is_whole) {
        return None;
    }
    found.extend(of_attributes);
    Some(found)
}
