//! Telling a model when the sandbox may be why a command failed, and what would change that.

use std::path::Path;

use toolrack_api::Context;
use toolrack_api::exec::{Confined, Status};
use toolrack_api::fs::Scope;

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
const READ_ONLY: &[&str] = &["read-only file system", "erofs"];
const OFFLINE: &[&str] = &[
    "network is unreachable",
    "enetunreach",
    "could not resolve",
    "couldn't resolve",
    "name resolution",
    "failed to lookup address",
    "eai_again",
    "enotfound",
    "connection refused",
    "econnrefused",
    "couldn't connect",
    "failed to connect",
    "urlopen error",
];
/// A program that needs a hidden file often names only the variable that it then misses.
const MISSING_VARIABLE: &[&str] = &["environment variable", "environ[", "not set", "api key", "api_key"];

/// What a command and its output say, in lower case.
struct Evidence {
    output: String,
    command: String,
}

impl Evidence {
    fn says(&self, signs: &[&str]) -> bool {
        signs.iter().any(|sign| self.output.contains(sign))
    }

    /// Whether the output or the command names the last `parts` of `path`.
    fn names(&self, path: &Path, parts: usize) -> bool {
        let skipped = path.iter().count().saturating_sub(parts);
        let tail: std::path::PathBuf = path.iter().skip(skipped).collect();
        let name = tail.to_string_lossy().to_lowercase();
        has_whole_name(&self.output, &name) || has_whole_name(&self.command, &name)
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

/// What a model should know about the sandbox after this output, if anything.
pub(crate) fn hint(started: &Started, status: &Status, stdout: &str, stderr: &str, cx: &Context) -> Option<String> {
    if let Some(hint) = about_client_files(started, cx) {
        return Some(hint);
    }
    let has_failed = status.exit_code.is_some_and(|code| code != 0);
    // A refusal may be in the middle of a list of commands, and so not show in the exit status.
    let output = if has_failed { format!("{stdout}\n{stderr}") } else { stderr.into() };
    let evidence = Evidence { output: output.to_lowercase(), command: started.shown.to_lowercase() };
    let is_refused = evidence.says(REFUSALS) || evidence.says(READ_ONLY);
    if started.job.confined.by == "off" || !(has_failed || is_refused) {
        return None;
    }
    about_failure(&started.job.confined, &evidence, is_refused, cx.scope())
}

/// This is known for certain, so it is said whatever the exit status.
fn about_client_files(started: &Started, cx: &Context) -> Option<String> {
    let refused = started.job.confined.take_refused_changes();
    if refused.is_empty() {
        return None;
    }
    let shown: Vec<String> = refused.iter().map(|path| cx.scope().show(path)).collect();
    Some(format!(
        "the sandbox refused to change {}, which can grant rights in an agent client or editor; \
         a person must approve that, so use edit or write, or pass unsandboxed: true",
        shown.join(", ")
    ))
}

fn about_failure(confined: &Confined, evidence: &Evidence, is_refused: bool, scope: &Scope) -> Option<String> {
    for path in &confined.hidden {
        let shown = scope.show(path);
        let is_telling_name = scope.root_of(path).is_some() || shown.contains("/.");
        if evidence.names(path, if is_telling_name { 1 } else { 2 }) {
            return Some(format!(
                "the sandbox hides {shown}; only the user can change that, with sandbox.reveal or sandbox.exempt in the settings"
            ));
        }
    }

    // Where there is no read-only mount, a refused write looks like any other refusal.
    let may_be_refused_write = is_refused && !confined.gaps.is_empty() && !evidence.says(&["socket", "urlopen"]);
    if confined.read_only && (evidence.says(READ_ONLY) || may_be_refused_write) {
        return Some(
            "the sandbox lets this command write only $TMPDIR and sandbox.write_roots; \
             --allow-write, or a rule in security.allow for it, opens the workspace too"
                .into(),
        );
    }

    for path in &confined.protected {
        let shown = scope.show(path);
        let is_at_top = scope.root_of(path).is_some() && !shown.contains('/');
        if is_refused && evidence.names(path, if is_at_top { 1 } else { 2 }) {
            return Some(format!(
                "the sandbox keeps {shown} read-only; see files.protected_paths and sandbox.exempt in the settings"
            ));
        }
    }

    if confined.offline && (evidence.says(OFFLINE) || (is_refused && evidence.says(&["socket"]))) {
        return Some(
            "the sandbox has no network; pass network: true, which needs --allow-external or an approval".into(),
        );
    }
    if is_refused {
        return Some(
            "the sandbox may have refused this; commands can write only the workspace, each --root, $TMPDIR and sandbox.write_roots"
                .into(),
        );
    }
    if evidence.says(MISSING_VARIABLE) {
        let path = confined.hidden.iter().find(|path| scope.root_of(path).is_some())?;
        return Some(format!(
            "the sandbox hides {}; sandbox.reveal in the settings lets commands read it",
            scope.show(path)
        ));
    }
    None
}
