//! The handle through which a call starts programs.

use std::net::TcpStream;
use std::sync::{Arc, Mutex};

use toolrack_types::{Result, bail, error, lock};

use crate::{Command, Conditions, Job, Keep, Needs, Processes, Receiver, Rights, Sender, StopOnDrop, Trust};

/// What [`Commands::output`] keeps of each stream, unless the command says otherwise.
const USUAL_OUTPUT_BYTES: usize = 4 << 20;

/// A command that the gate has judged.
#[derive(Debug, Clone)]
pub struct GrantedCommand {
    /// The only command that may start.
    pub command: Command,
    /// Its text, as a person should see it.
    pub text: String,
    /// What it may do.
    pub rights: Rights,
}

/// A helper program that the gate has allowed, with any arguments.
#[derive(Debug, Clone)]
pub struct GrantedHelper {
    /// The names or paths under which it may start.
    pub programs: Vec<String>,
    /// How far it is trusted.
    pub trust: Trust,
    /// It reaches no host, not even one that a person has allowed for commands.
    pub is_offline: bool,
}

/// What the gate allowed a call to start.
#[derive(Debug, Clone, Default)]
pub struct CommandGrants {
    /// The commands of its plan.
    pub commands: Vec<GrantedCommand>,
    /// The helpers of its plan.
    pub helpers: Vec<GrantedHelper>,
    /// False until the call runs.
    pub may_start: bool,
}

impl CommandGrants {
    /// The handle with these rights. What it starts belongs to `processes`.
    pub fn into_commands(self, processes: Arc<Processes>, conditions: Conditions) -> Commands {
        Commands {
            grants: Arc::new(self),
            processes,
            conditions,
            recorded: Arc::default(),
            latest: crate::LatestJob::default(),
        }
    }
}

/// The programs that `commands` has started and whose changes are recorded. It is for the gate, which reports those.
pub fn take_recorded_jobs(commands: &Commands) -> Vec<Arc<Job>> {
    std::mem::take(&mut lock(&commands.recorded))
}

/// Follows what `commands` starts. It is for the gate, which shows that to a person.
pub fn latest_job(commands: &Commands) -> crate::LatestJob {
    commands.latest.clone()
}

/// One call's way to start programs: those that its plan named, confined as the gate decided.
#[derive(Clone)]
pub struct Commands {
    grants: Arc<CommandGrants>,
    processes: Arc<Processes>,
    conditions: Conditions,
    recorded: Arc<Mutex<Vec<Arc<Job>>>>,
    latest: crate::LatestJob,
}

/// What a program left behind.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Finished {
    /// Its exit status, unless toolrack ended it.
    pub exit_code: Option<i32>,
    /// Its standard output.
    pub stdout: Vec<u8>,
    /// Its standard error.
    pub stderr: Vec<u8>,
    /// `stdout` is only the start.
    pub is_stdout_cut: bool,
    /// `stderr` is only the start.
    pub is_stderr_cut: bool,
}

/// How a planned command will run, for a preview.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Sandboxing {
    /// The command's text, as a person should see it.
    pub text: String,
    /// A sandbox confines it.
    pub is_confined: bool,
    /// It can reach all public hosts.
    pub has_network: bool,
}

/// Programs that outlive a session or end before it. They all end when the last clone of this is dropped.
#[derive(Clone, Default)]
pub struct ProcessGroup(Arc<Processes>);

impl ProcessGroup {
    /// Ends its programs, and refuses new ones.
    pub fn end(&self) {
        self.0.end();
    }
}

impl Commands {
    /// The same rights. What this handle starts belongs to `group`, and not to the session.
    pub fn in_group(&self, group: &ProcessGroup) -> Self {
        Self { processes: group.0.clone(), ..self.clone() }
    }

    /// How `command` will run. Fails if the plan did not name it.
    pub fn sandboxing(&self, command: &Command) -> Result<Sandboxing> {
        let Some(granted) = self.granted(command) else {
            bail!(Denied, "this command is not one that the call's plan named");
        };
        let trust = granted.rights.trust;
        Ok(Sandboxing {
            text: granted.text.clone(),
            is_confined: self.processes.is_confined(&self.conditions.sandbox, trust),
            has_network: !matches!(trust, Trust::Confined { network: false, .. }),
        })
    }

    /// Starts `command`. It is ended when the guard is dropped, unless that is released first.
    pub async fn start(&self, command: Command) -> Result<StopOnDrop> {
        let guard = self
            .launch(command, |processes, command, rights, conditions| {
                Ok(StopOnDrop::new(processes.start(command, rights, conditions)?))
            })
            .await?;
        self.note_started(guard.job());
        Ok(guard)
    }

