use super::*;
use crate::Options;
use crate::scope::Placement;
use crate::testing::Tree;

fn find(tree: &Tree, folder: &str) -> Project {
    Project::find(&["cargo".into(), "test".into()], &tree.path(folder), Environment::new()).unwrap()
}

#[test]
fn the_root_is_the_workspace_then_the_settings_then_the_repository() {
    let tree = Tree::new(&[
        ("backstory.toml", "not even TOML"),
        ("repo/.git/HEAD", ""),
        ("repo/c/src/main.c", ""),
        ("repo/part/backstory.toml", "deps = true"),
        ("repo/part/rust/Cargo.toml", "package.name = 'shop'"),
    ]);
    assert_eq!(find(&tree, "repo/c/src").root, tree.path("repo"));
    assert_eq!(find(&tree, "repo/part/docs").root, tree.path("repo/part"));
    let rust = find(&tree, "repo/part/rust/src");
    assert_eq!(rust.store_folder(), tree.path("repo/part/rust/.backstory"));
    assert!(rust.config.defaults.deps);
}

fn find_for_pytest(tree: &Tree, folder: &str) -> Project {
    Project::find(&["pytest".into()], &tree.path(folder), Environment::new()).unwrap()
}

#[test]
fn a_python_project_is_the_root_unless_a_repository_is_around_it() {
    let tree = Tree::new(&[
        ("shop/setup.cfg", ""),
        ("shop/tests/pytest.ini", ""),
        ("repo/.git/HEAD", ""),
        ("repo/api/pyproject.toml", "project.dependencies = ['six']"),
        ("repo/target/CACHEDIR.TAG", ""),
        ("repo/target/unpacked/tox.ini", ""),
    ]);
    assert_eq!(find_for_pytest(&tree, "shop/tests/unit").root, tree.path("shop"));
    assert_eq!(find_for_pytest(&tree, "repo/target/unpacked").root, tree.path("repo/target/unpacked"));
    let api = find_for_pytest(&tree, "repo/api/tests");
    assert_eq!(api.root, tree.path("repo"));
    let scope = api.plan(&Options { deps: true, ..Options::default() }).unwrap().0.scope;
    let place = |file| scope.place_python(&tree.path("site-packages").join(file), &tree.path("stdlib"));
    assert!(matches!(place("six.py"), Placement::Recorded { .. }));
    assert!(matches!(place("seven.py"), Placement::Dependency { .. }));
}

#[test]
fn a_java_build_is_the_root_unless_a_repository_is_around_it() {
    let tree = Tree::new(&[
        ("shop/settings.gradle", ""),
        ("shop/api/build.gradle", ""),
        ("repo/.git/HEAD", ""),
        ("repo/api/pom.xml", ""),
        ("repo/target/CACHEDIR.TAG", ""),
        ("repo/target/unpacked/pom.xml", ""),
    ]);
    for (folder, root) in
        [("shop/api", "shop"), ("repo/api", "repo"), ("repo/target/unpacked", "repo/target/unpacked")]
    {
        let project = Project::find(&["java".into()], &tree.path(folder), Environment::new()).unwrap();
        assert_eq!(project.root, tree.path(root));
    }
}

#[test]
fn a_maturin_project_has_both_languages_wherever_it_is_entered() {
    let tree = Tree::new(&[
        ("pyproject.toml", "tool.maturin.manifest-path = 'native/Cargo.toml'"),
        ("native/Cargo.toml", "package.name = 'shop'"),
    ]);
    for folder in ["", "native/src"] {
        let project = find_for_pytest(&tree, folder);
        assert!(project.root == tree.path("") && project.cargo.is_some(), "{folder}");
    }
    let scope = find(&tree, "native").plan(&Options::default()).unwrap().0.scope;
    let placement = scope.place_python(&tree.path("shop/cart.py"), Path::new("/usr/lib/python3.11"));
    assert_eq!(placement, Placement::Recorded { path: "../shop/cart.py".into(), package: None });
}

#[test]
fn included_names_are_checked_against_the_lock_file() {
    let tree = Tree::new(&[
        ("Cargo.toml", "package.name = 'shop'\ndependencies.just-added = '1'"),
        ("Cargo.lock", "[[package]]\nname = 'rust_decimal'\n[[package]]\nname = 'itoa'"),
        ("backstory.toml", "include = 'itoa'"),
    ]);
    let plan =
        |name: &str| find(&tree, "").plan(&Options { include: vec![name.into()], ..Options::default() });
    for name in ["rust-decimal", "just_added"] {
        let scope = plan(name).unwrap().0.scope;
        assert!(scope.includes_package(name) && scope.includes_package("itoa"));
    }
    assert_eq!(plan("decimal").unwrap_err().hint, "did you mean `rust_decimal`?");
    assert!(plan("../absent").unwrap_err().detail.contains("there is no folder"));

    let options = Options { include: vec!["decimal".into()], ..Options::default() };
    assert!(find_for_pytest(&tree, "").plan(&options).is_ok());
    tree.write("tests/helper.py", "");
    assert!(plan("decimal").is_ok());
}
