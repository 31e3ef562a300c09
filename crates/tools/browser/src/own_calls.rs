//! Keeping the browser's own calls to its maker on this machine.
//!
//! No flag turns them all off, and each version has new ones. So the proxy lets a connection to the maker's domains
//! through only once a page has asked for that host.

use std::collections::HashSet;
use std::time::Duration;

use tokio::time::timeout;
use url::Url;

use crate::devtools::DevTools;

const MAKERS_DOMAINS: [&str; 13] = [
    "google.com",
    "googleapis.com",
    "gstatic.com",
    "googleusercontent.com",
    "googlezip.net",
    "gvt1.com",
    "gvt2.com",
    "chromium.org",
    "microsoft.com",
    "msn.com",
    "bing.com",
    "skype.com",
    UNUSED_DOMAIN,
];
const UNUSED_DOMAIN: &str = "toolrack.invalid";
/// Pages use the host for signing in too, so the browser's own use of it goes elsewhere.
pub(crate) const SIGN_IN_FLAG: &str = "--gaia-url=https://toolrack.invalid";
/// The news of a page's request can come a moment after its connection.
const NEWS_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_HOSTS: usize = 10_000;

/// Those of the maker's hosts that pages have asked for.
#[derive(Default)]
pub(crate) struct AskedHosts(HashSet<String>);

impl AskedHosts {
    pub fn add(&mut self, url: &str) {
        if let Ok(url) = Url::parse(url)
            && let Some(host) = url.host_str().map(|host| host.trim_end_matches('.'))
            && is_makers(host)
            && self.0.len() < MAX_HOSTS
        {
            self.0.insert(host.into());
        }
    }
}

fn is_makers(host: &str) -> bool {
    MAKERS_DOMAINS.iter().any(|domain| host == *domain || host.ends_with(&format!(".{domain}")))
}

/// Whether a connection to `host` is a page's. Without `devtools`, no page is open yet.
pub(crate) async fn is_for_a_page(host: &str, devtools: Option<&DevTools>) -> bool {
    if !is_makers(host) {
        return true;
    }
    let Some(devtools) = devtools else { return false };
    let asked = devtools.wait_until(|state| state.asked_hosts.0.contains(host));
    matches!(timeout(NEWS_TIMEOUT, asked).await, Ok(Ok(())))
}
