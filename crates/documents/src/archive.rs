//! What is in a ZIP or tar archive, or in a compressed file. Nothing is ever unpacked to the disk.

use std::io::{Cursor, Read};

use flate2::read::MultiGzDecoder;
use toolrack_types::{Error, Result, bail, error};
use zip::ZipArchive;

use crate::kind::is_tar;
use crate::{Kind, damaged};

const MAX_ENTRY_BYTES: u64 = 64 << 20;
const MAX_LISTED: usize = 100_000;
const TAR_HEADER_BYTES: u64 = 512;
/// What the one file in a `.gz` is called.
const ONLY_ENTRY: &str = "content";

pub(crate) fn read_within_limit(reader: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(MAX_ENTRY_BYTES + 1).read_to_end(&mut bytes).map_err(damaged)?;
    if bytes.len() as u64 > MAX_ENTRY_BYTES {
        bail!(TooLarge, "it unpacks to over 64 MiB");
    }
    Ok(bytes)
}

/// `None` for a compressed file that is no tar archive.
fn open_tar<'a>(kind: Kind, bytes: &'a [u8]) -> Option<tar::Archive<Box<dyn Read + 'a>>> {
    if kind == Kind::Tar {
        return Some(tar::Archive::new(Box::new(bytes)));
    }
    let mut head = Vec::new();
    MultiGzDecoder::new(bytes).take(TAR_HEADER_BYTES).read_to_end(&mut head).ok()?;
    is_tar(&head).then(|| tar::Archive::new(Box::new(MultiGzDecoder::new(bytes)) as Box<dyn Read>))
}

fn line(name: &str, size: u64) -> String {
    format!("{} ({size} bytes)", name.replace('\n', "\\n"))
}

pub(crate) fn listing(kind: Kind, bytes: &[u8]) -> Result<String> {
    let mut lines = Vec::new();
    if kind == Kind::Zip {
        let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
        for index in 0..archive.len().min(MAX_LISTED) {
            let file = archive.by_index_raw(index).map_err(damaged)?;
            if !file.is_dir() {
                lines.push(line(&file.name().map_err(damaged)?, file.size()));
            }
        }
    } else if let Some(mut archive) = open_tar(kind, bytes) {
        for entry in archive.entries().map_err(damaged)?.take(MAX_LISTED) {
            let entry = entry.map_err(damaged)?;
            let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            match entry.link_name_bytes() {
                Some(target) => lines.push(format!("{name} (a link to {})", String::from_utf8_lossy(&target))),
                None if entry.header().entry_type().is_file() => lines.push(line(&name, entry.size())),
                None => {}
            }
        }
    } else {
        return Ok(format!("[a compressed file; read with entry=\"{ONLY_ENTRY}\" gives it]"));
    }
    Ok(format!(
        "[an archive; read with entry gives one of its files, of which up to {MAX_LISTED} are listed]\n{}",
        lines.join("\n")
    ))
}

pub(crate) fn entry(kind: Kind, bytes: &[u8], name: &str) -> Result<Vec<u8>> {
    let is_wanted = |own_name: &str| own_name.trim_start_matches("./") == name.trim_start_matches("./");
    if kind == Kind::Zip {
        let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
        let index = archive.file_names().position(|own_name| own_name.is_ok_and(|own_name| is_wanted(&own_name)));
        return match archive.by_index(index.ok_or_else(|| no_entry(name))?) {
            Ok(file) => read_within_limit(file),
            Err(cause) => bail!(Unsupported, "that entry is encrypted, damaged or packed in a rare way: {cause}"),
        };
    }

    let Some(mut archive) = open_tar(kind, bytes) else { return read_within_limit(MultiGzDecoder::new(bytes)) };
    // A file that was added again replaces the earlier one.
    let mut found = None;
    for entry in archive.entries().map_err(damaged)? {
        let entry = entry.map_err(damaged)?;
        if entry.header().entry_type().is_file() && is_wanted(&String::from_utf8_lossy(&entry.path_bytes())) {
            found = Some(read_within_limit(entry)?);
        }
    }
    found.ok_or_else(|| no_entry(name))
}

pub(crate) fn no_entry(name: &str) -> Error {
    error!(NotFound, "it has no file {name:.200}; read it without entry to see their names")
}
