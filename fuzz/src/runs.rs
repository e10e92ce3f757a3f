//! Real runs, and questions about them.

use std::sync::LazyLock;

use backstory_query::{Door, ErrorKind, Request, question};
use backstory_store::{Ending, RunInfo, Store};

use crate::{in_fuzz, programs};

/// Each labels its own run.
pub const PROGRAMS: [&str; 4] = ["ledger.rs", "library_values.rs", "python/replayed.py", "java/Flow.java"];

/// It is kept between sessions of the fuzzer, so that an input means the same again.
pub static STORE: LazyLock<Store> = LazyLock::new(|| {
    let store = Store::open(&in_fuzz("target/store")).unwrap();
    for program in PROGRAMS.into_iter().filter(|program| store.recording(Some(program)).is_err()) {
        let (label, root) = (Some(program.into()), programs::ROOT.clone());
        let writer = store.begin(RunInfo { label, root, ..RunInfo::default() }).unwrap();
        let writer = programs::FOLDER.record(&mut programs::command(program), writer);
        assert!(writer.events() > 0, "{program} sent no events");
        writer.seal(Ending { exit: Some(0), complete: true }).unwrap();
    }
    store
});

/// The ids of the runs of [`PROGRAMS`].
pub static IDS: LazyLock<[String; 4]> =
    LazyLock::new(|| PROGRAMS.map(|program| STORE.recording(Some(program)).unwrap().id().to_owned()));

/// Says whether there was an answer. No question may fail in a way that a server would report as its own fault.
pub fn ask<'a>(store: &Store, name: &str, params: impl IntoIterator<Item = (&'a str, &'a str)>) -> bool {
    // SQL is answered by another program.
    let Some(question) = question(name).filter(|it| !it.writes() && it.name != "sql") else { return false };
    let params = params.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned()));
    match Request::new(question, Door::Http, params).and_then(|it| it.unjournalled().answer(store)) {
        Ok(_) => true,
        Err(error) => {
            assert!(error.kind() != ErrorKind::Failed, "{}", error.json() + &error.text());
            false
        }
    }
}
