//! Finds or downloads DuckDB's shared library, whose C++ takes most of an hour to compile.
//!
//! If there is none to be had the build goes on, and only SQL is missing. It tells the crate where the
//! library is through `DUCKDB_*` variables, and the root package whether to link through `linked`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use sha2::{Digest, Sha256};

/// The release for which the `duckdb` crate in the workspace's manifest was made.
const VERSION: &str = "2.0.0";
const NPM_VERSION: &str = "2.0.0-r.1";

struct Build {
    npm_platform: &'static str,
    /// The site has only a universal library for macOS, which is not the one that is pinned.
    download_platform: Option<&'static str>,
    library: &'static str,
    /// Of the library itself, so it holds for any archive that brings it.
    sha256: &'static str,
}

fn build_for_target() -> Option<Build> {
    let cfg = |name: &str| env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    let (os, arch, abi) = (cfg("OS"), cfg("ARCH"), cfg("ENV"));
    let (npm_platform, download_platform, sha256) = match (os.as_str(), arch.as_str(), abi.as_str()) {
        ("linux", "x86_64", "gnu") => (
            "linux-x64",
            Some("linux-amd64"),
            "1f425596ada498cf1703d98768ba833d79254394c3581e5022b270ec7c2dee07",
        ),
        ("linux", "aarch64", "gnu") => (
            "linux-arm64",
            Some("linux-arm64"),
            "e81ab176315947cc2000328571cf372f07071bb472f6d54abf8e61c530be4624",
        ),
        ("macos", "aarch64", _) => {
            ("darwin-arm64", None, "72b50268165284d321ec0263b39fafa9551379e72558e443d4b4f1eeb4f4042c")
        }
        ("macos", "x86_64", _) => {
            ("darwin-x64", None, "7ca435043015f7d9a98333b5a9bd269216b253aa7d6a1dcd99d4aa281394bf14")
        }
        _ => return None,
    };
    Some(Build { npm_platform, download_platform, library: library_name(), sha256 })
}

fn library_name() -> &'static str {
    match env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("macos") => "libduckdb.dylib",
        Ok("windows") => "duckdb.dll",
        _ => "libduckdb.so",
    }
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=DUCKDB_LIB_DIR");
    println!("cargo::rerun-if-env-changed=DUCKDB_DOWNLOAD_LIB");
    println!("cargo::rustc-env=DUCKDB_VERSION={VERSION}");
    println!("cargo::rustc-env=DUCKDB_LIBRARY={}", library_name());
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let packed = out.join("library.gz");
    File::create(&packed)?;

    if env::var_os("CARGO_FEATURE_BUNDLED").is_some() {
        println!("cargo::metadata=linked=1");
        return Ok(());
    }
    match obtain(&out, &packed) {
        Ok(dir) => {
            println!("cargo::rustc-link-search=native={}", dir.display());
            // A release build that carries the library knows no path of the machine that built it.
            if !dir.starts_with(&out) || env::var("PROFILE").is_ok_and(|profile| profile == "debug") {
                println!("cargo::rustc-env=DUCKDB_FOUND_IN={}", dir.display());
            }
            println!("cargo::metadata=linked=1");
        }
        Err(cause) => {
            let cause = cause.to_string().replace(['\n', '\r'], " ");
            println!("cargo::warning=building without SQL, as DuckDB's library is not to be had: {cause}");
            println!("cargo::rustc-env=DUCKDB_ABSENT_BECAUSE={cause}");
        }
    }
    Ok(())
}

/// Returns the library's folder. A downloaded library is also compressed into `packed`.
fn obtain(out: &Path, packed: &Path) -> io::Result<PathBuf> {
    if let Some(dir) = env::var_os("DUCKDB_LIB_DIR") {
        let library = std::path::absolute(Path::new(&dir).join(library_name()))?;
        println!("cargo::rerun-if-changed={}", library.display());
        return match library.parent() {
            Some(dir) if library.exists() => Ok(dir.to_owned()),
            _ => Err(io::Error::other(format!(
                "DUCKDB_LIB_DIR is set, but {} does not exist",
                library.display()
            ))),
        };
    }
    if env::var_os("DUCKDB_DOWNLOAD_LIB").is_some_and(|setting| setting == "0") {
        return Err(io::Error::other("DUCKDB_DOWNLOAD_LIB is 0"));
    }
    let build = build_for_target().ok_or_else(|| io::Error::other("none is prebuilt for this platform"))?;

    let dir = out.join("lib");
    let library = dir.join(build.library);
    if check(&library, &build).is_err() {
        // Naming a file that is missing makes cargo run this again, so a failed download is retried.
        download(&build, &out.join("download"), &library)
            .inspect_err(|_| println!("cargo::rerun-if-changed={}", library.display()))?;
    }
    run(Command::new("gzip").args(["-4", "-c"]).arg(&library).stdout(File::create(packed)?))?;
    Ok(dir)
}

/// DuckDB's makers publish the library on npm, which users often reach through a mirror, and on their site.
fn download(build: &Build, work: &Path, library: &Path) -> io::Result<()> {
    let mut npm = Command::new("npm");
    npm.args(["pack", "--loglevel=error", "--ignore-scripts", "--fetch-retries=1", "--fetch-timeout=120000"]);
    npm.arg(format!("@duckdb/node-bindings-{}@{NPM_VERSION}", build.npm_platform));
    let curl = build.download_platform.map(|platform| {
        let mut curl = Command::new("curl");
        curl.args(["-fsSLO", "--connect-timeout", "15", "--max-time", "300"]);
        curl.arg(format!("https://install.duckdb.org/v{VERSION}/duckdb-shared-libs-{platform}.tar.gz"));
        (curl, ".")
    });

    let mut causes = Vec::new();
    for (mut fetch, folder) in [(npm, "package")].into_iter().chain(curl) {
        _ = fs::remove_dir_all(work);
        fs::create_dir_all(work)?;
        let outcome = run(fetch.current_dir(work)).and_then(|()| {
            let archive = fs::read_dir(work)?.next().ok_or(io::ErrorKind::NotFound)??.file_name();
            run(Command::new("tar").arg("-xzf").arg(archive).current_dir(work))?;
            let fetched = work.join(folder).join(build.library);
            check(&fetched, build)?;
            fs::create_dir_all(library.parent().unwrap_or(work))?;
            fs::rename(fetched, library)
        });
        _ = fs::remove_dir_all(work);
        match outcome {
            Ok(()) => return Ok(()),
            Err(cause) => causes.push(format!("with {}: {cause}", fetch.get_program().display())),
        }
    }
    Err(io::Error::other(causes.join("; ")))
}

fn check(library: &Path, build: &Build) -> io::Result<()> {
    let digest: String =
        Sha256::digest(fs::read(library)?).iter().map(|byte| format!("{byte:02x}")).collect();
    if digest == build.sha256 {
        return Ok(());
    }
    Err(io::Error::other(format!("{} has the SHA-256 {digest}, not {}", build.library, build.sha256)))
}

fn run(command: &mut Command) -> io::Result<()> {
    let program = command.get_program().display().to_string();
    match command.stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => {
            let complaint = String::from_utf8_lossy(&output.stderr);
            Err(io::Error::other(format!(
                "{program} failed: {}",
                complaint.lines().next().unwrap_or_default()
            )))
        }
        Err(error) => Err(io::Error::other(format!("{program} cannot be run: {error}"))),
    }
}
