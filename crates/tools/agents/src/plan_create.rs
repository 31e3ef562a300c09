//! `plan_create`.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolrack_agent::{Message, Model, Request, json_in};
use toolrack_api::{Context, Expectation, Limit, Output, Rendered, Result, SelfTest, Tier, Tool, bail, clip, tool_fn};

const STEPS: Limit = Limit { key: "max_steps", default: 50, meaning: "the most that a call may ask for" };
const ATTEMPTS: usize = 2;

#[derive(Deserialize, JsonSchema)]
struct Args {
    task: String,
    /// Default 6
    #[schemars(range(min = 1))]
    max_steps: Option<usize>,
}

pub(crate) fn tool() -> impl Tool {
    let declaration = crate::declare(
        "plan_create",
        Tier::T1,
        "Have the model break a task into steps, with its risks and open questions.",
    )
    .timeout(Duration::from_secs(300))
    .limit(STEPS)
    .available_if(crate::lacks_model)
    .self_test(|| SelfTest::new(json!({ "task": "Make tea" }), Expectation::Says("1. ")).contacting_outside());
    tool_fn(declaration, create)
}

/// Models also give a step as bare text, or under another name.
fn texts(list: &Value) -> Vec<String> {
    let text = |item: &Value| {
        ["step", "description", "title"]
            .iter()
            .find_map(|key| item.get(*key).filter(|text| text.is_string()))
            .unwrap_or(item)
            .text()
    };
    let items = list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice).iter().filter(|item| !item.is_null());
    items.map(text).filter(|text| !text.trim().is_empty()).collect()
}

async fn create(Args { task, max_steps }: Args, cx: Context) -> Result<Rendered> {
    if task.trim().is_empty() {
        bail!(InvalidArguments, "task is empty");
    }
    let (model, most) = (Model::chosen(cx.view(), None)?, max_steps.unwrap_or(6).min(cx.limit(STEPS)));
    let form = json!({ "summary": "...", "steps": [{ "step": "..." }], "risks": ["..."], "questions": ["..."] });
    let system =
        format!("Plan the user's task in at most {most} concrete steps. Answer with only JSON of this form: {form}");
    let (messages, mut answer) = ([Message::User { text: cx.redacted(&task) }], String::new());
    for _ in 0..ATTEMPTS {
        answer = model
            .complete(
                &cx.session(),
                &Request { system: &system, messages: &messages, tools: &[], thinking: None, picture: None },
            )
            .await?;
        let written = json_in(&answer).unwrap_or_default();
        let plan = written.get("plan").filter(|inner| inner.is_object()).unwrap_or(&written);
        let [mut steps, risks, questions] = ["steps", "risks", "questions"].map(|key| texts(&plan[key]));
        if steps.is_empty() {
            continue;
        }
        let cut = (steps.len() > most).then(|| format!("[{} more steps were cut]", steps.len() - most));
        steps.truncate(most);
        let summary = plan["summary"].as_str().unwrap_or_default();
        let lines = [summary.into()]
            .into_iter()
            .chain(steps.iter().zip(1..).map(|(step, number)| format!("{number}. {step}")))
            .chain(cut);
        let lines = lines
            .chain(risks.iter().map(|risk| format!("Risk: {risk}")))
            .chain(questions.iter().map(|open| format!("Question: {open}")));
        let text = lines.collect::<Vec<_>>().join("\n").trim().into();
        let steps: Vec<_> = steps.iter().map(|step| json!({ "step": step, "status": "pending" })).collect();
        return Ok(Rendered {
            data: json!({ "plan": { "summary": summary, "steps": steps, "risks": risks, "questions": questions } }),
            text,
        });
    }
    bail!(Failed, "the model gave no plan, but: {}", clip(&answer, 500))
}
