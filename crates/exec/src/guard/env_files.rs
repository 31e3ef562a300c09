//! Following the env files that a command writes, so that they do not count as secrets afterwards.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Instant;

use toolrack_fs::{Scope, finish_writing_env_file, start_writing_env_file, sys};
use toolrack_types::lock;

use super::SETTLE_TIME;

/// Each with the time at which the command last started to change it.
#[derive(Default)]
pub(super) struct WrittenEnvFiles(Mutex<HashMap<PathBuf, Instant>>);

impl WrittenEnvFiles {
    pub fn start(&self, scope: &Scope, path: &Path) {
        // The call is going to fail.
        if !path.parent().is_some_and(Path::exists) {
            return;
        }
        self.start_in_moved_folder(scope, path);
    }

    pub fn start_in_moved_folder(&self, scope: &Scope, path: &Path) {
        let mut files = lock(&self.0);
        start_writing_env_file(scope, path);
        files.insert(path.to_owned(), Instant::now());
    }

    /// From now on, a change of one that the command is done with is someone else's.
    pub fn settle(&self, scope: &Scope, has_ended: bool) {
        lock(&self.0).retain(|path, since| {
            let is_done = has_ended || (since.elapsed() >= SETTLE_TIME && !sys::may_be_open_for_writing(path));
            if is_done {
                finish_writing_env_file(scope, path);
            }
            !is_done
        });
    }

    /// The folder is about to be moved. Its files are known by their contents wherever they go.
    pub fn settle_in(&self, scope: &Scope, folder: &Path) {
        for (path, _) in lock(&self.0).extract_if(|path, _| path.starts_with(folder)) {
            finish_writing_env_file(scope, &path);
        }
    }
}
