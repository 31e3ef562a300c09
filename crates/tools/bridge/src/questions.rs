//! Putting a server's own question to the person whose call it is working on.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use toolrack_api::{Asker, Context, Question, clip};

const MAX_TEXT_BYTES: usize = 2000;
const MAX_FIELDS: usize = 20;
/// How often a form is shown, if its answers do not fit.
const MAX_TRIES: usize = 3;
const YES: &str = "yes";
const NO: &str = "no";

/// The parameters of `elicitation/create`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Form {
    message: String,
    requested_schema: FormSchema,
    /// A page to visit, in place of fields.
    url: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct FormSchema {
    properties: Map<String, Value>,
    required: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct FieldSchema {
    #[serde(rename = "type")]
    kind: String,
    title: Option<String>,
    description: Option<String>,
    #[serde(rename = "enum")]
    values: Vec<String>,
    enum_names: Vec<String>,
    #[serde(alias = "anyOf")]
    one_of: Vec<TitledValue>,
    /// For a choice of several.
    items: Option<Box<FieldSchema>>,
}

#[derive(Deserialize)]
struct TitledValue {
    #[serde(rename = "const")]
    value: String,
    title: Option<String>,
}

impl FieldSchema {
    /// Each value that it takes, with what that means. It is empty for free text and numbers.
    fn choices(&self) -> Vec<(String, Option<String>)> {
        if let Some(items) = &self.items {
            return items.choices();
        }
        if self.kind == "boolean" {
            return yes_or_no();
        }
        let mut choices = Vec::new();
        for (position, value) in self.values.iter().enumerate() {
            choices.push((value.clone(), self.enum_names.get(position).cloned()));
        }
        choices.extend(self.one_of.iter().map(|choice| (choice.value.clone(), choice.title.clone())));
        choices
    }

    /// `None` if the answer does not fit. It is not empty.
    fn value_of(&self, answer: &[String]) -> Option<Value> {
        let choices = self.choices();
        if !choices.is_empty() && !answer.iter().all(|chosen| choices.iter().any(|(value, _)| value == chosen)) {
            return None;
        }
        let first = answer.first()?;
        match self.kind.as_str() {
            "array" => Some(json!(answer)),
            "boolean" => Some(json!(first == YES)),
            "integer" => first.trim().parse::<i64>().ok().map(Value::from),
            "number" => first.trim().parse::<serde_json::Number>().ok().map(Value::from),
            _ => Some(json!(first)),
        }
    }
}

fn yes_or_no() -> Vec<(String, Option<String>)> {
    vec![(NO.into(), None), (YES.into(), None)]
}

/// The result for a question that nobody has answered.
pub(crate) fn unanswered() -> Value {
    json!({ "action": "cancel" })
}

/// The result of `elicitation/create`. `None` if nobody can be asked.
pub(crate) async fn answer(server: &str, params: &Value, cx: &Context) -> Option<Value> {
    let asker = cx.asker().filter(|_| !cx.is_scripted())?;
    let form = Form::deserialize(params).ok().filter(|form| form.requested_schema.properties.len() <= MAX_FIELDS)?;
    let asking = Asking { server, asker, form };
    Some(tokio::time::timeout(cx.timeout(), asking.result()).await.ok().flatten().unwrap_or_else(unanswered))
}

struct Asking<'a> {
    server: &'a str,
    asker: &'a Asker,
    form: Form,
}

impl Asking<'_> {
    /// Each question names the server, so that none can pass for toolrack's own.
    fn question(&self, text: &str, choices: Vec<(String, Option<String>)>, is_list: bool) -> Question {
        let text = format!("The MCP server {} asks: {text}", self.server);
        Question::new(&text, Some(format!("mcp__{}", self.server)), choices.into_iter(), is_list)
    }

    async fn result(&self) -> Option<Value> {
        if self.form.requested_schema.properties.is_empty() {
            return self.confirm().await;
        }
        for attempt in 0..MAX_TRIES {
            let answers = (self.asker)(self.questions(attempt > 0)).await?;
            if let Some(content) = self.content_of(&answers) {
                return Some(json!({ "action": "accept", "content": content }));
            }
        }
        None
    }

    async fn confirm(&self) -> Option<Value> {
        let mut text = clip(&self.form.message, MAX_TEXT_BYTES).into_owned();
        if let Some(url) = &self.form.url {
            text = format!("{text} It wants you to open {url} yourself. Have you?");
        }
        let answers = (self.asker)(vec![self.question(&text, yes_or_no(), false)]).await?;
        if answers.first()? == &[YES] {
            return Some(json!({ "action": "accept", "content": {} }));
        }
        Some(json!({ "action": "decline" }))
    }

    fn fields(&self) -> impl Iterator<Item = (&String, FieldSchema)> {
        let properties = self.form.requested_schema.properties.iter();
        properties.map(|(name, schema)| (name, FieldSchema::deserialize(schema).unwrap_or_default()))
    }

    fn questions(&self, is_repeated: bool) -> Vec<Question> {
        let mut questions = Vec::new();
        for (name, field) in self.fields() {
            let mut words = Vec::new();
            if questions.is_empty() {
                words.push(self.form.message.as_str());
                words.extend(is_repeated.then_some("(An answer was missing or did not fit.)"));
            }
            words.push(field.title.as_ref().unwrap_or(name));
            words.extend(field.description.as_deref());
            words.extend(matches!(field.kind.as_str(), "integer" | "number").then_some("(a number)"));
            words.extend((!self.form.requested_schema.required.contains(name)).then_some("(optional)"));
            let words: Vec<_> = words.into_iter().map(|words| clip(words, MAX_TEXT_BYTES)).collect();
            questions.push(self.question(&words.join(" "), field.choices(), field.kind == "array"));
        }
        questions
    }

    fn content_of(&self, answers: &[Vec<String>]) -> Option<Map<String, Value>> {
        let mut content = Map::new();
        for ((name, field), answer) in self.fields().zip(answers) {
            if answer.iter().any(|text| !text.is_empty()) {
                content.insert(name.clone(), field.value_of(answer)?);
            }
        }
        self.form.requested_schema.required.iter().all(|name| content.contains_key(name)).then_some(content)
    }
}
