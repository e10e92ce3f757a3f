//! A running frame, read in place. `f_locals` would be slower, and would change what the program does.

use super::api::{api, layout};
use super::raw::{At, NULL};

/// From 3.11 on the interpreter's own frame, which has no object unless somebody asks for one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Frame(pub At);

/// From 3.14 on, a frame's references have flags in their lowest bits.
#[inline]
fn untagged(reference: usize) -> At {
    const INTEGER: usize = 3;
    if reference & INTEGER == INTEGER { NULL } else { At(reference & !INTEGER) }
}

impl Frame {
    #[inline]
    pub fn running_in(thread: At) -> Self {
        let holder = thread.at(layout().thread.frame);
        Self(match layout().minor {
            11 => holder.at(8),
            12 => holder.at(0),
            _ => holder,
        })
    }

    #[inline]
    pub fn of_object(object: At) -> Self {
        Self(if layout().minor < 11 { object } else { object.at(24) })
    }

    pub fn of_coroutine(coroutine: At) -> Self {
        let offset = layout().generator_frame;
        Self(if layout().minor < 11 { coroutine.at(offset) } else { coroutine.plus(offset) })
    }

    #[inline]
    pub fn code(self) -> At {
        untagged(self.0.word(layout().frame.code))
    }

    #[inline]
    pub fn globals(self) -> At {
        self.0.at(layout().frame.globals)
    }

    /// Only a module or a class's body has them.
    pub fn names(self) -> At {
        self.0.at(layout().frame.locals)
    }

    #[inline]
    pub fn slot(self, index: usize) -> At {
        untagged(self.0.word(layout().frame.slots + 8 * index))
    }

    /// An inlined comprehension may borrow a cell's slot for a plain value.
    #[inline]
    pub fn cell(self, index: usize) -> At {
        let held = self.slot(index);
        if held != NULL && held.class() == api().cell_type { held.at(16) } else { held }
    }

    /// The index of the two bytes of bytecode that it is at. -1 before the first.
    #[inline]
    pub fn unit(self) -> isize {
        let offset = layout().frame.instruction;
        match layout().minor {
            9 => self.0.read::<i32>(offset) as isize >> 1,
            10 => self.0.read::<i32>(offset) as isize,
            _ => self.0.word(offset).wrapping_sub(self.code().0 + layout().code.size) as isize >> 1,
        }
    }

    /// The Python frame below it, and whether no C function is known to lie in between.
    #[inline]
    pub fn caller(self) -> (Self, bool) {
        match layout().minor {
            ..=10 => (Self(self.0.at(24)), false),
            11 => (Self(self.0.at(48)), self.0.read::<u8>(68) == 0),
            minor => {
                // The interpreter puts a frame of its own under each that C code calls.
                const FIRST_INTERNAL_OWNER: u8 = 3;
                let below = self.0.at(8);
                let is_internal = below != NULL
                    && below.read::<u8>(if minor < 14 { 70 } else { 74 }) >= FIRST_INTERNAL_OWNER;
                (Self(if is_internal { below.at(8) } else { below }), !is_internal)
            }
        }
    }

    /// Before 3.11, at its return event.
    pub fn is_suspended(self) -> bool {
        if layout().minor == 9 { self.0.at(72) != NULL } else { self.0.read::<i8>(108) == -1 }
    }

    /// Before 3.12, at the event for a `RERAISE`.
    pub fn reraised(self) -> At {
        match layout().minor {
            9 => self.0.at(72).minus(16).at(0),
            10 => self.0.at(64).plus(8 * self.0.read::<i32>(80) as usize).minus(16).at(0),
            _ => self.slot(self.0.read::<i32>(64) as usize - 1),
        }
    }
}
