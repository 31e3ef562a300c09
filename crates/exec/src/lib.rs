//! The one way that programs are run: confined, with a chosen environment, bounded output, and no survivor.

mod capture;
mod client_guard;
mod confine;
mod container;
mod environment;
mod job;
mod rules;
mod sensitive;
mod streams;
#[cfg_attr(not(target_os = "linux"), path = "no_watch.rs")]
mod watch;

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use toolrack_sandbox::{Confinement, Program, Sandbox};

pub use capture::Keep;
pub use client_guard::ClientGuard;
pub use container::engine_failure;
pub use environment::{desktop_variables, find_program};
pub use job::{Job, Status, StopOnDrop, Taken};
pub use rules::{SandboxMode, SandboxRules, ShellRules};
pub use streams::{Receiver, Sender};

use streams::Streams;
use toolrack_fs::{ClientFiles, Scope};
use toolrack_types::{Error, Result, Secrets, bail, error, lock};

const MAX_RUNNING: usize = 128;

/// Stdin and stdout.
type Pipes = (File, File);

/// How far a program is trusted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    /// It runs in the sandbox, or not at all.
    Confined {
        /// It may write the roots.
        write: bool,
        /// It may use the machine's network.
        network: bool,
    },
    /// toolrack's own look at something: read-only and offline where that can be enforced, with nothing hidden.
    Inspecting,
    /// It runs as the user would run it.
    Full,
}

/// A program to run.
#[derive(Debug, Clone)]
pub struct Command {
    /// Names or paths to try in turn.
    pub programs: Vec<String>,
    /// What to install if none is found.
    pub remedy: &'static str,
    /// The arguments.
    pub args: Vec<OsString>,
    /// The real folder to start in.
    pub cwd: PathBuf,
    /// Variables beyond the allowed ones of toolrack's own.
    pub env: Vec<(String, String)>,
    /// Its input. Otherwise stdin is closed.
    pub stdin: Option<Vec<u8>>,
    /// Give it a terminal.
    pub terminal: bool,
    /// End it after this long.
    pub timeout: Option<Duration>,
    /// How far it is trusted.
    pub trust: Trust,
    /// How much of its output to keep.
    pub keep: Keep,
    /// The files of agent clients and editors that a person allowed it to change.
    pub approved_client_files: Vec<PathBuf>,
}

impl Command {
    /// With no input, no time limit and no variables of its own.
    pub fn new(
        program: impl Into<String>,
        args: impl IntoIterator<Item = impl Into<OsString>>,
        cwd: &Path,
        trust: Trust,
    ) -> Self {
        Self {
            programs: vec![program.into()],
            remedy: "install it, or give its whole path",
            args: args.into_iter().map(Into::into).collect(),
            cwd: cwd.into(),
            env: Vec::new(),
            stdin: None,
            terminal: false,
            timeout: None,
            trust,
            keep: Keep::ForReading,
            approved_client_files: Vec::new(),
        }
    }
}

/// The settings that a program starts under.
#[derive(Clone)]
pub struct Conditions {
    /// The roots and path rules.
    pub scope: Arc<Scope>,
    /// `[shell]`.
    pub shell: Arc<ShellRules>,
    /// `[sandbox]`, with the mode that the flags leave.
    pub sandbox: Arc<SandboxRules>,
    /// What its output file must not hold.
    pub secrets: Arc<Secrets>,
}

/// What confined a job, for its result and for a hint when it fails.
#[derive(Debug, Clone, Default)]
pub struct Confined {
    /// The mechanisms, or `off`.
    pub by: String,
    /// What is not enforced.
    pub gaps: Vec<&'static str>,
    /// The paths that it cannot read.
    pub hidden: Vec<PathBuf>,
    /// The paths in the roots that it cannot write.
    pub protected: Vec<PathBuf>,
    /// It cannot write the roots.
    pub read_only: bool,
    /// It has no network.
    pub offline: bool,
    /// Keeps it from changing the files of agent clients and editors.
    pub client_guard: Option<Arc<ClientGuard>>,
}

