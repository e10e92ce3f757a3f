//! Ends in the way that its argument names, after some work.

extern "C" {
    fn raise(signal: i32) -> i32;
}

fn descend(depth: u64) -> u64 {
    descend(std::hint::black_box(depth + 1)) + 1
}

struct Touchy;

impl Drop for Touchy {
    fn drop(&mut self) {
        panic!("while unwinding");
    }
}

fn panic_twice() {
    let _touchy = Touchy;
    panic!("at first");
}

fn die(how: &str) {
    let mut progress = 1;
    progress += 1;
    match how {
        "abort" => std::process::abort(),
        "panic" => panic_twice(),
        "exit" => std::process::exit(3),
        "kill" => drop(unsafe { raise(9) }),
        "segfault" => unsafe { (8 as *mut u64).write_volatile(progress) },
        _ => drop(descend(0)),
    }
}

#[test]
fn dies() {
    die(&std::env::var("HOW").unwrap());
}
