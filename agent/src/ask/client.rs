//! One chat completion, tried again while its failure may pass.

use std::io::Read;
use std::time::Duration;

use backstory_query::{Error, ErrorKind, Result, clip};
use backstory_share::net::{install_tls_provider, is_loopback, root_cause};
use backstory_store::Timestamp;
use reqwest::StatusCode;
use reqwest::header::{CONTENT_TYPE, HeaderMap, RETRY_AFTER};
use reqwest::redirect::Policy;
use serde_json::Value;

use super::settings::{Endpoint, KEY};

const MOST_RETRIES: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const MAX_REPLY_BYTES: u64 = 4 << 20;

/// No status or code tells these two faults on every server, so they are told by the message.
const OVERFLOW_PHRASES: &[&str] = &[
    "context length",
    "context_length",
    "context size",
    "context_size",
    "context window",
    "too many tokens",
    "prompt is too long",
    "input is too long",
    "maximum number of tokens",
];
const NO_TOOLS_PHRASES: &[&str] = &["not support", "unsupported", "--jinja", "--enable-auto-tool-choice"];

pub(super) enum Completion {
    Message(Value),
    /// The conversation does not fit the model's context.
    Overflow(String),
    /// The server takes no `tools` for this model.
    NoTools,
}

enum Failure {
    /// Worth another try, perhaps after a time that the server named.
    Passing(Error, Option<Duration>),
    TimedOut,
    Lasting(Error),
}

pub(super) struct Client<'a> {
    endpoint: &'a Endpoint,
    http: reqwest::blocking::Client,
}

fn failed(detail: String, hint: impl Into<String>) -> Error {
    Error::new(ErrorKind::Failed, detail, hint)
}

impl<'a> Client<'a> {
    pub fn new(endpoint: &'a Endpoint) -> Result<Self> {
        install_tls_provider();
        // A redirect would take the conversation to a host that the user did not name.
        let mut builder = reqwest::blocking::Client::builder().redirect(Policy::none());
        if is_loopback(&endpoint.url) {
            builder = builder.no_proxy();
        }
        if endpoint.url.scheme() == "http" {
            // A machine without root certificates can still ask a local model.
            builder = builder.tls_certs_only([]);
        }
        let http = builder.user_agent(concat!("backstory/", env!("CARGO_PKG_VERSION"))).build().map_err(
            |cause| {
                failed(
                    format!("HTTPS cannot be set up: {}.", root_cause(&cause)),
                    "Install the system's root certificates.",
                )
            },
        )?;
        Ok(Self { endpoint, http })
    }

    /// `waiting` is told why, each time that there is a wait.
    pub fn complete(&self, request: &Value, waiting: &mut dyn FnMut(&str)) -> Result<Completion> {
        let (mut retries, mut has_timed_out) = (0, false);
        loop {
            let (error, named_wait) = match self.attempt(request) {
                Ok(completion) => return Ok(completion),
                Err(Failure::Lasting(error)) => return Err(error),
                Err(Failure::Passing(error, wait)) => (error, wait),
                Err(Failure::TimedOut) => {
                    let (address, seconds) = (self.endpoint.address(), self.endpoint.timeout.as_secs());
                    let error =
                        failed(format!("{address} gave no reply within {seconds} s."), "Raise --timeout.");
                    // A model that is too slow twice will be so again.
                    if std::mem::replace(&mut has_timed_out, true) {
                        return Err(error);
                    }
                    (error, None)
                }
            };
            let wait = named_wait.unwrap_or(FIRST_WAIT * 2u32.pow(retries));
            if wait > LONGEST_WAIT {
                return Err(failed(
                    error.detail().to_owned(),
                    format!("It says to try again in {} s.", wait.as_secs()),
                ));
            }
            if retries == MOST_RETRIES {
                return Err(error);
            }
            waiting(&format!("{} Trying again in {:.1} s.", error.detail(), wait.as_secs_f64()));
            std::thread::sleep(wait);
            retries += 1;
        }
    }

