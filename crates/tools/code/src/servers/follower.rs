//! What has changed in a project since its server was last told.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::env;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use toolrack_api::Result;
use toolrack_api::exec::find_program;
use toolrack_api::fs::{Files, Kind};
use toolrack_api::util::sha256;
use toolrack_index::{Change, ChangeFeed};

use super::catalog::{PYTHON_ENVIRONMENTS, Project};
use crate::source::Source;

/// After more changes than this, a new server is quicker and surer.
const MAX_CHANGES: usize = 100;
const MAX_PROJECT_FILE_BYTES: usize = 64 << 20;
const CPP_EXTENSIONS: [&str; 3] = ["cc", "cpp", "cxx"];

/// It keeps what it has found until that is taken, so a call that is cancelled loses nothing.
pub(super) struct Follower {
    project: Project,
    feed: ChangeFeed,
    /// The hash of each file that configures the project.
    project_files: HashMap<PathBuf, String>,
    /// When each folder of installed packages last changed.
    environment: Vec<(PathBuf, Option<SystemTime>)>,
    /// It has C files, and none in C++.
    pub is_plain_c: bool,
    pub changed: BTreeMap<PathBuf, Changed>,
    /// The project has changed so much that the server must start anew.
    pub needs_restart: bool,
}

pub(super) struct Changed {
    pub change: Change,
    /// `None` if it is gone, or is no text.
    pub source: Option<Source>,
}

/// Installed packages and build output are too many files to follow one by one.
fn is_followed_folder(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let is_generated = name.starts_with('.') || ["node_modules", "site-packages", "__pycache__"].contains(&&*name);
    !is_generated && !folder.join("CACHEDIR.TAG").exists() && !folder.join("pyvenv.cfg").exists()
}

/// Whether a change to this file is noticed by itself.
pub(super) fn is_followed(file: &Path, project: &Project) -> bool {
    let mut folders = file.ancestors().skip(1).take_while(|folder| *folder != project.root);
    file.starts_with(&project.root) && folders.all(is_followed_folder)
}

impl Follower {
    /// It takes the project as it is now for known.
    pub fn start(project: Project, files: &Files) -> Result<Self> {
        let own = project.clone();
        let mut feed = ChangeFeed::new(&project.root, move |path, kind| match kind {
            Kind::Directory => is_followed_folder(path),
            _ => own.serves(path) || own.is_project_file(path),
        });
        let mut project_files = HashMap::new();
        let mut extensions = HashSet::new();
        for (path, _) in feed.take_changes(files)? {
            extensions.insert(path.extension().unwrap_or_default().to_string_lossy().into_owned());
            if project.is_project_file(&path) {
                project_files.insert(path.clone(), hash_of(&path, files));
            }
        }

        let is_plain_c = extensions.contains("c") && !CPP_EXTENSIONS.iter().any(|other| extensions.contains(*other));
        let mut follower = Self {
            project,
            feed,
            project_files,
            environment: Vec::new(),
            is_plain_c,
            changed: BTreeMap::new(),
            needs_restart: false,
        };
        follower.environment = follower.environment_now(files);
        Ok(follower)
    }

    /// Adds what has happened to `changed`. `unfollowed` are open files that only reading can tell about.
    pub fn catch_up(&mut self, unfollowed: Vec<PathBuf>, files: &Files) -> Result<()> {
        let mut changes = self.feed.take_changes(files)?;
        self.needs_restart |= changes.len() > MAX_CHANGES || self.environment != self.environment_now(files);
        changes.extend(unfollowed.into_iter().map(|path| (path, Change::Modified)));

        for (path, mut change) in changes {
            self.needs_restart |=
                self.is_plain_c && CPP_EXTENSIONS.iter().any(|cpp| path.extension() == Some(cpp.as_ref()));
            if self.project.is_project_file(&path) {
                self.needs_restart |= self.project_files.get(&path) != Some(&hash_of(&path, files));
            }
            if self.needs_restart || !self.project.serves(&path) {
                continue;
            }
            let was_created = self.changed.get(&path).is_some_and(|earlier| earlier.change == Change::Created);
            if was_created && change == Change::Modified {
                change = Change::Created;
            }
            let source = Source::read_if_there(files, &path);
            self.changed.insert(path, Changed { change, source });
        }
        Ok(())
    }

    fn environment_now(&self, files: &Files) -> Vec<(PathBuf, Option<SystemTime>)> {
        let mut paths = self.package_folders(files);
        paths.sort_unstable();
        let changed_at = |path: &Path| path.metadata().and_then(|meta| meta.modified()).ok();
        paths.into_iter().map(|path| (path.clone(), changed_at(&path))).collect()
    }

    /// The entries that change when a package is installed or removed.
    fn package_folders(&self, files: &Files) -> Vec<PathBuf> {
        let root = &self.project.root;
        let mut paths = Vec::new();
        if self.project.serves(Path::new("a.py")) {
            let mut environments = PYTHON_ENVIRONMENTS.map(|name| root.join(name)).to_vec();
            environments.extend(find_program("python3").and_then(|python| Some(python.parent()?.parent()?.to_owned())));
            for environment in environments {
                paths.push(environment.join("Lib/site-packages"));
                let versions = entries_of(&environment.join("lib")).into_iter();
                let pythons = versions.filter(|version| version.to_string_lossy().contains("/lib/python"));
                paths.extend(pythons.map(|version| version.join("site-packages")));
            }
        }
        if self.project.serves(Path::new("a.ts")) {
            let packages = self.project_files.keys().filter_map(|file| file.parent()).chain([root.as_path()]);
            for modules in packages.map(|package| package.join("node_modules")) {
                paths.extend([
                    modules.join("@types"),
                    modules.join(".package-lock.json"),
                    modules.join(".modules.yaml"),
                    modules,
                ]);
            }
        }
        if self.project.serves(Path::new("a.rs")) {
            let usual_home = files.scope().roots().folders.user_home.as_ref().map(|home| home.join(".cargo"));
            if let Some(home) = env::var_os("CARGO_HOME").map(PathBuf::from).or(usual_home) {
                paths.extend(entries_of(&home.join("registry/cache")));
            }
        }
        paths
    }
}

fn entries_of(folder: &Path) -> Vec<PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// Empty if the file cannot be read.
fn hash_of(path: &Path, files: &Files) -> String {
    let place = files.scope().place(path.into(), Some(Kind::File));
    files.read(&place, MAX_PROJECT_FILE_BYTES).map(|bytes| sha256(&bytes)).unwrap_or_default()
}
