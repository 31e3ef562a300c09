//! Asking the person at the terminal. Commands have no controlling terminal, so none can answer in their place.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use tokio::sync::Mutex;
use toolrack::{Answer, Answers, Approval, Approver, Builder, Question};

use crate::keyboard::Keyboard;

pub const DIM: &str = "2";
pub const BOLD: &str = "1";
pub const RED: &str = "31";
const GREEN: &str = "32";

/// Set while a question is on the screen, which nothing else should then write on.
pub static IS_ASKING: AtomicBool = AtomicBool::new(false);

static IS_PROMPTING: AtomicBool = AtomicBool::new(false);

pub fn styled(style: &str, text: &str) -> String {
    let is_plain = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    if is_plain { text.into() } else { format!("\x1b[{style}m{text}\x1b[0m") }
}

/// The terminal passes an arrow key on as its escape sequence.
fn without_keys(line: &str) -> String {
    let mut parts = line.split("\x1b[");
    let first = parts.next().unwrap_or_default();
    parts.fold(first.into(), |text, part| {
        text + part.split_once(|c: char| c.is_ascii_alphabetic() || c == '~').map_or("", |(_, rest)| rest)
    })
}

struct Tty {
    input: Keyboard,
    output: File,
}

/// One person's turn at the terminal.
struct Dialogue<'a>(tokio::sync::MutexGuard<'a, Tty>);

impl Drop for Dialogue<'_> {
    fn drop(&mut self) {
        IS_ASKING.store(false, SeqCst);
    }
}

impl Dialogue<'_> {
    fn say(&mut self, text: &str) {
        let _ = self.0.output.write_all(text.as_bytes());
    }

    /// `None` at the end of the input.
    async fn reply_to(&mut self, prompt: &str) -> Option<String> {
        self.say(prompt);
        self.0.input.line().await.map(|line| without_keys(line.trim()))
    }

    async fn answer(
        &mut self,
        Question { question, header, options, multi_select, .. }: &Question,
    ) -> Option<Vec<String>> {
        let topic = header.as_ref().map(|header| format!("{header}: ")).unwrap_or_default();
        self.say(&format!("{}\n", styled(BOLD, &format!("{topic}{question}"))));
        for (option, number) in options.iter().zip(1..) {
            let meaning = option.description.as_ref().map(|text| styled(DIM, &format!(" {text}")));
            self.say(&format!("  {number}. {}{}\n", option.label, meaning.unwrap_or_default()));
        }
        let how = match (options.len(), multi_select) {
            (0, _) => "Your answer: ",
            (_, true) => "Numbers, or your own answer: ",
            (_, false) => "A number, or your own answer: ",
        };
        let reply = loop {
            if let Some(reply) = Some(self.reply_to(how).await?).filter(|reply| !reply.is_empty()) {
                break reply;
            }
        };
        let label = |number: &str| Some(options.get(number.parse::<usize>().ok()?.checked_sub(1)?)?.label.clone());
        let chosen: Option<Vec<_>> = reply.split([',', ' ']).filter(|part| !part.is_empty()).map(label).collect();
        Some(chosen.filter(|chosen| *multi_select || chosen.len() == 1).unwrap_or(vec![reply]))
    }
}

#[derive(Clone)]
pub struct Terminal {
    tty: Arc<Mutex<Tty>>,
    /// What was typed while an agent worked is no answer to a question that the person had not seen.
    drops_typeahead: bool,
}

impl Terminal {
    /// The terminal, if the command was typed at one, or if `--ask` says to use it although streams are redirected.
    pub fn open(insist: bool, drops_typeahead: bool) -> Option<Self> {
        if !(insist || (io::stdin().is_terminal() && io::stderr().is_terminal())) {
            return None;
        }
        let (input, output) = Keyboard::open()?;
        Some(Self { tty: Arc::new(Mutex::new(Tty { input, output })), drops_typeahead })
    }

    /// Makes it the person whom `builder`'s rack asks.
    pub fn attach(self, builder: Builder) -> Builder {
        builder.approver(self.clone()).asker(move |questions| self.clone().ask(questions))
    }

    /// Keeps questions waiting while `prompt` reads the keyboard, which would take their answers.
    pub async fn lend<T>(&self, prompt: impl Future<Output = T>) -> T {
        let _turn = self.tty.lock().await;
        IS_PROMPTING.store(true, SeqCst);
        let typed = prompt.await;
        IS_PROMPTING.store(false, SeqCst);
        typed
    }

    async fn dialogue(&self) -> Dialogue<'_> {
        if IS_PROMPTING.load(SeqCst) {
            let _ = write!(
                io::stderr(),
                "\r\n{}\r\n",
                styled(BOLD, "A background task has a question. Press Enter to see it.")
            );
        }
        let mut tty = self.tty.lock().await;
        IS_ASKING.store(true, SeqCst);
        if self.drops_typeahead {
            tty.input.drop_typeahead();
        }
        Dialogue(tty)
    }

    async fn ask(self, questions: Vec<Question>) -> Answers {
        let (mut dialogue, mut answers) = (self.dialogue().await, Vec::new());
        for question in &questions {
            answers.push(dialogue.answer(question).await?);
        }
        Some(answers)
    }
}

fn coloured(message: &str) -> String {
    let has_diff = message.contains("\n@@ ");
    let line = |line: &str| match line.bytes().next() {
        Some(b'+') if has_diff => styled(GREEN, line) + "\n",
        Some(b'-') if has_diff => styled(RED, line) + "\n",
        _ => format!("{line}\n"),
    };
    message.lines().map(line).collect()
}

impl Approver for Terminal {
    async fn approve(&self, approval: Approval) -> Answer {
        let (mut dialogue, lasts) = (self.dialogue().await, approval.lasting.is_some());
        dialogue.say(&coloured(&approval.message()));
        let prompt = format!("[y] once  {}[N] no: ", if lasts { "[s] for this session  [a] always  " } else { "" });
        loop {
            let Some(typed) = dialogue.reply_to(&prompt).await else {
                return Answer::Unanswered(toolrack::NoAnswer::CannotAsk);
            };
            match typed.to_lowercase().as_str() {
                "y" | "yes" | "o" | "once" => return Answer::Once,
                "s" | "session" if lasts => return Answer::Session,
                "a" | "always" if lasts => return Answer::Always,
                "" | "n" | "no" => return Answer::No,
                _ => {}
            }
        }
    }
}
