//! What a page has logged.

use std::collections::VecDeque;
use std::time::Duration;

use serde_json::json;
use tokio::time::timeout;
use toolrack_api::clip;

use crate::cdp::runtime::ConsoleApiCalled;
use crate::output::{ActionData, BrowserOutput};
use crate::page::Page;
use crate::redact;
use crate::script::Handle;

const MAX_LINES: usize = 200;
const MAX_LINE_BYTES: usize = 1000;
const MAX_ARGUMENTS: usize = 20;
/// For printing the objects that were logged during one call.
const PRINTING_TIMEOUT: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(crate) struct Console {
    lines: VecDeque<Vec<Part>>,
}

struct Part {
    text: String,
    /// An object of which `text` shows only the first level.
    unprinted: Option<Handle>,
}

impl Console {
    pub fn add_text(&mut self, text: &str) {
        self.add(vec![Part { text: clip(text, MAX_LINE_BYTES).into_owned(), unprinted: None }]);
    }

    pub fn add_call(&mut self, session: &str, call: ConsoleApiCalled) {
        let mut parts = vec![Part { text: format!("{}:", call.level), unprinted: None }];
        for argument in call.args.into_iter().take(MAX_ARGUMENTS) {
            let text = clip(&argument.console_text(), MAX_LINE_BYTES).into_owned();
            // An error's text has its stack already.
            let object_id = if argument.subtype == "error" { None } else { argument.object_id };
            parts.push(Part {
                text,
                unprinted: object_id.map(|object_id| Handle { session: session.into(), object_id }),
            });
        }
        self.add(parts);
    }

    fn add(&mut self, line: Vec<Part>) {
        if self.lines.len() >= MAX_LINES {
            self.lines.pop_front();
        }
        self.lines.push_back(line);
    }

    fn unprinted(&self) -> Vec<Handle> {
        self.lines.iter().flatten().filter_map(|part| part.unprinted.clone()).collect()
    }

    /// Without `text`, its first level stays.
    fn set_printed(&mut self, object: &Handle, text: Option<&str>) {
        for part in self.lines.iter_mut().flatten() {
            let is_it = part.unprinted.take_if(|own| own.object_id == object.object_id).is_some();
            if is_it && let Some(text) = text {
                part.text = clip(text, MAX_LINE_BYTES).into_owned();
            }
        }
    }
}

impl Page<'_> {
    /// This is done after each action, since the objects change later, and go with their page.
    pub async fn print_logged_objects(&self) {
        let printing = async {
            for object in self.read_tab(|tab| tab.console.unprinted()) {
                if self.ensure_usable().is_err() {
                    return;
                }
                let printed = self.call_helper_on(&object, "printValue", json!([])).await.unwrap_or_default();
                self.update_tab(|tab| tab.console.set_printed(&object, printed.as_str()));
            }
        };
        let _ = timeout(PRINTING_TIMEOUT, printing).await;
    }

    pub async fn take_console(&self) -> BrowserOutput {
        self.print_logged_objects().await;
        let mut messages = Vec::new();
        self.update_tab(|tab| {
            for line in tab.console.lines.drain(..) {
                let parts: Vec<String> = line.into_iter().map(|part| part.text).collect();
                messages.push(clip(&redact::in_text(&parts.join(" ")), MAX_LINE_BYTES).into_owned());
            }
        });

        self.devtools().state().typed_passwords.hide_in(&mut messages);
        let text = if messages.is_empty() { "Nothing new was logged.".to_owned() } else { messages.join("\n") };
        BrowserOutput::new(text, ActionData::Console { messages })
    }
}
