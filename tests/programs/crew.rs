//! Threads, child processes, printing and panics.

use std::process::Command;
use std::sync::Mutex;

fn add(total: &Mutex<u64>, amount: u64) -> u64 {
    *total.lock().unwrap() += amount;
    amount
}

#[test]
fn threads() {
    let total = Mutex::new(0);
    std::thread::scope(|scope| {
        for worker in 0..40 {
            let total = &total;
            scope.spawn(move || (0..50).map(|_| add(total, worker)).sum::<u64>());
        }
    });
}

fn in_child(number: u32) -> u32 {
    number + 1
}

#[test]
#[ignore]
fn child() {
    in_child(41);
}

#[test]
fn starts_a_child() {
    let own = std::env::current_exe().unwrap();
    let script = r#""$0" --ignored --exact child >/dev/null; true"#;
    assert!(Command::new("sh").args(["-c", script]).arg(own).status().unwrap().success());
}

fn greet(name: &str) {
    println!("hello, {name}");
    let length = name.len();
    eprintln!("{length} letters");
}

#[test]
fn prints() {
    greet("Ada");
}

#[derive(Debug)]
#[allow(dead_code)]
struct Refusal {
    code: u32,
}

fn refuse(kind: u32) {
    match kind {
        0 => panic!("fixed text"),
        1 => panic!("kind {kind}"),
        _ => std::panic::panic_any(Refusal { code: 7 }),
    }
}

#[test]
fn catches() {
    for kind in 0..3 {
        assert!(std::panic::catch_unwind(|| refuse(kind)).is_err());
    }
    in_child(1);
}

#[test]
#[ignore]
fn bare_child() {
    assert_eq!(std::env::vars_os().count(), 0);
    in_child(77);
}

#[test]
fn r#match() {
    let mut child = Command::new(std::env::current_exe().unwrap());
    assert!(child.args(["--ignored", "--exact", "bare_child"]).env_clear().output().unwrap().status.success());
}
