//! Joins a payload that was too long for one record.

/// No native snapshot is larger. A Python or Java value can be, under `--focus`.
const MAX_BYTES: usize = 8 << 20;

/// The parts that have come ahead of their record.
#[derive(Clone, Default)]
pub struct Parts(Vec<u8>);

impl Parts {
    pub fn add(&mut self, part: &[u8]) {
        if self.0.len() < MAX_BYTES {
            self.0.extend(part);
        }
    }

    /// Gives `read` the whole payload, and forgets its parts.
    #[inline]
    pub fn finish<T>(&mut self, last: &[u8], read: impl FnOnce(&[u8]) -> T) -> T {
        let whole = if self.0.is_empty() {
            last
        } else {
            self.0.extend(last);
            &self.0
        };
        let result = read(whole);
        self.clear();
        result
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}
