//! Asking the person at the terminal. Commands have no controlling terminal, so none can answer in their place.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Write};

use tokio::sync::{Mutex, oneshot};
use toolrack::{Answer, Approval, Approver};

pub struct Terminal(Mutex<File>);

impl Terminal {
    /// The terminal, if the command was typed at one, or if `--ask` says to use it although streams are redirected.
    pub fn open(insist: bool) -> Option<Self> {
        let is_attended = insist || (io::stdin().is_terminal() && io::stderr().is_terminal());
        is_attended
            .then(|| File::options().read(true).write(true).open("/dev/tty").ok())
            .flatten()
            .map(|tty| Self(tty.into()))
    }
}

fn coloured(message: &str) -> String {
    let has_diff = message.contains("\n@@ ") && std::env::var_os("NO_COLOR").is_none();
    let line = |line: &str| match line.bytes().next() {
        Some(b'+') if has_diff => format!("\x1b[32m{line}\x1b[0m\n"),
        Some(b'-') if has_diff => format!("\x1b[31m{line}\x1b[0m\n"),
        _ => format!("{line}\n"),
    };
    message.lines().map(line).collect()
}

fn prompt(mut tty: File, approval: &Approval) -> io::Result<Answer> {
    let (lasts, mut replies) = (approval.lasting.is_some(), BufReader::new(tty.try_clone()?));
    tty.write_all(coloured(&approval.message()).as_bytes())?;
    loop {
        write!(tty, "[y] once  {}[N] no: ", if lasts { "[s] for this session  [a] always  " } else { "" })?;
        let mut reply = String::new();
        replies.read_line(&mut reply)?;
        match reply.trim().to_lowercase().as_str() {
            "y" | "yes" | "o" | "once" => return Ok(Answer::Once),
            "s" | "session" if lasts => return Ok(Answer::Session),
            "a" | "always" if lasts => return Ok(Answer::Always),
            "" | "n" | "no" => return Ok(Answer::No),
            _ => {}
        }
    }
}

impl Approver for Terminal {
    async fn approve(&self, approval: Approval) -> Answer {
        let turn = self.0.lock().await;
        let (Ok(tty), (answer, answered)) = (turn.try_clone(), oneshot::channel()) else { return Answer::No };
        // Not one of the runtime's threads: it would wait at exit for a reply that may never come.
        let _ = std::thread::Builder::new().spawn(move || answer.send(prompt(tty, &approval).unwrap_or(Answer::No)));
        answered.await.unwrap_or(Answer::No)
    }
}
