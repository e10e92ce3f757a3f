//! Hears when a code object or a class is freed, since a new one may get its address. Weak references
//! would tell too, but the program could see those.

use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use super::api::api;
use super::raw::At;
use super::{codes, events, is_main_interpreter};

static FREE_CODE: AtomicUsize = AtomicUsize::new(0);
static FREE_TYPE: AtomicUsize = AtomicUsize::new(0);

pub fn start() {
    const DEALLOCATE: usize = 48;
    let ours: [extern "C" fn(At); 2] = [free_code, free_type];
    for ((class, real), ours) in
        [(api().code_type, &FREE_CODE), (api().type_type, &FREE_TYPE)].into_iter().zip(ours)
    {
        real.store(class.word(DEALLOCATE), Relaxed);
        // SAFETY: ours ends by calling the one that was there.
        unsafe { class.write(DEALLOCATE, ours) };
    }
}

fn free(real: &AtomicUsize, object: At) {
    // SAFETY: `start` stored a `tp_dealloc`.
    let real = unsafe { core::mem::transmute::<usize, extern "C" fn(At)>(real.load(Relaxed)) };
    real(object);
}

extern "C" fn free_code(code: At) {
    if is_main_interpreter() {
        codes::forget(code);
    }
    free(&FREE_CODE, code);
}

extern "C" fn free_type(class: At) {
    if is_main_interpreter() {
        events::SHARED.with(|shared| shared.walk.types.forget(class));
    }
    free(&FREE_TYPE, class);
}
