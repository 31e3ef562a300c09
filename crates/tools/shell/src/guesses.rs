//! Reading a command's output for what the sandbox stopped without noticing.
//!
//! Where no filter judges each file, that is everything. Elsewhere it is a hidden folder that a command only looked for.

use std::path::{Path, PathBuf};

use toolrack_api::exec::{Confined, Obstacle};
use toolrack_api::fs::{Scope, canonical};

use crate::jobs::Started;

const REFUSALS: &[&str] = &[
    "permission denied",
    "eacces",
    "operation not permitted",
    "eperm",
    "resource busy",
    "ebusy",
    "unsupported file type",
];
const READ_ONLY: &[&str] = &["read-only file system", "erofs", "not writable", "isn't writable", "not writeable"];
const OFFLINE: &[&str] = &[
    "network is unreachable",
    "enetunreach",
    "could not resolve",
    "couldn't resolve",
    "name resolution",
    "failed to lookup address",
    "eai_again",
    "enotfound",
];
/// A program that needs a hidden file often names only the variable that it then misses.
const MISSING_VARIABLE: &[&str] = &["environment variable", "environ[", "not set", "api key", "api_key"];
const MAX_LOOKED_UP: usize = 40;

/// What a command and its output say.
pub(crate) struct Evidence<'a> {
    command: &'a str,
    cwd: &'a Path,
    /// A refusal may be in the middle of a pipe, and so not show in the exit status.
    output: String,
    lower_output: String,
    has_failed: bool,
}

impl<'a> Evidence<'a> {
    pub fn new(started: &'a Started, stdout: &str, stderr: &str, has_failed: bool) -> Self {
        let is_merged = started.shown.contains("2>&1") || started.job.command.terminal;
        let output = if has_failed || is_merged { format!("{stdout}\n{stderr}") } else { stderr.into() };
        let cwd = &started.job.command.cwd;
        Self { command: &started.shown, cwd, lower_output: output.to_lowercase(), output, has_failed }
    }

    fn says(&self, signs: &[&str]) -> bool {
        signs.iter().any(|sign| self.lower_output.contains(sign))
    }

    /// Whether the output or the command names `path`: by its own name if that is telling, or else with its folder's.
    pub fn names(&self, path: &Path) -> bool {
        let is_telling = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let skipped = path.iter().count().saturating_sub(if is_telling { 1 } else { 2 });
        let tail: PathBuf = path.iter().skip(skipped).collect();
        self.has_name(&tail.to_string_lossy())
    }

    fn has_name(&self, name: &str) -> bool {
        has_whole_name(&self.output, name) || has_whole_name(self.command, name)
    }

    /// The existing paths that it names and that may lead into `home`.
    fn paths_towards(&self, home: &Path) -> Vec<PathBuf> {
        let is_separator = |c: char| c.is_whitespace() || "\"'`‘’:;,|&<>()=".contains(c);
        let mut paths = Vec::new();
        for word in self.command.split(is_separator).chain(self.output.split(is_separator)) {
            let in_home = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|start| word.strip_prefix(start));
            let path = match in_home {
                Some(rest) => home.join(rest),
                None if word.starts_with("../") || Path::new(word).starts_with(home) => self.cwd.join(word),
                None => continue,
            };
            if paths.len() < MAX_LOOKED_UP && !paths.contains(&path) {
                paths.push(path);
            }
        }
        paths.iter().filter_map(|path| canonical(path).ok()).collect()
    }
}

fn has_whole_name(text: &str, name: &str) -> bool {
    let is_in_name = |c: char| c.is_alphanumeric() || "._-".contains(c);
    for (at, _) in text.match_indices(name) {
        if !text[..at].ends_with(is_in_name) && !text[at + name.len()..].starts_with(is_in_name) {
            return true;
        }
    }
    false
}

/// The obstacles that the command's text and output point to.
pub(crate) fn from_output(evidence: &Evidence, confined: &Confined, scope: &Scope) -> Vec<Obstacle> {
    let mut found = Vec::new();
    if let Some(home) = &scope.roots().folders.user_home {
        for path in evidence.paths_towards(home).into_iter().filter(|path| confined.hides_in_home(path)) {
            found.push(if confined.denies(&path) { Obstacle::Denied(path) } else { Obstacle::Hidden(path) });
        }
    }

    let is_refused = evidence.says(REFUSALS) || evidence.says(READ_ONLY);
    if confined.knows_obstacles() || !(is_refused || evidence.has_failed) {
        return found;
    }
    let is_named = |path: &&PathBuf| evidence.names(path) || evidence.has_name(&scope.show(path));
    if let Some(path) = confined.hidden.iter().find(is_named) {
        found.push(if scope.is_env_file(path) {
            Obstacle::EnvFileRead(path.clone())
        } else {
            Obstacle::Denied(path.clone())
        });
    } else if confined.read_only && evidence.says(READ_ONLY) {
        found.push(Obstacle::ReadOnly(scope.roots().base().to_owned()));
    } else if is_refused && let Some(path) = confined.protected.iter().find(is_named) {
        found.push(if path.iter().any(|name| name == ".git") {
            Obstacle::GitFile(path.clone(), "it is read-only here".into())
        } else {
            Obstacle::Protected(path.clone())
        });
    }
    found
}

/// For a failure that the sandbox may have caused, although nothing is known to have been stopped.
pub(crate) fn vague_hint(evidence: &Evidence, confined: &Confined, scope: &Scope) -> Option<String> {
    if ["lsof", "fuser"].iter().any(|program| has_whole_name(evidence.command, program)) {
        return Some("lsof and fuser cannot see into the programs of other calls; job lists and ends those".into());
    }
    if evidence.says(OFFLINE) {
        return Some(if confined.offline {
            "the sandbox has no network; call again with needs: {\"hosts\":[NAME]}, or with network: true".into()
        } else {
            "if this host exists, the program may have ignored the sandbox's proxy, which HTTPS_PROXY names".into()
        });
    }
    // A program that first asks whether it may write gives up with no call that the sandbox would notice.
    if evidence.says(READ_ONLY) || (!confined.knows_obstacles() && evidence.says(REFUSALS)) {
        return Some(
            "the sandbox may have refused this; commands can write only the roots, $TMPDIR and sandbox.write_roots, \
             and needs: {\"write\":[FOLDER]} asks for more"
                .into(),
        );
    }
    if evidence.has_failed && evidence.says(MISSING_VARIABLE) {
        let path = confined.hidden.iter().find(|path| scope.is_env_file(path))?;
        let shown = scope.show(path);
        return Some(format!(
            "the sandbox hides {shown}; if it needs that, call again with needs: {{\"read\":[{shown:?}]}}"
        ));
    }
    None
}