    fn attempt(&self, request: &Value) -> std::result::Result<Completion, Failure> {
        let Endpoint { url, key, timeout, .. } = self.endpoint;
        let mut post = self.http.post(url.clone()).timeout(*timeout).header(CONTENT_TYPE, "application/json");
        if let Some(key) = key {
            post = post.bearer_auth(key);
        }
        let post = post.body(self.endpoint.without_key(&request.to_string()));
        let mut response = post.send().map_err(|cause| self.broken(&cause.without_url()))?;
        let mut body = Vec::new();
        response.by_ref().take(MAX_REPLY_BYTES).read_to_end(&mut body).map_err(|cause| {
            match cause.get_ref().and_then(|inner| inner.downcast_ref()) {
                Some(inner) => self.broken(inner),
                None => Failure::Passing(self.unreachable(&cause), None),
            }
        })?;

        let text = String::from_utf8_lossy(&body);
        let mut json: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
        match json.pointer_mut("/choices/0/message") {
            Some(message) if message.is_object() && response.status().is_success() => {
                Ok(Completion::Message(message.take()))
            }
            _ => self.refused(request, response.status(), response.headers(), &json, &text),
        }
    }

    fn unreachable(&self, cause: &(dyn std::error::Error + 'static)) -> Error {
        let detail = format!("{} cannot be reached: {}.", self.endpoint.address(), root_cause(cause));
        failed(detail, "Check the URL, and that the server is running.")
    }

    fn broken(&self, cause: &reqwest::Error) -> Failure {
        match cause {
            _ if cause.is_timeout() => Failure::TimedOut,
            _ if cause.is_connect() => Failure::Lasting(self.unreachable(cause)),
            _ => Failure::Passing(self.unreachable(cause), None),
        }
    }

    fn refused(
        &self,
        request: &Value,
        status: StatusCode,
        headers: &HeaderMap,
        json: &Value,
        text: &str,
    ) -> std::result::Result<Completion, Failure> {
        // A gateway that has begun to reply can give its error only in the body.
        let inner =
            json["error"]["code"].as_u64().and_then(|code| StatusCode::from_u16(code.try_into().ok()?).ok());
        let status = inner.filter(|_| status.is_success()).unwrap_or(status);
        let message = ["/error/message", "/error", "/message", "/detail"]
            .iter()
            .find_map(|it| json.pointer(it)?.as_str());
        let message = self.endpoint.without_key(message.unwrap_or(text).trim());
        let detail = format!("{} answered {status}: {:?}.", self.endpoint.address(), clip(&message, 300));

        let lower = text.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        let lasting = |hint: &str| Err(Failure::Lasting(failed(detail.clone(), hint)));
        match status.as_u16() {
            401 | 403 => {
                lasting(&format!("Check the key in {KEY}. One in ask.toml is sent only to that file's host."))
            }
            429 if lower.contains("insufficient_quota") => lasting("Check the account's plan and billing."),
            code if code == 413 || code != 429 && says(OVERFLOW_PHRASES) => Ok(Completion::Overflow(detail)),
            400.. if request.get("tools").is_some() && lower.contains("tool") && says(NO_TOOLS_PHRASES) => {
                Ok(Completion::NoTools)
            }
            408 | 409 | 429 | 500 | 502.. => {
                Err(Failure::Passing(failed(detail, "Try again later."), named_wait(headers)))
            }
            300..400 => lasting("Redirects are not followed. Give the URL that it leads to."),
            200..300 => lasting(
                "That is no chat completion. Give the URL of an OpenAI-compatible API, often ending in /v1.",
            ),
            _ => lasting("Check the model's name, and the URL, which often ends in /v1."),
        }
    }
}

/// `Retry-After` is a number of seconds or a date.
fn named_wait(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    let seconds = value.parse().ok().or_else(|| {
        let then = chrono::DateTime::parse_from_rfc2822(value).ok()?.timestamp_micros();
        Some(Timestamp(then.try_into().ok()?).seconds_since(Timestamp::now()))
    })?;
    Duration::try_from_secs_f64(seconds).ok()
}
