//! A local folder of drop-in tools or skills. It is copied, so that a later change to it is not installed unasked.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use toolrack_api::fs::{Files, Found, Kind, Walk, create_private_dir};
use toolrack_api::util::sha256;
use toolrack_api::{Context, Error, Place, Result, bail};

use super::swap::Swap;
use crate::drop_in::manifest::{self, Manifest};

const SKILL_FILE: &str = "SKILL.md";
const MAX_BYTES: usize = 64 << 20;
const MAX_FILES: usize = 10_000;
/// `NAME/`, `tools/NAME/` and `skills/CATEGORY/NAME/` are looked at.
const MAX_DEPTH: usize = 3;

/// A tool or a skill, with all its files in memory.
pub(super) struct Part {
    /// Where it goes: `tools/NAME` or `skills/NAME`.
    pub folder: String,
    /// `None` for a skill.
    manifest: Option<Manifest>,
    files: Vec<PartFile>,
}

struct PartFile {
    /// Relative to its tool or skill.
    path: PathBuf,
    bytes: Vec<u8>,
    permissions: fs::Permissions,
}

/// Reads all that would be installed, with the rights of the call. This blocks.
pub(super) fn read(source: &Place, cx: &Context) -> Result<Vec<Part>> {
    if source.kind() != Some(Kind::Directory) {
        bail!(NotFound, "{source} is not a folder; spec is a folder, npm:PACKAGE or a server's URL");
    }
    let everything = Walk { no_ignore: true, max_depth: None, all_kinds: true };
    let (entries, _) = cx.files().walk(source, everything, &|path, _| !path.ends_with("__pycache__"))?;

    let mut reader = Reader { files: cx.files(), source, bytes_left: MAX_BYTES, files_left: MAX_FILES };
    let mut parts: Vec<Part> = Vec::new();
    for marker in markers(&entries, source.path()) {
        let files = reader.files_below(marker.root, &entries)?;
        let part = Part::new(&marker, files, cx)?;
        if parts.iter().any(|other| other.folder == part.folder) {
            bail!(Conflict, "{source} has two of {}", part.folder);
        }
        parts.push(part);
    }

    if parts.is_empty() {
        bail!(NotFound, "{source} holds no {} and no {SKILL_FILE}", manifest::FILE);
    }
    Ok(parts)
}

/// A `tool.toml` or a `SKILL.md`, which makes its folder a part.
struct Marker<'a> {
    file: &'a Path,
    root: &'a Path,
}

/// The markers among `entries`, the shallowest first. One that lies deeper inside another part is just a file of that.
fn markers<'a>(entries: &'a [Found], source: &Path) -> Vec<Marker<'a>> {
    let mut candidates = Vec::new();
    for entry in entries {
        let file = entry.path();
        if !file.ends_with(manifest::FILE) && !file.ends_with(SKILL_FILE) {
            continue;
        }
        if let Some(root) = file.parent()
            && let Ok(relative) = root.strip_prefix(source)
            && relative.components().count() <= MAX_DEPTH
        {
            candidates.push(Marker { file, root });
        }
    }
    candidates.sort_by_key(|marker| marker.root.components().count());

    let mut markers: Vec<Marker> = Vec::new();
    for marker in candidates {
        let is_nested = markers.iter().any(|outer| marker.root != outer.root && marker.root.starts_with(outer.root));
        if !is_nested {
            markers.push(marker);
        }
    }
    markers
}

/// Reads the files of one plugin, within the limits for all its parts together.
struct Reader<'a> {
    files: &'a Files,
    source: &'a Place,
    bytes_left: usize,
    files_left: usize,
}

impl Reader<'_> {
    fn files_below(&mut self, root: &Path, entries: &[Found]) -> Result<Vec<PartFile>> {
        let mut files = Vec::new();
        for entry in entries {
            if entry.kind != Kind::Directory
                && let Ok(relative) = entry.path().strip_prefix(root)
            {
                files.push(self.file(entry.path(), relative)?);
            }
        }
        Ok(files)
    }

    fn file(&mut self, path: &Path, relative: &Path) -> Result<PartFile> {
        let scope = self.files.scope();
        let place = scope.resolve(&path.to_string_lossy())?;
        if !place.path().starts_with(self.source.path()) || place.kind() != Some(Kind::File) {
            bail!(Unsupported, "{} is neither a file nor a link to one in the folder", scope.show(path));
        }
        if self.files_left == 0 || place.size().is_some_and(|size| size > self.bytes_left as u64) {
            bail!(TooLarge, "a plugin can have {MAX_FILES} files and {} MiB", MAX_BYTES >> 20);
        }

        let metadata = place.path().metadata().map_err(|cause| Error::io(&place, &cause))?;
        let bytes = self.files.read(&place, self.bytes_left)?;
        self.files_left -= 1;
        self.bytes_left -= bytes.len();
        Ok(PartFile { path: relative.into(), bytes, permissions: metadata.permissions() })
    }
}

impl Part {
    fn new(marker: &Marker, files: Vec<PartFile>, cx: &Context) -> Result<Self> {
        let manifest_file = files.iter().find(|file| file.path == Path::new(manifest::FILE));
        if marker.file.ends_with(manifest::FILE)
            && let Some(manifest_file) = manifest_file
        {
            let manifest = match Manifest::parse(&manifest_file.bytes) {
                Ok(manifest) => manifest,
                Err(fault) => bail!(InvalidArguments, "{} is broken: {fault}", cx.scope().show(marker.file)),
            };
            if cx.view().is_built_in(&manifest.name) {
                bail!(Conflict, "a built-in tool is called {}", manifest.name);
            }
            return Ok(Self { folder: format!("tools/{}", manifest.name), manifest: Some(manifest), files });
        }

        let name = marker.root.file_name().unwrap_or_default().to_string_lossy();
        Ok(Self { folder: format!("skills/{}", name.trim_start_matches('.')), manifest: None, files })
    }

    pub fn tool_name(&self) -> Option<&str> {
        Some(&self.manifest.as_ref()?.name)
    }

    /// For an approval. The hash makes it a conflict if any file changes while that waits.
    pub fn describe(&self) -> String {
        let runs = match &self.manifest {
            Some(manifest) => format!(", which runs {:?} as {}", manifest.command, manifest.tier()),
            None => String::new(),
        };
        format!("{}{runs}; {} files, hash {:.12}", self.folder, self.files.len(), self.hash())
    }

    fn hash(&self) -> String {
        let listing: String = self.files.iter().map(|file| format!("{:?}{}", file.path, sha256(&file.bytes))).collect();
        sha256(listing.as_bytes())
    }

    /// Writes its files to where `swap` will take them from. This blocks.
    pub fn stage(&self, swap: &Swap) -> Result<()> {
        let root = swap.staging_path(&self.folder);
        for file in &self.files {
            let path = root.join(&file.path);
            file.write_to(&path).map_err(|cause| Error::io(path.display(), &cause))?;
        }
        Ok(())
    }
}

impl PartFile {
    fn write_to(&self, path: &Path) -> io::Result<()> {
        if let Some(parent) = path.parent() {
            create_private_dir(parent)?;
        }
        fs::write(path, &self.bytes)?;
        fs::set_permissions(path, self.permissions.clone())
    }
}
