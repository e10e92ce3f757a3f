//! What the numbers in a plan's events stand for.

use backstory_store::model::{Language, PointKind, Role, SourceFile};
use serde::{Deserialize, Serialize};

use crate::native::debug::functions::Line;
pub use crate::native::debug::sources::FileIndex;
use crate::native::types::{Traits, TypeId, Types};
use crate::session::wire::plan::SiteKind;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Legend {
    /// A kept plan has them read again.
    #[serde(skip)]
    pub files: Vec<SourceFile>,
    pub types: Types,
    pub traits: Vec<Traits>,
    pub bodies: Vec<Body>,
    pub variables: Vec<Variable>,
    pub points: Vec<Point>,
    pub sites: Vec<Site>,
    pub tests: Vec<String>,
}

impl Legend {
    /// Python's and Java's values say what they are, each in its own way. Other languages can be mixed.
    #[inline]
    pub fn is_java(&self) -> bool {
        self.bodies.first().is_some_and(|body| body.language == Language::Java)
    }
}

/// A function as it was compiled: one instance of a generic, or one place where it is inlined.
#[derive(Clone, Serialize, Deserialize)]
pub struct Body {
    pub name: String,
    pub declared: Line,
    pub language: Language,
    pub entry: u32,
    /// How many variables the function that holds it has.
    pub slots: u16,
    /// Those of its own file that can be steps.
    pub lines: Vec<u32>,
    pub has_result: bool,
    /// It is what a C++ test runner calls for a test.
    pub is_test_body: bool,
    /// For an inlined one: the body that calls it, and the point of the call.
    pub caller: Option<(u32, Option<u32>)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Variable {
    pub body: u32,
    pub name: String,
    pub type_name: String,
    pub role: Role,
    pub line: u32,
    pub slot: u16,
    /// How many others of this name and line come before it.
    pub twin: u16,
    pub layout: TypeId,
}

impl Variable {
    /// For a language whose values say what type they have.
    pub fn untyped() -> Self {
        let (name, type_name) = Default::default();
        Self { body: 0, name, type_name, role: Role::Local, line: 0, slot: 0, twin: 0, layout: TypeId(0) }
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Point {
    pub body: u32,
    pub kind: PointKind,
    pub line: Line,
    /// Its index in the body's `lines`.
    pub line_index: Option<u32>,
    pub variables: Vec<u32>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Site {
    pub kind: SiteKind,
    /// For a line, the innermost body. Otherwise the function's own.
    pub body: u32,
    /// For a test, its index.
    pub point: u32,
    pub is_quiet: bool,
    pub ticks: u8,
    pub forgets: Box<[u16]>,
}

impl Site {
    /// For a language that inlines nothing, where every site but a look takes one step.
    pub fn single(kind: SiteKind, body: u32, point: u32) -> Self {
        Self { kind, body, point, ticks: u8::from(kind != SiteKind::Look), ..Self::default() }
    }
}
