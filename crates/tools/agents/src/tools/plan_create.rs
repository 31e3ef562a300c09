//! `plan_create`: having the model break a task into steps.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolrack_agent::{Message, Model, Request, json_in};
use toolrack_api::{Context, Expectation, Limit, Output, Result, SelfTest, Tier, Tool, bail, clip, tool_fn};

use super::{declare_internal, missing_model};

const MAX_STEPS: Limit = Limit { key: "max_steps", default: 50, meaning: "the most that a call may ask for" };
const DEFAULT_STEPS: usize = 6;
const TIMEOUT: Duration = Duration::from_secs(300);
/// How often the model is asked, if its answer holds no plan.
const ATTEMPTS: usize = 2;
/// How much of such an answer the error quotes.
const MAX_QUOTED_BYTES: usize = 500;

const ANSWER_FORM: &str = r#"{"summary":"...","steps":[{"step":"..."}],"risks":["..."],"questions":["..."]}"#;
/// Where models put the text of an item that they write as an object.
const TEXT_KEYS: [&str; 3] = ["step", "description", "title"];

#[derive(Deserialize, JsonSchema)]
struct Args {
    task: String,
    /// Default 6
    #[schemars(range(min = 1))]
    max_steps: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
struct PlanOutput {
    /// How the model would do the task
    plan: TaskPlan,
}

#[derive(Serialize, JsonSchema)]
struct TaskPlan {
    /// The plan in brief; may be empty
    summary: String,
    /// In order
    steps: Vec<Step>,
    /// What could go wrong
    risks: Vec<String>,
    /// What is still open
    questions: Vec<String>,
    /// How many steps the model gave beyond the limit.
    #[serde(skip)]
    steps_cut: usize,
}

#[derive(Serialize, JsonSchema)]
struct Step {
    /// What to do
    step: String,
    /// Always pending
    status: &'static str,
}

impl Output for PlanOutput {
    fn text(&self) -> String {
        let plan = &self.plan;
        let mut lines = vec![plan.summary.clone()];
        for (index, step) in plan.steps.iter().enumerate() {
            lines.push(format!("{}. {}", index + 1, step.step));
        }
        if plan.steps_cut > 0 {
            lines.push(format!("[{} more steps were cut]", plan.steps_cut));
        }
        for risk in &plan.risks {
            lines.push(format!("Risk: {risk}"));
        }
        for question in &plan.questions {
            lines.push(format!("Question: {question}"));
        }
        lines.join("\n").trim().into()
    }
}

pub(crate) fn tool() -> impl Tool {
    let description = "Have the model break a task into steps, with its risks and open questions.";
    let declaration = declare_internal("plan_create", Tier::T1, description)
        .timeout(TIMEOUT)
        .limit(MAX_STEPS)
        .returns::<PlanOutput>()
        .available_if(missing_model)
        .self_test(|| SelfTest::new(json!({ "task": "Make tea" }), Expectation::Says("1. ")).contacting_outside());
    tool_fn(declaration, create)
}

async fn create(args: Args, cx: Context) -> Result<PlanOutput> {
    if args.task.trim().is_empty() {
        bail!(InvalidArguments, "task is empty");
    }
    let model = Model::chosen(cx.view(), None)?;
    let max_steps = args.max_steps.unwrap_or(DEFAULT_STEPS).min(cx.limit(MAX_STEPS));

    let system = format!(
        "Plan the user's task in at most {max_steps} concrete steps. Answer with only JSON of this form: {ANSWER_FORM}"
    );
    let messages = [Message::User { text: cx.redacted(&args.task) }];
    let request = Request { system: &system, messages: &messages, tools: &[], thinking: None, picture: None };

    let mut answer = String::new();
    for _ in 0..ATTEMPTS {
        answer = model.complete(&cx.session(), &request).await?;
        if let Some(plan) = read_plan(&answer, max_steps) {
            return Ok(PlanOutput { plan });
        }
    }
    bail!(Failed, "the model gave no plan, but: {}", clip(&answer, MAX_QUOTED_BYTES))
}

/// A plan as a model wrote it. Models stray from the form, so a field can have any type.
#[derive(Default, Deserialize)]
#[serde(default)]
struct WrittenPlan {
    summary: Value,
    steps: Value,
    risks: Value,
    questions: Value,
}

/// None if the answer has no steps.
fn read_plan(answer: &str, max_steps: usize) -> Option<TaskPlan> {
    let json = json_in(answer)?;
    // Some models wrap the plan in another object.
    let object = match json.get("plan") {
        Some(Value::Object(inner)) => inner,
        _ => json.as_object()?,
    };
    let written = WrittenPlan::deserialize(object).ok()?;

    let mut steps = item_texts(&written.steps);
    if steps.is_empty() {
        return None;
    }
    let steps_cut = steps.len().saturating_sub(max_steps);
    steps.truncate(max_steps);

    Some(TaskPlan {
        summary: written.summary.as_str().unwrap_or_default().into(),
        steps: steps.into_iter().map(|step| Step { step, status: "pending" }).collect(),
        risks: item_texts(&written.risks),
        questions: item_texts(&written.questions),
        steps_cut,
    })
}

/// The texts of a list's items, without the blank ones. Anything but a list counts as its only item.
fn item_texts(list: &Value) -> Vec<String> {
    let items = match list {
        Value::Array(items) => items.as_slice(),
        item => std::slice::from_ref(item),
    };

    let mut texts = Vec::new();
    for item in items {
        let text = item_text(item);
        if !item.is_null() && !text.trim().is_empty() {
            texts.push(text);
        }
    }
    texts
}

/// Models also give a step as bare text, or under another name.
fn item_text(item: &Value) -> String {
    for key in TEXT_KEYS {
        if let Some(Value::String(text)) = item.get(key) {
            return text.clone();
        }
    }
    item.text()
}
