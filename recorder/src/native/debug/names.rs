//! Spells functions and types as users write them, without what compilers add.

use backstory_store::model::Language;

use super::dwarf::Die;

/// Splits at each `separator` that is outside all brackets.
pub fn split_outside<'t>(text: &'t str, separator: &str) -> Vec<&'t str> {
    let (mut parts, mut depth, mut start) = (Vec::new(), 0_i32, 0);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'<' | b'(' | b'[' | b'{' => depth += 1,
            b'>' if text[..at].ends_with('-') => {}
            b'>' | b')' | b']' | b'}' => depth -= 1,
            _ if depth == 0 && at >= start && text.as_bytes()[at..].starts_with(separator.as_bytes()) => {
                parts.push(&text[start..at]);
                start = at + separator.len();
            }
            _ => {}
        }
    }
    parts.push(&text[start..]);
    parts
}

pub fn without_arguments(name: &str) -> &str {
    // C++ has `operator<` and `operator<<`, whose own arguments follow a space.
    match name.strip_prefix("operator") {
        Some(symbol) if symbol.starts_with('<') => name.split(" <").next().unwrap_or(name),
        _ => name.split('<').next().unwrap_or(name).trim_end(),
    }
}

/// A template's name. Its arguments are found from the end, since clang writes `operator<<int>`.
fn template_name(name: &str) -> &str {
    let mut depth = 0;
    let opens = |(_, byte): &(usize, u8)| {
        depth += i32::from(*byte == b'>') - i32::from(*byte == b'<');
        depth <= 0
    };
    name.bytes()
        .enumerate()
        .rev()
        .find(opens)
        .filter(|(_, byte)| *byte == b'<')
        .map_or(name, |(at, _)| name[..at].trim_end())
}

fn cpp_segment<'a>(die: Die<'a>, name: &'a str) -> &'a str {
    let is_parameter = |child: Die<'_>| {
        matches!(
            child.tag(),
            gimli::DW_TAG_template_type_parameter
                | gimli::DW_TAG_template_value_parameter
                | gimli::DW_TAG_GNU_template_parameter_pack
        )
    };
    match name.strip_prefix("operator") {
        Some(symbol)
            if symbol.starts_with('<') && name.ends_with('>') && die.children().any(is_parameter) =>
        {
            template_name(name)
        }
        _ => without_arguments(name),
    }
}

/// `core::option::Option<alloc::string::String>` becomes `Option<String>`.
pub fn short_rust_type(name: &str) -> String {
    let name = name.replace(", alloc::alloc::Global", "").replace(", std::hash::random::RandomState", "");
    let is_part = |c: char| c.is_alphanumeric() || "_{}#".contains(c);
    let mut short = String::with_capacity(name.len());
    for (index, piece) in name.split("::").enumerate() {
        if index > 0 {
            short.truncate(short.trim_end_matches(is_part).len());
        }
        short.push_str(piece);
    }
    for (marker, plain) in
        [("{closure_env#", "{closure}"), ("{async_fn_env#", "{async}"), ("{async_block_env#", "{async}")]
    {
        while let Some(start) = short.find(marker) {
            let end = short[start..].find('}').map_or(short.len(), |end| start + end + 1);
            short.replace_range(start..end, plain);
        }
    }
    short
}

/// `<&a::Cart<T> as b::Trait>`, `<impl b::Trait for a::Cart>` and `Cart<T>` all become `Cart`.
fn self_type(segment: &str) -> String {
    let inner = segment.strip_prefix('<').and_then(|rest| rest.strip_suffix('>')).unwrap_or(segment);
    let mut name = match inner.strip_prefix("impl ") {
        Some(rest) => split_outside(rest, " for ").pop().unwrap_or(rest),
        None => split_outside(inner, " as ")[0],
    };
    while let Some(rest) =
        ["&", "mut ", "*const ", "*mut ", "dyn "].iter().find_map(|prefix| name.strip_prefix(prefix))
    {
        name = rest;
    }
    match name.as_bytes().first() {
        Some(b'[') if name.contains(';') => "array".into(),
        Some(b'[') => "slice".into(),
        Some(b'(') => "tuple".into(),
        _ => {
            let path = split_outside(split_outside(name, "+")[0].trim(), "::");
            let last = path.iter().rfind(|segment| !segment.starts_with('<')).unwrap_or(&name);
            last.split(['<', '(']).next().unwrap_or(last).into()
        }
    }
}

/// A symbol's path, with the `::<T>` of newer symbols dropped.
fn rust_segments(demangled: &str) -> Vec<&str> {
    let segments = split_outside(demangled, "::").into_iter().enumerate();
    segments
        .filter(|(index, segment)| *index == 0 || !segment.starts_with('<') || segment.starts_with("<impl "))
        .map(|(_, segment)| segment)
        .collect()
}

fn rust_segment(segment: &str) -> Option<&str> {
    match segment {
        _ if segment.starts_with("{async_fn#") => None,
        _ if segment.starts_with("{async_block#") => Some("{async}"),
        _ if segment.starts_with("{{closure") || segment.contains("closure#") => Some("{closure}"),
        _ if segment.starts_with('{') => None,
        _ => Some(without_arguments(segment)),
    }
}

