//! What the probe in an interpreter or a JVM asks, and what it is answered: a list of 32-bit numbers and
//! of byte strings, each after its length. A question begins with its topic.

pub trait Write: Extend<u8> + Sized {
    fn number(&mut self, number: u32) {
        self.extend(number.to_le_bytes());
    }

    fn bits(&mut self, bits: u64) {
        self.extend(bits.to_le_bytes());
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u32);
        self.extend(bytes.iter().copied());
    }
}

impl<T: Extend<u8>> Write for T {}

/// What is left of a message.
pub struct Message<'a>(pub &'a [u8]);

impl<'a> Message<'a> {
    pub fn number(&mut self) -> Option<u32> {
        let (number, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(u32::from_le_bytes(*number))
    }

    pub fn bits(&mut self) -> Option<u64> {
        Some(u64::from(self.number()?) | u64::from(self.number()?) << 32)
    }

    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.number()? as usize;
        let (bytes, rest) = self.0.split_at_checked(length)?;
        self.0 = rest;
        Some(bytes)
    }

    pub fn list<T, List: FromIterator<T>>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<List> {
        (0..self.number()?).map(|_| item(self)).collect()
    }
}
