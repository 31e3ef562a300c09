//! The result of `desktop`.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};
use toolrack_api::{Image, Output, clip};

use crate::geometry::Region;

const MAX_TITLE_BYTES: usize = 200;

/// What an action found or did.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum DesktopOutput {
    Performed(Performed),
    NoDesktop(NoDesktop),
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Performed {
    #[serde(flatten)]
    pub data: ActionData,
    /// True: there is a desktop
    available: bool,
    #[serde(skip)]
    text: String,
    #[serde(skip)]
    image: Option<Image>,
}

// Having no desktop is no fault of the call's, so it is a result and not an error.
#[derive(Serialize, JsonSchema)]
pub(crate) struct NoDesktop {
    /// False: there is no desktop to use
    available: bool,
    /// What is missing
    pub message: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum ActionData {
    /// From screenshot
    Picture {
        /// Where it is saved
        path: String,
        /// In pixels
        width: u32,
        /// In pixels
        height: u32,
    },
    /// From snapshot and ax_tree
    Snapshot {
        /// A line for each window, control and label
        snapshot: String,
    },
    /// From ocr
    Text {
        /// All the text that was found
        text: String,
        /// Each line of it, with its place
        lines: Vec<TextLine>,
    },
    /// From window_list
    Windows {
        /// The windows that are shown
        windows: Vec<ListedWindow>,
    },
    /// From an action that only acts
    Done {},
    /// From the macOS companion app, whose answer is passed on as it is
    Companion(Map<String, Value>),
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct TextLine {
    /// Its words
    pub text: String,
    /// Of its middle
    pub x: i64,
    /// Of its middle
    pub y: i64,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct ListedWindow {
    /// The window_id that focus_window takes
    pub id: u32,
    /// The window's title
    pub title: String,
    /// The application that it belongs to
    pub app: String,
    #[serde(flatten)]
    pub area: Region,
    /// Whether it has the keyboard's focus
    pub focused: bool,
}

impl ListedWindow {
    pub fn describe(&self) -> String {
        let title = clip(&self.title, MAX_TITLE_BYTES);
        let Region { x, y, width, height } = self.area;
        let mark = if self.focused { ", focused" } else { "" };
        format!("{} {title:?} ({}) at {x},{y}, {width} by {height}{mark}", self.id, self.app)
    }
}

impl DesktopOutput {
    pub fn new(text: impl Into<String>, data: ActionData) -> Self {
        Self::with_image(text, data, None)
    }

    pub fn with_image(text: impl Into<String>, data: ActionData, image: Option<Image>) -> Self {
        Self::Performed(Performed { data, available: true, text: text.into(), image })
    }

    pub fn no_desktop(reason: &str) -> Self {
        Self::NoDesktop(NoDesktop { available: false, message: format!("There is no desktop to use: {reason}.") })
    }
}

impl Output for DesktopOutput {
    fn text(&self) -> String {
        match self {
            Self::Performed(performed) => performed.text.clone(),
            Self::NoDesktop(no_desktop) => no_desktop.message.clone(),
        }
    }

    fn images(&self) -> Vec<Image> {
        match self {
            Self::Performed(performed) => performed.image.as_slice().to_vec(),
            Self::NoDesktop(_) => Vec::new(),
        }
    }
}
