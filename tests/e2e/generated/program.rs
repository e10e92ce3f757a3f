//! Writes a program that passes, changes and returns values of invented types, and prints each one.

use std::collections::HashMap;

use fastrand::Rng;

use super::types::{Inventor, Needs, Type};

/// Ways to return a value. In each, `NAME` is the function, `TYPE` the type and `VALUE` any value.
/// With it go the call and the other functions that return the same.
const RETURNS: [(&str, &str, &[&str]); 16] = [
    ("fn NAME(given: TYPE) -> TYPE { given }", "NAME(given)", &[]),
    ("fn NAME() -> TYPE { VALUE }", "NAME()", &[]),
    ("fn NAME(flag: bool) -> TYPE { if flag { return VALUE; } VALUE }", "NAME(true)", &[]),
    ("fn NAME(given: TYPE) -> TYPE { let dropped = String::new(); given }", "NAME(given)", &[]),
    (
        "fn NAME(given: TYPE) -> TYPE { NAME_inner(7, 8, given) }\nfn NAME_inner(a: u64, b: u8, given: TYPE) -> TYPE { given }",
        "NAME(given)",
        &["NAME_inner"],
    ),
    ("fn NAME<T>(given: T) -> T { *Box::new(given) }", "NAME(given)", &[]),
    ("fn NAME(holder: (f32, TYPE, u8)) -> TYPE { holder.1 }", "NAME((0.5, given, 9))", &[]),
    ("fn NAME(maybe: Option<TYPE>) -> TYPE { maybe.unwrap() }", "NAME(Some(given))", &[]),
    ("fn NAME(place: &mut TYPE) -> TYPE { std::mem::replace(place, VALUE) }", "NAME(&mut { given })", &[]),
    (
        "fn NAME(a: &str, b: (u8, f64), c: u128, d: u64, given: TYPE) -> TYPE { given }",
        "NAME(\"\", (1, 2.0), 3, 4, given)",
        &[],
    ),
    ("extern \"C\" fn NAME(given: TYPE) -> TYPE { given }", "NAME(given)", &[]),
    (
        "extern \"C\" fn NAME() -> TYPE { NAME_inner() }\nextern \"C\" fn NAME_inner() -> TYPE { VALUE }",
        "NAME()",
        &["NAME_inner"],
    ),
    (
        "fn NAME(given: TYPE) -> TYPE {\n let pass = |passed: TYPE| passed;\n pass(given)\n}",
        "NAME(given)",
        &["NAME::{closure}"],
    ),
    (
        "async fn NAME(given: TYPE) -> TYPE {\n Pause(false).await;\n given\n}",
        "finish(pin!(NAME(given)))",
        &[],
    ),
    ("async fn NAME() -> TYPE {\n Pause(false).await;\n VALUE\n}", "finish(pin!(NAME()))", &[]),
    ("async fn NAME() -> TYPE { VALUE }", "finish(pin!(NAME()))", &[]),
];
const RETURNS_PER_CASE: usize = 2;

#[derive(Default)]
pub struct Program {
    /// The types, and the code that calls the subjects.
    pub main: String,
    /// The functions that are recorded.
    pub subjects: String,
    /// The type that each of those is about.
    pub types: HashMap<String, String>,
}

impl Program {
    pub fn new(seed: u64, cases: usize) -> Self {
        let (mut program, mut inventor) = (Self::default(), Inventor::new(seed));
        for case in 0..cases {
            let needs = Needs { small: inventor.rng.bool(), ..Needs::default() };
            let depth = inventor.rng.u32(1..=3);
            let (subject, rng) = (inventor.invent(depth, needs), &mut inventor.rng);
            program.main += &format!("fn case_{case}() {{\n");
            program.add_changes(&format!("change_{case}"), &subject, rng);
            for index in 0..RETURNS_PER_CASE {
                program.add_return(&format!("return_{case}_{index}"), &subject, rng);
            }
            program.main += "}\n";
        }
        let calls: String = (0..cases).map(|case| format!("case_{case}(); ")).collect();
        program.main += &format!("{}fn main() {{ {calls}}}\n", inventor.declarations);
        program
    }

    fn add_changes(&mut self, name: &str, subject: &Type, rng: &mut Rng) {
        let spelled = &subject.name;
        for argument in ["first", "second", "seen", "lent"] {
            self.main += &format!("    let mut {argument}: {spelled} = {};\n", subject.value(rng));
            self.main += &format!("    say({name:?}, {argument:?}, 0, &{argument});\n");
        }
        self.main +=
            &format!("    say({name:?}, \"return\", 0, &{name}(first, second, &seen, &mut lent));\n");

        self.subjects += &format!(
            "fn {name}(first: {spelled}, second: {spelled}, seen: &{spelled}, lent: &mut {spelled}) -> {spelled} {{\n"
        );
        for (statement, variables) in [
            ("let mut local = first;".into(), &["local"][..]),
            (subject.change(rng, "local"), &["local"]),
            (subject.change(rng, "(*lent)"), &["lent"]),
            ("std::mem::swap(&mut local, lent);".into(), &["local", "lent"]),
            ("local = second;".into(), &["local"]),
        ] {
            let say = |variable| format!("say({name:?}, {variable:?}, line!() - 1, &{variable}); ");
            self.subjects +=
                &format!("    {statement}\n    {}\n", variables.iter().map(say).collect::<String>());
        }
        self.subjects += "    local\n}\n";
        self.types.insert(name.into(), spelled.clone());
    }

    fn add_return(&mut self, name: &str, subject: &Type, rng: &mut Rng) {
        let (definition, call, others) = RETURNS[rng.usize(..RETURNS.len())];
        let mut definition = definition.replace("NAME", name).replace("TYPE", &subject.name);
        while definition.contains("VALUE") {
            definition = definition.replacen("VALUE", &subject.value(rng), 1);
        }
        let is_passed_whole = definition.contains("given: ");
        self.subjects += &(definition + "\n");
        if call.contains("given") {
            self.main += &format!("    let given: {} = {};\n", subject.name, subject.value(rng));
        }
        if is_passed_whole {
            self.main += &format!("    say({name:?}, \"given\", 0, &given);\n");
        }
        self.main += &format!("    let result = {};\n", call.replace("NAME", name));
        for function in ["NAME"].iter().chain(others).map(|function| function.replace("NAME", name)) {
            self.main += &format!("    say({function:?}, \"return\", 0, &result);\n");
            self.types.insert(function, subject.name.clone());
        }
    }
}
