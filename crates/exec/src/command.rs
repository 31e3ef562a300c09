//! A program to run.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use toolrack_net::{Destination, HostPattern};

use crate::{Code, Keep, Language};

/// A program to run, with its input and its limits. Make one with [`new`](Self::new) or [`code`](Self::code), and then
/// set the fields that you need.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Command {
    /// Names or paths to try in turn.
    pub programs: Vec<String>,
    /// What to install if none is found.
    pub remedy: &'static str,
    /// The arguments.
    pub args: Vec<OsString>,
    /// Text for an interpreter. If it is given, its language decides the program and the arguments.
    pub code: Option<Code>,
    /// The real folder to start in.
    pub cwd: PathBuf,
    /// Variables beyond those of toolrack's own that the settings pass on.
    pub env: Vec<(String, String)>,
    /// Its input. Otherwise stdin is closed.
    pub stdin: Option<Vec<u8>>,
    /// Give it a terminal.
    pub terminal: bool,
    /// End it after this long.
    pub timeout: Option<Duration>,
    /// How much of its output to keep.
    pub keep: Keep,
    /// `Some(true)` asks the gate for all public hosts, and `Some(false)` goes without. By default it reaches them if the
    /// external effect is open, and otherwise a person is asked about each.
    pub network: Option<bool>,
    /// Asks the gate to run it with no sandbox, which always needs a person's approval.
    pub unsandboxed: bool,
    /// Asks the gate for more than the sandbox gives every command.
    pub needs: Needs,
    /// For a helper with [`Isolation::Service`], which must have it.
    pub service: Option<Service>,
}

/// What a command needs beyond the roots.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Needs {
    /// The real paths of files and folders to read.
    pub read: Vec<PathBuf>,
    /// Those to change too. One that does not exist is made as a folder. A socket is named here to connect to it.
    pub write: Vec<PathBuf>,
    /// Hosts to connect to.
    pub hosts: Vec<Destination>,
}

/// The bounds of a helper that the user has configured.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Service {
    /// A folder of its own, which becomes its `HOME`.
    pub home: PathBuf,
    /// What it may do in the roots.
    pub workspace: WorkspaceAccess,
    /// The only hosts that it may reach, which may be private. By default it reaches all public ones.
    pub hosts: Option<Vec<HostPattern>>,
}

impl Service {
    /// One that may write the roots and reach public hosts.
    pub fn new(home: PathBuf) -> Self {
        Self { home, workspace: WorkspaceAccess::Write, hosts: None }
    }
}

/// What a program may do in the roots.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WorkspaceAccess {
    /// Read and change them.
    #[default]
    Write,
    /// Only read them.
    Read,
    /// It does not see them.
    None,
}

impl Command {
    /// A program with its arguments. It has no input, no time limit and no variables of its own.
    pub fn new(program: impl Into<String>, args: impl IntoIterator<Item = impl Into<OsString>>, cwd: &Path) -> Self {
        Self {
            programs: vec![program.into()],
            remedy: "install it, or give its whole path",
            args: args.into_iter().map(Into::into).collect(),
            code: None,
            cwd: cwd.into(),
            env: Vec::new(),
            stdin: None,
            terminal: false,
            timeout: None,
            keep: Keep::ForReading,
            network: None,
            unsandboxed: false,
            needs: Needs::default(),
            service: None,
        }
    }

    /// Its code, or else its program and arguments with spaces between them.
    pub fn text(&self) -> String {
        if let Some(code) = &self.code {
            return code.text.clone();
        }
        let args = self.args.iter().map(|arg| arg.to_string_lossy().into_owned());
        let words: Vec<String> = self.programs.iter().take(1).cloned().chain(args).collect();
        words.join(" ")
    }

    /// Shell text or other code, for the interpreter of its language.
    pub fn code(language: Language, text: impl Into<String>, cwd: &Path) -> Self {
        let mut command = Self::new(language.programs()[0], Vec::<OsString>::new(), cwd);
        command.code = Some(Code { language, text: text.into() });
        command
    }
}

/// How a helper program is confined. A helper is one that the tool chooses, and not the model.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Isolation {
    /// It can write nothing and has no network, where the system can enforce that. Denied paths are not hidden from it.
    ReadOnly,
    /// It runs in the sandbox, like a command. It can write only in a call with the process effect.
    Sandboxed,
    /// Like `Sandboxed`, but it never writes the roots and reaches no host, whatever the call may do. Its
    /// [`Command::network`] must be `Some(false)`.
    Observing,
    /// It runs in the system's sandbox if there is one, within its [`Command::service`]. It also gets its
    /// [`Command::needs`] and the paths in its arguments, with no question. The gate refuses this where it refuses
    /// `Unconfined`.
    Service,
    /// It runs as the user would run it. The gate refuses this in a call that neither runs programs nor reaches out.
    Unconfined,
}
