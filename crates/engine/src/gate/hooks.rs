//! The user's commands around a call. One before it can only deny; one after it adds to the result.

use std::time::Duration;

use serde_json::{Value, json};
use toolrack_api::{Reply, clip, envelope};
use toolrack_exec::{Command, CommandGrants, Finished, GrantedHelper, Keep, Trust};
use toolrack_types::{Result, bail};

use super::judging::Judged;
use super::{GateCall, add_note};
use crate::selection::Selection;

/// Of each of a hook's two streams.
const MAX_OUTPUT_BYTES: usize = 4000;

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

struct Outcome {
    output: String,
    /// How it failed, if it did.
    failure: Option<String>,
}

impl From<Finished> for Outcome {
    fn from(finished: Finished) -> Self {
        let mut parts = Vec::new();
        for (bytes, is_cut) in [(finished.stdout, finished.is_stdout_cut), (finished.stderr, finished.is_stderr_cut)] {
            let text = format!("{}{}", String::from_utf8_lossy(&bytes).trim(), if is_cut { "…" } else { "" });
            if !text.is_empty() {
                parts.push(text);
            }
        }
        let failure = match finished.exit_code {
            Some(0) => None,
            Some(code) => Some(format!("exited with {code}")),
            None => Some("was ended".into()),
        };
        Self { output: parts.join("\n"), failure }
    }
}

impl GateCall {
    pub(super) async fn before_hooks(&self, judged: &Judged) -> Result<()> {
        for hook in self.settings.before_hooks.iter().filter(|hook| self.is_for_call(hook, judged)) {
            let input = self.hook_input("before", judged);
            let Some(outcome) = self.cancel.token().run_until_cancelled(self.run_hook(hook, &input)).await else {
                bail!(Cancelled, "the call was cancelled");
            };
            if let Some(failure) = outcome.failure {
                let separator = if outcome.output.is_empty() { "" } else { ": " };
                bail!(Denied, "the hook `{}` {failure}{separator}{}", clip(&hook.shown, 80), outcome.output);
            }
        }
        Ok(())
    }

    /// The call has happened, so a hook that fails is only reported.
    pub(super) async fn after_hooks(&self, judged: &Judged, result: &mut Result<Reply>) {
        for hook in self.settings.after_hooks.iter().filter(|hook| self.is_for_call(hook, judged)) {
            let mut input = self.hook_input("after", judged);
            input["result"] = envelope(result);
            self.settings.snapshot.secrets.json(&mut input["result"]);
            // The call's own signal has also fired if it only ran out of time.
            let Some(outcome) = self.session.ended.run_until_cancelled(self.run_hook(hook, &input)).await else {
                return;
            };
            let note = match outcome.failure {
                Some(failure) => format!("the hook `{}` {failure}. {}", clip(&hook.shown, 80), outcome.output),
                None if outcome.output.is_empty() => continue,
                None => format!("hook: {}", outcome.output),
            };
            add_note(result, note.trim_end());
        }
    }

    /// A hook for a tool is also for its actions.
    fn is_for_call(&self, hook: &Hook, judged: &Judged) -> bool {
        let Some(tools) = &hook.tools else { return true };
        let mut via = judged.intent.via.iter().filter_map(|name| self.session.engine.registry.built_in(name));
        tools.has(&judged.entry) || via.any(|entry| tools.has(entry))
    }

    fn hook_input(&self, event: &str, judged: &Judged) -> Value {
        let intent = &judged.intent;
        json!({
            "event": event,
            "tool": intent.tool,
            "arguments": judged.arguments,
            "effects": intent.effects,
            "tier": intent.tier,
            "paths": intent.paths.iter().map(|path| &path.shown).collect::<Vec<_>>(),
            "workspace": self.session.engine.roots.base().display().to_string(),
            "channel": self.session.caller.channel(),
        })
    }

    async fn run_hook(&self, hook: &Hook, input: &Value) -> Outcome {
        let settings_folder = &self.settings.snapshot.folder;
        let mut program = hook.command.first().cloned().unwrap_or_default();
        // In the workspace, a model could replace the program.
        if program.contains(std::path::is_separator) {
            program = settings_folder.join(program).display().to_string();
        }
        let cwd = self.session.engine.roots.workspace.as_ref().unwrap_or(settings_folder);
        let mut command = Command::new(&program, hook.command.iter().skip(1), cwd);
        command.stdin = Some(format!("{input}\n").into());
        command.keep = Keep::Exact(MAX_OUTPUT_BYTES);

        let helper = GrantedHelper { programs: vec![program], trust: Trust::Full, is_offline: false };
        let grants = CommandGrants { commands: Vec::new(), helpers: vec![helper], may_start: true };
        let commands = grants.into_commands(self.session.processes.clone(), self.settings.conditions());
        match tokio::time::timeout(hook.timeout, commands.output(command)).await {
            Ok(Ok(finished)) => finished.into(),
            Ok(Err(error)) => Outcome { output: error.message, failure: Some("could not run".into()) },
            Err(_) => Outcome { output: String::new(), failure: Some(format!("did not finish in {:?}", hook.timeout)) },
        }
    }
}
