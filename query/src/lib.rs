//! The questions that a recording answers.
//!
//! Each is a [`Question`] in [`QUESTIONS`]. A door turns what it received into a [`Request`], and
//! [`Request::answer`] gives the reply's body, as JSON or text, within the budget.

mod absent;
mod across;
mod bindings;
mod brief;
mod budget;
mod compare;
mod deadline;
mod descent;
mod diagram;
mod diff;
mod digest;
mod error;
mod examples;
mod expr;
mod filter;
mod gaps;
mod head;
mod history;
pub mod ids;
pub mod journal;
mod link;
mod listing;
mod lookup;
mod names;
mod once;
mod origins;
mod outliers;
mod page;
mod parallel;
mod question;
mod questions;
mod receiver;
mod replay;
mod repro;
mod request;
mod run;
mod scan;
mod search;
pub mod seek;
mod source;
mod text;
mod tokens;
mod unbound;
mod value;
mod watch;

pub use across::Across;
pub use error::{Error, ErrorKind, Problem, Result};
pub use link::{Door, shell_line};
pub use question::{DEFAULT_BUDGET, Kind, LEAST_BUDGET, MAX_BUDGET, Param, Question};
pub use questions::{QUESTIONS, question};
pub use request::{BYTES_PER_TOKEN, Format, Request};
pub use text::{clip, counted, json as json_line, size};
