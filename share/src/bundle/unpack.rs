//! Unpacking one bundle, each of whose files must be listed twice: in its index and in a run's manifest.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use backstory_store::{ListedFile, Listing, Result};

use super::archive::{Archive, Budget, Entry};
use super::index::{self, Checksum, Index};
use super::{damaged, no_room, too_large};

/// Makes a folder in `into` for each run, and gives their ids.
pub fn unpack(mut archive: Archive, into: &Path, budget: &mut Budget) -> Result<Vec<String>> {
    if let Some(link) = archive.entries.iter().find(|entry| entry.is_link) {
        return Err(damaged(format!("{:?} is a link, which may point outside it", link.name)));
    }
    budget.spend(archive.entries.iter().fold(0, |sum, entry| entry.bytes.saturating_add(sum)))?;
    let mut entries: BTreeMap<_, _> = archive.entries.drain(..).map(|it| (it.name.clone(), it)).collect();
    let mut take = |path: &str, most: u64| match entries.remove(path) {
        Some(entry) if entry.bytes > most => {
            Err(too_large(format!("{path} has {} bytes, not {most} at most", entry.bytes)))
        }
        Some(entry) => Ok::<Entry, _>(entry),
        None => Err(damaged(format!("{path:?} is missing"))),
    };
    let Index { runs, mut files, .. } =
        Index::parse(&archive.read(&take(index::FILE_NAME, index::MAX_BYTES)?)?)?;
    if runs.len() > index::MAX_RUNS {
        return Err(too_large(format!("it has {} runs, and the limit is 1,000", runs.len())));
    }
    let mut checked = |id: &str, name: &str, most: u64| {
        let path = index::path_of(id, name);
        let content = archive.read(&take(&path, most)?)?;
        match files.remove(&path) {
            Some(checksum) if checksum == Checksum::of(&content) => Ok(content),
            Some(_) => Err(damaged(format!("{path} is damaged (its checksum is wrong)"))),
            None => Err(damaged(format!("{path} has no checksum"))),
        }
    };

    for id in &runs {
        let manifest = checked(id, Listing::MANIFEST, Listing::MAX_MANIFEST_BYTES)?;
        let listing = Listing::parse(&manifest)?;
        if listing.run.id != *id {
            return Err(damaged(format!("the manifest of run {id:?} is that of {}", listing.run.id)));
        }
        let folder = into.join(&listing.run.id);
        fs::create_dir_all(&folder)
            .and_then(|()| fs::write(folder.join(Listing::MANIFEST), manifest))
            .map_err(no_room)?;
        for ListedFile { name, bytes, .. } in &listing.files {
            fs::write(folder.join(name), checked(id, name, *bytes)?).map_err(no_room)?;
        }
    }
    match entries.keys().chain(files.keys()).next() {
        Some(stray) => Err(damaged(format!("{stray:?} belongs to none of its runs"))),
        None if runs.is_empty() => Err(damaged("it holds no run")),
        None => Ok(runs),
    }
}
