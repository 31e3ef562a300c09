//! The `Page` domain.

use serde::{Deserialize, Serialize};

#[derive(Serialize)]
pub(crate) struct Enable {}
command!(Enable, "Page.enable");

#[derive(Serialize)]
pub(crate) struct BringToFront {}
command!(BringToFront, "Page.bringToFront");

#[derive(Serialize)]
pub(crate) struct GetFrameTree {}
command!(GetFrameTree, "Page.getFrameTree");

#[derive(Serialize)]
pub(crate) struct StopLoading {}
command!(StopLoading, "Page.stopLoading");

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SetInterceptFileChooserDialog {
    pub enabled: bool,
}
command!(SetInterceptFileChooserDialog, "Page.setInterceptFileChooserDialog");

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct HandleJavaScriptDialog {
    pub accept: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt_text: Option<String>,
}
command!(HandleJavaScriptDialog, "Page.handleJavaScriptDialog");

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Navigate<'a> {
    pub url: &'a str,
}
command!(Navigate<'_>, "Page.navigate", Navigation);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Navigation {
    /// Such as `net::ERR_ABORTED`.
    pub error_text: Option<String>,
    pub is_download: bool,
}

#[derive(Serialize)]
pub(crate) struct GetNavigationHistory {}
command!(GetNavigationHistory, "Page.getNavigationHistory", NavigationHistory);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct NavigationHistory {
    current_index: i64,
    entries: Vec<NavigationEntry>,
}

impl NavigationHistory {
    /// The entry that is `steps` after the current one.
    pub fn entry(&self, steps: i64) -> Option<&NavigationEntry> {
        self.entries.get(usize::try_from(self.current_index + steps).ok()?)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct NavigationEntry {
    pub id: Option<i64>,
    pub url: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct NavigateToHistoryEntry {
    pub entry_id: Option<i64>,
}
command!(NavigateToHistoryEntry, "Page.navigateToHistoryEntry");

#[derive(Serialize)]
pub(crate) struct GetLayoutMetrics {}
command!(GetLayoutMetrics, "Page.getLayoutMetrics", LayoutMetrics);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct LayoutMetrics {
    pub css_layout_viewport: LayoutViewport,
    pub css_content_size: ContentSize,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct LayoutViewport {
    /// How far the page is scrolled.
    pub page_x: f64,
    pub page_y: f64,
    pub client_width: Option<f64>,
    pub client_height: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ContentSize {
    pub width: Option<f64>,
    pub height: Option<f64>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CaptureScreenshot<'a> {
    pub format: &'a str,
    pub optimize_for_speed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clip: Option<Clip>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capture_beyond_viewport: Option<bool>,
}
command!(CaptureScreenshot<'_>, "Page.captureScreenshot", Screenshot);

#[derive(Clone, Copy, Serialize)]
pub(crate) struct Clip {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
    pub scale: f64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Screenshot {
    /// In base64.
    pub data: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Reload {
    pub ignore_cache: bool,
}
command!(Reload, "Page.reload");

// Events

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct FrameRequestedNavigation {
    pub frame_id: String,
    /// Where it opens, such as `currentTab` or `newTab`.
    pub disposition: String,
}

/// Both `frameStartedLoading` and `frameStoppedLoading`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct FrameLoading {
    pub frame_id: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct NavigatedWithinDocument {
    pub frame_id: String,
    pub url: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct FrameNavigated {
    pub frame: Frame,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Frame {
    pub id: String,
    url: String,
    url_fragment: String,
    unreachable_url: Option<String>,
}

impl Frame {
    pub fn is_error_page(&self) -> bool {
        self.unreachable_url.is_some()
    }

    /// The URL as the address bar shows it. For an error page, that is the one that did not load.
    pub fn shown_url(&self) -> String {
        match &self.unreachable_url {
            Some(url) => url.clone(),
            None => format!("{}{}", self.url, self.url_fragment),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct FileChooserOpened {
    /// `selectSingle` or `selectMultiple`.
    pub mode: String,
    /// The file input.
    pub backend_node_id: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct JavascriptDialogOpening {
    /// `alert`, `confirm`, `prompt` or `beforeunload`.
    #[serde(rename = "type")]
    pub kind: String,
    pub message: String,
    pub default_prompt: String,
}
