//! What a server answers from, whatever its protocol.

use std::sync::Arc;
use std::time::Duration;

use backstory_query::{Error, ErrorKind, Request, Result};
use backstory_store::Store;
use tokio::sync::Semaphore;

use crate::mcp::Recorder;

/// Further questions wait their turn, which bounds the memory in use.
const QUESTIONS_AT_ONCE: usize = 8;
const LONGEST_WAIT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Service {
    store: Arc<dyn Fn() -> Result<Store> + Send + Sync>,
    default_run: Option<String>,
    turns: Arc<Semaphore>,
    pub(crate) recorder: Option<Arc<Recorder>>,
}

impl Service {
    /// It asks for the store each time, as there may be none yet.
    pub fn new(store: impl Fn() -> Result<Store> + Send + Sync + 'static) -> Self {
        let turns = Arc::new(Semaphore::new(QUESTIONS_AT_ONCE));
        Self { store: Arc::new(store), default_run: None, turns, recorder: None }
    }

    /// Sets the run to ask when a request names none.
    pub fn or_run(self, default_run: Option<String>) -> Self {
        Self { default_run, ..self }
    }

    /// Without one, the service runs nothing of the project's.
    pub fn with_recorder(self, recorder: Option<Recorder>) -> Self {
        Self { recorder: recorder.map(Arc::new), ..self }
    }

    pub(crate) async fn answer(&self, request: Request) -> Result<String> {
        let turn = tokio::time::timeout(LONGEST_WAIT, self.turns.clone().acquire_owned()).await;
        let Ok(Ok(turn)) = turn else {
            let detail = format!("The server has been busy for {} seconds.", LONGEST_WAIT.as_secs());
            return Err(Error::new(ErrorKind::Busy, detail, "Ask again, and fewer questions at once."));
        };
        let (request, store) = (request.or_run(self.default_run.clone()), self.store.clone());
        // The turn lasts as long as the work, even if the client has left.
        let work = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            request.answer(&store()?)
        });
        work.await.map_err(|cause| {
            let hint = "This is a fault in backstory. Please report it, with the request.";
            Error::new(ErrorKind::Failed, format!("The request failed: {cause}."), hint)
        })?
    }
}

/// Runs a server on one thread; the answers are computed on others.
pub(crate) fn run(server: impl Future<Output = std::io::Result<()>>) -> Result<()> {
    let ended = tokio::runtime::Builder::new_current_thread().enable_all().build().and_then(|runtime| {
        let ended = runtime.block_on(server);
        // A read of standard input cannot be cancelled, so it must not be waited for.
        runtime.shutdown_timeout(Duration::from_millis(200));
        ended
    });
    ended.map_err(|cause| {
        Error::new(ErrorKind::Failed, format!("The server stopped: {cause}."), "Start it again.")
    })
}
