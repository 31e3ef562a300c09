//! `undo`: taking back a change that a file tool made.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::fs::journal::Past;
use toolrack_api::{Context, Declaration, Expectation, Output, Plan, Result, SelfTest, Tool};

/// Each diff takes a rehearsal of the whole undo; further files are only named.
const MAX_PREVIEWED: usize = 10;

pub(super) struct Undo;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// Default: the workspace's latest change
    change_id: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Undone {
    files: Vec<String>,
    undone: String,
    /// Undoing this one makes the change again.
    change_id: Option<String>,
}

impl Output for Undone {
    fn text(&self) -> String {
        format!(
            "Undid {} ({}):\n{}",
            self.undone,
            super::outcome(self.change_id.as_ref(), false),
            self.files.join("\n")
        )
    }
}

impl Tool for Undo {
    type Args = Args;
    type Prepared = (Past, Vec<String>);
    type Output = Undone;

    fn declaration(&self) -> Declaration {
        super::writing("undo", "Take back a change made by a file tool, deletes too. Repeat it to go further back. Fails if a file has changed since.")
            .unlisted()
            .keywords("revert rollback roll back restore last previous")
            .self_test(|| {
                SelfTest::new(json!({}), Expectation::File("a.txt", "before"))
                    .given("a.txt", "before")
                    .after("write", json!({ "path": "a.txt", "content": "after" }))
            })
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Self::Prepared>> {
        cx.with_files(move |files| {
            let past = files.past_change(args.change_id.as_deref().filter(|id| !id.is_empty()))?;
            let places = past.places(files);
            Ok(Plan::new((past, places.iter().map(ToString::to_string).collect())).writes(places))
        })
        .await
    }

    fn preview(&self, (past, _): &Self::Prepared, cx: &Context) -> Result<Option<String>> {
        let diff =
            |place| cx.files().rehearse(|changes| super::diff_of(place, changes, |changes| changes.revert(past)));
        let places = past.places(cx.files());
        let diffs = places.iter().take(MAX_PREVIEWED).map(diff).collect::<Result<String>>()?;
        let others: String = places.iter().skip(MAX_PREVIEWED).map(|place| format!("{place}\n")).collect();
        Ok(Some(format!("Undo {}\n{diffs}{others}", past.id())))
    }

    async fn run(&self, (past, files): Self::Prepared, cx: &Context) -> Result<Undone> {
        let undone = past.id();
        let ((), change_id) = cx.with_files(move |files| files.change(|changes| changes.revert(&past))).await?;
        Ok(Undone { files, undone, change_id })
    }
}
