//! `toolrack run`, and what it shares with the interactive `toolrack`.

use std::io::{self, IsTerminal, Read};
use std::num::{NonZeroU32, NonZeroU64};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use toolrack::{Agent, REQUEST_BYTES, Report, Result, Session, Status, bail, error, json};
use toolrack_agent::AgentExt;

use crate::output::{exit_status, say};
use crate::screen::Screen;
use crate::style::Style;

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

/// The conversation that an agent starts with.
pub enum Conversation<'a> {
    New,
    /// The workspace's last one.
    Last,
    WithId(&'a str),
}

impl Options {
    /// Fills the gaps with the options that were given before the command.
    pub fn or(self, earlier: Self) -> Self {
        Self {
            last: self.last || earlier.last,
            resume: self.resume.or(earlier.resume),
            max_turns: self.max_turns.or(earlier.max_turns),
            max_tokens: self.max_tokens.or(earlier.max_tokens),
            timeout: self.timeout.or(earlier.timeout),
        }
    }

    /// The one that `--continue` and `--resume` ask for.
    pub fn conversation(&self) -> Conversation<'_> {
        match &self.resume {
            Some(Some(id)) => Conversation::WithId(id),
            Some(None) => Conversation::Last,
            None if self.last => Conversation::Last,
            None => Conversation::New,
        }
    }

    /// An agent with these limits, which shows its work on `screen`.
    pub fn agent(&self, session: Session, conversation: Conversation, screen: &Arc<Screen>) -> Result<Agent> {
        let mut agent = match conversation {
            Conversation::New => Agent::new(session)?,
            Conversation::Last => Agent::resume(session, None)?,
            Conversation::WithId(id) => Agent::resume(session, Some(id))?,
        };

        if let Some(turns) = self.max_turns {
            agent = agent.max_turns(turns.get());
        }
        if let Some(tokens) = self.max_tokens {
            agent = agent.max_tokens(tokens.get());
        }
        if let Some(seconds) = self.timeout {
            agent = agent.timeout(Duration::from_secs(seconds.get().into()));
        }

        let screen = screen.clone();
        Ok(agent.on_event(move |event| screen.show(event)))
    }
}

pub async fn run(session: Session, options: &Options, words: &[String], as_json: bool) -> Result<ExitCode> {
    let streams = !as_json && io::stdout().is_terminal();
    let screen = Arc::new(Screen::new(streams));
    let mut agent = options.agent(session, options.conversation(), &screen)?;

    let mut task = words.join(" ");
    if task == "-" {
        task = read_task_from_stdin()?;
    }
    let report = run_task(&mut agent, &task, &screen).await;

    if as_json {
        say(json!(report));
    } else if !streams {
        let answer = report.output_text();
        if !answer.is_empty() {
            say(answer);
        }
    }
    if let Some(error) = &report.error {
        screen.note(Style::Red, &format!("toolrack: {error}. --continue goes on from here"));
    }
    Ok(exit_status(report.status == Status::Done))
}

fn read_task_from_stdin() -> Result<String> {
    let mut task = String::new();
    io::stdin()
        .take(REQUEST_BYTES as u64 + 1)
        .read_to_string(&mut task)
        .map_err(|cause| error!(InvalidArguments, "cannot read the task from stdin: {cause}").with_source(cause))?;
    if task.len() > REQUEST_BYTES {
        bail!(TooLarge, "the task is over 32 MiB");
    }
    Ok(task)
}

/// Runs the agent until the task ends, or the person presses Ctrl-C.
pub async fn run_task(agent: &mut Agent, task: &str, screen: &Screen) -> Report {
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
