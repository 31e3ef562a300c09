//! Serves the file tools and two tools of your own over MCP on stdio.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolrack::{Context, Declaration, Effect, McpServer, Output, Plan, Result, Tier, Tool, Toolrack, json, tool_fn};

/// A typed tool. It reaches the file through `read`, so the roots and deny lists apply to it.
struct WordCount;

#[derive(Deserialize, JsonSchema)]
struct CountArgs {
    /// The text file to count
    path: String,
}

#[derive(Serialize)]
struct Count {
    words: usize,
}

impl Output for Count {
    fn text(&self) -> String {
        format!("{} words", self.words)
    }
}

impl Tool for WordCount {
    type Args = CountArgs;
    type Prepared = String;
    type Output = Count;

    fn declaration(&self) -> Declaration {
        Declaration::new("word_count", "Count the words of a text file.").effect(Effect::Read, Tier::T0)
    }

    async fn plan(&self, args: CountArgs, cx: &Context) -> Result<Plan<String>> {
        let place = cx.resolve(&args.path)?;
        Ok(Plan::new(args.path).reads([place]))
    }

    async fn run(&self, path: String, cx: &Context) -> Result<Count> {
        let (mut words, mut next) = (0, Some(1));
        while let Some(line) = next {
            cx.progress(&format!("counting from line {line}"));
            let page = cx.call("read", json!({ "path": path, "start_line": line })).await?;
            words += page.data["content"].as_str().unwrap_or_default().split_whitespace().count();
            next = page.data["next_line"].as_u64();
        }
        Ok(Count { words })
    }
}

#[derive(Deserialize, JsonSchema)]
struct SumArgs {
    /// The numbers to add
    numbers: Vec<f64>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let sum = Declaration::new("sum", "Add numbers.").effect(Effect::Internal, Tier::T0);
    let sum = tool_fn(sum, |args: SumArgs, _| async move { Ok(json!({ "sum": args.numbers.iter().sum::<f64>() })) });
    let rack =
        Toolrack::builder().workspace(".").with_files().register("text", WordCount).register("maths", sum).build()?;
    McpServer::new(rack.session()).serve_stdio().await
}
