//! Approvals and questions that wait for the person at the console.

use std::sync::{Arc, Mutex, Weak};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::oneshot;
use toolrack_api::util::{lock, random_name};
use toolrack_api::{Answer, Answers, Approval, Caller, Effect, NoAnswer, Question, Result, Tier, asker, bail};
use toolrack_engine::{Engine, Prompters};

use crate::identity::{Identity, Role};

/// A prompt as the API shows it.
#[derive(Clone, Serialize)]
pub(crate) struct ShownPrompt {
    #[serde(flatten)]
    content: Content,
    id: String,
    caller: String,
    channel: Option<String>,
}

impl ShownPrompt {
    /// A model's questions are for its own caller alone.
    fn is_for(&self, identity: &Identity) -> bool {
        let is_approval = matches!(self.content, Content::Approval { .. });
        self.caller == identity.name || (is_approval && identity.role >= Role::Approver)
    }
}

#[derive(Clone, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Content {
    Approval {
        tool: String,
        tier: Tier,
        effects: Vec<Effect>,
        reason: String,
        details: String,
        lasting: Option<String>,
        offers_workspace: bool,
    },
    Questions {
        questions: Vec<Question>,
    },
}

/// Where a prompt's answer goes.
enum ReplyTo {
    Approval(oneshot::Sender<Answer>),
    Questions { questions: Vec<Question>, sender: oneshot::Sender<Answers> },
}

struct Prompt {
    shown: ShownPrompt,
    reply_to: ReplyTo,
}

/// The answer to one question.
#[derive(Deserialize)]
#[serde(untagged)]
enum Given {
    One(String),
    Several(Vec<String>),
}

pub(crate) struct PendingPrompts {
    /// Their watchers are told of each change.
    engines: Mutex<Vec<Weak<Engine>>>,
    /// The oldest first.
    waiting: Mutex<Vec<Prompt>>,
}

/// Takes a prompt off the console when its call no longer waits.
struct PromptGuard {
    prompts: Arc<PendingPrompts>,
    id: String,
}

impl Drop for PromptGuard {
    fn drop(&mut self) {
        lock(&self.prompts.waiting).retain(|prompt| prompt.shown.id != self.id);
        self.prompts.announce_change();
    }
}

fn answers_in(body: &Value) -> Answers {
    let mut answers = Vec::new();
    for given in Vec::<Given>::deserialize(&body["answers"]).ok()? {
        answers.push(match given {
            Given::One(text) => vec![text],
            Given::Several(texts) => texts,
        });
    }
    Some(answers)
}

fn check_answers(questions: &[Question], answers: &[Vec<String>]) -> Result<()> {
    if answers.len() != questions.len() {
        bail!(InvalidArguments, "give {} answers, or the answer no", questions.len());
    }
    for (number, (question, texts)) in (1..).zip(questions.iter().zip(answers)) {
        if texts.is_empty() || texts.iter().any(|text| text.trim().is_empty()) {
            bail!(InvalidArguments, "answer {number} is empty");
        }
        if texts.len() > 1 && !question.multi_select {
            bail!(InvalidArguments, "question {number} takes one answer");
        }
    }
    Ok(())
}

impl PendingPrompts {
    pub fn shown_by(engine: &Arc<Engine>) -> Arc<Self> {
        Arc::new(Self { engines: Mutex::new(vec![Arc::downgrade(engine)]), waiting: Mutex::default() })
    }

    pub fn also_show_by(&self, engine: &Arc<Engine>) {
        let mut engines = lock(&self.engines);
        engines.retain(|engine| engine.strong_count() > 0);
        engines.push(Arc::downgrade(engine));
    }

    fn announce_change(&self) {
        for engine in lock(&self.engines).iter().filter_map(Weak::upgrade) {
            engine.activity().note_change();
            engine.announce(|| json!({ "event": "approvals" }));
        }
    }

