//! What has changed in a project since its server was last told.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use toolrack_api::Result;
use toolrack_api::exec::find_program;
use toolrack_api::fs::{Files, Kind, canonical};
use toolrack_api::util::{lock, sha256};
use toolrack_index::{Change, ChangeFeed};

use super::catalog::{PYTHON_ENVIRONMENTS, Project};
use super::reach;
use crate::search::Finder;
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
    /// The links that the feed has met. A server knows their files by the link's name, and the feed does not.
    links: Arc<Mutex<BTreeSet<PathBuf>>>,
    /// When each folder of installed packages, and each source behind a link, last changed.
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

impl Follower {
    /// It takes the project as it is now for known.
    pub fn start(project: Project, files: &Files) -> Result<Self> {
        let links = Arc::new(Mutex::new(BTreeSet::new()));
        let (own, found_links) = (project.clone(), links.clone());
        let mut feed = ChangeFeed::new(&reach::followed_folder(&project, files), move |path, kind| {
            if kind == Kind::Symlink {
                lock(&found_links).insert(path.to_owned());
            }
            reach::is_wanted(path, kind, &own)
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
            links,
            environment: Vec::new(),
            is_plain_c,
            changed: BTreeMap::new(),
            needs_restart: false,
        };
        follower.environment = follower.environment_now(files);
        Ok(follower)
    }

    /// Adds what has happened to `changed`. `unfollowed` are open files that only reading can tell about.
    pub fn catch_up(&mut self, unfollowed: Vec<PathBuf>, finder: &Finder, files: &Files) -> Result<()> {
        let all = self.feed.take_changes(files)?;
        let is_own = |path: &Path| self.project.serves(path) || self.project.is_project_file(path);
        let (mut changes, others): (Vec<_>, Vec<_>) = all.into_iter().partition(|(path, _)| is_own(path));
        self.needs_restart |= changes.len() > MAX_CHANGES
            || self.environment != self.environment_now(files)
            || self.has_other_name(&changes)
            // If the search fails, only a new start is sure.
            || self.is_any_imported(&others, finder, files).unwrap_or(true);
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

    /// Whether the server may know one of the files as a library's, or through a link to its folder.
    fn has_other_name(&self, changes: &[(PathBuf, Change)]) -> bool {
        if changes.is_empty() {
            return false;
        }
        let targets: Vec<PathBuf> = lock(&self.links).iter().filter_map(|link| canonical(link).ok()).collect();
        changes.iter().any(|(path, _)| {
            !path.starts_with(&self.project.root) || targets.iter().any(|target| path.starts_with(target))
        })
    }

    /// Whether a source or a project file names one of these files, which are neither.
    fn is_any_imported(&self, changes: &[(PathBuf, Change)], finder: &Finder, files: &Files) -> Result<bool> {
        let mut all_words = BTreeSet::new();
        for (path, change) in changes {
            all_words.extend(reach::words_that_import(path, *change != Change::Modified, &self.project));
        }
        if all_words.is_empty() || all_words.len() > MAX_CHANGES {
            return Ok(!all_words.is_empty());
        }
        let words: Vec<&str> = all_words.iter().map(String::as_str).collect();
        let root = files.scope().place(self.project.root.clone(), Some(Kind::Directory));
        let may_import = |path: &Path| {
            self.project.serves(path) || self.project.is_project_file(path) || self.project.may_import(path)
        };
        finder.has_any(files, &root, &may_import, &words)
    }

    fn environment_now(&self, files: &Files) -> Vec<(PathBuf, Option<SystemTime>)> {
        let mut paths = self.package_folders(files);
        paths.extend(lock(&self.links).iter().filter(|link| self.project.serves(link)).cloned());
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
