//! A file in an archive or a mail, which may lie in another one.

use std::path::{Path, PathBuf};

use toolrack_api::fs::{Access, Files};
use toolrack_api::{ErrorCode, Result, Standing, bail};
use toolrack_documents::{self as documents, Kind};

use super::convert::FileType;

/// Each try reads the archive again.
const MAX_TRIED_STEPS: usize = 16;
const MAX_INNER_ARCHIVES: usize = 3;

pub(super) struct Entry {
    pub bytes: Vec<u8>,
    /// Where it would be if the archive were unpacked beside itself.
    pub path: PathBuf,
}

/// The file `name` of the archive at `path`. A name may go on into an inner archive, as `a.zip/b.txt` does.
pub(super) fn read(kind: Kind, archive: &[u8], path: &Path, name: &str, files: &Files) -> Result<Entry> {
    read_at_depth(0, kind, archive, path, name, files)
}

fn read_at_depth(depth: usize, kind: Kind, archive: &[u8], path: &Path, name: &str, files: &Files) -> Result<Entry> {
    let missing = match read_own(kind, archive, path, name, files) {
        Err(error) if error.code == ErrorCode::NotFound => error,
        result => return result,
    };

    for (slash, _) in name.match_indices('/').take(MAX_TRIED_STEPS) {
        files.cancel().check()?;
        let inner = match read_own(kind, archive, path, &name[..slash], files) {
            Err(error) if error.code == ErrorCode::NotFound => continue,
            result => result?,
        };
        if depth == MAX_INNER_ARCHIVES {
            bail!(TooLarge, "entry goes through at most {MAX_INNER_ARCHIVES} inner archives");
        }
        if let FileType::Document(kind) = FileType::of(&inner.bytes, &inner.path) {
            return read_at_depth(depth + 1, kind, &inner.bytes, &inner.path, &name[slash + 1..], files);
        }
    }
    Err(missing)
}

fn read_own(kind: Kind, archive: &[u8], path: &Path, name: &str, files: &Files) -> Result<Entry> {
    let is_compressed_file = kind == Kind::Gzip && name == "content";
    let path = if is_compressed_file && path.extension().is_some_and(|extension| extension == "gz") {
        path.with_extension("")
    } else {
        path.with_file_name(name.trim_start_matches(['/', '\\']).replace("../", ""))
    };
    // A backup of the project must not give what the project's own files may not.
    if matches!(files.scope().standing_of(&path, false, Access::Read), Standing::Barred(_)) || files.hides(&path) {
        bail!(Denied, "{name:.200} is a denied path, also in an archive");
    }
    Ok(Entry { bytes: documents::entry(kind, archive, name)?, path })
}
