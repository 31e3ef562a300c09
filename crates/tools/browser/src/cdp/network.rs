//! The `Network` domain.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub(crate) type Headers = BTreeMap<String, String>;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Enable {
    pub max_total_buffer_size: u32,
    pub max_resource_buffer_size: u32,
    pub max_post_data_size: u32,
}
command!(Enable, "Network.enable");

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct RequestWillBeSent {
    pub request_id: String,
    #[serde(rename = "type")]
    pub resource_type: String,
    pub request: Request,
    /// The answer to the request before it, which has the same id.
    pub redirect_response: Option<Response>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Request {
    pub url: String,
    pub method: String,
    pub headers: Headers,
    pub has_post_data: bool,
    pub post_data: Option<String>,
}

impl RequestWillBeSent {
    pub fn is_from_script(&self) -> bool {
        matches!(self.resource_type.as_str(), "XHR" | "Fetch")
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ResponseReceived {
    pub request_id: String,
    pub frame_id: String,
    #[serde(rename = "type")]
    pub resource_type: String,
    pub response: Response,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Response {
    pub headers: Headers,
    status: Option<serde_json::Number>,
}

impl Response {
    pub fn status(&self) -> Option<u64> {
        self.status.as_ref()?.as_u64()
    }
}

/// Both `loadingFinished` and `loadingFailed`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct LoadingEnded {
    pub request_id: String,
    /// Such as `net::ERR_FAILED`.
    pub error_text: Option<String>,
    pub canceled: bool,
    pub cors_error_status: Option<CorsError>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct CorsError {
    pub cors_error: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct WebSocketCreated {
    pub url: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct GetResponseBody<'a> {
    pub request_id: &'a str,
}
command!(GetResponseBody<'_>, "Network.getResponseBody", ResponseBody);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ResponseBody {
    pub body: String,
    pub base64_encoded: bool,
}

/// Both `requestWillBeSentExtraInfo` and `responseReceivedExtraInfo`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ExtraInfo {
    pub request_id: String,
    pub headers: Headers,
    pub status_code: Option<u64>,
}
