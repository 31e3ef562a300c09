//! The `Browser` domain: downloads.

use serde::{Deserialize, Serialize};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SetDownloadBehavior<'a> {
    pub behavior: &'a str,
    pub download_path: &'a str,
    pub events_enabled: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub browser_context_id: Option<String>,
}
command!(SetDownloadBehavior<'_>, "Browser.setDownloadBehavior");

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CancelDownload<'a> {
    pub guid: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub browser_context_id: Option<&'a str>,
}
command!(CancelDownload<'_>, "Browser.cancelDownload");

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct DownloadWillBegin {
    pub guid: String,
    pub suggested_filename: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct DownloadProgress {
    pub guid: String,
    /// `inProgress`, `completed` or `canceled`.
    pub state: String,
    pub received_bytes: f64,
    pub total_bytes: f64,
    pub file_path: Option<String>,
}

/// The answer to `GET /json/version` on a browser's DevTools port.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Version {
    pub web_socket_debugger_url: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Close {}
command!(Close, "Browser.close");
