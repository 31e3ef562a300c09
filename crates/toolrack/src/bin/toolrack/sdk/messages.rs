//! The messages between toolrack and an SDK, one JSON object a line. docs/architecture.md describes the exchange.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolrack::{Approval, Effect, Question, Tier};

/// Both sides come in one package, but `TOOLRACK_BIN` can pair them with others.
pub const PROTOCOL: u32 = 1;

/// The first line.
#[derive(Deserialize)]
pub struct Start {
    pub protocol: u32,
    /// Such as `Python SDK`.
    pub client: String,
    pub tools: Vec<ToolDescription>,
    pub has_approver: bool,
    pub has_asker: bool,
}

#[derive(Clone, Deserialize)]
pub struct ToolDescription {
    pub name: String,
    pub description: String,
    pub input_schema: Value,
    pub effect: Effect,
    pub tier: Option<Tier>,
    /// In seconds.
    pub timeout: Option<f64>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum FromProgram {
    Call {
        id: u64,
        tool: String,
        arguments: Value,
        #[serde(default)]
        progress: bool,
        /// A person has allowed this very call, in a framework's own way.
        #[serde(default)]
        approved: bool,
    },
    Explain {
        id: u64,
        tool: String,
        arguments: Value,
    },
    Definitions {
        id: u64,
        format: String,
        /// Lists the tools that need an approval too, since a framework can ask for it.
        #[serde(default)]
        can_ask: bool,
    },
    Cancel {
        id: u64,
    },
    /// To one of toolrack's own requests.
    Answer {
        request: u64,
        #[serde(default)]
        value: Value,
        error: Option<String>,
        code: Option<String>,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ToProgram<'a> {
    /// An envelope. That of the start has the id 0.
    Result {
        id: u64,
        result: Value,
    },
    Progress {
        id: u64,
        message: &'a str,
    },
    Run {
        request: u64,
        tool: &'a str,
        arguments: Value,
    },
    Approve {
        request: u64,
        approval: ShownApproval,
    },
    Ask {
        request: u64,
        questions: Vec<Question>,
    },
    /// Nobody waits for the answer any more.
    Withdraw {
        request: u64,
    },
}

#[derive(Serialize)]
pub struct ShownApproval {
    tool: String,
    arguments: Value,
    tier: Tier,
    effects: Vec<Effect>,
    reason: String,
    details: String,
    /// The details, if they are one.
    diff: Option<String>,
    lasting: Option<String>,
    answers: Vec<&'static str>,
    message: String,
}

impl From<Approval> for ShownApproval {
    fn from(approval: Approval) -> Self {
        let is_diff = approval.details.contains("\n@@ ") && !approval.effects.contains(&Effect::Process);
        Self {
            answers: approval.answers().into_iter().map(|answer| answer.name()).collect(),
            message: approval.message(),
            diff: is_diff.then(|| approval.details.clone()),
            tool: approval.tool,
            arguments: approval.arguments,
            tier: approval.tier,
            effects: approval.effects,
            reason: approval.reason,
            details: approval.details,
            lasting: approval.lasting,
        }
    }
}
