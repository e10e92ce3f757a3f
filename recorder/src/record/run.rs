//! One recording, from the command's start to the seal.

mod footer;
mod progress;

use std::ffi::OsString;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use backstory_store::model::Problem;
use backstory_store::{Ending, RunInfo, RunWriter, Store};

use super::summary::Summary;
use super::{CommandEnd, Conduct, Outcome, console, diagnosis, status, unmatched};
use crate::launch::shell_word;
use crate::process::{Ended, Supervisor};
use crate::session::Session;
use crate::{Error, Options, Project, Scope, provenance};

pub(super) fn run(command: &[OsString], options: &Options, conduct: &Conduct) -> Result<Outcome, Error> {
    let project = match conduct.folder {
        Some(folder) => Project::at(command, folder)?,
        None => Project::current(command)?,
    };
    let (mut settings, mut launch) = project.plan(options)?;
    settings.injection = conduct.injection.cloned();
    launch.folder = conduct.folder.map(Path::to_owned);
    launch.output = conduct.output.map(File::try_clone).transpose().map_err(no_process)?;
    let timeout = options.timeout.or(project.config.defaults.timeout);
    let mut own = None;
    let supervisor = match conduct.series {
        Some(series) => &series.supervisor,
        None => own.insert(Supervisor::new().map_err(no_process)?),
    };

    let store = conduct.store.map_or_else(|| project.store(), |folder| Ok(Store::open(folder)?))?;
    let mut writer = store.begin(RunInfo {
        command: command.iter().map(|word| word.to_string_lossy().into_owned()).collect(),
        // An experiment must not answer to the name of real runs.
        label: options
            .label
            .clone()
            .or_else(|| project.config.defaults.label.clone().filter(|_| conduct.injection.is_none())),
        root: project.root.clone(),
        cwd: project.cwd.clone(),
        options: options.flags(),
        limits: settings.values,
    })?;
    let share = share_of_disk(store.dir());
    (settings.sizes.run_bytes, settings.spill_bytes) = (settings.sizes.run_bytes.min(share), share / 2);
    let settings = Arc::new(settings);
    provenance::note_beginning(&project, &mut writer)?;
    conduct.injection.inspect(|injection| writer.mark_injected(injection.what.clone()));
    let id = writer.id().to_owned();
    let session = Session::start(Arc::clone(&settings), writer, Box::new(supervisor.guard()))?;
    launch.environment.extend(session.environment());
    launch.notes.iter().filter(|_| !conduct.quiet).for_each(|note| console::say(note));

    let child = match supervisor.spawn(&launch) {
        Ok(child) => child,
        Err(cause) => {
            session.finish().discard();
            let (status, error) = diagnosis::did_not_start(command, &cause);
            return Ok(Outcome::not_started(status, error));
        }
    };
    let monitor = session.monitor();
    let end = CommandEnd::from(progress::while_recording(
        || monitor.progress(),
        || supervisor.wait(child, timeout, conduct.stops_on_signal),
    ));
    settings.is_hurried.store(conduct.stops_on_signal && end.interrupted, Ordering::Relaxed);
    supervisor.reaped().into_iter().for_each(|(pid, status)| session.note_ending(pid, status));
    let status = end.status;
    conduct.on_end.inspect(|tell| tell(status));

    let closing =
        Closing { project: &project, store: &store, scope: &settings.scope, options, command, end, timeout };
    let closed =
        progress::while_sealing(supervisor, || monitor.progress(), || closing.close(session.finish()));
    let known = Outcome { status, command: Some(end), store: Some(store.dir().into()), ..Outcome::default() };
    Ok(match closed {
        Ok((lines, run)) => Outcome { lines, run, ..known },
        Err(error) => {
            let mut lines = vec![format!("the command ended with status {status}, but its recording failed")];
            lines.extend(console::advice("error", &error));
            lines.push(format!(
                "what can be recovered becomes the latest run, {id}; `backstory rm {id}` removes it"
            ));
            Outcome { status: status::OWN_FAILURE, unsealed: Some(id), error: Some(error), lines, ..known }
        }
    })
}

impl From<Ended> for CommandEnd {
    fn from(Ended { status, timed_out, interrupted }: Ended) -> Self {
        Self { status: if timed_out { status::TIMED_OUT } else { status }, timed_out, interrupted }
    }
}

