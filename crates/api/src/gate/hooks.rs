//! The user's commands around a call. One before it can only deny; one after it adds to the result.

use std::time::Duration;

use serde_json::{Value, json};
use toolrack_exec::{Command, Keep, Trust};
use toolrack_policy::Intent;

use super::GateCall;
use crate::selection::Selection;
use crate::{Context, Reply, Result, bail, clip, envelope, error};

const MAX_SAID_BYTES: usize = 8000;

/// One `[[hooks.before]]` or `[[hooks.after]]`.
pub(crate) struct Hook {
    /// A program and its arguments.
    pub command: Vec<String>,
    /// As the settings spell it.
    pub shown: String,
    /// Otherwise all.
    pub tools: Option<Selection>,
    pub timeout: Duration,
}

impl Hook {
    /// A hook for a multiplexer is also for its actions.
    fn is_for(&self, cx: &Context, intent: &Intent) -> bool {
        let via = intent.via.iter().filter_map(|name| cx.session.rack.registry.built_in(name));
        self.tools.as_ref().is_none_or(|tools| via.chain([&cx.entry]).any(|entry| tools.has(entry)))
    }

    /// What it printed, and how it failed if it did.
    async fn run(&self, cx: &Context, input: &Value) -> (String, Option<String>) {
        let mut words = self.command.iter();
        let program = words.next().cloned().unwrap_or_default();
        // In the workspace, a model could replace the program.
        let program = if program.contains(std::path::is_separator) {
            cx.settings.folder.join(program).display().to_string()
        } else {
            program
        };
        let roots = cx.scope().roots();
        let command = Command {
            stdin: Some(format!("{input}\n").into()),
            keep: Keep::Exact(MAX_SAID_BYTES / 2),
            ..Command::new(program, words, roots.workspace.as_ref().unwrap_or(&cx.settings.folder), Trust::Full)
        };
        match tokio::time::timeout(self.timeout, cx.run_helper(command)).await {
            Ok(Ok((code, outputs))) => {
                let text = |(bytes, is_cut): &(Vec<u8>, bool)| {
                    format!("{}{}", String::from_utf8_lossy(bytes).trim(), if *is_cut { "…" } else { "" })
                };
                let said = outputs.iter().map(text).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n");
                (said, (code != Some(0)).then(|| code.map_or("was ended".into(), |code| format!("exited with {code}"))))
            }
            Ok(Err(error)) => (error.message, Some("could not run".into())),
            Err(_) => (String::new(), Some(format!("did not finish in {:?}", self.timeout))),
        }
    }
}

impl GateCall {
    fn hook_input(&self, event: &str, intent: &Intent, arguments: &Value) -> Value {
        json!({
            "event": event,
            "tool": intent.tool,
            "arguments": arguments,
            "effects": intent.effects,
            "tier": intent.tier,
            "paths": intent.paths.iter().map(|path| &path.shown).collect::<Vec<_>>(),
            "workspace": self.session.rack.roots.base().display().to_string(),
            "channel": self.session.channel,
        })
    }

    pub(super) async fn before_hooks(&self, cx: &Context, intent: &Intent, arguments: &Value) -> Result<()> {
        for hook in self.settings.before_hooks.iter().filter(|hook| hook.is_for(cx, intent)) {
            let input = self.hook_input("before", intent, arguments);
            let outcome = self.cancel.token().run_until_cancelled(hook.run(cx, &input)).await;
            if let (said, Some(failure)) = outcome.ok_or_else(|| error!(Cancelled, "the call was cancelled"))? {
                let said = if said.is_empty() { said } else { format!(": {said}") };
                bail!(Denied, "the hook `{}` {failure}{said}", clip(&hook.shown, 80));
            }
        }
        Ok(())
    }

    /// The call has happened, so a hook that fails is only reported.
    pub(super) async fn after_hooks(
        &self,
        cx: &Context,
        intent: &Intent,
        arguments: &Value,
        result: &mut Result<Reply>,
    ) {
        for hook in self.settings.after_hooks.iter().filter(|hook| hook.is_for(cx, intent)) {
            let mut input = self.hook_input("after", intent, arguments);
            input["result"] = envelope(result);
            self.settings.secrets.json(&mut input["result"]);
            // The call's own signal has also fired if it only ran out of time.
            let note = match self.session.ended.run_until_cancelled(hook.run(cx, &input)).await {
                Some((said, Some(failure))) => format!("the hook `{}` {failure}. {said}", clip(&hook.shown, 80)),
                Some((said, None)) if !said.is_empty() => format!("hook: {said}"),
                _ => continue,
            };
            let text = result.as_mut().map_or_else(|error| &mut error.message, |reply| &mut reply.text);
            text.push_str(&format!("\n[{}]", note.trim_end()));
        }
    }
}
