//! Serves the file tools and two tools of your own over MCP on stdio.
//!
//! ```sh
//! cargo run --example custom_tool
//! ```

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
        let mut words = 0;

        // `read` gives a long file in pages, and each says where the next one starts.
        let mut next_line = Some(1);
        while let Some(line) = next_line {
            cx.progress(&format!("counting from line {line}"));
            let page = cx.call("read", json!({ "path": path, "start_line": line })).await?;

            let content = page.data["content"].as_str().unwrap_or_default();
            words += content.split_whitespace().count();
            next_line = page.data["next_line"].as_u64();
        }
        Ok(Count { words })
    }
}

#[derive(Deserialize, JsonSchema)]
struct SumArgs {
    /// The numbers to add
    numbers: Vec<f64>,
}

/// A tool that touches nothing needs no plan, so a closure is enough.
fn sum_tool() -> impl Tool {
    let declaration = Declaration::new("sum", "Add numbers.").effect(Effect::Internal, Tier::T0);
    tool_fn(declaration, |args: SumArgs, _cx| async move {
        let sum: f64 = args.numbers.iter().sum();
        Ok(json!({ "sum": sum }))
    })
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let toolrack = Toolrack::builder()
        .workspace(".")
        .with_files()
        .register("text", WordCount)
        .register("maths", sum_tool())
        .build()?;
    McpServer::new(toolrack.session()).serve_stdio().await
}
