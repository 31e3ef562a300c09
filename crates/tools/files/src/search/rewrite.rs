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
    /// The matches that were replaced. One inside another counts too, and has no splice of its own.
    pub count: usize,
    pub splices: Vec<Splice>,
    /// The lines, from 1, of the matches that were left alone, since they hold more than the pattern.
    pub skipped_lines: Vec<usize>,
}

pub(crate) enum Rewrite {
    Textual(Textual),
    Structural(Structural),
}

impl Rewrite {
    pub fn new(pattern: &str, replacement: &str, pattern_type: PatternType) -> Result<Self> {
        Ok(match pattern_type {
            PatternType::Regex => Self::Textual(Textual::regex(pattern, replacement)?),
            PatternType::Literal => Self::Textual(Textual::literal(pattern, replacement)?),
            PatternType::Ast => Self::Structural(Structural::new(pattern, replacement)?),
        })
    }

    /// What a file must hold to have a match, so that the index can rule the others out.
    pub fn index_query(&self) -> GramQuery {
        match self {
            Self::Textual(textual) => textual.index_query(),
            Self::Structural(structural) => structural.index_query(),
        }
    }

    /// Whether a file of this name can have a match.
    pub fn applies_to(&self, path: &Path) -> bool {
        match self {
            Self::Textual(_) => true,
            Self::Structural(structural) => structural.applies_to(path),
        }
    }

    /// The kind of files that it applies to, for messages.
    pub fn kind_of_files(&self) -> String {
        match self {
            Self::Textual(_) => "text".into(),
            Self::Structural(structural) => structural.language_names(),
        }
    }

    pub fn has_sed_reference(&self) -> bool {
        match self {
            Self::Textual(textual) => textual.has_sed_reference(),
            Self::Structural(_) => false,
        }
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
                let splices = textual.splices(text)?;
                Ok(Rewritten { count: splices.len(), splices, skipped_lines: Vec::new() })
            }
            Self::Structural(structural) => structural.rewrite(path, text),
        }
    }
}
