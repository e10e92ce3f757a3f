//! What backstory's HTTP clients have in common: that of a remote, and that of a model.

use std::error::Error;
use std::net::IpAddr;

use reqwest::Url;

/// Call this before making an HTTPS client: rustls is built without a default provider.
pub fn install_tls_provider() {
    #[allow(deprecated, reason = "ring lacks only post-quantum key exchange")]
    let provider = rustls::crypto::ring::default_provider();
    // It fails if there is one already.
    _ = provider.install_default();
}

/// Without the brackets of an IPv6 address.
pub(crate) fn host(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_matches(['[', ']'])
}

pub fn is_loopback(url: &Url) -> bool {
    host(url) == "localhost" || host(url).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// The outer errors say only that a request failed.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}
