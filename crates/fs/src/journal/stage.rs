//! Staging a change: doing all that is slow or may fail, before any of the user's files is touched.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::changes::{Changes, Contents, KeptFile, Op, Rewrite, Source};
use super::commit::Transaction;
use super::record::{RewriteStep, Step, StoredPath, backup_path, new_contents_path};
use super::write::{create_replacement, fill};
use super::{fingerprint, tree};
use crate::sys::{self, Kind};
use toolrack_types::{Cancel, Error, sha256};

/// A temporary name for each step, near its target so that a rename can join the two.
pub(super) fn scratch_paths(changes: &Changes, number: u64) -> Vec<StoredPath> {
    let ops = changes.view.ops();
    let unstable: HashSet<&Path> = ops.iter().filter_map(Op::unsettles).collect();
    let rewritten = changes.view.rewrites.keys().map(PathBuf::as_path);
    let targets = rewritten.chain(ops.iter().map(Op::target));

    let mut paths = Vec::new();
    for (index, target) in targets.enumerate() {
        let folder = nearest_stable_folder(target, &unstable, changes.files.scope.root_of(target));
        let name = format!(".toolrack-{}-{number}-{index}.tmp", std::process::id());
        paths.push(folder.join(name).into());
    }
    paths
}

/// The nearest folder above `path` that exists, and that the change leaves as it is. It is never above the `root`.
fn nearest_stable_folder<'a>(path: &'a Path, unstable: &HashSet<&Path>, root: Option<&Path>) -> &'a Path {
    for folder in path.ancestors().skip(1) {
        let mut up_to_root = folder.ancestors().take_while(|above| Some(*above) != root);
        let is_stable = !up_to_root.any(|above| unstable.contains(above));
        if is_stable && matches!(sys::kind(folder), Ok(Some(Kind::Directory))) {
            return folder;
        }
    }
    Path::new("/")
}

impl Transaction<'_> {
    pub(super) fn stage_all(&self) -> Result<Vec<Step>, Error> {
        let files = self.changes.files;
        let mut steps = Vec::new();
        for (path, rewrite) in &self.changes.view.rewrites {
            files.cancel.check()?;
            let index = steps.len();
            let backup = backup_path(&self.folder, index);
            fs::write(backup, rewrite.before.bytes.as_slice()).map_err(self.journal.error())?;
            steps.push(self.stage_rewrite(index, path, rewrite).map_err(files.io_error(path))?);
        }
        for op in self.changes.view.ops() {
            files.cancel.check()?;
            steps.push(self.stage_op(steps.len(), op)?);
        }
        Ok(steps)
    }

    fn stage_rewrite(&self, index: usize, path: &Path, rewrite: &Rewrite) -> io::Result<Step> {
        let before = &rewrite.before.meta;
        // A rename would part hard links, and needs a replacement that can be given the same owner and attributes.
        let may_rename = !cfg!(windows) && before.links == 1 && !self.changes.without_renames;

        let in_place;
        if may_rename && let Ok(replacement) = create_replacement(path, self.scratch(index), rewrite.mode) {
            fill(&replacement, &rewrite.after, rewrite.mode)?;
            self.sync_if_alone(&replacement)?;
            in_place = false;
        } else {
            // Writing in place can tear, so the old contents must be safe first, even from a power cut.
            self.sync_if_alone(&File::options().write(true).open(backup_path(&self.folder, index))?)?;
            fs::write(new_contents_path(&self.folder, index), rewrite.after.as_slice())?;
            in_place = true;
        }

        Ok(Step::Rewrite(RewriteStep {
            path: path.into(),
            after_sha256: rewrite.after_sha256.clone(),
            mode_before: before.mode,
            mode_after: rewrite.mode,
            in_place,
        }))
    }

    /// The files of a larger change are synced together, once all are staged.
    fn sync_if_alone(&self, file: &File) -> io::Result<()> {
        if self.has_many_steps { Ok(()) } else { file.sync_data() }
    }

    fn stage_op(&self, index: usize, op: &Op) -> Result<Step, Error> {
        let files = self.changes.files;
        match op {
            Op::MakeDir(path) => Ok(Step::MakeDir { path: path.clone().into() }),
            Op::Remove(path) => Ok(Step::Remove { path: path.clone().into(), was: None }),
            Op::SetMode { path, before, after } => {
                Ok(Step::SetMode { path: path.clone().into(), before: *before, after: *after })
            }
            Op::Add { path, source } => self.stage_add(index, path, source).map_err(files.io_error(path)),
            Op::Move { from, to, unaltered } => {
                let fingerprint = match unaltered {
                    // The file may have been rewritten after the move was described.
                    Some(disk) if !self.changes.view.rewrites.contains_key(disk) => {
                        fingerprint(disk, &files.cancel).map_err(files.io_error(from))?
                    }
                    _ => None,
                };
                Ok(Step::Move { from: from.clone().into(), to: to.clone().into(), fingerprint, holds: None })
            }
        }
    }

    fn stage_add(&self, index: usize, path: &Path, source: &Source) -> io::Result<Step> {
        let cancel = &self.changes.files.cancel;
        let staged = match source {
            Source::Backup(backup) if !self.changes.without_renames => backup.as_path(),
            _ => {
                let scratch = self.scratch(index);
                self.create_from(source, scratch, cancel)?;
                scratch
            }
        };
        let sha256 = match source {
            Source::Bytes(contents) => Some(sha256(&contents.bytes)),
            _ => None,
        };
        let fingerprint = fingerprint(staged, cancel)?;
        Ok(Step::Add { path: path.into(), from: staged.into(), fingerprint, sha256 })
    }

    /// Makes the entry that `source` describes at `scratch`.
    fn create_from(&self, source: &Source, scratch: &Path, cancel: &Cancel) -> io::Result<()> {
        match source {
            Source::Bytes(Contents { bytes, mode: None }) => {
                let mut file = sys::create_new(scratch, sys::DEFAULT_FILE_MODE)?;
                file.write_all(bytes)
            }
            Source::Bytes(Contents { bytes, mode: Some(mode) }) => {
                let file = sys::create_new(scratch, sys::PRIVATE_FILE_MODE)?;
                fill(&file, bytes, *mode)?;
                self.sync_if_alone(&file)
            }
            Source::Kept(kept) => self.sync_if_alone(&create_kept(kept, scratch)?),
            Source::Link(target) => sys::make_link(target, scratch),
            Source::Copy { from, keep_identity } => tree::copy(from, scratch, *keep_identity, cancel),
            Source::Backup(backup) => tree::copy(backup, scratch, true, cancel),
        }
    }
}

fn create_kept(kept: &KeptFile, scratch: &Path) -> io::Result<File> {
    let mut file = sys::create_new(scratch, sys::PRIVATE_FILE_MODE)?;
    io::copy(&mut kept.contents.open()?, &mut file)?;
    if let Some(owner) = kept.owner {
        // Only root may give files away.
        let _ = sys::set_owner(&file, owner);
    }
    if let Some(modified) = kept.modified {
        file.set_modified(modified.to_system_time())?;
    }
    sys::set_mode(&file, kept.mode)?;
    Ok(file)
}
