//! A set of small numbers that needs no allocation for the first 128. The flow analyses copy sets
//! at every step, and nearly every function has fewer variables than that.

use std::ops::{BitAnd, BitOr, Sub};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bits {
    low: u128,
    /// Never ends in 0, so that equal sets compare equal.
    high: Vec<u128>,
}

impl Bits {
    fn word(&self, index: usize) -> u128 {
        if index == 0 { self.low } else { self.high.get(index - 1).copied().unwrap_or(0) }
    }

    pub fn has(&self, number: usize) -> bool {
        self.word(number / 128) >> (number % 128) & 1 != 0
    }

    pub fn add(&mut self, number: usize) {
        if number < 128 {
            self.low |= 1 << number;
        } else {
            self.high.resize(self.high.len().max(number / 128), 0);
            self.high[number / 128 - 1] |= 1 << (number % 128);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.low == 0 && self.high.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> + '_ {
        (0..=self.high.len()).flat_map(|index| {
            let rests =
                std::iter::successors(Some(self.word(index)), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|rest| *rest != 0).map(move |rest| index * 128 + rest.trailing_zeros() as usize)
        })
    }

    #[inline]
    fn combine(&self, other: &Self, operation: impl Fn(u128, u128) -> u128) -> Self {
        let mut result = Self { low: operation(self.low, other.low), high: Vec::new() };
        let words = self.high.len().max(other.high.len());
        if words != 0 {
            result.high.extend((1..=words).map(|index| operation(self.word(index), other.word(index))));
            while result.high.pop_if(|last| *last == 0).is_some() {}
        }
        result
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

            fn $method(self, other: &Bits) -> Bits {
                self.combine(other, $operation)
            }
        }

        impl $operator<&Bits> for Bits {
            type Output = Bits;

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
