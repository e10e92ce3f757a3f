//! A set of small numbers that needs no allocation for the first 128. The flow analyses copy sets
//! at every step, and nearly every function has fewer variables than that.

use std::ops::{BitAnd, BitOr, Sub};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bits {
    low: u128,
    /// Never empty and never ends in 0, so that equal sets compare equal.
    high: Option<Box<[u128]>>,
}

impl Bits {
    #[inline]
    fn high(&self) -> &[u128] {
        self.high.as_deref().unwrap_or_default()
    }

    #[inline]
    fn word(&self, index: usize) -> u128 {
        if index == 0 { self.low } else { self.high().get(index - 1).copied().unwrap_or(0) }
    }

    #[inline]
    pub fn has(&self, number: usize) -> bool {
        self.word(number / 128) >> (number % 128) & 1 != 0
    }

    #[inline]
    pub fn add(&mut self, number: usize) {
        if number < 128 { self.low |= 1 << number } else { self.add_high(number) }
    }

    #[cold]
    fn add_high(&mut self, number: usize) {
        let mut high = self.high.take().map_or_else(Vec::new, Vec::from);
        high.resize(high.len().max(number / 128), 0);
        high[number / 128 - 1] |= 1 << (number % 128);
        self.high = Some(high.into());
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.low == 0 && self.high.is_none()
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> + '_ {
        let (mut index, mut rest) = (0, self.low);
        std::iter::from_fn(move || {
            while rest == 0 {
                (rest, index) = (*self.high().get(index)?, index + 1);
            }
            let bit = rest.trailing_zeros() as usize;
            rest &= rest - 1;
            Some(index * 128 + bit)
        })
    }

    #[inline]
    fn combine(&self, other: &Self, operation: fn(u128, u128) -> u128) -> Self {
        let is_large = self.high.is_some() || other.high.is_some();
        let high = if is_large { self.combine_high(other, operation) } else { None };
        Self { low: operation(self.low, other.low), high }
    }

    #[cold]
    fn combine_high(&self, other: &Self, operation: fn(u128, u128) -> u128) -> Option<Box<[u128]>> {
        let word = |index| operation(self.word(index), other.word(index));
        let last = (1..=self.high().len().max(other.high().len())).rfind(|index| word(*index) != 0)?;
        Some((1..=last).map(word).collect())
    }
}

impl FromIterator<usize> for Bits {
    fn from_iter<I: IntoIterator<Item = usize>>(numbers: I) -> Self {
        let mut bits = Self::default();
        numbers.into_iter().for_each(|number| bits.add(number));
        bits
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $operation:expr;)*) => {$(
        impl $operator<&Bits> for &Bits {
            type Output = Bits;

            #[inline]
            fn $method(self, other: &Bits) -> Bits {
                self.combine(other, $operation)
            }
        }

        impl $operator<&Bits> for Bits {
            type Output = Bits;

            #[inline]
            fn $method(self, other: &Bits) -> Bits {
                self.combine(other, $operation)
            }
        }
    )*};
}

operators! {
    BitOr bitor |a, b| a | b;
    BitAnd bitand |a, b| a & b;
    Sub sub |a, b| a & !b;
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::Bits;

    #[test]
    fn it_acts_as_a_set() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..200 {
            let limit = random.usize(1..500);
            let [a, b] = [0; 2].map(|_| (0..20).map(|_| random.usize(..limit)).collect::<BTreeSet<_>>());
            let bits = |set: &BTreeSet<usize>| set.iter().copied().collect::<Bits>();
            assert_eq!(bits(&a) | &bits(&b), bits(&(&a | &b)));
            assert_eq!(bits(&a) & &bits(&b), bits(&(&a & &b)));
            assert_eq!((bits(&a) - &bits(&b)).iter().collect::<BTreeSet<_>>(), &a - &b);
        }
    }
}
