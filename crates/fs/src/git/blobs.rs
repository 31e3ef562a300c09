//! Contents that git already holds, and that a scan therefore need not copy.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use sha1::Sha1;
use sha2::{Digest, Sha256};

use crate::Scope;

/// Whether these very bytes are the object with this id. They are not if a filter or a line-end setting changed them.
pub(crate) fn is_blob(bytes: &[u8], id: &[u8]) -> bool {
    let header = format!("blob {}\0", bytes.len());
    if id.len() == Sha1::output_size() {
        Sha1::new().chain_update(header).chain_update(bytes).finalize()[..] == *id
    } else {
        Sha256::new().chain_update(header).chain_update(bytes).finalize()[..] == *id
    }
}

/// A running `git cat-file`, which applies no filter and runs no hook.
pub(crate) struct BlobReader {
    git: Child,
    output: BufReader<ChildStdout>,
}

impl BlobReader {
    /// Whether there is a git to ask.
    pub fn is_available(scope: &Scope) -> bool {
        find_git(scope).is_some()
    }

    pub fn start(git_folder: &Path, scope: &Scope) -> io::Result<Self> {
        let mut command = Command::new(find_git(scope).ok_or(io::ErrorKind::NotFound)?);
        command.arg("--git-dir").arg(git_folder).args(["--no-replace-objects", "cat-file", "--batch"]);
        // Fetching a missing object could run a program that the repository's settings name.
        command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "none");

        let mut git = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let output = git.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { git, output: BufReader::new(output) })
    }

    /// The object's contents. `None` if the repository no longer has it. `id` is in hexadecimal.
    pub fn read(&mut self, id: &str, max_bytes: u64) -> io::Result<Option<Vec<u8>>> {
        let input = self.git.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        input.write_all(format!("{id}\n").as_bytes())?;

        // It is `ID TYPE SIZE`, or `ID missing`.
        let mut header = String::new();
        self.output.read_line(&mut header)?;
        let last_word = header.split_whitespace().next_back().unwrap_or_default();
        if last_word == "missing" {
            return Ok(None);
        }
        let size = last_word.parse::<u64>().ok().filter(|size| *size <= max_bytes).ok_or(io::ErrorKind::InvalidData)?;

        let mut bytes = Vec::new();
        self.output.by_ref().take(size + 1).read_to_end(&mut bytes)?;
        bytes.pop(); // The line's end.
        Ok(Some(bytes))
    }
}

impl Drop for BlobReader {
    fn drop(&mut self) {
        let _ = self.git.kill();
        let _ = self.git.wait();
    }
}

/// It runs with no sandbox, so it must not be one that a command could have written.
fn find_git(scope: &Scope) -> Option<std::path::PathBuf> {
    let real_paths = which::which_all_global("git").ok()?.filter(|path| path.is_absolute()).flat_map(crate::canonical);
    real_paths.into_iter().find(|path| scope.root_of(path).is_none() && !path.starts_with("/tmp"))
}
