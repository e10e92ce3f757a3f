use std::time::SystemTime;

use super::*;
use crate::scope::tests::{dependency, included, own};
use crate::testing::Tree;

const SITE: &str = "shop/env/lib/python3.11/site-packages";
const STDLIB: &str = "usr/lib/python3.11";

/// Installs files that each hold their own name.
fn install(tree: &Tree, site: &str, label: &str, files: &[&str]) {
    let rows: Vec<_> = files.iter().map(|file| format!("{file},sha256=x,1\r\n")).collect();
    tree.write(format!("{site}/{label}.dist-info/RECORD"), &rows.concat());
    files.iter().for_each(|file| tree.write(format!("{site}/{file}"), file));
}

fn installed_from(tree: &Tree, label: &str, origin: &str) {
    let url = format!("file://{}", tree.path(origin).display()).replace(' ', "%20");
    tree.write(format!("{SITE}/{label}.dist-info/direct_url.json"), &format!(r#"{{"url": "{url}"}}"#));
}

/// Places a file for the project in `shop`, with these `--include` names.
fn place(tree: &Tree, names: &[&str], file: &str) -> Placement {
    let mut scope = Scope::new(&tree.path("shop"));
    PythonManifest::read(&tree.path("shop")).inspect(|manifest| scope.own_distribution(manifest));
    names.iter().for_each(|name| scope.request(name, false));
    scope.place_python(&tree.path(file), &tree.path(STDLIB))
}

fn place_installed(tree: &Tree, names: &[&str], file: &str) -> Placement {
    place(tree, names, &format!("{SITE}/{file}"))
}

#[test]
fn environments_inside_the_project_are_not_its_own() {
    let tree = Tree::new(&[("shop/any name/pyvenv.cfg", ""), ("shop/conda/conda-meta/history", "")]);
    for file in ["src/shop/cart.py", "tests/test_cart.py", "bin/run", "venv/tool.py"] {
        assert_eq!(place(&tree, &[], &format!("shop/{file}")), own(file));
    }
    for file in
        ["any name/bin/pytest", "conda/bin/pytest", ".tox/py/tmp/a.py", "node_modules/gyp/a.py", "../a.py"]
    {
        assert_eq!(place(&tree, &[], &format!("shop/{file}")), Placement::Foreign, "{file}");
    }
    assert_eq!(place(&tree, &[], "shop/__pypackages__/3.11/lib/six.py"), dependency("six"));
    assert_eq!(place(&tree, &[], "shop/.eggs/py_scm-8.0-py3.11.egg/scm/a.py"), dependency("py-scm"));
    install(&tree, "shop/vendor", "six-1.16.0", &["six.py"]);
    assert_eq!(place(&tree, &[], "shop/vendor/six.py"), dependency("six"));
    assert_eq!(place(&tree, &[], "shop/vendor/patches.py"), own("vendor/patches.py"));
}

#[test]
fn an_installation_below_the_root_is_not_its_own() {
    let tree = Tree::new(&[("usr/lib/python3.11/site-packages/README", "")]);
    let mut scope = Scope::new(&tree.path(""));
    scope.request("json", false);
    scope.include_distribution("uuid");
    scope.include_package("uuid");
    let place = |file| scope.place_python(&tree.path(file), &tree.path(STDLIB));
    assert_eq!(place("usr/lib/python3.11/json/decoder.py"), included("python3.11/json/decoder.py", "json"));
    assert_eq!(place("usr/lib/python3.11/uuid.py"), Placement::Foreign);
    assert_eq!(place("usr/bin/pytest"), Placement::Foreign);
    assert_eq!(place("app/main.py"), own("app/main.py"));
}

#[test]
fn a_dependency_is_included_by_its_distribution_or_its_module() {
    let tree = Tree::new(&[]);
    install(&tree, SITE, "PyYAML-6.0.1", &["yaml/__init__.py", "_yaml/__init__.py"]);
    install(&tree, SITE, "typing_extensions-4.12.2", &["typing_extensions.py"]);
    install(&tree, SITE, "protobuf-5.0", &["google/protobuf/text.py"]);
    install(&tree, SITE, "google_auth-2.0", &["google/auth/jwt.py"]);
    let files = [
        ("yaml/__init__.py", "pyyaml", "6.0.1", ["PyYAML", "yaml"], "yam"),
        ("_yaml/__init__.py", "pyyaml", "6.0.1", ["pyyaml", "_yaml"], "yaml"),
        (
            "typing_extensions.py",
            "typing-extensions",
            "4.12.2",
            ["Typing.Extensions", "typing_extensions"],
            "typing",
        ),
        ("google/protobuf/text.py", "protobuf", "5.0", ["protobuf", "google.protobuf"], "google.auth"),
        ("google/auth/jwt.py", "google-auth", "2.0", ["google-auth", "google"], "google.protobuf"),
    ];
    for (file, name, version, names, other) in files {
        assert_eq!(place_installed(&tree, &[other], file), dependency(name));
        for typed in names {
            assert_eq!(
                place_installed(&tree, &[typed], file),
                included(&format!("{name}-{version}/{file}"), name)
            );
        }
    }
}

#[test]
fn older_and_partial_metadata_will_do() {
    let tree = Tree::new(&[]);
    tree.write(format!("{SITE}/Pillow-9.4.0.egg-info/top_level.txt"), "PIL\n");
    tree.write(format!("{SITE}/old-1.0-py3.11.egg-info/installed-files.txt"), "../ancient/a.py\nPKG-INFO\n");
    tree.write(format!("{SITE}/odd-2.dist-info/RECORD"), "\"a,b/c.py\",,\n");
    assert_eq!(
        place_installed(&tree, &["PIL"], "PIL/Image.py"),
        included("pillow-9.4.0/PIL/Image.py", "pillow")
    );
    assert_eq!(place_installed(&tree, &[], "ancient/a.py"), dependency("old"));
    assert_eq!(place_installed(&tree, &[], "a,b/c.py"), dependency("odd"));
    assert_eq!(place_installed(&tree, &["loose"], "loose.py"), included("site-packages/loose.py", "loose"));
}

#[test]
fn an_installed_copy_of_the_project_is_recorded_as_its_source() {
    let manifests = [
        ("pyproject.toml", "\u{feff}[project]\r\nname = 'My.Shop'\r\n"),
        ("pyproject.toml", "[tool.poetry]\nname = 'my-shop'\n"),
        ("setup.cfg", "[flake8]\nname = other\n[metadata]\nname = my_shop\n"),
        ("setup.py", "setup(\n    author_name='Ann',\n    name = \"my-shop\",\n)"),
        ("setup.py", "setup(name=NAME)"),
    ];
    for (manifest, text) in manifests {
        let tree = Tree::new(&[
            ("shop/build/lib/shop/cart.py", "shop/cart.py"),
            ("shop/src/shop/cart.py", "shop/cart.py"),
            ("shop/src/shop/till.py", "edited since"),
        ]);
        tree.write(format!("shop/{manifest}"), text);
        install(&tree, SITE, "my_shop-1.0", &["shop/cart.py", "shop/till.py"]);
        if text.contains("NAME") {
            installed_from(&tree, "my_shop-1.0", "shop");
        }
        assert_eq!(place_installed(&tree, &[], "shop/cart.py"), own("src/shop/cart.py"), "{text}");
        assert_eq!(place_installed(&tree, &[], "shop/till.py"), own("my-shop-1.0/shop/till.py"), "{text}");
    }
}

#[test]
fn an_archive_in_the_project_is_its_own_only_if_it_has_the_source() {
    let tree =
        Tree::new(&[("shop/cart.py", "cart.py"), ("shop/dist/cart.whl", ""), ("shop/dist/six.whl", "")]);
    for name in ["cart", "six"] {
        install(&tree, SITE, &format!("{name}-1"), &[&format!("{name}.py")]);
        installed_from(&tree, &format!("{name}-1"), &format!("shop/dist/{name}.whl"));
    }
    assert_eq!(place_installed(&tree, &[], "cart.py"), own("cart.py"));
    assert_eq!(place_installed(&tree, &[], "six.py"), dependency("six"));
}

#[test]
fn another_projects_checkout_is_a_dependency() {
    let tree = Tree::new(&[
        ("rates/pyproject.toml", "project = {name = 'tax-rates', version = '0.3'}"),
        ("my till/setup.py", "setup(name=NAME)"),
        ("loose/tools/__init__.py", ""),
    ]);
    assert_eq!(place(&tree, &[], "rates/src/tax/vat.py"), dependency("tax-rates"));
    assert_eq!(
        place(&tree, &["tax"], "rates/src/tax/vat.py"),
        included("tax-rates-0.3/tax/vat.py", "tax-rates")
    );
    assert_eq!(place(&tree, &[], "loose/tools/a.py"), Placement::Foreign);
    assert_eq!(place(&tree, &["tools"], "loose/tools/a.py"), included("tools/tools/a.py", "tools"));

    install(&tree, SITE, "till-2.0", &["finder.py"]);
    installed_from(&tree, "till-2.0", "my till");
    let mut scope = Scope::new(&tree.path("shop"));
    scope.request("till", false);
    scope.include_folder(&tree.path("loose"));
    let place = |file: &str| scope.place_python(&tree.path(file), &tree.path(STDLIB));
    place(&format!("{SITE}/finder.py"));
    assert_eq!(place("my till/drawer.py"), included("till-2.0/drawer.py", "till"));
    assert_eq!(place("loose/tools/a.py"), included("loose/tools/a.py", "loose"));
}

#[test]
fn what_is_installed_during_the_run_is_found() {
    let tree = Tree::new(&[]);
    install(&tree, SITE, "pip-24.0", &["pip/main.py"]);
    std::fs::File::open(tree.path(SITE)).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    let mut scope = Scope::new(&tree.path("shop"));
    ["yaml", "ymal"].iter().for_each(|name| scope.request(name, false));
    let place = |file| scope.place_python(&tree.path(SITE).join(file), &tree.path(STDLIB));
    assert_eq!(place("pip/main.py"), dependency("pip"));
    install(&tree, SITE, "PyYAML-6.0", &["yaml/a.py"]);
    assert_eq!(place("yaml/a.py"), included("pyyaml-6.0/yaml/a.py", "pyyaml"));
    assert_eq!(scope.unmatched_requests().collect::<Vec<_>>(), ["ymal"]);
}

#[cfg(unix)]
#[test]
fn links_count_as_what_they_lead_to() {
    let tree = Tree::new(&[("shop/src/cart/a.py", ""), ("shop/till.py", ""), ("cache/1f/six.py", "")]);
    tree.write(format!("{SITE}/six-1.16.dist-info/RECORD"), "six.py,,\n");
    for (target, link) in
        [("shop/src/cart", "cart"), ("shop/till.py", "till.py"), ("cache/1f/six.py", "six.py")]
    {
        std::os::unix::fs::symlink(tree.path(target), tree.path(SITE).join(link)).unwrap();
    }
    assert_eq!(place_installed(&tree, &[], "cart/a.py"), own("src/cart/a.py"));
    assert_eq!(place_installed(&tree, &[], "till.py"), own("till.py"));
    assert_eq!(place_installed(&tree, &[], "six.py"), dependency("six"));
}

#[test]
fn direct_dependencies_leave_test_tools_out() {
    let projects: [&[(&str, &str)]; 5] = [
        &[
            (
                "pyproject.toml",
                "[project]\ndependencies = ['Jinja2[i18n]>=3']\n[dependency-groups]\ndev = ['pytest-cov', 'py_yaml', {include-group = 'x'}]",
            ),
            ("requirements.txt", "markupsafe==2"),
        ],
        &[(
            "pyproject.toml",
            "[tool.poetry]\ndependencies = {python = '^3.9', jinja2 = '*'}\ngroup.dev.dependencies = {py-yaml = '*', tox = '*'}",
        )],
        &[(
            "setup.cfg",
            "[options]\ninstall_requires =\n  jinja2>=3\n  # six\n\n  py.yaml; os_name == 'posix'\npackages = find:\n",
        )],
        &[(
            "setup.py",
            "setup(install_requires=['jinja2[i18n]',  # templates\n \"py-yaml\"], tests_require=['six'])",
        )],
        &[
            (
                "requirements-dev.txt",
                "-r lists/base.txt\n-e .\n./wheels/a.whl\npytest==8 \\\n  --hash=sha256:1f\n",
            ),
            (
                "lists/base.txt",
                "# six\r\njinja2  # templates\r\n-e git+https://example.com/a#egg=py_yaml\r\n-r base.txt",
            ),
        ],
    ];
    for files in projects {
        let tree = Tree::new(files);
        let manifest = PythonManifest::read(&tree.path("")).unwrap_or(PythonManifest::empty(&tree.path("")));
        assert_eq!(manifest.direct_dependencies(), ["jinja2", "py-yaml"], "{files:?}");
    }
}
