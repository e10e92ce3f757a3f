//! Keeps web pages out. A recording holds source and data, and any page can address loopback.

use axum::http::{HeaderMap, header};
use backstory_query::{Error, ErrorKind, Result};

pub(super) fn check(headers: &HeaderMap) -> Result<()> {
    let value = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or("?"));
    let refuse = |detail: &str| {
        let hint = "Ask http://127.0.0.1 or http://localhost directly, with curl or a like client.";
        Err(Error::new(ErrorKind::Forbidden, detail, hint))
    };

    // A page whose own name was pointed at 127.0.0.1 still sends that name.
    let Some(host) = value(header::HOST.as_str()).filter(|host| is_loopback(host)) else {
        return refuse("The Host header does not name this machine's loopback address.");
    };
    let own_origin = format!("http://{host}");
    let is_foreign =
        value(header::ORIGIN.as_str()).is_some_and(|origin| !origin.eq_ignore_ascii_case(&own_origin));
    // An image or a script is fetched with no Origin. Following a link shows the reply to the user alone.
    let is_embedded = matches!(value("sec-fetch-site"), Some("cross-site" | "same-site"))
        && value("sec-fetch-dest") != Some("document");
    if is_foreign || is_embedded {
        return refuse("The request comes from a web page of another origin.");
    }
    Ok(())
}

/// Any port will do, since a tunnel or a container may forward another.
fn is_loopback(host: &str) -> bool {
    let name = match host.rsplit_once(':') {
        Some((name, port)) if port.parse::<u16>().is_ok() => name,
        _ => host,
    };
    ["127.0.0.1", "localhost", "[::1]"].iter().any(|known| name.eq_ignore_ascii_case(known))
}
