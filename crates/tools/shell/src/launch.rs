//! Planning and running a command: what it would run, how far it is trusted, and how long the call waits for it.

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use toolrack_api::exec::{Command, Job, Keep, Status, StopOnDrop, Trust, engine_failure};
use toolrack_api::fs::{Access, ClientFiles, Kind, OutputFile};
use toolrack_api::{Context, Effect, Place, Plan, Rendered, Result, Standing, Tier, bail, clip, error};
use toolrack_policy::shell::{ShellContext, Source, analyse};
use toolrack_policy::{Script, UNKNOWN, shell};

use crate::jobs::{Jobs, Started};
use crate::options::{Options, seconds};
use crate::report;

/// Linux takes no single argument over 128 KiB, and Windows no command line over 32 KiB once it is quoted.
const MAX_ARGUMENT_BYTES: usize = if cfg!(windows) { 15_000 } else { 120_000 };
/// Up to this size analysis is quicker than a change of thread.
const SHORT_BYTES: usize = 2000;
/// A background command that fails at once should say so at once.
const FIRST_LOOK: Duration = Duration::from_millis(50);
const PROGRESS_EVERY: Duration = Duration::from_millis(200);
const MAX_CHECKED_WORDS: usize = 500;

/// How a tool spells its program.
pub(crate) struct Spelling {
    pub source: Source,
    pub programs: Vec<String>,
    pub remedy: &'static str,
    pub args: Vec<String>,
    /// For code that may be too long for an argument.
    pub code: Option<Code>,
}

pub(crate) struct Code {
    pub text: String,
    /// The option before the text.
    pub option: &'static str,
    /// The options before a file that holds it instead, and that file's extension.
    pub as_file: (&'static [&'static str], &'static str),
}

pub(crate) struct Launch {
    spelling: Spelling,
    options: Options,
    around: ShellContext,
    shown: String,
    unconfined: bool,
    timeout: Option<Duration>,
}

/// The folder names that text may use, with their real paths.
pub(crate) fn folder_names(cx: &Context) -> Vec<(&'static str, String)> {
    let roots = cx.scope().roots();
    let all = [
        ("workspace_dir", roots.workspace.clone()),
        ("file_cache_dir", Some(roots.folders.file_cache())),
        ("file_state_dir", Some(roots.folders.file_state())),
    ];
    all.into_iter().filter_map(|(name, path)| Some((name, path?.to_str()?.into()))).collect()
}

pub(crate) fn check_text(name: &str, text: &str) -> Result<()> {
    if text.trim().is_empty() || text.contains('\0') {
        bail!(InvalidArguments, "{name} cannot be empty or hold a NUL");
    }
    if text.len() > shell::MAX_BYTES {
        bail!(TooLarge, "{name} is over 1 MiB; write it to a file, and run that");
    }
    Ok(())
}

pub(crate) async fn analysed(source: Source, around: ShellContext, bytes: usize, cx: &Context) -> Result<Script> {
    if bytes + around.input.len() <= SHORT_BYTES {
        Ok(analyse(&source, &around))
    } else {
        cx.with_files(move |_| Ok(analyse(&source, &around))).await
    }
}

/// The files of agent clients and editors that the command plainly changes. A person is asked about them beforehand,
/// since the sandbox would refuse the change.
fn changed_client_files(script: &Script, cx: &Context) -> Vec<Place> {
    if script.changed.is_empty() {
        return Vec::new();
    }
    let files = ClientFiles::find(cx.conditions().scope);
    let paths = script.changed.iter().take(MAX_CHECKED_WORDS);
    let places = paths.filter_map(|path| cx.resolve(path.to_str()?).ok());
    places.filter(|place| files.covers_for_commands(place.path())).collect()
}

