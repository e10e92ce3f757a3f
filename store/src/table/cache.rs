//! A cache of bounded size that threads share.

use std::hash::Hash;
use std::mem;
use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;

/// Keeps two generations. A hit moves an entry to the young one, and when that is full the old one
/// goes, which comes close to evicting the least recently used without a list to maintain.
pub struct Cache<K, V> {
    generations: Mutex<Generations<K, V>>,
}

struct Generations<K, V> {
    young: HashMap<K, (V, usize)>,
    old: HashMap<K, (V, usize)>,
    young_bytes: usize,
    generation_bytes: usize,
}

impl<K: Copy + Eq + Hash, V: Clone> Cache<K, V> {
    pub fn new(max_bytes: usize) -> Self {
        let (young, old) = Default::default();
        let generations = Generations { young, old, young_bytes: 0, generation_bytes: max_bytes / 2 };
        Self { generations: Mutex::new(generations) }
    }

    pub fn get(&self, key: &K) -> Option<V> {
        let mut generations = self.generations.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((value, _)) = generations.young.get(key) {
            return Some(value.clone());
        }
        let (value, bytes) = generations.old.remove(key)?;
        generations.insert(*key, value.clone(), bytes);
        Some(value)
    }

    pub fn insert(&self, key: K, value: V, bytes: usize) {
        self.generations.lock().unwrap_or_else(PoisonError::into_inner).insert(key, value, bytes);
    }
}

impl<K: Eq + Hash, V> Generations<K, V> {
    fn insert(&mut self, key: K, value: V, bytes: usize) {
        if self.young_bytes + bytes > self.generation_bytes {
            self.old = mem::take(&mut self.young);
            self.young_bytes = 0;
        }
        self.young_bytes += bytes;
        self.young.insert(key, (value, bytes));
    }
}
