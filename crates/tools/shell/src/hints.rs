//! Telling a model when the sandbox may be why a command failed, and what would change that.

use std::path::PathBuf;

use toolrack_api::Context;
use toolrack_api::exec::Status;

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

/// This is known for certain, so it is said whatever the exit status.
pub(crate) fn for_client_files(started: &Started, cx: &Context) -> Option<String> {
    let refused = started.job.confined.client_guard.as_ref()?.take_refused();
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

pub(crate) fn for_failure(started: &Started, status: &Status, outputs: &[&str], cx: &Context) -> Option<String> {
    let (confined, failed) = (&started.job.confined, status.exit_code.is_some_and(|code| code != 0));
    // A refusal may be in the middle of a list of commands, and so not show in the exit status.
    let said =
        if failed { outputs.join("\n") } else { outputs.last().copied().unwrap_or_default().into() }.to_lowercase();
    let says = |signs: &[&str]| signs.iter().any(|sign| said.contains(sign));
    if confined.by == "off" || !(failed || says(REFUSALS) || says(READ_ONLY)) {
        return None;
    }
    let is_named = |path: &&PathBuf, parts: usize| {
        let name = path
            .iter()
            .skip(path.iter().count().saturating_sub(parts))
            .collect::<PathBuf>()
            .to_string_lossy()
            .to_lowercase();
        let in_name = |c: char| c.is_alphanumeric() || "._-".contains(c);
        let has = |text: &str| {
            text.match_indices(&name)
                .any(|(at, _)| !text[..at].ends_with(in_name) && !text[at + name.len()..].starts_with(in_name))
        };
        has(&said) || has(&started.shown.to_lowercase())
    };
    let (is_refused, shown) = (says(REFUSALS) || says(READ_ONLY), |path: &PathBuf| cx.scope().show(path));
    let in_roots = |path: &&PathBuf| cx.scope().root_of(path).is_some();
    let hidden = confined
        .hidden
        .iter()
        .find(|path| is_named(path, if in_roots(path) || shown(path).contains("/.") { 1 } else { 2 }));
    if let Some(path) = hidden {
        return Some(format!(
            "the sandbox hides {}; only the user can change that, with sandbox.reveal or sandbox.exempt in the settings",
            shown(path)
        ));
    }
    if confined.read_only
        && (says(READ_ONLY) || (is_refused && !confined.gaps.is_empty() && !says(&["socket", "urlopen"])))
    {
        return Some("the sandbox lets this command write only $TMPDIR and sandbox.write_roots; --allow-write, or a rule in security.allow for it, opens the workspace too".into());
    }
    if let Some(path) = confined
        .protected
        .iter()
        .find(|path| is_refused && is_named(path, if in_roots(path) && !shown(path).contains('/') { 1 } else { 2 }))
    {
        return Some(format!(
            "the sandbox keeps {} read-only; see files.protected_paths and sandbox.exempt in the settings",
            shown(path)
        ));
    }
    if confined.offline && (says(OFFLINE) || (is_refused && says(&["socket"]))) {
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
    // A program that needs such a file often names only the variable that it then misses.
    let unnamed = confined
        .hidden
        .iter()
        .find(in_roots)
        .filter(|_| says(&["environment variable", "environ[", "not set", "api key", "api_key"]));
    unnamed
        .map(|path| format!("the sandbox hides {}; sandbox.reveal in the settings lets commands read it", shown(path)))
}
