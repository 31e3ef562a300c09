//! An agent's request to do something by itself. It is judged as the calls of toolrack's that would do the same.

use std::path::PathBuf;

use agent_client_protocol::v1::schema::{
    PermissionOptionKind, RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse,
    SelectedPermissionOutcome, ToolCallContent, ToolCallUpdateFields, ToolKind,
};
use serde_json::{Value, json};
use toolrack_agent::call_in_brief;
use toolrack_api::fs::Access;
use toolrack_api::{Call, Result, USUAL_SHELL};

use super::callbacks::Callbacks;

/// Where agents put paths in their own tools' arguments, for which the protocol gives no form.
const PATH_KEYS: [&str; 8] = ["path", "file_path", "source", "destination", "from", "to", "old_path", "new_path"];

/// The options that stand for a yes, the best first. It is only ever for once, so that the gate sees the next request.
const IF_ALLOWED: [PermissionOptionKind; 2] = [PermissionOptionKind::AllowOnce, PermissionOptionKind::RejectOnce];
const IF_DENIED: [PermissionOptionKind; 2] = [PermissionOptionKind::RejectOnce, PermissionOptionKind::RejectAlways];

/// A call that is only judged, and never run.
struct EquivalentCall {
    tool: &'static str,
    args: Value,
    /// Changing a folder changes all in it, which rules about those files would not see.
    changes_folder: bool,
}

impl EquivalentCall {
    fn new(tool: &'static str, args: Value) -> Self {
        Self { tool, args, changes_folder: false }
    }
}

impl Callbacks {
    pub async fn request_permission(&self, request: RequestPermissionRequest) -> RequestPermissionResponse {
        let is_allowed = self.is_allowed(&request.tool_call.fields).await;
        let acceptable_kinds = if is_allowed { IF_ALLOWED } else { IF_DENIED };

        for kind in acceptable_kinds {
            if let Some(option) = request.options.iter().find(|option| option.kind == kind) {
                let selected = SelectedPermissionOutcome::new(option.option_id.clone());
                return RequestPermissionResponse::new(RequestPermissionOutcome::Selected(selected));
            }
        }
        RequestPermissionResponse::new(RequestPermissionOutcome::Cancelled)
    }

    async fn is_allowed(&self, action: &ToolCallUpdateFields) -> bool {
        let Ok(calls) = self.equivalent_calls(action) else { return false };
        let is_unclear = calls.is_empty() || calls.iter().any(|call| call.changes_folder);

        let title = action.title.as_deref().unwrap_or("something that it does not name");
        let input = json!(action.raw_input);
        let details = format!("Another agent wants to do this itself, with no sandbox: {title}\n{input:#}");

        for EquivalentCall { tool, args, .. } in calls {
            let details = format!("{details}\nIt is judged as {}", call_in_brief(tool, &args));
            let verdict = self.session.run(Call::new(tool, args).only_judged(details)).await;
            if verdict.is_err() {
                return false;
            }
        }

        if is_unclear {
            return self.session.approves("acp_spawn", "the gate cannot tell all that it would do", &details).await;
        }
        true
    }

    /// Empty if the request does not say enough. Fails if it names a path that the agent may not reach.
    fn equivalent_calls(&self, action: &ToolCallUpdateFields) -> Result<Vec<EquivalentCall>> {
        let call = match action.kind {
            Some(ToolKind::Read | ToolKind::Search) => return self.read_calls(action),
            Some(ToolKind::Edit | ToolKind::Delete | ToolKind::Move) => return self.write_calls(action),
            Some(ToolKind::Execute) => self.command_call(action),
            Some(ToolKind::Fetch) => fetch_call(action),
            _ => None,
        };
        match call {
            Some(call) => Ok(vec![call]),
            None => Ok(Vec::new()),
        }
    }

    fn read_calls(&self, action: &ToolCallUpdateFields) -> Result<Vec<EquivalentCall>> {
        let mut calls = Vec::new();
        for path in named_paths(action) {
            let place = self.resolve(&path, Access::Read)?;
            calls.push(EquivalentCall::new("read", json!({ "path": place.path().to_string_lossy() })));
        }
        Ok(calls)
    }

    fn write_calls(&self, action: &ToolCallUpdateFields) -> Result<Vec<EquivalentCall>> {
        let mut calls = Vec::new();
        for path in named_paths(action) {
            let place = self.resolve(&path, Access::Write)?;
            let args = json!({ "content": "", "path": place.path().to_string_lossy() });
            calls.push(EquivalentCall { tool: "write", args, changes_folder: place.path().is_dir() });
        }
        Ok(calls)
    }

    /// Agents give a command as shell text, or as a program and its arguments.
    fn command_call(&self, action: &ToolCallUpdateFields) -> Option<EquivalentCall> {
        let cwd = self.cwd.to_string_lossy();
        match argument(action, "command")? {
            Value::String(text) => Some(EquivalentCall::new(USUAL_SHELL, json!({ "command": text, "cwd": cwd }))),
            Value::Array(words) => {
                let (program, args) = words.split_first()?;
                Some(EquivalentCall::new("run_process", json!({ "command": program, "args": args, "cwd": cwd })))
            }
            _ => None,
        }
    }
}

fn fetch_call(action: &ToolCallUpdateFields) -> Option<EquivalentCall> {
    let url = argument(action, "url")?.as_str()?;
    Some(EquivalentCall::new("web_fetch", json!({ "url": url })))
}

/// One of the arguments of the agent's own tool.
fn argument<'a>(action: &'a ToolCallUpdateFields, key: &str) -> Option<&'a Value> {
    action.raw_input.as_ref()?.get(key)
}

/// Every path in the action's locations, diffs and arguments, once each.
fn named_paths(action: &ToolCallUpdateFields) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for location in action.locations.as_deref().unwrap_or_default() {
        paths.push(location.path.clone());
    }
    for content in action.content.as_deref().unwrap_or_default() {
        if let ToolCallContent::Diff(diff) = content {
            paths.push(diff.path.clone());
        }
    }
    for key in PATH_KEYS {
        if let Some(Value::String(path)) = argument(action, key) {
            paths.push(path.into());
        }
    }

    paths.sort_unstable();
    paths.dedup();
    paths
}
