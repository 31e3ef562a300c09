//! Showing an agent's work: its words as they come, and a line for each call.

use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;

use toolrack::util::lock;
use toolrack::{Event, clip};
use toolrack_agent::call_in_brief;

use crate::style::Style;
use crate::terminal;

/// How much is shown of a tool's error or progress.
const SUMMARY_BYTES: usize = 160;

/// What the line with the cursor holds.
#[derive(Clone, Copy, PartialEq)]
enum Line {
    Empty,
    Text,
    Thinking,
}

pub struct Screen {
    /// Whether the model's words go to stdout as they come. A pipe gets only the final answer.
    streams: bool,
    line: Mutex<Line>,
}

impl Screen {
    pub fn new(streams: bool) -> Self {
        Self { streams, line: Mutex::new(Line::Empty) }
    }

    pub fn show(&self, event: Event) {
        match event {
            Event::Text(text) if self.streams => self.stream(Line::Text, text),
            Event::Thinking(text) if self.streams => self.stream(Line::Thinking, text),
            Event::Call(tool, arguments) => self.note(Style::Dim, &format!("· {}", call_in_brief(tool, arguments))),
            Event::Result(_, Err(error)) => self.note(Style::Red, &summary(&error.to_string())),
            Event::Progress(report) if self.streams && !terminal::is_asking() => {
                if let Some(latest) = report.trim().lines().last() {
                    self.note(Style::Dim, &summary(latest));
                }
            }
            Event::Notice(text) => self.note(Style::Dim, &format!("[{text}]")),
            _ => {}
        }
    }

    /// Writes a line on stderr.
    pub fn note(&self, style: Style, text: &str) {
        self.end_line();

        let mut line = without_control_characters(text);
        if io::stderr().is_terminal() {
            line = style.apply(&line);
        }
        line.push('\n');
        write_now(io::stderr(), &line);
    }

    /// Ends the line that the model's words have begun, if there is one.
    pub fn end_line(&self) {
        let previous = std::mem::replace(&mut *lock(&self.line), Line::Empty);
        if previous != Line::Empty {
            write_now(io::stdout(), "\n");
        }
    }

    /// Writes the model's next words on stdout. Its answer and its thinking never share a line.
    fn stream(&self, kind: Line, text: &str) {
        let current = *lock(&self.line);
        if current != kind {
            self.end_line();
        }

        let text = without_control_characters(text);
        if kind == Line::Thinking {
            write_now(io::stdout(), &Style::Dim.apply(&text));
        } else {
            write_now(io::stdout(), &text);
        }
        *lock(&self.line) = if text.ends_with('\n') { Line::Empty } else { kind };
    }
}

/// The start of `text`, indented to stand under the line of its call.
fn summary(text: &str) -> String {
    let first_line = text.trim().lines().next().unwrap_or_default();
    format!("  {}", clip(first_line, SUMMARY_BYTES))
}

/// A model's or a tool's text must not move the cursor or retitle the window.
fn without_control_characters(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "")
}

fn write_now(mut stream: impl Write, text: &str) {
    if stream.write_all(text.as_bytes()).is_ok() {
        let _ = stream.flush();
    }
}
