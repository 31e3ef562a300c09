//! Approvals and questions that wait for the person at the console.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tokio::sync::oneshot;
use toolrack_api::util::{lock, random_name};
use toolrack_api::{Answer, Answers, Approval, NoAnswer, Prompters, Question, Rack, Result, asker, bail, error};

enum Reply {
    Approval(oneshot::Sender<Answer>),
    /// With how many there are.
    Questions(usize, oneshot::Sender<Answers>),
}

pub(crate) struct PendingPrompts {
    rack: Arc<Rack>,
    /// As the API shows each, oldest first.
    waiting: Mutex<Vec<(Value, Reply)>>,
}

/// Takes a request off the desk when its call no longer waits.
struct PromptGuard(Arc<PendingPrompts>, String);

impl Drop for PromptGuard {
    fn drop(&mut self) {
        lock(&self.0.waiting).retain(|(shown, _)| shown["id"] != self.1);
        self.0.rack.announce(|| json!({ "event": "approvals" }));
    }
}

impl PendingPrompts {
    pub fn new(rack: Arc<Rack>) -> Self {
        Self { rack, waiting: Mutex::default() }
    }

    fn put(self: &Arc<Self>, mut shown: Value, channel: Option<&str>, reply: Reply) -> PromptGuard {
        let id = random_name('a');
        (shown["id"], shown["channel"]) = (json!(id), json!(channel));
        lock(&self.waiting).push((shown, reply));
        self.rack.announce(|| json!({ "event": "approvals" }));
        PromptGuard(self.clone(), id)
    }

    /// The person at the console, for the calls of a channel.
    pub fn people(self: &Arc<Self>, channel: Option<String>) -> Prompters {
        let (desk, own_channel) = (self.clone(), channel.clone());
        let approver = move |Approval { tool, tier, effects, reason, details, lasting, .. }| {
            let shown = json!({ "kind": "approval", "tool": tool, "tier": tier, "effects": effects, "reason": reason, "details": details, "lasting": lasting });
            let (reply, replied) = oneshot::channel();
            let ticket = desk.put(shown, own_channel.as_deref(), Reply::Approval(reply));
            async move {
                let _ticket = ticket; // Dropping it takes the request off the console.
                replied.await.unwrap_or(Answer::Unanswered(NoAnswer::ServerStopped))
            }
        };
        let desk = self.clone();
        let ask = move |questions: Vec<Question>| {
            let (reply, replied) = oneshot::channel();
            let ticket = desk.put(
                json!({ "kind": "questions", "questions": questions }),
                channel.as_deref(),
                Reply::Questions(questions.len(), reply),
            );
            async move { (replied.await.ok().flatten(), ticket).0 }
        };
        Prompters { approver: Some(Arc::new(approver)), asker: Some(asker(ask)) }
    }

    pub fn list(&self) -> Vec<Value> {
        lock(&self.waiting).iter().map(|(shown, _)| shown.clone()).collect()
    }

    /// `body` is `{answer}`, or for questions `{answers}`: for each a text or a list of texts.
    pub fn answer(&self, id: &str, body: &Value) -> Result<()> {
        let mut waiting = lock(&self.waiting);
        let at = waiting
            .iter()
            .position(|(shown, _)| shown["id"] == id)
            .ok_or_else(|| error!(NotFound, "that no longer waits for an answer"))?;
        let chosen = Answer::NAMED.iter().find(|(name, _)| body["answer"] == *name).map(|(_, answer)| *answer);
        let texts = |one: &Value| {
            serde_json::from_value::<Vec<String>>(if one.is_string() { json!([one]) } else { one.clone() }).ok()
        };
        let answers: Answers = body["answers"].as_array().and_then(|all| all.iter().map(texts).collect());
        match &waiting[at].1 {
            Reply::Approval(_) if chosen.is_none() => {
                bail!(InvalidArguments, "answer must be once, session, always or no")
            }
            Reply::Questions(count, _)
                if chosen != Some(Answer::No) && answers.as_ref().is_none_or(|given| given.len() != *count) =>
            {
                bail!(InvalidArguments, "give {count} answers, or the answer no")
            }
            _ => {}
        }
        match waiting.remove(at).1 {
            Reply::Approval(reply) => _ = reply.send(chosen.unwrap_or(Answer::No)),
            Reply::Questions(_, reply) => _ = reply.send(answers),
        }
        Ok(())
    }

    pub fn dismiss_all(&self) {
        lock(&self.waiting).clear();
    }
}
