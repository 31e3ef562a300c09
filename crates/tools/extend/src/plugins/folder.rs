//! A local folder of drop-in tools or skills. It is copied, so that a later change to it is not installed unasked.

use std::fs;
use std::path::{Path, PathBuf};

use toolrack_api::fs::{Files, Kind, Walk, create_private_dir};
use toolrack_api::util::sha256;
use toolrack_api::{Context, Error, Place, Result, bail, error};

use super::swap::Swap;
use crate::manifest::{self, Manifest};

const MAX_BYTES: usize = 64 << 20;
const MAX_FILES: usize = 10_000;
/// `NAME/`, `tools/NAME/` and `skills/CATEGORY/NAME/` are looked at.
const MAX_DEPTH: usize = 3;

struct File {
    /// Relative to its tool or skill.
    path: PathBuf,
    bytes: Vec<u8>,
    permissions: fs::Permissions,
}

/// A tool or a skill.
pub(super) struct Part {
    /// `tools/NAME` or `skills/NAME`.
    pub folder: String,
    manifest: Option<Manifest>,
    files: Vec<File>,
}

/// Reads all that would be installed, with the rights of the call.
pub(super) fn read(files: &Files, source: &Place, cx: &Context) -> Result<Vec<Part>> {
    if source.kind() != Some(Kind::Directory) {
        bail!(NotFound, "{source} is not a folder; spec is a folder, npm:PACKAGE or a server's URL");
    }
    let found = files
        .walk(source, Walk { no_ignore: true, max_depth: None, all_kinds: true }, &|path, _| {
            !path.ends_with("__pycache__")
        })?
        .0;
    let marks = found
        .iter()
        .map(|entry| entry.path())
        .filter(|path| path.ends_with(manifest::FILE) || path.ends_with("SKILL.md"));
    let mut marks: Vec<&Path> =
        marks.filter(|mark| mark.ancestors().take(MAX_DEPTH + 2).any(|above| above == source.path())).collect();
    marks.sort_by_key(|mark| mark.components().count());
    let (mut parts, mut roots, mut room, mut count) = (Vec::<Part>::new(), Vec::<&Path>::new(), MAX_BYTES, 0);
    for (mark, root) in marks.into_iter().filter_map(|mark| Some((mark, mark.parent()?))) {
        if roots.iter().any(|known| root != *known && root.starts_with(known)) {
            continue;
        }
        roots.push(root);
        let mut own = Vec::new();
        for entry in found.iter().filter(|entry| entry.kind != Kind::Directory) {
            let Ok(path) = entry.path().strip_prefix(root) else { continue };
            let place = files.scope().resolve(&entry.path().to_string_lossy())?;
            if !place.path().starts_with(source.path()) || place.kind() != Some(Kind::File) {
                bail!(
                    Unsupported,
                    "{} is neither a file nor a link to one in the folder",
                    files.scope().show(entry.path())
                );
            }
            count += 1;
            if count > MAX_FILES || place.size().is_some_and(|size| size > room as u64) {
                bail!(TooLarge, "a plugin can have {MAX_FILES} files and {} MiB", MAX_BYTES >> 20);
            }
            let permissions = place.path().metadata().map_err(|cause| Error::io(&place, &cause))?.permissions();
            let bytes = files.read(&place, room)?;
            room -= bytes.len();
            own.push(File { path: path.into(), bytes, permissions });
        }
        let written = own.iter().find(|file| mark.ends_with(manifest::FILE) && file.path == Path::new(manifest::FILE));
        let broken = |fault| error!(InvalidArguments, "{} is broken: {fault}", files.scope().show(mark));
        let manifest = written.map(|file| Manifest::parse(&file.bytes)).transpose().map_err(broken)?;
        let folder = match &manifest {
            Some(Manifest { name, .. }) if cx.view().is_built_in(name) => {
                bail!(Conflict, "a built-in tool is called {name}")
            }
            Some(Manifest { name, .. }) => format!("tools/{name}"),
            None => {
                format!("skills/{}", root.file_name().unwrap_or_default().to_string_lossy().trim_start_matches('.'))
            }
        };
        if parts.iter().any(|part| part.folder == folder) {
            bail!(Conflict, "{source} has two of {folder}");
        }
        parts.push(Part { folder, manifest, files: own });
    }
    if parts.is_empty() {
        bail!(NotFound, "{source} holds no {} and no SKILL.md", manifest::FILE);
    }
    Ok(parts)
}

impl Part {
    /// For an approval. The hash makes it a conflict if any file changes while that waits.
    pub fn describe(&self) -> String {
        let hashes: String = self.files.iter().map(|file| format!("{:?}{}", file.path, sha256(&file.bytes))).collect();
        let runs = self
            .manifest
            .as_ref()
            .map(|tool| format!(", which runs {:?} as {}", tool.command, tool.tier.unwrap_or(toolrack_api::Tier::T3)));
        format!(
            "{}{}; {} files, hash {:.12}",
            self.folder,
            runs.unwrap_or_default(),
            self.files.len(),
            sha256(hashes.as_bytes())
        )
    }

    pub fn tool_name(&self) -> Option<&str> {
        self.manifest.as_ref().map(|tool| &*tool.name)
    }

    pub fn stage(&self, swap: &Swap) -> Result<()> {
        self.files.iter().try_for_each(|File { path, bytes, permissions }| {
            let to = swap.staged(&self.folder).join(path);
            let written = to.parent().map_or(Ok(()), create_private_dir).and_then(|()| fs::write(&to, bytes));
            written
                .and_then(|()| fs::set_permissions(&to, permissions.clone()))
                .map_err(|cause| Error::io(to.display(), &cause))
        })
    }
}