    /// Starts a program to talk to, and gives its stdin and stdout. The job keeps only the end of its stderr.
    pub async fn start_piped(&self, command: Command) -> Result<(StopOnDrop, Sender, Receiver)> {
        let (guard, input, output) = self
            .launch(command, |processes, command, rights, conditions| {
                let (job, input, output) = processes.start_piped(command, rights, conditions)?;
                Ok((StopOnDrop::new(job), input, output))
            })
            .await?;
        self.note_started(guard.job());
        Ok((guard, input, output))
    }

    /// Runs `command` to its end. Of each stream it keeps the first 4 MiB, or what [`Keep::Exact`] says.
    pub async fn output(&self, command: Command) -> Result<Finished> {
        let guard = self
            .launch(command, |processes, mut command, rights, conditions| {
                if !matches!(command.keep, Keep::Exact(_)) {
                    command.keep = Keep::Exact(USUAL_OUTPUT_BYTES);
                }
                Ok(StopOnDrop::new(processes.start(command, rights, conditions)?))
            })
            .await?;
        let job = guard.job();
        self.note_started(job);
        job.until(|status| status.exited).await;
        let status = job.status();
        if let Some(failure) = status.failure {
            return Err(failure);
        }
        let [(stdout, is_stdout_cut), (stderr, is_stderr_cut)] = job.take_exact();
        Ok(Finished { exit_code: status.exit_code, stdout, stderr, is_stdout_cut, is_stderr_cut })
    }

    /// Whether the job listens on this TCP port. It blocks for a moment.
    pub fn has_listener(&self, job: &Job, port: u16) -> bool {
        if cfg!(target_os = "linux") {
            return crate::servers::job_listens_on(job, port);
        }
        // Other systems do not tell whose a socket is.
        TcpStream::connect(("localhost", port)).is_ok()
    }

    fn note_started(&self, job: &Arc<Job>) {
        if job.command.keep == crate::Keep::ForReading {
            self.latest.set(job);
        }
        if job.confined.recording.is_some() {
            lock(&self.recorded).push(job.clone());
        }
    }

    fn granted(&self, command: &Command) -> Option<&GrantedCommand> {
        self.grants.commands.iter().find(|granted| granted.command == *command)
    }

    fn rights_of(&self, command: &Command) -> Result<Rights> {
        if !self.grants.may_start {
            bail!(Denied, "no program can start before the gate has allowed the call");
        }
        if let Some(granted) = self.granted(command) {
            return Ok(granted.rights.clone());
        }
        let is_plain = command.code.is_none() && !command.programs.is_empty();
        for helper in &self.grants.helpers {
            if is_plain && command.programs.iter().all(|program| helper.programs.contains(program)) {
                let mut trust = helper.trust;
                if (trust == Trust::Service) != command.service.is_some() {
                    bail!(InvalidArguments, "a helper has a service if its isolation is Service, and only then");
                }
                if matches!(trust, Trust::Confined { .. }) && command.needs != Needs::default() {
                    bail!(Denied, "a helper cannot have needs; name the command with Plan::runs");
                }
                if helper.is_offline && command.network != Some(false) {
                    bail!(InvalidArguments, "a helper whose isolation is Observing must set network to false");
                }
                if let Trust::Confined { network, .. } = &mut trust {
                    *network &= command.network != Some(false);
                }
                // An unconfined helper, such as a browser or a server, may run for hours beside a person's own work.
                let is_recorded = matches!(trust, Trust::Confined { write: true, .. });
                return Ok(Rights {
                    trust,
                    client_files: Vec::new(),
                    is_recorded,
                    remembered: Needs::default(),
                    is_helper: true,
                });
            }
        }
        bail!(Denied, "{:.80} is not a command that the call's plan named", command.programs.join(" or "))
    }

    /// Starting blocks for a millisecond or so. The guard is made on that thread, so that a call which is cancelled
    /// meanwhile still ends its program.
    async fn launch<T: Send + 'static>(
        &self,
        command: Command,
        start: fn(&Processes, Command, &Rights, &Conditions) -> Result<T>,
    ) -> Result<T> {
        let rights = self.rights_of(&command)?;
        let processes = self.processes.clone();
        let conditions = self.conditions.clone();
        let starting = tokio::task::spawn_blocking(move || start(&processes, command, &rights, &conditions));
        starting.await.map_err(|cause| error!(Failed, "the program could not be started: {cause}"))?
    }
}
