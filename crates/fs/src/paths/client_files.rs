//! The files from which agent clients and editors take rights, or programs to start. An agent that could change one
//! could raise its own rights, so each change needs a person's approval.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Place, Scope, real_path};
use crate::{Kind, Listings};

const FILES: [&str; 6] = [
    ".mcp.json",
    ".claude.json",
    ".devcontainer.json",
    "claude_desktop_config.json",
    "opencode.json",
    "opencode.jsonc",
];
const EXTENSION: &str = "code-workspace";

/// Folders in which everything counts, but for the entries named here, which hold prose or the user's own work.
const FOLDERS: [(&str, &[&str]); 11] = [
    (".claude", &["CLAUDE.md", "rules", "plans", "worktrees"]),
    (".codex", &["AGENTS.md", "worktrees"]),
    (".cursor", &["rules", "plans", "worktrees"]),
    (".cursor-server", &[]),
    (".devcontainer", &[]),
    (".gemini", &["GEMINI.md"]),
    (".opencode", &["plans"]),
    (".vscode", &["extensions.json"]),
    (".vscode-insiders", &[]),
    (".vscode-server", &[]),
    (".zed", &[]),
];

/// Folders that serve other ends too, with the entries that count.
const SHARED_FOLDERS: [(&str, &[&str]); 2] = [(".github", &["hooks", "agents", "mcp.json"]), (".agents", &["plugins"])];

/// Where systems keep the settings of programs, and the clients' folders there.
const SETTINGS_FOLDERS: [&str; 5] = [".config", "Application Support", "Roaming", "ProgramData", "etc"];
const CLIENTS: [&str; 10] = [
    "Claude",
    "ClaudeCode",
    "claude-code",
    "Code",
    "Code - Insiders",
    "codex",
    "Cursor",
    "gemini-cli",
    "VSCodium",
    "zed",
];
/// Variables that move a client's folder.
const VARIABLES: [&str; 2] = ["CLAUDE_CONFIG_DIR", "CODEX_HOME"];

/// Packages often ship such files. No client is started in there, and installing must not need approvals.
const DEPENDENCY_FOLDERS: [&str; 7] = ["node_modules", "site-packages", "vendor", "target", "Pods", ".venv", ".git"];

/// Whether a package manager or a build has made the folder that `path` is in. `path` starts at a root.
pub fn is_in_dependency_folder(path: &Path) -> bool {
    let folders = path.parent().unwrap_or(path);
    folders.iter().any(|name| name != ".git" && name != "vendor" && is_among(name, &DEPENDENCY_FOLDERS))
}

/// What a path is to the clients.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// They read it, or something in it.
    Settings,
    /// A folder that holds such files. As a link it would bring in any others.
    Holder,
}

/// Case does not count, since on some file systems it does not.
fn is_among(name: &OsStr, names: &[&str]) -> bool {
    names.iter().any(|known| name.eq_ignore_ascii_case(known))
}

fn entries_of(folders: &[(&str, &'static [&'static str])], name: &OsStr) -> Option<&'static [&'static str]> {
    folders.iter().find(|(folder, _)| name.eq_ignore_ascii_case(folder)).map(|(_, entries)| *entries)
}

/// The role of a path that has `name` in it, and after that `next`, if it goes on.
fn role_at(name: &OsStr, next: Option<&OsStr>) -> Option<Role> {
    if is_among(name, &FILES) || Path::new(name).extension().is_some_and(|end| end.eq_ignore_ascii_case(EXTENSION)) {
        return Some(Role::Settings);
    }
    let harmless = entries_of(&FOLDERS, name);
    let counted = entries_of(&SHARED_FOLDERS, name);
    let Some(next) = next else {
        let is_holder = harmless.is_some() || counted.is_some();
        return is_holder.then_some(Role::Holder);
    };
    let counts = harmless.is_some_and(|entries| !is_among(next, entries))
        || counted.is_some_and(|entries| is_among(next, entries))
        || (is_among(name, &SETTINGS_FOLDERS) && is_among(next, &CLIENTS));
    counts.then_some(Role::Settings)
}

impl Scope {
    /// The role of a real path, going by its names.
    pub(crate) fn client_role(&self, path: &Path) -> Option<Role> {
        let root = self.root_of(path);
        if root.is_some_and(|root| self.roots().folders.is_file_folder(root)) {
            return None;
        }
        // A root's own name counts, as in a workspace ~/.claude. Whoever chose a root further in meant to work there.
        let root_depth = root.map_or(0, |root| root.iter().count());
        let mut names = path.iter().enumerate().skip(root_depth.saturating_sub(1)).peekable();
        while let Some((depth, name)) = names.next() {
            if depth >= root_depth && is_among(name, &DEPENDENCY_FOLDERS) {
                return None;
            }
            if let Some(role) = role_at(name, names.peek().map(|(_, next)| *next)) {
                return Some(role);
            }
        }
        None
    }
}

