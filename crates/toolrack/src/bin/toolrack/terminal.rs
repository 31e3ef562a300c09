//! Asking the person at the terminal. Commands have no controlling terminal, so none can answer in their place.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::{Mutex, MutexGuard};
use toolrack::{Answer, Answers, Approval, Approver, Builder, NoAnswer, Question};

use crate::keyboard::{Keyboard, open_display};
use crate::style::Style;

static IS_ASKING: AtomicBool = AtomicBool::new(false);
/// Set while the interactive prompt waits for the next task.
static IS_PROMPTING: AtomicBool = AtomicBool::new(false);

/// Whether a question is on the screen, which nothing else should then write on.
pub fn is_asking() -> bool {
    IS_ASKING.load(Ordering::SeqCst)
}

/// What becomes of keys that were pressed before a question was shown.
#[derive(Clone, Copy, PartialEq)]
pub enum Typeahead {
    Keep,
    /// What was typed while an agent worked is no answer to a question that the person had not seen.
    Discard,
}

/// The person at the terminal, who is asked one thing at a time.
#[derive(Clone)]
pub struct Terminal {
    tty: Arc<Mutex<Tty>>,
    typeahead: Typeahead,
}

struct Tty {
    keyboard: Keyboard,
    display: File,
}

impl Terminal {
    /// The terminal, if the command was typed at one, or if `--ask` says to use it although streams are redirected.
    pub fn open(even_if_redirected: bool, typeahead: Typeahead) -> Option<Self> {
        let is_redirected = !io::stdin().is_terminal() || !io::stderr().is_terminal();
        if is_redirected && !even_if_redirected {
            return None;
        }
        let tty = Tty { keyboard: Keyboard::open()?, display: open_display()? };
        Some(Self { tty: Arc::new(Mutex::new(tty)), typeahead })
    }

    /// Has the engine ask here, for approvals and for the answers to a tool's questions.
    pub fn attach(self, builder: Builder) -> Builder {
        builder.approver(self.clone()).asker(move |questions| self.clone().ask(questions))
    }

    /// Keeps questions waiting while `prompt` reads the keyboard, which would take their answers.
    pub async fn while_prompting<T>(&self, prompt: impl Future<Output = T>) -> T {
        let _tty = self.tty.lock().await;
        IS_PROMPTING.store(true, Ordering::SeqCst);
        let typed = prompt.await;
        IS_PROMPTING.store(false, Ordering::SeqCst);
        typed
    }

    /// Waits until the terminal is free, and takes it.
    async fn start_dialogue(&self) -> Dialogue<'_> {
        if IS_PROMPTING.load(Ordering::SeqCst) {
            let notice = Style::Bold.apply("A background task has a question. Press Enter to see it.");
            let _ = write!(io::stderr(), "\r\n{notice}\r\n");
        }

        let mut tty = self.tty.lock().await;
        IS_ASKING.store(true, Ordering::SeqCst);
        if self.typeahead == Typeahead::Discard {
            tty.keyboard.discard_typeahead();
        }
        Dialogue { tty }
    }

    async fn ask(self, questions: Vec<Question>) -> Answers {
        let mut dialogue = self.start_dialogue().await;
        let mut answers = Vec::new();
        for question in &questions {
            answers.push(dialogue.ask(question).await?);
        }
        Some(answers)
    }
}

impl Approver for Terminal {
    async fn approve(&self, approval: Approval) -> Answer {
        let mut dialogue = self.start_dialogue().await;
        dialogue.say(&with_coloured_diff(&approval.message()));

        let can_remember = approval.lasting.is_some();
        let lasting = if can_remember { "[s] for this session  [a] always  " } else { "" };
        let workspace = if approval.offers_workspace { "[w] workspace  " } else { "" };
        let prompt = &format!("[y] once  {lasting}{workspace}[N] no: ");
        loop {
            let Some(typed) = dialogue.read_reply(prompt).await else {
                return Answer::Unanswered(NoAnswer::CannotAsk);
            };
            match typed.to_lowercase().as_str() {
                "y" | "yes" | "o" | "once" => return Answer::Once,
                "s" | "session" if can_remember => return Answer::Session,
                "a" | "always" if can_remember => return Answer::Always,
                "w" | "workspace" if approval.offers_workspace => return Answer::Workspace,
                "" | "n" | "no" => return Answer::No,
                _ => {}
            }
        }
    }
}

/// Sole use of the terminal, for one approval or one set of questions.
struct Dialogue<'a> {
    tty: MutexGuard<'a, Tty>,
}

impl Drop for Dialogue<'_> {
    fn drop(&mut self) {
        IS_ASKING.store(false, Ordering::SeqCst);
    }
}

impl Dialogue<'_> {
    fn say(&mut self, text: &str) {
        let _ = self.tty.display.write_all(text.as_bytes());
    }

    /// `None` at the end of the input.
    async fn read_reply(&mut self, prompt: &str) -> Option<String> {
        self.say(prompt);
        let line = self.tty.keyboard.read_line().await?;
        Some(without_escape_sequences(line.trim()))
    }

    /// The labels that the person chose, or their own words. `None` at the end of the input.
    async fn ask(&mut self, question: &Question) -> Option<Vec<String>> {
        self.show(question);

        let prompt = if question.options.is_empty() {
            "Your answer: "
        } else if question.multi_select {
            "Numbers, or your own answer: "
        } else {
            "A number, or your own answer: "
        };
        let mut reply = String::new();
        while reply.is_empty() {
            reply = self.read_reply(prompt).await?;
        }

        match chosen_labels(question, &reply) {
            Some(labels) => Some(labels),
            None => Some(vec![reply]),
        }
    }

    fn show(&mut self, question: &Question) {
        let title = match &question.header {
            Some(header) => format!("{header}: {}", question.question),
            None => question.question.clone(),
        };
        self.say(&format!("{}\n", Style::Bold.apply(&title)));

        for (option, number) in question.options.iter().zip(1..) {
            let mut line = format!("  {number}. {}", option.label);
            if let Some(description) = &option.description {
                line += &Style::Dim.apply(&format!(" {description}"));
            }
            line.push('\n');
            self.say(&line);
        }
    }
}

/// The labels of the options whose numbers `reply` gives. `None` if it is no valid choice.
fn chosen_labels(question: &Question, reply: &str) -> Option<Vec<String>> {
    let mut labels = Vec::new();
    for word in reply.split([',', ' ']).filter(|word| !word.is_empty()) {
        let number: usize = word.parse().ok()?;
        let option = question.options.get(number.checked_sub(1)?)?;
        labels.push(option.label.clone());
    }

    if !question.multi_select && labels.len() != 1 {
        return None;
    }
    Some(labels)
}

/// The terminal passes an arrow key on as its escape sequence: `ESC [`, and all up to a letter or `~`.
fn without_escape_sequences(line: &str) -> String {
    let mut parts = line.split("\x1b[");
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        if let Some((_sequence, rest)) = part.split_once(|c: char| c.is_ascii_alphabetic() || c == '~') {
            text.push_str(rest);
        }
    }
    text
}

/// `message`, with added lines in green and removed ones in red if it holds a diff.
fn with_coloured_diff(message: &str) -> String {
    let has_diff = message.contains("\n@@ ");
    let mut coloured = String::new();
    for line in message.lines() {
        if has_diff && line.starts_with('+') {
            coloured += &Style::Green.apply(line);
        } else if has_diff && line.starts_with('-') {
            coloured += &Style::Red.apply(line);
        } else {
            coloured += line;
        }
        coloured.push('\n');
    }
    coloured
}