impl Launch {
    pub async fn plan(spelling: Spelling, options: Options, cx: &Context) -> Result<Plan<Self>> {
        let (cwd, conditions) = (cx.resolve_or_workspace(options.cwd.as_deref())?, cx.conditions());
        let roots = cx.scope().roots();
        let around = ShellContext {
            cwd: cwd.path().to_owned(),
            home: roots.folders.user_home.clone(),
            workspace: roots.workspace.clone(),
            writable: [cx.scope().writable_roots(), &cx.processes().write_roots(&conditions)].concat(),
            env: options.env()?,
            input: options.stdin.as_deref().map(|input| clip(input, shell::MAX_BYTES).into()).unwrap_or_default(),
        };
        let bytes = spelling.args.iter().map(String::len).sum::<usize>()
            + spelling.code.as_ref().map_or(0, |code| code.text.len());
        let script = analysed(spelling.source.clone(), around.clone(), bytes, cx).await?;
        let exempt = script.is_covered_by(conditions.sandbox.exempt.iter().map(String::as_str));
        let (unsandboxed, network) = (options.unsandboxed == Some(true) && !exempt, options.network == Some(true));
        let timeout = seconds(options.timeout)?.filter(|timeout| !timeout.is_zero());
        let launch =
            Self { spelling, options, around, shown: script.text.clone(), unconfined: exempt || unsandboxed, timeout };
        let exposed = launch.exposed(&script, cx)?;
        let client_files = changed_client_files(&script, cx);
        let plan = Plan::new(launch).reads([cwd]).reads(exposed).command_changes(client_files);
        let plan = plan.runs(script).keeping_own_time();
        let plan = if network { plan.needs(Effect::External, Tier::T3) } else { plan };
        Ok(if unsandboxed { plan.destructive("it runs outside the sandbox") } else { plan })
    }

    /// The denied paths that the command names and that the sandbox would not hide from it.
    fn exposed(&self, script: &Script, cx: &Context) -> Result<Vec<Place>> {
        let (conditions, trust) = (
            cx.conditions(),
            if self.unconfined { Trust::Full } else { Trust::Confined { write: false, network: false } },
        );
        if cx.processes().confines(&conditions.sandbox, trust).1 {
            return Ok(Vec::new());
        }
        let revealed = conditions.sandbox.revealed(cx.scope())?;
        let named = script
            .commands
            .iter()
            .filter(|words| words.first().is_none_or(|program| program.text != "echo"))
            .flat_map(|words| words.iter().skip(1));
        let texts = named.chain(&script.redirects).take(MAX_CHECKED_WORDS).filter(|word| !word.text.contains(UNKNOWN));
        let places =
            texts.filter_map(|word| cx.resolve(self.around.cwd.join(word.text.rsplit('=').next()?).to_str()?).ok());
        let is_denied = |place: &Place| matches!(cx.scope().standing(place, Access::Read), Standing::Barred(_));
        Ok(places.filter(|place| place.kind().is_some() && is_denied(place) && !revealed(place.path())).collect())
    }

    /// All that a person must know to approve it.
    pub fn preview(&self, cx: &Context) -> String {
        let Options { stdin, network, background, .. } = &self.options;
        let mut lines = vec![self.shown.clone(), String::new(), format!("In {}", cx.scope().show(&self.around.cwd))];
        lines.extend(self.around.env.iter().map(|(name, value)| format!("With {name}={value}")));
        lines.extend(stdin.iter().map(|input| format!("With this input:\n{input}")));
        lines.extend((*background == Some(true)).then(|| "In the background".into()));
        let (is_confined, _) = cx.processes().confines(&cx.conditions().sandbox, self.trust(cx));
        lines.push(match network.unwrap_or(cx.is_open(Effect::External)) {
            _ if !is_confined => "With no sandbox: it can do all that you can".into(),
            true => "In the sandbox; it may change the workspace and use the network".into(),
            false => "In the sandbox; it may change the workspace".into(),
        });
        lines.join("\n")
    }

    fn trust(&self, cx: &Context) -> Trust {
        let (write, network) = (
            cx.is_open(Effect::Write) || cx.is_endorsed(),
            self.options.network.unwrap_or(cx.is_open(Effect::External)),
        );
        if self.unconfined { Trust::Full } else { Trust::Confined { write, network } }
    }

