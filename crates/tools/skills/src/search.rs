//! `skill_search`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::{Context, Expectation, Output, PAGE_BYTES, Result, SelfTest, Tool, clip, tool_fn};
use toolrack_ranking::{Description, rank};

use crate::library::Library;

const MAX_FOUND: usize = 20;
const MAX_SKIPPED_SHOWN: usize = 20;
/// The room in the text that all descriptions share.
const DESCRIPTIONS_BYTES: usize = PAGE_BYTES * 2 / 3;
const MIN_DESCRIPTION_BYTES: usize = 60;
const SHOWN_QUERY_BYTES: usize = 80;

#[derive(Deserialize, JsonSchema)]
struct Args {
    /// Default: all
    query: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct SearchOutput {
    /// With a query, the best match first.
    skills: Vec<SkillSummary>,
    /// What could not be read as a skill, each as `path: reason`.
    skipped: Vec<String>,
    #[serde(skip)]
    query: Option<String>,
    /// How many skills the query was tried on.
    #[serde(skip)]
    searched: usize,
}

#[derive(Serialize, JsonSchema)]
struct SkillSummary {
    /// What `skill_load` takes.
    name: String,
    /// What the skill is for.
    description: String,
}

impl Output for SearchOutput {
    fn text(&self) -> String {
        let mut lines = Vec::new();

        let bytes_each = (DESCRIPTIONS_BYTES / self.skills.len().max(1)).max(MIN_DESCRIPTION_BYTES);
        for skill in &self.skills {
            lines.push(format!("{}: {}", skill.name, clip(&skill.description, bytes_each)));
        }
        if self.skills.is_empty() {
            lines.push(self.why_none());
        }

        for reason in self.skipped.iter().take(MAX_SKIPPED_SHOWN) {
            lines.push(format!("[skipped {reason}]"));
        }
        lines.join("\n")
    }
}

impl SearchOutput {
    fn why_none(&self) -> String {
        match &self.query {
            Some(query) if self.searched > 0 => {
                let query = clip(query, SHOWN_QUERY_BYTES);
                format!("None of the {} skills matches {query:?}; leave out query to see all.", self.searched)
            }
            _ => "There are no skills.".into(),
        }
    }
}

pub(crate) fn tool() -> impl Tool {
    let description = "Find skills: instructions for a kind of task. skill_load gives one.";
    let declaration = crate::declare("skill_search", description)
        .keywords("list playbook how-to")
        .alias("list_skills")
        .returns::<SearchOutput>()
        .self_test(self_test);
    tool_fn(declaration, run)
}

fn self_test() -> SelfTest {
    crate::with_a_skill(SelfTest::new(json!({ "query": "brewing" }), Expectation::Says("probe: Brew tea")))
}

async fn run(args: Args, cx: Context) -> Result<SearchOutput> {
    let query = args.query.filter(|query| !query.trim().is_empty());
    let library = Library::read(&cx).await?;

    let mut skills = Vec::new();
    for skill in library.skills {
        let is_asked_for_by_name = query.as_ref() == Some(&skill.name);
        if !skill.is_unlisted || is_asked_for_by_name {
            skills.push(SkillSummary { name: skill.name, description: skill.description });
        }
    }
    let searched = skills.len();

    if let Some(query) = &query {
        let mut descriptions = Vec::new();
        for SkillSummary { name, description } in &skills {
            descriptions.push(Description { name: name.clone(), keywords: String::new(), text: description.clone() });
        }
        let similarities = cx.similarities(query, descriptions.iter().map(Description::in_prose).collect()).await;
        skills = rank(skills, &descriptions, query, similarities.as_deref());
        skills.truncate(MAX_FOUND);
    }

    let skipped = library.skipped.iter().map(ToString::to_string).collect();
    Ok(SearchOutput { skills, skipped, query, searched })
}
