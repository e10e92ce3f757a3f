//! Rewritten classes are sound, those that cannot be rewritten run as they are, and other agents still work.

use super::jars::artifact;
use super::jdks::{jdks, table};
use crate::harness::*;

/// The JVM's verifier is the oracle. The jars are from an old javac, a newer one, and Kotlin.
#[test]
fn every_class_of_published_jars_still_verifies() {
    require!("javac", "mvn");
    let jars = [
        "commons-collections:commons-collections:3.2.2",
        "org.jsoup:jsoup:1.21.2",
        "org.jetbrains.kotlinx:kotlinx-coroutines-core-jvm:1.6.4",
    ]
    .map(artifact);
    let path = ["classes", &artifact("org.jetbrains.kotlin:kotlin-stdlib:2.1.0"), &jars.join(":")].join(":");
    let project = jdks()[0].compiled("Verify", &["-g"]);
    let command = ["java", "-cp", &path, "Verify", &jars[0], &jars[1], &jars[2]];
    let recorded = project.record(
        &[&["--include=org.apache", "--include=org.jsoup", "--include=kotlinx"], &command[..]].concat(),
    );
    assert_eq!(recorded.succeeded().stdout, project.run(&command).stdout);
    assert_eq!(table(&project, "SELECT count(*) > 8000 FROM functions"), ["true"]);
    assert_eq!(table(&project, "SELECT name FROM unrecorded WHERE package IS NULL"), [""; 0]);
}

#[test]
fn what_cannot_be_recorded_runs_and_is_listed() {
    require!("javac");
    let project = Project::empty();
    let body = "        sum += 3;\n".repeat(9000);
    project.write(
        "Big.java",
        &format!(
            "class Big {{\n    static int small(int count) {{\n        int next = count + 1;\n        return next;\n    }}\n    \
             static int huge(int sum) {{\n{body}        return small(sum);\n    }}\n    \
             public static void main(String[] arguments) {{\n        System.out.println(huge(0));\n    }}\n}}\n"
        ),
    );
    let record = || project.record(&["java", "-cp", "classes", "Big"]);
    project.run(&["javac", "-d", "classes", "Big.java"]).succeeded();
    let said = ["Big.huge ran unrecorded", "too large", "do not name their variables", "javac -g"];
    assert_eq!(record().succeeded().said(&said).stdout, "27001\n");
    let small = project.frame("small@1");
    assert_eq!(
        (argument(&small, "arg0"), &small["caller"]["function"]),
        ("27000".into(), &"Big.main".into())
    );
    project.backstory(&["frames", "huge"]).failed().said(&["too large"]);

    project.run(&["javac", "-g:none", "-d", "classes", "Big.java"]).succeeded();
    record().succeeded().said(&["without line numbers", "javac -g"]);

    let mut class = std::fs::read(project.path("classes/Big.class")).unwrap();
    class[7] = 250;
    std::fs::write(project.path("classes/Big.class"), class).unwrap();
    record().failed().said(&["UnsupportedClassVersionError", "the version of its class file is not known"]);
}

#[test]
fn jacoco_measures_the_same_and_mockito_mocks() {
    require!("javac", "mvn");
    let mockito = [
        "org.mockito:mockito-core:5.20.0",
        "net.bytebuddy:byte-buddy:1.17.7",
        "net.bytebuddy:byte-buddy-agent:1.17.7",
        "org.objenesis:objenesis:3.3",
    ]
    .map(artifact);
    let [jacoco, reporter] = ["agent:0.8.14:jar:runtime", "cli:0.8.14:jar:nodeps"]
        .map(|rest| artifact(&format!("org.jacoco:org.jacoco.{rest}")));
    let (path, agent) = (
        format!("classes:{}", mockito.join(":")),
        format!("-javaagent:{jacoco}=append=false,includes=Mocked*"),
    );
    let command = ["java", &agent, "-cp", &path, "Mocked"];
    let project = jdks()[0].compiled("Mocked", &["-g", "-cp", &path]);
    let coverage = || {
        project
            .run(&[
                "java",
                "-jar",
                &reporter,
                "report",
                "jacoco.exec",
                "--classfiles",
                "classes",
                "--csv",
                "lines.csv",
            ])
            .succeeded();
        project.read("lines.csv")
    };
    assert_eq!(project.run(&command).succeeded().stdout, "519\n30\n5\n");
    let plain = coverage();
    assert_eq!(project.record(&command).succeeded().stdout, "519\n30\n5\n");
    assert_eq!(coverage(), plain);

    assert_eq!(project.calls("rate"), 2, "a mock's own code never runs");
    let spied = project.frame("rate@1");
    assert_eq!(argument(&spied, "this"), "Rates{base=7}");
    assert_eq!(
        (changes(&spied, "rate"), lines(&spied)),
        (["7", "9", "11"].map(String::from).into(), vec![17, 18, 19, 20, 19, 20, 19, 22])
    );
    assert!(!spied.to_string().contains('$'), "{spied}");
}

#[test]
fn a_jvm_without_a_compiler_runs_untouched_and_says_so() {
    require!("javac", "jlink");
    let project = jdks()[0].compiled("Flow", &["-g"]);
    project.run(&["jlink", "--add-modules", "java.base", "--output", "jre"]).succeeded();
    let cache = project.path("cache");
    let command = ["jre/bin/java", "-cp", "classes", "Flow"];
    let mut recorder = project.recorder(&command);
    recorder.env("XDG_CACHE_HOME", &cache).env("PATH", &cache).env_remove("JAVA_HOME");
    let recorded = Finished::of(&mut recorder).succeeded().said(&["has no `javac`", "use a full JDK"]);
    assert_eq!(recorded.stdout, project.run(&command).stdout);
    // Another JDK's compiler will do.
    Finished::of(project.recorder(&command).env("XDG_CACHE_HOME", &cache)).succeeded();
    assert_eq!(project.calls("describe"), 2);
}

#[test]
fn an_unsupported_jdk_runs_untouched() {
    let Ok(home) = std::env::var("UNSUPPORTED_JDK") else {
        return skip("UNSUPPORTED_JDK names no JDK from before 17");
    };
    let project = Project::empty();
    project.write(
        "Old.java",
        "class Old { public static void main(String[] words) { System.out.println(3); } }",
    );
    project.run(&[&format!("{home}/bin/javac"), "-g", "Old.java"]).succeeded();
    let recorded = project.record_unchanged(&[&format!("{home}/bin/java"), "Old"]).succeeded();
    assert_eq!(recorded.said(&["that release is not supported", "use JDK 17 or later"]).stdout, "3\n");
}
