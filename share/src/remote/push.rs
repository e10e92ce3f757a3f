//! Sends a run to a remote.

use std::fs;

use backstory_store::{Listing, Recording, Result};

use super::{Remote, RunKey, layout, scratch, scratch_failed, summary};
use crate::{Removed, Secrets, write_run};

pub enum Pushed {
    Now { bytes: u64, removed: Removed },
    Before,
}

impl Remote {
    /// Readers find all of the run or none of it. After a push that was cut short, push again.
    pub fn push(&self, recording: &Recording, secrets: &Secrets) -> Result<Pushed> {
        let same_day = self.objects.list(Some(&layout::summaries_of_day(recording.manifest().started)));
        if self.keys(same_day)?.iter().any(|key| key.is_of(recording.manifest())) {
            return Ok(Pushed::Before);
        }
        let scratch = scratch()?;
        let folder = scratch.path().join(recording.id());
        let removed = write_run(recording, &folder, secrets)?;
        let read = |name: &str| fs::read(folder.join(name)).map_err(|cause| scratch_failed(&folder, cause));

        let manifest = read(Listing::MANIFEST)?;
        let Listing { run, files } = Listing::parse(&manifest)?;
        let key = RunKey::new(&run, &manifest);
        let names = files.iter().map(|file| file.name.as_str()).chain([Listing::MANIFEST]);
        self.all(names.map(async |name| self.put(key.file(name), read(name)?).await))?;
        self.runtime.block_on(self.put(key.summary(), summary::file(&run)?))?;
        Ok(Pushed::Now { bytes: run.bytes, removed })
    }
}
