//! What is in a ZIP or tar archive, or in a compressed file. Nothing is ever unpacked to the disk.

use std::io::{Cursor, Read};

use toolrack_types::{Error, Result, bail, error};
use unicode_normalization::UnicodeNormalization;
use zip::ZipArchive;

use crate::gzip::Gzip;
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
    Gzip::new(bytes).take(TAR_HEADER_BYTES).read_to_end(&mut head).ok()?;
    is_tar(&head).then(|| tar::Archive::new(Box::new(Gzip::new(bytes)) as Box<dyn Read>))
}

fn line(name: &str, size: u64) -> String {
    format!("{} ({size} bytes)", name.replace('\n', "\\n"))
}

/// Bytes that are no UTF-8 are written as `\xe9`, so that no two names become one.
fn tar_name(bytes: &[u8]) -> String {
    let mut name = String::new();
    for chunk in bytes.utf8_chunks() {
        name += chunk.valid();
        name += &chunk.invalid().escape_ascii().to_string();
    }
    name
}

fn has_content(kind: tar::EntryType) -> bool {
    kind.is_file() || kind.is_gnu_sparse() || kind.is_contiguous()
}

/// A Mac stores an accent apart from its letter.
fn is_same_name(stored: &str, asked: &str) -> bool {
    stored.trim_start_matches("./").nfc().eq(asked.trim_start_matches("./").nfc())
}

pub(crate) fn listing(kind: Kind, bytes: &[u8]) -> Result<String> {
    let mut lines = Vec::new();
    if kind == Kind::Zip {
        let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
        for index in 0..archive.len().min(MAX_LISTED) {
            let file = archive.by_index_raw(index).map_err(damaged)?;
            let name = file.name().map_err(damaged)?;
            if file.is_symlink() {
                lines.push(format!("{name} (a link)"));
            } else if !file.is_dir() {
                lines.push(line(&name, file.size()));
            }
        }
    } else if let Some(mut archive) = open_tar(kind, bytes) {
        for entry in archive.entries().map_err(damaged)?.take(MAX_LISTED) {
            let entry = entry.map_err(damaged)?;
            let name = tar_name(&entry.path_bytes());
            match entry.link_name_bytes() {
                Some(target) => lines.push(format!("{name} (a link to {})", tar_name(&target))),
                None if has_content(entry.header().entry_type()) => lines.push(line(&name, entry.size())),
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
    if kind == Kind::Zip {
        return zip_entry(bytes, name);
    }
    match open_tar(kind, bytes) {
        Some(archive) => tar_entry(archive, name),
        None if name == ONLY_ENTRY => read_within_limit(Gzip::new(bytes)),
        None => bail!(NotFound, "it is one compressed file, which entry=\"{ONLY_ENTRY}\" gives"),
    }
}

fn zip_entry(bytes: &[u8], name: &str) -> Result<Vec<u8>> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let index = archive.file_names().position(|stored| stored.is_ok_and(|stored| is_same_name(&stored, name)));
    match archive.by_index(index.ok_or_else(|| no_entry(name))?) {
        Ok(file) if file.is_symlink() => Err(only_a_link(&read_within_limit(file)?)),
        Ok(file) => read_within_limit(file),
        Err(cause) => bail!(Unsupported, "that entry is encrypted, damaged or packed in a rare way: {cause}"),
    }
}

fn tar_entry(mut archive: tar::Archive<impl Read>, name: &str) -> Result<Vec<u8>> {
    // A file that was added again replaces the earlier one.
    let mut found = Err(no_entry(name));
    for entry in archive.entries().map_err(damaged)? {
        let entry = entry.map_err(damaged)?;
        if !is_same_name(&tar_name(&entry.path_bytes()), name) {
            continue;
        }
        if let Some(target) = entry.link_name_bytes() {
            found = Err(only_a_link(&target));
        } else if has_content(entry.header().entry_type()) {
            found = Ok(read_within_limit(entry)?);
        }
    }
    // The checksum of a compressed archive is at its very end.
    std::io::copy(&mut archive.into_inner(), &mut std::io::sink()).map_err(damaged)?;
    found
}

/// It is not followed, so that the rule on denied paths sees the name that is really read.
fn only_a_link(target: &[u8]) -> Error {
    error!(InvalidArguments, "that entry is a link to {:.200}; ask for that one", tar_name(target))
}

pub(crate) fn no_entry(name: &str) -> Error {
    error!(
        NotFound,
        "it has no file {name:.200}; read it without entry to see their names. One in an inner archive is inner.zip/NAME"
    )
}
