//! The cookies that the redirects of one request have set. A site may redirect for ever until it gets them back.
//!
//! They end with that request.

use reqwest::header::{HeaderValue, SET_COOKIE};
use url::Url;

use crate::Response;

const MAX_COOKIES: usize = 50;

#[derive(Clone)]
struct Cookie {
    name: String,
    value: String,
    host: String,
    /// It also goes to the hosts below `host`.
    is_for_domain: bool,
    needs_https: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Cookies(Vec<Cookie>);

fn is_below(host: &str, domain: &str) -> bool {
    host.strip_suffix(domain).is_some_and(|start| start.ends_with('.'))
}

impl Cookie {
    fn parse(header: &str, from: &Url) -> Option<Self> {
        let mut parts = header.split(';').map(str::trim);
        let (name, value) = parts.next()?.split_once('=')?;
        let host = from.host_str()?.to_owned();
        let mut cookie =
            Self { name: name.into(), value: value.into(), host, is_for_domain: false, needs_https: false };

        for attribute in parts.map(str::to_ascii_lowercase) {
            cookie.needs_https |= attribute == "secure";
            if let Some(domain) = attribute.strip_prefix("domain=").map(|domain| domain.trim_start_matches('.'))
                && from.domain().is_some_and(|own| own == domain || (is_below(own, domain) && domain.contains('.')))
            {
                (cookie.host, cookie.is_for_domain) = (domain.into(), true);
            }
        }
        Some(cookie)
    }

    fn goes_to(&self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default();
        (host == self.host || (self.is_for_domain && is_below(host, &self.host)))
            && (!self.needs_https || url.scheme() == "https")
    }
}

impl Cookies {
    pub fn take_from(&mut self, response: &Response) {
        for header in response.inner.headers().get_all(SET_COOKIE) {
            if let Some(cookie) = header.to_str().ok().and_then(|text| Cookie::parse(text, &response.url)) {
                self.0.retain(|old| old.name != cookie.name || old.host != cookie.host);
                self.0.push(cookie);
                self.0.truncate(MAX_COOKIES);
            }
        }
    }

    pub fn header_for(&self, url: &Url) -> Option<HeaderValue> {
        let sent = self.0.iter().filter(|cookie| cookie.goes_to(url));
        let pairs: Vec<String> = sent.map(|cookie| format!("{}={}", cookie.name, cookie.value)).collect();
        HeaderValue::try_from(pairs.join("; ")).ok().filter(|header| !header.is_empty())
    }
}
