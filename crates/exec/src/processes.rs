//! One session's programs: starting them under a runner, and ending them all.

use std::fs::File;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use toolrack_fs::recording::{Method, Recording};
use toolrack_fs::{Author, Scope};
use toolrack_sandbox::{Confinement, Program, Sandbox};
use toolrack_types::{Error, Result, Secrets, bail, error, lock};

use crate::caches::OpenCaches;
use crate::guard::SocketFiles;
use crate::home::toolchains::Toolchains;
use crate::network::TrustFile;
use crate::runner::{self, Runner, RunnerInput};
use crate::sandboxed::Setup;
use crate::streams::{self, Streams};
use crate::{Command, Confined, Gateway, Job, Keep, Needs, Receiver, SandboxRules, Sender, Servers, ShellRules};
use crate::{code, confine, environment, sensitive};

const MAX_RUNNING: usize = 128;

/// How far a program is trusted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    /// It runs in the sandbox, or not at all.
    Confined {
        /// It may write the roots.
        write: bool,
        /// It may reach all public hosts.
        network: bool,
    },
    /// It is read-only and offline where that can be enforced, with nothing hidden.
    Inspecting,
    /// It runs in the system's sandbox if there is one, within its `Service`.
    Service,
    /// It runs as the user would run it.
    Full,
}

/// What the gate allowed one program.
#[derive(Debug, Clone)]
pub struct Rights {
    /// How far it is trusted.
    pub trust: Trust,
    /// The files of agent clients and editors that a person allowed it to change.
    pub client_files: Vec<PathBuf>,
    /// What it changes in the roots goes into the undo journal.
    pub is_recorded: bool,
    /// The paths that a person has opened for all commands.
    pub remembered: Needs,
    /// A tool has chosen its program, and not a model.
    pub is_helper: bool,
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
    /// The call, as the undo journal names it.
    pub author: Option<Arc<Author>>,
    /// Gives a confined program its proxy. With none, it has no network.
    pub gateway: Option<Arc<dyn Gateway>>,
}

/// One session's programs.
#[derive(Default)]
pub struct Processes {
    pub(crate) sandbox: Sandbox,
    pub(crate) sensitive: Mutex<sensitive::Cache>,
    pub(crate) caches: Mutex<OpenCaches>,
    pub(crate) toolchains: OnceLock<Toolchains>,
    pub(crate) socket_files: Arc<SocketFiles>,
    pub(crate) trust_file: TrustFile,
    servers: OnceLock<Servers>,
    running: Arc<Mutex<Running>>,
}

#[derive(Default)]
pub(crate) struct Running {
    pub jobs: Vec<Arc<Job>>,
    has_ended: bool,
}

/// A program that has started. The pipes are there if they were asked for.
struct Started {
    job: Arc<Job>,
    stdin: Option<File>,
    stdout: Option<File>,
}

impl Processes {
    /// Whether a program with this trust would be confined at all.
    pub fn is_confined(&self, rules: &SandboxRules, trust: Trust) -> bool {
        runner::choose(&self.sandbox, rules, trust).is_ok_and(|runner| runner.enforcement().is_some())
    }

    /// Whether denied paths would be hidden from a program with this trust.
    pub fn hides_denied_paths(&self, rules: &SandboxRules, trust: Trust) -> bool {
        let Ok(runner) = runner::choose(&self.sandbox, rules, trust) else { return false };
        runner.enforcement().is_some_and(|enforcement| enforcement.has_mounts || enforcement.filters_files)
    }

    /// How the changes of a program with this trust would be found.
    pub fn recording_method(&self, rules: &SandboxRules, trust: Trust) -> Method {
        runner::choose(&self.sandbox, rules, trust).map_or(Method::Scan, |runner| recording_method(&*runner))
    }

    pub(crate) fn start(&self, command: Command, rights: &Rights, conditions: &Conditions) -> Result<Arc<Job>> {
        Ok(self.launch(command, rights, conditions, false)?.job)
    }

    pub(crate) fn start_piped(
        &self,
        mut command: Command,
        rights: &Rights,
        conditions: &Conditions,
    ) -> Result<(Arc<Job>, Sender, Receiver)> {
        command.stdin = Some(Vec::new());
        command.terminal = false;
        command.keep = Keep::Recent;
        let Started { job, stdin, stdout } = self.launch(command, rights, conditions, true)?;
        let (stdin, stdout) = stdin.zip(stdout).ok_or_else(|| error!(Failed, "the program has no pipes"))?;
        let (input, output) =
            streams::asynchronous(stdin, stdout).map_err(|cause| Error::io("the program's pipes", &cause))?;
        Ok((job, input, output))
    }

