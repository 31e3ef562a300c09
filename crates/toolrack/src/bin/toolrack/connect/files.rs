//! Merging settings into a client's file, which keeps its other entries, its comments and its layout.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use toolrack::fs::text::{Document, Splice};
use toolrack::fs::{canonical, stored};
use toolrack::toml_edit::DocumentMut;
use toolrack::util::to_plain_json;
use toolrack::{Error, Result, Value, bail, error, toml_json};

/// Lists that others add to as well.
const SHARED_LISTS: [&str; 3] = ["allow", "enabledMcpjsonServers", "env_vars"];

pub struct Change {
    pub file: PathBuf,
    /// As in RFC 7386: an object merges, null removes, and anything else replaces.
    pub patch: Value,
}

/// A file's new contents.
pub struct Merged {
    file: PathBuf,
    bytes: Vec<u8>,
}

impl Change {
    /// A file that has nothing else.
    pub fn alone(&self) -> Result<String> {
        self.merged_into("")
    }

    pub fn merged(&self) -> Result<Merged> {
        // A link, as to a folder of dotfiles, stays one.
        let file = canonical(&self.file).unwrap_or_else(|_| self.file.clone());
        let old = match fs::read(&file) {
            Ok(bytes) => bytes,
            Err(cause) if cause.kind() == ErrorKind::NotFound => Vec::new(),
            Err(cause) => return Err(Error::io(file.display(), &cause)),
        };
        let merge = || {
            let document = Document::parse(&old, None)?;
            document.splice(&[Splice::new(0..document.text().len(), self.merged_into(document.text())?)])
        };
        let bytes = merge().map_err(|error| error.within(format!("{} was left as it is", file.display())))?;
        Ok(Merged { file, bytes })
    }

    fn merged_into(&self, text: &str) -> Result<String> {
        let mut patch = self.patch.clone();
        if self.file.extension().is_some_and(|extension| extension == "toml") {
            let mut document: DocumentMut = text.parse().map_err(|cause| error!(InvalidArguments, "{cause}"))?;
            fit_to(&toml_json::of(&document), &mut patch)?;
            toml_json::merge(&mut document, &patch)?;
            return Ok(document.to_string());
        }

        let root =
            CstRootNode::parse(text, &ParseOptions::default()).map_err(|cause| error!(InvalidArguments, "{cause}"))?;
        let Some(object) = root.object_value_or_create() else { bail!(InvalidArguments, "it holds no JSON object") };
        let old = serde_json::from_slice(&to_plain_json(&root.to_string()));
        fit_to(&old.map_err(|cause| error!(InvalidArguments, "it is not JSON: {cause}"))?, &mut patch)?;
        merge_json(&object, &patch);
        Ok(root.to_string())
    }
}

impl Merged {
    pub fn save(self) -> Result<PathBuf> {
        let folder = self.file.parent().filter(|folder| !folder.as_os_str().is_empty());
        let saved = folder.map_or(Ok(()), fs::create_dir_all).and_then(|()| stored::replace(&self.file, &self.bytes));
        saved.map_err(|cause| Error::io(self.file.display(), &cause))?;
        Ok(self.file)
    }
}

/// Adds what the shared lists hold to the patch. Fails where the patch would replace a setting of another shape.
fn fit_to(old: &Value, patch: &mut Value) -> Result<()> {
    let Value::Object(members) = patch else { return Ok(()) };
    for (key, member) in members {
        match (&old[key], member) {
            (Value::Array(old_items), Value::Array(items)) if SHARED_LISTS.contains(&key.as_str()) => {
                items.retain(|item| !old_items.contains(item));
                items.splice(..0, old_items.iter().cloned());
            }
            // The person has given this variable its value.
            (Value::String(own), Value::String(reference)) if reference.strip_prefix('$') == Some(key) => {
                reference.clone_from(own)
            }
            (inner @ (Value::Object(_) | Value::Null), member @ Value::Object(_)) => fit_to(inner, member)?,
            (_, Value::Object(_)) => bail!(Conflict, "its {key} is no table, so toolrack's entry has no place there"),
            _ => {}
        }
    }
    Ok(())
}

fn merge_json(object: &CstObject, patch: &Value) {
    for (key, member) in patch.as_object().into_iter().flatten() {
        match (member, object.get(key)) {
            (Value::Object(_), _) => merge_json(&object.object_value_or_set(key), member),
            (Value::Null, Some(old)) => old.remove(),
            (Value::Null, None) => {}
            (_, Some(old)) => old.set_value(input_value(member)),
            (_, None) => drop(object.insert(position_for(key, object), key, input_value(member))),
        }
    }
}

/// At the end. But the last rule that matches wins, so a wildcard goes before the narrower rules that it would cancel.
fn position_for(key: &str, object: &CstObject) -> usize {
    let members = object.properties();
    let Some(start) = key.strip_suffix('*') else { return members.len() };
    let mut names = members.iter().map(|member| member.name()?.decoded_value().ok());
    names.position(|name| name.is_some_and(|name| name.starts_with(start))).unwrap_or(members.len())
}

fn input_value(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input_value).collect()),
        Value::Object(members) => {
            CstInputValue::Object(members.iter().map(|(key, member)| (key.clone(), input_value(member))).collect())
        }
    }
}
