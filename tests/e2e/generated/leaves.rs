//! The types that hold no other invented type.

use fastrand::Rng;

use super::types::{Needs, Type};

const INTEGERS: [(&str, u32); 12] = [
    ("u8", 8),
    ("i8", 8),
    ("u16", 16),
    ("i16", 16),
    ("u32", 32),
    ("i32", 32),
    ("u64", 64),
    ("i64", 64),
    ("usize", 64),
    ("isize", 64),
    ("u128", 128),
    ("i128", 128),
];
const TEXTS: [&str; 6] = ["", "a", "two words", "quote \" slash \\ tab \t", "naïve ☃ 🦀", "line\nbreak"];

/// Often one of the values at which niches and tags lie.
fn integer(rng: &mut Rng, (name, bits): (&str, u32)) -> String {
    let pattern = match rng.u8(..6) {
        0 => rng.u128(..4),
        1 => u128::MAX - rng.u128(..3),
        2 => (1 << (bits - 1)) - 1 + rng.u128(..3),
        _ => rng.u128(..),
    } << (128 - bits);
    match name.starts_with('i') {
        true => format!("({}{name})", pattern as i128 >> (128 - bits)),
        false => format!("{}{name}", pattern >> (128 - bits)),
    }
}

fn float(name: &'static str) -> Type {
    Type::new(name, move |rng| match rng.u8(..8) {
        0 => format!("{name}::{}", rng.choice(["NAN", "NEG_INFINITY", "MAX", "MIN_POSITIVE"]).unwrap()),
        1 => format!("(-0.0{name})"),
        _ => format!("({}e{}{name})", rng.i16(..), rng.i8(-12..20)),
    })
}

fn one_of(name: &str, values: &'static [&'static str]) -> Type {
    Type::new(name, move |rng| values[rng.usize(..values.len())].into())
}

fn text(name: &str, value: &'static str) -> Type {
    Type::new(name, move |rng| value.replace('#', &format!("{:?}", rng.choice(TEXTS).unwrap())))
}

pub fn any(rng: &mut Rng, needs: Needs) -> Type {
    let widths = if needs.small && rng.u8(..4) != 0 { 6 } else { INTEGERS.len() };
    let int = INTEGERS[rng.usize(..widths)];
    let of_integers = |name: String, value: &'static str| {
        Type::new(name, move |rng| value.replace('#', &integer(rng, int)).replace('$', &integer(rng, int)))
    };
    let name = int.0;
    match rng.u8(..if needs.small || needs.copy { 22 } else { 36 }) {
        0..=2 if !needs.key => float("f32"),
        3 | 4 if !needs.key => float("f64"),
        0..=11 => of_integers(name.into(), "#"),
        12..=14 => one_of("bool", &["true", "false"]),
        15 => one_of("char", &["'a'", "'\\0'", "'\\''", "'\"'", "'é'", "'🦀'", "char::MAX"]),
        16 => one_of("()", &["()"]),
        17 => of_integers(format!("NonZero<{name}>"), "NonZero::new(# | 1).unwrap()"),
        18 => one_of("Ordering", &["Ordering::Less", "Ordering::Equal", "Ordering::Greater"]),
        19 => one_of("PhantomData<u8>", &["PhantomData::<u8>"]),
        20 => text("&'static str", "#"),
        21 => Type::new("Duration", |rng| {
            format!("Duration::new({}, {})", rng.u64(..) >> rng.u8(..64), rng.u32(..1_000_000_000))
        }),
        22..=25 => text("String", "String::from(#)"),
        26 => text("Box<str>", "Box::<str>::from(#)"),
        27 => text("Rc<str>", "Rc::<str>::from(#)"),
        28 => one_of("Cow<'static, str>", &["Cow::Borrowed(\"lent\")", "Cow::<str>::Owned(\"own\".into())"]),
        29 => one_of("Cow<'static, [u8]>", &["Cow::Borrowed(&[1u8, 2][..])", "Cow::<[u8]>::Owned(vec![3])"]),
        30 => text("PathBuf", "PathBuf::from(#)"),
        31 => text("&'static Path", "Path::new(#)"),
        32 => text("OsString", "OsString::from(#)"),
        _ if needs.key => one_of("CString", &["CString::default()", "CString::new(\"plain\").unwrap()"]),
        33 => of_integers(format!("Range<{name}>"), "(#..$)"),
        34 => of_integers(format!("RangeInclusive<{name}>"), "(#..=$)"),
        _ => of_integers(format!("(RangeFrom<{name}>, RangeTo<{name}>, RangeFull)"), "(#.., ..$, ..)"),
    }
}
