//! What is left of a run whose recorder could not seal it.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use backstory_store::model::{Language, Node, Shape, ShapeKind, Step};
use backstory_store::{RunInfo, Store};

use crate::folder::ids;
use crate::oracle::{FINISHED, Oracle, record};

/// A child process that another test has just forked holds our lock until it executes its program.
fn recovered(store: &Store, id: &str) -> std::sync::Arc<backstory_store::Recording> {
    let start = Instant::now();
    loop {
        match store.recording(Some(id)) {
            Err(error)
                if error.kind == backstory_store::ErrorKind::Busy && start.elapsed().as_secs() < 20 => {}
            other => return other.unwrap(),
        }
        thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn a_run_is_recovered_as_of_its_last_checkpoint() {
    for (seed, before, after) in [(1, 0, 10), (2, 30, 0), (3, 200, 200), (4, 1500, 1500)] {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(dir.path()).unwrap();
        let mut writer = store.begin(RunInfo::default()).unwrap();
        let id = writer.id().to_owned();
        fs::write(writer.scratch_dir().join("spool"), "raw events").unwrap();
        let mut oracle = Oracle::begin(&mut writer, seed);
        for _ in 0..2 {
            oracle.extend(&mut writer, before);
            writer.checkpoint();
        }
        oracle.clone().extend(&mut writer, after);
        assert!(ids(&store).is_empty(), "a live run is left alone");
        drop(writer);

        let run = recovered(&store, &id);
        oracle.check(&run);
        let manifest = run.manifest();
        assert!(manifest.recovered && !manifest.complete && manifest.exit.is_none());
        let files = fs::read_dir(run.dir()).unwrap().map(|file| file.unwrap());
        let tables = files.filter(|file| file.file_name() != "manifest.json");
        assert_eq!(tables.map(|file| file.metadata().unwrap().len()).sum::<u64>(), manifest.bytes);
    }
}

#[test]
fn a_discarded_run_leaves_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path()).unwrap();
    let mut writer = store.begin(RunInfo::default()).unwrap();
    Oracle::begin(&mut writer, 1).extend(&mut writer, 10);
    writer.checkpoint();
    writer.discard();
    assert!(ids(&store).is_empty());
    assert_eq!(fs::read_dir(dir.path().join("unsealed")).unwrap().count(), 0);
}

/// The test runs itself as the recorder, which checkpoints every ten frames.
#[test]
fn a_killed_recorder_leaves_one_of_its_checkpoints() {
    const RECORDER: &str = "BACKSTORY_TEST_RECORDER";
    if let Some(dir) = env::var_os(RECORDER) {
        let mut writer = Store::open(dir.as_ref()).unwrap().begin(RunInfo::default()).unwrap();
        let mut oracle = Oracle::begin(&mut writer, 7);
        for _ in 0..10_000 {
            oracle.extend(&mut writer, 10);
            writer.checkpoint();
            println!("\ncheckpoint of {}", writer.id());
        }
        return;
    }

    for delay in 0..6 {
        let dir = tempfile::tempdir().unwrap();
        let mut child = Command::new(env::current_exe().unwrap())
            .args(["--exact", "recovery::a_killed_recorder_leaves_one_of_its_checkpoints", "--nocapture"])
            .env(RECORDER, dir.path())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        let id = lines.find_map(|line| line.strip_prefix("checkpoint of ").map(String::from)).unwrap();
        thread::sleep(Duration::from_millis(delay * 7));
        child.kill().unwrap();
        child.wait().unwrap();
        let reported = 1 + lines.filter(|line| line.starts_with("checkpoint")).count() as u64;

        let store = Store::open(dir.path()).unwrap();
        let run = recovered(&store, &id);
        let checkpoints = run.manifest().counts.frames / 10;
        assert!(checkpoints >= reported);
        let mut replay = store.begin(RunInfo::default()).unwrap();
        let mut oracle = Oracle::begin(&mut replay, 7);
        (0..checkpoints).for_each(|_| oracle.extend(&mut replay, 10));
        oracle.check(&run);
    }
}

