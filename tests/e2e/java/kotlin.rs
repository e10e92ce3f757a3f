//! Kotlin's classes, as its own compiler makes them.

use super::jars::artifact;
use crate::harness::*;

const COMPILER: [&str; 7] = [
    "org.jetbrains.kotlin:kotlin-compiler-embeddable:2.1.0",
    "org.jetbrains.kotlin:kotlin-daemon-embeddable:2.1.0",
    "org.jetbrains.kotlin:kotlin-reflect:1.6.10",
    "org.jetbrains.kotlin:kotlin-script-runtime:2.1.0",
    "org.jetbrains.kotlinx:kotlinx-coroutines-core-jvm:1.6.4",
    "org.jetbrains.intellij.deps:trove4j:1.0.20200330",
    "org.jetbrains:annotations:13.0",
];

#[test]
fn inlined_lambdas_properties_and_resumptions_have_their_histories() {
    require!("javac", "mvn");
    let (project, library) = (Project::empty(), artifact("org.jetbrains.kotlin:kotlin-stdlib:2.1.0"));
    project.write("Basket.kt", include_str!("../../programs/java/Basket.kt"));
    let compiler = format!("{}:{library}", COMPILER.map(artifact).join(":"));
    let java =
        ["java", "-XX:TieredStopAtLevel=1", "-cp", &compiler, "org.jetbrains.kotlin.cli.jvm.K2JVMCompiler"];
    let options = ["-no-stdlib", "-no-reflect", "-cp", &library, "-d", "classes", "Basket.kt"];
    project.run(&[&java[..], &options].concat()).succeeded();
    project.record_unchanged(&["java", "-cp", &format!("classes:{library}"), "shop.BasketKt"]).succeeded();

    let total = project.frame("total@1");
    assert_eq!(argument(&total, "receiver"), r#"[Item{name="tea", price=3}, Item{name="jam", price=5}]"#);
    assert_eq!(changes(&total, "sum"), ["0", "3", "8"]);
    assert_eq!(lines(&total), [12, 13, 14, 13, 14, 13, 16]);
    assert_eq!(returned(&project.frame("reprice@1")), "COROUTINE_SUSPENDED");
    let resumed = project.frame("reprice@2");
    assert_eq!((changes(&resumed, "raise"), returned(&resumed)), (vec!["4".into()], "7".into()));
    assert_eq!(project.calls("setPrice"), 1);
}
