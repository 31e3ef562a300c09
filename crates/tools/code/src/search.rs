//! Finding source files, all of them or those that mention a name.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use memchr::memmem;
use toolrack_api::fs::{Files, Found, Kind, Walk};
use toolrack_api::{Context, Place, Result};
use toolrack_index::{Candidates, GramQuery, Index, Search, Settings};
use toolrack_syntax::MAX_SOURCE_BYTES;

use crate::servers::{Project, is_followed_folder};
use crate::source::{Source, words_in};

/// How much text one search keeps.
const MAX_KEPT_BYTES: usize = 64 << 20;

/// Says, of a path, whether it is in a wanted language.
pub(crate) type IsWanted<'a> = &'a (dyn Fn(&Path) -> bool + Sync);

/// It searches as `grep` does: through the index, and past what git ignores.
#[derive(Clone)]
pub(crate) struct Finder {
    index: Arc<Index>,
    settings: Settings,
    /// If given, it also enters what git ignores, as far as this project's server does.
    ignored_of: Option<Project>,
}

/// The files that have a name as a whole word.
#[derive(Default)]
pub(crate) struct Mentions {
    /// Sorted by path.
    pub sources: Vec<Source>,
    /// How many more there were no room for, or were too large to look into.
    pub left_out: usize,
}

impl Finder {
    pub fn of(cx: &Context) -> Self {
        let mut settings = *cx.settings::<Settings>();
        settings.index &= cx.view().option("no_index").is_none();
        Self { index: cx.shared_state(), settings, ignored_of: None }
    }

    pub fn with_ignored(self, project: &Project) -> Self {
        Self { ignored_of: Some(project.clone()), ..self }
    }

    fn candidates(&self, files: &Files, base: &Place, is_wanted: IsWanted, need: &GramQuery) -> Result<Candidates> {
        let wanted = |path: &Path, kind| match (kind, &self.ignored_of) {
            (Kind::Directory, Some(project)) => is_followed_folder(&base.path().join(path), project),
            // Where there is no repository, nothing ignores these.
            (Kind::Directory, None) => {
                !["node_modules", ".venv", "site-packages"].iter().any(|name| path.ends_with(name))
            }
            _ => is_wanted(path),
        };
        let walk = Walk { no_ignore: self.ignored_of.is_some(), ..Walk::default() };
        self.index.walk(files, self.settings, &Search { base, walk, wanted: &wanted, endings: &[], need })
    }

    /// Whether any file below `base` has one of these texts.
    pub fn has_any(&self, files: &Files, base: &Place, is_wanted: IsWanted, texts: &[&str]) -> Result<bool> {
        let candidates = self.candidates(files, base, is_wanted, &GramQuery::any_of(texts.iter().copied()))?;
        let mut bytes = Vec::new();
        for file in &candidates.found {
            files.cancel().check()?;
            if read_into(file, &mut bytes) && texts.iter().any(|text| may_hold(&bytes, text)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Sorted by path.
    pub fn files(&self, files: &Files, base: &Place, is_wanted: IsWanted) -> Result<Vec<Found>> {
        Ok(self.candidates(files, base, is_wanted, &GramQuery::NOTHING)?.found)
    }

    /// The files below `base` that mention any of `names`.
    pub fn mentions(&self, files: &Files, base: &Place, is_wanted: IsWanted, names: &[&str]) -> Result<Mentions> {
        let candidates = self.candidates(files, base, is_wanted, &GramQuery::any_of(names.iter().copied()))?;
        let mut mentions = Mentions::default();
        let mut kept_bytes = 0;
        let mut bytes = Vec::new();

        for file in &candidates.found {
            files.cancel().check()?;
            if !read_into(file, &mut bytes) || !names.iter().any(|name| may_hold(&bytes, name)) {
                continue;
            }
            if bytes.len() > MAX_SOURCE_BYTES || kept_bytes > MAX_KEPT_BYTES {
                mentions.left_out += 1;
            } else if let Ok(source) = Source::decode(file.path(), files.scope().show(file.path()), &bytes)
                && names.iter().any(|name| words_in(&source.text, name).next().is_some())
            {
                kept_bytes += bytes.len();
                mentions.sources.push(source);
            }
        }
        Ok(mentions)
    }
}

/// Reads one byte more than a source may have. False if the file cannot be read.
pub(crate) fn read_into(file: &Found, bytes: &mut Vec<u8>) -> bool {
    bytes.clear();
    file.open().and_then(|file| file.take(MAX_SOURCE_BYTES as u64 + 1).read_to_end(bytes)).is_ok()
}

/// False only if the text does not have `name`, whatever its encoding.
fn may_hold(bytes: &[u8], name: &str) -> bool {
    let may_be_utf16 = bytes.iter().take(4).any(|&byte| byte == 0 || byte >= 0xfe);
    !name.is_ascii() || may_be_utf16 || memmem::find(bytes, name.as_bytes()).is_some()
}
