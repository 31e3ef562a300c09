//! `snapshot_capture`: several looks at the desktop in one call.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::exec::Isolation;
use toolrack_api::{Context, Declaration, Expectation, Image, Output, Plan, Result, SelfTest, Tool, bail, ocr};

use crate::args::{self, Action};
use crate::companion;
use crate::desktop::perform;
use crate::geometry::Region;
use crate::output::{ActionData, DesktopOutput, NoDesktop};

pub(crate) struct SnapshotCapture;

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Target {
    Window,
    Screen,
    Region,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    /// window is the one that has the focus
    target: Target,
    region: Option<Region>,
    /// Default true
    include_ax: Option<bool>,
    /// Its text, by OCR
    include_vision: Option<bool>,
    include_image: Option<bool>,
}

/// What was captured.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum CaptureOutput {
    Captured(Box<Capture>),
    NoDesktop(NoDesktop),
}

#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct Capture {
    /// The part of the screen that was captured; null for all of it
    region: Option<Region>,
    /// True: there is a desktop
    available: bool,
    /// Its controls, as from desktop's ax_tree. Absent if not asked for, or if that failed
    #[serde(skip_serializing_if = "Option::is_none")]
    ax_tree: Option<DesktopOutput>,
    /// Its text, as from desktop's ocr. Absent if not asked for, or if that failed
    #[serde(skip_serializing_if = "Option::is_none")]
    vision: Option<DesktopOutput>,
    /// Its picture, as from desktop's screenshot. Absent if not asked for, or if that failed
    #[serde(skip_serializing_if = "Option::is_none")]
    image: Option<DesktopOutput>,
    #[serde(skip)]
    text: String,
    #[serde(skip)]
    images: Vec<Image>,
}

impl Output for CaptureOutput {
    fn text(&self) -> String {
        match self {
            Self::Captured(capture) => capture.text.clone(),
            Self::NoDesktop(no_desktop) => no_desktop.message.clone(),
        }
    }

    fn images(&self) -> Vec<Image> {
        match self {
            Self::Captured(capture) => capture.images.clone(),
            Self::NoDesktop(_) => Vec::new(),
        }
    }
}

impl Tool for SnapshotCapture {
    type Args = Args;
    type Prepared = Args;
    type Output = CaptureOutput;

    fn declaration(&self) -> Declaration {
        let description =
            "Capture a window, the screen or a region: its controls, and if asked its text and a picture.";
        crate::base_declaration("snapshot_capture", description).returns::<CaptureOutput>().self_test(|| {
            let args = json!({ "target": "screen", "include_ax": false, "include_image": true });
            SelfTest::new(args, Expectation::Says("saved as"))
        })
    }

    async fn plan(&self, args: Args, _: &Context) -> Result<Plan<Args>> {
        if args.target == Target::Region && args.region.is_none() {
            bail!(InvalidArguments, "the target region needs region");
        }
        Ok(Plan::new(args).starts_helper([ocr::PROGRAM], Isolation::ReadOnly))
    }

    async fn run(&self, args: Args, cx: &Context) -> Result<CaptureOutput> {
        // Whatever the target, this shows whether there is a desktop.
        let list_windows = args::Args { action: Action::WindowList, ..Default::default() };
        let window_list = match perform(list_windows, cx).await? {
            DesktopOutput::Performed(performed) => performed.data,
            DesktopOutput::NoDesktop(no_desktop) => return Ok(CaptureOutput::NoDesktop(no_desktop)),
        };
        let region = match args.target {
            Target::Window => focused_window_area(&window_list),
            Target::Screen => None,
            Target::Region => args.region,
        };

        let mut capture = Capture { region, available: true, ..Capture::default() };
        if args.include_ax.unwrap_or(true) {
            capture.ax_tree = capture.take_part("ax_tree", Action::AxTree, cx).await;
        }
        if args.include_vision.unwrap_or(false) {
            capture.vision = capture.take_part("vision", Action::Ocr, cx).await;
        }
        if args.include_image.unwrap_or(false) {
            capture.image = capture.take_part("image", Action::Screenshot, cx).await;
        }
        Ok(CaptureOutput::Captured(Box::new(capture)))
    }
}

impl Capture {
    /// Does `action` on the region, and adds its text and pictures. A failure is only noted, so the other parts go on.
    async fn take_part(&mut self, name: &str, action: Action, cx: &Context) -> Option<DesktopOutput> {
        let args = args::Args { action, region: self.region, ..Default::default() };
        match perform(args, cx).await {
            Ok(part) => {
                self.text.push_str(&format!("[{name}]\n{}\n", part.text()));
                self.images.extend(part.images());
                Some(part)
            }
            Err(error) => {
                self.text.push_str(&format!("[{name}] {error}\n"));
                None
            }
        }
    }
}

/// The area of the window that has the focus, or else of the last one.
fn focused_window_area(window_list: &ActionData) -> Option<Region> {
    match window_list {
        ActionData::Windows { windows } => {
            let window = windows.iter().find(|window| window.focused).or(windows.last())?;
            Some(window.area)
        }
        ActionData::Companion(answer) => {
            let windows = companion::windows_in(answer);
            let window = windows.iter().find(|window| window.focused).or(windows.last())?;
            window.area
        }
        _ => None,
    }
}
