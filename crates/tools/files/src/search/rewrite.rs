//! A pattern of any type, and its replacement.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use toolrack_api::Result;
use toolrack_api::fs::text::Splice;
use toolrack_index::GramQuery;

use super::structural::Structural;
use super::textual::Textual;

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum PatternType {
    #[default]
    Regex,
    Literal,
    Ast,
}

/// What becomes of one file.
#[derive(Default)]
pub(crate) struct Rewritten {
    pub count: usize,
    pub splices: Vec<Splice>,
    /// The lines of the matches that were left, since they hold more than the pattern.
    pub left: Vec<usize>,
}

pub(crate) enum Rewrite {
    Textual(Textual),
    Structural(Structural),
}

impl Rewrite {
    pub fn new(pattern: &str, replacement: &str, kind: PatternType) -> Result<Self> {
        match kind {
            PatternType::Ast => Structural::new(pattern, replacement).map(Self::Structural),
            _ => Textual::new(pattern, replacement, kind == PatternType::Literal).map(Self::Textual),
        }
    }

    pub fn need(&self) -> GramQuery {
        match self {
            Self::Textual(textual) => textual.need(),
            Self::Structural(structural) => structural.need(),
        }
    }

    /// Whether a file of this name can have a match.
    pub fn applies_to(&self, path: &Path) -> bool {
        !matches!(self, Self::Structural(structural) if !structural.applies_to(path))
    }

    /// The kind of files that it applies to.
    pub fn kind_of_files(&self) -> String {
        match self {
            Self::Textual(_) => "text".into(),
            Self::Structural(structural) => structural.languages(),
        }
    }

    pub fn has_sed_reference(&self) -> bool {
        matches!(self, Self::Textual(textual) if textual.has_sed_reference())
    }

    /// Where each match starts.
    pub fn find<'a>(&'a self, path: &Path, text: &'a str) -> Result<Box<dyn Iterator<Item = usize> + 'a>> {
        Ok(match self {
            Self::Textual(textual) => Box::new(textual.find(text)),
            Self::Structural(structural) => Box::new(structural.find(path, text)?.into_iter()),
        })
    }

    pub fn apply(&self, path: &Path, text: &str) -> Result<Rewritten> {
        match self {
            Self::Textual(textual) => {
                textual.splices(text).map(|splices| Rewritten { count: splices.len(), splices, left: Vec::new() })
            }
            Self::Structural(structural) => structural.rewrite(path, text),
        }
    }
}
