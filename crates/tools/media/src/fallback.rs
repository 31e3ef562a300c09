//! Asking the next provider when one cannot serve.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use toolrack_api::{Context, ErrorCode, Output, Result, clip};

use crate::providers::ChosenProvider;

/// How much is quoted of the failures that led to a fallback.
const MAX_FAILURE_BYTES: usize = 300;

/// The result of a tool that has several providers.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum WithFallback<T> {
    /// From the provider that was chosen.
    Chosen(T),
    /// From a later one.
    Fallback(ForwardedReply),
}

/// The reply to another call of the same tool.
#[derive(Serialize, JsonSchema)]
#[serde(transparent)]
pub(crate) struct ForwardedReply {
    /// As the gate gave it, which adds keys to a result that it cuts.
    data: Value,
    #[serde(skip)]
    text: String,
}

impl<T: Output> Output for WithFallback<T> {
    fn text(&self) -> String {
        match self {
            Self::Chosen(output) => output.text(),
            Self::Fallback(reply) => reply.text.clone(),
        }
    }
}

impl<P> ChosenProvider<P> {
    /// If `outcome` says that this provider could not serve, asks its fallbacks. Each is a call of its own to `tool`,
    /// which the gate judges.
    pub async fn or_fall_back<T>(
        &self,
        outcome: Result<T>,
        tool: &str,
        args: &impl Serialize,
        cx: &Context,
    ) -> Result<WithFallback<T>> {
        let error = match outcome {
            Ok(output) => return Ok(WithFallback::Chosen(output)),
            Err(error) => error,
        };
        if !matches!(error.code, ErrorCode::Unavailable | ErrorCode::Timeout) {
            return Err(error);
        }

        let mut failure = error.within(&self.name);
        let mut args = json!(args);
        for name in &self.fallbacks {
            args["provider"] = json!(name);
            match cx.call(tool, args.clone()).await {
                Ok(reply) => {
                    let failures = clip(&failure.message, MAX_FAILURE_BYTES);
                    let text = format!("{}\n[by {name}, after {failures}]", reply.text);
                    return Ok(WithFallback::Fallback(ForwardedReply { data: reply.data, text }));
                }
                Err(error) => {
                    failure.message.push_str("; ");
                    failure.message.push_str(&error.message);
                }
            }
        }
        Err(failure)
    }
}
