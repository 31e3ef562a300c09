//! An agent's request to do something by itself. It is judged as the call of toolrack's that would do the same.

use std::path::{Path, PathBuf};

use agent_client_protocol::v1::schema::{
    PermissionOptionKind, RequestPermissionRequest, ToolCallUpdateFields, ToolKind,
};
use serde_json::{Value, json};
use toolrack_api::fs::Access;
use toolrack_api::{Call, Result};

use super::callbacks::Callbacks;

const PATH_KEYS: [&str; 8] = ["path", "file_path", "source", "destination", "from", "to", "old_path", "new_path"];

impl Callbacks {
    /// None if the request does not say enough.
    fn equivalent_calls(&self, asked: &ToolCallUpdateFields) -> Result<Vec<(&'static str, Value)>> {
        let input = asked.raw_input.clone().unwrap_or_default();
        let diffs = json!(asked.content);
        let named =
            diffs.as_array().into_iter().flatten().map(|diff| &diff["path"]).chain(PATH_KEYS.map(|key| &input[key]));
        let mut paths: Vec<_> = asked.locations.iter().flatten().map(|location| location.path.clone()).collect();
        paths.extend(named.filter_map(Value::as_str).map(Into::into));
        paths.sort_unstable();
        paths.dedup();
        let on_paths = |tool, access, mut args: Value| {
            let call = |path: &PathBuf| {
                args["path"] = self.place(path, access)?.path().to_string_lossy().into();
                Ok((tool, args.clone()))
            };
            paths.iter().map(call).collect()
        };
        let cwd = self.cwd.to_string_lossy();
        match (asked.kind, &input["command"]) {
            (Some(ToolKind::Read | ToolKind::Search), _) => on_paths("read", Access::Read, json!({})),
            (Some(ToolKind::Edit | ToolKind::Delete | ToolKind::Move), _) => {
                on_paths("write", Access::Write, json!({ "content": "" }))
            }
            (Some(ToolKind::Execute), Value::String(text)) => {
                Ok(vec![(toolrack_api::USUAL_SHELL, json!({ "command": text, "cwd": cwd }))])
            }
            (Some(ToolKind::Execute), Value::Array(words)) => Ok(words
                .split_first()
                .map(|(program, args)| ("run_process", json!({ "command": program, "args": args, "cwd": cwd })))
                .into_iter()
                .collect()),
            (Some(ToolKind::Fetch), _) if input["url"].is_string() => {
                Ok(vec![("web_fetch", json!({ "url": input["url"] }))])
            }
            _ => Ok(Vec::new()),
        }
    }

    async fn is_allowed(&self, asked: &ToolCallUpdateFields) -> bool {
        let title = asked.title.as_deref().unwrap_or("something that it does not name");
        let details =
            format!("Another agent wants to do this itself, with no sandbox: {title}\n{:#}", json!(asked.raw_input));
        let Ok(calls) = self.equivalent_calls(asked) else { return false };
        // Changing a folder changes all in it, which rules about those files would not see.
        let is_folder = |(tool, args): &(_, Value)| {
            *tool == "write" && args["path"].as_str().is_some_and(|path| Path::new(path).is_dir())
        };
        let is_unclear = calls.is_empty() || calls.iter().any(is_folder);
        for (tool, args) in calls {
            let details = format!("{details}\nIt is judged as {}", toolrack_agent::call_in_brief(tool, &args));
            if self.session.run(Call::new(tool, args).only_judged(details)).await.is_err() {
                return false;
            }
        }
        !is_unclear || self.session.approves("acp_spawn", "the gate cannot tell all that it would do", &details).await
    }

    /// A yes is only ever for once, so that the gate sees the next request too.
    pub async fn permit(&self, request: RequestPermissionRequest) -> Value {
        let wanted: &[_] = match self.is_allowed(&request.tool_call.fields).await {
            true => &[PermissionOptionKind::AllowOnce, PermissionOptionKind::RejectOnce],
            false => &[PermissionOptionKind::RejectOnce, PermissionOptionKind::RejectAlways],
        };
        match wanted.iter().find_map(|kind| request.options.iter().find(|option| option.kind == *kind)) {
            Some(option) => json!({ "outcome": { "outcome": "selected", "optionId": option.option_id } }),
            None => json!({ "outcome": { "outcome": "cancelled" } }),
        }
    }
}
