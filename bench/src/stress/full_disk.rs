//! A store on a small disk, which is filled to leave less and less.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use backstory_bench::{Server, first_difference, steady};
use nix::sys::statvfs::statvfs;

use super::Tally;
use super::site::{Ended, Running, STATUS, Site, TESTS};
use crate::workbench::{Workbench, output_of};

#[derive(clap::Args)]
pub struct Plan {
    /// This process has a mount namespace of its own
    #[arg(long, hide = true)]
    unshared: bool,
}

const DELIVERIES: u64 = 3_000;
/// Left alone, its recording would not fit in [`SHARED_ROOM`].
const MANY_DELIVERIES: u64 = 60_000;
const SHARED_ROOM: u64 = 6 << 20;
const ROOMS_IN_KIB: [u64; 10] = [0, 4, 12, 24, 48, 96, 160, 256, 512, 2048];
const OWN_FAILURE: i32 = 125;

struct Disk<'a> {
    site: Site<'a>,
    ballast: PathBuf,
    /// What the tests print when they are not recorded.
    plain: String,
    bundled: String,
}

type Scene = fn(&mut Disk, u64) -> Result<&'static str>;

pub fn run(workbench: &Workbench, plan: &Plan) -> Result<bool> {
    if !plan.unshared {
        let mut again = Command::new("unshare");
        again.args(["--user", "--map-root-user", "--mount"]).arg(std::env::current_exe()?);
        again.arg("--backstory").arg(&workbench.backstory).arg("--work").arg(&workbench.folder);
        return Ok(again.args(["stress", "full-disk", "--unshared"]).status().context("unshare")?.success());
    }
    let mut disk = Disk::new(workbench)?;
    let scenes: [(&str, Scene); 5] = [
        ("Full before the recording", |disk, room| disk.record(None, room)),
        ("Filled while the tests run", |disk, room| disk.record(Some("delivered"), room)),
        ("Filled at the seal", |disk, room| disk.record(Some("ending"), room)),
        ("Import", |disk, room| disk.import(room)),
        ("Catalogue and journal", |disk, room| disk.ask(room)),
    ];
    let mut tally = Tally::default();
    for (name, scene) in scenes {
        for room in ROOMS_IN_KIB {
            let result =
                scene(&mut disk, room << 10).with_context(|| format!("{name}, with {room} KiB free"))?;
            disk.site.no_temporary_file_is_left()?;
            tally.add(format!("{name}: {result}"));
        }
    }
    tally.add(format!("The tests write to the same disk: {}", disk.share()?));
    tally.print();
    println!(
        "The tests were never changed, no sealed run was lost or damaged, and each failure named the disk."
    );
    Ok(true)
}

/// Without the process's id.
fn report_of(output: &str) -> String {
    steady(&output.split_inclusive('\n').filter(|line| !line.contains("began as")).collect::<String>())
}

fn blames_the_disk(text: &str) -> bool {
    ["disk is full", "Free some space", "free some space"].iter().any(|words| text.contains(words))
}

impl<'a> Disk<'a> {
    fn new(workbench: &'a Workbench) -> Result<Self> {
        let mut site = Site::new(workbench, "full-disk")?;
        fs::create_dir(site.folder.join("disk"))?;
        output_of(&mut site.command(&["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", "disk"]))?;
        let plain =
            Running::start(site.command(&TESTS).env("DELIVERIES", DELIVERIES.to_string()))?.finish()?;
        let bundled = site.record(DELIVERIES / 4)?;
        output_of(&mut site.backstory(&["export", "run.bundle"]))?;
        output_of(&mut site.backstory(&["rm", &bundled]))?;
        site.record(10)?;
        site.audit()?;
        Ok(Self { ballast: site.folder.join("disk/ballast"), plain: report_of(&plain.stdout), site, bundled })
    }

    fn leave(&self, room: u64) -> Result<()> {
        let disk = statvfs(&self.site.folder.join("disk"))?;
        let bytes = (disk.blocks_available() * disk.fragment_size()).saturating_sub(room);
        // A recorder may take some of it first.
        _ = fs::File::create(&self.ballast)?.write_all(&vec![0; bytes as usize]);
        Ok(())
    }

    fn finish(&self, words: &[&str]) -> Result<Ended> {
        Running::start(&mut self.site.backstory(words))?.finish()
    }

