//! Finding the skills of the workspace, of the user, and beside the settings.

use std::path::{Path, PathBuf};

use toolrack_api::fs::Files;
use toolrack_api::{Context, Place, Result, bail, clip, error, nearest};

use crate::{MAX_FILE_BYTES, front_matter};

const USUAL_FOLDERS: [&str; 2] = [".agents/skills", ".claude/skills"];
/// Collections keep their skills in a folder or two of categories.
const MAX_DEPTH: usize = 3;
const MAX_FOLDERS: usize = 5000;
const MAX_DESCRIPTION_BYTES: usize = 1500;

pub(crate) struct Skill {
    pub name: String,
    folder_name: String,
    pub description: String,
    /// Its author wants it used only when a person names it.
    pub is_unlisted: bool,
    pub root: Place,
    pub file: PathBuf,
    pub instructions: String,
}

#[derive(Default)]
pub(crate) struct Library {
    /// Of two with one name, the first found.
    pub skills: Vec<Skill>,
    /// Each with its reason.
    pub skipped: Vec<String>,
    looked_at: usize,
}

pub(crate) fn place(files: &Files, path: &Path) -> Result<Place> {
    files.scope().resolve(&path.to_string_lossy())
}

/// A name without the sign by which people invoke a skill.
fn bare(name: &str) -> &str {
    name.trim_start_matches(|c: char| c.is_whitespace() || c == '/' || c == '$').trim_end()
}

fn read_skill(files: &Files, folder: &Path, file: &Path, is_the_users: bool) -> Result<Skill> {
    let (root, target) = (place(files, folder)?, place(files, file)?);
    // In a workspace a link may be anyone's doing, and must not lead to just any file on the machine.
    let is_meant = is_the_users || target.path().file_name() == file.file_name();
    let text =
        files.also_reading(if is_meant { target.path() } else { root.path() }).read_text(&target, MAX_FILE_BYTES)?;
    let (fields, body) = front_matter::split(&text).map_err(|fault| error!(InvalidArguments, "{fault}"))?;
    let field = |key: &str| fields.get(key).map(|value| value.trim()).filter(|value| !value.is_empty());
    let folder_name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let prose = || body.lines().map(str::trim).filter(|line| !line.is_empty()).min_by_key(|line| line.starts_with('#'));
    let Some(description) = field("description").or_else(prose) else { bail!(InvalidArguments, "it is empty") };
    let name = field("name").and_then(|name| name.split(" #").next()).map(bare).filter(|name| !name.is_empty());
    Ok(Skill {
        name: clip(name.unwrap_or(bare(&folder_name)), 100).into(),
        folder_name,
        description: clip(description.trim_start_matches(['#', ' ']), MAX_DESCRIPTION_BYTES).into(),
        is_unlisted: field("disable-model-invocation") == Some("true"),
        root,
        file: target.path().into(),
        instructions: body.into(),
    })
}

impl Library {
    pub async fn read(cx: &Context) -> Result<Self> {
        let (roots, own) = (cx.scope().roots().clone(), cx.view().settings_folder().join("skills"));
        cx.with_files(move |files| {
            let usual =
                |base: Option<PathBuf>| base.into_iter().flat_map(|base| USUAL_FOLDERS.map(|folder| base.join(folder)));
            let mut library = Self::default();
            usual(roots.workspace).for_each(|folder| library.look_in(files, &folder, 0, false));
            for folder in usual(roots.folders.user_home).chain([own]) {
                library.look_in(files, &folder, 0, files.scope().root_of(&folder).is_none());
            }
            Ok(library)
        })
        .await
    }

    fn look_in(&mut self, files: &Files, folder: &Path, depth: usize, is_the_users: bool) {
        self.looked_at += 1;
        let mut entries: Vec<PathBuf> =
            folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        entries.sort_unstable();
        let is_named = |path: &Path, name: &str| path.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name));
        let (shown, found_before) = (files.scope().show(folder), self.skills.len() + self.skipped.len());
        if let Some(file) = entries.iter().find(|path| depth > 0 && is_named(path, "SKILL.md")) {
            match read_skill(files, folder, file, is_the_users) {
                Ok(skill) if self.skills.iter().any(|known| known.file == skill.file) => {}
                Ok(skill) => match self.skills.iter().find(|known| known.name == skill.name) {
                    Some(known) => self.skipped.push(format!("{shown}: {} has the same name", known.root)),
                    None => self.skills.push(skill),
                },
                Err(error) => self.skipped.push(format!("{shown}: {}", error.message)),
            }
            return;
        }
        let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        for entry in entries.iter().filter(|entry| !is_hidden(entry) && !is_named(entry, "node_modules")) {
            match () {
                () if !entry.exists() => {
                    self.skipped.push(format!("{}: it is a broken link", files.scope().show(entry)))
                }
                () if entry.is_dir() && depth < MAX_DEPTH && self.looked_at < MAX_FOLDERS => {
                    self.look_in(files, entry, depth + 1, is_the_users)
                }
                () => {}
            }
        }
        if depth == 1
            && found_before == self.skills.len() + self.skipped.len()
            && !self
                .skills
                .iter()
                .any(|skill| toolrack_api::fs::canonical(folder).is_ok_and(|real| skill.file.starts_with(real)))
        {
            self.skipped.push(format!("{shown}: it has no SKILL.md"));
        }
    }

    /// The skill with this name, or else with a folder of this name.
    pub fn take(mut self, name: &str) -> Result<Skill> {
        let name = bare(name);
        let position =
            |of: fn(&Skill) -> &str| self.skills.iter().position(|skill| of(skill).eq_ignore_ascii_case(name));
        if let Some(found) = position(|skill| &skill.name).or_else(|| position(|skill| &skill.folder_name)) {
            return Ok(self.skills.swap_remove(found));
        }
        let skipped = self.skipped.iter().find(|line| line.contains(&format!("/{name}: ")));
        let near: Vec<_> = nearest::ranked(name, self.skills.iter().map(|skill| &*skill.name))
            .iter()
            .take(5)
            .map(|near| near.0)
            .collect();
        match skipped {
            Some(reason) => bail!(Unavailable, "that skill was skipped: {reason}"),
            None if near.is_empty() => bail!(NotFound, "there are no skills; they go in .agents/skills/NAME/SKILL.md"),
            None => bail!(NotFound, "there is no skill {:?}. The nearest are {}", clip(name, 80), near.join(", ")),
        }
    }
}
