//! Telling the env files that hold no secret from those that may.
//!
//! One that git holds as it is can be read from the repository anyway. One that a command wrote holds only what commands
//! could read. Both go by their contents, so a file is denied again as soon as a person has put a key in it.

use std::collections::HashSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use toolrack_types::{lock, sha256};

use super::Scope;
use crate::git;
use crate::sys::{self, Kind};

/// A larger file is taken to hold a secret.
const MAX_BYTES: u64 = 1 << 20;
/// Values that are no secret, and that would garble ordinary text if they were redacted.
const PLAIN_VALUES: &[&str] = &[
    "development",
    "production",
    "staging",
    "testing",
    "localhost",
    "127.0.0.1",
    "0.0.0.0",
    "default",
    "enabled",
    "disabled",
    "warning",
    "postgres",
    "postgresql",
    "sqlite",
];

/// What commands have written to env files.
#[derive(Default)]
pub(crate) struct WrittenEnvFiles {
    being_written: Mutex<HashSet<PathBuf>>,
    hashes: Mutex<HashSet<String>>,
}

/// The contents, or for a link its target, which is what git holds of it.
fn contents(path: &Path) -> io::Result<Vec<u8>> {
    match sys::kind(path)? {
        Some(Kind::File) => {}
        Some(Kind::Symlink) => return Ok(sys::read_link(path)?.into_os_string().into_encoded_bytes()),
        _ => return Err(io::ErrorKind::NotFound.into()),
    }
    let mut bytes = Vec::new();
    sys::open_read(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(bytes) }
}

impl Scope {
    /// Whether the env file at `path` is committed and unchanged, or is as a command wrote it.
    pub fn holds_no_secret(&self, path: &Path) -> bool {
        let written = &self.roots().shared.env_files;
        if lock(&written.being_written).contains(path) {
            return true;
        }
        let Ok(bytes) = contents(path) else { return false };
        let was_written = lock(&written.hashes).contains(&sha256(&bytes));
        was_written || self.is_in_git(path, &bytes)
    }

    fn is_in_git(&self, path: &Path, bytes: &[u8]) -> bool {
        for top in path.ancestors().skip(1) {
            let Some(git_folder) = git::folder_of_work_tree(top) else { continue };
            let tracked = self.roots().shared.recordings.tracked(&git_folder);
            let Some(id) = path.strip_prefix(top).ok().and_then(|relative| tracked.id_of(relative)) else {
                return false;
            };

            // git may have changed the line ends when it wrote the file.
            let with_lf = str::from_utf8(bytes).unwrap_or_default().replace("\r\n", "\n");
            return git::is_blob(bytes, id) || (!with_lf.is_empty() && git::is_blob(with_lf.as_bytes(), id));
        }
        false
    }
}

// These three are no methods, since every tool has a `Scope`, and could then open any env file with it.

/// A command that has been given no secret is about to write the env file at `path`, which holds none.
pub fn start_writing_env_file(scope: &Scope, path: &Path) {
    lock(&scope.roots().shared.env_files.being_written).insert(path.to_owned());
}

/// Notes what that command has left there.
pub fn finish_writing_env_file(scope: &Scope, path: &Path) {
    let written = &scope.roots().shared.env_files;
    let mut being_written = lock(&written.being_written);
    if being_written.remove(path)
        && let Ok(bytes) = contents(path)
    {
        lock(&written.hashes).insert(sha256(&bytes));
    }
}

/// Another folder is about to take the place of `folder`, so the files that arrive are not those that were written.
pub fn forget_env_files_in(scope: &Scope, folder: &Path) {
    lock(&scope.roots().shared.env_files.being_written).retain(|path| !path.starts_with(folder));
}

/// The names and values in the env file at `path` that may be secret. It errs on the side of too many.
pub fn secrets_in_env_file(path: &Path) -> io::Result<Vec<(String, String)>> {
    let bytes = contents(path)?;
    let document = crate::text::Document::parse(&bytes, None).map_err(|error| io::Error::other(error.message))?;
    Ok(secrets_in(document.text()))
}

fn secrets_in(text: &str) -> Vec<(String, String)> {
    let mut secrets = Vec::new();
    let mut name = "ENV_FILE";
    for line in text.lines() {
        // A key that is commented out is still a key.
        let is_comment = line.trim_start().starts_with('#');
        let line = line.trim_start_matches(['#', ' ', '\t']);
        let value = match assignment(line) {
            Some((key, value)) => {
                name = key;
                value
            }
            None if is_comment => continue,
            // It continues a value of several lines.
            None => line,
        };
        for form in readings_of(value.trim()) {
            if !is_plain(form) {
                secrets.push((name.to_owned(), form.to_owned()));
            }
        }
    }
    secrets
}

fn assignment(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.strip_prefix("export ").unwrap_or(line).split_once(['=', ':'])?;
    let key = key.trim();
    let is_name = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c));
    // The last line of a key in base64 ends with its padding.
    let is_padding = value.trim_end_matches(['"', '\'']).chars().all(|c| c == '=');
    if is_name && !(is_padding && key.contains(char::is_lowercase)) { Some((key, value)) } else { None }
}

/// What loaders may make of a value, and the password in it if it is a URL.
fn readings_of(value: &str) -> Vec<&str> {
    const QUOTES: [char; 3] = ['"', '\'', '`'];
    let without_comment = value.split(" #").next().unwrap_or(value).trim_end();
    let mut readings = vec![value.trim_matches(QUOTES), without_comment.trim_matches(QUOTES)];
    if value.contains("\\n") {
        readings.extend(value.trim_matches(QUOTES).split("\\n"));
    }
    if let Some((_, address)) = value.split_once("://")
        && let Some((login, _)) = address.rsplit_once('@')
    {
        readings.push(login.split_once(':').map_or(login, |(_, password)| password));
    }
    readings.dedup();
    readings
}

fn is_plain(value: &str) -> bool {
    let host = value.trim_start_matches("http://").trim_end_matches(|c: char| c.is_ascii_digit() || c == '/');
    let is_local_address = matches!(host, "localhost:" | "127.0.0.1:");
    value.is_empty() || is_local_address || PLAIN_VALUES.iter().any(|plain| value.eq_ignore_ascii_case(plain))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_found_however_they_are_written() {
        let text = "# a note\nexport A = 'one' # why\n#B=two\nMODE=development\nURL=db://me:pass@host\nE=\n\
                    KEY=\"first\nlast==\"\nAPI=http://localhost:3000";
        let found: Vec<String> = secrets_in(text).into_iter().map(|(name, value)| format!("{name} {value}")).collect();
        let wanted = ["A one' # why", "A one", "B two", "URL db://me:pass@host", "URL pass", "KEY first", "KEY last=="];
        assert_eq!(found, wanted);
    }
}