    /// The disk is filled when the tests print `moment`, or else before.
    fn record(&mut self, moment: Option<&str>, room: u64) -> Result<&'static str> {
        let before = self.site.json(&["runs"])?["runs"][0]["id"].as_str().context("no run")?.to_owned();
        moment.map_or_else(|| self.leave(room), |_| Ok(()))?;
        let mut running = Running::start(self.site.recorder(DELIVERIES).env("PAUSE_MS", "400"))?;
        if let Some(words) = moment {
            running.wait_for(words)?;
            self.leave(room)?;
        }
        let ended = running.finish()?;
        let is_sealed = ended.status.code() == Some(STATUS) && ended.run().is_some();
        let has_failed = ended.status.code() == Some(OWN_FAILURE) && blames_the_disk(&ended.stderr);
        ensure!(is_sealed || has_failed, "the recorder did not say what happened: {ended:?}");
        if let Some(difference) = first_difference(&self.plain, &report_of(&ended.stdout)) {
            ensure!(ended.stdout.is_empty(), "the tests were changed: {difference}");
        }

        self.site.json(&["tests", "--run", &before]).context("an earlier run does not answer")?;
        let (listed, latest) = (self.site.json(&["runs"])?, self.finish(&["tests"])?);
        let is_stranded = listed.get("unreadable").is_some_and(|it| blames_the_disk(&it.to_string()));
        if ended.has_begun() {
            ensure!(is_stranded || listed["runs"][0]["id"] != *before, "the run is not listed: {listed}");
            ensure!(!latest.stdout.contains(&before), "an older run passes for the latest: {latest:?}");
        }

        fs::remove_file(&self.ballast)?;
        let fresh = self.site.audit()?;
        ensure!(fresh.len() == 1 || !ended.has_begun(), "the run was not recovered: {fresh:?}");
        Ok(match fresh.first() {
            _ if !ended.has_begun() => "refused before the tests began",
            Some(run) if is_sealed && run.problems.is_empty() => "sealed whole",
            _ if is_sealed => "sealed within a smaller size limit",
            _ if is_stranded => "failed, listed as cut short, and recovered once there was room",
            _ => "failed, and recovered at once",
        })
    }

    fn import(&mut self, room: u64) -> Result<&'static str> {
        self.leave(room)?;
        let ended = self.finish(&["import", "run.bundle"])?;
        fs::remove_file(&self.ballast)?;
        let is_in = !self.site.audit()?.is_empty();
        ensure!(is_in == ended.status.success() && (is_in || blames_the_disk(&ended.stderr)), "{ended:?}");
        if is_in {
            output_of(&mut self.site.backstory(&["rm", &self.bundled]))?;
            self.site.forget(&self.bundled);
        }
        Ok(if is_in { "the run is whole" } else { "refused, and nothing was added" })
    }

    /// Questions are answered whatever becomes of the two databases, and a verdict is kept or refused.
    fn ask(&mut self, room: u64) -> Result<&'static str> {
        let [early, late] = ["early", "late"].map(|time| format!("{time} guess {room}."));
        output_of(&mut self.site.backstory(&["verdict", &early, "open"]))?;
        fs::remove_file(self.site.store.join("catalogue.sqlite"))?;
        self.leave(room)?;
        let server = Server::start(&mut self.site.backstory(&[]))?;
        for path in ["/runs", "/functions?hypothesis=full", "/brief", "/journal"] {
            server.json(path)?;
        }
        drop(server);
        let verdict = self.finish(&["verdict", &late, "open"])?;
        let is_kept = verdict.status.success();
        ensure!(is_kept || blames_the_disk(&verdict.stderr), "{verdict:?}");
        let journal = || Ok::<_, anyhow::Error>(self.site.json(&["journal", "--budget=100000"])?.to_string());
        ensure!(journal()?.contains(&early), "the journal cannot be read on a full disk");

        fs::remove_file(&self.ballast)?;
        let journal = journal()?;
        ensure!(journal.contains(&early) && (!is_kept || journal.contains(&late)), "a verdict is lost");
        self.site.audit()?;
        Ok(if is_kept { "answered, and a verdict was kept" } else { "answered, and a verdict was refused" })
    }

    fn share(&mut self) -> Result<&'static str> {
        self.leave(SHARED_ROOM)?;
        // The pause lets the recorder catch up before the test writes.
        let mut recorder = self.site.recorder(MANY_DELIVERIES);
        let ended =
            Running::start(recorder.env("REPORT", "disk/report").env("PAUSE_MS", "1000"))?.finish()?;
        ensure!(ended.stdout.contains("1 passed; 1 failed"), "the recorder took the tests' room: {ended:?}");
        ensure!(ended.run().is_some() && ended.stderr.contains("size limit"), "{ended:?}");
        fs::remove_file(&self.ballast)?;
        self.site.audit()?;
        Ok("they had room, and the run was sealed within a smaller size limit")
    }
}
