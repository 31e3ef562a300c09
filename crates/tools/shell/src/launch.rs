//! Planning and running a command, and how long the call waits for it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use toolrack_api::exec::{Command, Job, MAX_COMMAND_BYTES, Status, engine_failure};
use toolrack_api::fs::Kind;
use toolrack_api::util::lock;
use toolrack_api::{Context, Plan, Result, bail};

use crate::jobs::{Jobs, Started};
use crate::options::{Options, seconds};
use crate::report::{CommandOutput, Report, TaskReport};

/// A background command that fails at once should say so at once.
const FIRST_LOOK: Duration = Duration::from_millis(50);
const PROGRESS_EVERY: Duration = Duration::from_millis(200);
/// A terminal cannot be closed for input, so Ctrl-D is typed: once to end an open line, and once for the end.
const END_OF_INPUT: &str = "\x04\x04";
const MAX_TERMINAL_LINE_BYTES: usize = 4095;

/// A command that is ready to start.
pub(crate) struct Launch {
    command: Command,
    options: Options,
}

/// The folder names that text may use, with their real paths.
pub(crate) fn folder_names(cx: &Context) -> Vec<(&'static str, String)> {
    let roots = cx.scope().roots();
    let all = [
        ("workspace_dir", roots.workspace.clone()),
        ("file_cache_dir", Some(roots.folders.file_cache())),
        ("file_state_dir", Some(roots.folders.file_state())),
    ];
    let mut names = Vec::new();
    for (name, path) in all {
        if let Some(path) = path.as_ref().and_then(|path| path.to_str()) {
            names.push((name, path.into()));
        }
    }
    names
}

/// Fails unless the argument `name` is text that can be run.
pub(crate) fn check_text(name: &str, text: &str) -> Result<()> {
    if text.trim().is_empty() || text.contains('\0') {
        bail!(InvalidArguments, "{name} cannot be empty or hold a NUL");
    }
    if text.len() > MAX_COMMAND_BYTES {
        bail!(TooLarge, "{name} is over 1 MiB; write it to a file, and run that");
    }
    Ok(())
}

impl Launch {
    /// The plan to run `command` with these options.
    pub fn plan(mut command: Command, options: Options, cx: &Context) -> Result<Plan<Self>> {
        let cwd = cx.resolve_or_workspace(options.cwd.as_deref())?;
        command.cwd = cwd.path().into();
        command.env = options.env()?;
        command.terminal = options.tty == Some(true);
        command.timeout = seconds(options.timeout)?.filter(|timeout| !timeout.is_zero());
        command.network = options.network;
        command.needs = options.needs(cx)?;
        command.unsandboxed = options.unsandboxed == Some(true);
        if let Some(input) = &options.stdin {
            if command.terminal && input.lines().any(|line| line.len() > MAX_TERMINAL_LINE_BYTES) {
                bail!(
                    InvalidArguments,
                    "a terminal would drop the end of a line of stdin that is over 4 KB; leave out tty"
                );
            }
            let ending = if command.terminal && !options.is_background() { END_OF_INPUT } else { "" };
            command.stdin = Some(format!("{input}{ending}").into());
        }
        let launch = Self { command: command.clone(), options };
        Ok(Plan::new(launch).reads([cwd]).runs(command).keeping_own_time())
    }

    /// All that a person must know to approve it.
    pub fn preview(&self, cx: &Context) -> Result<String> {
        let sandboxing = cx.commands().sandboxing(&self.command)?;
        let mut lines = vec![sandboxing.text, String::new(), format!("In {}", cx.scope().show(&self.command.cwd))];
        for (name, value) in &self.command.env {
            lines.push(format!("With {name}={value}"));
        }
        if let Some(input) = &self.options.stdin {
            lines.push(format!("With this input:\n{input}"));
        }
        if self.options.is_background() {
            lines.push("In the background".into());
        }
        let confinement = if !sandboxing.is_confined {
            "With no sandbox: it can do all that you can"
        } else if sandboxing.has_network {
            "In the sandbox; it may change the workspace and reach public hosts"
        } else {
            "In the sandbox; it may change the workspace"
        };
        lines.push(confinement.into());

        let needs = &self.command.needs;
        for (verb, paths) in [("read", &needs.read), ("change", &needs.write)] {
            for path in paths {
                lines.push(format!("It may also {verb} {}", cx.scope().show(path)));
            }
        }
        for host in &needs.hosts {
            lines.push(format!("It may also reach {host}"));
        }
        Ok(lines.join("\n"))
    }

