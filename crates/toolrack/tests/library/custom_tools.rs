//! An embedder's own tools are gated, coerced, bounded and exported like the built-in ones.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use toolrack::{
    Answer, Approval, Call, Context, Declaration, Effect, Error, ErrorCode, SandboxMode, SchemaFormat, Session, Tier,
    Tool, Value, Verdict, json, tool_fn,
};

use crate::Scratch;

#[derive(Deserialize, JsonSchema)]
struct Nothing {}

fn harmless(name: &str) -> Declaration {
    Declaration::new(name, "For a test.").effect(Effect::Internal, Tier::T0)
}

fn constant(declaration: Declaration, value: Value) -> impl Tool {
    tool_fn(declaration, move |_: Nothing, _| std::future::ready(Ok(value.clone())))
}

async fn code(session: &Session, tool: &str, args: Value) -> ErrorCode {
    session.call(tool, args).await.unwrap_err().code
}

#[tokio::test]
async fn a_tool_is_external_unless_it_says_otherwise_and_can_be_disabled() {
    let scratch = Scratch::new();
    let settings = scratch.0.path().join("settings.toml");
    std::fs::write(&settings, "").unwrap();
    let builder = || {
        scratch
            .builder()
            .settings_file(&settings)
            .register("weather", constant(Declaration::new("forecast", "Rain?"), json!("dry")))
    };

    let closed = builder().build().unwrap().session();
    let explained = closed.explain("forecast", json!({})).await;
    assert_eq!(
        (explained.verdict, explained.tier, explained.effects),
        (Verdict::Ask, Some(Tier::T1), vec![Effect::External])
    );
    assert!(closed.call("forecast", json!({})).await.unwrap_err().message.contains("--allow-external"));

    let open = builder().allow(Effect::External).build().unwrap().session();
    assert_eq!(open.call("call_tool", json!({ "name": "forecast" })).await.unwrap().text, "dry");
    assert!(open.tools().iter().any(|tool| tool.name() == "forecast"));
    std::fs::write(&settings, "[tools.forecast]\nenabled = false").unwrap();
    assert_eq!(code(&open, "forecast", json!({})).await, ErrorCode::Denied);
    assert!(open.tools().iter().all(|tool| tool.name() != "forecast"));
}

#[test]
fn taken_and_malformed_names_are_refused() {
    let scratch = Scratch::new();
    let builds = |name: &str| {
        let tool = constant(harmless(name), json!({}));
        scratch.builder().with_files().register("mine", tool).build().is_ok()
    };
    assert!(builds("free_name"));
    for name in ["read", "read_file", "call_tool", "has space", ""] {
        assert!(!builds(name), "{name}");
    }
}

#[tokio::test]
async fn the_users_settings_do_not_open_an_embedders_gate() {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.0.path().join("home")).unwrap();
    std::fs::write(scratch.0.path().join("home/config.toml"), "[security]\nopen = ['write']").unwrap();
    let args = json!({ "path": "f", "content": "" });
    assert_eq!(
        code(&scratch.builder().with_files().build().unwrap().session(), "write", args.clone()).await,
        ErrorCode::Denied
    );
    assert!(
        scratch.builder().with_files().user_settings().build().unwrap().session().call("write", args).await.is_ok()
    );
}

#[tokio::test]
async fn a_panic_is_an_error_and_the_session_goes_on() {
    let crash = tool_fn(harmless("crash"), |_: Nothing, _| async { if true { panic!("boom") } else { Ok(json!({})) } });
    let scratch = Scratch::new();
    let session = scratch.builder().register("mine", crash).build().unwrap().session();
    let error = session.call("crash", json!({})).await.unwrap_err();
    assert!(error.code == ErrorCode::Failed && error.message.contains("boom"), "{error}");
    assert!(session.call("list_tools", json!({})).await.is_ok());
}

