//! The formats that the probe and the recorder share. Both are compiled from these files and ship
//! in one binary, and nothing in these formats outlives a recording, so they carry no version.

// Each side uses its own half of what is defined here.
#![allow(dead_code)]

pub mod control;
pub mod events;
pub mod java_values;
pub mod jvm;
pub mod message;
pub mod plan;
pub mod python;
pub mod snapshot;

/// A record that the recorder writes field by field and the probe reads in place.
pub trait Record: Copy {
    fn write(&self, out: &mut impl Extend<u8>);
}

macro_rules! number_records {
    ($($number:ty),*) => {$(
        impl Record for $number {
            fn write(&self, out: &mut impl Extend<u8>) {
                out.extend(self.to_le_bytes());
            }
        }
    )*};
}
number_records!(u8, u16, u32, i32, u64);

impl<T: Record, const N: usize> Record for [T; N] {
    fn write(&self, out: &mut impl Extend<u8>) {
        self.iter().for_each(|item| item.write(out));
    }
}

macro_rules! records {
    ($($(#[$doc:meta])* pub struct $name:ident { $($(#[$field_doc:meta])* pub $field:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[repr(C)]
        pub struct $name { $($(#[$field_doc])* pub $field: $type,)* }

        const _: () = assert!(size_of::<$name>() == 0 $(+ size_of::<$type>())*, "a record has no padding");

        impl super::Record for $name {
            fn write(&self, out: &mut impl Extend<u8>) {
                $(self.$field.write(out);)*
            }
        }
    )*};
}
use records;

macro_rules! codes {
    ($($(#[$doc:meta])* pub enum $name:ident { $($(#[$case_doc:meta])* $case:ident,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u8)]
        pub enum $name { $($(#[$case_doc])* $case,)* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$case,)*];

            #[inline]
            pub fn from_code(code: u8) -> Option<Self> {
                Self::ALL.get(usize::from(code)).copied()
            }
        }

        impl Default for $name {
            fn default() -> Self {
                Self::ALL[0]
            }
        }

        impl super::Record for $name {
            fn write(&self, out: &mut impl Extend<u8>) {
                out.extend([*self as u8]);
            }
        }
    )*};
}
use codes;
