//! One server as another client's settings have it, and its translation to `[mcp.servers.NAME]`.

use std::path::Path;
use std::slice;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::secrets::SecretReplacer;

/// The keys that the clients use. They differ on the types too, so each member stays JSON until it is read.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ClientServer {
    command: Value,
    args: Value,
    env: Option<Value>,
    environment: Option<Value>,
    cwd: Option<Value>,
    url: Option<Value>,
    server_url: Option<Value>,
    http_url: Option<Value>,
    headers: Option<Value>,
    #[serde(rename = "type")]
    kind: Option<Value>,
    transport: Option<Value>,
    disabled: Value,
    enabled: Value,
    disabled_tools: Value,
    exclude_tools: Value,
    /// The members that toolrack has no setting for.
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

/// One `[mcp.servers.NAME]`. The maps keep the order in which the client had them.
#[derive(Default, Serialize)]
pub(super) struct ServerTable {
    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: Map<String, Value>,
    pub cwd: Option<String>,
    url: Option<String>,
    headers: Map<String, Value>,
    enabled: Option<bool>,
}

impl ClientServer {
    /// Anything but an object has no members.
    pub fn parse(json: &Value) -> Self {
        Self::deserialize(json).unwrap_or_default()
    }

    /// The server in toolrack's terms, under `name`. The error says why it is skipped.
    pub fn translate(&self, name: &str, secrets: &mut SecretReplacer) -> Result<ServerTable, &'static str> {
        let transport = self.kind.as_ref().or(self.transport.as_ref());
        if transport.is_some_and(|transport| transport == "sse") {
            return Err("it uses the old SSE transport; give its Streamable HTTP address");
        }

        let mut table = ServerTable::default();
        if self.disabled == true || self.enabled == false {
            table.enabled = Some(false);
        }

        // OpenCode lists the program with its arguments.
        let mut words = as_list(&self.command).iter().chain(as_list(&self.args));
        if let Some(Value::String(program)) = words.next() {
            if self.is_this_toolrack(program) {
                return Err("it is toolrack itself");
            }
            table.command = Some(secrets.replace_within(program));
            table.args = translate_args(words, name, secrets);
            table.env = translate_map(self.env.as_ref().or(self.environment.as_ref()), "", secrets);
            if let Some(cwd) = &self.cwd {
                table.cwd = Some(secrets.replace_within(&as_text(cwd)));
            }
            return Ok(table);
        }

        let Some(url) = self.url.as_ref().or(self.server_url.as_ref()).or(self.http_url.as_ref()) else {
            return Err("it has no command and no url");
        };
        table.url = Some(secrets.replace_within(&as_text(url)));
        table.headers = translate_map(self.headers.as_ref(), &format!("{name}_"), secrets);
        Ok(table)
    }

    /// A toolrack with a home of its own has other settings, and is a server like any other.
    fn is_this_toolrack(&self, program: &str) -> bool {
        let is_toolrack = Path::new(program).file_stem().is_some_and(|stem| stem == "toolrack");
        let has_own_home = self.env.as_ref().is_some_and(|env| !env["TOOLRACK_HOME"].is_null());
        is_toolrack && !has_own_home
    }

    /// The server's own names of the tools that the client has turned off.
    pub fn disabled_tools(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for list in [&self.disabled_tools, &self.exclude_tools] {
            if let Value::Array(items) = list {
                names.extend(items.iter().filter_map(Value::as_str));
            }
        }
        names
    }
}

/// The word after an option is taken for its value, which is a secret after one such as `--api-key`.
fn translate_args<'a>(
    words: impl Iterator<Item = &'a Value>,
    server: &str,
    secrets: &mut SecretReplacer,
) -> Vec<String> {
    let mut args = Vec::new();
    let mut pending_option: Option<String> = None;
    for word in words.filter(|word| !word.is_null()) {
        let text = as_text(word);
        let is_bare_option = word.is_string() && text.starts_with('-') && !text.contains('=');

        if is_bare_option {
            args.push(secrets.replace_within(&text));
            pending_option = Some(format!("{server}_{}", text.trim_start_matches('-')));
        } else if let Some(option) = pending_option.take() {
            args.push(secrets.replace_value(&option, &text));
        } else {
            args.push(secrets.replace_within(&text));
        }
    }
    args
}

/// Variables or headers. The variable that stands for a secret among them is named `prefix` and its key.
fn translate_map(json: Option<&Value>, prefix: &str, secrets: &mut SecretReplacer) -> Map<String, Value> {
    let mut translated = Map::new();
    let Some(Value::Object(members)) = json else { return translated };
    for (key, value) in members {
        if !value.is_null() {
            let text = secrets.replace_value(&format!("{prefix}{key}"), &as_text(value));
            translated.insert(key.clone(), text.into());
        }
    }
    translated
}

fn as_list(json: &Value) -> &[Value] {
    match json {
        Value::Array(items) => items,
        single => slice::from_ref(single),
    }
}

fn as_text(json: &Value) -> String {
    match json {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
