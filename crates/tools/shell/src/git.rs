//! Asking git about a repository without running anything that its configuration names, or showing a denied file.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::Serialize;
use toolrack_api::exec::{Command, Keep, Trust};
use toolrack_api::fs::{Access, Kind};
use toolrack_api::{Context, Output, Place, Result, SelfTest, Standing, bail, clip};

const MAX_OUTPUT_BYTES: usize = 32 << 20;
/// Each of these could name a program, or have git fetch. Filters are found by name, and switched off too.
const INERT: &[(&str, &str)] = &[
    ("core.fsmonitor", "false"),
    ("core.hooksPath", "/dev/null"),
    ("core.quotePath", "false"),
    ("diff.submodule", "short"),
    ("diff.autoRefreshIndex", "false"),
    ("status.submoduleSummary", "false"),
    ("submodule.recurse", "false"),
];
/// A submodule's own files are not looked at, since that would run git under its configuration.
pub(crate) const NO_SUBMODULES: &str = "--ignore-submodules=dirty";

#[derive(Serialize)]
pub(crate) struct GitOutput {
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
        let text = if self.output.is_empty() { self.if_empty } else { self.output.trim_end_matches('\n') };
        let denied =
            if self.left_out > 0 { format!("\n[denied paths left out: {}]", self.left_out) } else { String::new() };
        let untracked = if self.has_untracked && !self.output.is_empty() {
            "\n[untracked files are not shown; git_status lists them]"
        } else {
            ""
        };
        format!(
            "{text}{denied}{untracked}{}",
            if self.has_submodules { "\n[files inside submodules are not looked at; give one as path]" } else { "" }
        )
    }
}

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
    [OsString::from(format!(":({magic})")), path.as_ref().into()].into_iter().collect()
}

/// The least that git takes for a repository, with the user's own ignore rules overruled.
pub(crate) fn in_a_repository(probe: SelfTest) -> SelfTest {
    probe
        .given(".git/HEAD", "ref: refs/heads/main\n")
        .given(".git/info/exclude", "!*\n")
        .given(".git/objects/info/packs", "")
        .given(".git/refs/heads/.keep", "")
}

impl<'a> Git<'a> {
    pub async fn open(place: &Place, cx: &'a Context) -> Result<Self> {
        let start = place
            .path()
            .ancestors()
            .skip(usize::from(place.kind() != Some(Kind::Directory)))
            .find(|folder| folder.is_dir());
        let config = INERT.iter().map(|&(key, value)| (key.into(), value.into())).collect();
        let mut git = Self { cx, top: start.unwrap_or(place.path()).to_owned(), config, pathspec: OsString::new() };
        let mut top = git.run(&["rev-parse", "--show-toplevel"], &[]).await?;
        top.pop();
        git.top = toolrack_api::fs::name_of(top).into();
        let Ok(part) = place.path().strip_prefix(&git.top) else {
            bail!(Denied, "the repository's work tree is somewhere else than {place}")
        };
        git.pathspec = pathspec("literal", Path::new(".").join(part));

        let keys = git.run(&["config", "--list", "--name-only", "-z"], &[]).await?;
        for key in keys.split(|&byte| byte == 0).filter_map(|key| key.strip_prefix(b"filter.")) {
            let Ok(key) = str::from_utf8(key) else {
                bail!(Unsupported, "the repository has a filter whose name is not text")
            };
            let name = key.rsplit_once('.').map_or(key, |(name, _)| name);
            git.config.extend(
                [("clean", ""), ("smudge", ""), ("process", ""), ("required", "false")]
                    .map(|(key, value)| (format!("filter.{name}.{key}"), value.into())),
            );
        }
        Ok(git)
    }

    pub fn has_submodules(&self) -> bool {
        self.top.join(".gitmodules").exists()
    }

    /// The pathspecs that leave out those of `names` that may not be shown.
    pub fn denied<'n>(&self, names: impl Iterator<Item = &'n [u8]>) -> Vec<OsString> {
        let is_denied = |name: &OsString| {
            let (path, is_folder) = (self.top.join(name), name.as_encoded_bytes().ends_with(b"/"));
            matches!(self.cx.scope().standing_of(&path, is_folder, Access::Read), Standing::Barred(_))
                || self.cx.files().hides(&path)
        };
        let names = names.filter(|name| !name.is_empty()).map(|name| toolrack_api::fs::name_of(name.to_owned()));
        names.filter(is_denied).map(|name| pathspec("exclude,literal", name)).collect()
    }

    pub async fn run(&self, words: &[&str], more: &[OsString]) -> Result<Vec<u8>> {
        let pairs = self.config.iter().enumerate().flat_map(|(at, (key, value))| {
            [(format!("GIT_CONFIG_KEY_{at}"), key.clone()), (format!("GIT_CONFIG_VALUE_{at}"), value.clone())]
        });
        let count = self.config.len().to_string();
        let fixed = [
            ("GIT_CONFIG_COUNT", &*count),
            ("GIT_OPTIONAL_LOCKS", "0"),
            ("GIT_NO_LAZY_FETCH", "1"),
            ("GIT_ALLOW_PROTOCOL", "none"),
            ("LC_ALL", "C"),
        ];
        let command = Command {
            approved_client_files: Vec::new(),
            programs: vec!["git".into()],
            remedy: "install git",
            args: ["--no-pager"].iter().chain(words).map(Into::into).chain(more.iter().cloned()).collect(),
            cwd: self.top.clone(),
            env: pairs.chain(fixed.map(|(name, value)| (name.into(), value.into()))).collect(),
            stdin: None,
            terminal: false,
            timeout: None,
            trust: Trust::Inspecting,
            keep: Keep::Exact(MAX_OUTPUT_BYTES / 2),
        };
        let (exit_code, [(output, is_cut), (errors, _)]) = self.cx.run_helper(command).await?;
        let errors = String::from_utf8_lossy(&errors);
        match exit_code {
            _ if is_cut => bail!(TooLarge, "git's answer is over 32 MiB; give a narrower path"),
            Some(0) => Ok(output),
            _ if errors.contains("not a git repository") => {
                bail!(NotFound, "{} is not in a git repository", self.cx.scope().show(&self.top))
            }
            _ if errors.contains("bad revision") => {
                bail!(NotFound, "base names no commit: {}", clip(errors.trim(), 500))
            }
            _ => bail!(Failed, "git failed: {}", clip(errors.trim(), 2000)),
        }
    }
}
