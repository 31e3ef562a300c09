//! The MCP servers in another client's JSON settings.

use std::collections::HashMap;
use std::path::Path;

use serde_json::{Value, json};
use toolrack_api::fs::text::Document;
use toolrack_api::util::variables::sounds_secret;
use toolrack_api::{Result, SettingsFile, bail, error, portable, server_name};

use super::document;

/// VS Code, Cursor and Zed allow comments and trailing commas. Spaces take their place, so that lines keep their numbers.
fn as_plain_json(text: &str) -> Vec<u8> {
    let (mut bytes, mut at, mut comma) = (text.as_bytes().to_vec(), 0, None);
    while let Some(&byte) = bytes.get(at) {
        let rest = &text.as_bytes()[at..];
        let until = |end: &[u8]| {
            rest.windows(end.len())
                .skip(2)
                .position(|window| window == end)
                .map_or(rest.len(), |found| found + 2 + end.len())
        };
        let length = match rest {
            [b'/', b'/', ..] => until(b"\n"),
            [b'/', b'*', ..] => until(b"*/"),
            [b'"', ..] => {
                let mut is_escaped = false;
                let closes = |&byte: &u8| {
                    !std::mem::replace(&mut is_escaped, false) && {
                        is_escaped = byte == b'\\';
                        byte == b'"'
                    }
                };
                rest[1..].iter().position(closes).map_or(rest.len(), |found| found + 2)
            }
            _ => 1,
        };
        match byte {
            b'/' if length > 1 => {
                bytes[at..at + length].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ')
            }
            b'}' | b']' => comma.take().into_iter().for_each(|comma| bytes[comma] = b' '),
            _ if byte.is_ascii_whitespace() => {}
            _ => comma = (byte == b',').then_some(at),
        }
        at += length;
    }
    bytes
}

const UNDERSTOOD: &str = "command args env environment cwd url serverUrl httpUrl headers type transport disabled enabled \
    disabledTools excludeTools";

/// One server's text as toolrack's settings spell it.
struct Translator<'a> {
    server: &'a str,
    /// The variables that a person now has to set.
    variables: Vec<String>,
    /// What each variable of the whole file stands for.
    secrets: &'a mut HashMap<String, String>,
}

impl Translator<'_> {
    /// Two different secrets never share a variable, which would hand one service's key to another.
    fn variable(&mut self, name: &str, secret: &str) -> String {
        let spelt = |name: &str| portable(name).replace('-', "_").trim_matches('_').to_ascii_uppercase();
        let numbered = (2..).map(|number| format!("{}_{name}_{number}", self.server));
        let mut names =
            [name.into(), format!("{}_{name}", self.server)].into_iter().chain(numbered).map(|name| spelt(&name));
        let name =
            names.find(|name| self.secrets.entry(name.clone()).or_insert(secret.into()) == secret).unwrap_or_default();
        self.variables.push(name.clone());
        format!("${{{name}}}")
    }

    /// A secret is not copied into the settings. `name` is the variable, header or option that `value` is for.
    fn text(&mut self, name: &str, value: &Value) -> String {
        let mut text = value.as_str().map_or_else(|| value.to_string(), Into::into);
        // VS Code asks its user for these.
        while let Some((before, (input, after))) =
            text.split_once("${input:").and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
        {
            text = format!("{before}{}{after}", self.variable(input, input));
        }
        if sounds_secret(name) && text.len() > 5 && !text.contains("${") {
            let scheme = ["Bearer ", "Basic "].into_iter().find(|scheme| text.starts_with(scheme)).unwrap_or_default();
            return format!("{scheme}{}", self.variable(name, &text));
        }
        let password = text
            .split_once("://")
            .and_then(|(_, rest)| Some(rest.split('/').next()?.rsplit_once('@')?.0.split_once(':')?.1));
        let mut found: Vec<_> = password
            .map(|password| (format!("{}_password", self.server), ":", password.to_owned()))
            .into_iter()
            .collect();
        let pairs =
            text.split(['?', '&']).filter_map(|pair| pair.split_once('=')).filter(|(key, _)| sounds_secret(key));
        found.extend(
            pairs.map(|(key, secret)| (format!("{}_{}", self.server, key.trim_start_matches('-')), "=", secret.into())),
        );
        for (name, lead, secret) in found.iter().filter(|(.., secret)| !secret.is_empty() && !secret.contains("${")) {
            let after = if *lead == ":" { "@" } else { "" };
            text = text
                .replace(&format!("{lead}{secret}{after}"), &format!("{lead}{}{after}", self.variable(name, secret)));
        }
        text
    }

    fn table(&mut self, members: &Value, prefix: &str) -> Value {
        let given = members.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        given.map(|(key, value)| (key.clone(), self.text(&format!("{prefix}{key}"), value))).collect()
    }

    fn args<'v>(&mut self, words: impl Iterator<Item = &'v Value>) -> Vec<String> {
        let mut option = String::new();
        let translated = |word: &Value| {
            let next = word.as_str().filter(|word| word.starts_with('-') && !word.contains('='));
            let name = std::mem::replace(
                &mut option,
                next.map(|name| format!("{}_{}", self.server, name.trim_start_matches('-'))).unwrap_or_default(),
            );
            self.text(if next.is_some() { "" } else { &name }, word)
        };
        words.filter(|word| !word.is_null()).map(translated).collect()
    }

    fn server(&mut self, written: &Value) -> Result<Value, &'static str> {
        let first = |keys: &[&str]| keys.iter().map(|key| &written[*key]).find(|value| !value.is_null());
        let enabled = (written["disabled"] == true || written["enabled"] == false).then_some(false);
        // OpenCode lists the program with its arguments.
        let mut words = [&written["command"], &written["args"]]
            .into_iter()
            .flat_map(|part| part.as_array().map_or(std::slice::from_ref(part), Vec::as_slice));
        match (words.next().and_then(Value::as_str), first(&["url", "serverUrl", "httpUrl"])) {
            _ if first(&["type", "transport"]).is_some_and(|kind| kind == "sse") => {
                Err("it uses the old SSE transport; give its Streamable HTTP address")
            }
            (Some(program), _)
                if Path::new(program).file_stem().is_some_and(|name| name == "toolrack")
                    && written["env"]["TOOLRACK_HOME"].is_null() =>
            {
                Err("it is toolrack itself")
            }
            (Some(program), _) => Ok(json!({
                "command": self.text("", &program.into()),
                "args": self.args(words),
                "env": self.table(first(&["env", "environment"]).unwrap_or(&Value::Null), ""),
                "cwd": first(&["cwd"]).map(|folder| self.text("", folder)),
                "enabled": enabled,
            })),
            (None, Some(url)) => Ok(
                json!({ "url": self.text("", url), "headers": self.table(&written["headers"], &format!("{}_", self.server)), "enabled": enabled }),
            ),
            (None, None) => Err("it has no command and no url"),
        }
    }
}

