//! What the recorder needs to know of cargo. It reads cargo's files itself, since `cargo metadata`
//! alone would take most of the time that recording may add to a small test.

mod manifest;

pub(crate) use manifest::Manifest;
