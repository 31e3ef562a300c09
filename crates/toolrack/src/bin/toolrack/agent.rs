//! `toolrack run`, and the interactive `toolrack`.

use std::io::{self, IsTerminal, Read};
use std::num::{NonZeroU32, NonZeroU64};
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use toolrack::{Agent, Report, Result, Session, Status, Toolrack, json};
use toolrack_agent::{AgentExt, Message};
use toolrack_api::{REQUEST_BYTES, bail, clip, error};

use crate::args::Flags;
use crate::say;
use crate::screen::{Screen, harmless};
use crate::terminal::{DIM, RED, Terminal};

const HELP: &str = "Type a task. End a line with \\ to go on. Ctrl-C stops the agent's turn, and Ctrl-D leaves.
/new starts a conversation, /resume goes back to the last one, /exit leaves.";

#[derive(Args, Default)]
#[command(next_help_heading = "The agent")]
pub struct Options {
    /// Go on with the workspace's last conversation
    #[arg(short = 'c', long = "continue")]
    last: bool,
    /// Go on with this conversation, or with the last
    #[arg(long, value_name = "TASK_ID", num_args = 0..=1)]
    resume: Option<Option<String>>,
    /// The most answers of the model for one task [default: 50]
    #[arg(long, value_name = "COUNT")]
    max_turns: Option<NonZeroU32>,
    /// The most tokens for one task
    #[arg(long, value_name = "COUNT")]
    max_tokens: Option<NonZeroU64>,
    /// The longest time for one task
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<NonZeroU32>,
}

impl Options {
    /// With those that were given before the command.
    pub fn or(self, earlier: Self) -> Self {
        Self {
            last: self.last || earlier.last,
            resume: self.resume.or(earlier.resume),
            max_turns: self.max_turns.or(earlier.max_turns),
            max_tokens: self.max_tokens.or(earlier.max_tokens),
            timeout: self.timeout.or(earlier.timeout),
        }
    }

    fn resumed(&self) -> Option<Option<&str>> {
        self.resume.as_ref().map(Option::as_deref).or(self.last.then_some(None))
    }

    async fn agent(&self, session: Session, resumed: Option<Option<&str>>, screen: &Arc<Screen>) -> Result<Agent> {
        let mut agent = match resumed {
            Some(id) => Agent::resume(session, id)?,
            None => Agent::new(session)?,
        };
        agent = self.max_turns.into_iter().fold(agent, |agent, turns| agent.max_turns(turns.get()));
        agent = self.max_tokens.into_iter().fold(agent, |agent, tokens| agent.max_tokens(tokens.get()));
        agent = self
            .timeout
            .into_iter()
            .fold(agent, |agent, seconds| agent.timeout(Duration::from_secs(seconds.get().into())));
        let screen = screen.clone();
        Ok(agent.on_event(move |event| screen.show(event)))
    }
}

/// One run, which Ctrl-C stops.
async fn turn(agent: &mut Agent, task: &str, screen: &Screen) -> Report {
    let finished = tokio::select! {
        biased;
        Ok(()) = tokio::signal::ctrl_c() => None,
        report = agent.run(task) => Some(report),
    };
    screen.end_line();
    match finished {
        Some(report) => report,
        None => agent.interrupt().await,
    }
}

pub async fn run(session: Session, options: &Options, words: &[String], as_json: bool) -> Result<bool> {
    let screen = Arc::new(Screen::new(!as_json && io::stdout().is_terminal()));
    let (mut agent, mut task) = (options.agent(session, options.resumed(), &screen).await?, words.join(" "));
    if task == "-" {
        task.clear();
        let read = io::stdin().take(REQUEST_BYTES as u64 + 1).read_to_string(&mut task);
        if read.map_err(|cause| error!(InvalidArguments, "cannot read the task from stdin: {cause}"))? > REQUEST_BYTES {
            bail!(TooLarge, "the task is over 32 MiB");
        }
    }
    let report = turn(&mut agent, &task, &screen).await;
    match report.output_text() {
        _ if as_json => say(json!(report)),
        output if !screen.streams && !output.is_empty() => say(output),
        _ => {}
    }
    report.error.iter().for_each(|error| screen.note(RED, &format!("toolrack: {error}. --continue goes on from here")));
    Ok(report.status == Status::Done)
}

