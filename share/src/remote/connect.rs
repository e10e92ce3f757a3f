//! From what the user typed, and the environment, to a store of objects.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use backstory_store::{Error, ErrorKind, Result};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, RetryConfig};
use reqwest::Url;

use super::Remote;
use crate::net;

const FORMS: &str =
    "give a folder, or s3://BUCKET/PREFIX; AWS_ENDPOINT_URL names a store other than Amazon's";

#[derive(Clone, Copy, Default)]
pub struct Access {
    /// Make the folder if there is none.
    pub create: bool,
    /// Without keys, ask the cloud's metadata service for some.
    pub instance_credentials: bool,
}

fn invalid(detail: impl Into<String>, hint: &str) -> Error {
    Error::new(ErrorKind::Invalid, detail, hint)
}

impl Remote {
    /// Sends no request.
    pub fn open(place: &str, access: Access) -> Result<Self> {
        let objects = match place.split_once("://") {
            _ if place.is_empty() => return Err(invalid("the remote's name is empty", FORMS)),
            None => folder(place.into(), access)?,
            Some(("file", _)) => {
                let path = Url::parse(place).ok().and_then(|url| url.to_file_path().ok());
                folder(
                    path.ok_or_else(|| invalid(format!("{place} is not the URL of a folder"), FORMS))?,
                    access,
                )?
            }
            Some(("s3", rest)) => bucket(rest, access)?,
            Some((scheme, _)) => return Err(invalid(format!("a remote cannot be {scheme}://"), FORMS)),
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|cause| Error::new(ErrorKind::Io, cause.to_string(), "try again"))?;
        Ok(Self { name: place.to_owned(), objects, runtime })
    }
}

fn folder(path: PathBuf, access: Access) -> Result<Box<dyn ObjectStore>> {
    let unusable =
        |cause: String| Error::new(ErrorKind::Io, format!("cannot use {}: {cause}", path.display()), FORMS);
    if access.create {
        fs::create_dir_all(&path).map_err(|cause| unusable(cause.to_string()))?;
    }
    if !path.is_dir() {
        return Err(unusable("there is no such folder".into()));
    }
    Ok(Box::new(LocalFileSystem::new_with_prefix(&path).map_err(|cause| unusable(cause.to_string()))?))
}

fn bucket(place: &str, access: Access) -> Result<Box<dyn ObjectStore>> {
    const KEYS: &str = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
    let (name, prefix) = place.split_once('/').unwrap_or((place, ""));
    // It is not repeated, since it may be a key.
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c)) {
        return Err(invalid(
            "what follows s3:// is not a bucket's name",
            &format!("{FORMS}; for keys, {KEYS}"),
        ));
    }
    let prefix = Path::parse(prefix).map_err(|cause| invalid(cause.to_string(), FORMS))?;

    let retries =
        RetryConfig { max_retries: 4, retry_timeout: Duration::from_secs(60), ..RetryConfig::default() };
    let mut builder = AmazonS3Builder::from_env().with_bucket_name(name).with_retry(retries);
    let setting = |key| builder.get_config_value(&key).filter(|value| !value.is_empty());
    let has_keys = setting(Key::AccessKeyId).is_some() && setting(Key::SecretAccessKey).is_some();
    let has_role = setting(Key::WebIdentityTokenFile).is_some() && setting(Key::RoleArn).is_some();
    let is_anonymous = setting(Key::SkipSignature).is_some_and(|value| value.eq_ignore_ascii_case("true"));
    let endpoint = setting(Key::S3Endpoint).or(setting(Key::Endpoint));
    // Left to itself, the library would ask a link-local address for the machine's own credentials.
    if !(has_keys || has_role || is_anonymous || access.instance_credentials) {
        let hint =
            format!("{KEYS}; to use the role of this machine or container, add --instance-credentials");
        return Err(invalid(format!("there are no credentials for s3://{name}"), &hint));
    }
    if let Some(endpoint) = endpoint {
        let url = Url::parse(&endpoint).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url =
            url.ok_or_else(|| invalid("AWS_ENDPOINT_URL is not a URL", "write it as https://HOST:PORT"))?;
        if net::is_loopback(&url) {
            builder = builder.with_allow_http(true);
        } else if url.scheme() == "http" && std::env::var_os("AWS_ALLOW_HTTP").is_none() {
            return Err(invalid(
                format!("{} would be reached without TLS", net::host(&url)),
                "use https, or set AWS_ALLOW_HTTP=true",
            ));
        }
    }
    net::install_tls_provider();
    let store = builder.build().map_err(|cause| invalid(cause.to_string(), "check the AWS_ variables"))?;
    Ok(Box::new(PrefixStore::new(store, prefix)))
}
