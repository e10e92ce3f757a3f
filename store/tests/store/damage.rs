//! A damaged or newer run gives an error that names it, and harms no other.

use std::fs;
use std::path::PathBuf;

use backstory_store::model::*;
use backstory_store::{Call, ErrorKind, Recording, Result, RunInfo, RunWriter, Store, Value};

use crate::oracle::{FINISHED, record};

fn read_everything(r: &Recording) -> Result<()> {
    for file in 0..r.files()?.len() {
        r.source(FileId(file as u32))?;
    }
    for thread in 0..r.threads()?.len() {
        r.lines_run(ThreadId(thread as u32))?;
    }
    _ = (r.variables()?, r.points()?, r.paths()?, r.processes()?, r.tests()?, r.dropped()?, r.outputs()?);
    _ = (r.unrecorded()?, r.call_counts()?, r.path_counts()?);
    let functions: Vec<_> = (0..r.functions()?.len() as u32).map(FunctionId).collect();
    r.calls(&functions, Some(TestId(0)))?.backward(u64::MAX)?.try_for_each(|call| call.map(drop))?;
    for call in r.calls(&functions, None)?.forward(0)? {
        let (_, Call::Kept(id)) = call? else { continue };
        for segment in r.segments(id)? {
            r.read_steps(&segment)?;
            for change in r.read_changes(&segment)? {
                r.value(change.value)?.spell(100);
            }
        }
    }
    Ok(())
}

fn small_run() -> (tempfile::TempDir, Store, String, PathBuf) {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path()).unwrap();
    let id = record(&store, 60, None);
    let run_dir = dir.path().join("runs").join(&id);
    (dir, store, id, run_dir)
}

fn manifest(run_dir: &std::path::Path) -> serde_json::Value {
    serde_json::from_slice(&fs::read(run_dir.join("manifest.json")).unwrap()).unwrap()
}

#[test]
fn a_changed_shortened_or_missing_file_is_named() {
    let (_dir, _store, id, run_dir) = small_run();
    for table in ["steps", "changes", "values", "frames", "points", "calls"] {
        let name = format!("{table}-00000.parquet");
        let path = run_dir.join(&name);
        let intact = fs::read(&path).unwrap();
        let mut flipped = intact.clone();
        flipped[intact.len() / 3] ^= 1;
        for content in [Some(&flipped[..]), Some(&intact[..intact.len() - 1]), None] {
            content.map_or_else(|| fs::remove_file(&path), |bytes| fs::write(&path, bytes)).unwrap();
            let run = Recording::open(&run_dir).unwrap();
            for error in [read_everything(&run).unwrap_err(), run.verify().unwrap_err()] {
                assert_eq!(error.kind, ErrorKind::Damaged);
                assert!(error.detail.contains(&name), "{error}");
                assert!(error.hint.contains(&format!("backstory rm {id}")));
            }
        }
        fs::write(&path, intact).unwrap();
    }
    read_everything(&Recording::open(&run_dir).unwrap()).unwrap();
}

#[test]
fn damage_behind_a_matching_checksum_never_panics() {
    let (_dir, _store, _, run_dir) = small_run();
    let intact = manifest(&run_dir);
    let tables: Vec<_> = intact["tables"].as_object().unwrap().keys().collect();
    let mut rng = fastrand::Rng::with_seed(5);
    let mut noticed = 0;
    for _ in 0..150 {
        let table = *rng.choice(&tables).unwrap();
        let path = run_dir.join(format!("{table}-00000.parquet"));
        let original = fs::read(&path).unwrap();
        let mut file = original.clone();
        file[rng.usize(..original.len())] = rng.u8(..);
        let mut edited = intact.clone();
        edited["tables"][table]["parts"][0]["crc32"] = crc32fast::hash(&file).into();
        fs::write(&path, file).unwrap();
        fs::write(run_dir.join("manifest.json"), edited.to_string()).unwrap();

        if let Err(error) = read_everything(&Recording::open(&run_dir).unwrap()) {
            assert_eq!(error.kind, ErrorKind::Damaged, "{error}");
            noticed += 1;
        }
        fs::write(&path, original).unwrap();
    }
    assert!(noticed > 30, "only {noticed} of the edits reached a decoder");
}

#[test]
fn newer_and_unreadable_runs_leave_the_others_usable() {
    let (_dir, store, good, _) = small_run();
    let [garbled, newer] = [(); 2].map(|()| record(&store, 1, None));
    assert_eq!(store.runs().unwrap().len(), 3);
    let manifest_of = |id: &str| store.dir().join("runs").join(id).join("manifest.json");
    fs::write(manifest_of(&garbled), "{\"format\": 1, \"ru").unwrap();
    fs::write(manifest_of(&newer), "{\"format\": 2, \"something\": \"else\"}").unwrap();

    assert_eq!(Vec::from_iter(store.runs().unwrap().into_iter().map(|run| run.id)), [good.as_str()]);
    assert_eq!(store.unreadable().unwrap().len(), 2);
    assert_eq!(store.recording(Some(&garbled)).unwrap_err().kind, ErrorKind::Damaged);
    let error = store.recording(Some(&newer)).unwrap_err();
    assert!(error.kind == ErrorKind::Newer && error.hint.contains("upgrade"), "{error:?}");
    // An answer from an older run would pass for one from the latest.
    assert!(store.recording(None).is_err());

    store.remove(&garbled).unwrap();
    store.remove(&newer).unwrap();
    assert_eq!(store.recording(None).unwrap().id(), good);
}

#[test]
fn a_manifest_saved_by_an_editor_still_reads() {
    let (_dir, _store, _, run_dir) = small_run();
    let path = run_dir.join("manifest.json");
    fs::write(&path, format!("\u{feff}{}", fs::read_to_string(&path).unwrap().replace('\n', "\r\n")))
        .unwrap();
    read_everything(&Recording::open(&run_dir).unwrap()).unwrap();
}

#[test]
fn values_that_would_exhaust_a_reader_are_refused() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path()).unwrap();
    let mut writer = store.begin(RunInfo::default()).unwrap();
    let shape = writer.shape(Shape::clone(Value::leaf(ShapeKind::List, Language::Rust, "List", "").shape()));
    let tower = |writer: &mut RunWriter, width: usize, height: usize| {
        let mut node = |children: &[ValueId]| {
            writer.node(Node { shape, text: "", children, cut_from: None, seen: Step(1) })
        };
        let base = node(&[]);
        (1..height).fold(base, |below, _| node(&vec![below; width]))
    };
    let (tall, deep, vast) =
        (tower(&mut writer, 1, 300), tower(&mut writer, 1, 50_000), tower(&mut writer, 2, 60));
    writer.seal(FINISHED).unwrap();

    let run = store.recording(None).unwrap();
    let tall = run.value(tall).unwrap();
    assert_eq!(tall.spell(usize::MAX).text, "[".repeat(300) + &"]".repeat(300));
    assert!(tall.spell(599).cut);
    for id in [deep, vast, ValueId(1 << 40)] {
        assert_eq!(run.value(id).unwrap_err().kind, ErrorKind::Damaged);
    }
}
