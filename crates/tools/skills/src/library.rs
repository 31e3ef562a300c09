//! Finding the skills of the workspace, of the user, and beside the settings.

use std::fmt;
use std::path::{Path, PathBuf};

use toolrack_api::fs::{Files, Kind, Walk, canonical};
use toolrack_api::{Context, Error, Result, View, clip, error, nearest};

use crate::skill::{Origin, Skill, bare_name};

const USUAL_FOLDERS: [&str; 2] = [".agents/skills", ".claude/skills"];
/// Collections keep their skills in folders of categories.
const MAX_DEPTH: usize = 6;
/// How far below the workspace a package can have skills of its own, as `apps/web/admin` does.
const MAX_PACKAGE_DEPTH: usize = 3;
const MAX_FOLDERS: usize = 5000;
const MAX_SUGGESTIONS: usize = 5;
/// How much of an unknown name an error repeats.
const SHOWN_NAME_BYTES: usize = 80;

#[derive(Default)]
pub(crate) struct Library {
    /// Of two with one name, the first found.
    pub skills: Vec<Skill>,
    pub skipped: Vec<Skipped>,
}

/// Something that looks like a skill, and cannot be used as one.
pub(crate) struct Skipped {
    /// As results show it.
    path: String,
    reason: String,
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.reason)
    }
}

impl Library {
    pub async fn read(cx: &Context) -> Result<Self> {
        let mut folders = folders(cx.view());
        cx.with_files(move |files| {
            folders.extend(folders_of_packages(files));
            let mut finder = Finder { files, library: Self::default(), folders_visited: 0 };
            for folder in folders {
                // The home folder may itself lie in a workspace.
                let is_in_repository =
                    files.scope().roots().work_tree.as_ref().is_some_and(|top| folder.starts_with(top));
                let is_anyones = is_in_repository || files.scope().root_of(&folder).is_some();
                let origin = if is_anyones { Origin::Workspace } else { Origin::User };
                finder.visit(&folder, 0, origin);
            }
            Ok(finder.library)
        })
        .await
    }

    /// The skill with this name, or else with a folder of this name.
    pub fn into_skill(mut self, name: &str) -> Result<Skill> {
        let name = bare_name(name);
        let by_name = self.skills.iter().position(|skill| skill.name.eq_ignore_ascii_case(name));
        let by_folder = self.skills.iter().position(|skill| skill.folder_name.eq_ignore_ascii_case(name));

        match by_name.or(by_folder) {
            Some(index) => Ok(self.skills.swap_remove(index)),
            None => Err(self.explain_missing(name)),
        }
    }

    fn explain_missing(&self, name: &str) -> Error {
        let path_end = format!("/{name}");
        if let Some(skipped) = self.skipped.iter().find(|skipped| skipped.path.ends_with(&path_end)) {
            return error!(Unavailable, "that skill was skipped: {skipped}");
        }
        if self.skills.is_empty() {
            return error!(NotFound, "there are no skills; they go in .agents/skills/NAME/SKILL.md");
        }

        let ranked = nearest::ranked(name, self.skills.iter().map(|skill| skill.name.as_str()));
        let nearest: Vec<&str> = ranked.into_iter().take(MAX_SUGGESTIONS).map(|(name, _likeness)| name).collect();
        let name = clip(name, SHOWN_NAME_BYTES);
        error!(NotFound, "there is no skill {name:?}. The nearest are {}", nearest.join(", "))
    }
}

/// Where skills are looked for. Of two with one name, that in the earlier folder wins.
pub(crate) fn folders(view: View) -> Vec<PathBuf> {
    let roots = view.scope().roots();
    let mut folders = usual_folders_in(roots.workspace.as_deref());
    if let (Some(workspace), Some(top)) = (&roots.workspace, &roots.work_tree) {
        for above in workspace.ancestors().skip(1).take_while(|folder| folder.starts_with(top)) {
            folders.extend(usual_folders_in(Some(above)));
        }
    }
    folders.extend(usual_folders_in(roots.folders.user_home.as_deref()));
    folders.push(view.settings_folder().join("skills"));
    folders
}

