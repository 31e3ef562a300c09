//! A model's question to a person.

use std::pin::Pin;
use std::sync::Arc;

use crate::approval::visible;

/// One of the answers that a question offers.
#[derive(Debug, Clone, serde::Serialize)]
#[non_exhaustive]
pub struct Choice {
    /// The answer.
    pub label: String,
    /// What it would mean.
    pub description: Option<String>,
}

/// What `ask_user` asks. Characters that could disguise its text are written out.
#[derive(Debug, Clone, serde::Serialize)]
#[non_exhaustive]
pub struct Question {
    /// The question.
    pub question: String,
    /// Its topic, in a word or two.
    pub header: Option<String>,
    /// Suggestions. A person may also answer in their own words.
    pub options: Vec<Choice>,
    /// Several may be chosen.
    pub multi_select: bool,
}

impl Question {
    /// A question with `options`, each a label and what it would mean.
    pub fn new(
        question: &str,
        header: Option<String>,
        options: impl Iterator<Item = (String, Option<String>)>,
        multi_select: bool,
    ) -> Self {
        let options = options.map(|(label, description)| Choice {
            label: visible(&label),
            description: description.as_deref().map(visible),
        });
        Self {
            question: visible(question),
            header: header.as_deref().map(visible),
            options: options.collect(),
            multi_select,
        }
    }
}

/// For each question what was chosen or typed; or `None` if the person will not answer.
pub type Answers = Option<Vec<Vec<String>>>;

/// Puts questions to a person.
pub type Asker = Arc<dyn Fn(Vec<Question>) -> Pin<Box<dyn Future<Output = Answers> + Send>> + Send + Sync>;

/// An [`Asker`] made of an async closure.
pub fn asker<R: Future<Output = Answers> + Send + 'static>(
    ask: impl Fn(Vec<Question>) -> R + Send + Sync + 'static,
) -> Asker {
    Arc::new(move |questions| Box::pin(ask(questions)))
}
