//! The `Network` domain.

use serde::{Deserialize, Serialize};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Enable {
    pub max_total_buffer_size: u32,
    pub max_post_data_size: u32,
}
command!(Enable, "Network.enable");

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct RequestWillBeSent {
    pub request_id: String,
    #[serde(rename = "type")]
    pub resource_type: String,
}

impl RequestWillBeSent {
    pub fn is_from_script(&self) -> bool {
        matches!(self.resource_type.as_str(), "XHR" | "Fetch")
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ResponseReceived {
    pub frame_id: String,
    #[serde(rename = "type")]
    pub resource_type: String,
    pub response: Response,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Response {
    pub url: String,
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
}
