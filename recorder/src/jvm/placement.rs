//! Says of each class that is loaded whether it is recorded, and from which file.

use backstory_store::model::SourceFile;

use crate::scope::java::JavaClass;
use crate::{Placement, Settings};

pub enum Place {
    Recorded(SourceFile),
    /// Not recorded, but `--include` with this name would.
    Dependency {
        package: String,
    },
    /// A build tool's or a test framework's, or made while the program runs.
    Foreign,
}

#[derive(Default)]
pub struct Placer {
    /// A file's inner classes are mostly loaded one after another.
    latest: Option<SourceFile>,
}

impl Placer {
    pub fn place(&mut self, class: &JavaClass<'_>, settings: &Settings) -> Place {
        match settings.scope.place_java(class) {
            Placement::Recorded { path, package } => {
                let file = self.latest.take().filter(|file| file.path == path);
                let file = file.unwrap_or_else(|| SourceFile {
                    text: settings.scope.java_source(&path),
                    path,
                    package,
                });
                Place::Recorded(self.latest.insert(file).clone())
            }
            Placement::Dependency { package } => Place::Dependency { package },
            Placement::Foreign => Place::Foreign,
        }
    }
}
