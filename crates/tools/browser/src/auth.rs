//! HTTP authentication: a tab adds an auth profile's header to the requests that the profile is for.

use toolrack_api::net::{AuthProfile, Request, parse_url};
use toolrack_api::{Context, Result};

use crate::cdp::fetch::{self, ContinueRequest, Header, Pattern, RequestPaused};
use crate::page::Page;
use crate::tab::Tab;

#[derive(Clone)]
pub(crate) struct Credential {
    name: String,
    profile: AuthProfile,
    /// The call that brought it is still loading its page.
    pub is_arriving: bool,
}

impl Credential {
    /// Fails unless the profile has its secret, and is for `url`.
    pub fn new(name: &str, url: &str, cx: &Context) -> Result<Self> {
        let credential = Self { name: name.into(), profile: cx.auth_profile(name)?.clone(), is_arriving: true };
        credential.check(url)?;
        Ok(credential)
    }

    fn check(&self, url: &str) -> Result<()> {
        Request::new(parse_url(url)?).auth(&self.name, &self.profile)?;
        Ok(())
    }
}

impl Page<'_> {
    pub async fn use_credential(&self, credential: &Credential) -> Result<()> {
        self.update_tab(|tab| tab.credential = Some(credential.clone()));
        let mut patterns = Vec::new();
        for prefix in &credential.profile.url_prefixes {
            patterns.push(Pattern { url_pattern: format!("{}/*", parse_url(prefix)?.origin().ascii_serialization()) });
        }
        self.devtools().call(&self.session, fetch::Enable { patterns }).await?;
        Ok(())
    }
}

/// Lets a held request go on, with the header if it is to have it.
pub(crate) fn release(tab: Option<&Tab>, held: RequestPaused) -> ContinueRequest {
    let headers = tab.and_then(|tab| headers_with_credential(tab, &held));
    ContinueRequest { request_id: held.request_id, headers }
}

fn headers_with_credential(tab: &Tab, held: &RequestPaused) -> Option<Vec<Header>> {
    let credential = tab.credential.as_ref()?;
    credential.check(&held.request.url).ok()?;
    // Another site in this tab must not act with the person's rights.
    let is_asked_for = credential.is_arriving && held.frame_id == tab.target_id && is_navigation(held);
    if !is_asked_for && credential.check(&tab.url).is_err() {
        return None;
    }

    let (name, value) = credential.profile.header()?;
    let mut headers = vec![Header { name: name.into(), value }];
    for (other, value) in &held.request.headers {
        if !other.eq_ignore_ascii_case(name) {
            headers.push(Header { name: other.clone(), value: value.clone() });
        }
    }
    Some(headers)
}

fn is_navigation(held: &RequestPaused) -> bool {
    held.resource_type == "Document" && held.request.method == "GET"
}
