//! The regular expression of a `matches`.

use std::cell::RefCell;

use backstory_store::Value;
use backstory_store::model::ValueId;
use foldhash::HashMap;
use regex_lite::{Regex, RegexBuilder};

/// A search takes time in proportion to the compiled size.
const MAX_COMPILED_BYTES: usize = 64 << 10;
const MAX_NESTING: u32 = 32;

#[derive(Clone, Debug)]
pub(crate) struct TextPattern {
    quoted: String,
    regex: Regex,
    verdicts: RefCell<HashMap<ValueId, Option<bool>>>,
}

impl TextPattern {
    /// `quoted` has its quotes. Its backslashes are the pattern's own.
    pub fn new(quoted: &str) -> Result<Self, regex_lite::Error> {
        let mut builder = RegexBuilder::new(&quoted[1..quoted.len() - 1]);
        let regex = builder.size_limit(MAX_COMPILED_BYTES).nest_limit(MAX_NESTING).build()?;
        Ok(Self { quoted: quoted.to_owned(), regex, verdicts: RefCell::default() })
    }

    pub fn quoted(&self) -> &str {
        &self.quoted
    }

    /// `None` if that depends on the part of the text that was cut off.
    pub fn is_in(&self, text: &Value) -> Option<bool> {
        let search = || match (self.regex.shortest_match(text.text()), text.cut_from()) {
            (found, None) => Some(found.is_some()),
            // At the cut, `$` and `\b` would take it for the end.
            (found, Some(_)) => found.filter(|&end| end < text.text().len()).map(|_| true),
        };
        match text.id() {
            Some(id) => *self.verdicts.borrow_mut().entry(id).or_insert_with(search),
            None => search(),
        }
    }
}

impl PartialEq for TextPattern {
    fn eq(&self, other: &Self) -> bool {
        self.quoted == other.quoted
    }
}