pub fn function(die: Die<'_>, language: Language) -> Option<String> {
    let path = die.enclosing();
    let own = die.name()?;
    let mut spelled: Vec<String> = Vec::new();
    if language == Language::Rust {
        // Debug information numbers an `impl`. Only the symbol names its type.
        let symbol = die
            .text(gimli::DW_AT_linkage_name)
            .map(|symbol| format!("{:#}", rustc_demangle::demangle(symbol)));
        let in_symbol = symbol.as_deref().map(rust_segments).unwrap_or_default();
        for (index, segment) in path.iter().filter_map(|outer| outer.name()).chain([own]).enumerate() {
            if segment.starts_with("{impl#") {
                spelled
                    .extend(in_symbol.iter().rev().nth(path.len() - index).map(|segment| self_type(segment)));
            } else {
                spelled.extend(rust_segment(segment).map(String::from));
            }
        }
    } else {
        let is_lambda = |class: &Die<'_>| {
            class.tag() != gimli::DW_TAG_namespace
                && class.name().is_none_or(|name| name.starts_with("<lambda"))
        };
        let mut in_lambda = false;
        for outer in path.iter().chain([&die]) {
            match outer.name().filter(|_| !is_lambda(outer)) {
                Some(name) if in_lambda && name.starts_with("operator()") => spelled.push("{closure}".into()),
                Some(name) => spelled.push(cpp_segment(*outer, name).into()),
                None => {}
            }
            in_lambda = is_lambda(outer);
        }
    }
    Some(spelled.join("::"))
}

/// The name of a function that is known only by its symbol, and for Rust its crate.
pub fn of_symbol(symbol: &str) -> Option<(String, Option<String>)> {
    if let Ok(demangled) = rustc_demangle::try_demangle(symbol) {
        let demangled = format!("{demangled:#}");
        let segments = rust_segments(&demangled);
        let is_standard = |name: &&str| matches!(*name, "core" | "std" | "alloc");
        // In `<T as krate::Trait>::method` the crate is that of the type, or else of the trait.
        let halves = split_outside(segments[0].trim_start_matches('<'), " as ");
        let crates = || {
            halves.iter().filter_map(|half| half.split_once("::")?.0.rsplit(['&', ' ', '<', '[', '(']).next())
        };
        let is_qualified = segments[0].starts_with('<');
        let krate = if is_qualified {
            crates().find(|name| !is_standard(name)).unwrap_or("core")
        } else {
            segments[0]
        };
        let mut spelled: Vec<String> = is_qualified.then(|| krate.into()).into_iter().collect();
        for segment in &segments {
            spelled.extend(if segment.starts_with('<') {
                Some(self_type(segment))
            } else {
                rust_segment(segment).map(String::from)
            });
        }
        return Some((spelled.join("::"), Some(krate.into())));
    }
    if !symbol.starts_with("_Z") {
        return (!symbol.starts_with('_')).then(|| (symbol.into(), None));
    }
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let demangled = cpp_demangle::Symbol::new(symbol).ok()?.demangle_with_options(&options).ok()?;
    let segments: Vec<&str> = split_outside(&demangled, "::").into_iter().map(without_arguments).collect();
    Some((segments.join("::"), None))
}

/// The name in a C++ type's run-time description.
pub fn of_cpp_type(mangled: &str) -> Option<String> {
    cpp_demangle::Symbol::new(mangled.trim_start_matches('*')).ok()?.demangle().ok()
}

/// `shop::Box<int>` becomes `Box`.
pub fn bare_class(name: &str) -> &str {
    let last = without_arguments(split_outside(name, "::").pop().unwrap_or(name));
    last.split("[abi:").next().unwrap_or(last)
}

/// The class in a C++ method's symbol, spelled as by `of_cpp_type`, and the method.
fn split_method(symbol: &str) -> Option<(String, String)> {
    let options = cpp_demangle::DemangleOptions::new().no_return_type();
    let demangled = cpp_demangle::Symbol::new(symbol).ok()?.demangle_with_options(&options).ok()?;
    let mut segments = split_outside(&demangled, "::");
    let method = segments.pop()?;
    // An operator's name may have brackets that do not pair, or a path.
    let is_plain = !segments.last()?.starts_with("operator") && !method.starts_with("operator");
    is_plain.then(|| (segments.join("::"), method.into()))
}

pub fn class_of_method(symbol: &str) -> Option<String> {
    Some(split_method(symbol)?.0)
}

/// The bare name of the class that a symbol is the destructor of. It is empty if it cannot be read.
pub fn class_of_destructor(symbol: &str) -> Option<String> {
    if !symbol.starts_with("_Z") || !["D1Ev", "D2Ev"].iter().any(|end| symbol.ends_with(end)) {
        return None;
    }
    let Some((class, method)) = split_method(symbol) else { return Some(String::new()) };
    // clang calls a class without a name `$_0`.
    let class = Some(bare_class(&class)).filter(|name| !name.starts_with('$')).unwrap_or_default();
    method.starts_with('~').then(|| class.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_lose_their_paths() {
        let name = "&mut alloc::vec::Vec<(shop::Item<u8>, shop::run::{closure_env#0}), alloc::alloc::Global>";
        assert_eq!(short_rust_type(name), "&mut Vec<(Item<u8>, {closure})>");
    }

    #[test]
    fn an_impl_is_named_by_its_type() {
        for (segment, name) in [
            ("<shop::Cart<T> as core::fmt::Debug>", "Cart"),
            ("<&mut shop::Cart as core::iter::Iterator>", "Cart"),
            ("<impl core::convert::From<shop::A> for shop::B>", "B"),
            ("<impl shop::Cart>", "Cart"),
            ("Cart<T>", "Cart"),
            ("<[T] as shop::Total>", "slice"),
            ("<dyn shop::Item+Send>", "Item"),
        ] {
            assert_eq!(self_type(segment), name);
        }
    }
}