#[tokio::test]
async fn a_timeout_a_dropped_call_and_an_ended_session_each_stop_the_tool() {
    let (started, mut starts) = mpsc::unbounded_channel();
    let stall = |name, timeout| {
        let started = started.clone();
        tool_fn(harmless(name).timeout(timeout), move |_: Nothing, _| {
            let (alive, dropped) = tokio::sync::oneshot::channel::<()>();
            started.send(dropped).unwrap();
            async move {
                let _alive = alive;
                std::future::pending::<Result<Value, Error>>().await
            }
        })
    };
    let scratch = Scratch::new();
    let builder = scratch.builder().register("mine", stall("brief", Duration::from_millis(20)));
    let session = builder.register("mine", stall("patient", Duration::from_secs(600))).build().unwrap().session();

    assert_eq!(code(&session, "brief", json!({})).await, ErrorCode::Timeout);
    assert!(starts.recv().await.unwrap().await.is_err());

    let dropped = tokio::select! { _ = session.call("patient", json!({})) => panic!("it ended"), dropped = starts.recv() => dropped };
    assert!(dropped.unwrap().await.is_err());

    let end = async {
        starts.recv().await.unwrap();
        session.end();
    };
    assert_eq!(tokio::join!(code(&session, "patient", json!({})), end).0, ErrorCode::Cancelled);
}

#[tokio::test]
async fn a_nested_call_has_no_more_rights_and_cannot_recurse_for_ever() {
    let relay = |name, target: &'static str, args: Value| {
        tool_fn(harmless(name), move |_: Nothing, cx: Context| {
            let args = args.clone();
            async move {
                cx.progress("relaying");
                cx.call(target, args).await.map(|reply| reply.data)
            }
        })
    };
    let scratch = Scratch::new();
    let builder = scratch.builder().with_files().register("mine", relay("again", "again", json!({})));
    let session = builder
        .register("mine", relay("sneak", "write", json!({ "path": "f", "content": "" })))
        .build()
        .unwrap()
        .session();
    assert_eq!(code(&session, "again", json!({})).await, ErrorCode::TooLarge);

    let heard = Arc::new(Mutex::new(String::new()));
    let listener = heard.clone();
    let call = Call::new("sneak", json!({})).on_progress(move |message| listener.lock().unwrap().push_str(message));
    assert_eq!(session.run(call).await.unwrap_err().code, ErrorCode::Denied);
    assert_eq!(*heard.lock().unwrap(), "relaying");
}

