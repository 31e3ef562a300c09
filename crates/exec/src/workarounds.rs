//! Settings that keep git and npm working although the sandbox hides some of their files.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use toolrack_fs::{Folders, Scope, create_private_dir, holds_credential};
use toolrack_sandbox::Confinement;
use toolrack_types::sha256;

use crate::Command;

/// Has git ignore the hidden files, on which `git add -A` would otherwise fail. The user's own excludes are kept.
pub(super) fn git_excludes(scope: &Scope, confinement: &Confinement, command: &Command) -> Vec<(OsString, OsString)> {
    let mut names = String::new();
    for path in &confinement.hidden {
        let is_users = scope.root_of(path).is_some() && !scope.is_private(path) && *path != scope.roots().all_outputs;
        if is_users && let Some(name) = path.file_name().and_then(|name| name.to_str()) {
            names += &format!("\n{}", globset::escape(name));
        }
    }
    if names.is_empty() || command.env.iter().any(|(name, _)| name.starts_with("GIT_CONFIG")) {
        return Vec::new();
    }
    let folders = &scope.roots().folders;
    let content = folders.user_home.as_deref().and_then(users_git_excludes).unwrap_or_default() + &names;
    let Some(file) = cached_file(folders, "git-excludes", &content) else { return Vec::new() };
    vec![
        ("GIT_CONFIG_COUNT".into(), "1".into()),
        ("GIT_CONFIG_KEY_0".into(), "core.excludesFile".into()),
        ("GIT_CONFIG_VALUE_0".into(), file.into()),
    ]
}

/// A copy of the hidden ~/.npmrc without its credentials, so that npm still knows the user's registry and proxy.
pub(super) fn npm_settings(scope: &Scope, confinement: &Confinement) -> Option<PathBuf> {
    let folders = &scope.roots().folders;
    let file = folders.user_home.as_ref()?.join(".npmrc");
    if !confinement.hidden.contains(&file) {
        return None;
    }
    let bytes = fs::read(file).ok()?;
    let mut kept = String::new();
    for line in String::from_utf8_lossy(&bytes).lines() {
        // A line that starts with // belongs to the login at one registry.
        let is_setting = line.contains('=') && !line.trim_start().starts_with(['#', ';', '/']);
        if is_setting && !holds_credential(line) {
            kept.push_str(line);
            kept.push('\n');
        }
    }
    cached_file(folders, "npmrc", &kept)
}

/// A file with this content in toolrack's cache, which commands can read and not write.
fn cached_file(folders: &Folders, name: &str, content: &str) -> Option<PathBuf> {
    let file = folders.cache.join(format!("{name}-{:.16}", sha256(content.as_bytes())));
    if !fs::read(&file).is_ok_and(|stored| stored == content.as_bytes()) {
        create_private_dir(&folders.cache).ok()?;
        fs::write(&file, content).ok()?;
    }
    Some(file)
}

fn users_git_excludes(home: &Path) -> Option<String> {
    // The search crate already knows where git looks for this file.
    let path = ignore::gitignore::gitconfig_excludes_path().unwrap_or_else(|| home.join(".config/git/ignore"));
    fs::read_to_string(path).ok()
}
