//! Putting a proxy between a command and the network, in the way that its back end allows.

use std::ffi::OsString;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use tempfile::NamedTempFile;
use toolrack_fs::Folders;
use toolrack_net::proxy::{Proxy, certificate_bundle};
use toolrack_types::lock;

use crate::environment::Environment;
use crate::workarounds::shared_cache;
use crate::{Command, Trust};

const PROXY_VARIABLES: [&str; 3] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];
/// A connection to these is judged by itself, and a test's own server should be reached as it would be anywhere.
const NOT_PROXIED: &str = "localhost,127.0.0.1,::1,0.0.0.0";
/// The variables by which the usual programs are told which authorities to trust.
const TRUST_VARIABLES: [&str; 8] = [
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "GIT_SSL_CAINFO",
    "PIP_CERT",
    "CARGO_HTTP_CAINFO",
    "npm_config_cafile",
];
/// Programs such as `gh` do not send a request unless they have some token.
const PLACEHOLDER: &str = "added-by-the-sandbox-proxy";

/// The gate's way to give a program its proxy.
pub trait Gateway: Send + Sync {
    /// The proxy for `command`, which runs with this trust.
    fn proxy_for(&self, command: &Command, trust: Trust) -> Arc<Proxy>;
}

/// The user's own proxy is toolrack's to use, and its address may hold a password.
pub(crate) fn remove_users_proxy(env: &mut Environment, command: &Command) {
    for name in PROXY_VARIABLES.into_iter().chain(["NO_PROXY"]) {
        for name in [name.to_owned(), name.to_ascii_lowercase()] {
            if !command.env.iter().any(|(given, _)| *given == name) {
                env.remove(&OsString::from(name));
            }
        }
    }
}

/// Tells programs where the proxy is.
pub(crate) fn add_proxy_variables(env: &mut Environment, url: &str) {
    let values = PROXY_VARIABLES.map(|name| (name, url));
    for (name, value) in values.into_iter().chain([("NO_PROXY", NOT_PROXIED)]) {
        env.entry(name.into()).or_insert(value.into());
        env.entry(name.to_ascii_lowercase().into()).or_insert(value.into());
    }
}

/// Has the C library look names up by TCP, which the proxy can answer, and as they are written.
pub(crate) fn add_resolver_variables(env: &mut Environment) {
    env.insert("RES_OPTIONS".into(), "use-vc ndots:0".into());
    env.insert("LOCALDOMAIN".into(), ".".into());
}

/// A session's file of the authorities that its commands trust. It is removed when the session ends.
#[derive(Default)]
pub(crate) struct TrustFile(Mutex<Option<NamedTempFile>>);

impl TrustFile {
    /// Prepares a command for the credentials that its proxy adds.
    pub fn add_credential_variables(&self, env: &mut Environment, proxy: &Proxy, folders: &Folders) -> io::Result<()> {
        for name in proxy.credentials().variables() {
            env.entry(name.into()).or_insert(PLACEHOLDER.into());
        }
        if !proxy.credentials().need_certificates() {
            return Ok(());
        }

        let mut slot = lock(&self.0);
        let file = match slot.take() {
            Some(file) if file.path().exists() => file,
            _ => write_bundle(folders)?,
        };
        for name in TRUST_VARIABLES {
            env.insert(name.into(), file.path().into());
        }
        *slot = Some(file);
        Ok(())
    }
}

/// It takes the place of the files that the user's own variables name, so it has their authorities too.
fn write_bundle(folders: &Folders) -> io::Result<NamedTempFile> {
    let mut bundle = certificate_bundle()?;
    let mut own_files: Vec<_> = TRUST_VARIABLES.iter().filter_map(std::env::var_os).collect();
    own_files.sort_unstable();
    own_files.dedup();
    for path in own_files {
        bundle += &std::fs::read_to_string(path).unwrap_or_default();
        bundle.push('\n');
    }

    let mut file = tempfile::Builder::new().prefix("authorities-").suffix(".pem").tempfile_in(shared_cache(folders))?;
    file.write_all(bundle.as_bytes())?;
    Ok(file)
}
