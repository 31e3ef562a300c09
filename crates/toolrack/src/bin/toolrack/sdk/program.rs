//! The program at the other end: sending it messages, and asking it to run a tool or to ask a person.

use std::collections::HashMap;
use std::io::{self, BufRead, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use serde::Deserialize;
use serde_json::Value;
use tokio::sync::oneshot;
use toolrack::util::lock;
use toolrack::{Answer, Answers, Approval, Question, Result, error};

use super::messages::ToProgram;

const LINES_READ_AHEAD: usize = 8;

/// The lines of stdin. Reading has a thread of its own, since it blocks.
pub fn read_lines() -> tokio::sync::mpsc::Receiver<Vec<u8>> {
    let (sender, lines) = tokio::sync::mpsc::channel(LINES_READ_AHEAD);
    thread::spawn(move || {
        for line in io::stdin().lock().split(b'\n').map_while(io::Result::ok) {
            if sender.blocking_send(line).is_err() {
                return;
            }
        }
    });
    lines
}

enum Outgoing {
    Line(Vec<u8>),
    /// Answered once all before it is written.
    Flush(oneshot::Sender<()>),
}

pub struct Program {
    outgoing: mpsc::Sender<Outgoing>,
    waiting: Mutex<HashMap<u64, oneshot::Sender<Result<Value>>>>,
    next_request: AtomicU64,
}

/// Tells the program when a request is given up, as after a timeout.
struct RequestGuard<'a> {
    program: &'a Program,
    request: u64,
}

impl Drop for RequestGuard<'_> {
    fn drop(&mut self) {
        if lock(&self.program.waiting).remove(&self.request).is_some() {
            self.program.send(&ToProgram::Withdraw { request: self.request });
        }
    }
}

impl Program {
    pub fn on_stdout() -> Arc<Self> {
        let (outgoing, to_write) = mpsc::channel();
        thread::spawn(move || -> io::Result<()> {
            for item in to_write {
                match item {
                    Outgoing::Line(line) => io::stdout().lock().write_all(&line)?,
                    Outgoing::Flush(done) => drop(done.send(())),
                }
            }
            Ok(())
        });
        Arc::new(Self { outgoing, waiting: Mutex::default(), next_request: AtomicU64::new(1) })
    }

    pub fn send(&self, message: &ToProgram) {
        if let Ok(mut line) = serde_json::to_vec(message) {
            line.push(b'\n');
            let _ = self.outgoing.send(Outgoing::Line(line));
        }
    }

    pub async fn flush(&self) {
        let (done, written) = oneshot::channel();
        let _ = self.outgoing.send(Outgoing::Flush(done));
        let _ = written.await;
    }

    /// Sends the message that `make` gives for a new request's number, and waits for the answer.
    pub async fn request<'a>(&self, make: impl FnOnce(u64) -> ToProgram<'a>) -> Result<Value> {
        let request = self.next_request.fetch_add(1, Relaxed);
        let (sender, answer) = oneshot::channel();
        lock(&self.waiting).insert(request, sender);
        let _guard = RequestGuard { program: self, request };
        self.send(&make(request));
        answer.await.map_err(|_| error!(Unavailable, "the program has ended"))?
    }

    pub fn take_answer(&self, request: u64, answer: Result<Value>) {
        if let Some(sender) = lock(&self.waiting).remove(&request) {
            let _ = sender.send(answer);
        }
    }

    /// An approver that fails, or answers with no known word, has not said yes.
    pub async fn approve(self: Arc<Self>, approval: Approval) -> Answer {
        let answer = self.request(|request| ToProgram::Approve { request, approval: approval.into() }).await;
        let word = answer.unwrap_or_default();
        match Answer::NAMED.iter().find(|(name, _)| word == *name) {
            Some((_, answer)) => *answer,
            None => Answer::Unanswered(toolrack::NoAnswer::ApproverFailed),
        }
    }

    pub async fn ask(self: Arc<Self>, questions: Vec<Question>) -> Answers {
        let answers = self.request(|request| ToProgram::Ask { request, questions }).await.ok()?;
        Vec::deserialize(answers).ok()
    }
}
