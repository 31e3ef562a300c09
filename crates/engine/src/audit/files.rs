//! The log as `audit.jsonl` and its rotated predecessors.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;

use serde_json::Value;
use toolrack_fs::{Folders, create_private_dir};

const FILE_BYTES: u64 = 8 << 20;
/// The current file and those before it.
pub(super) const FILES: usize = 5;

pub(super) fn file(folders: &Folders, age: usize) -> PathBuf {
    folders.state.join(if age == 0 { "audit.jsonl".into() } else { format!("audit.{age}.jsonl") })
}

pub(super) fn append(folders: &Folders, entry: &Value) -> io::Result<()> {
    let open = || toolrack_fs::private_options().read(true).append(true).create(true).open(file(folders, 0));
    let mut log = match open() {
        Ok(log) => log,
        Err(_) => {
            create_private_dir(&folders.state)?;
            open()?
        }
    };
    let size = log.metadata()?.len();
    let mut last_byte = *b"\n";
    if size > 0 {
        toolrack_fs::read_at(&log, &mut last_byte, size - 1)?;
    }
    // A full disk or a power cut can leave a line without its end.
    let line = if last_byte == *b"\n" { format!("{entry}\n") } else { format!("\n{entry}\n") };
    // One write in append mode, so that lines from several processes never mix.
    log.write_all(line.as_bytes())?;
    // Whoever holds the lock rotates; the size is read again by name in case another has just done so.
    if size + line.len() as u64 > FILE_BYTES
        && log.try_lock().is_ok()
        && fs::metadata(file(folders, 0))?.len() > FILE_BYTES
    {
        rotate(folders)?;
    }
    Ok(())
}

/// Makes each file one older, and so drops the oldest.
fn rotate(folders: &Folders) -> io::Result<()> {
    for age in (0..FILES - 1).rev() {
        if file(folders, age).exists() {
            fs::rename(file(folders, age), file(folders, age + 1))?;
        }
    }
    Ok(())
}

/// The entry that ends `line`. Two processes that write at the moment when the disk fills can leave a torn one before it.
fn entry_in(line: &[u8]) -> Option<Value> {
    const START: &[u8] = br#"{"format":"#;
    if let Ok(entry @ Value::Object(_)) = serde_json::from_slice(line) {
        return Some(entry);
    }
    let mut starts = (1..line.len()).filter(|&at| line[at..].starts_with(START));
    starts.find_map(|at| serde_json::from_slice(&line[at..]).ok())
}

/// The last `count` entries that `wanted` accepts, oldest first. A line that a crash tore is passed over.
pub(super) fn latest(folders: &Folders, count: usize, wanted: impl Fn(&Value) -> bool) -> io::Result<Vec<Value>> {
    let mut entries = Vec::new();
    for age in 0..FILES {
        if entries.len() >= count {
            break;
        }
        let log = match File::open(file(folders, age)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            log => log?,
        };
        let lines = BufReader::new(log).split(b'\n').collect::<io::Result<Vec<_>>>()?;
        let parsed = lines.iter().rev().filter_map(|line| entry_in(line));
        entries.extend(parsed.filter(&wanted).take(count - entries.len()));
    }
    entries.reverse();
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn rotation_keeps_the_newest_entries_in_order() {
        let home = tempfile::tempdir().unwrap();
        let folders = Folders::locate(Some(home.path())).unwrap();
        let padding = "x".repeat(3 << 20);
        for number in 0..20 {
            append(&folders, &json!({ "number": number, "padding": padding })).unwrap();
        }
        assert_eq!(folders.state.read_dir().unwrap().count(), FILES);
        let numbers: Vec<_> =
            latest(&folders, 4, |_| true).unwrap().iter().map(|entry| entry["number"].clone()).collect();
        assert_eq!(numbers, [16, 17, 18, 19]);
    }
}
