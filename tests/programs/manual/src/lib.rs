//! Examples in every form. Each passes its own number to `mark`.
#![doc(test(attr(allow(unused), allow(dead_code), deny(unsafe_code), allow(deprecated), allow(unused_mut))))]
#![doc = "```\nmanual::mark(1);\n```"]

pub fn mark(number: u32) {
    assert_ne!(number, 7);
}

#[doc = include_str!("guide.md")]
pub struct Included;

/// Text with ``` in it.
///
///     manual::mark(3);
pub struct Indented;

/**
```
fn main() { manual::mark(4); }
```
*/
pub struct Starred;

/// ````
/// let fence = "
/// ```
/// ";
/// manual::mark(5);
/// ````
pub struct Nested;

/// ```no_run
/// manual::mark(0);
/// ```
/// ```ignore
/// manual::mark(0);
/// ```
/// ```compile_fail
/// manual::mark();
/// ```
/// ```
/// manual::mark(6);
/// ```
/// ```
/// manual::mark(7);
/// ```
/// ```
/// manual::mark(8);
pub struct Crowded;

macro_rules! documented {
    ($name:ident, $number:literal) => {
        /// ```
        #[doc = concat!("manual::mark(", $number, ");")]
        /// ```
        pub struct $name;
    };
}

documented!(Later, 10);
documented!(Earlier, 9);
