//! What the subcommands share: the store, standard output, and how they end.

use std::io::{self, Write};
use std::process::ExitCode;

use backstory_query::{Error, ErrorKind, Result};
use backstory_recorder::Project;
use backstory_store::Store;

pub fn store() -> Result<Store> {
    let cwd = std::env::current_dir().map_err(|cause| {
        Error::new(
            ErrorKind::Failed,
            format!("The current folder cannot be read: {cause}."),
            "Change to the project's.",
        )
    })?;
    Ok(Store::locate(&cwd)?)
}

/// A store that is made in a project's subfolder would hide the one that recording makes in its root.
pub fn store_to_fill() -> Result<Store> {
    let nearest = store()?;
    match Project::current(&[]) {
        Ok(project) if !nearest.dir().exists() && project.cwd.starts_with(&project.root) => {
            Ok(Store::open(&project.store_folder())?)
        }
        _ => Ok(nearest),
    }
}

/// A recorder's error, which was the request's fault or not.
pub fn failure(kind: ErrorKind) -> impl Fn(backstory_recorder::Error) -> Error {
    move |error| Error::new(kind, error.detail, error.hint)
}

pub fn print(text: &str) -> Result<()> {
    print_bytes(text.as_bytes())
}

/// A reader that has seen enough, such as `head`, is no failure.
pub fn print_bytes(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(Error::new(
            ErrorKind::Failed,
            format!("Cannot write the reply: {cause}."),
            "Check where output goes.",
        )),
        _ => Ok(()),
    }
}

/// For people: it goes to standard error, and is lost if that is closed.
pub fn note(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}

pub fn finish(result: Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    note(&error.text());
    // As for a usage error.
    ExitCode::from(if error.kind() == ErrorKind::BadRequest { 2 } else { 1 })
}
