//! `skill_search`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_api::{Context, Expectation, PAGE_BYTES, Rendered, Result, SelfTest, Tool, clip, rank, tool_fn};

use crate::library::Library;

const MAX_FOUND: usize = 20;

#[derive(Deserialize, JsonSchema)]
struct Args {
    /// Default: all
    query: Option<String>,
}

pub(crate) fn tool() -> impl Tool {
    let declaration =
        crate::declare("skill_search", "Find skills: instructions for a kind of task. skill_load gives one.")
            .keywords("list playbook how-to")
            .self_test(|| {
                crate::with_a_skill(SelfTest::new(json!({ "query": "brewing" }), Expectation::Says("probe: Brew tea")))
            });
    tool_fn(declaration, search)
}

async fn search(Args { query }: Args, cx: Context) -> Result<Rendered> {
    let (Library { mut skills, skipped, .. }, query) =
        (Library::read(&cx).await?, query.filter(|query| !query.trim().is_empty()));
    skills.retain(|skill| !skill.is_unlisted || query.as_ref() == Some(&skill.name));
    let total = skills.len();
    if let Some(query) = &query {
        skills = rank(skills, query, |skill| [skill.name.clone(), String::new(), skill.description.clone()]);
        skills.truncate(MAX_FOUND);
    }
    let room = (PAGE_BYTES * 2 / 3 / skills.len().max(1)).max(60);
    let mut lines: Vec<String> =
        skills.iter().map(|skill| format!("{}: {}", skill.name, clip(&skill.description, room))).collect();
    lines.extend(skills.is_empty().then(|| match &query {
        Some(query) if total > 0 => {
            format!("None of the {total} skills matches {:?}; leave out query to see all.", clip(query, 80))
        }
        _ => "There are no skills.".into(),
    }));
    lines.extend(skipped.iter().take(MAX_FOUND).map(|reason| format!("[skipped {reason}]")));
    let skills: Vec<_> =
        skills.iter().map(|skill| json!({ "name": skill.name, "description": skill.description })).collect();
    Ok(Rendered { data: json!({ "skills": skills, "skipped": skipped }), text: lines.join("\n") })
}
