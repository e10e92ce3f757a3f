use super::*;

#[test]
fn parses_paths() {
    for (typed, understood) in [
        ("self.items[3].name", "self.items[3].name"),
        (" (*this)->pair . 0.1 ", "this.pair.0.1"),
        ("len(ages['a\\n\\u{e9}]'])", "len(ages[\"a\\né]\"])"),
        ("v[i][-1].len()", "len(v[i][-1])"),
        ("v[1_000]", "v[1000]"),
        ("grid[(1, [2])]", "grid[(1, [2])]"),
        ("m[Pos { x: \"]\" }].libellé", "m[Pos { x: \"]\" }].libellé"),
        ("len", "len"),
        ("m[2024-01-02]", "m[2024-01-02]"),
        ("!a==1&&(b||c)", "not a == 1 and (b or c)"),
        ("(a-(b-c))*-2 - (d*e)", "(a - (b - c)) * -2 - d * e"),
        ("x is not Op::Neg or y not in [0x10, 1e3,]", "not x is Op::Neg or not [16, 1000.0] contains y"),
        ("end(pos.0)>15 and raised(KeyError)", "end(pos.0) > 15 and raised() is KeyError"),
        ("end + android - matches", "end + android - matches"),
    ] {
        assert_eq!(parse(typed).unwrap().to_string(), understood);
    }
}

#[test]
fn points_at_the_column() {
    for (typed, column) in [
        ("a.", 3),
        ("a + ", 5),
        ("a = 1", 3),
        ("1 < a < 3", 7),
        ("a.pop()", 3),
        ("ran(x)", 5),
        ("a matches '('", 11),
        ("len(é", 6),
        ("a[", 3),
        ("a[]", 3),
        ("3x", 1),
    ] {
        let detail = parse(typed).unwrap_err().detail().to_owned();
        assert!(detail.contains(&format!("column {column}:")), "{detail}");
    }
}

#[test]
fn names_what_a_word_processor_or_another_language_brought() {
    for (typed, cause) in [
        ("a == “x”", "`“` stands for `\"` at column 6"),
        ("ages[‘ann’]", "`‘` stands for `'` at column 6"),
        ("a ≥ 1", "`≥` stands for `>=` at column 3"),
        ("a > −1", "`−` stands for `-` at column 5"),
        ("a\u{200b} > 1", "an invisible character at column 2"),
        ("a AND b", "Write `and` in lower case at column 3"),
        ("(a is NOT None)", "Write `not` in lower case at column 7"),
    ] {
        let detail = parse(typed).unwrap_err().detail().to_owned();
        assert!(detail.contains(cause), "{detail}");
    }
    assert!(parse("a == '“−”' or b is NOT").is_ok());
    assert!(
        crate::expr::Typed::parse("'a > 1'").is_err_and(|error| error.detail().contains("only a string"))
    );
}

#[test]
fn refuses_deep_nesting() {
    for typed in [
        "(".repeat(900),
        "a".to_owned() + &".b".repeat(900),
        "a[".repeat(500) + &"]".repeat(500),
        "!".repeat(900),
        "-".repeat(900),
        "a+".repeat(900),
        "[".repeat(900),
    ] {
        assert!(parse(&typed).unwrap_err().detail().contains("nested"));
    }
}

#[test]
fn what_is_parsed_prints_as_itself() {
    const PIECES: &[&str] = &[
        "a",
        "é",
        "0",
        ".",
        "[",
        "]",
        "(",
        ")",
        "\"",
        "'",
        "\\",
        "len",
        "-",
        "*",
        " ",
        "u{",
        "::",
        "->",
        "a",
        "b",
        "1.5",
        "+",
        "==",
        "<",
        "!",
        " and ",
        "||",
        " is ",
        " in ",
        " not ",
        ",",
        "end(",
        "return",
        "Some(",
        " matches 'a'",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let mut parsed = 0;
    for _ in 0..40_000 {
        let typed: String = (0..random.usize(1..8)).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
        if let Ok(expr) = parse(&typed) {
            assert_eq!(parse(&expr.to_string()).ok().as_ref(), Some(&expr), "{typed}");
            parsed += 1;
        }
    }
    assert!(parsed > 500);
}

fn any_expr(random: &mut fastrand::Rng, depth: u32) -> Expr {
    let choice = if depth == 0 { random.u32(..5) } else { random.u32(..16) };
    let operator = Operator::SPELLINGS[random.usize(..Operator::SPELLINGS.len())].1;
    let (number, count) = (random.i128(-9..9), random.usize(..3));
    let mut inner = || Box::new(any_expr(random, depth - 1));
    match choice {
        0 => Expr::Variable(["a", "end", "not"][count].to_owned()),
        1 => Expr::Literal(Literal::Integer(number)),
        2 => Expr::Literal(Literal::Float(number as f64 / 4.0)),
        3 => Expr::Literal(Literal::Text("é\"\\\n".to_owned())),
        4 => Expr::Fact([Fact::Return, Fact::Ran(7), Fact::Caller][count]),
        5 => Expr::Field(inner(), "0".to_owned()),
        6 => Expr::Unary([Unary::Not, Unary::Abs, Unary::End][count], inner()),
        7 => Expr::Unary(Unary::Negate, Expr::Length(inner()).into()),
        8 => Expr::Is(inner(), "Op::Neg".to_owned()),
        9 => Expr::Matches(inner(), TextPattern::new(r#""\d\"""#).unwrap()),
        10 => Expr::List((0..count).map(|_| *inner()).collect()),
        11 => Expr::Tuple(String::new(), (0..count).map(|_| *inner()).collect()),
        _ => Expr::Binary(operator, inner(), inner()),
    }
}

#[test]
fn any_tree_is_parsed_from_its_text() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..3_000 {
        let expr = any_expr(&mut random, 4);
        assert_eq!(parse(&expr.to_string()).ok().as_ref(), Some(&expr), "{expr}");
    }
}

#[test]
fn refuses_a_huge_pattern() {
    for pattern in ["(a{1000}){1000}".to_owned(), "(".repeat(200) + &")".repeat(200)] {
        assert!(parse(&format!("a matches '{pattern}'")).unwrap_err().detail().contains("refused"));
    }
}
