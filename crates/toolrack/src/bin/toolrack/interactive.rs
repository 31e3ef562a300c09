//! `toolrack` with no command: a conversation with the agent at the terminal.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use rustyline::error::ReadlineError;
use rustyline::{Config, DefaultEditor};
use toolrack::{Agent, Result, Status, bail, clip, error};
use toolrack_agent::{AgentExt, Message, Model};
use toolrack_engine::Engine;

use crate::agent::{Conversation, Options, run_task};
use crate::app::App;
use crate::output::say;
use crate::screen::Screen;
use crate::style::Style;
use crate::terminal::Terminal;

const HELP: &str = "Type a task. End a line with \\ to go on. Ctrl-C stops the agent's turn, and Ctrl-D leaves.
/new starts a conversation, /resume goes back to the last one, /exit leaves.";

const HISTORY_ENTRIES: usize = 1000;

/// How much of a resumed conversation is shown.
const RECAP_MESSAGES: usize = 4;
const RECAP_TASK_BYTES: usize = 300;
const RECAP_ANSWER_BYTES: usize = 600;

/// What the person has typed at the prompt.
enum Input<'a> {
    Nothing,
    Exit,
    Help,
    Switch(Conversation<'a>),
    Task(&'a str),
}

impl<'a> Input<'a> {
    fn parse(text: &'a str) -> Self {
        let (first_word, rest) = text.split_once(' ').unwrap_or((text, ""));
        match first_word {
            "" => Self::Nothing,
            "/exit" | "/quit" if rest.is_empty() => Self::Exit,
            "/new" | "/clear" => Self::Switch(Conversation::New),
            "/resume" if rest.is_empty() => Self::Switch(Conversation::Last),
            "/resume" => Self::Switch(Conversation::WithId(rest.trim())),
            _ if looks_like_command(text) => Self::Help,
            _ => Self::Task(text),
        }
    }
}

/// A task may start with a slash too, as a path does.
fn looks_like_command(text: &str) -> bool {
    text.strip_prefix('/').is_some_and(|name| name.chars().all(char::is_alphabetic))
}

pub async fn run(app: &App, options: &Options, terminal: Option<Terminal>) -> Result<ExitCode> {
    let is_interactive = io::stdin().is_terminal() && io::stdout().is_terminal();
    let terminal = match terminal {
        Some(terminal) if is_interactive => terminal,
        _ => bail!(
            InvalidArguments,
            "with no command, toolrack needs a terminal; see toolrack --help for serve, call and run"
        ),
    };

    let screen = Arc::new(Screen::new(true));
    let mut agent = options.agent(app.session(), options.conversation(), &screen)?;
    let mut editor = open_editor(&app.engine)?;
    greet(&app.engine, &screen)?;
    recap(&agent, &screen);

    loop {
        let prompted = terminal.while_prompting(prompt(editor)).await?;
        editor = prompted.editor;
        let Some(text) = prompted.text else {
            return Ok(ExitCode::SUCCESS);
        };
        let text = text.trim();
        add_to_history(&mut editor, &app.engine, text);

        match Input::parse(text) {
            Input::Nothing => {}
            Input::Exit => return Ok(ExitCode::SUCCESS),
            Input::Help => say(HELP),
            Input::Switch(Conversation::Last) if !agent.record().messages.is_empty() => {
                screen.note(Style::Dim, "This is the last conversation.");
            }
            Input::Switch(conversation) => match options.agent(app.session(), conversation, &screen) {
                Ok(other) => {
                    agent = other;
                    recap(&agent, &screen);
                }
                Err(error) => screen.note(Style::Red, &error.message),
            },
            Input::Task(task) => carry_out(&mut agent, task, &screen).await,
        }
    }
}

async fn carry_out(agent: &mut Agent, task: &str, screen: &Screen) {
    let report = run_task(agent, task, screen).await;
    if report.status == Status::Cancelled {
        screen.note(Style::Dim, "\nStopped.");
    } else if let Some(error) = &report.error {
        screen.note(Style::Red, error);
    }
}

fn greet(engine: &Engine, screen: &Screen) -> Result<()> {
    let model = engine.with_view(|view| Model::chosen(view, None))?;
    let workspace = engine.roots().base().display();
    screen.note(Style::Dim, &format!("{} in {workspace}. /help says more.", model.name));
    Ok(())
}

/// Shows the last tasks and answers of the agent's conversation.
fn recap(agent: &Agent, screen: &Screen) {
    let lines: Vec<_> = agent.record().messages.iter().filter_map(recap_line).collect();
    let older = lines.len().saturating_sub(RECAP_MESSAGES);
    for line in lines.iter().skip(older) {
        screen.note(Style::Dim, line);
    }
}

fn recap_line(message: &Message) -> Option<String> {
    match message {
        Message::User { text } => Some(format!("> {}", clip(text, RECAP_TASK_BYTES))),
        Message::Assistant(answer) if answer.calls.is_empty() => {
            Some(clip(&answer.text, RECAP_ANSWER_BYTES).into_owned())
        }
        _ => None,
    }
}

fn history_file(engine: &Engine) -> PathBuf {
    engine.folders().state.join("history")
}

/// A line editor that knows what was typed in earlier runs.
fn open_editor(engine: &Engine) -> Result<DefaultEditor> {
    let unusable = |cause: ReadlineError| error!(Failed, "cannot use the terminal: {cause}").with_source(cause);
    let config = Config::builder().max_history_size(HISTORY_ENTRIES).map_err(unusable)?.build();
    let mut editor = DefaultEditor::with_config(config).map_err(unusable)?;
    let _ = editor.load_history(&history_file(engine));
    Ok(editor)
}

fn add_to_history(editor: &mut DefaultEditor, engine: &Engine, text: &str) {
    let entry = engine.with_view(|view| view.redacted(text));
    let is_new = editor.add_history_entry(entry).unwrap_or(false);
    if is_new && toolrack::fs::create_private_dir(&engine.folders().state).is_ok() {
        let _ = editor.append_history(&history_file(engine));
    }
}

struct Prompted {
    /// It comes back from the thread that has read with it.
    editor: DefaultEditor,
    /// `None` if the person leaves.
    text: Option<String>,
}

/// Reads what is typed next, on a thread of its own so that background tasks go on.
async fn prompt(mut editor: DefaultEditor) -> Result<Prompted> {
    let reading = tokio::task::spawn_blocking(move || {
        let text = read_lines(&mut editor);
        Prompted { editor, text }
    });
    reading.await.map_err(|cause| error!(Failed, "cannot read the terminal: {cause}").with_source(cause))
}

/// Reads up to the first line that does not end in a backslash. Ctrl-C starts over.
fn read_lines(editor: &mut DefaultEditor) -> Option<String> {
    let mut text = String::new();
    loop {
        let prompt = if text.is_empty() { "> " } else { "  " };
        match editor.readline(prompt) {
            Ok(line) => {
                let Some(unfinished) = line.strip_suffix('\\') else {
                    return Some(text + &line);
                };
                text.push_str(unfinished);
                text.push('\n');
            }
            Err(ReadlineError::Interrupted) => text.clear(),
            Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => text.clear(),
            Err(_) => return None,
        }
    }
}
