//! `undo`: taking back a change that a file tool made.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::fs::journal::Past;
use toolrack_api::{Context, Declaration, Expectation, Output, Plan, Result, SelfTest, Tool};

use super::common::{outcome, preview_diff, writing_tool};

/// Each diff takes a rehearsal of the whole undo; further files are only named.
const MAX_PREVIEWED_FILES: usize = 10;

pub(super) struct Undo;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// Default: the workspace's latest change
    change_id: Option<String>,
}

pub(super) struct PreparedUndo {
    change: Past,
    /// The paths that it touched, as results show them.
    paths: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Undone {
    /// The paths that were put back
    files: Vec<String>,
    /// The id of the change that was taken back
    undone: String,
    /// Undoing this one makes the change again
    change_id: Option<String>,
}

impl Output for Undone {
    fn text(&self) -> String {
        let outcome = outcome(self.change_id.as_deref(), false);
        format!("Undid {} ({outcome}):\n{}", self.undone, self.files.join("\n"))
    }
}

impl Tool for Undo {
    type Args = Args;
    type Prepared = PreparedUndo;
    type Output = Undone;

    fn declaration(&self) -> Declaration {
        let description = "Take back a change made by a file tool, deletes too. Repeat it to go further back. \
                           Fails if a file has changed since.";
        writing_tool("undo", description)
            .argument_alias("id", "change_id")
            .returns::<Undone>()
            .unlisted()
            .keywords("revert rollback roll back restore last previous")
            .self_test(|| {
                SelfTest::new(json!({}), Expectation::File("a.txt", "before"))
                    .given("a.txt", "before")
                    .after("write", json!({ "path": "a.txt", "content": "after" }))
            })
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<PreparedUndo>> {
        let change_id = args.change_id.filter(|id| !id.is_empty());
        cx.with_files(move |files| {
            let change = files.past_change(change_id.as_deref())?;
            let places = change.places(files);
            let paths = places.iter().map(ToString::to_string).collect();
            Ok(Plan::new(PreparedUndo { change, paths }).writes(places))
        })
        .await
    }

    fn preview(&self, prepared: &PreparedUndo, cx: &Context) -> Result<Option<String>> {
        let files = cx.files();
        let change = &prepared.change;

        let mut text = format!("Undo {}\n", change.id());
        for (index, place) in change.places(files).iter().enumerate() {
            if index < MAX_PREVIEWED_FILES {
                text += &files.rehearse(|changes| preview_diff(place, changes, |changes| changes.revert(change)))?;
            } else {
                text += &format!("{place}\n");
            }
        }
        Ok(Some(text))
    }

    async fn run(&self, prepared: PreparedUndo, cx: &Context) -> Result<Undone> {
        let PreparedUndo { change, paths } = prepared;
        cx.with_files(move |files| {
            let ((), change_id) = files.change(|changes| changes.revert(&change))?;
            Ok(Undone { files: paths, undone: change.id(), change_id })
        })
        .await
    }
}
