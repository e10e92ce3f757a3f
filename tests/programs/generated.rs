// What every generated program begins with. The functions to record are in `subjects.rs`.
#![allow(warnings)]

use std::borrow::Cow;
use std::cell::RefCell;
use std::cmp::{Ordering, Reverse};
use std::collections::*;
use std::ffi::{CString, OsString};
use std::fmt::{self, Debug};
use std::future::Future;
use std::marker::PhantomData;
use std::num::{NonZero, Wrapping};
use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo};
use std::path::{Path, PathBuf};
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake};
use std::time::Duration;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Never {}

#[derive(Debug)]
enum Tree<T> {
    Leaf(T),
    Over(Box<Tree<T>>),
    Fork { branches: Vec<Tree<T>> },
}

// A recording shows a cell or a lock as its content, so these two print that way.
struct Changing<T>(RefCell<T>);
struct Locked<T>(Mutex<T>);

impl<T: Debug> Debug for Changing<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "Changing({:?})", self.0.borrow())
    }
}

impl<T: Debug> Debug for Locked<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "Locked({:?})", self.0.lock().unwrap())
    }
}

/// A deque whose items run over the end of its buffer.
fn wrapped<T, const N: usize>(items: [T; N]) -> VecDeque<T> {
    let mut deque = VecDeque::with_capacity(N);
    for (index, item) in items.into_iter().enumerate() {
        if index % 2 == 0 { deque.push_back(item) } else { deque.push_front(item) }
    }
    deque
}

fn alternating<T, const N: usize>(even: fn() -> T, odd: fn() -> T) -> [T; N] {
    std::array::from_fn(|index| if index % 2 == 0 { even() } else { odd() })
}

struct Idle;

impl Wake for Idle {
    fn wake(self: Arc<Self>) {}
}

/// Gives way once.
struct Pause(bool);

impl Future for Pause {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, _: &mut Context) -> Poll<()> {
        if std::mem::replace(&mut self.0, true) { Poll::Ready(()) } else { Poll::Pending }
    }
}

fn finish<T>(mut future: Pin<&mut dyn Future<Output = T>>) -> T {
    let waker = Arc::new(Idle).into();
    loop {
        if let Poll::Ready(value) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return value;
        }
    }
}

/// States a variable's value after a line of a function, or with line 0 an argument or the result.
fn say(function: &str, variable: &str, line: u32, value: &dyn Debug) {
    // Assigning a value that has no size takes no code, so its line has no step.
    if line != 0 && std::mem::size_of_val(value) == 0 {
        return;
    }
    let sized = std::mem::size_of_val(value) != 0;
    println!("{sized}\t{function}\t{variable}\t{line}\t{value:?}");
}

include!("subjects.rs");
