//! `backstory serve`

use std::sync::OnceLock;

use backstory_api::default_run;
use backstory_api::http::{DEFAULT_PORT, Server};
use backstory_query::Result;
use backstory_store::printable;

use super::console;

#[derive(clap::Args)]
pub struct Serve {
    /// The port on 127.0.0.1; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = DEFAULT_PORT)]
    port: u16,
}

pub fn run(arguments: Serve) -> Result<()> {
    let store = console::store()?;
    let server = Server::bind(arguments.port)?;
    let url = format!("http://{}", server.address());
    console::print(&format!("{url}\n"))?;
    let folder = store.dir().to_string_lossy();
    console::note(&format!("Serving the runs in {}. For a short guide: curl {url}\n", printable(&folder)));

    // The first recording may make the store in a folder above this one. Once found it is kept, with its caches.
    let found = OnceLock::new();
    let store = move || {
        let store = found.get().cloned().map_or_else(console::store, Ok)?;
        Ok(if store.dir().exists() { found.get_or_init(|| store).clone() } else { store })
    };
    server.serve(store, default_run())
}
