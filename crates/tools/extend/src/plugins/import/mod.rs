//! The MCP servers in another client's JSON settings.

mod client_server;
mod paths;
mod secrets;

use std::path::Path;

use serde_json::{Map, Value, json};
use toml_edit::DocumentMut;
use toolrack_api::fs::text::Document;
use toolrack_api::{Result, SettingsFile, bail, error, portable, server_name};

use super::Plugin;
use super::document::{self, PLUGINS, SERVERS, TOOLS};
use client_server::ClientServer;
use secrets::{SecretReplacer, SecretsByVariable};

/// Where the clients keep their servers, as JSON pointers.
const SERVER_TABLES: [&str; 4] = ["/mcpServers", "/servers", "/mcp/servers", "/context_servers"];
/// `mcp` and the whole file may hold other things, so they count only if a member looks like a server.
const POSSIBLE_SERVER_TABLES: [&str; 2] = ["/mcp", ""];

/// Adds the servers of `file`, which `source` names. Gives a line about each.
pub fn import(settings_file: &SettingsFile, file: &[u8], source: &str) -> Result<Vec<String>> {
    let plain = toolrack_api::util::to_plain_json(Document::parse(file, None)?.text());
    let client_settings: Value = serde_json::from_slice(&plain)
        .map_err(|cause| error!(InvalidArguments, "it is not JSON: {cause}").with_source(cause))?;
    let Some(servers) = find_servers(&client_settings) else {
        bail!(NotFound, "it has no server under mcpServers or servers");
    };

    let mut importer = Importer { source, secrets: SecretsByVariable::new() };
    let mut report = Vec::new();
    settings_file.change(|settings| {
        for (name, server) in servers {
            report.push(importer.add(settings, name, &ClientServer::parse(server))?);
        }
        Ok(())
    })?;
    Ok(report)
}

fn find_servers(client_settings: &Value) -> Option<&Map<String, Value>> {
    for pointer in SERVER_TABLES {
        if let Some(Value::Object(table)) = client_settings.pointer(pointer)
            && !table.is_empty()
        {
            return Some(table);
        }
    }
    for pointer in POSSIBLE_SERVER_TABLES {
        if let Some(Value::Object(table)) = client_settings.pointer(pointer)
            && table.values().any(looks_like_server)
        {
            return Some(table);
        }
    }
    None
}

fn looks_like_server(json: &Value) -> bool {
    json.get("command").is_some() || json.get("url").is_some()
}

/// What the servers of one file share.
struct Importer<'a> {
    source: &'a str,
    secrets: SecretsByVariable,
}

impl Importer<'_> {
    /// Adds one server to `settings`, unless it has to be skipped. Gives the line that says which.
    fn add(&mut self, settings: &mut DocumentMut, client_name: &str, server: &ClientServer) -> Result<String> {
        let name = server_name(client_name);

        // One that is already there still takes its variables, so that a later server does not get them.
        let mut replacer = SecretReplacer::new(&name, &mut self.secrets);
        let translated = server.translate(&name, &mut replacer);
        let variables = replacer.into_used_variables();

        if is_taken(settings, &name) || is_taken(settings, client_name) {
            return Ok(format!("Skipped {name}: the settings have it already."));
        }
        let mut table = match translated {
            Ok(table) => table,
            Err(reason) => return Ok(format!("Skipped {name}: {reason}.")),
        };
        paths::make_absolute(&mut table, Path::new(self.source));

        document::set(settings, SERVERS, &name, &table)?;
        document::set(settings, PLUGINS, &name, &Plugin { source: self.source.into(), folders: Vec::new() })?;
        for tool in server.disabled_tools() {
            let tool = format!("mcp__{name}__{}", portable(tool));
            document::set(settings, TOOLS, &tool, &json!({ "enabled": false }))?;
        }
        Ok(added_line(&name, &variables, server))
    }
}

fn is_taken(settings: &DocumentMut, name: &str) -> bool {
    document::has(settings, SERVERS, name) || document::has(settings, PLUGINS, name)
}

fn added_line(name: &str, variables: &[String], server: &ClientServer) -> String {
    let mut sentences = vec![format!("Added {name}.")];
    let variables = variables.join(", ");
    if !variables.is_empty() {
        sentences.push(format!("Secrets are not stored, so set {variables} where toolrack runs."));
    }
    for key in server.unknown.keys() {
        sentences.push(format!("Its {key} was left out."));
    }
    sentences.join(" ")
}
