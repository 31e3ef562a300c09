//! The snippets and names of released docs. `bin` has the released example programs.
//!
//! Add to this crate when the docs gain an example. Change a line only together with an upgrade step in `CHANGELOG.md`.

use schemars::JsonSchema;
use serde::Deserialize;
use toolrack::{
    Agent, Answer, Approval, Builder, Context, Declaration, Effect, McpServer, Plan, Result, SandboxMode, SchemaFormat,
    Tier, Tool, Toolrack, json, tool_fn,
};

pub async fn readme() -> Result<()> {
    let rack = Toolrack::builder().workspace(".").allow(Effect::Write).with_files().build()?;
    let found = rack.session().call("grep", json!({"pattern": "TODO"})).await?;
    println!("{}", found.text);
    Ok(())
}

pub async fn calling_tools() -> Result<usize> {
    let rack = Toolrack::builder().workspace(".").allow(Effect::Write).with_files().build()?;
    let session = rack.session();
    let definitions: Vec<_> = session.tools().iter().map(|tool| tool.to_json(SchemaFormat::OpenAi)).collect();
    match session.call("read", json!({"path": "README.md"})).await {
        Ok(reply) => println!("{}", reply.text), // reply.data is for programs
        Err(error) => println!("{error}"),       // also meant for the model
    }
    Ok(definitions.len())
}

pub async fn running_an_agent() -> Result<toolrack::Report> {
    let rack = Toolrack::builder().with_files().with_agents().model("anthropic/MODEL").build()?;
    let report = Agent::new(rack.session())?.run("What does this project do?").await;
    Ok(report)
}

#[derive(Deserialize, JsonSchema)]
pub struct SumArgs {
    numbers: Vec<f64>,
}

pub fn adding_a_tool(builder: Builder) -> Builder {
    let sum = Declaration::new("sum", "Add numbers.").effect(Effect::Internal, Tier::T0);
    let sum = tool_fn(sum, |args: SumArgs, _| async move { Ok(json!({ "sum": args.numbers.iter().sum::<f64>() })) });
    builder.register("maths", sum)
}

pub struct Previewed;

impl Tool for Previewed {
    type Args = SumArgs;
    type Prepared = usize;
    type Output = String;

    fn declaration(&self) -> Declaration {
        Declaration::new("previewed", "Has every method of a tool.")
    }

    async fn plan(&self, args: SumArgs, cx: &Context) -> Result<Plan<usize>> {
        Ok(Plan::new(args.numbers.len()).writes([cx.resolve("sum.txt")?]))
    }

    fn preview(&self, count: &usize, _: &Context) -> Result<Option<String>> {
        Ok(Some(format!("{count} numbers")))
    }

    async fn run(&self, count: usize, cx: &Context) -> Result<String> {
        Ok(cx.call("write", json!({ "path": "sum.txt", "content": count.to_string() })).await?.text)
    }
}

/// The names that the docs give in their sentences and tables.
pub async fn named_in_prose() -> Result<()> {
    let rack = Toolrack::builder()
        .with_files()
        .with_shell()
        .with_web()
        .with_browser()
        .with_desktop()
        .with_media()
        .with_memory()
        .with_skills()
        .with_script()
        .with_chat()
        .with_extensions()
        .with_agents()
        .with_console()
        .no_index()
        .sandbox(SandboxMode::Auto)
        .settings_file("settings.toml")
        .user_settings()
        .approver(|_: Approval| async { Answer::Once })
        .asker(|_| std::future::pending())
        .build()?;
    let session = rack.session_in("research");
    for fault in session.discover().await {
        println!("{fault}");
    }
    for tool in session.inventory() {
        println!("{} {}", tool.name, tool.enabled);
    }
    rack.http_server().bind("127.0.0.1:0").await?.serve(async {}).await?;
    McpServer::new(session).serve_stdio().await
}
