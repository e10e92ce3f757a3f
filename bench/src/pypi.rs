//! Published Python packages, taken from the registry by pip, each with a virtualenv of its own.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::workbench::{Workbench, output_of};

const PYTEST: &str = "pytest==8.3.5";

pub struct Package {
    pub name: &'static str,
    pub version: &'static str,
    /// What its tests need beside pytest.
    pub test_needs: &'static [&'static str],
    /// What follows `pytest`.
    pub arguments: &'static [&'static str],
}

const fn whole(name: &'static str, version: &'static str) -> Package {
    Package { name, version, test_needs: &[], arguments: &["tests"] }
}

pub const SQLPARSE: Package = whole("sqlparse", "0.5.3");
pub const CLICK: Package = whole("click", "8.1.8");

pub const ALL: [Package; 5] = [
    SQLPARSE,
    Package { test_needs: &["trio==0.31.0"], ..whole("jinja2", "3.1.6") },
    CLICK,
    whole("boltons", "25.0.0"),
    Package {
        test_needs: &["pytest-asyncio==0.26.0", "pytest-cov==6.1.1", "pytest-timeout==2.3.1"],
        ..whole("async-lru", "2.0.5")
    },
];

#[derive(clap::Args)]
pub struct Interpreter {
    /// The Python that runs the packages
    #[arg(long, value_name = "FILE", default_value = "python3")]
    python: PathBuf,
}

/// A package's source distribution, unpacked and installed as editable.
pub struct Installed {
    pub folder: PathBuf,
    /// The virtualenv's interpreter.
    pub python: String,
    /// Such as `CPython-3.11.7`.
    pub release: String,
    arguments: &'static [&'static str],
}

impl Package {
    pub fn install(&self, workbench: &Workbench, interpreter: &Interpreter) -> Result<Installed> {
        let Self { name, version, test_needs, arguments } = self;
        let base = || workbench.command(Path::new("."), &[&interpreter.python]);
        let report = "import platform as p, sys; print(f'{p.python_implementation()}-{p.python_version()}{sys.abiflags}')";
        let release = output_of(base().args(["-c", report]))?.trim().to_owned();
        let home = workbench.folder.join(&release).join(format!("{name}-{version}"));
        let python = home.join("venv/bin/python").to_string_lossy().into_owned();
        let installed = Installed { folder: home.join("source"), python, release, arguments };
        let finished = home.join("installed");
        let wanted = [&[PYTEST], *test_needs].concat();
        if fs::read_to_string(&finished).is_ok_and(|found| found == wanted.join(" ")) {
            return Ok(installed);
        }

        if home.exists() {
            fs::remove_dir_all(&home)?;
        }
        fs::create_dir_all(&installed.folder)?;
        output_of(base().args(["-m", "venv"]).arg(home.join("venv")))?;
        let pinned = format!("{name}=={version}");
        installed
            .pip(workbench, &["download", "--no-deps", "--no-binary", name, "--dest=../sdist", &pinned])?;
        let archive = fs::read_dir(home.join("sdist"))?.next().context("pip did not fetch it")??.path();
        output_of(
            workbench.command(&installed.folder, &["tar", "--strip-components=1", "-xf"]).arg(archive),
        )?;
        installed.pip(workbench, &[&["install", "--editable=."], &wanted[..]].concat())?;
        fs::write(finished, wanted.join(" "))?;
        Ok(installed)
    }
}

impl Installed {
    pub fn pip(&self, workbench: &Workbench, words: &[&str]) -> Result<()> {
        output_of(workbench.command(&self.folder, &[&self.python, "-m", "pip"]).args(words)).map(drop)
    }

    /// The words that run its tests.
    pub fn pytest(&self, options: &[&str]) -> Vec<String> {
        let start = [self.python.as_str(), "-m", "pytest"];
        [&start, options, self.arguments].concat().into_iter().map(String::from).collect()
    }
}
