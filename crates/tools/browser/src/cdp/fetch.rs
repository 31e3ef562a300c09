//! The `Fetch` domain, which holds a request until it is told to go on.

use serde::{Deserialize, Serialize};

use super::network::Request;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Enable {
    pub patterns: Vec<Pattern>,
}
command!(Enable, "Fetch.enable");

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Pattern {
    pub url_pattern: String,
}

#[derive(Serialize)]
pub(crate) struct Header {
    pub name: String,
    pub value: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ContinueRequest {
    pub request_id: String,
    /// They replace all of its own, and do not follow a redirect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub headers: Option<Vec<Header>>,
}
command!(ContinueRequest, "Fetch.continueRequest");

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct RequestPaused {
    pub request_id: String,
    pub request: Request,
    pub frame_id: String,
    pub resource_type: String,
}