    fn launch(&self, asked: Command, rights: &Rights, conditions: &Conditions, is_piped: bool) -> Result<Started> {
        let runner = runner::choose(&self.sandbox, &conditions.sandbox, rights.trust)?;
        let command = code::spell_out(&asked, conditions.scope.roots())?;
        let scratch = match (rights.trust, &command.service) {
            (Trust::Service, Some(service)) => confine::scratch_folder_in(&service.home)?,
            _ => confine::scratch_folder_in(&conditions.scope.roots().folders.file_cache())?,
        };
        let mut env = environment::for_command(&command, conditions, &scratch);

        let mut confinement = Confinement::default();
        let recording = start_recording(&*runner, rights, conditions)?;
        let is_exempt = rights.trust == Trust::Full;
        let mut confined = Confined { by: "off".into(), is_exempt, recording, ..Confined::default() };
        if let Some(enforcement) = runner.enforcement() {
            if !rights.is_helper && conditions.sandbox.write_roots.is_none() {
                lock(&self.caches).open_named(&asked.text(), conditions.scope.roots().folders.user_home.as_deref());
            }
            let setup =
                Setup { command: &command, rights, conditions, runner: &*runner, enforcement, scratch: &scratch };
            confinement = self.set_up(&setup, &mut confined, &mut env)?;
        }
        let input = RunnerInput {
            command: &command,
            env,
            confinement: &confinement,
            conditions,
            proxy: confined.proxy.as_ref(),
            scratch: &scratch,
        };
        let prepared = runner.prepare(input)?;

        let failed = |cause| Error::io(format_args!("starting {}", command.programs.join(" or ")), &cause);
        let own_terminal = if command.terminal && prepared.needs_sandbox {
            self.sandbox.open_terminal().map_err(failed)?
        } else {
            None
        };
        let (mut streams, stdio) =
            Streams::open(command.terminal, own_terminal, command.stdin.is_some()).map_err(failed)?;
        let stdin = streams.input.take_if(|_| is_piped);
        let stdout = streams.outputs[0].take_if(|_| is_piped);
        let program = Program {
            name: crate::programs::name_on_path(&command, &prepared.words, &prepared.env),
            command: prepared.words,
            env: prepared.env,
            cwd: command.cwd.clone(),
            stdio,
            terminal: command.terminal,
            remote_stop: prepared.remote_stop,
        };

        let mut running = lock(&self.running);
        running.jobs.retain(|job| job.status().running);
        if running.has_ended {
            bail!(Cancelled, "the session has ended");
        }
        if running.jobs.len() >= MAX_RUNNING {
            bail!(TooLarge, "{MAX_RUNNING} commands are running already; wait for some, or end them with job");
        }
        let child = match self.sandbox.spawn(program, prepared.needs_sandbox.then_some(&confinement)) {
            Err(cause) if cause.kind() == ErrorKind::Unsupported => {
                bail!(Unavailable, "{cause}; --sandbox container or off avoids it");
            }
            spawned => spawned.map_err(failed)?,
        };
        tracing::debug!(sandbox = confined.by, "program started");
        let job = Job::watch(child, streams, asked, confined, conditions).map_err(failed)?;
        running.jobs.push(job.clone());
        Ok(Started { job, stdin, stdout })
    }

    /// The servers that its programs run, now and later.
    pub fn servers(&self) -> Servers {
        self.servers.get_or_init(|| Servers::new(&self.running)).clone()
    }

    /// Ends every program, and refuses new ones.
    pub fn end(&self) {
        let mut running = lock(&self.running);
        running.has_ended = true;
        for job in &running.jobs {
            job.stop();
        }
    }
}

impl Drop for Processes {
    /// Waits, so that each tree has its moment to tidy up and none is left when toolrack exits.
    fn drop(&mut self) {
        self.end();
        // A job that is ending may still ask who the others are.
        let jobs = lock(&self.running).jobs.clone();
        for job in jobs {
            job.join();
        }
    }
}

fn recording_method(runner: &dyn Runner) -> Method {
    if runner.enforcement().is_some_and(|enforcement| enforcement.filters_files) { Method::Watch } else { Method::Scan }
}

/// `None` for a program whose changes are not recorded, or that can make none.
fn start_recording(runner: &dyn Runner, rights: &Rights, conditions: &Conditions) -> Result<Option<Arc<Recording>>> {
    let can_write = runner.enforcement().is_none() || matches!(rights.trust, Trust::Confined { write: true, .. });
    if !rights.is_recorded || !can_write {
        return Ok(None);
    }
    let is_exempt = rights.trust == Trust::Full;
    Recording::start(&conditions.scope, conditions.author.clone(), recording_method(runner), is_exempt).map(Some)
}