/// One session's programs.
#[derive(Default)]
pub struct Processes {
    sandbox: Sandbox,
    sensitive: Mutex<sensitive::Cache>,
    caches: std::sync::OnceLock<Vec<PathBuf>>,
    running: Mutex<Running>,
}

#[derive(Default)]
struct Running {
    jobs: Vec<Arc<Job>>,
    ended: bool,
}

enum Backend {
    None,
    Native(toolrack_sandbox::Enforcement),
    Container,
}

impl Backend {
    fn is_seatbelt(&self) -> bool {
        cfg!(target_os = "macos") && matches!(self, Self::Native(_))
    }
}

impl Processes {
    fn backend(&self, rules: &SandboxRules, trust: Trust) -> Result<Backend> {
        let native = |network| self.sandbox.enforcement(network).map(Backend::Native);
        Ok(match (trust, rules.mode) {
            (Trust::Full, _) | (_, SandboxMode::Off) => Backend::None,
            (Trust::Inspecting, _) => native(false).unwrap_or(Backend::None),
            _ if cfg!(windows) => {
                bail!(
                    Unavailable,
                    "Windows has no sandbox for commands; start toolrack with --sandbox off to run them unconfined"
                )
            }
            (_, SandboxMode::Container) => Backend::Container,
            (Trust::Confined { network, .. }, mode) => match native(network) {
                Some(native) => native,
                None if mode == SandboxMode::Auto && rules.container.image.is_some() => Backend::Container,
                None => bail!(
                    Unavailable,
                    "this system has no sandbox to confine commands; start toolrack with --sandbox container, or with --sandbox off to run them unconfined"
                ),
            },
        })
    }

    /// Whether commands would be confined at all, and whether denied paths would then be hidden from them.
    pub fn confines(&self, rules: &SandboxRules, trust: Trust) -> (bool, bool) {
        match self.backend(rules, trust) {
            Ok(Backend::Native(enforcement)) => (true, enforcement.hides),
            Ok(Backend::Container) => (true, true),
            Ok(Backend::None) | Err(_) => (false, false),
        }
    }

    /// Starts `command`. This blocks for a millisecond or so.
    pub fn start(&self, command: Command, conditions: &Conditions) -> Result<Arc<Job>> {
        self.launch(command, conditions, false).map(|(job, _)| job)
    }

    /// Starts a program to talk to, and gives its stdin and stdout. The job keeps only the end of its stderr.
    pub fn start_piped(&self, command: Command, conditions: &Conditions) -> Result<(Arc<Job>, Sender, Receiver)> {
        let command = Command { stdin: Some(Vec::new()), terminal: false, keep: Keep::Recent, ..command };
        let (job, pipes) = self.launch(command, conditions, true)?;
        let (input, output) = pipes.ok_or_else(|| error!(Failed, "the program has no pipes"))?;
        let (input, output) =
            streams::asynchronous(input, output).map_err(|cause| Error::io("the program's pipes", &cause))?;
        Ok((job, input, output))
    }

