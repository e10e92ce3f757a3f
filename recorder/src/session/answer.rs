//! What comes of a question from the probe in an interpreter or a virtual machine.

use backstory_store::model::{Problem, Unrecorded, ValueLimits};

use super::legend::Legend;
use super::wire::message::Write;

/// Why a function is not recorded, in any language.
pub const EXCLUDED: &str = "it matches an --exclude pattern";
pub const IN_DEPENDENCY: &str = "it is in a dependency";

/// The hints for a planner that has panicked, and for a run that has no number left for a plan.
pub const REPORT_FAULT: &str = "this is a fault in backstory; please report it";
pub const RECORD_FEWER: &str = "record fewer tests at a time";

#[derive(Default)]
pub struct Answer {
    pub is_recorded: bool,
    /// No class of that kind of loader is recorded.
    pub is_loader_foreign: bool,
    pub plan: Option<Vec<u8>>,
    /// For a plan that is new.
    pub legend: Option<Legend>,
    pub problems: Vec<Problem>,
    pub unrecorded: Vec<Unrecorded>,
}

/// Writes the usual limits, then those for `--focus`.
pub fn write_limits(message: &mut Vec<u8>, usual: ValueLimits) {
    for ValueLimits { depth, items, string_bytes, nodes } in [usual, ValueLimits::FOCUSED] {
        // Java reads them as `int`s.
        [depth, items, string_bytes, nodes]
            .into_iter()
            .for_each(|it| message.number(it.min(i32::MAX as u32)));
    }
}