/// A link to /dev/full stands in for a file that does not fit.
#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_named_and_loses_no_sealed_run() {
    for file in ["values-00000.parquet", "frames-00000.parquet"] {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(dir.path()).unwrap();
        let earlier = record(&store, 10, None);
        let mut writer = store.begin(RunInfo::default()).unwrap();
        let id = writer.id().to_owned();
        let mut oracle = Oracle::begin(&mut writer, 1);
        oracle.extend(&mut writer, 10);
        writer.checkpoint();

        std::os::unix::fs::symlink("/dev/full", dir.path().join("unsealed").join(&id).join(file)).unwrap();
        let mut later = oracle.clone();
        while file.starts_with("values") && writer.error().is_none() {
            later.extend(&mut writer, 500);
        }
        later.extend(&mut writer, 10);
        writer.checkpoint();
        let error = writer.seal(FINISHED).unwrap_err();
        assert_eq!(error.kind, backstory_store::ErrorKind::DiskFull);
        assert!(error.detail.contains("disk is full") && error.hint.contains("backstory clean"));

        let survivor = if file.starts_with("values") { oracle } else { later };
        survivor.check(&recovered(&store, &id));
        store.recording(Some(&earlier)).unwrap().verify().unwrap();
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_run_that_cannot_be_recovered_yet_is_listed_and_keeps_no_room() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path()).unwrap();
    record(&store, 1, None);
    let mut writer = store.begin(RunInfo::default()).unwrap();
    let (id, folder) = (writer.id().to_owned(), dir.path().join("unsealed").join(writer.id()));
    let mut oracle = Oracle::begin(&mut writer, 1);
    oracle.extend(&mut writer, 10);
    writer.checkpoint();
    let obstacle = folder.join("manifest.tmp");
    std::os::unix::fs::symlink("/dev/full", &obstacle).unwrap();
    drop(writer);

    let listed = || store.unreadable().unwrap().pop();
    let run = std::iter::repeat_with(listed).take(1_000_000).flatten().next().unwrap();
    assert!(run.id == id && run.error.detail.contains("disk is full"), "{run:?}");
    assert!(!folder.join("frames-00000.parquet").exists());

    // Nor is a fault of another kind the run's end.
    fs::remove_file(&obstacle).and_then(|()| fs::create_dir(&obstacle)).unwrap();
    assert!(store.recording(Some(&id)).is_err());
    fs::remove_dir(&obstacle).unwrap();
    oracle.check(&recovered(&store, &id));
}

#[test]
fn cleaning_takes_what_a_killed_seal_removal_or_import_has_left() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path()).unwrap();
    let id = record(&store, 1, None);
    let left = [&format!("runs/{id}/work"), "trash/a2b3c", "incoming/a2b3c"].map(|it| dir.path().join(it));
    left.iter().for_each(|folder| fs::create_dir_all(folder.join("part")).unwrap());
    assert!(store.clean(u64::MAX).unwrap().is_empty());
    assert!(!left.iter().any(|folder| folder.exists()));
    store.recording(None).unwrap().verify().unwrap();
}

#[test]
fn a_runs_size_counts_what_a_checkpoint_writes() {
    let dir = tempfile::tempdir().unwrap();
    let mut writer = Store::open(dir.path()).unwrap().begin(RunInfo::default()).unwrap();
    let (kind, language, mut random) = (ShapeKind::Int, Language::Rust, fastrand::Rng::with_seed(1));
    let shape = writer.shape(Shape {
        kind,
        language,
        type_name: "u64".into(),
        label: String::new(),
        fields: Vec::new(),
    });
    // Too few for a part, and they cannot be stored in less than eight bytes each.
    for _ in 0..20_000 {
        let text = &random.u64(..).to_string();
        writer.node(Node { shape, text, children: &[], cut_from: None, seen: Step(1) });
    }
    assert!(writer.bytes() > 15_000 * 8, "{}", writer.bytes());
}
