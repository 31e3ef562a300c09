//! Telling a model what the sandbox kept a command from, and the call that would work.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::Serialize;
use toolrack_api::Context;
use toolrack_api::exec::{Confined, Obstacle, Status};
use toolrack_api::util::lock;

use crate::guesses::{self, Evidence};
use crate::jobs::Started;

/// Of each kind of obstacle.
const MAX_NAMED: usize = 3;

const HALF_DONE: &str =
    "git goes on when it cannot write a file, so a checkout or merge is now half done; undo it first";

/// The obstacles in passing that a session has been told of.
#[derive(Default)]
struct Told(Mutex<HashSet<PathBuf>>);

/// The `needs` that would get past the obstacles.
#[derive(Default, Serialize)]
struct Remedy {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    read: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    write: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    hosts: Vec<String>,
}

/// The notes for one result.
struct Hints<'a> {
    cx: &'a Context,
    confined: &'a Confined,
    /// What `remedy` is for, such as `reading ~/notes`.
    stopped: Vec<String>,
    remedy: Remedy,
    /// Whole sentences, about what no call can get past.
    others: Vec<String>,
}

/// What a model should know about the sandbox after this output.
pub(crate) fn hints(started: &Started, status: &Status, stdout: &str, stderr: &str, cx: &Context) -> Vec<String> {
    let confined = &started.job.confined;
    if confined.by == "off" {
        return Vec::new();
    }
    let has_failed = status.exit_code.is_some_and(|code| code != 0);
    let evidence = Evidence::new(started, stdout, stderr, has_failed);

    let mut obstacles = confined.take_obstacles();
    obstacles.retain(|obstacle| is_worth_telling(obstacle, &evidence, cx));
    for guessed in guesses::from_output(&evidence, confined, cx.scope()) {
        if !obstacles.contains(&guessed) {
            obstacles.push(guessed);
        }
    }

    let mut hints = Hints { cx, confined, stopped: Vec::new(), remedy: Remedy::default(), others: Vec::new() };
    for (at, obstacle) in obstacles.iter().enumerate() {
        let is_same_kind = |other: &&Obstacle| std::mem::discriminant(*other) == std::mem::discriminant(obstacle);
        if obstacles[..at].iter().filter(is_same_kind).count() < MAX_NAMED {
            hints.add(obstacle);
        }
    }
    let mut notes = hints.into_notes();
    if notes.is_empty() {
        notes.extend(guesses::vague_hint(&evidence, confined, cx.scope()));
    }
    notes
}

/// Programs look into home's dotfiles and write caches unasked, and mostly do as well without.
fn is_worth_telling(obstacle: &Obstacle, evidence: &Evidence, cx: &Context) -> bool {
    use Obstacle::{Denied, Hidden, NewFolder, ReadOnly};
    let (Hidden(path) | Denied(path) | ReadOnly(path) | NewFolder(path)) = obstacle else { return true };
    // pnpm tries such files in each folder from the top down, to learn where it can link.
    if path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"_tmp_")) {
        return false;
    }
    if path.iter().any(|name| name == "__pycache__") || path.ends_with(".global-cache-journal") {
        return false;
    }
    let in_home = cx.scope().roots().folders.user_home.as_ref().and_then(|home| path.strip_prefix(home).ok());
    let is_dotfile = in_home.is_some_and(|path| path.as_os_str().as_encoded_bytes().starts_with(b"."));
    if !is_dotfile || cx.scope().root_of(path).is_some() || evidence.names(path) {
        return true;
    }
    lock(&cx.state::<Told>().0).insert(path.clone())
}

fn add_new(list: &mut Vec<String>, item: String) {
    if !list.contains(&item) {
        list.push(item);
    }
}

