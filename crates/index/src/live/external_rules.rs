//! What decides the list and sends no event: ignore rules that lie outside the watched folders, mounts, and which
//! folder the workspace's path leads to. Each search looks at these itself.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Read, Seek};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use toolrack_fs::identity;

use super::StaleReason;
use super::events::{REPOSITORY_MARKS, RULE_FILES};

/// Contents are compared, since a file's time is too coarse to tell two quick saves apart.
fn contents(path: &Path) -> Option<Vec<u8>> {
    let (meta, mut bytes) = (fs::metadata(path).ok()?, Vec::new());
    if meta.is_file() {
        let file = File::options().read(true).custom_flags(rustix::fs::OFlags::NONBLOCK.bits() as i32).open(path);
        file.ok()?.read_to_end(&mut bytes).ok()?;
    }
    Some(bytes)
}

fn first_line(path: &Path) -> Option<String> {
    Some(String::from_utf8(contents(path)?).ok()?.lines().next()?.into())
}

/// The kernel writes a space, a tab, a line's end and a backslash in octal.
fn mount_point(line: &[u8]) -> Option<PathBuf> {
    let mut parts = line.split(|&byte| byte == b' ').nth(4)?.split(|&byte| byte == b'\\');
    let mut path = parts.next()?.to_vec();
    for part in parts {
        let (digits, rest) = part.split_at_checked(3)?;
        path.push(u8::from_str_radix(str::from_utf8(digits).ok()?, 8).ok()?);
        path.extend_from_slice(rest);
    }
    Some(std::ffi::OsString::from_vec(path).into())
}

pub(super) struct ExternalRules {
    identity: Option<(u64, u64)>,
    mount_table: File,
    /// Those inside the workspace.
    pub mounts: Vec<PathBuf>,
    global: Option<PathBuf>,
    rules: BTreeMap<PathBuf, Option<Vec<u8>>>,
}

fn mounts_in(root: &Path, mut table: &File) -> Result<Vec<PathBuf>, StaleReason> {
    let mut lines = Vec::new();
    let read = table.rewind().and_then(|()| table.read_to_end(&mut lines));
    read.map_err(|cause| StaleReason::Lasting(format!("the mounts cannot be read: {cause}")))?;
    let points = lines.split(|&byte| byte == b'\n').filter_map(mount_point);
    Ok(points.filter(|point| point.starts_with(root) && point != root).collect())
}

impl ExternalRules {
    pub fn of(root: &Path) -> Result<Self, StaleReason> {
        if !toolrack_fs::is_local(root) {
            return Err(StaleReason::Lasting("its file system may change with no event, as a network one does".into()));
        }
        let mount_table = File::open("/proc/self/mountinfo")
            .map_err(|cause| StaleReason::Lasting(format!("the mounts cannot be read: {cause}")))?;
        let mounts = mounts_in(root, &mount_table)?;
        let mut all = Self { identity: identity(root), mount_table, mounts, global: None, rules: BTreeMap::new() };
        all.note_outer_rules(root);
        Ok(all)
    }

    /// To be called before the rules are applied, so that a change in between is noticed.
    fn note_outer_rules(&mut self, root: &Path) {
        self.rules.clear();
        self.global = ignore::gitignore::gitconfig_excludes_path();
        self.global.clone().into_iter().for_each(|file| self.note(file));
        for folder in root.ancestors().skip(1) {
            RULE_FILES.iter().chain(&REPOSITORY_MARKS).for_each(|name| self.note(folder.join(name)));
            if folder.join(".git").exists() {
                self.note_repository(folder);
            }
        }
    }

    fn note(&mut self, file: PathBuf) {
        self.rules.entry(file).or_insert_with_key(|file| contents(file));
    }

    fn note_repository(&mut self, folder: &Path) {
        let git = folder.join(".git");
        if let Some(own) = first_line(&git).and_then(|line| Some(PathBuf::from(line.strip_prefix("gitdir: ")?))) {
            self.note(own.join("commondir"));
            first_line(&own.join("commondir")).into_iter().for_each(|it| self.note(own.join(it).join("info/exclude")));
        }
        self.note(git.join("info/exclude"));
    }

    /// Takes note of an entry of a watched folder, if it leads to rules elsewhere.
    pub fn meet(&mut self, path: &Path) {
        let Some((folder, name)) = path.parent().zip(path.file_name()) else { return };
        let is_rule = RULE_FILES.iter().chain(&REPOSITORY_MARKS).any(|rule| name == *rule);
        let is_linked = |meta: fs::Metadata| meta.is_symlink() || (meta.is_file() && meta.nlink() > 1);
        if is_rule && fs::symlink_metadata(path).is_ok_and(is_linked) {
            self.note(path.into());
        }
        if name == ".git" {
            self.note_repository(folder);
        }
    }

    /// Whether the rules have changed.
    pub fn look(&mut self, root: &Path) -> Result<bool, StaleReason> {
        if identity(root) != self.identity {
            return Err(StaleReason::Passing("its folder was replaced"));
        }
        let is_remounted = poll(&mut [PollFd::new(&self.mount_table, PollFlags::PRI)], Some(&Timespec::default()));
        if is_remounted != Ok(0) && mounts_in(root, &self.mount_table)? != self.mounts {
            return Err(StaleReason::Passing("the mounts in it have changed"));
        }
        let has_changed = ignore::gitignore::gitconfig_excludes_path() != self.global
            || self.rules.iter().any(|(file, known)| contents(file) != *known);
        if has_changed {
            self.note_outer_rules(root);
        }
        Ok(has_changed)
    }
}
