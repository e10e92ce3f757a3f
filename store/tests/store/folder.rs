//! Listing, naming and removing runs, alone and beside other users of the store.

use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, thread};

use backstory_store::{ErrorKind, RunInfo, Store, Timestamp};

use crate::oracle::{FINISHED, Oracle, record};

pub fn ids(store: &Store) -> Vec<String> {
    store.runs().unwrap().into_iter().map(|run| run.id).collect()
}

#[test]
fn a_store_appears_with_its_first_run_and_ignores_itself() {
    let project = tempfile::tempdir().unwrap();
    let store = Store::open(&project.path().join(".backstory")).unwrap();
    assert!(ids(&store).is_empty() && store.clean(0).unwrap().is_empty());
    assert!(store.recording(None).unwrap_err().hint.contains("backstory record"));
    assert!(!store.dir().exists());

    record(&store, 1, None);
    assert_eq!(fs::read_to_string(store.dir().join(".gitignore")).unwrap(), "*\n");
}

#[test]
fn a_folder_that_holds_other_things_is_left_as_it_is() {
    let project = tempfile::tempdir().unwrap();
    fs::create_dir_all(project.path().join("runs/notes")).unwrap();
    let store = Store::open(project.path()).unwrap();
    let [old, _] = [(); 2].map(|()| record(&store, 1, None));
    assert_eq!(store.clean(0).unwrap(), [old]);
    for name in ["notes", "..", "../runs", ""] {
        assert_eq!(store.remove(name).unwrap_err().kind, ErrorKind::NotFound);
    }
    assert!(project.path().join("runs/notes").exists() && !project.path().join(".gitignore").exists());
}

#[test]
fn an_import_clears_only_runs_from_a_folder_named_incoming() {
    let project = tempfile::tempdir().unwrap();
    let [notes, left] = ["incoming/notes", "incoming/a2b3c"].map(|name| project.path().join(name));
    for folder in [&notes, &left] {
        fs::create_dir_all(folder).unwrap();
    }
    Store::open(project.path()).unwrap().import(&[]).unwrap();
    assert!(notes.exists() && !left.exists());
}

#[test]
fn runs_are_found_by_id_label_or_age() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path()).unwrap();
    let [first, second, third] = [Some("base"), Some("base"), None].map(|label| record(&store, 1, label));
    assert_eq!(ids(&store), [third.clone(), second.clone(), first.clone()]);
    let found = |name| store.recording(name).map(|run| run.id().to_owned());
    assert_eq!(found(None).unwrap(), third);
    assert_eq!(found(Some(&first)).unwrap(), first);
    assert_eq!(found(Some("base")).unwrap(), second);
    assert_eq!(found(Some("Base\r")).unwrap(), second);
    assert_eq!(store.recording(Some(&first.to_uppercase())).unwrap().id(), first);
    assert!(found(Some("head")).unwrap_err().hint.contains("backstory runs"));

    let open = store.recording(Some(&second)).unwrap();
    assert_eq!(Store::open(dir.path()).unwrap().remove("base").unwrap(), second);
    assert_eq!(found(Some(&second)).unwrap_err().kind, ErrorKind::NotFound);
    assert_eq!(open.functions().unwrap_err().kind, ErrorKind::NotFound);
    assert_eq!(found(Some("base")).unwrap(), first);
    assert_eq!(std::sync::Arc::strong_count(&open), 1, "the store has let go of its caches");
}

#[test]
fn cleaning_takes_the_oldest_but_never_the_newest_or_a_live_one() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path()).unwrap();
    let live = store.begin(RunInfo::default()).unwrap();
    let [a, b, c, d] = [(); 4].map(|()| record(&store, 5, None));
    let bytes = store.bytes().unwrap();
    assert!(store.clean(bytes).unwrap().is_empty());
    assert_eq!(store.clean(bytes - 1).unwrap(), [a]);
    assert_eq!(store.clean(0).unwrap(), [b, c]);
    assert_eq!(store.remove(live.id()).unwrap_err().kind, ErrorKind::Busy);
    let live = live.seal(FINISHED).unwrap().id;
    assert_eq!(ids(&store), [live, d]);
}

#[test]
fn the_catalogue_is_rebuilt_from_the_runs() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path()).unwrap();
    record(&store, 1, None);
    record(&store, 1, None);
    let runs = store.runs().unwrap();
    let path = dir.path().join("catalogue.sqlite");
    let sql = |sql: &str| rusqlite::Connection::open(&path).unwrap().execute_batch(sql).unwrap();
    let harms: [&dyn Fn(); 5] = [
        &|| fs::remove_file(&path).unwrap(),
        &|| fs::write(&path, "not a database".repeat(100)).unwrap(),
        &|| fs::write(&path, &fs::read(&path).unwrap()[..5000]).unwrap(),
        &|| sql("DROP TABLE runs"),
        &|| sql("UPDATE runs SET manifest = 'nonsense'"),
    ];
    for harm in harms {
        harm();
        assert_eq!(store.runs().unwrap(), runs);
        let count = "SELECT count(*) FROM runs WHERE json_valid(manifest)";
        assert_eq!(rusqlite::Connection::open(&path).unwrap().query_row(count, [], |row| row.get(0)), Ok(2));
    }

    sql("PRAGMA user_version = 2; DROP TABLE runs");
    let newer = fs::read(&path).unwrap();
    assert_eq!(store.runs().unwrap(), runs);
    assert!(fs::read(&path).unwrap() == newer);
}

#[test]
fn two_recorders_and_a_reader_share_a_store() {
    let dir = tempfile::tempdir().unwrap();
    let open = || Store::open(dir.path()).unwrap();
    let done = AtomicBool::new(false);
    let recorder = |seed| {
        for _ in 0..8 {
            let store = open();
            let mut writer = store.begin(RunInfo::default()).unwrap();
            let mut oracle = Oracle::begin(&mut writer, seed);
            oracle.extend(&mut writer, 20);
            writer.checkpoint();
            let id = writer.seal(FINISHED).unwrap().id;
            oracle.check(&store.recording(Some(&id)).unwrap());
            store.remove(&record(&store, 1, None)).unwrap();
        }
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                assert!(open().runs().unwrap().iter().all(|run| run.complete));
                assert!(open().unreadable().unwrap().is_empty());
            }
        });
        let results = [1, 2].map(|seed| scope.spawn(move || recorder(seed))).map(|thread| thread.join());
        done.store(true, Ordering::Relaxed);
        assert!(results.iter().all(Result::is_ok));
    });
    assert_eq!(ids(&open()).len(), 16);
}

#[test]
fn times_display_in_utc() {
    assert_eq!(Timestamp(1_709_210_096_789_000).to_string(), "2024-02-29T12:34:56Z");
}
