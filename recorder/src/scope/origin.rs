//! Tells from where a source file lies whose code it is, without asking a build tool.

use std::path::Path;

use crate::cargo::Manifest;
use crate::disk::name_above;

/// A folder of somebody else's code, or of generated code.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Package<'a> {
    pub name: String,
    /// What stands for the folder in a recorded path: `NAME-VERSION` where the version is known.
    pub label: String,
    pub folder: &'a Path,
}

impl<'a> Package<'a> {
    fn unversioned(name: &str, folder: &'a Path) -> Self {
        Self { name: name.to_owned(), label: name.to_owned(), folder }
    }

    /// Whether CMake fetched it, and for more than to run the tests.
    pub fn is_cmake_library(&self) -> bool {
        let frameworks = ["benchmark", "catch", "catch2", "doctest", "googletest", "gtest"];
        name_above(self.folder, 1) == Some("_deps") && !frameworks.contains(&self.name.as_str())
    }
}

pub(super) fn is_rust_library(source: &Path) -> bool {
    source.starts_with("/rustc")
        || source.starts_with("/rust/deps")
        || source.ancestors().any(|folder| folder.ends_with("lib/rustlib/src"))
}

/// Matters where the root is `/`, as it may be in a container.
pub(super) fn is_system_header(source: &Path, root: &Path) -> bool {
    let folders = ["/usr/include", "/usr/lib", "/usr/local/include"];
    folders.iter().any(|folder| source.starts_with(folder) && !root.starts_with(folder))
}

/// The package that a tool fetched, vendored or generated and that holds `source`. Folders at or
/// above `root` do not count, since a project may itself lie in such a place.
pub(super) fn managed_package<'a>(source: &'a Path, root: &Path) -> Option<Package<'a>> {
    let mut folders = source.ancestors().skip(1).take_while(|folder| !root.starts_with(folder));
    folders.find_map(|folder| {
        let own_name = name_above(folder, 0)?;
        match [1, 2, 3].map(|levels| name_above(folder, levels)) {
            [_, Some("src"), Some("registry")] => from_registry(own_name, folder),
            [_, Some("checkouts"), Some("git")] => cargo_package(source),
            [Some("_deps"), ..] => {
                let name = own_name.strip_suffix("-src").or_else(|| own_name.strip_suffix("-build"))?;
                Some(Package::unversioned(name, folder))
            }
            [Some(unit), Some("build"), _] if own_name == "out" => {
                let (name, hash) = unit.rsplit_once('-')?;
                let is_hash = hash.len() == 16 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
                is_hash.then(|| Package::unversioned(name, folder.parent().unwrap_or(folder)))
            }
            _ if folder.join(".cargo-checksum.json").exists() => cargo_package(source),
            _ => None,
        }
    })
}

/// Splits `NAME-VERSION`. A name may hold `-` and digits, as `md-5` does, but never a dot.
fn from_registry<'a>(label: &str, folder: &'a Path) -> Option<Package<'a>> {
    let (name, major) = label.split_once('.')?.0.rsplit_once('-')?;
    major.parse::<u64>().ok().map(|_| Package { name: name.to_owned(), label: label.to_owned(), folder })
}

/// The package of the nearest `Cargo.toml` above `source`.
pub(super) fn cargo_package(source: &Path) -> Option<Package<'_>> {
    source.ancestors().skip(1).find_map(|folder| {
        let manifest = Manifest::read(folder)?;
        let name = manifest.name()?;
        let label = manifest.version().map_or(name.to_owned(), |version| format!("{name}-{version}"));
        Some(Package { name: name.to_owned(), label, folder })
    })
}

/// Whether `source` lies in a cargo target folder below `root`.
pub(crate) fn is_build_output(source: &Path, root: &Path) -> bool {
    let mut folders = source.ancestors().skip(1).take_while(|folder| *folder != root);
    folders.any(|folder| folder.join("CACHEDIR.TAG").exists() || folder.join(".rustc_info.json").exists())
}
