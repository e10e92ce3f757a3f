//! The summary, GitHub's annotations and JUnit XML.

use serde_json::Value;

use super::*;

/// Each `HOSTILE` would show outside code if it broke out.
pub const HOSTILE: &str = "` HOSTILE `` @HOSTILE | ]]> &x; \u{1}\u{1b}[31m\u{ffff} <img src=HOSTILE>\n```\n````\n\
    [HOSTILE](x)\r::error::HOSTILE\n  ::warning::HOSTILE\n</details> ##[error]HOSTILE %0A::notice::HOSTILE";

fn on_github(project: &Project, options: &[&str], command: &[&str]) -> Finished {
    let mut job = ci_command(project, options, command);
    Finished::of(job.env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", project.path("step.md")))
}

/// The lines that GitHub's runner would obey.
fn commands(text: &str) -> Vec<&str> {
    text.split(['\n', '\r'])
        .filter(|line| line.trim_start().starts_with("::") || line.contains("##["))
        .collect()
}

/// Each case's name, and its child's tag and text, as Python's parser reads them.
fn junit_cases(project: &Project) -> Vec<Value> {
    let read = "import json, xml.etree.ElementTree as E\n\
                print(json.dumps([[c.get('name'), *[x for k in c for x in (k.tag, k.text)]] for c in E.parse('out/junit.xml').iter('testcase')]))";
    serde_json::from_str(&project.run(&[python(), "-c", read]).succeeded().stdout).unwrap()
}

#[test]
fn github_gets_the_summary_and_the_failing_line() {
    require_python!();
    let project = Project::empty();
    project.write("crates/till/backstory.toml", "");
    project.add("till.rs");
    project.write("step.md", "earlier");
    let build = "mv till.rs crates/till && cd crates/till && rustc -g --test till.rs";
    project.run(&["sh", "-c", build]).succeeded();
    let mut job = ci_command(&project, &["--junit=../../out/junit.xml"], &["./till"]);
    job.current_dir(project.path("crates/till")).env("GITHUB_ACTIONS", "true");
    let job = Finished::of(job.env("GITHUB_STEP_SUMMARY", project.path("step.md"))).exited(101);

    let [annotation] = commands(&job.stderr)[..] else { panic!("{}", job.stderr) };
    assert_has(
        annotation,
        &["::error file=crates/till/till.rs,line=23,title=expects_no_rebate failed::", "%0A  left: 90"],
    );
    assert_has(&project.read("step.md"), &["earlier\n\n## ", "total(prices = [100]) → 90"]);
    let cases = junit_cases(&project);
    let tags = Vec::from_iter(cases.iter().map(|case| (case[0].as_str().unwrap(), case[1].as_str())));
    assert_eq!(tags.len(), 3);
    for case in
        [("expects_no_rebate", Some("failure")), ("gives_change", Some("skipped")), ("sums_a_basket", None)]
    {
        assert!(tags.contains(&case), "{tags:?}");
    }
    assert_has(&Value::from(cases).to_string(), &["total(prices = [100]) → 90"]);
}

#[test]
fn a_plain_failure_has_the_message_and_the_brief_of_its_recording() {
    require_python!();
    let project = fares("fails");
    ci(&project, &["--record=on-failure", "--junit=out/junit.xml"], &unittest()).exited(1);
    let [case] = &junit_cases(&project)[..] else { panic!("{}", project.read("out/junit.xml")) };
    assert_eq!([&case[0], &case[1]], ["test_fares.Fares.test_odd", "failure"]);
    assert_has(case[2].as_str().unwrap(), &["fare(zones = 3, is_busy = True) → 9"]);
    assert_has(&project.read("out/junit.xml"), &["<failure message=\"AssertionError: 9 != 6"]);
}

#[test]
fn the_programs_text_stays_text() {
    require_python!();
    let test = "import os, unittest\nclass T(unittest.TestCase): pass\nsays = os.environ['SAYS']\n\
                setattr(T, 'test_' + says, lambda self: self.fail(says))\n\
                setattr(T, 'test_other', lambda self: self.fail(says[1:]))\n";
    let quietly = format!("{} -m unittest 2>/dev/null # $0", python());
    for (script, status) in [(quietly.as_str(), 1), ("printf %s \"$0\"; exit 2", 2)] {
        let project = Project::empty().with_env("SAYS", HOSTILE);
        project.write("test_says.py", test);
        let options = ["--junit=out/junit.xml", "--retry=1", "--label", HOSTILE];
        let job = on_github(&project, &options, &["sh", "-c", script, HOSTILE]).exited(status);

        let obeyed = commands(&job.stderr);
        assert_eq!(obeyed.len(), if status == 1 { 2 } else { 1 }, "{}", job.stderr);
        assert!(
            obeyed.iter().all(|line| line.starts_with("::error ") && !line.contains("##[")),
            "{obeyed:?}"
        );
        for markdown in [summary_with(&project, &["@HOSTILE"]), project.read("step.md")] {
            assert!(!outside_code(&markdown).contains("HOSTILE"), "{markdown}");
            assert_eq!(commands(&markdown), [""; 0]);
        }
        assert_has(junit_cases(&project)[0][2].as_str().unwrap(), &["]]> &x; \\u{1}"]);
    }
}

#[test]
fn no_report_holds_a_secret() {
    require_python!();
    let secret = "kq93Zx7Lm2Pw8Rt5";
    let output = ["sh", "-c", "echo the key is $API_TOKEN, order-1234; exit 1", secret];
    for (mode, options, command) in [
        ("fails", "--record=always", &unittest()[..]),
        ("first", "--record=on-failure", &unittest()),
        ("fails", "--record=always", &output),
    ] {
        let project =
            fares(mode).with_env("API_TOKEN", secret).with_env("SAYS", &format!("{secret} order-1234"));
        project.write("backstory.toml", "redact = ['order-[0-9]+']");
        let job = on_github(&project, &[options, "--junit=out/junit.xml"], command).exited(1);
        let files = [&only(&project, ".md"), "step.md", "out/junit.xml"].map(|file| project.read(file));
        for report in files.iter().chain([&commands(&job.stderr).concat()]) {
            assert!(
                report.contains("[redacted]") && !report.contains(secret) && !report.contains("-1234"),
                "{report}"
            );
        }
    }
}

#[test]
fn the_commands_own_secret_and_a_green_runs_stay_out_of_the_reports() {
    require_python!();
    let (project, secret) = (Project::empty(), "kq93Zx7Lm2Pw8Rt5");
    ci(&project, &[], &["sh", "-c", "echo given $2; exit 1", "sh", "--password", secret]).exited(1);
    let summary = project.read(&only(&project, ".md"));
    assert!(summary.contains("given [redacted]") && !summary.contains(secret), "{summary}");

    project.write("key", secret);
    project.write(
        "test_login.py",
        "import os, pytest\nos.environ['API_TOKEN'] = open('key').read()\n\
         @pytest.mark.parametrize('given', [os.environ['API_TOKEN']])\ndef test_login(given):\n    pass\n",
    );
    ci(&project, &["--junit=junit.xml"], &[python(), "-m", "pytest"]).succeeded();
    assert!(project.read("junit.xml").contains("test_login[[redacted]]"));
}

#[test]
fn hundreds_of_failures_make_a_small_summary() {
    require_python!();
    let project = Project::empty();
    project.write(
        "test_many.py",
        "import pytest\ndef half(n):\n    if n % 2:\n        return 0\n    return n / 2\n\
         @pytest.mark.parametrize('n', range(600))\ndef test_half(n):\n    assert half(n) * 2 == n\n\
         def test_other():\n    raise OSError('no disk')\n",
    );
    project.write("step.md", &"x".repeat((1 << 20) - 3_000));
    let job = on_github(&project, &[], &[python(), "-m", "pytest", "-q", "--tb=no"]).exited(1);
    let summary = summary_with(
        &project,
        &["301 failed", "300 tests ran `half at test_many.py:4`", "no disk", "291 other"],
    );
    assert!(summary.len() < 20_000, "{}", summary.len());
    assert_eq!(commands(&job.stderr).len(), 10);
    let step = project.read("step.md");
    assert!(step.len() <= 1 << 20 && step.contains("301 failed") && step.contains("left out for their size"));
}
