//! git's ignore rules and tracked files, read again only when their files change.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::git::Tracked;
use crate::sys::{self, Meta};
use toolrack_types::lock;

const MAX_RULE_BYTES: u64 = 1 << 20;
/// A cache starts anew when it has this many entries.
const MAX_CACHED: usize = 2000;

struct CompiledRules {
    text: Vec<u8>,
    rules: Arc<Gitignore>,
}

struct ReadIndex {
    meta: Option<Meta>,
    tracked: Arc<Tracked>,
}

#[derive(Default)]
pub(super) struct Cache {
    /// By their file and the folder that they start in.
    rules: Mutex<HashMap<(PathBuf, PathBuf), CompiledRules>>,
    /// By git folder.
    tracked: Mutex<HashMap<PathBuf, ReadIndex>>,
}

impl Cache {
    /// The rules in `file`, for the paths below `folder`. `None` if there is no such file.
    pub fn rules(&self, file: &Path, folder: &Path) -> Option<Arc<Gitignore>> {
        let meta = fs::metadata(file).ok()?;
        if !meta.is_file() || meta.len() > MAX_RULE_BYTES {
            return None;
        }
        let text = fs::read(file).ok()?;

        let mut cached = lock(&self.rules);
        let key = (file.to_owned(), folder.to_owned());
        if let Some(known) = cached.get(&key).filter(|known| known.text == text) {
            return Some(known.rules.clone());
        }

        let mut builder = GitignoreBuilder::new(folder);
        for line in String::from_utf8_lossy(&text).trim_start_matches('\u{feff}').lines() {
            // git passes over a line that it cannot make sense of.
            let _ = builder.add_line(None, line);
        }
        let rules = Arc::new(builder.build().ok()?);
        if cached.len() >= MAX_CACHED {
            cached.clear();
        }
        cached.insert(key, CompiledRules { text, rules: rules.clone() });
        Some(rules)
    }

    pub fn tracked(&self, git_folder: &Path) -> Arc<Tracked> {
        let index = sys::meta(&git_folder.join("index")).unwrap_or(None);
        let mut cached = lock(&self.tracked);
        if let Some(known) = cached.get(git_folder).filter(|known| known.meta == index) {
            return known.tracked.clone();
        }

        let tracked = Arc::new(Tracked::read(git_folder));
        if cached.len() >= MAX_CACHED {
            cached.clear();
        }
        cached.insert(git_folder.to_owned(), ReadIndex { meta: index, tracked: tracked.clone() });
        tracked
    }
}
