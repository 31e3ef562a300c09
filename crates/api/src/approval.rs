//! Asking a person whether a call may run. Every front end plugs into this one trait.

use std::pin::Pin;

use crate::{Effect, Tier};

/// A person's answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Answer {
    /// This call may run.
    Once,
    /// So may all that [`Approval::lasting`] names, until the session ends.
    Session,
    /// Likewise, and it is saved in the settings file, for this workspace only.
    Always,
    /// So may every call that stays in the workspace and the sandbox and can be undone, until the session ends. Unless
    /// [`Approval::offers_workspace`], it counts as [`Once`](Self::Once).
    Workspace,
    /// A person refused.
    No,
    /// No person chose anything. The call is denied, and its result and the audit log say why.
    Unanswered(NoAnswer),
}

/// Why a question came back without a person's choice.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum NoAnswer {
    /// The client declined or dismissed the form, or sent it back with nothing chosen.
    ClientDeclined,
    /// The question could not be put to anyone.
    CannotAsk,
    /// The server stopped while the question waited.
    ServerStopped,
    /// The program's approver raised an error, or gave no known answer.
    ApproverFailed,
}

impl Answer {
    /// What a person can choose, each with the word by which forms, routes and the audit log know it.
    pub const NAMED: [(&str, Self); 5] = [
        ("no", Self::No),
        ("once", Self::Once),
        ("session", Self::Session),
        ("workspace", Self::Workspace),
        ("always", Self::Always),
    ];

    /// Its word in [`NAMED`](Self::NAMED).
    pub fn name(self) -> &'static str {
        Self::NAMED.iter().find(|(_, answer)| *answer == self).map_or("unanswered", |(name, _)| name)
    }

    /// Whether a person allowed the call.
    pub fn is_yes(self) -> bool {
        matches!(self, Self::Once | Self::Session | Self::Workspace | Self::Always)
    }
}

/// A call that waits for a person.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Approval {
    /// The tool's own name.
    pub tool: String,
    /// The call's tier.
    pub tier: Tier,
    /// The call's effects.
    pub effects: Vec<Effect>,
    /// Why the gate asks.
    pub reason: String,
    /// The command, the diff, or else the arguments. Characters that could disguise it are written out.
    pub details: String,
    /// The call's arguments, with no secret in them. Null if the question is about something else, such as a connection.
    pub arguments: serde_json::Value,
    /// What [`Answer::Session`] or [`Answer::Always`] would cover. If `None`, they count as [`Answer::Once`].
    pub lasting: Option<String>,
    /// [`Answer::Workspace`] would cover this call.
    pub offers_workspace: bool,
}

impl Approval {
    /// A question about `tool`, that can only be approved once.
    pub fn new(tool: &str, tier: Tier, effects: Vec<Effect>, reason: &str, details: &str) -> Self {
        Self {
            tool: tool.into(),
            tier,
            effects,
            reason: visible(reason),
            details: visible(details),
            arguments: serde_json::Value::Null,
            lasting: None,
            offers_workspace: false,
        }
    }

    /// The answers to offer.
    pub fn answers(&self) -> Vec<Answer> {
        let is_offered = |answer: &Answer| match answer {
            Answer::Session | Answer::Always => self.lasting.is_some(),
            Answer::Workspace => self.offers_workspace,
            _ => true,
        };
        Answer::NAMED.iter().map(|(_, answer)| *answer).filter(is_offered).collect()
    }

    /// The whole question, ready to show.
    pub fn message(&self) -> String {
        let Self { tool, tier, reason, .. } = self;
        let mut message = format!("Allow {tool} ({tier})?\n\n{}\n\nAsked because {reason}.", self.details.trim_end());
        if let Some(covered) = &self.lasting {
            message += &format!("\nA remembered approval covers {covered}.");
        }
        if self.offers_workspace {
            message += "\nThe answer \"workspace\" covers, for this session, all edits and sandboxed commands that stay in \
                        the workspace.";
        }
        message
    }
}

/// The person to ask. An async closure from [`Approval`] to [`Answer`] is one.
pub trait Approver: Send + Sync + 'static {
    /// Asks. The future is dropped if no answer comes in time, or if the call is cancelled.
    fn approve(&self, approval: Approval) -> impl Future<Output = Answer> + Send;
}

impl<F, R> Approver for F
where
    F: Fn(Approval) -> R + Send + Sync + 'static,
    R: Future<Output = Answer> + Send,
{
    fn approve(&self, approval: Approval) -> impl Future<Output = Answer> + Send {
        self(approval)
    }
}

/// An [`Approver`] of any type.
pub trait AnyApprover: Send + Sync {
    /// Asks.
    fn ask(&self, approval: Approval) -> Pin<Box<dyn Future<Output = Answer> + Send + '_>>;
}

impl<A: Approver> AnyApprover for A {
    fn ask(&self, approval: Approval) -> Pin<Box<dyn Future<Output = Answer> + Send + '_>> {
        Box::pin(self.approve(approval))
    }
}

/// Whether a character can move the cursor, reorder text or hide in it.
fn is_deceptive(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

/// Writes out what could disguise `text`, so that a person sees what would run.
pub fn visible(text: &str) -> String {
    // Many empty lines would scroll the start of a command out of sight.
    const MAX_EMPTY_LINES: usize = 3;
    let mut shown = String::with_capacity(text.len());
    let mut empty_lines = 0;
    for line in text.split_inclusive('\n') {
        empty_lines = if line.trim().is_empty() { empty_lines + 1 } else { 0 };
        if empty_lines == MAX_EMPTY_LINES + 1 {
            shown.push_str("[more empty lines]\n");
        }
        if empty_lines > MAX_EMPTY_LINES {
            continue;
        }
        for c in line.chars() {
            if is_deceptive(c) {
                shown.extend(c.escape_unicode());
            } else {
                shown.push(c);
            }
        }
    }
    shown
}
