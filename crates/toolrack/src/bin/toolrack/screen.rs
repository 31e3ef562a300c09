//! Showing an agent's work: its words as they come, and a line for each call.

use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;

use toolrack::Event;
use toolrack_agent::call_in_brief;
use toolrack_api::clip;
use toolrack_api::util::lock;

use crate::terminal::{DIM, IS_ASKING, RED, styled};

#[derive(Clone, Copy, PartialEq)]
enum Line {
    Fresh,
    Text,
    Thinking,
}

pub struct Screen {
    /// Whether the model's words go to stdout as they come. A pipe gets only the final answer.
    pub streams: bool,
    line: Mutex<Line>,
}

/// A model's or a tool's text must not move the cursor or retitle the window.
pub fn harmless(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "")
}

fn write(mut stream: impl Write, text: &str) {
    let _ = stream.write_all(text.as_bytes()).and_then(|()| stream.flush());
}

impl Screen {
    pub fn new(streams: bool) -> Self {
        Self { streams, line: Line::Fresh.into() }
    }

    pub fn end_line(&self) {
        if std::mem::replace(&mut *lock(&self.line), Line::Fresh) != Line::Fresh {
            write(io::stdout(), "\n");
        }
    }

    fn stream(&self, kind: Line, text: &str) {
        let (before, text) = (*lock(&self.line), harmless(text));
        if before != kind {
            self.end_line();
        }
        write(io::stdout(), &if kind == Line::Thinking { styled(DIM, &text) } else { text.clone() });
        *lock(&self.line) = if text.ends_with('\n') { Line::Fresh } else { kind };
    }

    /// A line on stderr.
    pub fn note(&self, style: &str, text: &str) {
        self.end_line();
        let text = harmless(text);
        write(io::stderr(), &(if io::stderr().is_terminal() { styled(style, &text) } else { text } + "\n"));
    }

    pub fn show(&self, event: Event) {
        let first_line = |text: &str| clip(text.trim().lines().next().unwrap_or_default(), 160).into_owned();
        match event {
            Event::Text(text) if self.streams => self.stream(Line::Text, text),
            Event::Thinking(text) if self.streams => self.stream(Line::Thinking, text),
            Event::Call(tool, arguments) => self.note(DIM, &format!("· {}", call_in_brief(tool, arguments))),
            Event::Result(_, Err(error)) => self.note(RED, &format!("  {}", first_line(&error.to_string()))),
            Event::Progress(report) if self.streams && !IS_ASKING.load(SeqCst) => {
                report
                    .trim()
                    .lines()
                    .last()
                    .into_iter()
                    .for_each(|latest| self.note(DIM, &format!("  {}", first_line(latest))));
            }
            Event::Notice(text) => self.note(DIM, &format!("[{text}]")),
            _ => {}
        }
    }
}