    fn start(&self, cx: &Context) -> Result<Arc<Job>> {
        let (Self { spelling, options, around, .. }, folders) = (self, &cx.scope().roots().folders);
        let cwd = cx.scope().resolve(&around.cwd.to_string_lossy())?;
        if cwd.kind() != Some(Kind::Directory)
            && around.cwd != folders.file_cache()
            && around.cwd != folders.file_state()
        {
            bail!(NotFound, "cwd {cwd} is not a folder");
        }
        let mut args: Vec<OsString> = spelling.args.iter().map(Into::into).collect();
        match &spelling.code {
            Some(Code { text, as_file: (before, extension), .. })
                if text.len() > MAX_ARGUMENT_BYTES || (*extension == "py" && starts_workers(text)) =>
            {
                let saved = OutputFile::save(cx.scope().roots(), extension, text.as_bytes());
                let file = saved.map_err(|cause| error!(Failed, "cannot save the long code to run it: {cause}"))?;
                args.extend(before.iter().map(Into::into).chain([file.path().into()]));
            }
            code => args.extend(code.iter().flat_map(|code| [code.option.into(), code.text.as_str().into()])),
        }
        // A terminal cannot be closed for input, so Ctrl-D is typed: once to end an open line, and once for the end.
        let end_of_input = if options.tty == Some(true) && options.background != Some(true) { "\x04\x04" } else { "" };
        let command = Command {
            programs: spelling.programs.clone(),
            remedy: spelling.remedy,
            args,
            cwd: around.cwd.clone(),
            env: around.env.clone(),
            stdin: options.stdin.as_ref().map(|input| format!("{input}{end_of_input}").into()),
            terminal: options.tty == Some(true),
            timeout: self.timeout,
            trust: self.trust(cx),
            keep: Keep::ForReading,
            approved_client_files: cx.files().approved_client_files().to_vec(),
        };
        cx.processes().start(command, &cx.conditions())
    }

    pub async fn run(self, cx: &Context) -> Result<Rendered> {
        let inner = cx.clone();
        // The guard is made on the starting thread, so that a call cancelled meanwhile still ends its command.
        let (launch, guard) =
            cx.with_files(move |_| self.start(&inner).map(|job| (self, StopOnDrop::new(job)))).await?;
        let (job, in_background) = (guard.job().clone(), launch.options.background == Some(true));
        // A timeout that the call gave is kept by the job itself, and outlasts the call.
        let own_limit = (launch.timeout.is_none() && !in_background).then(|| cx.timeout());
        let patience =
            if in_background { Some(FIRST_LOOK) } else { cx.yield_after().into_iter().chain(own_limit).min() };
        if !follow(&job, cx, patience, |status| status.exited).await && patience == own_limit {
            job.time_out();
        }
        if job.status().stopped {
            job.until(|_| false).await;
        }
        let status = job.status();
        if let Some(failure) = status.failure {
            return Err(failure);
        }
        let Self { spelling, options, around, shown, unconfined, .. } = launch;
        let started = Arc::new(Started { job, source: spelling.source, around, shown, unconfined });
        let id = (status.running || in_background).then(|| cx.state::<Jobs>().add(started.clone()));
        guard.release();
        let report = report::of(&started, id, cx);
        let stderr = report.data["stderr"]
            .as_str()
            .filter(|_| started.job.confined.by == "container" && report.data["stdout"] == "");
        if let Some(failure) = stderr.and_then(|stderr| engine_failure(status.exit_code, stderr)) {
            return Err(failure);
        }
        Ok(if options.run_in_subtask == Some(true) {
            report::as_task(&report, cx.state::<Jobs>().next_task_id())
        } else {
            report
        })
    }
}

/// Python's worker processes import the main script again, so it has to be a file.
fn starts_workers(python: &str) -> bool {
    python.contains("__main__") && (python.contains("multiprocessing") || python.contains("ProcessPool"))
}

/// Waits until `reached` holds, reporting the output as it comes. False if `patience` ran out first.
pub(crate) async fn follow(job: &Job, cx: &Context, patience: Option<Duration>, reached: fn(&Status) -> bool) -> bool {
    let reporting = async {
        while tokio::time::timeout(PROGRESS_EVERY, job.until(reached)).await.is_err() {
            Some(job.recent()).filter(|recent| !recent.is_empty()).iter().for_each(|recent| cx.progress(recent));
        }
    };
    tokio::time::timeout(patience.unwrap_or(Duration::MAX), reporting).await.is_ok()
}
