//! Signals at random moments, each followed by an audit of the store.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use backstory_bench::Server;
use backstory_store::Manifest;
use nix::sys::signal::{Signal, kill, killpg};

use super::Tally;
use super::site::{Ended, Running, STATUS, Site, pid};
use crate::workbench::{Workbench, output_of};

#[derive(clap::Args)]
pub struct Plan {
    /// How many of the test, the recorder and the server. A fifth as many of other commands come on top
    #[arg(long, default_value_t = 200)]
    kills: u32,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The size of a recording
    #[arg(long, default_value_t = 2_000)]
    deliveries: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Victim {
    Test,
    Recorder,
    /// Both, as by Ctrl-C or a cancelled job.
    Group,
    /// The recorder, once the tests have ended.
    Seal,
    Server,
    Recovery,
    Import,
    Removal,
}

const MAIN_VICTIMS: [Victim; 7] = [
    Victim::Test,
    Victim::Recorder,
    Victim::Seal,
    Victim::Group,
    Victim::Server,
    Victim::Recorder,
    Victim::Seal,
];
const OTHER_VICTIMS: [Victim; 3] = [Victim::Recovery, Victim::Import, Victim::Removal];
const SIGNALS: [Signal; 4] = [Signal::SIGKILL, Signal::SIGKILL, Signal::SIGTERM, Signal::SIGINT];
/// Long enough for a checkpoint.
const PAUSE_MS: &str = "500";

struct Killer<'a> {
    site: Site<'a>,
    plan: &'a Plan,
    random: fastrand::Rng,
    /// How long things take when they are left alone.
    testing: Duration,
    sealing: Duration,
    importing: Duration,
    whole: Manifest,
    bundled: String,
}

pub fn run(workbench: &Workbench, plan: &Plan) -> Result<bool> {
    let mut killer = Killer::new(workbench, plan)?;
    let main = MAIN_VICTIMS.into_iter().cycle().take(plan.kills as usize);
    let others = OTHER_VICTIMS.into_iter().cycle().take(plan.kills as usize / 5);
    let mut tally = Tally::default();
    for (round, victim) in main.chain(others).enumerate() {
        let signal = SIGNALS[killer.random.usize(..SIGNALS.len())];
        let result = killer.strike(victim, signal, round).and_then(|result| {
            killer.site.no_temporary_file_is_left()?;
            Ok(result)
        });
        let result = result.with_context(|| format!("round {round}, {signal} for the {victim:?}"))?;
        tally.add(format!("{victim:?}: {result}"));
    }
    tally.print();
    println!(
        "No sealed run was lost or damaged, each run that had begun was sealed, and nothing was left over."
    );
    Ok(true)
}

fn recorder(site: &Site, plan: &Plan) -> Result<Running> {
    Running::start(site.recorder(plan.deliveries).env("PAUSE_MS", PAUSE_MS))
}

impl<'a> Killer<'a> {
    fn new(workbench: &'a Workbench, plan: &'a Plan) -> Result<Self> {
        let mut site = Site::new(workbench, "kills")?;
        let bundled = site.record(plan.deliveries)?;
        output_of(&mut site.backstory(&["export", "run.bundle"]))?;
        output_of(&mut site.backstory(&["rm", &bundled]))?;
        let began = Instant::now();
        output_of(&mut site.backstory(&["import", "run.bundle"]))?;
        let importing = began.elapsed();
        output_of(&mut site.backstory(&["rm", &bundled]))?;

        let (began, mut running) = (Instant::now(), recorder(&site, plan)?);
        running.wait_for("test result")?;
        let testing = began.elapsed();
        running.finish()?;
        let sealing = began.elapsed() - testing;
        let whole = site.audit()?.pop().context("no run was recorded")?;
        let events = whole.counts.events();
        println!("A run has {events} events. Its tests take {testing:.0?}, and the rest {sealing:.0?}.");
        let random = fastrand::Rng::with_seed(plan.seed);
        Ok(Self { site, plan, random, testing, sealing, importing, whole, bundled })
    }

    fn wait_within(&mut self, time: Duration) {
        std::thread::sleep(time.mul_f64(self.random.f64()));
    }

