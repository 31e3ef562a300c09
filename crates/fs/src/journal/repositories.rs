//! Refusing an undo that would leave a repository broken, although each of its files is as the change left it.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::Path;

use super::changes::{Changes, Op};
use crate::git::{self, BlobReader, GitPart};
use crate::{Kind, sys};
use toolrack_types::{Result, bail};

/// No more of a file of references is read, and no larger commit or tag.
const MAX_BYTES: u64 = 16 << 20;

impl Changes<'_> {
    /// Call it once the undo has been described.
    pub(super) fn require_sound_repositories(&self) -> Result<()> {
        let roots = self.files.scope.roots();
        let rewritten = self.view.rewrites.keys().map(AsRef::as_ref);
        let mut by_git_folder: BTreeMap<&Path, BTreeSet<&Path>> = BTreeMap::new();
        for path in rewritten.chain(self.view.ops().iter().map(Op::target)) {
            if let Some(git_folder) = git::folder_above(path, roots) {
                by_git_folder.entry(git_folder).or_default().insert(path);
            }
        }

        for (git_folder, changed) in by_git_folder {
            if self.kind(git_folder)? != Some(Kind::Directory) {
                continue;
            }
            let lock = git_folder.join("index.lock");
            if self.kind(&lock)?.is_some() && !changed.contains(&*lock) {
                bail!(Conflict, "git is at work, as {} shows; try again when it has finished", self.show(&lock));
            }
            self.require_current_branch(git_folder, &changed)?;

            // What is missing now may be among the objects that come back.
            if !changed.iter().any(|path| git::part_of(path, roots) == Some(GitPart::Store)) {
                self.require_objects(git_folder, &changed)?;
            }
        }
        Ok(())
    }

    /// A first commit makes the current branch too, but then it also writes the log of HEAD.
    fn require_current_branch(&self, git_folder: &Path, changed: &BTreeSet<&Path>) -> Result<()> {
        let head = git_folder.join("HEAD");
        if changed.contains(&*head) || changed.contains(&*git_folder.join("logs/HEAD")) {
            return Ok(());
        }
        let text = self.text_of(&head);
        let Some(branch) = text.trim().strip_prefix("ref: ") else { return Ok(()) };

        let file = git_folder.join(branch);
        let is_packed = self.text_of(&git_folder.join("packed-refs")).lines().any(|line| line.ends_with(branch));
        if changed.contains(&*file) && self.kind(&file)?.is_none() && !is_packed {
            bail!(
                Conflict,
                "{branch} has been checked out since, so nothing was undone; switch to another branch first"
            );
        }
        Ok(())
    }

    /// git may have pruned what a reference that comes back points to.
    fn require_objects(&self, git_folder: &Path, changed: &BTreeSet<&Path>) -> Result<()> {
        let mut ids = BTreeSet::new();
        for path in changed {
            if path.starts_with(git_folder.join("refs")) || path.parent() == Some(git_folder) && is_reference_list(path)
            {
                ids.extend(ids_in(&self.text_of(path)).difference(&ids_in(&text_on_disk(path))).cloned());
            }
        }
        let Some(first_id) = ids.first() else { return Ok(()) };

        // Without git there is no way to tell, and nobody to mind.
        let Ok(mut reader) = BlobReader::start(git_folder, first_id, &self.files.scope) else { return Ok(()) };
        for id in ids {
            match reader.read(&id, MAX_BYTES) {
                Ok(Some(_)) => {}
                Ok(None) => bail!(Conflict, "git has pruned the commit {id:.12} since, so nothing was undone"),
                Err(_) => break,
            }
        }
        Ok(())
    }

    /// Empty if there is no such file.
    fn text_of(&self, path: &Path) -> String {
        self.view.open(path).map(read_text).unwrap_or_default()
    }
}

fn is_reference_list(path: &Path) -> bool {
    path.ends_with("HEAD") || path.ends_with("packed-refs")
}

fn text_on_disk(path: &Path) -> String {
    sys::open_read(path).map(read_text).unwrap_or_default()
}

fn read_text(source: impl Read) -> String {
    let mut bytes = Vec::new();
    let _ = source.take(MAX_BYTES).read_to_end(&mut bytes);
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The object ids that lines start with.
fn ids_in(text: &str) -> BTreeSet<String> {
    let first_words = text.lines().filter_map(|line| line.split(' ').next());
    let is_id = |word: &&str| matches!(word.len(), 40 | 64) && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    first_words.filter(is_id).map(Into::into).collect()
}
