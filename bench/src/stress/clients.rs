//! Many clients on one server, while other processes record and remove its runs.

use std::fs;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use backstory_bench::Server;

use super::Tally;
use super::site::Site;
use crate::workbench::{Workbench, output_of};

#[derive(clap::Args)]
pub struct Plan {
    #[arg(long, default_value_t = 64)]
    clients: u64,
    #[arg(long, default_value_t = 60)]
    seconds: u64,
    /// The size of a recording
    #[arg(long, default_value_t = 300)]
    deliveries: u64,
}

/// `N` stands for a call's number, and `OTHER` for another run.
const PATHS: &[&str] = &[
    "/runs?",
    "/tests?",
    "/brief?",
    "/functions?",
    "/gaps?",
    "/frames?fn=deliver&offset=N",
    "/frames?fn=deliver&where=return+is+Err&show=state",
    "/frames/shift@1?",
    "/frames/deliver@N?values=tree",
    "/frames/deliver@N/caller?",
    "/frames/deliver@N/stack?",
    "/frames/a_day@1/tree?",
    "/frames/deliver@N/eval?expr=stock.last",
    "/frames/deliver@N/why?expr=state",
    "/frames/shift@1/writes?expr=stock.last",
    "/frames/stir@N/repro?",
    "/lines?file=warehouse.rs&line=20&offset=N",
    "/values?find=N",
    "/errors?",
    "/timeline?test=a_day",
    "/digest?test=a_day",
    "/diagram?test=a_day",
    "/outliers?fn=deliver",
    "/paths?fn=deliver",
    "/examples?match=stir",
    "/diff?a=deliver@N&b=deliver@1",
    "/diff?a=OTHER&b=RUN",
    "/source?file=warehouse.rs",
    "/calls?test=a_day",
    "/journal?",
    "/tests?hypothesis=guess+N",
    "/frames?fn=no_such_function",
    "/frames?fn=stir&where=((",
];
/// Each costs as much as dozens of the others.
const RARE_PATHS: &[&str] = &["/sql?sql=SELECT+count(*)+FROM+frames", "/openapi.json?", "/ui?"];
const KEPT_RUNS: usize = 6;
/// Clients go on asking for as many that are gone.
const REMOVED_RUNS: usize = 1;
/// What the allocator's own ups and downs may add.
const SLACK: f64 = 1.15;

/// What the server holds.
#[derive(Clone, Copy, Debug, Default)]
struct Holdings {
    resident_kib: u64,
    descriptors: usize,
    /// Descriptors and mappings of files that are gone.
    removed_files: usize,
}

fn holdings(server: &Server) -> Result<Holdings> {
    let pid = server.pid();
    let files = fs::read_dir(format!("/proc/{pid}/fd"))?.flatten().flat_map(|fd| fs::read_link(fd.path()));
    let files: Vec<_> = files.map(|file| file.to_string_lossy().into_owned()).collect();
    let maps = fs::read_to_string(format!("/proc/{pid}/maps"))?;
    let is_removed = |name: &&str| name.contains("/store/") && name.ends_with("(deleted)");
    Ok(Holdings {
        resident_kib: server.memory_kib("VmRSS")?,
        descriptors: files.iter().filter(|file| !file.starts_with("socket:")).count(),
        removed_files: files.iter().map(String::as_str).chain(maps.lines()).filter(is_removed).count(),
    })
}

#[derive(Default)]
struct Shared {
    /// The newest comes last.
    runs: Vec<String>,
    statuses: Tally,
    faults: Tally,
}

fn locked(shared: &Mutex<Shared>) -> std::sync::MutexGuard<'_, Shared> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

fn ask(server: &Server, shared: &Mutex<Shared>, random: &mut fastrand::Rng) {
    let paths = if random.u32(..100) == 0 { RARE_PATHS } else { PATHS };
    let pattern = paths[random.usize(..paths.len())];
    let [run, other] = [(); 2].map(|()| {
        let runs = &locked(shared).runs;
        runs[runs.len() - 1 - random.usize(..runs.len().min(KEPT_RUNS + REMOVED_RUNS))].clone()
    });
    let mut path = pattern.replace("OTHER", &other).replace("RUN", &run);
    path = path
        .replace("@N", &format!("@{}", random.u32(1..200)))
        .replace("=N", &format!("={}", random.u32(..200)));
    path += ["", "&format=text", "&budget=500"][random.usize(..3)];
    let is_about_latest = random.bool() && !pattern.contains("RUN");
    if !is_about_latest {
        path += &format!("&run={run}");
    }

    let reply = server.get(&path);
    let mut shared = locked(shared);
    match reply {
        Ok(reply) => {
            // A run that is removed is not damaged, and a request is not at fault for it.
            let is_expected =
                matches!(reply.status, 200 | 404 | 429) || pattern.contains("((") && reply.status == 400;
            if !is_expected {
                shared.faults.add(format!("{pattern}: {}", reply.body.trim()));
            }
            shared.statuses.add(format!("answered {}", reply.status));
        }
        Err(error) => shared.faults.add(format!("{pattern}: {error}")),
    }
}

pub fn run(workbench: &Workbench, plan: &Plan) -> Result<bool> {
    let site = Site::new(workbench, "clients")?;
    let runs = (0..KEPT_RUNS).map(|_| site.record(plan.deliveries)).collect::<Result<_>>()?;
    let shared = Mutex::new(Shared { runs, ..Shared::default() });
    let server = Server::start(&mut site.backstory(&[]))?;
    // It prints its URL before it has opened all that it needs.
    server.json("/runs")?;
    let (idle, end) = (holdings(&server)?, Instant::now() + Duration::from_secs(plan.seconds));

    let turn_over = || -> Result<()> {
        while Instant::now() < end {
            let id = site.record(plan.deliveries)?;
            let oldest = {
                let runs = &mut locked(&shared).runs;
                runs.push(id);
                runs[runs.len() - 1 - KEPT_RUNS].clone()
            };
            output_of(&mut site.backstory(&["rm", &oldest]))?;
        }
        Ok(())
    };
    let mut samples = Vec::new();
    std::thread::scope(|threads| {
        for seed in 0..plan.clients {
            let (server, shared, mut random) = (&server, &shared, fastrand::Rng::with_seed(seed));
            threads.spawn(move || {
                while Instant::now() < end {
                    ask(server, shared, &mut random);
                }
            });
        }
        let turning = threads.spawn(turn_over);
        while Instant::now() < end {
            std::thread::sleep(Duration::from_millis(250));
            samples.push(holdings(&server)?.resident_kib);
        }
        turning.join().ok().context("recording panicked")?
    })?;

    let (after, shared) = (holdings(&server)?, locked(&shared));
    println!("{} runs were recorded and as many removed.", shared.runs.len() - KEPT_RUNS);
    shared.statuses.print();
    shared.faults.print();
    let quarters = samples.chunks(samples.len().div_ceil(4));
    let peaks: Vec<f64> = quarters.map(|it| it.iter().copied().max().unwrap_or(0) as f64 / 1024.0).collect();
    println!("The server's peak memory in each quarter of the time: {peaks:.1?} MiB");
    println!("Before: {idle:?}\nAfter:  {after:?}");
    // In the first quarter the caches fill.
    let has_grown = peaks[peaks.len() - 1] > peaks[1.min(peaks.len() - 1)] * SLACK;
    Ok(shared.faults.0.is_empty()
        && !has_grown
        && after.descriptors <= idle.descriptors
        && after.removed_files == 0)
}
