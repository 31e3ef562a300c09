//! `ask_user`.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolrack_api::{
    Context, Declaration, Expectation, Output, Plan, Question, Rendered, Requirement, Result, SelfTest, Tier, Tool,
    bail, error,
};

const MAX_QUESTIONS: usize = 4;
const MAX_OPTIONS: usize = 20;
const MAX_TEXT_BYTES: usize = 4000;

pub(crate) struct AskUser;

#[derive(Deserialize, JsonSchema)]
struct Asked {
    question: String,
    /// A word or two
    header: Option<String>,
    options: Option<Vec<String>>,
    multi_select: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    question: Option<String>,
    /// Answers to choose from
    options: Option<Vec<String>>,
    /// Up to 4, in place of question
    questions: Option<Vec<Asked>>,
}

/// Models also give an option as `{label, description}`, which reaches here as JSON text.
fn option(text: String) -> (String, Option<String>) {
    let object: Value = serde_json::from_str(&text).unwrap_or_default();
    object["label"]
        .as_str()
        .map_or((text.clone(), None), |label| (label.into(), object["description"].as_str().map(Into::into)))
}

impl Tool for AskUser {
    type Args = Args;
    type Prepared = Vec<Question>;
    type Output = Rendered;

    fn declaration(&self) -> Declaration {
        crate::declare(
            "ask_user",
            Tier::T0,
            "Ask the user up to 4 questions, when you cannot go on without the answer.",
        )
        .timeout(Duration::from_secs(1800))
        .alias("ask_user_question")
        .keywords("person choose clarify")
        .self_test(|| {
            let args = json!({ "question": "Can you read this?", "options": ["Yes"] });
            SelfTest::new(args, Expectation::Gives("answers")).requiring(Requirement::Person)
        })
    }

    async fn plan(&self, Args { question, options, questions }: Args, cx: &Context) -> Result<Plan<Vec<Question>>> {
        let single = question.filter(|text| !text.is_empty()).map(|question| Asked {
            question,
            options,
            header: None,
            multi_select: None,
        });
        let all: Vec<Asked> = single.into_iter().chain(questions.unwrap_or_default()).collect();
        if !(1..=MAX_QUESTIONS).contains(&all.len()) {
            bail!(InvalidArguments, "give question, or 1 to {MAX_QUESTIONS} questions");
        }
        let checked = |Asked { question, header, options, multi_select }: Asked| {
            let options = options.unwrap_or_default();
            let bytes = question.len() + options.iter().chain(&header).map(String::len).sum::<usize>();
            if question.trim().is_empty() || options.len() > MAX_OPTIONS || bytes > MAX_TEXT_BYTES {
                bail!(
                    InvalidArguments,
                    "a question needs text, and takes up to {MAX_OPTIONS} options and {MAX_TEXT_BYTES} bytes"
                );
            }
            let shown = |text: &String| cx.redacted(text);
            Ok(Question::new(
                &shown(&question),
                header.as_ref().map(shown),
                options.iter().map(shown).map(option),
                multi_select == Some(true),
            ))
        };
        Ok(Plan::new(all.into_iter().map(checked).collect::<Result<_>>()?).keeping_own_time())
    }

    async fn run(&self, questions: Vec<Question>, cx: &Context) -> Result<Rendered> {
        let asker = cx
            .asker()
            .ok_or_else(|| error!(Unavailable, "there is nobody to ask this way; ask in plain text, in your answer"))?;
        let late = |_| {
            error!(Timeout, "nobody answered in {:?}; go on by your own judgement, or ask in plain text", cx.timeout())
        };
        let answers = tokio::time::timeout(cx.timeout(), asker(questions.clone())).await.map_err(late)?;
        let answers = answers.ok_or_else(|| {
            error!(
                Cancelled,
                "no answer came: the user or their client declined; go on by your own judgement, or ask in plain text"
            )
        })?;
        let answer = |(question, chosen): (&Question, Vec<String>)| {
            if question.multi_select { json!(chosen) } else { chosen.join(", ").into() }
        };
        let answers: Vec<Value> = questions.iter().zip(answers).map(answer).collect();
        let lines =
            questions.iter().zip(&answers).map(|(question, answer)| format!("{} {}", question.question, answer.text()));
        Ok(Rendered { text: lines.collect::<Vec<_>>().join("\n"), data: json!({ "answers": answers }) })
    }
}
