//! `list_tools`: the tools that can be called now, by group or by what they do.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use toolrack_api::{
    Context, Declaration, Definition, Expectation, Output, Plan, Result, SelfTest, Tool, ToolInfo, clip,
};
use toolrack_ranking::{Description, rank};

const MAX_FOUND: usize = 10;
/// In the list of everything, a larger group is only counted.
const MAX_SPELT_OUT: usize = 40;

pub(super) struct ListTools;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// Only this group
    category: Option<String>,
    /// What you want to do
    query: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Row {
    name: String,
    group: String,
    description: String,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Tools {
    /// The usable tools that match, the best first
    tools: Vec<Row>,
    #[serde(skip)]
    notes: Vec<String>,
    #[serde(skip)]
    is_overview: bool,
}

impl Output for Tools {
    fn text(&self) -> String {
        let mut lines = Vec::new();
        for rows in self.tools.chunk_by(|a, b| a.group == b.group) {
            if self.is_overview && rows.len() > MAX_SPELT_OUT {
                lines.push(format!("{} has {} tools; give a query, or this category", rows[0].group, rows.len()));
                continue;
            }
            for Row { name, group, description } in rows {
                let first_sentence = description.split_inclusive(". ").next().unwrap_or_default();
                lines.push(format!("{name} ({group}): {}", clip(first_sentence.trim(), 200)));
            }
        }
        lines.extend_from_slice(&self.notes);
        lines.join("\n")
    }
}

/// A server's name alone also finds its group, `mcp__NAME`.
fn is_in_category(tool: &Definition, category: Option<&str>) -> bool {
    let Some(category) = category.map(str::trim) else { return true };
    tool.is_in(category) || tool.group().ends_with(&format!("__{category}"))
}

fn describe(info: &ToolInfo) -> Description {
    let tool = &info.definition;
    // A server's name is in the name of each of its tools, and counts once, as their group.
    let own_name = tool.name().strip_prefix(&format!("{}__", tool.group())).unwrap_or(tool.name());
    let group = tool.group().rsplit("__").next().unwrap_or_default();
    Description {
        name: own_name.into(),
        keywords: format!("{} {}", tool.aliases().join(" "), tool.keywords()),
        text: format!("{} ({group})", tool.description()),
    }
}

async fn best_first(candidates: Vec<ToolInfo>, query: &str, cx: &Context) -> Vec<ToolInfo> {
    let descriptions: Vec<Description> = candidates.iter().map(describe).collect();
    let similarities = cx.similarities(query, descriptions.iter().map(Description::in_prose).collect()).await;
    let mut ranked = rank(candidates, &descriptions, query, similarities.as_deref());
    ranked.sort_by_key(|info| info.name != query.trim());
    ranked
}

fn nothing_found(category: Option<&str>, query: Option<&str>, cx: &Context) -> String {
    let mut filters = String::new();
    for (name, value) in [("category", category), ("query", query)] {
        if let Some(value) = value {
            filters += &format!(" {name} {:?}", clip(value, 80));
        }
    }
    format!("No usable tool matches{filters}. The groups are {}.", cx.view().groups().join(", "))
}

impl Tool for ListTools {
    type Args = Args;
    type Prepared = Args;
    type Output = Tools;

    fn declaration(&self) -> Declaration {
        super::declare("list_tools", "Find more tools than those listed, best match first. Use them through call_tool.")
            .returns::<Tools>()
            .keywords("discover available")
            .self_test(|| {
                SelfTest::new(json!({ "category": "meta", "query": "arguments" }), Expectation::Says("get_tool_schema"))
            })
    }

    async fn plan(&self, args: Args, _: &Context) -> Result<Plan<Args>> {
        Ok(Plan::new(args))
    }

    async fn run(&self, args: Args, cx: &Context) -> Result<Tools> {
        let category = args.category.as_deref().filter(|text| !text.trim().is_empty());
        let query = args.query.as_deref().filter(|text| !text.trim().is_empty());
        let session = cx.session();
        let mut notes = session.discover_where(|stand_in| is_in_category(stand_in, category)).await;

        let mut candidates = session.inventory();
        candidates.retain(|info| is_in_category(&info.definition, category));
        notes.extend(candidates.iter().filter_map(|info| info.definition.fault()).take(MAX_FOUND).map(String::from));
        candidates.retain(|info| info.definition.fault().is_none());
        if let Some(query) = query {
            candidates = best_first(candidates, query, cx).await;
            if let Some(ToolInfo { name, reason: Some(reason), .. }) = candidates.first() {
                notes.push(format!("{name} would fit, but {reason}."));
            }
        }

        let most = if query.is_some() { MAX_FOUND } else { usize::MAX };
        let usable = candidates.into_iter().filter(|info| info.enabled).take(most);
        let tools: Vec<Row> =
            usable.map(|info| Row { name: info.name, group: info.group, description: info.description }).collect();
        if tools.is_empty() {
            notes.push(nothing_found(category, query, cx));
        }
        Ok(Tools { tools, notes, is_overview: category.is_none() && query.is_none() })
    }
}
