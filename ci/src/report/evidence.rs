//! The job's runs without their secrets: the only way from what happened to what is written.

use std::path::PathBuf;
use std::sync::Arc;

use backstory_query::{Door, Request};
use backstory_share::{Redactor, Secrets, TemporaryStore, export, import};
use backstory_store::model::Test;
use backstory_store::{Recording, Store};

use crate::Job;
use crate::job::Events;
use crate::markdown::code;

const WITHHELD: &str = "[withheld]";

pub struct Bundle {
    pub path: PathBuf,
    pub bytes: u64,
    /// A sentence.
    pub removed: String,
}

enum Filter {
    Nothing,
    Secrets(Box<Redactor>),
    /// The user's patterns are not known. Names pass the usual rules, and other text does not pass.
    AllButNames(Option<Box<Redactor>>),
}

pub struct Evidence {
    pub bundle: Option<Bundle>,
    store: Option<TemporaryStore>,
    filter: Filter,
}

/// A question's reply, as text unless `params` say otherwise.
pub fn ask(store: &Store, question: &str, params: &[(&str, &str)]) -> backstory_query::Result<String> {
    Request::named(question, Door::Terminal, params)?.unjournalled().answer(store)
}

impl Evidence {
    /// Without `needs_briefs` the runs only tell what their secrets are. Without a `path` for it the bundle is not kept.
    pub fn gather(
        job: &Job,
        events: &Events,
        needs_briefs: bool,
        path: Option<PathBuf>,
        warnings: &mut Vec<String>,
    ) -> Self {
        let runs = events.recordings();
        let filter = match &job.secrets {
            Ok(Secrets::Keep) => Ok(Filter::Nothing),
            Ok(Secrets::Remove { patterns }) => {
                let redactor = Redactor::for_runs(&Vec::from_iter(runs.iter().map(Arc::as_ref)), patterns);
                redactor.map_err(|error| error.detail).map(|mut redactor| {
                    let words = job.command.iter().map(|word| word.to_string_lossy());
                    redactor.learn_from(&Vec::from_iter(words).join(" "));
                    Filter::Secrets(Box::new(redactor))
                })
            }
            Err(cause) => Err(cause.clone()),
        };
        let filter = filter.unwrap_or_else(|cause| {
            warnings.push(format!(
                "The program's text is withheld, since its secrets are not known: {}",
                code(&cause)
            ));
            Filter::AllButNames(Redactor::for_environment(&[]).ok().map(Box::new))
        });
        let mut evidence = Self { bundle: None, store: None, filter };
        if let (Ok(secrets), false) = (&job.secrets, runs.is_empty() || !needs_briefs)
            && let Err(error) = evidence.export(&runs, path, secrets)
        {
            let what = if evidence.bundle.is_some() { "read" } else { "written" };
            warnings.push(format!("The bundle could not be {what}: {}", code(&error.detail)));
        }
        evidence
    }

    fn export(
        &mut self,
        runs: &[Arc<Recording>],
        path: Option<PathBuf>,
        secrets: &Secrets,
    ) -> backstory_store::Result<()> {
        let store = TemporaryStore::new();
        let file = match &path {
            Some(path) => path.clone(),
            None => store.as_ref().map_err(Clone::clone)?.dir().join("unkept.bundle"),
        };
        let exported = export(runs, &file, secrets)?;
        self.bundle =
            path.map(|path| Bundle { path, bytes: exported.bytes, removed: exported.removed.to_string() });
        let store = store?;
        import(&store, &[file])?;
        self.store = Some(store);
        Ok(())
    }

    pub fn recording(&self, run: &str) -> Option<Arc<Recording>> {
        self.store.as_ref()?.recording(Some(run)).ok()
    }

    pub fn ask(&self, question: &str, params: &[(&str, &str)]) -> Option<String> {
        ask(self.store.as_ref()?, question, params).ok()
    }

    /// A test's name or a command's word, which did not come from the bundle.
    pub fn name(&self, name: &str) -> String {
        match &self.filter {
            Filter::Nothing => name.to_owned(),
            Filter::Secrets(redactor) | Filter::AllButNames(Some(redactor)) => {
                redactor.redact(name).into_owned()
            }
            Filter::AllButNames(None) => WITHHELD.to_owned(),
        }
    }

    /// A message or output, which did not come from the bundle.
    pub fn text(&self, text: &str) -> String {
        if matches!(self.filter, Filter::AllButNames(_)) { WITHHELD.to_owned() } else { self.name(text) }
    }

    /// A test's result, which did not come from the bundle.
    pub fn test(&self, test: &Test) -> Test {
        Test {
            name: self.name(&test.name),
            suite: self.name(&test.suite),
            failure: test.failure.as_deref().map(|message| self.text(message)),
            ..*test
        }
    }
}

#[cfg(test)]
mod tests {
    use backstory_store::model::TestStatus;

    use super::*;

    #[test]
    fn every_text_of_a_test_loses_its_secrets() {
        let redactor = Redactor::for_environment(&[r"CUST-\d+".to_owned()]).unwrap();
        let evidence = Evidence { bundle: None, store: None, filter: Filter::Secrets(Box::new(redactor)) };
        let test = |text: &str| Test {
            name: text.to_owned(),
            suite: text.to_owned(),
            failure: Some(text.to_owned()),
            status: TestStatus::Failed,
            frame: None,
        };
        assert_eq!(evidence.test(&test("a/CUST-17")), test("a/[redacted]"));
    }
}
