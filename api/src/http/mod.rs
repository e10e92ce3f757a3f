//! The HTTP server.

mod guard;
mod params;

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;

use axum::Router;
use axum::body::to_bytes;
use axum::extract::{FromRequestParts, RawPathParams, Request as HttpRequest, State};
use axum::http::{HeaderValue, Method, StatusCode, Uri, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use backstory_query::{Door, Error, ErrorKind, Format, QUESTIONS, Question, Request, Result};
use backstory_store::Store;

use crate::openapi;

pub const DEFAULT_PORT: u16 = 7171;

const GUIDE: &str = include_str!("guide.txt");
const MAX_BODY_BYTES: usize = 1 << 20;
/// Further questions wait their turn, which bounds the memory in use.
const QUESTIONS_AT_ONCE: usize = 8;

const JSON: &str = "application/json";
const TEXT: &str = "text/plain; charset=utf-8";

/// A server that has its port.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
}

struct Served {
    store: Box<dyn Fn() -> Result<Store> + Send + Sync>,
    default_run: Option<String>,
}

impl Server {
    /// Listens on loopback. Port 0 picks a free one.
    pub fn bind(port: u16) -> Result<Self> {
        let bind = || {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
            listener.set_nonblocking(true)?;
            Ok(Self { address: listener.local_addr()?, listener })
        };
        bind().map_err(|cause: io::Error| {
            let detail = match cause.kind() {
                io::ErrorKind::AddrInUse => {
                    format!("Port {port} is in use, perhaps by another `backstory serve`.")
                }
                _ => format!("Cannot listen on port {port}: {cause}."),
            };
            Error::new(ErrorKind::Failed, detail, "Take a free port with `backstory serve --port 0`.")
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Answers until the process ends. It asks for the store each time, as there may be none yet.
    pub fn serve(
        self,
        store: impl Fn() -> Result<Store> + Send + Sync + 'static,
        default_run: Option<String>,
    ) -> Result<()> {
        let serve = || {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .max_blocking_threads(QUESTIONS_AT_ONCE)
                .enable_all()
                .build()?;
            runtime.block_on(async {
                let listener = tokio::net::TcpListener::from_std(self.listener)?;
                axum::serve(listener, router(Served { store: Box::new(store), default_run })).await
            })
        };
        serve().map_err(|cause| {
            Error::new(
                ErrorKind::Failed,
                format!("The server stopped: {cause}."),
                "Run `backstory serve` again.",
            )
        })
    }
}

fn router(served: Served) -> Router {
    let mut router = Router::new()
        .route("/", get(async || reply(TEXT, GUIDE.to_owned())))
        .route("/openapi.json", get(async || reply(JSON, format!("{}\n", openapi::document()))));
    for &question in QUESTIONS {
        let handler = move |State(served): State<Arc<Served>>, request: HttpRequest| async move {
            ask(question, served, request).await.unwrap_or_else(|error| problem(&error))
        };
        router = router.route(question.route, get(handler).post(handler));
    }
    router
        .fallback(no_such_route)
        .method_not_allowed_fallback(no_such_method)
        .layer(middleware::from_fn(guarded))
        .with_state(Arc::new(served))
}

async fn ask(question: &'static Question, served: Arc<Served>, request: HttpRequest) -> Result<Response> {
    let (mut head, body) = request.into_parts();
    let in_route = RawPathParams::from_request_parts(&mut head, &()).await.map_err(|cause| {
        Error::bad_request(format!("The path cannot be read: {cause}."), "Percent-encode it as UTF-8.")
    })?;
    let body = to_bytes(body, MAX_BODY_BYTES).await.map_err(|cause| {
        Error::bad_request(format!("The body cannot be read: {cause}."), "Send at most 1 MiB.")
    })?;
    let params = in_route
        .iter()
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .chain(params::from_query(head.uri.query().unwrap_or("")))
        .chain(params::from_body(&body)?);
    let request = Request::new(question, Door::Http, params)?.or_run(served.default_run.clone());

    let media_type = if request.format() == Format::Json { JSON } else { TEXT };
    let answered = tokio::task::spawn_blocking(move || request.answer(&(served.store)()?)).await;
    let body = answered.map_err(|cause| {
        let hint = "This is a fault in backstory. Please report it, with the request.";
        Error::new(ErrorKind::Failed, format!("The question failed: {cause}."), hint)
    })??;
    Ok(reply(media_type, body))
}

async fn guarded(request: HttpRequest, next: Next) -> Response {
    let mut response = match guard::check(request.headers()) {
        Ok(()) => next.run(request).await,
        Err(error) => problem(&error),
    };
    // A browser must not take recorded text for a page or a script.
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

async fn no_such_route(uri: Uri) -> Response {
    let routes: Vec<_> = QUESTIONS.iter().map(|question| question.route).collect();
    let hint = format!("The routes are {}. GET / is a short guide.", routes.join(", "));
    problem(&Error::new(ErrorKind::NoSuchRoute, format!("There is no route {}.", uri.path()), hint))
}

async fn no_such_method(method: Method, uri: Uri) -> Response {
    let detail = format!("{} does not take {method}.", uri.path());
    problem(&Error::new(ErrorKind::NoSuchMethod, detail, "Use GET, or POST a question's parameters as JSON."))
}

fn reply(media_type: &'static str, body: String) -> Response {
    ([(header::CONTENT_TYPE, media_type)], body).into_response()
}

fn problem(error: &Error) -> Response {
    let status = StatusCode::from_u16(error.kind().status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    (status, reply("application/problem+json", error.json())).into_response()
}
