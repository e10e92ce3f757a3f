use super::*;
use crate::testing::{Tree, words};

fn dependencies(build: &JavaBuild) -> BTreeSet<String> {
    build.modules().iter().flat_map(|module| module.direct_dependencies().map(str::to_owned)).collect()
}

#[test]
fn a_maven_build_is_the_outermost_pom_that_aggregates_the_module() {
    let dependency = |id: &str| {
        format!("<dependencies><dependency><artifactId>{id}</artifactId></dependency></dependencies>")
    };
    let top = format!(
        "\u{feff}<project><!-- <module>old</module> --><profiles><profile><modules><module> parts </module></modules>\
         </profile></profiles><dependencyManagement>{}</dependencyManagement>{}</project>",
        dependency("managed"),
        dependency("assertj-core")
    );
    let api = format!(
        "<project>{}<build><plugins><plugin>{}</plugin></plugins></build></project>",
        dependency("gson"),
        dependency("asm")
    );
    let tree = Tree::new(&[
        ("pom.xml", "<project><artifactId>unrelated</artifactId></project>"),
        ("shop/pom.xml", &top),
        (
            "shop/parts/pom.xml",
            "<project><modules><module>api</module><module>..</module></modules></project>",
        ),
        ("shop/parts/api/pom.xml", &api),
        ("shop/demo/pom.xml", "<project><artifactId>demo"),
    ]);
    let build = JavaBuild::find(&[], &tree.path("shop/parts/api/src")).unwrap();
    assert_eq!((&build.root, &build.module), (&tree.path("shop"), &tree.path("shop/parts/api")));
    assert_eq!(dependencies(&build), ["gson".to_owned()].into());
    let named = JavaBuild::find(&words("timeout 9 mvn -f shop/demo/pom.xml test"), &tree.path("")).unwrap();
    assert_eq!(named.root, tree.path("shop/demo"));
}

#[test]
fn a_gradle_build_has_its_settings_at_the_top_and_names_artifacts_in_three_ways() {
    let script = "dependencies {\n  implementation(\"org.jsoup:jsoup:$version\")\n  api project(':core')\n  \
                  api group: 'org.ow2.asm', name: 'asm'\n  // api 'old:old:1'\n  api(libs.commons.csv)\n  \
                  api libs.bundles.json\n  testImplementation 'junit:junit:4.13.2'\n}";
    let catalogue = "[libraries]\ncommons-csv = { module = 'org.apache.commons:commons-csv' }\nunused = 'a:unused:1'\n\
                     gson = { group = 'com.google.code.gson', name = 'gson' }\n[bundles]\njson = ['gson']";
    let tree = Tree::new(&[
        ("settings.gradle.kts", ""),
        ("gradlew", ""),
        ("app/build.gradle", script),
        ("gradle/libs.versions.toml", catalogue),
    ]);
    let build = JavaBuild::find(&[], &tree.path("app")).unwrap();
    assert_eq!((build.tool, &build.root), (Tool::Gradle, &tree.path("")));
    assert_eq!(build.program(&build.module), "../gradlew");
    assert_eq!(Vec::from_iter(dependencies(&build)), ["asm", "commons-csv", "gson", "jsoup"]);
}
