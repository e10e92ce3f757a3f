//! How typed names match recorded ones.

use crate::source::words;

/// A function's name as a user typed it.
#[derive(Debug)]
pub(crate) struct Pattern(Vec<String>);

impl Pattern {
    pub fn new(typed: &str) -> Self {
        let mut segments = segments(typed);
        if segments.len() > 1 && segments[0] == "crate" {
            segments.remove(0);
        }
        Self(segments)
    }

    /// The function's own name, without its path.
    pub fn last(&self) -> &str {
        self.0.last().map_or("", String::as_str)
    }

    /// The segment before the last: a type or a module.
    pub fn owner(&self) -> Option<&str> {
        self.0.iter().rev().nth(1).map(String::as_str)
    }

    pub fn matches(&self, name: &str) -> bool {
        // The first test is cheap, and spares nearly all names from being split.
        !self.0.is_empty() && name.contains(self.last()) && segments(name).ends_with(&self.0)
    }

    /// Whether it is any part of the name's path, such as a module or a type.
    pub fn is_within(&self, name: &str) -> bool {
        !self.0.is_empty() && segments(name).windows(self.0.len()).any(|part| part == self.0)
    }

    /// The names that the user may have meant, best first.
    pub fn near<'a>(&self, names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
        nearest(self.last(), names.map(|name| (last_segment(name), name)))
    }
}

/// The parts of a path, without generic arguments, parameters, traits and compiler markers.
pub(crate) fn segments(name: &str) -> Vec<String> {
    // The symbols of a C++ operator are no brackets.
    let is_operator = |&(at, word): &(usize, &str)| {
        (at == 0 || name[..at].ends_with([':', '.']))
            && name[at + word.len()..]
                .starts_with(|next: char| !next.is_alphanumeric() && !"_:.".contains(next))
    };
    let operator = name.match_indices("operator").find(is_operator).map(|(at, _)| at);
    let (path, operator) = name.split_at(operator.unwrap_or(name.len()));

    let mut bare = String::new();
    let mut path = path.trim().trim_end_matches(" const");
    // `<Cart as Priced>::total` is `Cart::total`.
    if let Some((owner, rest)) = path.strip_prefix('<').and_then(|path| path.rsplit_once(">::")) {
        let owner = owner.split(" as ").next().unwrap_or(owner);
        push_outside_brackets(owner, &mut bare);
        bare.push(':');
        path = rest;
    }
    push_outside_brackets(path, &mut bare);

    let parts = bare.split([':', '.']).chain([operator]).map(str::trim);
    parts
        .filter(|part| !part.is_empty() && !part.starts_with("{impl") && *part != "<locals>")
        .map(|part| match part.trim_start_matches('{') {
            inner if inner.len() < part.len() && inner.starts_with("closure") => "{closure}".to_owned(),
            _ => part.trim_start_matches("r#").to_owned(),
        })
        .collect()
}

fn push_outside_brackets(text: &str, bare: &mut String) {
    let mut depth = 0_usize;
    for letter in text.replace("->", "").chars() {
        // A bracket that begins a segment is its name, as in Python's `<lambda>`.
        let begins_segment = depth == 0 && (bare.is_empty() || bare.ends_with('.'));
        match letter {
            '<' | '(' if !begins_segment => depth += 1,
            '>' | ')' if depth > 0 => depth -= 1,
            _ if depth == 0 => bare.push(letter),
            _ => {}
        }
    }
}

/// What follows the last `::` or `.`.
pub(crate) fn last_segment(path: &str) -> &str {
    path.rsplit([':', '.']).next().unwrap_or(path)
}

/// The name that a type is known by: `Cart` for `&mut shop::Cart<u8>` and for `const Cart *`.
pub(crate) fn bare_type(type_name: &str) -> &str {
    let type_name = type_name.rsplit("<locals>.").next().unwrap_or(type_name);
    let path = type_name.split('<').next().unwrap_or(type_name);
    words(path).rfind(|word| !matches!(*word, "" | "const" | "volatile")).unwrap_or(path)
}

pub(crate) fn is_receiver(argument: &str) -> bool {
    matches!(argument, "self" | "this" | "cls")
}

/// Whether it is one of those by which a failed assertion prints a value.
pub(crate) fn is_printer(function: &str) -> bool {
    function.ends_with(".__repr__") || function.ends_with("::fmt") || function.ends_with(".toString")
}

pub(crate) fn is_closure(function: &str) -> bool {
    function.ends_with("{closure}") || function.ends_with("<lambda>")
}

/// Enough of a function's path to know it by: `net`, `Cart::total`, `total::{closure}`, `cart.<module>`.
pub(crate) fn short(name: &str) -> &str {
    let mut starts = name
        .rmatch_indices([':', '.'])
        .map(|(at, _)| at + 1)
        .chain([0])
        .filter(|&at| !name[at..].starts_with(':'));
    let Some(own) = starts.find(|&at| !name[at..].starts_with(['{', '<'])) else { return name };
    match starts.next() {
        _ if name.ends_with("init>") => &name[own..],
        Some(owner) if name[owner..].trim_start_matches('_').starts_with(char::is_uppercase) => {
            &name[owner..]
        }
        _ => &name[own..],
    }
}

