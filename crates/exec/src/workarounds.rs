//! Settings that keep git and npm working although the sandbox hides some of their files.

use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use toolrack_fs::{Folders, create_private_dir};
use toolrack_sandbox::Confinement;
use toolrack_types::sha256;

use crate::Command;
use crate::environment::Environment;
use crate::extent::Extent;

/// The variables that move a settings file, for a back end that cannot show its stand-in in its place.
const MOVING_VARIABLES: [(&str, &str); 3] =
    [(".gitconfig", "GIT_CONFIG_GLOBAL"), (".npmrc", "npm_config_userconfig"), ("pip.conf", "PIP_CONFIG_FILE")];

pub(super) fn add_variables(env: &mut Environment, confinement: &Confinement, extent: &Extent, command: &Command) {
    env.extend(git_excludes(extent, confinement, command));
    if let Some(store) = pnpm_store(extent, confinement) {
        env.entry("npm_config_store_dir".into()).or_insert(store.into());
    }
    if confinement.file_filter.is_none() {
        for (name, variable) in MOVING_VARIABLES {
            if let Some(stand_in) = confinement.stand_ins.iter().find(|stand_in| stand_in.path.ends_with(name)) {
                env.entry(variable.into()).or_insert(stand_in.source.clone().into());
            }
        }
    }
}

/// pnpm cannot link across the sandbox's mounts. It would then choose another store, and refuse the packages from its own.
fn pnpm_store<'a>(extent: &Extent, confinement: &'a Confinement) -> Option<&'a Path> {
    let store = confinement.writable.iter().find(|folder| folder.ends_with("pnpm/store"))?;
    let roots = extent.scope.roots();
    let top = roots.work_tree.as_deref().unwrap_or(roots.base());
    match fs::read_to_string(top.join("node_modules/.modules.yaml")) {
        Ok(installed) => installed.contains(store.to_str()?).then_some(store),
        Err(_) => top.join("pnpm-lock.yaml").exists().then_some(store),
    }
}

/// Has git ignore the hidden files, on which `git add -A` would otherwise fail. The user's own excludes are kept.
fn git_excludes(extent: &Extent, confinement: &Confinement, command: &Command) -> Vec<(OsString, OsString)> {
    let scope = &extent.scope;
    let mut names = String::new();
    // One that the command was given must not be committed either.
    for path in confinement.hidden.iter().chain(extent.lifted.all().filter(|path| scope.is_env_file(path))) {
        let is_users = extent.is_users(path) && !scope.is_private(path) && !extent.leads_to_something_shown(path);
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

/// The part of toolrack's cache that commands can read.
pub(crate) fn shared_cache(folders: &Folders) -> PathBuf {
    folders.cache.join("sandbox")
}

/// A file with this content in toolrack's cache, which commands can read and not write.
pub(crate) fn cached_file(folders: &Folders, name: &str, content: &str) -> Option<PathBuf> {
    let folder = shared_cache(folders);
    let file = folder.join(format!("{name}-{:.16}", sha256(content.as_bytes())));
    if !fs::read(&file).is_ok_and(|stored| stored == content.as_bytes()) {
        // Another command may start meanwhile, and must not read half of it.
        create_private_dir(&folder).ok()?;
        let mut staged = tempfile::NamedTempFile::new_in(&folder).ok()?;
        staged.write_all(content.as_bytes()).ok()?;
        staged.persist(&file).ok()?;
    }
    Some(file)
}

fn users_git_excludes(home: &Path) -> Option<String> {
    // The search crate already knows where git looks for this file.
    let path = ignore::gitignore::gitconfig_excludes_path().unwrap_or_else(|| home.join(".config/git/ignore"));
    fs::read_to_string(path).ok()
}
