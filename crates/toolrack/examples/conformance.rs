//! Serves the tools that the official MCP conformance suite asks for, over HTTP. It prints its address.
//!
//! ```sh
//! TOOLRACK_TOKEN=example-token cargo run --example conformance
//! ```

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;
use toolrack::{
    Context, Declaration, Effect, Image, Output, Result, Tier, Tool, Toolrack, Value, error, json, tool_fn,
};

const GROUP: &str = "test";

/// The suite's tools that ask the user one question.
const ASKING_TOOLS: [&str; 5] = [
    "test_elicitation",
    "test_streaming_elicitation",
    "test_input_required_result_elicitation",
    "test_input_required_result_request_state",
    "test_input_required_result_tampered_state",
];

const PROGRESS_PAUSE: Duration = Duration::from_millis(50);

/// A PNG of one red pixel.
const PIXEL: &[u8] = b"\x89PNG\r\n\x1a\n\
    \0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x02\0\0\0\x90wS\xde\
    \0\0\0\x0cIDATx\x9cc\xf8\xcf\xc0\0\0\x03\x01\x01\0\xc9\xfe\x92\xef\
    \0\0\0\0IEND\xaeB`\x82";

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let mut builder = Toolrack::builder()
        .with_agents()
        .register(GROUP, fixture("test_simple_text", simple_text))
        .register(GROUP, fixture("test_image_content", picture))
        .register(GROUP, fixture("test_error_handling", fail))
        .register(GROUP, fixture("test_tool_with_progress", report_progress))
        .register(GROUP, fixture("test_logging_tool", report_progress))
        .register(GROUP, fixture("test_input_required_result_multi_round", ask_twice));
    for name in ASKING_TOOLS {
        builder = builder.register(GROUP, fixture(name, ask));
    }

    let listening = builder.build()?.http_server().bind("127.0.0.1:0").await?;
    println!("{}", listening.address());
    listening.serve(std::future::pending()).await
}

/// A tool that takes any arguments, and ignores them.
fn fixture<O, F>(name: &str, run: fn(Context) -> F) -> impl Tool
where
    O: Output,
    F: Future<Output = Result<O>> + Send + 'static,
{
    let declaration = Declaration::new(name, "A fixture of the conformance suite.").effect(Effect::Internal, Tier::T0);
    tool_fn(declaration, move |_args: BTreeMap<String, Value>, cx| run(cx))
}

async fn simple_text(_cx: Context) -> Result<Value> {
    Ok(json!("This is a simple text response for testing."))
}

#[derive(Serialize)]
struct Picture;

impl Output for Picture {
    fn images(&self) -> Vec<Image> {
        Image::of(PIXEL).into_iter().collect()
    }
}

async fn picture(_cx: Context) -> Result<Picture> {
    Ok(Picture)
}

async fn fail(_cx: Context) -> Result<Value> {
    Err(error!(Failed, "This tool intentionally returns an error for testing"))
}

async fn report_progress(cx: Context) -> Result<String> {
    for step in ["started", "half way", "done"] {
        cx.progress(step);
        tokio::time::sleep(PROGRESS_PAUSE).await;
    }
    Ok("Finished.".into())
}

async fn ask(cx: Context) -> Result<Value> {
    let question = json!({ "question": "What is your name?", "header": "user_name" });
    let reply = cx.call("ask_user", json!({ "questions": [question] })).await?;
    Ok(reply.data)
}

/// It asks the second question even if the first has failed.
async fn ask_twice(cx: Context) -> Result<Value> {
    let first = ask(cx.clone()).await;
    let second = ask(cx).await;
    first.and(second)
}
