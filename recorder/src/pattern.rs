//! The patterns that options take. In each, `*` stands for any text and nothing else is special.

use glob::Pattern;

fn wildcards(text: &str) -> Pattern {
    let mut escaped = text.split('*').map(Pattern::escape).collect::<Vec<_>>().join("*");
    // To the glob crate `**` is something else, and mostly an error.
    while escaped.contains("**") {
        escaped = escaped.replace("**", "*");
    }
    Pattern::new(&escaped).expect("only single stars are left unescaped")
}

/// Whether `pattern` matches an end of `path` that begins at a segment.
fn matches_end(pattern: &Pattern, path: &str, separator: &str) -> bool {
    pattern.matches(path)
        || path.match_indices(separator).any(|(at, _)| pattern.matches(&path[at + separator.len()..]))
}

/// The end of a function's path, by whole segments: `total`, `Cart::total`, `Cart.total`, `cart::*`.
#[derive(Clone, Debug)]
pub(crate) struct FunctionPattern(Pattern);

impl FunctionPattern {
    pub fn new(text: &str) -> Self {
        Self(wildcards(&without_generics(text).replace('.', "::")))
    }

    pub fn matches(&self, function: &str) -> bool {
        matches_end(&self.0, &function.replace('.', "::"), "::")
    }
}

fn without_generics(name: &str) -> String {
    // The brackets of C++'s `operator<` and `operator->` pair with nothing.
    let is_operator = name.matches('<').count() != name.matches('>').count() || name.ends_with("<=>");
    // Python's `<lambda>` and `<module>` are names.
    let is_bracketed = |segment: &str| segment.starts_with('<') && segment.ends_with('>');
    if is_operator || name.split('.').any(is_bracketed) {
        return name.to_owned();
    }
    let mut depth = 0;
    let outside = |&c: &char| {
        depth += i32::from(c == '<');
        let is_outside = depth == 0;
        depth -= i32::from(c == '>');
        is_outside
    };
    name.replace("::<", "<").chars().filter(outside).collect()
}

/// The end of a file's path, or of one of its folders: `lexer.rs`, `src/generated`, `*.pb.cc`.
#[derive(Clone, Debug)]
pub(crate) struct FilePattern {
    file: Pattern,
    folder: Pattern,
}

impl FilePattern {
    pub fn new(text: &str) -> Self {
        let text = text.trim_start_matches("./").trim_end_matches('/').replace("**/", "*");
        Self { file: wildcards(&text), folder: wildcards(&format!("{text}/*")) }
    }

    pub fn matches(&self, path: &str) -> bool {
        matches_end(&self.file, path, "/") || matches_end(&self.folder, path, "/")
    }
}

/// Any part of a test's name, as test runners' own filters take it.
#[derive(Clone, Debug)]
pub(crate) struct TestPattern(Pattern);

impl TestPattern {
    pub fn new(text: &str) -> Self {
        Self(wildcards(&format!("*{text}*")))
    }

    pub fn matches(&self, test: &str) -> bool {
        self.0.matches(test)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_match_by_whole_segments_from_the_end() {
        let matches = |pattern| FunctionPattern::new(pattern).matches("shop::cart::Cart::total");
        for pattern in
            ["total", "Cart::total", "Cart.total", "Cart<T>::total", "Cart::<u8>::total", "cart::*"]
        {
            assert!(matches(pattern), "{pattern}");
        }
        for pattern in ["otal", "Cart", "cart::total", "t?tal", "[t]otal", ""] {
            assert!(!matches(pattern), "{pattern}");
        }
        assert!(!FunctionPattern::new("total").matches("shop::total::{closure}"));
        assert!(FunctionPattern::new("total.<lambda>").matches("shop.total.<lambda>"));
        assert!(FunctionPattern::new("operator<").matches("Money::operator<"));
        assert!(FunctionPattern::new("operator[]").matches("Grid::operator[]"));
    }

    #[test]
    fn files_match_by_name_folder_or_wildcard() {
        let matches = |pattern| FilePattern::new(pattern).matches("src/generated/order.pb.rs");
        for pattern in ["order.pb.rs", "*.pb.rs", "generated", "./src/generated/", "src/**/*.rs"] {
            assert!(matches(pattern), "{pattern}");
        }
        for pattern in ["pb.rs", "gen", "tests/generated"] {
            assert!(!matches(pattern), "{pattern}");
        }
    }
}