/// A test's name without the `[1-a]` that tells which of its parameters it ran with.
pub(crate) fn without_parameters(test: &str) -> &str {
    // The file's path, which comes first, may have brackets too.
    let own = test.find("::").unwrap_or(0);
    test[own..].find('[').filter(|_| test.ends_with(']')).map_or(test, |open| &test[..own + open])
}

/// Whether a function, by its [`short`] name, is a test's own.
pub(crate) fn is_test_function(test: &str, function: &str) -> bool {
    short(&without_parameters(test).replace('$', ".")).replace("::", ".") == function.replace("::", ".")
}

/// Whether `end` is the end of `path`, by whole components.
pub(crate) fn path_ends_with(path: &str, end: &str) -> bool {
    let end = end.trim_start_matches("./").trim_start_matches('/');
    path.strip_suffix(end).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
}

/// The names whose key is most like `typed`, best first. Takes `(key, name)`.
pub(crate) fn nearest<'a>(typed: &str, candidates: impl Iterator<Item = (&'a str, &'a str)>) -> Vec<&'a str> {
    const MOST: usize = 5;
    let typed = typed.to_lowercase();
    let mut scored: Vec<(f64, &str)> = candidates
        .filter_map(|(key, name)| {
            let key = key.to_lowercase();
            let (shorter, longer) = (key.len().min(typed.len()), key.len().max(typed.len()));
            let share = shorter as f64 / longer.max(1) as f64;
            let score = if shorter >= 3 && (key.contains(&typed) || typed.contains(&key) && share >= 0.5) {
                0.6 + 0.4 * share
            } else if share >= 0.6 {
                strsim::normalized_damerau_levenshtein(&typed, &key)
            } else {
                0.0
            };
            (score >= 0.6).then_some((score, name))
        })
        .collect();
    scored.sort_by(|left, right| right.0.total_cmp(&left.0).then(left.1.cmp(right.1)));
    scored.dedup_by_key(|(_, name)| *name);
    scored.into_iter().take(MOST).map(|(_, name)| name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_the_end_by_whole_segments() {
        let name = "shop::cart::Cart::total";
        for typed in [
            "total",
            "Cart::total",
            "Cart.total",
            "Cart<Vec<u8>>::total::<fn() -> u8>",
            "total()",
            "Cart::total(int) const",
            "<Cart<T> as Priced<u8>>::total",
            "crate::cart::Cart::total",
            "Cart::{impl#0}::total",
            name,
        ] {
            assert!(Pattern::new(typed).matches(name), "{typed}");
        }
        for typed in ["otal", "art::total", "Cart", "shop::total", "::", "<>"] {
            assert!(!Pattern::new(typed).matches(name), "{typed}");
        }
    }

    #[test]
    fn a_closure_is_a_function_of_its_own() {
        let name = "shop::total::{closure}";
        assert!(!Pattern::new("total").matches(name));
        for typed in ["total::{closure}", "total::{{closure}}", "total::{closure#1}"] {
            assert!(Pattern::new(typed).matches(name), "{typed}");
        }
    }

    #[test]
    fn operators_keep_their_symbols() {
        assert!(Pattern::new("Money::operator<").matches("bank::Money::operator<"));
        assert!(!Pattern::new("operator<").matches("bank::Money::operator<<"));
        assert!(Pattern::new("operator()").matches("bank::Fee::operator()"));
        assert!(Pattern::new("operator").matches("lexer::operator"));
        assert!(Pattern::new("main.<lambda>").matches("app.main.<lambda>"));
    }

    #[test]
    fn shortens_names() {
        assert_eq!(short("shop::cart::Cart::total"), "Cart::total");
        assert_eq!(short("shop::net"), "net");
        assert_eq!(short("shop::net::{closure}::{closure}"), "net::{closure}::{closure}");
        assert_eq!(short("main"), "main");
        assert_eq!(short("shop.cart.total.<lambda>"), "total.<lambda>");
        assert_eq!(short("shop.cart.<module>"), "cart.<module>");
        assert_eq!(short("shop.cart._Cart.__init__"), "_Cart.__init__");
        assert_eq!(short("shop.Cart.Line.<init>"), "Line.<init>");
        assert_eq!(bare_type("shop.make.<locals>.Cart"), "Cart");
        assert_eq!(bare_type("&mut shop::Cart<a::B>"), "Cart");
        assert_eq!(bare_type("const bank::Loan * const"), "Loan");
    }

    #[test]
    fn finds_near_names() {
        let names = ["shop::total", "shop::basket_total", "shop::net"];
        assert_eq!(Pattern::new("totla").near(names.into_iter()), ["shop::total"]);
        assert_eq!(
            Pattern::new("Till::total").near(names.into_iter()),
            ["shop::total", "shop::basket_total"]
        );
    }

    #[test]
    fn a_file_matches_by_whole_components() {
        assert!(path_ends_with("quotes/src/lib.rs", "./src/lib.rs"));
        assert!(!path_ends_with("src/zlib.rs", "lib.rs"));
    }
}
