//! `list_tools`: the tools that can be called now, by group or by what they do.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::ranking;
use crate::{Context, Declaration, Output, Plan, Probe, Proof, Result, Tool, clip};

const MAX_FOUND: usize = 10;

pub(super) struct ListTools;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// Only this group
    category: Option<String>,
    /// What you want to do
    query: Option<String>,
}

#[derive(Serialize)]
struct Row {
    name: String,
    group: String,
    description: String,
}

#[derive(Serialize)]
pub(super) struct Tools {
    tools: Vec<Row>,
    #[serde(skip)]
    notes: Vec<String>,
}

impl Output for Tools {
    fn text(&self) -> String {
        let line = |Row { name, group, description }: &Row| {
            format!(
                "{name} ({group}): {}",
                clip(description.split_inclusive(". ").next().unwrap_or_default().trim(), 200)
            )
        };
        self.tools.iter().map(line).chain(self.notes.iter().cloned()).collect::<Vec<_>>().join("\n")
    }
}

impl Tool for ListTools {
    type Args = Args;
    type Prepared = Args;
    type Output = Tools;

    fn declaration(&self) -> Declaration {
        super::declare("list_tools", "Find more tools than those listed, best match first. Use them through call_tool.")
            .keywords("discover available")
            .probe(|| Probe::new(json!({ "query": "arguments of a tool" }), Proof::Says("get_tool_schema")))
    }

    async fn plan(&self, args: Args, _: &Context) -> Result<Plan<Args>> {
        Ok(Plan::new(args))
    }

    async fn run(&self, Args { category, query }: Args, cx: &Context) -> Result<Tools> {
        let registry = &cx.session.rack.registry;
        let (category, query) = [category, query].map(|text| text.filter(|text| !text.trim().is_empty())).into();
        let in_group = |group: &str| category.as_ref().is_none_or(|wanted| wanted.trim().eq_ignore_ascii_case(group));
        let mut entries: Vec<_> = registry.entries.iter().filter(|entry| in_group(&entry.group)).collect();
        if let Some(query) = &query {
            entries = ranking::rank(entries, query);
        }
        let (mut tools, mut notes) = (Vec::new(), Vec::new());
        for (rank, entry) in entries.into_iter().enumerate() {
            match cx.session.unusable(&cx.settings, entry) {
                None if query.is_some() && tools.len() == MAX_FOUND => break,
                None => tools.push(Row {
                    name: entry.name().into(),
                    group: entry.group.clone(),
                    description: entry.declaration.description.clone(),
                }),
                Some(reason) if query.is_some() && rank == 0 => {
                    notes.push(format!("{} would fit, but {reason}.", entry.name()))
                }
                Some(_) => {}
            }
        }
        if tools.is_empty() {
            let filters = [("category", category), ("query", query)]
                .map(|(name, value)| Some(format!(" {name} {:?}", clip(&value?, 80))));
            let filters: String = filters.into_iter().flatten().collect();
            notes.push(format!("No usable tool matches{filters}. The groups are {}.", registry.groups().join(", ")));
        }
        Ok(Tools { tools, notes })
    }
}
