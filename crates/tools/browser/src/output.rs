//! The tool's result.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use toolrack_api::{Image, Output};

use crate::tab::is_http_error;

pub(crate) const MAX_TITLE_BYTES: usize = 200;
pub(crate) const MAX_URL_BYTES: usize = 500;

/// What an action found or did.
#[derive(Serialize, JsonSchema)]
pub(crate) struct BrowserOutput {
    #[serde(flatten)]
    data: ActionData,
    /// What happened since the last result, such as a download or a blocked request. Absent if no browser runs
    #[serde(skip_serializing_if = "Option::is_none")]
    events: Option<Vec<String>>,
    #[serde(skip)]
    text: String,
    #[serde(skip)]
    image: Option<Image>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum ActionData {
    /// From start
    Started {
        /// Always true
        started: bool,
    },
    /// From stop
    Stopped {
        /// Always true
        stopped: bool,
    },
    /// From list_tabs, and from stop if no browser runs
    Tabs {
        /// The open tabs, oldest first
        tabs: Vec<ListedTab>,
    },
    /// From snapshot
    Snapshot {
        #[serde(flatten)]
        page: PageInfo,
        /// A line for each control, heading and run of text
        snapshot: String,
        /// Whether more lines follow
        truncated: bool,
        /// The offset at which they start
        next_offset: Option<usize>,
    },
    /// From screenshot
    Screenshot {
        #[serde(flatten)]
        page: PageInfo,
        /// Where the picture is saved
        path: String,
    },
    /// From evaluate
    Evaluated {
        /// The script's result
        value: Value,
    },
    /// From console
    Console {
        /// What was logged since the last time
        messages: Vec<String>,
    },
    /// From network
    Network {
        /// A line for each request, oldest first. With text, the last few have their headers and bodies
        requests: Vec<String>,
    },
    /// From close_tab
    Closed {
        /// The tab that was closed
        tab_id: String,
    },
    /// From an action on the page
    Acted {
        #[serde(flatten)]
        page: PageInfo,
        /// The snapshot's lines that are new (+), changed (~) or gone (-)
        changes: Vec<String>,
    },
    /// From every other action: where the tab is afterwards
    Page(PageInfo),
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct PageInfo {
    /// Such as t1
    pub tab_id: String,
    /// The page's title
    pub title: String,
    /// The page's address
    pub url: String,
    /// The HTTP status of its document
    pub status: Option<u64>,
}

impl PageInfo {
    /// Such as `t1 "Shop" https://example.com/`.
    pub fn heading(&self) -> String {
        let mut heading = format!("{} {:?} {}", self.tab_id, self.title, self.url);
        if let Some(status) = self.status
            && is_http_error(status)
        {
            heading.push_str(&format!(" (HTTP {status})"));
        }
        heading
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct ListedTab {
    /// Such as t1
    pub tab_id: String,
    /// The page's title
    pub title: Option<String>,
    /// The page's address
    pub url: String,
    /// Whether an action without tab_id goes to this tab
    pub current: bool,
}

impl ListedTab {
    fn line(&self) -> String {
        let mark = if self.current { " (current)" } else { "" };
        let quoted_title = Value::from(self.title.as_deref());
        format!("{}{mark} {quoted_title} {}", self.tab_id, self.url)
    }
}

impl BrowserOutput {
    pub fn new(text: impl Into<String>, data: ActionData) -> Self {
        Self { data, events: None, text: text.into(), image: None }
    }

    pub fn of_tabs(tabs: Vec<ListedTab>) -> Self {
        if tabs.is_empty() {
            return Self::new("No tab is open.", ActionData::Tabs { tabs });
        }
        let lines: Vec<String> = tabs.iter().map(ListedTab::line).collect();
        Self::new(lines.join("\n").trim_end(), ActionData::Tabs { tabs })
    }

    pub fn with_image(mut self, image: Image) -> Self {
        self.image = Some(image);
        self
    }

    pub fn with_events(mut self, events: Vec<String>) -> Self {
        for event in &events {
            self.add_line(&format!("[{event}]"));
        }
        self.events = Some(events);
        self
    }

    pub fn add_line(&mut self, line: &str) {
        self.text.push('\n');
        self.text.push_str(line);
    }
}

impl Output for BrowserOutput {
    fn text(&self) -> String {
        self.text.clone()
    }

    fn images(&self) -> Vec<Image> {
        self.image.as_slice().to_vec()
    }
}