/// Adds the servers of `file`, which `source` names. Gives a line about each.
pub fn import(settings_file: &SettingsFile, file: &[u8], source: &str) -> Result<Vec<String>> {
    let json = as_plain_json(Document::parse(file, None)?.text());
    let all: Value =
        serde_json::from_slice(&json).map_err(|cause| error!(InvalidArguments, "it is not JSON: {cause}"))?;
    let is_server = |one: &Value| ["command", "url"].iter().any(|key| one.get(key).is_some());
    let bare = [&all["mcp"], &all]
        .into_iter()
        .filter(|table| table.as_object().is_some_and(|table| table.values().any(is_server)));
    let places =
        [&all["mcpServers"], &all["servers"], &all["mcp"]["servers"], &all["context_servers"]].into_iter().chain(bare);
    let Some(servers) = places.filter_map(Value::as_object).find(|servers| !servers.is_empty()) else {
        bail!(NotFound, "it has no server under mcpServers or servers");
    };
    let (mut report, mut secrets) = (Vec::new(), HashMap::new());
    settings_file.change(|settings| {
        for (written_name, written) in servers {
            let name = server_name(written_name);
            let mut translator = Translator { server: &name, variables: Vec::new(), secrets: &mut secrets };
            let is_known = [&name, written_name].iter().any(|name| {
                document::has(settings, &["mcp", "servers"], name) || document::has(settings, &["plugins"], name)
            });
            match translator.server(written) {
                _ if is_known => report.push(format!("Skipped {name}: the settings have it already.")),
                Err(reason) => report.push(format!("Skipped {name}: {reason}.")),
                Ok(server) => {
                    document::set(settings, &["mcp", "servers"], &name, &server)?;
                    document::set(settings, &["plugins"], &name, &json!({ "source": source }))?;
                    let to_set = Some(translator.variables.join(", ")).filter(|names| !names.is_empty());
                    let advice =
                        to_set.map(|names| format!(" Secrets are not stored, so set {names} where toolrack runs."));
                    let disabled = ["disabledTools", "excludeTools"]
                        .into_iter()
                        .filter_map(|key| written[key].as_array())
                        .flatten();
                    for tool in disabled.filter_map(Value::as_str) {
                        document::set(
                            settings,
                            &["tools"],
                            &format!("mcp__{name}__{}", portable(tool)),
                            &json!({ "enabled": false }),
                        )?;
                    }
                    let keys = written.as_object().into_iter().flat_map(|members| members.keys());
                    let ignored = keys
                        .filter(|key| !UNDERSTOOD.split_whitespace().any(|known| known == *key))
                        .map(|key| format!(" Its {key} was left out."));
                    report.push(format!("Added {name}.{}{}", advice.unwrap_or_default(), ignored.collect::<String>()));
                }
            }
        }
        Ok(())
    })?;
    Ok(report)
}