/// What is typed next, on a thread of its own so that background tasks go on. `None` to leave.
async fn read_task(mut editor: DefaultEditor) -> Result<(DefaultEditor, Option<String>)> {
    let read = move || {
        let mut task = String::new();
        loop {
            match editor.readline(if task.is_empty() { "> " } else { "  " }) {
                Ok(line) if line.ends_with('\\') => task.extend([&line[..line.len() - 1], "\n"]),
                Ok(line) => return (editor, Some(task + &line)),
                Err(ReadlineError::Interrupted) => task.clear(),
                Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => task.clear(),
                Err(_) => return (editor, None),
            }
        }
    };
    tokio::task::spawn_blocking(read).await.map_err(|cause| error!(Failed, "cannot read the terminal: {cause}"))
}

fn recap(agent: &Agent, screen: &Screen) {
    let line = |message: &Message| match message {
        Message::User { text } => Some(format!("> {}", clip(text, 300))),
        Message::Assistant(said) if said.calls.is_empty() => Some(clip(&said.text, 600).into_owned()),
        _ => None,
    };
    let lines: Vec<_> = agent.record().messages.iter().filter_map(line).collect();
    lines[lines.len().saturating_sub(4)..].iter().for_each(|line| screen.note(DIM, &harmless(line)));
}

pub async fn interact(rack: &Toolrack, flags: &Flags, options: &Options, terminal: Option<Terminal>) -> Result<bool> {
    let Some(terminal) = terminal.filter(|_| io::stdin().is_terminal() && io::stdout().is_terminal()) else {
        bail!(
            InvalidArguments,
            "with no command, toolrack needs a terminal; see toolrack --help for serve, call and run"
        );
    };
    let screen = Arc::new(Screen::new(true));
    let mut agent = options.agent(flags.session(rack), options.resumed(), &screen).await?;
    let config = rustyline::Config::builder().max_history_size(1000).map(|builder| builder.build());
    let mut editor = config
        .and_then(DefaultEditor::with_config)
        .map_err(|cause| error!(Failed, "cannot use the terminal: {cause}"))?;
    let engine = crate::engine_of(rack)?;
    let state = &engine.folders().state;
    let _ = editor.load_history(&state.join("history"));
    let model = engine.with_view(|view| toolrack_agent::Model::chosen(view, None))?.name;
    screen.note(DIM, &format!("{model} in {}. /help says more.", engine.roots().base().display()));
    recap(&agent, &screen);
    loop {
        let task;
        (editor, task) = terminal.lend(read_task(editor)).await?;
        let Some(task) = task else { return Ok(true) };
        if editor.add_history_entry(engine.with_view(|view| view.redacted(task.trim()))).unwrap_or(false)
            && toolrack_api::fs::create_private_dir(state).is_ok()
        {
            let _ = editor.append_history(&state.join("history"));
        }
        match task.trim() {
            "" => {}
            "/exit" | "/quit" => return Ok(true),
            "/resume" if !agent.record().messages.is_empty() => screen.note(DIM, "This is the last conversation."),
            command if matches!(command.split(' ').next(), Some("/new" | "/clear" | "/resume")) => {
                let resumed = command.strip_prefix("/resume").map(|id| Some(id.trim()).filter(|id| !id.is_empty()));
                match options.agent(flags.session(rack), resumed, &screen).await {
                    Ok(other) => {
                        agent = other;
                        recap(&agent, &screen);
                    }
                    Err(error) => screen.note(RED, &error.message),
                }
            }
            command if command.strip_prefix('/').is_some_and(|name| name.chars().all(char::is_alphabetic)) => say(HELP),
            task => match turn(&mut agent, task, &screen).await {
                Report { status: Status::Cancelled, .. } => screen.note(DIM, "\nStopped."),
                report => report.error.iter().for_each(|error| screen.note(RED, error)),
            },
        }
    }
}