    fn add(self: Arc<Self>, content: Content, caller: Caller, reply_to: ReplyTo) -> PromptGuard {
        let id = random_name('a');
        let channel = caller.channel().map(Into::into);
        let shown = ShownPrompt { content, id: id.clone(), caller: caller.name().into(), channel };
        lock(&self.waiting).push(Prompt { shown, reply_to });
        self.announce_change();
        PromptGuard { prompts: self, id }
    }

    async fn approve(self: Arc<Self>, approval: Approval, caller: Caller) -> Answer {
        let Approval { tool, tier, effects, reason, details, lasting, offers_workspace, .. } = approval;
        let content = Content::Approval { tool, tier, effects, reason, details, lasting, offers_workspace };
        let (sender, answer) = oneshot::channel();
        let _guard = self.add(content, caller, ReplyTo::Approval(sender));
        answer.await.unwrap_or(Answer::Unanswered(NoAnswer::ServerStopped))
    }

    async fn ask(self: Arc<Self>, questions: Vec<Question>, caller: Caller) -> Answers {
        let (sender, answers) = oneshot::channel();
        let reply_to = ReplyTo::Questions { questions: questions.clone(), sender };
        let _guard = self.add(Content::Questions { questions }, caller, reply_to);
        answers.await.unwrap_or(None)
    }

    /// The person at the console, for the calls of `caller`.
    pub fn prompters(self: &Arc<Self>, caller: Caller) -> Prompters {
        let approver = {
            let prompts = self.clone();
            let caller = caller.clone();
            move |approval| prompts.clone().approve(approval, caller.clone())
        };
        let prompts = self.clone();
        let ask = move |questions| prompts.clone().ask(questions, caller.clone());
        Prompters { approver: Some(Arc::new(approver)), asker: Some(asker(ask)) }
    }

    pub fn list(&self, identity: &Identity) -> Vec<ShownPrompt> {
        let waiting = lock(&self.waiting);
        waiting.iter().map(|prompt| &prompt.shown).filter(|shown| shown.is_for(identity)).cloned().collect()
    }

    pub fn count(&self) -> usize {
        lock(&self.waiting).len()
    }

    /// `body` is `{answer}`, or for questions `{answers}`: for each a text or a list of texts.
    pub fn answer(&self, id: &str, body: &Value, identity: &Identity) -> Result<()> {
        let chosen = Answer::NAMED.iter().find(|(name, _)| body["answer"] == *name).map(|(_, answer)| *answer);
        let mut answers = answers_in(body);
        let mut waiting = lock(&self.waiting);
        let Some(position) = waiting.iter().position(|prompt| prompt.shown.id == id && prompt.shown.is_for(identity))
        else {
            if chosen.is_some_and(Answer::is_yes) {
                identity.require(Role::Approver)?;
            }
            bail!(NotFound, "that no longer waits for an answer");
        };

        // A prompt stays if its answer is malformed.
        if let ReplyTo::Questions { questions, .. } = &waiting[position].reply_to {
            if chosen == Some(Answer::No) {
                answers = None;
            } else {
                check_answers(questions, answers.as_deref().unwrap_or_default())?;
            }
        } else if chosen.is_none() {
            bail!(InvalidArguments, "answer must be once, session, workspace, always or no");
        } else {
            // "Always" is saved in the settings, for all callers.
            identity.require(if chosen == Some(Answer::Always) { Role::Admin } else { Role::Approver })?;
        }

        match waiting.remove(position).reply_to {
            ReplyTo::Approval(sender) => {
                let _ = sender.send(chosen.unwrap_or(Answer::No));
            }
            ReplyTo::Questions { sender, .. } => {
                let _ = sender.send(answers);
            }
        }
        Ok(())
    }

    pub fn dismiss_all(&self, cause: NoAnswer) {
        let waiting = std::mem::take(&mut *lock(&self.waiting));
        for prompt in waiting {
            if let ReplyTo::Approval(sender) = prompt.reply_to {
                let _ = sender.send(Answer::Unanswered(cause));
            }
        }
    }
}
