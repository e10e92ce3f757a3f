use std::process::Command;

fn ask_python(word: &str) -> String {
    let output = Command::new(std::env::var("PYTHON").unwrap()).args(["shout.py", word]).output().unwrap();
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn python_shouts() {
    assert_eq!(ask_python("hello"), "HELLO\n");
}