/// The tests may need the same disk, and so do the seal and the events that wait.
fn share_of_disk(store: &Path) -> u64 {
    // Some file systems tell no size.
    let disk = nix::sys::statvfs::statvfs(store).ok().filter(|disk| disk.blocks() > 0);
    disk.map_or(u64::MAX, |disk| disk.blocks_available().saturating_mul(disk.fragment_size()) / 3)
}

pub(super) fn no_process(error: std::io::Error) -> Error {
    Error::new(format!("no process could be started: {error}"), "`backstory doctor` checks this machine")
}

/// What is known once the command has ended.
struct Closing<'a> {
    project: &'a Project,
    store: &'a Store,
    scope: &'a Scope,
    options: &'a Options,
    command: &'a [OsString],
    end: CommandEnd,
    timeout: Option<Duration>,
}

impl Closing<'_> {
    /// Seals or discards the run, and gives the closing lines and the id of a run that was sealed.
    fn close(&self, mut writer: RunWriter) -> Result<(Vec<String>, Option<String>), Error> {
        let mut lines = Vec::from_iter(self.why_cut_short());
        if writer.events() == 0 && writer.tests().is_empty() && writer.error().is_none() {
            let problems = writer.problems().to_vec();
            writer.discard();
            lines.extend(self.explain_nothing(&problems));
            return Ok((lines, None));
        }

        provenance::note_toolchain(&mut writer);
        unmatched::options(self.options, self.scope, writer.tests())
            .into_iter()
            .for_each(|problem| writer.problem(problem));
        let (events, tests, problems) =
            (writer.events(), writer.tests().to_vec(), writer.problems().to_vec());
        let previous = if events == 0 { self.latest_run() } else { None };
        let complete = !self.end.timed_out && !self.end.interrupted;
        let manifest = writer.seal(Ending { exit: Some(self.end.status.into()), complete })?;
        match self.store.clean(self.project.config.store_bytes) {
            Ok(removed) if removed.is_empty() => {}
            Ok(removed) => lines.push(format!(
                "removed {} to keep the store under {} (`store_size` under [limits] in backstory.toml)",
                console::count(removed.len() as u64, "old run"),
                console::size(self.project.config.store_bytes)
            )),
            Err(error) => lines.extend(console::advice("warning", &error.into())),
        }
        let summary = Summary {
            run: &manifest.id,
            status: self.end.status,
            events,
            bytes: manifest.bytes,
            tests: &tests,
            problems: &problems,
            displaced: previous.as_deref(),
            backstory: &self.how_to_ask(),
        };
        lines.extend(summary.lines());
        Ok((lines, Some(manifest.id)))
    }

    fn why_cut_short(&self) -> Option<String> {
        match self.timeout {
            Some(time) if self.end.timed_out => {
                Some(format!("the command was ended at its timeout of {} s", time.as_secs_f64()))
            }
            _ => self.end.interrupted.then(|| "the command was interrupted".to_owned()),
        }
    }

    fn explain_nothing(&self, problems: &[Problem]) -> Vec<String> {
        let mut causes: Vec<_> = problems.iter().map(Error::from).collect();
        if causes.is_empty() && self.why_cut_short().is_none() {
            causes.push(diagnosis::nothing_recorded(self.project, self.scope, self.command, self.end.status));
        }
        let mut lines: Vec<_> =
            causes.iter().flat_map(|cause| console::advice("nothing was recorded", cause)).collect();
        for slip in unmatched::includes(self.scope) {
            lines.extend(console::advice("warning", &Error::from(&slip)));
        }
        lines.push(match self.latest_run() {
            Some(run) => format!("no run was stored; the latest is still {run}"),
            None => "no run was stored".to_owned(),
        });
        lines
    }

    fn latest_run(&self) -> Option<String> {
        Some(self.store.runs().ok()?.into_iter().next()?.id)
    }

    /// `backstory`, with the store's place if it would not be found from the current folder.
    fn how_to_ask(&self) -> String {
        let folder = self.store.dir();
        if Store::locate(&self.project.cwd).is_ok_and(|found| found.dir() == folder) {
            return "backstory".to_owned();
        }
        let path = folder.strip_prefix(&self.project.cwd).unwrap_or(folder);
        format!("{}={} backstory", Store::VARIABLE, shell_word(&path.to_string_lossy()))
    }
}