    fn launch(&self, command: Command, conditions: &Conditions, is_piped: bool) -> Result<(Arc<Job>, Option<Pipes>)> {
        let backend = self.backend(&conditions.sandbox, command.trust)?;
        let scratch = confine::scratch_folder(&conditions.scope)?;
        let mut env = environment::for_command(&command, conditions, &scratch);
        let mut confinement = None;
        let mut client_guard = None;
        if !matches!(backend, Backend::None) {
            let mut rules = self.confinement(conditions, command.trust, &scratch)?;
            if matches!(command.trust, Trust::Confined { write: true, .. }) {
                let files = ClientFiles::find(conditions.scope.clone());
                let guard = Arc::new(ClientGuard::new(files, command.approved_client_files.clone()));
                guard.protect_paths(&mut rules, backend.is_seatbelt());
                rules.change_filter = Some(guard.clone());
                client_guard = Some(guard);
            }
            env.extend(environment::git_excludes(&conditions.scope, &rules, &command));
            if let Some(settings) = environment::npm_settings(&conditions.scope, &rules) {
                env.entry("npm_config_userconfig".into()).or_insert(settings.into());
            }
            confinement = Some(rules);
        }

        let (words, env, remote_stop): (_, Vec<_>, _) =
            match confinement.as_ref().filter(|_| matches!(backend, Backend::Container)) {
                Some(confinement) => {
                    let run = container::run(&command, &env, confinement, conditions, &scratch)?;
                    (run.words, std::env::vars_os().collect(), Some(run.stop))
                }
                None => {
                    let program = environment::resolve(&command, &env)?;
                    ([vec![program.into()], command.args.clone()].concat(), env.into_iter().collect(), None)
                }
            };
        let failed = |cause| Error::io(format_args!("starting {}", command.programs[0]), &cause);
        let (mut streams, stdio) = Streams::open(command.terminal, command.stdin.is_some()).map_err(failed)?;
        let pipes = is_piped.then(|| streams.input.take().zip(streams.outputs[0].take())).flatten();
        let program = Program {
            name: environment::name_on_path(&command, &words, &env),
            command: words,
            env,
            cwd: command.cwd.clone(),
            stdio,
            terminal: command.terminal,
            remote_stop,
        };

        let mut running = lock(&self.running);
        running.jobs.retain(|job| job.status().running);
        if running.ended {
            bail!(Cancelled, "the session has ended");
        }
        if running.jobs.len() >= MAX_RUNNING {
            return Err(error!(
                TooLarge,
                "{MAX_RUNNING} commands are running already; wait for some, or end them with job"
            ));
        }
        let native = confinement.as_ref().filter(|_| matches!(backend, Backend::Native(_)));
        let child = self.sandbox.spawn(program, native).map_err(failed)?;
        let mut confined = describe(backend, confinement, command.trust, client_guard);
        confined.hidden.retain(|path| *path != conditions.scope.roots().all_outputs);
        let job = Job::watch(child, streams, &command, confined, conditions).map_err(failed)?;
        running.jobs.push(job.clone());
        Ok((job, pipes))
    }

    /// The processes that the running programs descend from.
    pub fn supervisors(&self) -> Vec<i32> {
        lock(&self.running).jobs.iter().filter_map(|job| job.supervisor()).collect()
    }

    /// Ends every program, and refuses new ones.
    pub fn end(&self) {
        let mut running = lock(&self.running);
        running.ended = true;
        running.jobs.iter().for_each(|job| job.stop());
    }
}

impl Drop for Processes {
    /// Waits, so that each tree has its moment to tidy up and none is left when toolrack exits.
    fn drop(&mut self) {
        self.end();
        lock(&self.running).jobs.iter().for_each(|job| job.join());
    }
}

fn describe(
    backend: Backend,
    confinement: Option<Confinement>,
    trust: Trust,
    client_guard: Option<Arc<ClientGuard>>,
) -> Confined {
    let guards_new_files =
        backend.is_seatbelt() || matches!(&backend, Backend::Native(enforcement) if enforcement.filters_changes);
    let (by, mut gaps) = match backend {
        Backend::None => ("off".into(), Vec::new()),
        Backend::Native(enforcement) => (enforcement.by, enforcement.gaps),
        Backend::Container => ("container".into(), Vec::new()),
    };
    if client_guard.is_some() && !guards_new_files {
        gaps.push("making new settings for agent clients and editors");
    }
    let Some(Confinement { hidden, protected, network, .. }) = confinement else {
        return Confined { by, ..Confined::default() };
    };
    Confined {
        by,
        gaps,
        hidden,
        protected,
        read_only: !matches!(trust, Trust::Confined { write: true, .. }),
        offline: !network,
        client_guard,
    }
}
