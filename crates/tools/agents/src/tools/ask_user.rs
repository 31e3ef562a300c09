//! `ask_user`: putting questions to the person behind the front end.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolrack_api::{
    Context, Declaration, Expectation, Output, Plan, Question, Requirement, Result, SelfTest, Tier, Tool, bail,
};

use super::declare_internal;

const MAX_QUESTIONS: usize = 4;
const MAX_OPTIONS: usize = 20;
/// Of one question, with its header and options.
const MAX_TEXT_BYTES: usize = 4000;
const TIMEOUT: Duration = Duration::from_secs(1800);

/// What the model should do when it gets no answer.
const REMEDY: &str = "go on by your own judgement, or ask in plain text";

pub(crate) struct AskUser;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    question: Option<String>,
    /// Answers to choose from
    options: Option<Vec<String>>,
    /// Up to 4, in place of question
    questions: Option<Vec<QuestionArgs>>,
}

#[derive(Deserialize, JsonSchema)]
struct QuestionArgs {
    question: String,
    /// A word or two
    header: Option<String>,
    options: Option<Vec<String>>,
    multi_select: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct UserAnswers {
    /// One for each question, in order: text, or a list for multi_select
    answers: Vec<UserAnswer>,
    #[serde(skip)]
    questions: Vec<Question>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum UserAnswer {
    One(String),
    Several(Vec<String>),
}

impl Output for UserAnswers {
    fn text(&self) -> String {
        let mut lines = Vec::new();
        for (question, answer) in self.questions.iter().zip(&self.answers) {
            let answer = match answer {
                UserAnswer::One(text) => text.clone(),
                UserAnswer::Several(choices) => json!(choices).to_string(),
            };
            lines.push(format!("{} {answer}", question.question));
        }
        lines.join("\n")
    }
}

impl Tool for AskUser {
    type Args = Args;
    type Prepared = Vec<Question>;
    type Output = UserAnswers;

    fn declaration(&self) -> Declaration {
        let description = "Ask the user up to 4 questions, when you cannot go on without the answer.";
        declare_internal("ask_user", Tier::T0, description)
            .timeout(TIMEOUT)
            .alias("ask_user_question")
            .keywords("person choose clarify")
            .returns::<UserAnswers>()
            .self_test(|| {
                let args = json!({ "question": "Can you read this?", "options": ["Yes"] });
                SelfTest::new(args, Expectation::Gives("answers")).requiring(Requirement::Person)
            })
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Vec<Question>>> {
        let mut all = args.questions.unwrap_or_default();
        if let Some(question) = args.question
            && !question.is_empty()
        {
            all.insert(0, QuestionArgs { question, header: None, options: args.options, multi_select: None });
        }
        if all.is_empty() || all.len() > MAX_QUESTIONS {
            bail!(InvalidArguments, "give question, or 1 to {MAX_QUESTIONS} questions");
        }

        let mut questions = Vec::new();
        for question in all {
            questions.push(prepare_question(question, cx)?);
        }
        Ok(Plan::new(questions).keeping_own_time())
    }

    async fn run(&self, questions: Vec<Question>, cx: &Context) -> Result<UserAnswers> {
        let Some(ask) = cx.asker() else {
            bail!(Unavailable, "there is nobody to ask this way; ask in plain text, in your answer");
        };
        let replies = match tokio::time::timeout(cx.timeout(), ask(questions.clone())).await {
            Ok(Some(replies)) => replies,
            Ok(None) => bail!(
                Cancelled,
                "no answer came: the user declined, or their client or console did not show it; {REMEDY}"
            ),
            Err(_) => bail!(Timeout, "nobody answered in {:?}; {REMEDY}", cx.timeout()),
        };

        let mut answers = Vec::new();
        for (question, chosen) in questions.iter().zip(replies) {
            if question.multi_select {
                answers.push(UserAnswer::Several(chosen));
            } else {
                answers.push(UserAnswer::One(chosen.join(", ")));
            }
        }
        Ok(UserAnswers { answers, questions })
    }
}

/// Checks the size of a question, and takes secrets out of it.
fn prepare_question(args: QuestionArgs, cx: &Context) -> Result<Question> {
    let options = args.options.unwrap_or_default();
    let header_bytes = args.header.as_ref().map_or(0, String::len);
    let option_bytes: usize = options.iter().map(String::len).sum();
    let bytes = args.question.len() + header_bytes + option_bytes;
    if args.question.trim().is_empty() || options.len() > MAX_OPTIONS || bytes > MAX_TEXT_BYTES {
        bail!(
            InvalidArguments,
            "a question needs text, and takes up to {MAX_OPTIONS} options and {MAX_TEXT_BYTES} bytes"
        );
    }

    let question = cx.redacted(&args.question);
    let header = args.header.map(|header| cx.redacted(&header));
    let options = options.iter().map(|option| label_and_description(cx.redacted(option)));
    Ok(Question::new(&question, header, options, args.multi_select == Some(true)))
}

/// An option that a model gave as an object.
#[derive(Deserialize)]
struct DescribedOption {
    label: String,
    /// Ignored unless it is text.
    #[serde(default)]
    description: Value,
}

/// Models also give an option as `{label, description}`, which reaches here as JSON text.
fn label_and_description(option: String) -> (String, Option<String>) {
    if let Ok(Value::Object(object)) = serde_json::from_str(&option)
        && let Ok(described) = DescribedOption::deserialize(object)
    {
        let description = described.description.as_str().map(String::from);
        return (described.label, description);
    }
    (option, None)
}
