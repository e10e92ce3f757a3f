//! Calls to be written as tests. No type here has `Debug` or `PartialEq`.
#![allow(dead_code)]

mod units;

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::path::Path;
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

type Shelf<T> = Vec<Box<T>>;

struct Parcel<'a> {
    label: &'a str,
    weight: units::Grams,
    r#type: Kind,
}

enum Kind {
    Letter,
    Crate { sides: [u8; 3] },
    Nested(Box<Kind>, f32),
}

struct Depot<'a> {
    parcels: Shelf<Parcel<'a>>,
    counts: HashMap<String, u32>,
    log: Rc<RefCell<Vec<String>>>,
    visits: Cell<u8>,
    total: Arc<Mutex<u64>>,
    scans: AtomicUsize,
}

enum Refusal {
    Heavy(u32),
    Unlabelled,
}

impl<'a> Depot<'a> {
    fn new() -> Self {
        let (counts, log, visits, total, scans) = Default::default();
        Self { parcels: Vec::new(), counts, log, visits, total, scans }
    }

    fn accept(&mut self, parcel: Parcel<'a>) -> Result<&Parcel<'a>, Refusal> {
        if parcel.label.is_empty() {
            return Err(Refusal::Unlabelled);
        } else if parcel.weight.0 > 900 {
            return Err(Refusal::Heavy(parcel.weight.0));
        }
        *self.counts.entry(parcel.label.to_owned()).or_default() += 1;
        self.parcels.push(Box::new(parcel));
        Ok(&self.parcels[self.parcels.len() - 1])
    }

    fn visit(&self, who: &str) {
        self.visits.set(self.visits.get() + 1);
        self.log.borrow_mut().push(who.to_owned());
        *self.total.lock().unwrap() += 5;
        self.scans.fetch_add(2, Ordering::SeqCst);
    }
}

trait Priced {
    fn price(&self) -> u32;

    fn doubled(&self) -> u32 {
        2 * self.price()
    }
}

struct Stamp(u32);
struct Free;

impl Priced for Stamp {
    fn price(&self) -> u32 {
        self.0
    }
}

impl Priced for Free {
    fn price(&self) -> u32 {
        0
    }
}

impl From<u8> for Stamp {
    fn from(cents: u8) -> Self {
        Self(cents.into())
    }
}

#[cfg(unix)]
struct Stack<T>(Vec<T>);
#[cfg(not(unix))]
struct Stack<T = u8>(Vec<T>);

impl<T: Clone> Stack<T> {
    fn empty() -> Self {
        Self(Vec::new())
    }

    fn put(&mut self, item: T) -> Option<T> {
        self.0.push(item);
        self.0.first().cloned()
    }
}

fn bill(items: &[Box<dyn Priced>], extra: &dyn Priced) -> u32 {
    items.iter().map(|item| item.price()).sum::<u32>() + extra.doubled()
}

fn echo(text: &str, mark: char) -> (String, Cow<'_, str>) {
    (format!("{text}{mark}"), Cow::Borrowed(text))
}

fn sort(numbers: &mut [i64]) {
    numbers.sort();
}

fn ratio(a: f64, b: f64) -> f64 {
    a / b
}

fn pick(items: &[u8], at: usize) -> u8 {
    items[at]
}

fn withdraw(balance: &mut i32, message: &str) {
    *balance -= 10;
    assert!(*balance >= 0, "overdrawn: {message}");
}

fn tally(words: HashSet<&str>, queue: &mut VecDeque<u8>) -> BTreeMap<String, Option<usize>> {
    queue.push_front(9);
    words.into_iter().map(|word| (word.to_owned(), word.find('a'))).collect()
}

fn schedule(wait: Duration, span: std::ops::Range<u32>, file: &Path, least: i128) -> (Duration, bool) {
    (wait * span.end, file.is_absolute() && least < 0)
}

fn wrap(kind: Kind, peer: Option<&Stamp>) -> Kind {
    Kind::Nested(Box::new(kind), peer.map_or(0.5, |peer| peer.0 as f32))
}

unsafe fn first(bytes: &[u8]) -> u8 {
    *bytes.get_unchecked(0)
}

fn count_to(end: u32) -> Vec<u32> {
    (0..end).collect()
}

fn sum_long(numbers: &[u32]) -> u32 {
    numbers.iter().sum()
}

fn apply(change: impl Fn(u8) -> u8, number: u8) -> u8 {
    change(number)
}

fn inspect(seal: &units::Seal) -> u8 {
    seal.code()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parcel(label: &str, grams: u32) -> Parcel<'_> {
        Parcel { label, weight: units::Grams(grams), r#type: Kind::Crate { sides: [1, 2, 3] } }
    }

    #[test]
    fn stores() {
        let mut depot = Depot::new();
        for (label, grams) in [("tea", 40), ("", 1), ("anvil", 9000), ("jam", 300), ("oil", 2)] {
            let _ = depot.accept(parcel(label, grams));
        }
        depot.visit("ann");
        depot.visit("bo");
    }

    #[test]
    fn computes() {
        bill(&[Box::new(Stamp::from(3)), Box::new(Free)], &Stamp(4));
        let mut stack = Stack::empty();
        stack.put(Some("a"));
        stack.put(None);
        echo("\"); panic!(\"{x}\n*/ \\ \u{202e}é\0", '\'');
        sort(&mut [3, i64::MIN, 2]);
        let _ = (ratio(0.0, 0.0), ratio(-1.0, 0.0), ratio(1e21, 3.0));
        tally(["pear", "fig", "lime", "date"].into(), &mut [1, 2].into());
        schedule(Duration::from_micros(1500), 1..4, Path::new("/a b"), i128::MIN);
        wrap(wrap(Kind::Letter, None), Some(&Stamp(2)));
        unsafe { first(b"hi") };
        sum_long(&count_to(500));
        apply(|number| number + 1, 1);
        inspect(&units::Seal::new(7));
    }

    fn width<const BYTES: usize>() -> usize {
        BYTES
    }

    #[test]
    fn widens() {
        assert_eq!(width::<4>(), 4);
    }

    #[test]
    fn panics() {
        pick(&[1, 2], 1);
        assert!(std::panic::catch_unwind(|| pick(&[1, 2], 5)).is_err());
        assert!(std::panic::catch_unwind(|| withdraw(&mut 3, "a \"lot\"")).is_err());
    }
}
