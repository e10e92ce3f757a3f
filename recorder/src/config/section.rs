//! Reads one table of `backstory.toml`, and names the key and the remedy for each mistake in it.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use toml::{Table, Value};

use crate::Error;
use crate::error::{did_you_mean, one_of};

const TOP_KEYS: [&str; 8] = ["include", "deps", "exclude", "focus", "keep", "timeout", "label", "redact"];

/// A list of strings, or one string by itself.
pub(super) fn texts(value: &Value) -> Option<Vec<String>> {
    match value {
        Value::Array(items) => items.iter().map(|item| item.as_str().map(str::to_owned)).collect(),
        single => Some(vec![single.as_str()?.to_owned()]),
    }
}

/// A table whose keys are taken out one by one, so that those left over are the unknown ones.
pub(super) struct Section {
    prefix: String,
    table: Table,
    known: Vec<&'static str>,
}

impl Section {
    pub fn new(prefix: &str, table: Table) -> Self {
        Self { prefix: prefix.to_owned(), table, known: Vec::new() }
    }

    fn wrong(&self, key: &str, wanted: &str) -> Error {
        Error::new(
            format!("`{}{key}` has a value that it cannot take", self.prefix),
            format!("give it {wanted}"),
        )
    }

    pub fn take<T>(
        &mut self,
        key: &'static str,
        wanted: &str,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Result<Option<T>, Error> {
        self.known.push(key);
        self.table.remove(key).map(|value| read(&value).ok_or_else(|| self.wrong(key, wanted))).transpose()
    }

    pub fn all<T>(
        self,
        wanted: &str,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Result<BTreeMap<String, T>, Error> {
        let entry = |(key, value): (&String, _)| {
            Ok((key.clone(), read(value).ok_or_else(|| self.wrong(key, wanted))?))
        };
        self.table.iter().map(entry).collect()
    }

    pub fn section(&mut self, key: &'static str) -> Result<Self, Error> {
        let table = self.take(key, &format!("a table, as `[{key}]`"), |value| value.as_table().cloned())?;
        Ok(Self::new(&format!("{key}."), table.unwrap_or_default()))
    }

    pub fn list(&mut self, key: &'static str) -> Result<Vec<String>, Error> {
        let mut list = self.take(key, "a list of texts, such as [\"name\"]", texts)?.unwrap_or_default();
        // A template leaves an unset value empty, and an empty pattern would match everything.
        list.retain(|text| !text.is_empty());
        Ok(list)
    }

    pub fn number<N>(
        &mut self,
        key: &'static str,
        range: RangeInclusive<N>,
        target: &mut N,
    ) -> Result<(), Error>
    where
        N: Copy + PartialOrd + TryFrom<i64> + std::fmt::Display,
    {
        let wanted = format!("a whole number from {} to {}", range.start(), range.end());
        let read =
            |value: &Value| N::try_from(value.as_integer()?).ok().filter(|number| range.contains(number));
        *target = self.take(key, &wanted, read)?.unwrap_or(*target);
        Ok(())
    }

    pub fn size(&mut self, key: &'static str, target: &mut u64) -> Result<(), Error> {
        let read = |value: &Value| match value {
            Value::String(text) => text.parse::<bytesize::ByteSize>().ok().map(|size| size.as_u64()),
            other => u64::try_from(other.as_integer()?).ok(),
        };
        let wanted = "a size above 0, such as \"500 MB\" or \"4 GB\"";
        *target = self.take(key, wanted, |value| read(value).filter(|&bytes| bytes > 0))?.unwrap_or(*target);
        Ok(())
    }

    /// `"\bpin\b"` is valid TOML, but holds backspaces, and as a pattern would let its secret through.
    pub fn refuse_lost_backslashes(&self) -> Result<(), Error> {
        let has_backspace = |value| texts(value).is_some_and(|texts| texts.concat().contains('\u{8}'));
        let Some((key, _)) = self.table.iter().find(|(_, value)| has_backspace(value)) else { return Ok(()) };
        let detail = format!("in `{key}`, `\\b` between double quotes is a backspace");
        Err(Error::new(detail, "write the text between single quotes"))
    }

    /// A setting that is added at the file's end lands in the last table, which here would take any key.
    pub fn without_strays(self) -> Result<Self, Error> {
        let is_stray = |(key, value): &(&String, &Value)| {
            // `deps = "make deps"` is a fine command.
            TOP_KEYS.contains(&key.as_str()) && !(*key == "deps" && texts(value).is_some())
        };
        match self.table.iter().find(is_stray) {
            Some((key, _)) => Err(self.stray(key)),
            None => Ok(self),
        }
    }

    fn stray(&self, key: &str) -> Error {
        let table = self.prefix.trim_end_matches('.');
        Error::new(format!("`{key}` stands under `[{table}]`"), "move it above the first table")
    }

    pub fn refuse_the_rest(self) -> Result<(), Error> {
        let Some(key) = self.table.keys().next() else { return Ok(()) };
        if TOP_KEYS.contains(&key.as_str()) {
            return Err(self.stray(key));
        }
        let hint = did_you_mean(key, self.known.iter().copied())
            .unwrap_or_else(|| format!("a key there is one of {}", one_of(&self.known)));
        Err(Error::new(format!("`{}{key}` is not a setting", self.prefix), hint))
    }
}
