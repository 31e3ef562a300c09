//! Finding the program that a command names.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use toolrack_types::{Result, bail};

use crate::Command;
use crate::environment::Environment;

/// `path`, with the ending that it has on Windows, if it can be run.
fn executable(path: PathBuf) -> Option<PathBuf> {
    which::which(path).ok()
}

fn is_path(name: &str) -> bool {
    name.contains(std::path::is_separator)
}

/// A relative entry of PATH would let a file in the workspace stand in for `git` or `bash`.
fn search(name: &str, path: &OsStr) -> Option<PathBuf> {
    let absolute = env::join_paths(env::split_paths(path).filter(|folder| folder.is_absolute())).ok()?;
    which::which_in_global(name, Some(absolute)).ok()?.find(|program| program.is_absolute())
}

/// The program of this name on toolrack's own PATH.
pub fn find_program(name: &str) -> Option<PathBuf> {
    if is_path(name) { executable(name.into()) } else { search(name, &env::var_os("PATH")?) }
}

/// A path is looked for from the command's folder, and a name on the command's own PATH first.
fn find_for(command: &Command, name: &str, env: &Environment) -> Option<PathBuf> {
    if let Some(path) = env.get(OsStr::new("PATH"))
        && !is_path(name)
    {
        return search(name, path).or_else(|| find_program(name));
    }
    let file = command.cwd.join(name);
    if file.exists() { Some(file) } else { executable(file) }
}

/// The first of the command's programs that exists.
pub(super) fn resolve(command: &Command, env: &Environment) -> Result<PathBuf> {
    if let Some(program) = command.programs.iter().find_map(|name| find_for(command, name, env)) {
        return Ok(program);
    }
    if let Some(path) = command.programs.first()
        && is_path(path)
    {
        let advice = if path.contains(' ') { "; its arguments go in args" } else { "" };
        bail!(NotFound, "{path} does not exist{advice}");
    }
    bail!(Unavailable, "{} is not on PATH; {}", command.programs.join(" or "), command.remedy)
}

/// The bare name by which a shell would have called the program, which is what `ps` and its own errors should show.
pub(super) fn name_on_path(command: &Command, words: &[OsString], env: &[(OsString, OsString)]) -> Option<OsString> {
    let program = Path::new(words.first()?);
    let (_, path) = env.iter().find(|(name, _)| name == "PATH")?;
    let name = command.programs.iter().find(|name| program.file_name() == Some(name.as_ref()))?;
    env::split_paths(path).any(|folder| Some(&*folder) == program.parent()).then(|| name.into())
}
