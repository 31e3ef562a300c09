//! One session's programs: starting them under a runner, and ending them all.

use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use toolrack_fs::recording::{Method, Recording};
use toolrack_fs::{Author, ClientFiles, Scope};
use toolrack_sandbox::{Confinement, Program, Sandbox};
use toolrack_types::{Error, Result, Secrets, bail, error, lock};

use crate::change_filter::CommandFilter;
use crate::client_guard::ClientGuard;
use crate::environment::{self, Environment};
use crate::runner::{self, Runner, RunnerInput};
use crate::streams::{self, Streams};
use crate::{Command, Job, Keep, Receiver, SandboxRules, Sender, ShellRules, code, confine, sensitive};

const MAX_RUNNING: usize = 128;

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
    /// It is read-only and offline where that can be enforced, with nothing hidden.
    Inspecting,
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
}

/// What confined a job, for its result and for a hint when it fails.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Confined {
    /// The mechanisms, or `container`, or `off`.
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
    /// The gate let it out of the sandbox, as opposed to the sandbox being off.
    pub is_exempt: bool,
    client_guard: Option<Arc<ClientGuard>>,
    pub(crate) recording: Option<Arc<Recording>>,
}

impl Confined {
    /// The files of agent clients and editors that it was kept from changing, since this was last asked.
    pub fn take_refused_changes(&self) -> Vec<PathBuf> {
        self.client_guard.as_ref().map(|guard| guard.take_refused()).unwrap_or_default()
    }
}

/// One session's programs.
#[derive(Default)]
pub struct Processes {
    sandbox: Sandbox,
    pub(crate) sensitive: Mutex<sensitive::Cache>,
    pub(crate) caches: OnceLock<Vec<PathBuf>>,
    running: Mutex<Running>,
}

#[derive(Default)]
struct Running {
    jobs: Vec<Arc<Job>>,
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
        runner.enforcement().is_some_and(|enforcement| enforcement.hides)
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
        let scratch = confine::scratch_folder(&conditions.scope)?;
        let mut env = environment::for_command(&command, conditions, &scratch);

        let mut confinement = Confinement::default();
        let recording = start_recording(&*runner, rights, conditions)?;
        let is_exempt = rights.trust == Trust::Full;
        let mut confined = Confined { by: "off".into(), is_exempt, recording, ..Confined::default() };
        if runner.enforcement().is_some() {
            confinement = self.confinement(conditions, rights.trust, &scratch)?;
            complete(&mut confinement, &mut confined, &*runner, rights, conditions);
            add_sandbox_variables(&mut env, &confinement, &command, &conditions.scope);
        }
        let input = RunnerInput { command: &command, env, confinement: &confinement, conditions, scratch: &scratch };
        let prepared = runner.prepare(input)?;

        let failed = |cause| Error::io(format_args!("starting {}", command.programs.join(" or ")), &cause);
        let (mut streams, stdio) = Streams::open(command.terminal, command.stdin.is_some()).map_err(failed)?;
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
        let child = self.sandbox.spawn(program, prepared.needs_sandbox.then_some(&confinement)).map_err(failed)?;
        tracing::debug!(sandbox = confined.by, "program started");
        let job = Job::watch(child, streams, asked, confined, conditions).map_err(failed)?;
        running.jobs.push(job.clone());
        Ok(Started { job, stdin, stdout })
    }

    /// The processes that the running programs descend from.
    pub fn supervisors(&self) -> Vec<i32> {
        lock(&self.running).jobs.iter().filter_map(|job| job.supervisor()).collect()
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
        for job in &lock(&self.running).jobs {
            job.join();
        }
    }
}

fn recording_method(runner: &dyn Runner) -> Method {
    if runner.enforcement().is_some_and(|enforcement| enforcement.filters_changes) {
        Method::Watch
    } else {
        Method::Scan
    }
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

/// Adds the guard of clients' settings to `confinement`, and describes the whole in `confined`.
fn complete(
    confinement: &mut Confinement,
    confined: &mut Confined,
    runner: &dyn Runner,
    rights: &Rights,
    conditions: &Conditions,
) {
    let may_write = matches!(rights.trust, Trust::Confined { write: true, .. });
    confined.read_only = !may_write;
    confined.offline = !confinement.network;
    let Some(enforcement) = runner.enforcement() else { return };
    confined.by = enforcement.by.clone();
    confined.gaps = enforcement.gaps.clone();

    if may_write {
        let files = ClientFiles::find(conditions.scope.clone());
        let guard = Arc::new(ClientGuard::new(files, rights.client_files.clone()));
        guard.protect_paths(confinement, runner.guards_missing_paths());
        let filter = CommandFilter { client_guard: guard.clone(), recording: confined.recording.clone() };
        confinement.change_filter = Some(Arc::new(filter));
        confined.client_guard = Some(guard);
        if !enforcement.filters_changes && !runner.guards_missing_paths() {
            confined.gaps.push("making new settings for agent clients and editors");
        }
    }
    confined.protected = confinement.protected.clone();
    confined.hidden = confinement.hidden.clone();
    // A hint must not blame this for a failure, since the command's own output files are in it.
    confined.hidden.retain(|path| *path != conditions.scope.roots().all_outputs);
}

/// Tells git and npm how to do without the files that are hidden from them.
fn add_sandbox_variables(env: &mut Environment, confinement: &Confinement, command: &Command, scope: &Scope) {
    env.extend(crate::workarounds::git_excludes(scope, confinement, command));
    if let Some(settings) = crate::workarounds::npm_settings(scope, confinement) {
        env.entry("npm_config_userconfig".into()).or_insert(settings.into());
    }
}
