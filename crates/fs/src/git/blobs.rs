//! Contents that git already holds, and that a scan therefore need not copy.

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use sha1::Sha1;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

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
///
/// It runs with no sandbox, and a command may have written the repository's settings. So git is given an empty
/// repository of toolrack's own, and takes only the objects from the real one.
pub(crate) struct BlobReader {
    git: Child,
    output: BufReader<ChildStdout>,
    _empty_repository: TempDir,
}

impl BlobReader {
    /// Whether there is a git to ask.
    pub fn is_available(scope: &Scope) -> bool {
        find_git(scope).is_some()
    }

    /// `sample_id` is any id of the repository, whose length tells which hash that uses.
    pub fn start(git_folder: &Path, sample_id: &str, scope: &Scope) -> io::Result<Self> {
        let program = find_git(scope).ok_or(io::ErrorKind::NotFound)?;
        let empty = empty_repository(sample_id, scope)?;

        let mut command = Command::new(program);
        command.args(["cat-file", "--batch"]).current_dir(empty.path());
        // With no home in its environment, git finds none of the user's settings either.
        command.env_clear().env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_DIR", empty.path());
        // Programs on Windows may not start without it.
        if let Some(system_root) = std::env::var_os("SYSTEMROOT") {
            command.env("SYSTEMROOT", system_root);
        }
        command.env("GIT_OBJECT_DIRECTORY", super::common_folder(git_folder).join("objects"));

        let mut git = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let output = git.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { git, output: BufReader::new(output), _empty_repository: empty })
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

/// The least that git takes for a repository. It is in the private state, which no command can write.
fn empty_repository(sample_id: &str, scope: &Scope) -> io::Result<TempDir> {
    let folder = tempfile::Builder::new().prefix("git-").tempdir_in(&scope.roots().folders.state)?;
    fs::create_dir(folder.path().join("refs"))?;
    fs::write(folder.path().join("HEAD"), "ref: refs/heads/main\n")?;

    let is_sha256 = sample_id.len() == Sha256::output_size() * 2;
    if is_sha256 {
        let settings = "[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n";
        fs::write(folder.path().join("config"), settings)?;
    }
    Ok(folder)
}

/// It runs with no sandbox, so it must not be one that a command could have written.
fn find_git(scope: &Scope) -> Option<std::path::PathBuf> {
    let real_paths = which::which_all_global("git").ok()?.filter(|path| path.is_absolute()).flat_map(crate::canonical);
    real_paths.into_iter().find(|path| scope.root_of(path).is_none() && !path.starts_with("/tmp"))
}
