//! Fetches runs from a remote, and trusts them no more than a bundle.

use backstory_store::{Error, ErrorKind, Imported, Listing, Result, Store, Timestamp};

use super::{Remote, RunKey, save, scratch};

/// A label is in a run's manifest, so looking for one costs a request a run.
const MOST_LABEL_BATCHES: usize = 64;

impl Remote {
    /// All the runs there are, newest first. It is an error if there is none.
    pub fn all_runs(&self) -> Result<Vec<RunKey>> {
        Some(self.runs(Timestamp(0))?).filter(|runs| !runs.is_empty()).ok_or_else(|| {
            let hint = "check the name, or send a run there with `backstory push`";
            Error::new(ErrorKind::NotFound, format!("there are no runs in {}", self.name), hint)
        })
    }

    /// The one of `runs` with this key or id, or else the newest with this label.
    pub fn find(&self, runs: &[RunKey], name: &str) -> Result<RunKey> {
        match Vec::from_iter(runs.iter().filter(|run| run.id() == name || run.to_string() == name))[..] {
            [] => {}
            [only] => return Ok(only.clone()),
            ref several => {
                let keys = Vec::from_iter(several.iter().map(ToString::to_string)).join(", ");
                let detail = format!("{} runs in {} have the id {name}", several.len(), self.name);
                return Err(Error::new(ErrorKind::Invalid, detail, format!("name one in full: {keys}")));
            }
        }
        for batch in runs.chunks(super::CONCURRENCY).take(MOST_LABEL_BATCHES) {
            let labels = self.all(batch.iter().map(async |run| match self.manifest(run).await {
                Err(error) if error.kind == ErrorKind::Io => Err(error),
                other => Ok(other.ok().and_then(|(_, listing)| listing.run.label)),
            }))?;
            if let Some(index) = labels.iter().position(|label| label.as_deref() == Some(name)) {
                return Ok(batch[index].clone());
            }
        }
        let detail = format!("no run in {} has the id {name:?}, and no recent one has that label", self.name);
        Err(Error::new(ErrorKind::NotFound, detail, "`backstory team runs` lists them"))
    }

    /// The run becomes the store's latest. If it is refused, the store is as it was.
    pub fn pull(&self, run: &RunKey, store: &Store) -> Result<Imported> {
        let (manifest, listing) = self.runtime.block_on(self.manifest(run))?;
        if store
            .recording(Some(run.id()))
            .is_ok_and(|here| here.manifest().imported.is_none() && run.is_of(here.manifest()))
        {
            return Ok(Imported { id: run.id().to_owned(), is_new: false });
        }
        let scratch = scratch()?;
        let folder = scratch.path().join(run.id());
        save(&folder.join(Listing::MANIFEST), &manifest)?;
        self.all(listing.files.iter().map(async |file| {
            save(&folder.join(&file.name), &self.get(run, &file.name, file.bytes).await?)
        }))?;
        let imported = store.import(&[folder]).map_err(|error| match error.kind {
            ErrorKind::Damaged => {
                self.damaged(run, error.detail.split_once("is damaged: ").map_or(&*error.detail, |it| it.1))
            }
            _ => error,
        })?;
        Ok(Imported { id: run.id().to_owned(), is_new: imported.iter().any(|run| run.is_new) })
    }

    /// As stored, and checked.
    pub(super) async fn manifest(&self, run: &RunKey) -> Result<(Vec<u8>, Listing)> {
        let json = self.get(run, Listing::MANIFEST, Listing::MAX_MANIFEST_BYTES).await?;
        let listing = Listing::parse(&json).map_err(|error| match error.kind {
            ErrorKind::Damaged => self.damaged(run, error.detail),
            _ => Error { detail: format!("run {run} in {}: {}", self.name, error.detail), ..error },
        })?;
        if RunKey::new(&listing.run, &json) != *run {
            return Err(self.damaged(run, format!("{} is not the one that was pushed", Listing::MANIFEST)));
        }
        Ok((json, listing))
    }
}
