use std::any::Any;
use std::cell::{Cell, LazyCell, OnceCell, RefCell};
use std::error::Error;
use std::fmt::{self, Debug};
use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::rc::{Rc, Weak};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, OnceLock, RwLock};

/// Each call is a case: the value, and how it should read.
fn reads<T>(value: T, expected: &str) {
    let _ = (&value, expected);
}

struct Peer {
    id: u8,
    next: RefCell<Option<Rc<Peer>>>,
}

trait Animal: Debug {
    fn feed(&mut self);
}

#[derive(Debug)]
struct Cat {
    meals: u16,
}

#[derive(Debug)]
#[repr(align(64))]
struct Whale(u8);

impl Animal for Cat {
    fn feed(&mut self) {
        self.meals += 1;
    }
}

impl Animal for Whale {
    fn feed(&mut self) {
        self.0 += 2;
    }
}

#[derive(Debug)]
struct Refused(u16);

impl fmt::Display for Refused {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "refused")
    }
}

impl Error for Refused {}

union Either {
    number: u32,
    _bytes: [u8; 4],
}

static CALLS: AtomicUsize = AtomicUsize::new(0);
static LOG: Mutex<Vec<u8>> = Mutex::new(Vec::new());
static mut LEVEL: i32 = 1;

fn counted() {
    let owner = Rc::new(5);
    let weak = Rc::downgrade(&owner);
    reads(&weak, "5");
    drop(owner);
    reads(&weak, "(Weak)");
    reads(Weak::<u8>::new(), "(Weak)");
    let gone = Arc::downgrade(&Arc::new(1));
    reads(gone, "(Weak)");

    let first = Rc::new(Peer { id: 1, next: RefCell::new(None) });
    let second = Rc::new(Peer { id: 2, next: RefCell::new(Some(first.clone())) });
    *first.next.borrow_mut() = Some(second);
    reads(first, "Peer { id: 1, next: Some(Peer { id: 2, next: Some(<cycle>) }) }");
    let twice = Rc::new('x');
    reads((twice.clone(), twice), "('x', 'x')");
}

fn cells() {
    let (cell, lock, shared) = (RefCell::new(vec![1]), Mutex::new(2), RwLock::new("three"));
    reads(Cell::new((1, true)), "(1, true)");
    reads(cell.borrow(), "[1]");
    reads(cell.borrow_mut(), "[1]");
    reads(&lock, "2");
    reads(lock.lock().unwrap(), "2");
    reads(shared.read().unwrap(), "\"three\"");
    reads(shared.write().unwrap(), "\"three\"");
    reads((AtomicBool::new(true), AtomicI64::new(-4)), "(true, -4)");

    let (once, once_lock) = (OnceCell::new(), OnceLock::new());
    let (lazy, lazy_lock) = (LazyCell::new(|| 7), LazyLock::new(|| String::from("eight")));
    let unset = "(<not initialised>, <not initialised>)";
    reads((&once, &once_lock), unset);
    reads((&lazy, &lazy_lock), unset);
    let _ = (once.set(5), once_lock.set(vec![6]), *lazy, lazy_lock.len());
    reads((&once, &once_lock), "(5, [6])");
    reads((&lazy, &lazy_lock), "(7, \"eight\")");
}

fn objects() {
    reads::<Box<dyn Animal + Send>>(Box::new(Cat { meals: 1 }), "Cat { meals: 1 }");
    reads::<Rc<RefCell<dyn Animal>>>(Rc::new(RefCell::new(Whale(2))), "Whale(2)");
    reads::<Arc<Mutex<dyn Animal>>>(Arc::new(Mutex::new(Cat { meals: 3 })), "Cat { meals: 3 }");
    reads::<Arc<Mutex<dyn Animal>>>(Arc::new(Mutex::new(Whale(3))), "Whale(3)");
    reads::<Arc<RwLock<dyn Animal>>>(Arc::new(RwLock::new(Cat { meals: 4 })), "Cat { meals: 4 }");
    reads::<Box<dyn Error + Send + Sync>>(Box::new(Refused(403)), "Refused(403)");
    reads::<Box<dyn Error>>("in words".into(), "\"in words\"");
    reads::<Box<dyn Any>>(Box::new(6_u8), "6");
    reads::<Vec<Box<dyn Animal>>>(vec![Box::new(Whale(7)), Box::new(Cat { meals: 8 })], "[Whale(7), Cat { meals: 8 }]");
    let offset = 9;
    reads::<&dyn Fn(u8) -> u8>(&move |x| x + offset, "{closure} { offset: 9 }");
    reads::<Box<dyn FnOnce()>>(Box::new(|| ()), "{closure}");
    let pet: Rc<RefCell<dyn Animal>> = Rc::new(RefCell::new(Whale(1)));
    reads(pet.borrow(), "Whale(1)");
    let pet: Arc<Mutex<dyn Animal>> = Arc::new(Mutex::new(Cat { meals: 5 }));
    reads(pet.lock().unwrap(), "Cat { meals: 5 }");
}

fn raw() {
    let number = 11_u32;
    reads(&number as *const u32, "11");
    reads(NonNull::from(&number), "11");
    reads(std::ptr::null::<u32>(), "0x0");
    reads(16 as *const u32, "0x10");
    reads(Either { number }, "<missing: may be uninitialised>");
    reads((1, MaybeUninit::new(2)), "(1, <may be uninitialised>)");
}

fn feed(pet: &Rc<RefCell<dyn Animal>>, total: &AtomicUsize) {
    pet.borrow_mut().feed();
    total.fetch_add(3, Ordering::Relaxed);
}

fn capture() {
    let mut cat = (Cat { meals: 0 }, String::from("Tom"));
    let portions = 2;
    let mut serve = |extra: u16| {
        cat.0.meals += portions + extra;
    };
    serve(1);
    reads(serve, "{closure} { cat.0.meals: 3, portions: 2 }");
}

fn write_statics() {
    CALLS.fetch_add(1, Ordering::Relaxed);
    LOG.lock().unwrap().push(4);
    unsafe { LEVEL += 6 };
}

fn main() {
    counted();
    cells();
    objects();
    raw();
    feed(&(Rc::new(RefCell::new(Cat { meals: 0 })) as _), &AtomicUsize::new(1));
    capture();
    write_statics();
}