    /// Says what came of it.
    fn strike(&mut self, victim: Victim, signal: Signal, round: usize) -> Result<&'static str> {
        match victim {
            Victim::Server => self.strike_server(signal, round),
            Victim::Import => self.strike_import(signal),
            Victim::Removal => {
                let id = self.site.record(0)?;
                self.interrupt(self.site.backstory(&["rm", &id]), signal, Duration::from_millis(15))?;
                Ok(if self.site.audit()?.is_empty() { "the run is gone" } else { "the run is whole" })
            }
            _ => {
                let ended = self.strike_recording(victim, signal)?;
                let fresh = self.site.audit()?;
                self.judge(&ended, &fresh).with_context(|| format!("{ended:?}\n{fresh:?}"))
            }
        }
    }

    fn interrupt(&mut self, mut command: Command, signal: Signal, within: Duration) -> Result<Ended> {
        let running = Running::start(&mut command)?;
        self.wait_within(within);
        kill(running.pid(), signal)?;
        running.finish()
    }

    fn strike_recording(&mut self, victim: Victim, signal: Signal) -> Result<Ended> {
        let mut running = recorder(&self.site, self.plan)?;
        match victim {
            Victim::Test => {
                let test = running.wait_for("began as")?;
                self.wait_within(self.testing);
                // Its id may be another's by now, and that one is in another group.
                let test = pid(test.parse()?);
                if nix::unistd::getpgid(Some(test)) == Ok(running.pid()) {
                    _ = kill(test, signal);
                }
            }
            Victim::Seal => {
                running.wait_for("test result")?;
                self.wait_within(self.sealing);
                kill(running.pid(), signal)?;
            }
            Victim::Recovery => {
                running.wait_for("ending")?;
                kill(running.pid(), Signal::SIGKILL)?;
                let ended = running.finish()?;
                return self.interrupt(self.site.backstory(&["runs"]), signal, self.sealing).and(Ok(ended));
            }
            _ => {
                self.wait_within(self.testing);
                if victim == Victim::Group {
                    killpg(running.pid(), signal)
                } else {
                    kill(running.pid(), signal)
                }?;
            }
        }
        running.finish()
    }

    fn judge(&self, ended: &Ended, fresh: &[Manifest]) -> Result<&'static str> {
        ensure!(ended.status.code() != Some(125) && !ended.stderr.contains("/src/"), "backstory failed");
        let [run] = fresh else {
            ensure!(fresh.is_empty() && !ended.has_begun() && ended.run().is_none(), "the run has vanished");
            return Ok("nothing had run");
        };
        ensure!(ended.run().is_none_or(|id| id == run.id && !run.recovered), "another run was announced");
        ensure!(
            run.recovered == run.exit.is_none() && !(run.recovered && run.complete),
            "it is marked wrongly"
        );
        // With its pause cut short, a test goes on to its end.
        let is_whole = run.counts.frames == self.whole.counts.frames;
        Ok(match run.exit {
            None if run.counts.events() == 0 => "recovered as incomplete, from before its first events",
            None => "recovered as incomplete",
            Some(STATUS) => {
                ensure!(is_whole, "calls are missing from a run that ended by itself");
                "sealed whole"
            }
            Some(_) => "sealed with the signal's status",
        })
    }

    /// What was answered must be in the journal.
    fn strike_server(&mut self, signal: Signal, round: usize) -> Result<&'static str> {
        let server = Server::start(&mut self.site.backstory(&[]))?;
        let ask = |client: usize| {
            let is_answered = |hypothesis: &String| {
                let path = format!("/frames?fn=stir&limit=1&budget=500&hypothesis={hypothesis}");
                server.get(&path).is_ok_and(|reply| reply.status < 500)
            };
            (0..).map(|turn| format!("guess.{round}.{client}.{turn}.")).take_while(is_answered).last()
        };
        let last_answered: Vec<_> = std::thread::scope(|threads| {
            let clients: Vec<_> = (0..3).map(|client| threads.spawn(move || ask(client))).collect();
            self.wait_within(Duration::from_millis(300));
            _ = kill(pid(server.pid()), signal);
            clients.into_iter().filter_map(|client| client.join().ok()?).collect()
        });
        drop(server);
        for hypothesis in &last_answered {
            let journal = self.site.json(&["journal", hypothesis])?.to_string();
            ensure!(journal.contains("stir"), "the journal lacks the question under {hypothesis}: {journal}");
        }
        ensure!(self.site.audit()?.is_empty(), "a run appeared");
        Ok(if last_answered.is_empty() {
            "nothing was answered"
        } else {
            "the journal has all that was answered"
        })
    }

    fn strike_import(&mut self, signal: Signal) -> Result<&'static str> {
        let import = |site: &Site| site.backstory(&["import", "run.bundle"]);
        self.interrupt(import(&self.site), signal, self.importing)?;
        let is_in = !self.site.audit()?.is_empty();
        // The next import takes the temporary folder of the last away.
        output_of(&mut import(&self.site))?;
        output_of(&mut self.site.backstory(&["rm", &self.bundled]))?;
        self.site.forget(&self.bundled);
        Ok(if is_in { "the run is whole" } else { "nothing was added" })
    }
}
