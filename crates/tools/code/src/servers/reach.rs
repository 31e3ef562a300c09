//! Which files can change what a project's server answers.

use std::fs;
use std::path::{Path, PathBuf};

use memchr::memmem;
use toolrack_api::fs::{Files, Kind};

use super::catalog::Project;

/// Installed packages and build output are too many files to follow one by one.
pub(crate) fn is_followed_folder(folder: &Path, project: &Project) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let is_generated = ["node_modules", "site-packages", "__pycache__", ".git", ".hg"].contains(&&*name);
    if is_generated || folder.join("CACHEDIR.TAG").exists() || folder.join("pyvenv.cfg").exists() {
        return false;
    }
    // Frameworks write types into a hidden folder, and have the project file name it.
    !name.starts_with('.') || folder.parent().is_some_and(|parent| is_named_in_project_file(parent, &name, project))
}

#[expect(clippy::disallowed_methods, reason = "it runs with no call, and only decides what is watched")]
fn is_named_in_project_file(folder: &Path, words: &str, project: &Project) -> bool {
    let mut files = project.project_files.iter().map(|name| folder.join(name)).filter(|file| file.is_file());
    files.any(|file| fs::read(file).is_ok_and(|bytes| memmem::find(&bytes, words.as_bytes()).is_some()))
}

/// Whether a change to this file is noticed by itself.
pub(crate) fn is_followed(file: &Path, project: &Project) -> bool {
    let mut folders = file.ancestors().skip(1).take_while(|folder| *folder != project.root);
    file.starts_with(&project.root)
        && folders.all(|folder| is_followed_folder(folder, project))
        && !is_bundle(file, project)
}

/// The JavaScript in a hidden folder is a framework's output, of which a running dev server writes a great deal.
fn is_bundle(file: &Path, project: &Project) -> bool {
    let Ok(relative) = file.strip_prefix(&project.root) else { return false };
    let is_hidden = |folder: &Path| folder.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
    file.extension().is_some_and(|extension| extension == "js") && relative.parent().is_some_and(is_hidden)
}

/// The project's folder, or the whole root if the project names a path outside itself.
pub(super) fn followed_folder(project: &Project, files: &Files) -> PathBuf {
    let root = files.scope().root_of(&project.root).filter(|_| is_named_in_project_file(&project.root, "..", project));
    root.unwrap_or(&project.root).to_owned()
}

/// What a source says if it depends on this file, which is not a source itself.
pub(super) fn words_that_import(file: &Path, has_come_or_gone: bool, project: &Project) -> Option<String> {
    if project.may_import(file) {
        let name = file.file_name()?.to_str()?;
        // A tsconfig may leave the extension out of the one that it extends.
        return Some(name.strip_suffix(".json").map_or_else(|| name.into(), |stem| format!("/{stem}")));
    }
    (has_come_or_gone && embeds_files(project)).then(|| "go:embed".into())
}

/// In Go, a source can depend on whether any file at all is there.
fn embeds_files(project: &Project) -> bool {
    project.serves(Path::new("a.go"))
}

pub(super) fn is_wanted(path: &Path, kind: Kind, project: &Project) -> bool {
    if kind == Kind::Directory {
        return is_followed_folder(path, project);
    }
    let matters = project.serves(path) || project.is_project_file(path) || project.may_import(path);
    (matters || embeds_files(project)) && !is_bundle(path, project)
}
