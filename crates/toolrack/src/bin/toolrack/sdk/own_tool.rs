//! A function of the program, as a tool behind the gate.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use toolrack::{Context, Declaration, Effect, Image, Output, Plan, Result, Tier, Tool, error};

use super::messages::{ToProgram, ToolDescription};
use super::program::Program;

pub struct OwnTool {
    pub description: ToolDescription,
    pub program: Arc<Program>,
}

/// What the function returned.
#[derive(Serialize)]
pub struct Returned {
    #[serde(flatten)]
    data: Map<String, Value>,
    #[serde(skip)]
    text: String,
    #[serde(skip)]
    images: Vec<Image>,
}

impl Output for Returned {
    fn text(&self) -> String {
        self.text.clone()
    }

    fn images(&self) -> Vec<Image> {
        self.images.clone()
    }
}

/// The program's answer to `Run`.
#[derive(Deserialize)]
struct Answer {
    value: Value,
    /// Each in base64.
    images: Vec<String>,
}

fn usual_tier(effect: Effect) -> Tier {
    match effect {
        Effect::Read => Tier::T0,
        Effect::Internal => Tier::T1,
        Effect::Process => Tier::T3,
        _ => Tier::T2,
    }
}

impl Tool for OwnTool {
    type Args = Map<String, Value>;
    type Prepared = Map<String, Value>;
    type Output = Returned;

    fn declaration(&self) -> Declaration {
        let ToolDescription { name, description, input_schema, effect, tier, timeout } = self.description.clone();
        let declaration =
            Declaration::new(name, description).schema(input_schema).effect(effect, tier.unwrap_or(usual_tier(effect)));
        match timeout.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()) {
            Some(timeout) => declaration.timeout(timeout),
            None => declaration,
        }
    }

    async fn plan(&self, args: Self::Args, _: &Context) -> Result<Plan<Self::Prepared>> {
        Ok(Plan::new(args))
    }

    async fn run(&self, args: Self::Prepared, _: &Context) -> Result<Returned> {
        let tool = &self.description.name;
        let answer = self.program.request(|request| ToProgram::Run { request, tool, arguments: args.into() }).await?;
        let answer = Answer::deserialize(answer).map_err(|cause| error!(Failed, "the answer of {tool}: {cause}"))?;

        let mut images = Vec::new();
        for encoded in answer.images {
            let image = BASE64_STANDARD.decode(encoded).ok().and_then(|bytes| Image::of(&bytes));
            images.push(image.ok_or_else(|| error!(Failed, "{tool} gave no PNG, JPEG, GIF or WebP of up to 3 MiB"))?);
        }
        let text = if answer.value.is_null() { "Done.".into() } else { answer.value.text() };
        let data = match answer.value {
            Value::Object(data) => data,
            other => Map::from_iter([("value".into(), other)]),
        };
        Ok(Returned { data, text, images })
    }
}