/// The skill folders of the packages inside the workspace.
fn folders_of_packages(files: &Files) -> Vec<PathBuf> {
    let Some(workspace) = &files.scope().roots().workspace else { return Vec::new() };
    let base = files.scope().place(workspace.clone(), Some(Kind::Directory));
    let walk = Walk { no_ignore: false, max_depth: Some(MAX_PACKAGE_DEPTH), all_kinds: true };
    let may_be_package =
        |path: &Path, kind| kind == Kind::Directory && !is_hidden(path) && !is_named(path, "node_modules");
    let (packages, _) = files.walk(&base, walk, &may_be_package).unwrap_or_default();

    let mut folders = Vec::new();
    for package in packages.iter().take(MAX_FOLDERS) {
        folders.extend(usual_folders_in(Some(package.path())).into_iter().filter(|folder| folder.is_dir()));
    }
    folders
}

fn usual_folders_in(base: Option<&Path>) -> Vec<PathBuf> {
    let Some(base) = base else { return Vec::new() };
    USUAL_FOLDERS.iter().map(|folder| base.join(folder)).collect()
}

/// Goes through folders, and adds what it finds to a library.
struct Finder<'a> {
    files: &'a Files,
    library: Library,
    folders_visited: usize,
}

impl Finder<'_> {
    /// At `depth` 0 is a folder such as `.agents/skills`, which is never a skill itself.
    fn visit(&mut self, folder: &Path, depth: usize, origin: Origin) {
        self.folders_visited += 1;
        let entries = sorted_entries(folder);

        if depth > 0
            && let Some(file) = entries.iter().find(|entry| is_named(entry, "SKILL.md"))
        {
            self.add_skill(folder, file, origin);
            return;
        }

        let findings_before = self.findings();
        for entry in &entries {
            if is_named(entry, ".git") || is_named(entry, "node_modules") {
                continue;
            }
            if !entry.exists() {
                self.skip(entry, "it is a broken link".into());
            } else if entry.is_dir() && depth < MAX_DEPTH && self.folders_visited < MAX_FOLDERS {
                self.visit(entry, depth + 1, origin);
            }
        }

        let found_nothing = self.findings() == findings_before;
        if depth == 1 && found_nothing && !is_hidden(folder) && !self.holds_known_skill(folder) {
            self.skip(folder, "it has no SKILL.md".into());
        }
    }

    fn add_skill(&mut self, folder: &Path, file: &Path, origin: Origin) {
        let skill = match Skill::read(self.files, folder, file, origin) {
            Ok(skill) => skill,
            Err(error) => return self.skip(folder, error.message),
        };

        // Links often lead to one skill from several folders.
        let is_known = self.library.skills.iter().any(|known| known.file == skill.file);
        if is_known {
            return;
        }

        match self.library.skills.iter().find(|known| known.name == skill.name) {
            Some(known) => self.skip(folder, format!("{} has the same name", known.root)),
            None => self.library.skills.push(skill),
        }
    }

    fn skip(&mut self, path: &Path, reason: String) {
        let path = self.files.scope().show(path);
        self.library.skipped.push(Skipped { path, reason });
    }

    /// How many skills have been found or skipped.
    fn findings(&self) -> usize {
        self.library.skills.len() + self.library.skipped.len()
    }

    /// Whether a skill in `folder` was already found by another path.
    fn holds_known_skill(&self, folder: &Path) -> bool {
        let Ok(real_folder) = canonical(folder) else { return false };
        self.library.skills.iter().any(|skill| skill.file.starts_with(&real_folder))
    }
}

/// A folder that cannot be read counts as empty.
fn sorted_entries(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = folder.read_dir() else { return Vec::new() };
    let mut paths: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort_unstable();
    paths
}

fn is_named(path: &Path, name: &str) -> bool {
    path.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name))
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