#[tokio::test]
async fn a_flood_is_cut_and_the_rest_can_be_read() {
    let text: String = (0..200_000).map(|number| format!("línea {number}\n")).collect();
    let scratch = Scratch::new();
    let builder = scratch.builder().with_files().register("mine", constant(harmless("prose"), text[..100_000].into()));
    let session = builder
        .register("mine", constant(harmless("bulk"), json!({ "big": text, "small": 1 })))
        .build()
        .unwrap()
        .session();

    let prose = session.call("prose", json!({})).await.unwrap();
    assert!(prose.text.len() <= 30_000 && prose.text.starts_with("línea 0\n"));
    let found =
        session.call("grep", json!({ "pattern": "línea 4000$", "path": prose.data["output_path"] })).await.unwrap();
    assert_eq!(found.data["matches"][0]["line"], 4001);

    let bulk = session.call("bulk", json!({})).await.unwrap();
    assert!(bulk.text.len() <= 30_000 && bulk.data.to_string().len() <= 1 << 20);
    assert_eq!((&bulk.data["small"], &bulk.data["truncated"]), (&json!(1), &json!(true)));
    let saved: Value =
        serde_json::from_slice(&std::fs::read(bulk.data["output_path"].as_str().unwrap()).unwrap()).unwrap();
    assert_eq!(saved["big"], text);
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Unit {
    /// A documented variant makes schemars write `oneOf`.
    Celsius,
    DegreesKelvin,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Spot {
    City { name: String },
    Point { latitude: f64 },
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Rich {
    day_count: u8,
    unit: Option<Unit>,
    spots: Option<Vec<Spot>>,
    headers: Option<BTreeMap<String, String>>,
    note: Option<String>,
    extra: Option<Value>,
    next: Option<Box<Rich>>,
}

fn echo(scratch: &Scratch) -> Session {
    let echo = tool_fn(harmless("echo"), |rich: Rich, _| async move { Ok(json!(rich)) });
    scratch.builder().register("mine", echo).only(["echo"]).build().unwrap().session()
}

#[tokio::test]
async fn arguments_are_coerced_when_nothing_is_lost() {
    let scratch = Scratch::new();
    let session = echo(&scratch);
    let sent = json!({
        "dayCount": "3.0", "unit": "DegreesKelvin", "spots": { "kind": "point", "latitude": "1.5" },
        "headers": r#"{"a": 1}"#, "note": "[1]", "extra": "[1]", "next": null,
    });
    let wanted = json!({
        "day_count": 3, "unit": "degrees_kelvin", "spots": [{ "kind": "point", "latitude": 1.5 }],
        "headers": { "a": "1" }, "note": "[1]", "extra": [1], "next": null,
    });
    assert_eq!(session.call("echo", sent).await.unwrap().data, wanted);

    for (sent, named) in [
        (json!({ "day_count": 1.5 }), "whole number"),
        (json!({ "day_count": 300 }), "day_count"),
        (json!({ "day_count": 1, "dayCount": 2 }), "twice"),
        (json!({ "day_count": 1, "unit": "f" }), "degrees_kelvin"),
        (json!({ "day_count": 1, "spots": [{ "kind": "city", "nme": "x" }] }), "spots[0].nme. Did you mean name?"),
        (json!([1]), "JSON object"),
    ] {
        let error = session.call("echo", sent).await.unwrap_err();
        assert!(error.code == ErrorCode::InvalidArguments && error.message.contains(named), "{error}");
    }
    let deep = (0..200).fold(json!(1), |inner, _| json!([inner]));
    assert_eq!(code(&session, "echo", json!({ "day_count": 1, "extra": deep })).await, ErrorCode::TooLarge);
}

#[test]
fn rich_types_export_as_portable_schemas() {
    let scratch = Scratch::new();
    let tool = &echo(&scratch).tools()[0];
    let schema = tool.input_schema();
    for refused in ["$ref", "oneOf", "anyOf", "const", "format", "null", "additionalProperties"] {
        assert!(!schema.to_string().contains(refused), "{refused} in {schema}");
    }
    assert_eq!(schema["properties"]["spots"]["items"]["properties"]["kind"]["enum"], json!(["city", "point"]));
    assert_eq!(schema["properties"]["spots"]["items"]["required"], json!(["kind"]));

    let strict = &tool.to_json(SchemaFormat::OpenAiStrict)["function"]["parameters"];
    assert_eq!((strict["required"].as_array().unwrap().len(), &strict["additionalProperties"]), (7, &json!(false)));
    assert_eq!(strict["properties"]["headers"]["type"], json!(["string", "null"]));
    assert!(strict["properties"]["unit"]["enum"].as_array().unwrap().contains(&Value::Null));
    assert_eq!(tool.to_json(SchemaFormat::Gemini)["parameters"]["properties"]["headers"]["type"], "string");
}

#[tokio::test]
async fn an_approver_is_asked_about_custom_tools_and_their_nested_calls() {
    let asked = Arc::new(Mutex::new(Vec::new()));
    let seen = asked.clone();
    let approver = move |approval: Approval| {
        seen.lock().unwrap().push((approval.tool, approval.details));
        async { Answer::Session }
    };
    let note =
        tool_fn(Declaration::new("note", "Writes a note."), |args: BTreeMap<String, String>, cx: Context| async move {
            cx.call("write", json!({ "path": "note", "content": args["text"] })).await.map(|reply| reply.data)
        });
    let scratch = Scratch::new();
    let rack = scratch.builder().with_files().register("mine", note).approver(approver).build().unwrap();
    let (first, second) = (rack.session(), rack.session());
    for (session, questions) in [(&first, 2), (&first, 2), (&second, 4)] {
        session.call("note", json!({ "text": "hello" })).await.unwrap();
        assert_eq!(asked.lock().unwrap().len(), questions);
    }
    let asked = asked.lock().unwrap();
    assert!(asked[0].0 == "note" && asked[0].1.contains("hello") && asked[1].1.contains("+hello"), "{asked:?}");
}

#[tokio::test]
async fn a_tool_may_require_the_sandbox() {
    let scratch = Scratch::new();
    let session = |mode| {
        scratch
            .builder()
            .sandbox(mode)
            .register("mine", constant(harmless("t").requires_sandbox(), json!({})))
            .build()
            .unwrap()
            .session()
    };
    assert!(session(SandboxMode::Auto).call("t", json!({})).await.is_ok());
    assert_eq!(code(&session(SandboxMode::Off), "t", json!({})).await, ErrorCode::Unavailable);
}
