//! Joins a payload that was too long for one record.

/// No native snapshot is larger. A Python or Java value can be, under `--focus`.
const MAX_BYTES: usize = 8 << 20;

/// The parts that have come ahead of their record.
#[derive(Clone, Default)]
pub struct Parts(Vec<u8>);

impl Parts {
    pub fn add(&mut self, part: &[u8]) {
        if self.0.len() <= MAX_BYTES {
            self.0.extend(part);
        }
    }

    /// Gives `read` the whole payload, and forgets its parts. One that was too long is given as empty.
    #[inline]
    pub fn finish<T>(&mut self, last: &[u8], read: impl FnOnce(&[u8]) -> T) -> T {
        let whole: &[u8] = match self.0.len() {
            0 => last,
            1..=MAX_BYTES => {
                self.0.extend(last);
                &self.0
            }
            _ => &[],
        };
        let result = read(whole);
        self.clear();
        result
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_payload_is_whole_or_empty() {
        let (mut parts, part) = (Parts::default(), vec![1; MAX_BYTES / 4]);
        let length_after = |count: usize| {
            (0..count).for_each(|_| parts.add(&part));
            parts.finish(b"end", <[u8]>::len)
        };
        assert_eq!([4, 5, 6, 0].map(length_after), [MAX_BYTES + 3, 0, 0, 3]);
    }
}