impl Hints<'_> {
    fn add(&mut self, obstacle: &Obstacle) {
        match obstacle {
            Obstacle::Hidden(path) => {
                self.stopped.push(format!("reading {}", self.show(path)));
                self.need_to_read(&self.folder_to_read(path));
            }
            Obstacle::EnvFileRead(path) => {
                self.stopped.push(format!("reading {}, which may hold secrets", self.show(path)));
                self.need_to_read(path);
            }
            Obstacle::EnvFileChange(path) => {
                self.stopped.push(format!("changing {}, which may hold secrets", self.show(path)));
                self.need_to_write(path);
            }
            Obstacle::ReadOnly(path) => self.add_read_only(path, false),
            Obstacle::NewFolder(path) => self.add_read_only(path, true),
            Obstacle::GitFile(path, what) => {
                self.stopped.push(format!("changing {} ({what}), from which git can run programs", self.show(path)));
                self.need_to_write(path);
            }
            Obstacle::Foreign(path) => {
                self.stopped.push(format!("using {}, which is outside the sandbox", self.show(path)));
                self.need_to_write(path);
            }
            Obstacle::Host(refused) if refused.can_be_asked_for => {
                let why = format!(", which {}", refused.reason);
                match self.stopped.iter_mut().find(|known| known.ends_with(&why)) {
                    Some(known) => known.insert_str(known.len() - why.len(), &format!(" or {}", refused.to)),
                    None => self.stopped.push(format!("reaching {}{why}", refused.to)),
                }
                add_new(&mut self.remedy.hosts, refused.to.to_string());
            }
            other => {
                if let Some(sentence) = self.sentence_about(other) {
                    add_new(&mut self.others, sentence);
                }
            }
        }
    }

    fn add_read_only(&mut self, path: &Path, is_new_folder: bool) {
        let scope = self.cx.scope();
        match scope.root_of(path) {
            Some(root) if self.confined.read_only => {
                self.stopped.push(format!("changing {}, since it has no --allow-write", self.show(path)));
                self.need_to_write(root);
            }
            _ => {
                self.stopped.push(format!("changing {}", self.show(path)));
                let folder = self.folder_to_write(path, is_new_folder);
                if folder.parent().is_some() {
                    self.need_to_write(&folder);
                }
                if scope.roots().work_tree.as_ref() == Some(&folder) {
                    add_new(&mut self.others, HALF_DONE.into());
                }
            }
        }
    }

    fn sentence_about(&self, obstacle: &Obstacle) -> Option<String> {
        Some(match obstacle {
            Obstacle::Denied(path) => format!(
                "the sandbox hides {}; only the user can change that, with sandbox.reveal or sandbox.exempt in the settings",
                self.show(path)
            ),
            Obstacle::Protected(path) => format!(
                "the sandbox keeps {} read-only; see files.protected_paths and sandbox.exempt in the settings",
                self.show(path)
            ),
            Obstacle::ClientFile(path) => format!(
                "the sandbox refused to change {}, which can grant rights in an agent client or editor; \
                 a person must approve that, so use edit or write, or pass unsandboxed: true",
                self.show(path)
            ),
            Obstacle::Host(refused) => format!("the sandbox refused a connection: {} {}", refused.to, refused.reason),
            Obstacle::Memory { limit_mb } => format!(
                "the sandbox ended the command, which took over {limit_mb} MiB of memory; \
                 use less, or have the user raise sandbox.max_memory_mb"
            ),
            Obstacle::Processes { limit } => format!(
                "the sandbox ended the command, which had {limit} processes or more; \
                 start fewer, or have the user raise sandbox.max_processes"
            ),
            _ => return None,
        })
    }

    fn home(&self) -> Option<&Path> {
        self.cx.scope().roots().folders.user_home.as_deref()
    }

    fn show(&self, path: &Path) -> String {
        let scope = self.cx.scope();
        let is_in_workspace = path.starts_with(scope.roots().base());
        match self.home().and_then(|home| path.strip_prefix(home).ok()) {
            Some(rest) if !is_in_workspace => Path::new("~").join(rest).to_string_lossy().trim_end_matches('/').into(),
            _ => scope.show(path),
        }
    }

    /// Home and its like hold far more than one program needs.
    fn is_wide(&self, folder: &Path) -> bool {
        const SHARED: [&str; 6] = ["", ".cache", ".config", ".local", ".local/share", ".local/state"];
        self.home().is_some_and(|home| SHARED.iter().any(|name| folder == home.join(name)))
    }

    /// A program that reads one of its files in a dotfolder will read the others too.
    fn folder_to_read(&self, path: &Path) -> PathBuf {
        let own_folder = path.ancestors().find(|folder| folder.parent().is_some_and(|above| self.is_wide(above)));
        let is_programs = |folder: &&Path| self.show(folder).starts_with("~/.") && !self.is_wide(folder);
        own_folder.filter(is_programs).unwrap_or(path).to_owned()
    }

    fn folder_to_write(&self, path: &Path, is_new_folder: bool) -> PathBuf {
        // git needs the whole of a repository.
        let is_repository = |folder: &&Path| folder.join(".git").is_dir() || folder.join("objects/pack").is_dir();
        let mut above = path.ancestors().take_while(|folder| !self.is_wide(folder) && folder.parent().is_some());
        if let Some(repository) = above.find(is_repository) {
            return repository.to_owned();
        }

        let own = self.folder_to_read(path);
        let parent = path.parent().unwrap_or(path);
        let can_stand_alone = is_new_folder || path.is_dir() || (path.exists() && self.is_wide(parent));
        if own != path || can_stand_alone { own } else { parent.to_owned() }
    }

    fn need_to_read(&mut self, path: &Path) {
        let shown = self.show(path);
        add_new(&mut self.remedy.read, shown);
    }

    fn need_to_write(&mut self, path: &Path) {
        let shown = self.show(path);
        add_new(&mut self.remedy.write, shown);
    }

    fn into_notes(mut self) -> Vec<String> {
        let mut notes = Vec::new();
        if !self.stopped.is_empty() {
            let Remedy { read, write, .. } = &mut self.remedy;
            read.retain(|path| !write.contains(path));
            let needs = serde_json::to_string(&self.remedy).unwrap_or_default();
            let mut note = format!("the sandbox stopped it from {}", self.stopped.join("; "));
            if needs != "{}" {
                note += &format!(". If that matters, call again with needs: {needs}, which a person approves");
            }
            notes.push(note);
        }
        notes.append(&mut self.others);
        notes
    }
}
