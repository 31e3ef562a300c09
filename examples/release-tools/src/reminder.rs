//! Middleware that adds a note to the built-in `edit`.

use toolrack::{CallInfo, Context, Middleware, Note, Reply, Result};

use crate::Settings;

pub struct Reminder;

impl Middleware for Reminder {
    async fn after(&self, call: &CallInfo, _: &Result<Reply>, cx: &Context) -> Vec<Note> {
        let changelog = &cx.settings::<Settings>().changelog;
        let changed_other_file = call.changed_paths.iter().any(|place| !place.path().ends_with(changelog));
        if call.tool == "edit" && changed_other_file {
            return vec![Note::new(format!("mention this change in {changelog}"))];
        }
        Vec::new()
    }
}
