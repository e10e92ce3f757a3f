//! `backstory open`

use std::io::{self, IsTerminal};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use backstory_api::http::{DEFAULT_PORT, Server};
use backstory_api::{Service, default_run};
use backstory_query::{Door, Request, Result};
use backstory_store::Store;

use super::{bundle, console};

#[derive(clap::Args)]
pub struct Open {
    /// Bundles to import first, zips of them such as CI's artifacts, or folders of either
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A run's id or label. Default: the bundle's first, else BACKSTORY_RUN, else the latest
    #[arg(long)]
    run: Option<String>,
    /// Begin at this call: its id, or NAME@3
    #[arg(long, value_name = "ID")]
    frame: Option<String>,
    /// The port; 0 picks a free one. Default: 7171 if that is free
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Only print the page's URL. BROWSER names the browser to start otherwise
    #[arg(long)]
    no_browser: bool,
}

impl Open {
    /// A script or an agent that opens a bundle wants its brief, and would wait for ever on a server.
    fn wants_page(&self) -> bool {
        self.files.is_empty() || io::stdout().is_terminal() || self.port.is_some() || self.no_browser
    }
}

pub fn run(arguments: Open) -> Result<()> {
    if arguments.files.is_empty() {
        return show(&console::store()?, arguments.run.clone().or_else(default_run), &arguments);
    }
    let arrival = bundle::import(&arguments.files)?;
    let report = arrival.with_brief()?;
    if !arguments.wants_page() {
        return console::print(&format!("{report}In a browser: backstory open --run {}\n", arrival.first));
    }
    console::note(&format!("{report}\n"));
    show(&arrival.store, arguments.run.clone().or(Some(arrival.first.clone())), &arguments)
}

/// The page's query. A wrong run or frame is refused here, where it was typed.
fn query(store: &Store, run: Option<String>, frame: Option<&str>) -> Result<String> {
    let Some(frame) = frame else { return Ok(format!("run={}", store.recording(run.as_deref())?.id())) };
    let request = Request::named("step", Door::Http, &[("id", frame)])?;
    let reply = request.or_run(run.clone()).unjournalled().answer(store)?;
    match serde_json::from_str::<serde_json::Value>(&reply).unwrap_or_default()["frame"].as_str() {
        Some(id) => Ok(format!("frame={id}")),
        // Its history was not kept.
        None => query(store, run, None),
    }
}

fn show(store: &Store, run: Option<String>, arguments: &Open) -> Result<()> {
    let query = query(store, run, arguments.frame.as_deref())?;
    let bind = |port| Server::bind(SocketAddr::from((Ipv4Addr::LOCALHOST, port)), None);
    let server = arguments.port.map_or_else(|| bind(DEFAULT_PORT).or_else(|_| bind(0)), bind)?;
    let url = format!("http://{}/ui?{query}", server.address());
    console::print(&format!("{url}\n"))?;
    let is_started = !arguments.no_browser && start_browser(&url).is_ok();
    let lead = if is_started { "If no browser comes up, open" } else { "Open" };
    console::note(&format!("{lead} that URL. The page works until you press Ctrl-C.\n"));
    let store = store.clone();
    server.serve(Service::new(move || Ok(store.clone())).or_run(default_run()))
}

fn start_browser(url: &str) -> io::Result<()> {
    match std::env::var("BROWSER").ok().filter(|browser| !browser.is_empty()) {
        Some(browser) => open::with_detached(url, browser),
        None => open::that_detached(url),
    }
}
