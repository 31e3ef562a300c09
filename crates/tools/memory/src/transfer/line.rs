//! From one line of a file to its entries. An entry whose line gives no id has an empty one.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use toolrack_api::fs::Roots;
use toolrack_api::{Error, Result, bail, error};

use super::FORMAT;
use crate::entry::{Entry, Kind, Scope, in_whole_milliseconds};
use crate::scope::project_of;
use crate::store::IncomingEntry;

/// The thread of an entry whose line names none.
const DEFAULT_THREAD: &str = "import";
const MAX_ID_BYTES: usize = 64;
const MAX_GRAPH_LABEL_CHARS: usize = 100;

/// Where imported entries go.
pub(super) struct Destination<'a> {
    /// The workspace that imports.
    pub project: &'a str,
    /// They tell which repository another project's folder is in.
    pub roots: &'a Roots,
    /// Whether it also takes the entries that name another project, and those of a graph.
    pub takes_all: bool,
}

pub(super) fn parse(line: &str, destination: &Destination) -> Result<Vec<IncomingEntry>> {
    // Which struct fits is known only once the line has been looked at.
    let value: Value = serde_json::from_str(line).map_err(|cause| json_error(cause).within("it is not JSON"))?;
    if !value.is_object() {
        bail!(InvalidArguments, "it is not a JSON object");
    }
    if let Some(format) = value["format"].as_u64()
        && format > FORMAT
    {
        bail!(Unsupported, "it has the newer format {format}; upgrade toolrack");
    }

    let is_of_a_graph = value.get("content").is_none() && matches!(value["type"].as_str(), Some("entity" | "relation"));
    if is_of_a_graph {
        let line = GraphLine::deserialize(value).map_err(json_error)?;
        return line.into_entries(destination);
    }

    let line: EntryLine = serde_path_to_error::deserialize(value).map_err(field_error)?;
    Ok(vec![line.into_entry(destination)?])
}

fn json_error(cause: serde_json::Error) -> Error {
    // The parser is given one line at a time, so its line number would mislead.
    let message = cause.to_string().replace(" at line 1 column", " at column");
    error!(InvalidArguments, "{message:.300}").with_source(cause)
}

fn field_error(cause: serde_path_to_error::Error<serde_json::Error>) -> Error {
    let field = cause.path().to_string();
    let cause = cause.into_inner();
    match field.as_str() {
        "." => json_error(cause),
        "created" | "updated" => {
            error!(InvalidArguments, "{field} must be a time such as 2024-01-05T09:00:00Z").with_source(cause)
        }
        _ => json_error(cause).within(field),
    }
}

/// A line of an export, or one written by hand, which needs only `content`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EntryLine {
    #[serde(rename = "format")]
    _format: Option<u64>,
    id: Option<String>,
    kind: Option<Kind>,
    scope: Option<Scope>,
    project: Option<String>,
    thread: Option<String>,
    key: Option<String>,
    title: Option<String>,
    #[serde(rename = "type")]
    category: Option<String>,
    tags: Option<Vec<String>>,
    content: String,
    pinned: Option<bool>,
    forgotten: Option<bool>,
    created: Option<Timestamp>,
    updated: Option<Timestamp>,
}

impl EntryLine {
    fn into_entry(self, destination: &Destination) -> Result<IncomingEntry> {
        if self.id.as_deref().is_some_and(|id| !is_valid_id(id)) {
            bail!(InvalidArguments, "an id is up to {MAX_ID_BYTES} ASCII characters, with no space");
        }

        let project = match self.project.as_deref() {
            Some(named) if !named.is_empty() && !destination.takes_all => project_of(named, destination.roots),
            _ => destination.project.to_owned(),
        };
        let owner = self.scope.unwrap_or_default().owner(&project);
        let thread = self.thread.unwrap_or_else(|| DEFAULT_THREAD.into());
        let new = Entry::new(self.content, owner, thread);

        // Either time stands in for the other.
        let given_time = self.created.or(self.updated);
        let created = given_time.map_or(new.created, in_whole_milliseconds);
        let updated = self.updated.map_or(created, in_whole_milliseconds);

        let entry = Entry {
            id: self.id.unwrap_or_default(),
            kind: self.kind.unwrap_or_default(),
            key: self.key,
            title: self.title,
            category: self.category,
            tags: self.tags.unwrap_or_default(),
            pinned: self.pinned.unwrap_or_default(),
            forgotten: self.forgotten.unwrap_or_default(),
            created,
            updated,
            ..new
        };
        Ok(IncomingEntry { entry: entry.validated()?, is_dated: given_time.is_some() })
    }
}

fn is_valid_id(id: &str) -> bool {
    (1..=MAX_ID_BYTES).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_graphic())
}

/// A line of the file that `@modelcontextprotocol/server-memory` keeps.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
enum GraphLine {
    Entity {
        name: String,
        entity_type: String,
        #[serde(default)]
        observations: Vec<String>,
    },
    Relation {
        from: String,
        to: String,
        relation_type: String,
    },
}

impl GraphLine {
    fn into_entries(self, destination: &Destination) -> Result<Vec<IncomingEntry>> {
        match self {
            Self::Entity { name, entity_type, mut observations } => {
                observations.retain(|observation| !observation.trim().is_empty());
                if observations.is_empty() {
                    observations.push(entity_type.clone());
                }

                let mut entries = Vec::new();
                for observation in observations {
                    entries.push(graph_fact(format!("{name}: {observation}"), &entity_type, &[&name], destination)?);
                }
                Ok(entries)
            }
            Self::Relation { from, to, relation_type } => {
                let content = format!("{from} {} {to}", relation_type.replace('_', " "));
                Ok(vec![graph_fact(content, "relation", &[&from, &to], destination)?])
            }
        }
    }
}

/// A fact that is tagged with the `names` of the entities that it is about.
fn graph_fact(content: String, category: &str, names: &[&str], destination: &Destination) -> Result<IncomingEntry> {
    // That server has one graph for all folders, so its facts are personal unless this workspace asks for them.
    let owner = if destination.takes_all { Some(destination.project.into()) } else { None };

    let entry = Entry {
        id: String::new(),
        category: Some(graph_label(category)),
        tags: names.iter().map(|name| graph_label(name)).collect(),
        ..Entry::new(content, owner, DEFAULT_THREAD.into())
    };
    Ok(IncomingEntry { entry: entry.validated()?, is_dated: false })
}

/// A comma would make two tags of one.
fn graph_label(text: &str) -> String {
    text.replace(',', " ").chars().take(MAX_GRAPH_LABEL_CHARS).collect()
}