    pub async fn run(self, cx: &Context) -> Result<CommandOutput> {
        self.check_folder(cx)?;
        let shown = cx.commands().sandboxing(&self.command)?.text;
        let guard = cx.commands().start(self.command.clone()).await?;
        self.wait_for(guard.job(), cx).await;
        let status = guard.job().status();
        if let Some(failure) = status.failure {
            return Err(failure);
        }

        let started = Started { job: guard.release(), shown, first_output: Arc::default() };
        let jobs = cx.state::<Jobs>();
        let is_job = status.running || self.options.is_background();
        let report = Report::take(&started, is_job.then(|| jobs.add(started.clone())), cx);
        if is_job {
            *lock(&started.first_output) = format!("{}\n{}", report.stdout, report.stderr);
        }
        if started.job.confined.by == "container"
            && report.stdout.is_empty()
            && let Some(failure) = engine_failure(status.exit_code, &report.stderr)
        {
            return Err(failure);
        }
        if self.options.run_in_subtask == Some(true) {
            return Ok(CommandOutput::Task(TaskReport::new(report, jobs.next_task_id())));
        }
        Ok(CommandOutput::Plain(report))
    }

    /// toolrack's own two folders are made when a command starts.
    fn check_folder(&self, cx: &Context) -> Result<()> {
        let folders = &cx.scope().roots().folders;
        let is_own = self.command.cwd == folders.file_cache() || self.command.cwd == folders.file_state();
        let cwd = cx.resolve(&self.command.cwd.to_string_lossy())?;
        if cwd.kind() != Some(Kind::Directory) && !is_own {
            bail!(NotFound, "cwd {cwd} is not a folder");
        }
        Ok(())
    }

    /// Waits until the command exits, asks for input, times out, or should go on as a job.
    async fn wait_for(&self, job: &Job, cx: &Context) {
        if self.options.is_background() {
            follow(job, cx, FIRST_LOOK, |status| status.exited).await;
        } else {
            // A timeout that the call gave is kept by the job itself, and outlasts the call.
            let tool_timeout = if self.command.timeout.is_none() { cx.timeout() } else { Duration::MAX };
            let longest = tool_timeout.min(cx.yield_after().unwrap_or(Duration::MAX));
            let has_come_to_rest = follow(job, cx, longest, |status| status.exited || status.awaits_input).await;
            if !has_come_to_rest && longest == tool_timeout {
                job.time_out();
            }
        }
        if job.status().stopped {
            job.until(|status| !status.running).await;
        }
    }
}

/// Waits until `reached` holds or the job is over, reporting the output as it comes. False if `longest` passed first. The
/// time in which a person is asked about a host does not count, since the question would end with the call.
pub(crate) async fn follow(job: &Job, cx: &Context, longest: Duration, reached: fn(&Status) -> bool) -> bool {
    let started = Instant::now();
    let asked_before = job.confined.time_spent_asking();
    loop {
        let asked = job.confined.time_spent_asking().saturating_sub(asked_before);
        let left = longest.saturating_sub(started.elapsed().saturating_sub(asked));
        if tokio::time::timeout(left.min(PROGRESS_EVERY), job.until(reached)).await.is_ok() {
            return true;
        }
        if left.is_zero() {
            return false;
        }
        let recent = job.recent();
        if !recent.is_empty() {
            cx.progress(&recent);
        }
    }
}
