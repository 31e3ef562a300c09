//! Hiding the user's home, and showing what a command needs of it.

use std::path::Path;

use toolrack_fs::git::{folder_of_work_tree, read_git_file};
use toolrack_fs::{Access, Scope};
use toolrack_sandbox::{Confinement, StandIn};

use super::Builder;
use crate::home::{Followed, SHARED_FOLDERS, settings, toolchains};
use crate::workarounds::cached_file;

impl Builder<'_> {
    pub(super) fn hide_home(&mut self, home: &Path) {
        let is_opened = self.extent.users_folders.iter().any(|folder| home.starts_with(folder))
            || self.confinement.writable.iter().any(|folder| folder == home)
            || self.write_roots.iter().any(|folder| folder.parent().is_none());
        // Some accounts have a folder of the system's for a home.
        let is_systems = home.parent().is_none()
            || ["/usr", "/bin", "/sbin", "/etc", "/dev"].iter().any(|top| home.starts_with(top));
        if !is_opened && !is_systems {
            self.confinement.hidden.push(home.to_owned());
            self.extent.hidden_home = Some(home.to_owned());
            // A program that cannot make its own folder in one of these then says which that is.
            // PowerShell does not start without its own.
            let shared = SHARED_FOLDERS.iter().chain(&[".config/powershell"]).map(|name| home.join(name));
            self.confinement.empty_folders.extend(shared);
        }

        let mut readable = self.readable.clone();
        readable.retain(|path| !path.passes_through(|link| self.is_open_to_all(link)));
        self.show(readable.iter());
    }

    /// Makes those readable that are in a hidden home.
    pub(super) fn show<'p>(&mut self, paths: impl Iterator<Item = &'p Followed>) {
        let Some(home) = self.extent.hidden_home.clone() else { return };
        for path in paths {
            let new_links = path.links.iter().filter(|link| link.path.starts_with(&home));
            self.confinement.links.extend(new_links.cloned());
            if self.is_hidden_only_by_home(&path.real, &home) {
                self.confinement.shown.push(path.real.clone());
            }
        }
    }

    fn is_hidden_only_by_home(&self, path: &Path, home: &Path) -> bool {
        let Confinement { writable, guarded, hidden, shown, .. } = &self.confinement;
        let mut with_own_rule = writable.iter().chain(guarded).chain(hidden).chain(shown);
        let is_inside = |inner: &Path, outer: &Path| toolrack_sandbox::is_within(inner, outer) && inner != outer;
        is_inside(path, home)
            && !with_own_rule.any(|other| is_inside(other, home) && toolrack_sandbox::is_within(path, other))
            && self.extent.denial(path, Access::Read).is_none()
    }

    pub(super) fn show_settings(&mut self, home: &Path, files: Vec<settings::SettingsFile>) {
        for file in files {
            let path = &file.place.real;
            if file.place.passes_through(|link| self.is_open_to_all(link)) || self.scope().is_denied_by_settings(path) {
                continue;
            }
            let is_denied = self.extent.denial(path, Access::Read).is_some();
            let is_given_whole = !is_denied && (self.extent.is_users(path) || self.is_lifted(path));
            // ~/.npmrc is denied whatever it holds.
            let needs_stand_in = |cleaned: &settings::Cleaned| cleaned.differs || path.ends_with(".npmrc");

            match file.cleaned.as_ref().filter(|cleaned| !is_given_whole && needs_stand_in(cleaned)) {
                Some(cleaned) => {
                    self.add_stand_in(path, &cleaned.text);
                    self.confinement.links.extend(file.place.links);
                }
                None if toolchains::is_too_wide(path, home) => {}
                None => self.show([&file.place].into_iter()),
            }
        }
    }

    /// Whether the call or `sandbox.reveal` opens a path that is otherwise denied or cleaned.
    fn is_lifted(&self, path: &Path) -> bool {
        let is_revealed = self.extent.revealed.as_ref().is_some_and(|list| list.covering(path, false, None).is_some());
        is_revealed || self.extent.names_exactly(path)
    }

    pub(super) fn add_stand_in(&mut self, path: &Path, text: &str) {
        self.confinement.hidden.push(path.to_owned());
        if let Some(source) = cached_file(&self.scope().roots().folders, "settings", text) {
            self.confinement.stand_ins.push(StandIn { path: path.to_owned(), source });
        }
    }
}

/// The `.git` files of the repository's other worktrees. git takes a worktree for gone if it cannot see that file.
pub(super) fn pointers_of_worktrees(scope: &Scope) -> Vec<Followed> {
    let git_folder = scope.roots().git_folder.clone().unwrap_or_else(|| scope.roots().base().join(".git"));
    let Ok(worktrees) = git_folder.join("worktrees").read_dir() else { return Vec::new() };
    let mut pointers = Vec::new();
    for own_folder in worktrees.flatten().map(|entry| entry.path()) {
        let Ok(Some(named)) = read_git_file(&own_folder.join("gitdir")) else { continue };
        let Some(pointer) = Followed::from(&own_folder.join(String::from_utf8_lossy(&named).trim_end())) else {
            continue;
        };
        // A command can write any path there, so it must point back.
        let points_back =
            pointer.real.parent().and_then(folder_of_work_tree).is_some_and(|target| target == own_folder);
        if points_back && pointer.real.ends_with(".git") {
            pointers.push(pointer);
        }
    }
    pointers
}