/// The paths directly in `folder` that clients look for and that may exist, and what exists in their folders there.
pub fn client_paths_in(folder: &Path) -> Vec<PathBuf> {
    let mut listings = Listings::default();
    let mut paths: Vec<PathBuf> = FILES.iter().map(|name| folder.join(name)).collect();
    paths.retain(|path| listings.may_exist(path));

    for (name, _) in FOLDERS.iter().chain(&SHARED_FOLDERS) {
        let holder = folder.join(name);
        if !listings.may_exist(&holder) {
            continue;
        }
        if let Ok(entries) = holder.read_dir() {
            for entry in entries.flatten() {
                if role_at(name.as_ref(), Some(&entry.file_name())).is_some() {
                    paths.push(entry.path());
                }
            }
        }
        if holder.is_symlink() {
            paths.push(holder);
        }
    }
    paths
}

/// The clients' files as they are at one moment.
#[derive(Debug)]
pub struct ClientFiles {
    scope: Arc<Scope>,
    /// The real paths of those that exist at the top of a root. Through a link, one may have any name.
    existing: Vec<PathBuf>,
}

impl ClientFiles {
    /// Looks at the top of each root.
    pub fn find(scope: Arc<Scope>) -> Self {
        let mut paths: Vec<PathBuf> = VARIABLES.iter().filter_map(env::var_os).map(PathBuf::from).collect();
        paths.retain(|path| path.is_absolute());
        for root in scope.writable_roots() {
            if !scope.roots().folders.is_file_folder(root) {
                paths.extend(client_paths_in(root));
            }
        }
        paths.retain(|path| path.symlink_metadata().is_ok());
        let mut existing: Vec<PathBuf> = paths.iter().filter_map(|path| real_path(path).ok()).collect();
        existing.retain(|path| !scope.writable_roots().iter().any(|root| root.starts_with(path)));
        Self { scope, existing }
    }

    /// Whether changing `place` needs a person's approval.
    pub fn covers(&self, place: &Place) -> bool {
        let is_folder = place.kind() == Some(Kind::Directory);
        self.covers_path(place.path(), is_folder)
            || place.written().is_some_and(|path| self.covers_path(path, is_folder))
    }

    pub(crate) fn covers_path(&self, path: &Path, is_folder: bool) -> bool {
        match self.scope.client_role(path) {
            Some(Role::Settings) => true,
            Some(Role::Holder) if !is_folder => true,
            _ => self.is_in_existing(path),
        }
    }

    /// Whether a command needs a person's approval to change `path`. In scratch folders such as /tmp it does not.
    pub fn covers_for_commands(&self, path: &Path) -> bool {
        self.covers_path(path, false) && (self.scope.root_of(path).is_some() || self.is_the_users_own(path))
    }

    /// In one of home's hidden folders, which `sandbox.write_roots` may have opened, and not in a package cache there.
    fn is_the_users_own(&self, path: &Path) -> bool {
        if let Some(home) = &self.scope.roots().folders.user_home
            && let Ok(below_home) = path.strip_prefix(home)
        {
            let mut names = below_home.iter();
            if let Some(first) = names.next()
                && role_at(first, names.next()).is_some()
            {
                return true;
            }
        }
        self.is_in_existing(path)
    }

    fn is_in_existing(&self, path: &Path) -> bool {
        self.existing.iter().any(|known| path.starts_with(known))
    }

    /// For a sandbox whose rules also hold for paths that do not exist: the paths at the top of each root that count,
    /// and those inside them that do not.
    pub fn names_in_roots(&self) -> (Vec<PathBuf>, Vec<PathBuf>) {
        let mut counted = Vec::new();
        let mut harmless = Vec::new();
        for root in self.scope.writable_roots().iter().filter(|root| !self.scope.roots().folders.is_file_folder(root)) {
            counted.extend(FILES.map(|name| root.join(name)));
            for (folder, entries) in FOLDERS {
                counted.push(root.join(folder));
                harmless.extend(entries.iter().map(|entry| root.join(folder).join(entry)));
            }
            for (folder, entries) in SHARED_FOLDERS {
                counted.extend(entries.iter().map(|entry| root.join(folder).join(entry)));
            }
        }
        (counted, harmless)
    }

    /// The real paths of those that exist at the top of a root.
    pub fn existing(&self) -> &[PathBuf] {
        &self.existing
    }
}
