//! What a Python file's text and place say.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use backstory_store::model::Unrecorded;
use encoding_rs::Encoding;

use crate::session::answer::IN_DEPENDENCY;

/// Template engines compile code under the template's name, with lines of their own.
pub fn is_python(file: &Path) -> bool {
    let Some(extension) = file.extension() else { return file.is_file() };
    let first_line = || BufReader::new(File::open(file).ok()?.take(256)).lines().next()?.ok();
    extension == "py"
        || extension == "pyw"
        || file.is_file()
            && first_line().is_some_and(|line| line.starts_with("#!") && line.contains("python"))
}

/// The code of a module that is built into the interpreter has a name such as `<frozen posixpath>`.
pub fn of_frozen_module(written: &Path, library: &Path) -> Option<PathBuf> {
    let module = written.to_str()?.strip_prefix("<frozen ")?.strip_suffix('>')?;
    Some(library.join(module.replace('.', "/") + ".py"))
}

/// The name after `coding:` or `coding=` in a comment on one of the first two lines.
fn declared_encoding(bytes: &[u8]) -> Option<String> {
    let lines = bytes.splitn(3, |byte| *byte == b'\n').take(2).map(String::from_utf8_lossy);
    lines.take_while(|line| matches!(line.trim_start().chars().next(), None | Some('#'))).find_map(|line| {
        let rest = line.split("coding").skip(1).find_map(|rest| rest.strip_prefix([':', '=']))?;
        let name =
            rest.trim_start().split(|it: char| !it.is_ascii_alphanumeric() && !"-_.".contains(it)).next()?;
        Some(name.to_ascii_lowercase().replace('_', "-"))
    })
}

/// A byte that cannot be told for certain becomes U+FFFD.
fn decode(bytes: &[u8]) -> String {
    let name = declared_encoding(bytes).unwrap_or("utf-8".into());
    let label = match name.as_str() {
        // To the web these mean Windows-1252.
        "latin-1" | "latin1" | "latin" | "l1" | "iso-8859-1" | "iso8859-1" => {
            return bytes.iter().copied().map(char::from).collect();
        }
        "cp932" => "shift-jis",
        "cp936" => "gbk",
        "cp949" => "euc-kr",
        "cp950" => "big5",
        "latin-9" | "latin9" => "l9",
        other if other.starts_with("utf-8") => "utf-8",
        other => other,
    };
    let found =
        [label, &label.replace('-', "")].into_iter().find_map(|it| Encoding::for_label(it.as_bytes()));
    match found {
        Some(encoding) => encoding.decode_without_bom_handling(bytes).0.into_owned(),
        None => {
            bytes.iter().map(|byte| if byte.is_ascii() { char::from(*byte) } else { '\u{fffd}' }).collect()
        }
    }
}

/// With the characters and the line ends that Python would see.
pub fn read(file: &Path) -> Option<String> {
    let text = decode(&std::fs::read(file).ok()?);
    let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
    Some(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.to_owned() })
}

/// The name that importing it would give.
pub fn module_name(file: &Path) -> String {
    let packages = file.ancestors().skip(1).take_while(|folder| folder.join("__init__.py").is_file());
    let own = file.file_stem().filter(|stem| *stem != "__init__");
    let mut parts: Vec<_> = own
        .into_iter()
        .chain(packages.filter_map(Path::file_name))
        .map(|part| part.to_string_lossy())
        .collect();
    parts.reverse();
    parts.join(".")
}

/// Lists a dependency's functions, so that asking for one says how to record it. Indentation is enough
/// for that: a `def` within a string costs only a needless name.
pub fn passed_over(file: &Path, package: &str) -> Vec<Unrecorded> {
    let (text, module) = (read(file).unwrap_or_default(), module_name(file));
    let (mut around, mut found) = (Vec::<(usize, &str)>::new(), Vec::new());
    for line in text.lines() {
        let code = line.trim_start();
        let Some((keyword, rest)) = code.strip_prefix("async ").unwrap_or(code).split_once(' ') else {
            continue;
        };
        let name = rest.split(['(', ':', '[']).next().filter(|name| !name.contains(' '));
        let Some(name) = name.filter(|_| matches!(keyword, "def" | "class")) else { continue };
        let indent = line.len() - code.len();
        around.retain(|(outer, _)| *outer < indent);
        around.push((indent, name));
        if keyword == "def" {
            let name = around.iter().fold(module.clone(), |path, (_, name)| path + "." + name);
            found.push(Unrecorded { name, package: Some(package.into()), reason: IN_DEPENDENCY.into() });
        }
    }
    found
}
