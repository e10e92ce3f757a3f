use std::collections::{BTreeSet, HashMap};
use std::fmt::{self, Debug};
use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::net::Ipv4Addr;
use std::num::{Saturating, Wrapping};
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

/// Each call is a case: the value, and how it should read.
fn reads<T>(value: T, expected: &str) {
    let _ = (&value, expected);
}

fn reads_as_it_prints<T: Debug>(value: T) {
    let printed = format!("{value:?}");
    reads(value, &printed);
}

#[derive(Debug)]
struct Name(str);

#[derive(Debug)]
struct Samples {
    all: [i16],
}

#[derive(Debug)]
struct Root(Path);

struct Counted<T: ?Sized> {
    _count: u8,
    _tail: T,
}

struct PyObject(usize);

fn foreign(object: std::ptr::NonNull<PyObject>) {}

#[derive(Default)]
struct Marker;

impl fmt::Display for Marker {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        reads(&*out, "Formatter { .. }");
        out.write_str("marker")
    }
}

fn marker() -> Marker {
    Marker
}

fn paired<F>(function: F) -> (u8, F, u32) {
    (1, function, 2)
}

fn fail(code: i32) -> io::Result<()> {
    Err(io::Error::from_raw_os_error(code))
}

fn main() {
    reads_as_it_prints((Wrapping(3_u8), Saturating(-4_i8)));
    reads_as_it_prints((Instant::now(), SystemTime::UNIX_EPOCH + Duration::from_millis(1500)));
    reads_as_it_prints(io::Error::from(ErrorKind::TimedOut));
    reads_as_it_prints(io::Error::new(ErrorKind::InvalidData, "bad header"));
    reads_as_it_prints(io::Read::read_exact(&mut &[1_u8][..], &mut [0; 2]));
    reads(fail(2), "Err(Os { code: 2 })");
    reads_as_it_prints(("x".parse::<u8>(), "x".parse::<f32>(), String::from_utf8(vec![255])));
    reads_as_it_prints(io::Cursor::new(vec![1_u8, 2]));
    reads(Ipv4Addr::LOCALHOST, "Ipv4Addr { octets: [127, 0, 0, 1] }");

    let here = std::panic::Location::caller();
    reads(here, &format!("Location {{ file: {:?}, line: {}, column: {} }}", here.file(), here.line(), here.column()));
    let mut ages = HashMap::from([("ann", 31)]);
    reads((ages.keys(), BTreeSet::from([1]).into_iter()), "(Keys { .. }, IntoIter { .. })");
    reads_as_it_prints(ages.entry("bob").or_default());
    reads(ages.entry("cy"), "Vacant(VacantEntry(\"cy\"))");
    reads((1, [MaybeUninit::<u8>::uninit(); 9]), "(1, <may be uninitialised>)");

    let mut letters = "héllo".chars();
    letters.next();
    reads(letters, "Chars(\"éllo\")");
    let mut owned = vec![String::from("a"), String::from("b")].into_iter();
    owned.next();
    reads_as_it_prints(owned);
    reads_as_it_prints([1, 2, 3].iter().enumerate().skip(1).peekable());
    reads_as_it_prints((1..9).step_by(2).rev());
    let mut days = 6..=6;
    reads_as_it_prints(&days);
    days.next();
    reads(days, "Exhausted(6..=6)");

    // SAFETY: each of these is its one field.
    unsafe {
        reads_as_it_prints(&*("ann" as *const str as *const Name));
        reads_as_it_prints(&*(&[1_i16, -2][..] as *const [i16] as *const Samples));
        reads_as_it_prints(&*(Path::new("/srv") as *const Path as *const Root));
    }
    reads::<&Counted<[u8]>>(&Counted { _count: 1, _tail: [1] }, "<missing: unsized type>");
    reads(marker(), "Marker");
    reads(marker, "fn() -> Marker");
    reads((7_u8, fail, [marker; 2]), "(7, fn(i32) -> Result<(), Error>, [fn() -> Marker, fn() -> Marker])");
    reads(None::<fn()>, "None");
    reads(paired(marker), "(1, fn() -> Marker, 2)");
    Marker.to_string();
    let make = || Marker::default();
    make();
    foreign((&PyObject(1)).into());
}
