//! A command line that runs Maven or Gradle.

use std::ffi::OsString;
use std::path::PathBuf;

use super::Tool;
use crate::disk::name_of;
use crate::launch::WRAPPERS;

#[derive(Debug)]
pub(crate) struct Invocation {
    pub tool: Tool,
    /// The index of the word after the tool's name.
    pub arguments: usize,
}

pub(super) fn tool(program: &str) -> Option<Tool> {
    match program {
        "mvn" | "mvnw" | "mvnd" => Some(Tool::Maven),
        "gradle" | "gradlew" => Some(Tool::Gradle),
        _ => None,
    }
}

impl Invocation {
    pub fn parse(command: &[OsString]) -> Option<Self> {
        let (at, tool) =
            command.iter().enumerate().find_map(|(at, word)| Some((at, tool(name_of(word))?)))?;
        let first = name_of(&command[0]);
        // A wrapper script often lacks the mode to be run by itself.
        let is_given_to_shell = at == 1 && ["sh", "bash"].contains(&first);
        (at == 0 || is_given_to_shell || WRAPPERS.contains(&first))
            .then_some(Self { tool, arguments: at + 1 })
    }

    /// The build's file or folder, if an option names it.
    pub(super) fn project(&self, command: &[OsString]) -> Option<PathBuf> {
        let options = match self.tool {
            Tool::Maven => ["-f", "--file"],
            Tool::Gradle => ["-p", "--project-dir"],
        };
        let words = &command[self.arguments..];
        words.iter().enumerate().find_map(|(at, word)| {
            let word = word.to_str()?;
            match word.split_once('=') {
                Some((option, value)) if options.contains(&option) => Some(value.into()),
                _ => words.get(at + 1).filter(|_| options.contains(&word)).map(PathBuf::from),
            }
        })
    }
}
