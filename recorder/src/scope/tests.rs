use super::*;
use crate::testing::Tree;

pub(super) fn own(path: &str) -> Placement {
    Placement::Recorded { path: path.into(), package: None }
}

pub(super) fn included(path: &str, package: &str) -> Placement {
    Placement::Recorded { path: path.into(), package: Some(package.into()) }
}

pub(super) fn dependency(package: &str) -> Placement {
    Placement::Dependency { package: package.into() }
}

#[test]
fn own_code_is_named_from_the_root() {
    let tree = Tree::new(&[("my shop/src/lib.rs", ""), ("my shop/tests/a.rs", ""), ("tools/src/lib.rs", "")]);
    let mut scope = Scope::new(&tree.path("my shop"));
    scope.own_folder(&tree.path("tools"));
    assert_eq!(scope.place(&tree.path("my shop/tests/../src/lib.rs")), own("src/lib.rs"));
    assert_eq!(scope.place(Path::new("./src/lib.rs")), own("src/lib.rs"));
    assert_eq!(scope.place(&tree.path("my shop/src/deleted.rs")), own("src/deleted.rs"));
    assert_eq!(scope.place(&tree.path("tools/src/lib.rs")), own("../tools/src/lib.rs"));
}

#[test]
fn libraries_of_the_language_and_the_system_are_foreign() {
    let tree = Tree::new(&[("src/lib.rs", "")]);
    let scope = Scope::new(&tree.path(""));
    for path in ["/rustc/5980/library/core/src/lib.rs", "/usr/include/stdio.h", "./libio/genops.c"] {
        assert_eq!(scope.place(Path::new(path)), Placement::Foreign, "{path}");
    }
    assert_eq!(Scope::new(Path::new("/")).place(Path::new("/usr/include/stdio.h")), Placement::Foreign);
}

#[test]
fn fetched_code_is_a_dependency_even_inside_the_root() {
    let files = [
        (".cargo/registry/src/index/md-5-0.10.6-rc.1/src/lib.rs", "md-5", "md-5-0.10.6-rc.1/src/lib.rs"),
        (".cargo/git/checkouts/big-1f/a1b2/part/src/lib.rs", "part", "part-2.0.0/src/lib.rs"),
        ("vendor/it_oa/src/lib.rs", "it_oa", "it_oa-1.0.1/src/lib.rs"),
        ("build/_deps/fmt-src/src/format.cc", "fmt", "fmt/src/format.cc"),
        ("target/debug/build/my-gen-0123456789abcdef/out/a.rs", "my-gen", "my-gen/out/a.rs"),
    ];
    let tree = Tree::new(&[
        (".cargo/git/checkouts/big-1f/a1b2/part/Cargo.toml", "package = {name='part', version='2.0.0'}"),
        ("vendor/it_oa/Cargo.toml", "package = {name='it_oa', version='1.0.1'}"),
        ("vendor/it_oa/.cargo-checksum.json", ""),
        ("target/CACHEDIR.TAG", ""),
    ]);
    for (file, package, path) in files {
        tree.write(file, "");
        let mut scope = Scope::new(&tree.path(""));
        assert_eq!(scope.place(&tree.path(file)), dependency(package));
        scope = Scope::new(&tree.path(""));
        scope.include_package(&package.replace('-', "_"));
        assert_eq!(scope.place(&tree.path(file)), included(path, package));
    }
    assert_eq!(Scope::new(&tree.path("")).place(&tree.path("target/tmp/x.rs")), Placement::Foreign);
}

#[test]
fn a_project_inside_a_registry_folder_is_still_its_own() {
    let tree = Tree::new(&[("registry/src/index/semver-1.0.0/src/lib.rs", "")]);
    let root = tree.path("registry/src/index/semver-1.0.0");
    assert_eq!(Scope::new(&root).place(&root.join("src/lib.rs")), own("src/lib.rs"));
}

#[test]
fn code_outside_the_root_is_included_by_name_or_folder() {
    let tree = Tree::new(&[
        ("app/main.c", ""),
        ("zlib/inflate.c", ""),
        ("util/Cargo.toml", "package = {name='util', version='0.3.0'}"),
        ("util/src/lib.rs", ""),
    ]);
    let scope = Scope::new(&tree.path("app"));
    assert_eq!(scope.place(&tree.path("zlib/inflate.c")), Placement::Foreign);
    assert_eq!(scope.place(&tree.path("util/src/lib.rs")), dependency("util"));

    let mut scope = Scope::new(&tree.path("app"));
    scope.include_folder(&tree.path("app/../zlib"));
    scope.include_folder(&tree.path("util"));
    assert_eq!(scope.place(&tree.path("zlib/inflate.c")), included("zlib/inflate.c", "zlib"));
    assert_eq!(scope.place(&tree.path("util/src/lib.rs")), included("util-0.3.0/src/lib.rs", "util"));
}

#[test]
fn remapped_paths_are_mapped_back() {
    let tree = Tree::new(&[("src/lib.rs", "")]);
    let mut scope = Scope::new(&tree.path(""));
    scope.remap(Path::new("/build/app"), Path::new("."));
    assert_eq!(scope.place(Path::new("/build/app/src/lib.rs")), own("src/lib.rs"));
    assert_eq!(scope.locate(Path::new("/build/app/src/lib.rs")), Some(tree.path("src/lib.rs")));
    assert_eq!(scope.place(Path::new("/build/other/src/lib.rs")), Placement::Foreign);
}

#[cfg(target_os = "linux")]
#[test]
fn links_and_odd_bytes_are_followed() {
    use std::ffi::OsStr;
    use std::os::unix::{ffi::OsStrExt, fs::symlink};

    let tree = Tree::new(&[("real/src/lib.rs", ""), ("elsewhere/shared.rs", "")]);
    symlink(tree.path("real"), tree.path("link")).unwrap();
    symlink(tree.path("elsewhere"), tree.path("real/shared")).unwrap();
    let latin = Path::new(OsStr::from_bytes(b"real/caf\xe9.c"));
    tree.write(latin, "");

    let scope = Scope::new(&tree.path("link"));
    assert_eq!(scope.place(&tree.path("link/src/lib.rs")), own("src/lib.rs"));
    assert_eq!(scope.place(&tree.path("real/src/lib.rs")), own("src/lib.rs"));
    assert_eq!(scope.place(&tree.path("real/shared/shared.rs")), own("shared/shared.rs"));
    assert_eq!(scope.place(&tree.path(latin)), own("caf\\xe9.c"));
}

#[test]
fn a_focus_that_matched_nothing_is_known() {
    let mut scope = Scope::new(Path::new("/"));
    scope.focus("Cart::total");
    scope.focus("totl");
    assert!(scope.focuses("shop::Cart::total"));
    assert!(!scope.focuses("shop::subtotal"));
    assert_eq!(scope.unmatched_focus().collect::<Vec<_>>(), ["totl"]);
}

#[test]
fn an_exclusion_that_matched_nothing_is_known() {
    let mut scope = Scope::new(Path::new("/"));
    ["Cart::*", "cart.rs", "carts"].iter().for_each(|pattern| scope.exclude(pattern));
    assert!(scope.excludes("shop::Cart::total", "src/cart.rs"));
    assert_eq!(scope.unmatched_exclusions().collect::<Vec<_>>(), ["carts"]);
}
