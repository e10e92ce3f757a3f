//! A library that Python calls, and that calls back.

fn double(number: i64) -> i64 {
    number * 2
}

#[no_mangle]
pub extern "C" fn apply(number: i64, then: extern "C" fn(i64) -> i64) -> i64 {
    let doubled = double(number);
    then(doubled) + 1
}
