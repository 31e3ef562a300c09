//! Export and import as JSON Lines.

use std::collections::HashMap;
use std::io::Write;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolrack_api::{Error, Result, bail, error};

use crate::entry::{Entry, Kind, Scope, id_from};
use crate::{Imported, Memory, MemoryScope};

const FORMAT: u64 = 1;
/// The largest file that can be imported.
pub const MAX_IMPORT_BYTES: usize = 1 << 30;
const IMPORTED_THREAD: &str = "import";

#[derive(Serialize)]
struct Exported<'a> {
    format: u64,
    scope: Scope,
    #[serde(flatten)]
    entry: &'a Entry,
}

/// A line of an export, or one written by hand, which needs only `content`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Line {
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

impl Line {
    fn entry(self, project: &str, here: bool) -> Result<(Entry, bool)> {
        let is_usable = |id: &String| (1..=64).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_graphic());
        if !self.id.as_ref().is_none_or(is_usable) {
            bail!(InvalidArguments, "an id is up to 64 ASCII characters, with no space");
        }
        let project = self.project.as_deref().filter(|named| !here && !named.is_empty()).unwrap_or(project);
        let thread = self.thread.unwrap_or(IMPORTED_THREAD.into());
        let new = Entry::new(self.content, self.scope.unwrap_or_default().owner(project), thread);
        let in_milliseconds = |time: Timestamp| Timestamp::from_millisecond(time.as_millisecond()).unwrap_or(time);
        let (is_dated, created) = (
            self.created.or(self.updated).is_some(),
            self.created.or(self.updated).map_or(new.created, in_milliseconds),
        );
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
            updated: self.updated.map_or(created, in_milliseconds),
            ..new
        };
        Ok((entry.checked()?, is_dated))
    }
}

impl GraphLine {
    /// That server has one graph for all folders, so its facts are personal unless they are asked for `here`.
    fn entries(self, owner: Option<String>) -> Result<Vec<(Entry, bool)>> {
        let (contents, category, names) = match self {
            Self::Entity { name, entity_type, mut observations } => {
                observations.retain(|observation| !observation.trim().is_empty());
                observations.extend(observations.is_empty().then(|| entity_type.clone()));
                (
                    observations.iter().map(|observation| format!("{name}: {observation}")).collect(),
                    entity_type,
                    vec![name],
                )
            }
            Self::Relation { from, to, relation_type } => {
                (vec![format!("{from} {} {to}", relation_type.replace('_', " "))], "relation".into(), vec![from, to])
            }
        };
        let short = |text: &String| text.replace(',', " ").chars().take(100).collect::<String>();
        let entry = |content| {
            let (category, tags) = (Some(short(&category)), names.iter().map(short).collect());
            Ok((
                Entry {
                    id: String::new(),
                    category,
                    tags,
                    ..Entry::new(content, owner.clone(), IMPORTED_THREAD.into())
                }
                .checked()?,
                false,
            ))
        };
        contents.into_iter().map(entry).collect()
    }
}

fn entries_of(line: &str, project: &str, here: bool) -> Result<Vec<(Entry, bool)>> {
    let faulty = |cause: serde_json::Error| {
        let message = cause.to_string();
        error!(InvalidArguments, "{:.300}", message.replace(" at line 1 column", " at column"))
    };
    let wrong_field = |cause: serde_path_to_error::Error<serde_json::Error>| match &*cause.path().to_string() {
        "." => faulty(cause.into_inner()),
        field @ ("created" | "updated") => {
            error!(InvalidArguments, "{field} must be a time such as 2024-01-05T09:00:00Z")
        }
        field => faulty(cause.into_inner()).within(field),
    };
    let value: Value = serde_json::from_str(line).map_err(|cause| faulty(cause).within("it is not JSON"))?;
    match value["format"].as_u64() {
        _ if !value.is_object() => bail!(InvalidArguments, "it is not a JSON object"),
        Some(format) if format > FORMAT => bail!(Unsupported, "it has the newer format {format}; upgrade toolrack"),
        _ if value.get("content").is_none() && matches!(value["type"].as_str(), Some("entity" | "relation")) => {
            GraphLine::deserialize(value).map_err(faulty)?.entries(here.then(|| project.into()))
        }
        _ => Ok(vec![serde_path_to_error::deserialize::<_, Line>(value).map_err(wrong_field)?.entry(project, here)?]),
    }
}

/// UTF-8, or the UTF-16 that Windows PowerShell makes of a redirected export.
fn decode(bytes: &[u8]) -> Result<String> {
    let looks_wide = || match bytes {
        [_, 0, ..] => Some(encoding_rs::UTF_16LE),
        [0, _, ..] => Some(encoding_rs::UTF_16BE),
        _ => None,
    };
    let (encoding, mark) =
        encoding_rs::Encoding::for_bom(bytes).unwrap_or((looks_wide().unwrap_or(encoding_rs::UTF_8), 0));
    match encoding.decode_without_bom_handling(&bytes[mark..]) {
        (text, false) => Ok(text.into()),
        _ if encoding != encoding_rs::UTF_8 => bail!(InvalidArguments, "the file is damaged {}", encoding.name()),
        _ => {
            let line = bytes[..encoding_rs::Encoding::utf8_valid_up_to(bytes)].split(|&byte| byte == b'\n').count();
            bail!(InvalidArguments, "line {line} is not UTF-8; save the file as UTF-8")
        }
    }
}

impl Memory {
    /// Writes every entry, or with `here` those that this workspace sees. Gives their number.
    pub async fn export(
        &self,
        around: &MemoryScope,
        here: bool,
        forgotten: bool,
        mut out: impl Write + Send + 'static,
    ) -> Result<usize> {
        let project = around.project.clone();
        let is_wanted = move |entry: &Entry| {
            (forgotten || !entry.forgotten) && (!here || entry.project.as_ref().is_none_or(|own| *own == project))
        };
        let export = self.read(around, move |store| {
            let unwritten = |cause| Error::io("the export", &cause);
            let (mut row, mut count) = (0, 0);
            while let Some(next) = store.row_after(row)? {
                if let Some(entry) = store.at(next)?.filter(&is_wanted) {
                    let line = serde_json::json!(Exported { format: FORMAT, scope: entry.scope(), entry: &entry });
                    writeln!(out, "{line}").map_err(unwritten)?;
                    count += 1;
                }
                row = next;
            }
            Ok(out.flush().map(|()| count).map_err(unwritten)?)
        });
        export.await
    }

    /// Adds all of a file's entries or none. With `here`, those of any project go to this workspace.
    pub async fn import(&self, around: &MemoryScope, file: &[u8], here: bool) -> Result<Imported> {
        let mut entries = Vec::new();
        for (line, number) in decode(file)?.replace("\r\n", "\n").split(['\n', '\r']).zip(1..) {
            // Files that were joined have a byte-order mark in the middle, and DOS ends one with Ctrl-Z.
            let line = line.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{1a}'));
            if !line.is_empty() {
                let found = entries_of(line, &around.project, here);
                entries.extend(found.map_err(|error| error.within(format_args!("line {number}")))?);
            }
        }
        // A line with no id gets one from what it says, by which a second import knows it.
        let mut seen = HashMap::<String, usize>::new();
        for (entry, _) in entries.iter_mut().filter(|(entry, _)| entry.id.is_empty()) {
            let hash = id_from(&format!("{:?}", (&entry.project, &entry.thread, &entry.key, &entry.content)));
            entry.id =
                id_from(&format!("{hash}{}", seen.entry(hash.clone()).and_modify(|count| *count += 1).or_default()));
        }
        self.write(around, |store| store.import(entries)).await
    }
}
