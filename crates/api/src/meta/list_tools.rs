//! `list_tools`: the tools that can be called now, by group or by what they do.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::aliases::tool_aliases;
use crate::registry::Entry;
use crate::{Context, Declaration, Expectation, Output, Plan, Result, SelfTest, Tool, clip, rank};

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
    #[serde(skip)]
    is_overview: bool,
}

impl Output for Tools {
    fn text(&self) -> String {
        let line = |Row { name, group, description }: &Row| {
            format!(
                "{name} ({group}): {}",
                clip(description.split_inclusive(". ").next().unwrap_or_default().trim(), 200)
            )
        };
        let group = |rows: &[Row]| match rows {
            [Row { group, .. }, ..] if self.is_overview && rows.len() > MAX_SPELT_OUT => {
                format!("{group} has {} tools; give a query, or this category", rows.len())
            }
            _ => rows.iter().map(line).collect::<Vec<_>>().join("\n"),
        };
        self.tools
            .chunk_by(|a, b| a.group == b.group)
            .map(group)
            .chain(self.notes.iter().cloned())
            .collect::<Vec<_>>()
            .join("\n")
    }
}

impl Tool for ListTools {
    type Args = Args;
    type Prepared = Args;
    type Output = Tools;

    fn declaration(&self) -> Declaration {
        super::declare("list_tools", "Find more tools than those listed, best match first. Use them through call_tool.")
            .keywords("discover available")
            .self_test(|| {
                SelfTest::new(json!({ "category": "meta", "query": "arguments" }), Expectation::Says("get_tool_schema"))
            })
    }

    async fn plan(&self, args: Args, _: &Context) -> Result<Plan<Args>> {
        Ok(Plan::new(args))
    }

    async fn run(&self, Args { category, query }: Args, cx: &Context) -> Result<Tools> {
        let (category, query) = [category, query].map(|text| text.filter(|text| !text.trim().is_empty())).into();
        let is_wanted = |entry: &Entry| {
            category
                .as_deref()
                .map(str::trim)
                .is_none_or(|wanted| entry.is_in(wanted) || entry.group.ends_with(&format!("__{wanted}")))
        };
        let (mut tools, mut notes) = (Vec::new(), cx.session.discover(&cx.settings, is_wanted).await);
        let mut entries = cx.view().all();
        entries.retain(|entry| is_wanted(entry));
        notes.extend(entries.iter().filter_map(|entry| entry.declaration.fault.clone()).take(MAX_FOUND));
        entries.retain(|entry| entry.declaration.fault.is_none());
        if let Some(query) = &query {
            entries = rank(entries, query, |entry| {
                let keywords =
                    format!("{} {} {}", tool_aliases(entry.name()).join(" "), entry.declaration.keywords, entry.group);
                [entry.name().into(), keywords, entry.declaration.description.clone()]
            });
        }
        let is_overview = category.is_none() && query.is_none();
        for (rank, entry) in entries.iter().enumerate() {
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
            notes.push(format!("No usable tool matches{filters}. The groups are {}.", cx.view().groups().join(", ")));
        }
        Ok(Tools { tools, notes, is_overview })
    }
}
