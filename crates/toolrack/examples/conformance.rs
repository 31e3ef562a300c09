//! Serves the tools that the official MCP conformance suite asks for, over HTTP. It prints its address.
//!
//! ```sh
//! TOOLRACK_TOKEN=example-token cargo run --example conformance
//! ```

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;
use toolrack::{
    Context, Declaration, Effect, Error, ErrorCode, Image, Output, Result, Tier, Tool, Toolrack, Value, json, tool_fn,
};

/// A PNG of one red pixel.
const PIXEL: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x02\0\0\0\x90wS\xde\0\0\0\x0cIDATx\x9cc\xf8\xcf\xc0\0\0\x03\x01\x01\0\xc9\xfe\x92\xef\0\0\0\0IEND\xaeB`\x82";

#[derive(Serialize)]
struct Picture;

impl Output for Picture {
    fn images(&self) -> Vec<Image> {
        Image::of(PIXEL).into_iter().collect()
    }
}

fn fixture<O: Output, R: Future<Output = Result<O>> + Send + 'static>(name: &str, run: fn(Context) -> R) -> impl Tool {
    let declaration = Declaration::new(name, "A fixture of the conformance suite.").effect(Effect::Internal, Tier::T0);
    tool_fn(declaration, move |_: BTreeMap<String, Value>, cx| run(cx))
}

async fn ask(cx: Context) -> Result<Value> {
    Ok(cx
        .call("ask_user", json!({ "questions": [{ "question": "What is your name?", "header": "user_name" }] }))
        .await?
        .data)
}

async fn report_progress(cx: Context) -> Result<String> {
    for step in ["started", "half way", "done"] {
        cx.progress(step);
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok("Finished.".into())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let failure = |_| async {
        Err::<Value, _>(Error::new(ErrorCode::Failed, "This tool intentionally returns an error for testing"))
    };
    let mut builder = Toolrack::builder()
        .with_agents()
        .register(
            "test",
            fixture("test_simple_text", |_| async { Ok(json!("This is a simple text response for testing.")) }),
        )
        .register("test", fixture("test_image_content", |_| async { Ok(Picture) }))
        .register("test", fixture("test_error_handling", failure))
        .register("test", fixture("test_tool_with_progress", report_progress))
        .register("test", fixture("test_logging_tool", report_progress))
        .register(
            "test",
            fixture("test_input_required_result_multi_round", |cx| async { ask(cx.clone()).await.and(ask(cx).await) }),
        );
    for name in ["test_elicitation", "test_streaming_elicitation"] {
        builder = builder.register("test", fixture(name, ask));
    }
    for name in ["elicitation", "request_state", "tampered_state"] {
        builder = builder.register("test", fixture(&format!("test_input_required_result_{name}"), ask));
    }
    let listening = builder.build()?.http_server().bind("127.0.0.1:0").await?;
    println!("{}", listening.address());
    listening.serve(std::future::pending()).await
}
