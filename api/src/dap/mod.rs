//! A debugger for editors: the Debug Adapter Protocol over a recording. docs/editors.md is its manual.
//!
//! One thread answers the requests in order. Another only reads them, so that it can call off a search.

mod breakpoints;
mod client;
mod console;
mod halt;
mod handles;
mod inspect;
mod motion;
mod printed;
mod replay;
mod session;
mod sources;
mod targets;
mod tree;
mod wire;

use std::io;
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak, mpsc};

use backstory_query::{Error, ErrorKind, Result};
use backstory_store::Store;

use self::session::Session;
use self::wire::{Incoming, Reader, Request};

/// A client that sends more than this without reading the answers is made to wait.
const WAITING_REQUESTS: usize = 256;

/// A store with the runs of a bundle, for as long as it is held.
pub struct Bundle {
    pub store: Box<dyn Deref<Target = Store>>,
    /// The one to look at.
    pub run: Option<String>,
}

pub type BundleOpener = fn(&Path) -> Result<Bundle>;

/// Serves one client, until it disconnects or closes its end.
pub fn serve_stdio(open_bundle: BundleOpener) -> Result<()> {
    let (sender, incoming) = mpsc::sync_channel(WAITING_REQUESTS);
    // A read of standard input cannot be cancelled, so the thread is not waited for.
    std::thread::spawn(move || listen(&sender));
    let mut session = Session::new(open_bundle);
    for message in incoming {
        match message {
            Incoming::Request(request) => {
                if catch_unwind(AssertUnwindSafe(|| session.handle(&request))).is_err() {
                    let hint = "This is a fault in backstory. Please report it.";
                    session.recover(&request, &Error::new(ErrorKind::Failed, "The request failed.", hint));
                }
            }
            Incoming::Refused(error) => session.client.refuse(&Request::default(), &error),
            Incoming::Broken(error) => {
                session.client.refuse(&Request::default(), &error);
                return Err(error);
            }
        }
        if session.is_over() {
            break;
        }
    }
    Ok(())
}

fn listen(sender: &mpsc::SyncSender<Incoming>) {
    // Each request that is not done yet, with whether it may begin a search.
    let mut open: Vec<(i64, bool, Weak<AtomicBool>)> = Vec::new();
    for message in Reader::new(io::stdin().lock()) {
        if let Incoming::Request(request) = &message {
            open.retain(|(.., flag)| flag.strong_count() > 0);
            let is_called_off = |seq: i64, may_search: bool| match request.command.as_str() {
                "pause" | "restart" | "disconnect" | "terminate" => may_search,
                "cancel" => request.arguments["requestId"] == seq,
                _ => false,
            };
            let flags = open.iter().filter(|(seq, may_search, _)| is_called_off(*seq, *may_search));
            flags
                .filter_map(|(.., flag)| flag.upgrade())
                .for_each(|flag| flag.store(true, Ordering::Relaxed));
            open.push((
                request.seq,
                motion::may_search(&request.command),
                Arc::downgrade(&request.is_cancelled),
            ));
        }
        if sender.send(message).is_err() {
            return;
        }
    }
}
