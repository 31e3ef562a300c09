//! Asking git about a repository without running anything that its configuration names, or showing a denied file.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;
use toolrack_api::exec::{Command, Isolation, Keep};
use toolrack_api::fs::{Access, Kind, name_of};
use toolrack_api::{Context, Output, Place, Plan, Result, SelfTest, Standing, bail, clip};

const MAX_OUTPUT_BYTES: usize = 32 << 20;
/// Each of these could name a program, or have git fetch. Filters are found by name, and switched off too.
const SAFE_CONFIG: &[(&str, &str)] = &[
    ("core.fsmonitor", "false"),
    ("core.hooksPath", "/dev/null"),
    ("core.quotePath", "false"),
    ("diff.submodule", "short"),
    ("diff.autoRefreshIndex", "false"),
    ("status.submoduleSummary", "false"),
    ("submodule.recurse", "false"),
];
const FILTER_OFF: &[(&str, &str)] = &[("clean", ""), ("smudge", ""), ("process", ""), ("required", "false")];
const VARIABLES: &[(&str, &str)] =
    &[("GIT_OPTIONAL_LOCKS", "0"), ("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", "none"), ("LC_ALL", "C")];
/// A submodule's own files are not looked at, since that would run git under its configuration.
pub(crate) const NO_SUBMODULES: &str = "--ignore-submodules=dirty";

#[derive(Serialize, JsonSchema)]
pub(crate) struct GitOutput {
    /// What git printed
    pub output: String,
    #[serde(skip)]
    pub if_empty: &'static str,
    #[serde(skip)]
    pub left_out: usize,
    #[serde(skip)]
    pub has_submodules: bool,
    #[serde(skip)]
    pub has_untracked: bool,
}

impl Output for GitOutput {
    fn text(&self) -> String {
        let output = if self.output.is_empty() { self.if_empty } else { self.output.trim_end_matches('\n') };
        let mut text = output.to_owned();
        if self.left_out > 0 {
            text += &format!("\n[denied paths left out: {}]", self.left_out);
        }
        if self.has_untracked && !self.output.is_empty() {
            text += "\n[untracked files are not shown; git_status lists them]";
        }
        if self.has_submodules {
            text += "\n[files inside submodules are not looked at; give one as path]";
        }
        text
    }
}

/// One repository, as a call sees it.
pub(crate) struct Git<'a> {
    cx: &'a Context,
    /// The top of the work tree, where commands run.
    top: PathBuf,
    config: Vec<(String, String)>,
    /// The part that the call is about.
    pub pathspec: OsString,
}

/// A path as git should take it: as it is, with no wildcards.
fn pathspec(magic: &str, path: impl AsRef<Path>) -> OsString {
    let mut spec = OsString::from(format!(":({magic})"));
    spec.push(path.as_ref());
    spec
}

/// The plan to ask git about `place`.
pub(crate) fn plan_to_ask<T>(prepared: T, place: Place) -> Plan<T> {
    Plan::new(prepared).reads([place]).starts_helper(["git"], Isolation::ReadOnly)
}

/// Adds the least that git takes for a repository, with the user's own ignore rules overruled.
pub(crate) fn in_a_repository(test: SelfTest) -> SelfTest {
    test.given(".git/HEAD", "ref: refs/heads/main\n")
        .given(".git/info/exclude", "!*\n")
        .given(".git/objects/info/packs", "")
        .given(".git/refs/heads/.keep", "")
}

impl<'a> Git<'a> {
    /// The repository that holds `place`.
    pub async fn open(place: &Place, cx: &'a Context) -> Result<Self> {
        let skipped = if place.kind() == Some(Kind::Directory) { 0 } else { 1 };
        let start = place.path().ancestors().skip(skipped).find(|folder| folder.is_dir()).unwrap_or(place.path());
        let config = SAFE_CONFIG.iter().map(|&(key, value)| (key.into(), value.into())).collect();
        let mut git = Self { cx, top: start.into(), config, pathspec: OsString::new() };

        let mut top = git.run(&["rev-parse", "--show-toplevel"], &[]).await?;
        top.pop(); // The line's end.
        git.top = name_of(top).into();
        let Ok(part) = place.path().strip_prefix(&git.top) else {
            bail!(Denied, "the repository's work tree is somewhere else than {place}");
        };
        git.pathspec = pathspec("literal", Path::new(".").join(part));
        git.switch_filters_off().await?;
        Ok(git)
    }

    async fn switch_filters_off(&mut self) -> Result<()> {
        let keys = self.run(&["config", "--list", "--name-only", "-z"], &[]).await?;
        for key in keys.split(|&byte| byte == 0) {
            let Some(key) = key.strip_prefix(b"filter.") else { continue };
            let Ok(key) = str::from_utf8(key) else {
                bail!(Unsupported, "the repository has a filter whose name is not text");
            };
            let filter = key.rsplit_once('.').map_or(key, |(name, _)| name);
            for &(setting, value) in FILTER_OFF {
                self.config.push((format!("filter.{filter}.{setting}"), value.into()));
            }
        }
        Ok(())
    }

    pub fn has_submodules(&self) -> bool {
        self.top.join(".gitmodules").exists()
    }

    /// The pathspecs that leave out those of `names` that may not be shown.
    pub fn denied<'n>(&self, names: impl Iterator<Item = &'n [u8]>) -> Vec<OsString> {
        let mut excluded = Vec::new();
        for bytes in names.filter(|name| !name.is_empty()) {
            let name = name_of(bytes.to_owned());
            let path = self.top.join(&name);
            let standing = self.cx.scope().standing_of(&path, bytes.ends_with(b"/"), Access::Read);
            if matches!(standing, Standing::Barred(_)) || self.cx.files().hides(&path) {
                excluded.push(pathspec("exclude,literal", name));
            }
        }
        excluded
    }

    fn command(&self, words: &[&str], more: &[OsString]) -> Command {
        let mut command = Command::new("git", ["--no-pager"], &self.top);
        command.args.extend(words.iter().map(OsString::from));
        command.args.extend_from_slice(more);
        command.remedy = "install git";
        command.keep = Keep::Exact(MAX_OUTPUT_BYTES / 2);
        command.env.push(("GIT_CONFIG_COUNT".into(), self.config.len().to_string()));
        for (at, (key, value)) in self.config.iter().enumerate() {
            command.env.push((format!("GIT_CONFIG_KEY_{at}"), key.clone()));
            command.env.push((format!("GIT_CONFIG_VALUE_{at}"), value.clone()));
        }
        for &(name, value) in VARIABLES {
            command.env.push((name.into(), value.into()));
        }
        command
    }

    /// What `git WORDS MORE` prints.
    pub async fn run(&self, words: &[&str], more: &[OsString]) -> Result<Vec<u8>> {
        let finished = self.cx.commands().output(self.command(words, more)).await?;
        if finished.is_stdout_cut {
            bail!(TooLarge, "git's answer is over 32 MiB; give a narrower path");
        }
        if finished.exit_code == Some(0) {
            return Ok(finished.stdout);
        }
        let errors = String::from_utf8_lossy(&finished.stderr);
        if errors.contains("not a git repository") {
            bail!(NotFound, "{} is not in a git repository", self.cx.scope().show(&self.top));
        }
        if errors.contains("bad revision") {
            bail!(NotFound, "base names no commit: {}", clip(errors.trim(), 500));
        }
        bail!(Failed, "git failed: {}", clip(errors.trim(), 2000))
    }
}
