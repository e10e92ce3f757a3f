//! Compiles the probe, which the recorder carries inside itself.
//!
//! Cargo has no stable way to depend on another crate's shared library, so this calls the compiler.

use std::env;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=probe");
    println!("cargo::rerun-if-changed=src/session/wire");
    println!("cargo::rerun-if-env-changed=RUSTC_WORKSPACE_WRAPPER");
    let setting = |name: &str| env::var(name).unwrap_or_default();
    if setting("CARGO_CFG_TARGET_OS") != "linux" || setting("CARGO_CFG_TARGET_ARCH") != "x86_64" {
        return;
    }

    // Under `cargo clippy` the wrapper is Clippy, which so checks the probe too.
    let mut rustc = match setting("RUSTC_WORKSPACE_WRAPPER") {
        wrapper if wrapper.contains("clippy") => {
            let mut clippy = Command::new(wrapper);
            clippy.arg(setting("RUSTC")).arg("-Dclippy::undocumented_unsafe_blocks");
            clippy
        }
        _ => Command::new(setting("RUSTC")),
    };
    rustc
        .args(["probe/lib.rs", "--crate-name=backstory_probe", "--crate-type=cdylib", "--edition=2024"])
        .args(["--target=x86_64-unknown-linux-gnu", "-Copt-level=3", "-Cpanic=abort", "-Clto"])
        .args(["-Ccodegen-units=1", "-Cforce-unwind-tables", "-Cstrip=debuginfo"])
        // Lazy binding would run the dynamic linker in the middle of the program's code.
        .args(["-Clink-arg=-Wl,-z,now,-z,defs,-Bsymbolic", "-o"])
        .arg(PathBuf::from(setting("OUT_DIR")).join("probe.so"));
    // The linker decides which glibc the probe needs, and a release picks one for an old glibc.
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    // Other flags of the user's, such as those for coverage or sanitizers, must stay out of the probe.
    let flags = setting("CARGO_ENCODED_RUSTFLAGS");
    rustc.args(flags.split('\x1f').filter(|flag| flag.starts_with("--remap-path-prefix=")));
    let status = rustc.status().expect("the Rust compiler could not be started");
    assert!(status.success(), "the probe did not compile");
}
