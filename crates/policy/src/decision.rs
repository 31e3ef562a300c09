//! The outcome of judging a call.

use serde::Serialize;

/// The gate's answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// The call runs.
    Allow,
    /// The call runs if a person agrees.
    Ask,
    /// The call does not run.
    Deny,
}

/// What a verdict rests on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DecisionBasis {
    /// A flag or setting denies the call.
    Forbidden,
    /// An `ask` rule, T4, or a change to a client's settings. An answer holds for this call only.
    Caution,
    /// A path is outside the roots or holds secrets, or a host is private.
    Outside,
    /// An effect is not open, and nothing else allows the call.
    Closed,
    /// An `allow` rule or an earlier approval covers the call.
    Rule,
    /// Its effects are open, or its tier is low enough.
    Open,
}

/// A verdict with its reason, which also names the flag or setting that would change it.
#[derive(Debug, Clone)]
pub struct Decision {
    /// The verdict.
    pub verdict: Verdict,
    /// What it rests on.
    pub basis: DecisionBasis,
    /// Why.
    pub reason: String,
}

impl Decision {
    /// The verdict follows from the basis.
    pub fn new(basis: DecisionBasis, reason: impl Into<String>) -> Self {
        let verdict = match basis {
            DecisionBasis::Forbidden => Verdict::Deny,
            DecisionBasis::Caution | DecisionBasis::Outside | DecisionBasis::Closed => Verdict::Ask,
            DecisionBasis::Rule | DecisionBasis::Open => Verdict::Allow,
        };
        Self { verdict, basis, reason: reason.into() }
    }
}
