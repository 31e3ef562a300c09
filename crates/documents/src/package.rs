//! A document that is a ZIP archive of XML files, which are called its parts.

use std::io::{Cursor, Read};

use percent_encoding::percent_decode_str;
use toolrack_fs::text::Document;
use toolrack_types::Result;
use zip::ZipArchive;

use crate::archive::read_within_limit;
use crate::{damaged, xml};

pub(crate) struct Package<'a> {
    archive: ZipArchive<Cursor<&'a [u8]>>,
}

/// What one part of an Office file refers to.
#[derive(Default)]
pub(crate) struct Relationships(Vec<Relationship>);

struct Relationship {
    id: String,
    /// The last step of its type, such as `hyperlink`.
    kind: String,
    /// A part's path, or an address.
    target: String,
}

impl Relationships {
    pub fn target(&self, id: &str) -> Option<&str> {
        self.0.iter().find(|relationship| relationship.id == id).map(|relationship| relationship.target.as_str())
    }

    /// Each id with its target.
    pub fn ids_of_kind(&self, kind: &str) -> Vec<(&str, &str)> {
        let found = self.0.iter().filter(|relationship| relationship.kind == kind);
        found.map(|relationship| (relationship.id.as_str(), relationship.target.as_str())).collect()
    }

    pub fn of_kind(&self, kind: &str) -> Vec<&str> {
        let found = self.0.iter().filter(|relationship| relationship.kind == kind);
        found.map(|relationship| relationship.target.as_str()).collect()
    }
}

impl<'a> Package<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self> {
        Ok(Self { archive: ZipArchive::new(Cursor::new(bytes)).map_err(damaged)? })
    }

    pub fn has(&self, path: &str) -> bool {
        self.archive.index_for_name(path).is_some()
    }

    /// `None` if there is no such part.
    pub fn text(&mut self, path: &str) -> Result<Option<String>> {
        let Ok(file) = self.archive.by_name(path) else { return Ok(None) };
        let bytes = read_within_limit(file)?;
        let document =
            Document::parse(&bytes, None).map_err(|error| damaged(format_args!("{path}: {}", error.message)))?;
        Ok(Some(document.text().into()))
    }

    /// For a part that is binary, or too large to hold.
    pub fn reader(&mut self, path: &str) -> Result<impl Read> {
        self.archive.by_name(path).map_err(|_| damaged(format_args!("{path} is missing")))
    }

    pub fn needed_text(&mut self, path: &str) -> Result<String> {
        self.text(path)?.ok_or_else(|| damaged(format_args!("{path} is missing")))
    }

    /// For a part that the text can be read without, so that damage to it is no error.
    pub fn text_or_empty(&mut self, path: &str) -> String {
        self.text(path).unwrap_or_default().unwrap_or_default()
    }

    /// The part that an Office file starts from.
    pub fn main_part(&mut self) -> Option<String> {
        self.relationships("").of_kind("officeDocument").first().map(|&path| path.into())
    }

    pub fn relationships(&mut self, part: &str) -> Relationships {
        let name = part.rsplit('/').next().unwrap_or_default();
        let text = self.text_or_empty(&beside(part, &format!("_rels/{name}.rels")));
        let Ok(document) = xml::parse(&text) else { return Relationships::default() };

        let mut found = Vec::new();
        for node in xml::all(document.root(), "Relationship") {
            let value_of = |name| xml::attribute(node, name).unwrap_or_default();
            let is_address = value_of("TargetMode") == "External";
            found.push(Relationship {
                id: value_of("Id").into(),
                kind: value_of("Type").rsplit('/').next().unwrap_or_default().into(),
                target: if is_address { value_of("Target").into() } else { beside(part, value_of("Target")) },
            });
        }
        Relationships(found)
    }
}

/// The path of the part that `reference` in `part` means.
pub(crate) fn beside(part: &str, reference: &str) -> String {
    let reference = percent_decode_str(reference).decode_utf8_lossy();
    let mut steps: Vec<&str> = if reference.starts_with('/') { Vec::new() } else { part.split('/').collect() };
    steps.pop();
    for step in reference.split('/') {
        match step {
            "" | "." => {}
            ".." => drop(steps.pop()),
            name => steps.push(name),
        }
    }
    steps.join("/")
}
