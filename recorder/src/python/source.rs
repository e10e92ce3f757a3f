//! What a Python file's text and place say.

use std::path::Path;

use backstory_store::model::Unrecorded;

/// With the line ends that Python would see. A file that is not UTF-8 is nearly always Latin-1.
pub fn read(file: &Path) -> Option<String> {
    let text = String::from_utf8(std::fs::read(file).ok()?)
        .unwrap_or_else(|error| error.as_bytes().iter().copied().map(char::from).collect());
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
            found.push(Unrecorded {
                name,
                package: Some(package.into()),
                reason: "it is in a dependency".into(),
            });
        }
    }
    found
}
