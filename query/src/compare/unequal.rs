//! Where two values differ, for certain: a part that either lacks is unknown, and no difference.

use backstory_store::Value;
use backstory_store::model::{Language, ShapeKind};
use foldhash::{HashMap, HashSet};

use super::Sides;
use crate::Result;
use crate::value::{entries, is_unread, item_count};

const MOST_FOUND: usize = 8;
const KEY_BYTES: usize = 40;

pub(crate) struct Unequal {
    pub path: String,
    pub values: [Value; 2],
    pub(super) prints: [u64; 2],
    /// They are lists of the same items.
    pub(super) is_reordered: bool,
}

/// Pairs of fingerprints that were found to be noise by where they came from.
pub(super) type Excused = HashSet<[u64; 2]>;

pub(super) struct Search<'s> {
    pub sides: &'s Sides<'s>,
    pub excused: &'s Excused,
    pub found: Vec<Unequal>,
}

impl Search<'_> {
    /// Finds the narrowest paths, below `path`.
    pub fn compare(&mut self, path: &str, [a, b]: [&Value; 2]) -> Result<()> {
        let (a, b, sides) = (a.content(), b.content(), self.sides);
        let prints = [sides[0].profile.prints.of_value(a)?, sides[1].profile.prints.of_value(b)?];
        if prints[0] == prints[1]
            || is_unread(a)
            || is_unread(b)
            || self.excused.contains(&prints)
            || self.found.len() == MOST_FOUND
        {
            return Ok(());
        }
        let whole = |is_reordered| Unequal {
            path: path.into(),
            values: [a.clone(), b.clone()],
            prints,
            is_reordered,
        };
        let shape = a.shape();
        let is_alike = shape.kind == b.kind() && shape.label == b.shape().label;
        let pairs = || a.children().iter().zip(b.children()).enumerate();
        let counts_agree = || item_count(a).zip(item_count(b)).is_none_or(|(a, b)| a == b);
        match shape.kind {
            ShapeKind::Record if is_alike && shape.fields == b.shape().fields => {
                for ((_, (a, b)), field) in pairs().zip(&shape.fields) {
                    let dot = if field.is_empty() { "" } else { "." };
                    self.compare(&format!("{path}{dot}{field}"), [a, b])?;
                }
            }
            // A field that only one has was added to the code, or has yet to be set.
            ShapeKind::Record if is_alike && !shape.fields.contains(&String::new()) => {
                for (a, field) in a.children().iter().zip(&shape.fields) {
                    b.field(field).map_or(Ok(()), |b| self.compare(&format!("{path}.{field}"), [a, b]))?;
                }
            }
            ShapeKind::List if is_alike && self.sorted(0, a)? == self.sorted(1, b)? && counts_agree() => {
                self.found.push(whole(true));
            }
            ShapeKind::List | ShapeKind::Tuple if is_alike && counts_agree() => {
                let is_indexed = shape.kind == ShapeKind::List || shape.language == Language::Python;
                for (at, (a, b)) in pairs() {
                    self.compare(
                        &if is_indexed { format!("{path}[{at}]") } else { format!("{path}.{at}") },
                        [a, b],
                    )?;
                }
            }
            ShapeKind::Map if is_alike && counts_agree() => {
                let keyed =
                    entries(b).map(|(key, value)| Ok((sides[1].profile.prints.of_value(key)?, value)));
                let others: HashMap<_, _> = keyed.collect::<Result<_>>()?;
                // Keys that are noise all look alike, so their entries cannot be paired.
                let can_pair = others.len() == b.children().len() / 2;
                for (key, value) in entries(a) {
                    match others.get(&sides[0].profile.prints.of_value(key)?) {
                        Some(other) if can_pair => {
                            self.compare(&format!("{path}[{}]", key.spell(KEY_BYTES).text), [value, other])?;
                        }
                        _ if a.is_cut() || b.is_cut() => {}
                        _ => {
                            self.found.push(whole(false));
                            break;
                        }
                    }
                }
            }
            ShapeKind::Set if is_alike && counts_agree() && (a.is_cut() || b.is_cut()) => {}
            ShapeKind::Str | ShapeKind::Bytes if is_alike && agree_as_far_as_kept(a, b) => {}
            _ => self.found.push(whole(false)),
        }
        Ok(())
    }

    fn sorted(&self, side: usize, list: &Value) -> Result<Vec<u64>> {
        let prints = list.children().iter().map(|item| self.sides[side].profile.prints.of_value(item));
        let mut prints: Vec<_> = prints.collect::<Result<_>>()?;
        prints.sort_unstable();
        Ok(prints)
    }
}

/// Two runs may have had different limits.
fn agree_as_far_as_kept(a: &Value, b: &Value) -> bool {
    let length = |text: &Value| text.cut_from().unwrap_or(text.text_length() as u64);
    length(a) == length(b) && (a.text().starts_with(b.text()) || b.text().starts_with(a.text()))
}
