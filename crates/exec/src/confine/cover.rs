//! Giving the denied and protected paths that exist rules which the kernel keeps.

use std::path::{Path, PathBuf};

use toolrack_fs::git::{absolute_target_of_pointer, folder_of_work_tree};
use toolrack_fs::{Access, Denial, Protection};
use toolrack_sandbox::{Layer, layer_at};
use toolrack_types::{Result, bail};

use super::{Builder, owned_layers};
use crate::sensitive::SensitivePaths;
use crate::sockets;
use crate::workarounds::cached_file;

/// Each needs a mount and a descriptor.
const MAX_MOUNTED_PATHS: usize = 700;

impl Builder<'_> {
    pub(super) fn cover(&mut self, sensitive: SensitivePaths) -> Result<()> {
        let has_filter = self.request.enforcement.filters_files;
        let SensitivePaths { denied, mut protected, .. } = sensitive;
        let pointers = protected.iter().filter(|path| path.ends_with(".git"));
        self.extent.pointed_to = pointers.filter_map(|path| absolute_target_of_pointer(path)).collect();
        protected.retain(|path| self.needs_read_only_mount(path));

        let mut denied: Vec<PathBuf> = denied.into_iter().collect();
        if denied.len() + protected.len() > MAX_MOUNTED_PATHS && !has_filter {
            bail!(
                TooLarge,
                "the sandbox can cover up to {MAX_MOUNTED_PATHS} denied and protected paths; \
                 name their folders in the settings instead"
            );
        }
        // The filter guards those that get no mount.
        let mut protected: Vec<PathBuf> = protected.into_iter().collect();
        if has_filter {
            for paths in [&mut denied, &mut protected] {
                paths.sort_by_key(|path| (self.extent.is_users(path), path.as_os_str().len()));
                paths.truncate(MAX_MOUNTED_PATHS / 2);
            }
        }

        let layers: Vec<(PathBuf, Layer)> = owned_layers(&self.confinement);
        protected.retain(|path| layer_at(&layers, path) == Layer::Writable);
        self.confinement.protected.extend(protected);
        for path in denied {
            self.cover_denied(path, &layers);
        }
        if has_filter && self.confinement.hidden.iter().any(|path| self.extent.is_users(path)) {
            // A program passes over a device in silence. It tries to open a file, and the filter then tells the model.
            self.confinement.cover =
                cached_file(&self.scope().roots().folders, "cover", "# The sandbox hides this file.\n");
        }
        if !has_filter || self.request.conditions.sandbox.direct_network {
            let known = sockets::well_known(self.scope().roots().folders.user_home.as_deref());
            self.confinement.hidden.extend(known.into_iter().filter(|path| !self.extent.opens_socket(path)));
        }
        Ok(())
    }

    fn cover_denied(&mut self, path: PathBuf, layers: &[(PathBuf, Layer)]) {
        let is_folder = path.is_dir();
        let denial = |access| self.extent.denial_of(&path, is_folder, access);
        // A pattern that is a bare name can match outside the user's folders, where it does not count.
        let Some(for_writing) = denial(Access::Write) else { return };
        let is_hidden = layer_at(layers, &path) == Layer::Hidden;

        if for_writing == Denial::EnvFile && self.scope().holds_no_secret(&path) {
            return;
        }
        if denial(Access::Read).is_none() {
            self.confinement.protected.push(path);
            return;
        }
        if is_hidden || (self.request.enforcement.filters_files && self.extent.is_in_dependency_folder(&path)) {
            return;
        }
        if path.is_file() && !self.extent.is_users(&path) {
            // Programs look into files such as ~/.cargo/credentials unasked, and fail if one cannot be read.
            self.add_stand_in(&path, "");
        } else {
            self.confinement.hidden.push(path);
        }
    }

    /// With a filter, only the repository at the top of a root has mounts. Others can then be removed.
    fn needs_read_only_mount(&self, path: &Path) -> bool {
        if self.extent.lifted.write.iter().any(|lifted| lifted.starts_with(path) || path.starts_with(lifted)) {
            return false;
        }
        let scope = &self.extent.scope;
        let is_gits = matches!(scope.protection(path, path.is_dir()), Some(Protection::Git(_)));
        let Some(root) = scope.root_of(path).filter(|_| is_gits && self.request.enforcement.filters_files) else {
            return true;
        };

        let git_folder =
            if scope.roots().git_folder.as_deref() == Some(root) { root.to_owned() } else { root.join(".git") };
        let top = scope.roots().work_tree.as_deref().unwrap_or(scope.roots().base());
        let is_of_other_worktree = path.starts_with(git_folder.join("worktrees"))
            && !folder_of_work_tree(top).is_some_and(|own| own != git_folder && path.starts_with(own));
        path.starts_with(git_folder) && !is_of_other_worktree
    }
}
