//! Takes runs off a machine: bundles, object stores, and the removal of secrets.

mod bundle;
pub mod remote;
mod scratch;
mod secrets;

pub use bundle::{Exported, ImportedBundle, TemporaryStore, default_run, export, import, is_bundle};
pub use secrets::{Redactor, Removed, Secrets, write_run};

/// Call this before making an HTTPS client: rustls is built without a default provider.
pub fn install_tls_provider() {
    #[allow(deprecated, reason = "ring lacks only post-quantum key exchange")]
    let provider = rustls::crypto::ring::default_provider();
    // It fails if there is one already.
    _ = provider.install_default();
}
