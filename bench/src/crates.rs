//! Published crates, taken from the registry by cargo.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::workbench::{Workbench, output_of};

pub struct Published {
    pub name: &'static str,
    pub version: &'static str,
    /// What follows `cargo test`.
    pub arguments: &'static [&'static str],
    /// For a crate that is only wanted for the C or C++ project that it carries.
    pub cmake: Option<CMakeProject>,
}

pub struct CMakeProject {
    pub folder: &'static str,
    pub options: &'static [&'static str],
    /// A pattern for the tests to leave out.
    pub left_out: &'static str,
}

const fn whole(name: &'static str, version: &'static str) -> Published {
    Published { name, version, arguments: &[], cmake: None }
}

pub const SEMVER: Published = whole("semver", "1.0.26");
/// Its tests of limits run for millions of steps.
pub const RUSTC_DEMANGLE: Published =
    Published { arguments: &["--", "--skip=limit", "--skip=explosion"], ..whole("rustc-demangle", "0.1.24") };
pub const PULLDOWN_CMARK: Published = whole("pulldown-cmark", "0.13.0");
pub const REGEX_SYNTAX: Published = whole("regex-syntax", "0.8.5");

pub const ALL: [Published; 10] = [
    SEMVER,
    PULLDOWN_CMARK,
    REGEX_SYNTAX,
    whole("serde_json", "1.0.140"),
    whole("smallvec", "1.15.0"),
    whole("anyhow", "1.0.98"),
    whole("textwrap", "0.16.2"),
    Published {
        name: "tokio",
        version: "1.45.0",
        arguments: &["--features=full,test-util", "--test=sync_*"],
        cmake: None,
    },
    Published {
        cmake: Some(CMakeProject { folder: "expat", options: &[], left_out: "^$" }),
        ..whole("expat-sys", "2.1.6")
    },
    Published {
        cmake: Some(CMakeProject {
            folder: "deps/leveldb-1.22",
            options: &["-DLEVELDB_BUILD_BENCHMARKS=OFF"],
            // These are stress tests, which take too long to record.
            left_out: "^(c|coding|db|env|table|skiplist|issue[0-9]+|autocompact|corruption|fault_injection|bloom|arena|log)_test$",
        }),
        ..whole("leveldb-sys", "2.0.9")
    },
];

impl Published {
    /// A copy of the crate that is a project of its own.
    pub fn unpack(&self, workbench: &Workbench) -> Result<PathBuf> {
        let Self { name, version, .. } = self;
        let folder = workbench.folder.join(format!("{name}-{version}"));
        if folder.exists() {
            return Ok(folder);
        }
        let fetcher = workbench.folder.join("fetch");
        if fetcher.exists() {
            fs::remove_dir_all(&fetcher)?;
        }
        fs::create_dir_all(fetcher.join("src"))?;
        fs::write(fetcher.join("src/lib.rs"), "")?;
        let manifest = format!("package.name = 'fetch'\ndependencies.{name} = '={version}'\n[workspace]\n");
        fs::write(fetcher.join("Cargo.toml"), manifest)?;
        let metadata =
            output_of(&mut workbench.command(&fetcher, &["cargo", "metadata", "--format-version=1"]))?;
        let metadata: Value = serde_json::from_str(&metadata)?;
        let mut packages = metadata["packages"].as_array().into_iter().flatten();
        let manifest =
            packages.find(|package| package["name"] == *name).and_then(|it| it["manifest_path"].as_str());
        let source =
            manifest.and_then(|path| path.strip_suffix("/Cargo.toml")).context("cargo did not fetch it")?;

        output_of(&mut workbench.command(&fetcher, &["cp", "-R", source, "copy"]))?;
        let manifest = fetcher.join("copy/Cargo.toml");
        // Otherwise cargo would take it for a stray member of this repository's workspace.
        fs::write(&manifest, fs::read_to_string(&manifest)? + "\n[workspace]\n")?;
        fs::rename(fetcher.join("copy"), &folder)?;
        Ok(folder)
    }
}
