//! `snapshot_capture`: several looks at the desktop in one call.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_api::{Context, Declaration, Expectation, Illustrated, Plan, Result, SelfTest, Tool, bail};

use crate::desktop::{self, Action, Region, perform};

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

impl Tool for SnapshotCapture {
    type Args = Args;
    type Prepared = Args;
    type Output = Illustrated;

    fn declaration(&self) -> Declaration {
        crate::declare(
            "snapshot_capture",
            "Capture a window, the screen or a region: its controls, and if asked its text and a picture.",
        )
        .self_test(|| {
            SelfTest::new(
                json!({ "target": "screen", "include_ax": false, "include_image": true }),
                Expectation::Says("saved as"),
            )
        })
    }

    async fn plan(&self, args: Args, _: &Context) -> Result<Plan<Args>> {
        if args.target == Target::Region && args.region.is_none() {
            bail!(InvalidArguments, "the target region needs region");
        }
        Ok(Plan::new(args))
    }

    async fn run(
        &self,
        Args { target, mut region, include_ax, include_vision, include_image }: Args,
        cx: &Context,
    ) -> Result<Illustrated> {
        let windows = perform(desktop::Args { action: Action::WindowList, ..Default::default() }, cx).await?;
        if windows.0.data["available"] == false {
            return Ok(windows);
        }
        let all =
            windows.0.data["windows"].as_array().filter(|_| target == Target::Window).cloned().unwrap_or_default();
        let focused = all.iter().find(|window| window["focused"] == true).or(all.last());
        region =
            focused.and_then(|window| Region::deserialize(window).ok()).or(region.filter(|_| target == Target::Region));
        let parts = [
            ("ax_tree", Action::AxTree, include_ax.or(Some(true))),
            ("vision", Action::Ocr, include_vision),
            ("image", Action::Screenshot, include_image),
        ];
        let mut whole = crate::says("", json!({ "region": region }));
        for (name, action, _) in parts.into_iter().filter(|(.., wanted)| *wanted == Some(true)) {
            // What one look lacks must not cost the others.
            match perform(desktop::Args { action, region, ..Default::default() }, cx).await {
                Ok(Illustrated(part, images)) => {
                    whole.0.text.push_str(&format!("[{name}]\n{}\n", part.text));
                    whole.0.data[name] = part.data;
                    whole.1.extend(images);
                }
                Err(error) => whole.0.text.push_str(&format!("[{name}] {error}\n")),
            }
        }
        Ok(whole)
    }
}
