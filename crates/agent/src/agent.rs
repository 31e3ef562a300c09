//! The loop.

use std::num::{NonZeroU32, NonZeroU64};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use toolrack_api::util::lock;
use toolrack_api::{Call, Definition, ErrorCode, Result, Session, bail, clip, error};

use crate::calls::{self, Repeats};
use crate::conversation::{Said, answer_open_calls};
use crate::event::Listener;
use crate::model::{Answer, Ending};
use crate::prompt::{Prompt, quietly};
use crate::{Claim, Event, Message, Model, Record, Report, Request, Status, Wanted, trim};

/// The kind of an agent that a person talks to.
pub const MAIN: &str = "main";
const DEFAULT_TURNS: u32 = 50;
/// How often an answer that is empty or of the wrong form is sent back.
const MAX_CORRECTIONS: usize = 2;
const MAX_TRANSCRIPT_BYTES: usize = 20_000;

/// `[agent]`: the limits of one run.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Limits {
    max_turns: Option<NonZeroU32>,
    max_tokens: Option<NonZeroU64>,
    timeout_secs: Option<NonZeroU32>,
}

/// Messages for an agent that is at work. It reads them between turns.
#[derive(Clone)]
pub struct Inbox(Arc<Mutex<Option<Vec<String>>>>);

impl Inbox {
    /// False if the agent has ended, and so would never read it.
    pub fn send(&self, text: &str) -> bool {
        lock(&self.0).as_mut().map(|waiting| waiting.push(text.into())).is_some()
    }

    /// Moves what waits into `messages`, and gives whether there was any.
    fn deliver(&self, messages: &mut Vec<Message>, close_if_empty: bool) -> bool {
        let mut inbox = lock(&self.0);
        let waiting = inbox.as_mut().map(std::mem::take).unwrap_or_default();
        inbox.take_if(|_| close_if_empty && waiting.is_empty());
        messages.extend(waiting.iter().map(|text| Message::User { text: text.clone() }));
        !waiting.is_empty()
    }
}

/// A model with a session's tools, and one conversation. It uses the model that the settings or the builder name.
pub struct Agent {
    session: Session,
    record: Record,
    claim: Option<Claim>,
    instructions: Vec<String>,
    offered: &'static [&'static str],
    /// Gathered once, since a provider's cache holds only while the start of the conversation stays the same.
    prompt: Option<Prompt>,
    model: Option<String>,
    thinking: Option<bool>,
    limits: Limits,
    timeout: Option<Duration>,
    listener: Listener,
    inbox: Inbox,
    /// What has come of an answer that is not yet whole.
    unfinished: Answer,
    /// As the model's server last counted.
    bytes_a_token: f64,
}

impl Agent {
    /// A new conversation. Fails if no model is named.
    pub fn new(session: Session) -> Result<Self> {
        let record = Record::new(&session, MAIN);
        Self::of_record(session, record)
    }

    /// Goes on with the conversation that has this `task_id`, or else with the workspace's latest.
    pub fn resume(session: Session, task_id: Option<&str>) -> Result<Self> {
        let latest =
            || Record::latest(&session, MAIN).ok_or_else(|| error!(NotFound, "this workspace has no conversation yet"));
        let record = task_id.map_or_else(latest, |id| Record::load(&session, id))?;
        if record.report.agent != MAIN {
            bail!(InvalidArguments, "that is a sub-agent's task, which send_message resumes");
        }
        let mut agent = Self::of_record(session, record)?;
        agent.claim = Some(agent.record.claim(&agent.session)?);
        Ok(agent)
    }

    #[doc(hidden)]
    pub fn of_record(session: Session, record: Record) -> Result<Self> {
        session.rack().with_view(|view| Model::chosen(view, None))?;
        let (claim, instructions, prompt, model, thinking, limits, timeout) = Default::default();
        let (listener, inbox): (Listener, _) = (Arc::new(|_| {}), Inbox(Arc::new(Some(Vec::new()).into())));
        Ok(Self {
            session,
            record,
            claim,
            instructions,
            offered: &[],
            prompt,
            model,
            thinking,
            limits,
            timeout,
            listener,
            inbox,
            unfinished: Answer::default(),
            bytes_a_token: 4.0,
        })
    }

    /// Adds to what the model is told before the conversation.
    #[must_use]
    pub fn instructions(mut self, text: impl Into<String>) -> Self {
        self.instructions.push(text.into());
        self
    }

    /// The most answers of the model in one run. By default 50.
    #[must_use]
    pub fn max_turns(mut self, turns: u32) -> Self {
        self.limits.max_turns = NonZeroU32::new(turns.max(1));
        self
    }

    /// A run ends once the model has read and written this many tokens.
    #[must_use]
    pub fn max_tokens(mut self, tokens: u64) -> Self {
        self.limits.max_tokens = NonZeroU64::new(tokens.max(1));
        self
    }

    /// The longest that one run may take.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Receives the answer as it is written, and each call.
    #[must_use]
    pub fn on_event(mut self, listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        self.listener = Arc::new(listener);
        self
    }

    /// Another model of a provider that the settings name, and whether it should think.
    #[doc(hidden)]
    pub fn model(mut self, name: Option<String>, thinking: Option<bool>) -> Self {
        (self.model, self.thinking) = (name, thinking);
        self
    }

    /// Tools to offer beside the everyday ones, where they can be used.
    #[doc(hidden)]
    pub fn offering(self, offered: &'static [&'static str]) -> Self {
        Self { offered, ..self }
    }

    /// For handing on to the next agent of the same conversation.
    #[doc(hidden)]
    pub fn prompt(&mut self) -> &mut Option<Prompt> {
        &mut self.prompt
    }

    #[doc(hidden)]
    pub fn inbox(&self) -> Inbox {
        self.inbox.clone()
    }

    #[doc(hidden)]
    pub fn record(&self) -> &Record {
        &self.record
    }

    /// Works until the model has its answer, a limit is met, or its server fails. The conversation is kept either way,
    /// also if the future is dropped, and the next run goes on from it.
    pub async fn run(&mut self, task: &str) -> Report {
        match self.begin(task) {
            Ok(()) => self.carry_on().await,
            Err(error) => {
                self.record.report.finish(Status::Failed, "".into(), Some(error.message));
                self.record.report.clone()
            }
        }
    }

    /// Stores the task as queued.
    #[doc(hidden)]
    pub fn begin(&mut self, task: &str) -> Result<()> {
        if task.trim().is_empty() {
            bail!(InvalidArguments, "the task is empty");
        }
        let claim = self.claim.take().map_or_else(|| self.record.claim(&self.session), Ok)?;
        self.mend();
        self.record.messages.push(Message::User { text: self.session.rack().redacted(task) });
        self.record.report.finish(Status::Queued, Value::Null, None);
        self.record.report.summary =
            clip(self.record.options["description"].as_str().unwrap_or(task).trim(), 80).replace('\n', " ");
        lock(&self.inbox.0).get_or_insert_default();
        self.claim.insert(claim).save(&self.record)
    }

    /// Runs the task that was begun.
    #[doc(hidden)]
    pub async fn carry_on(&mut self) -> Report {
        self.record.report.status = Status::Running;
        let set = *self.session.rack().with_view(|view| view.section::<Limits>());
        let timeout = self
            .timeout
            .or(set.timeout_secs.map(|seconds| Duration::from_secs(seconds.get().into())))
            .unwrap_or(Duration::MAX);
        let (turns, tokens) = (self.limits.max_turns.or(set.max_turns), self.limits.max_tokens.or(set.max_tokens));
        let ended = self.session.ended();
        let work =
            self.take_turns(turns.map_or(DEFAULT_TURNS, NonZeroU32::get), tokens.map_or(u64::MAX, NonZeroU64::get));
        match ended.run_until_cancelled(tokio::time::timeout(timeout, work)).await {
            Some(Ok(Ok(output))) => self.record.report.finish(Status::Done, output, None),
            Some(Ok(Err(error))) => self.stop_short(Status::Failed, &error.message),
            Some(Err(_)) => self.stop_short(Status::Failed, &format!("it reached its time limit of {timeout:?}")),
            None => return self.interrupt(),
        }
        self.save();
        self.remember("Assistant", &self.record.report.output_text()).await;
        self.record.report.clone()
    }

    /// Marks a run whose future was dropped as cancelled.
    #[doc(hidden)]
    pub fn interrupt(&mut self) -> Report {
        self.stop_short(Status::Cancelled, "it was cancelled");
        self.save();
        self.record.report.clone()
    }

    /// Closes what a run that was cut off left open. Words that were shown stay in the conversation.
    fn mend(&mut self) {
        answer_open_calls(&mut self.record.messages);
        let text = std::mem::take(&mut self.unfinished).said.text;
        self.record
            .messages
            .extend((!text.trim().is_empty()).then(|| Message::Assistant(Said { text, ..Said::default() })));
    }

    fn stop_short(&mut self, status: Status, reason: &str) {
        self.mend();
        self.record.stop_short(status, self.session.rack().redacted(reason));
        // What was sent to it meanwhile is read when it is resumed.
        while self.inbox.deliver(&mut self.record.messages, true) {}
    }

    fn save(&self) {
        if let Some(Err(error)) = self.claim.as_ref().map(|claim| claim.save(&self.record)) {
            (self.listener)(Event::Notice(&format!("the conversation could not be saved: {}", error.message)));
        }
    }

    /// A sub-agent's talk would only crowd the memory.
    async fn remember(&self, speaker: &str, text: &str) {
        let Report { agent, task_id, .. } = &self.record.report;
        if agent == MAIN && !text.trim().is_empty() {
            let turn = json!({ "content": format!("{speaker}: {}", clip(text, MAX_TRANSCRIPT_BYTES)), "kind": "transcript", "thread": task_id });
            quietly(&self.session, Call::new("memory_save", turn)).await;
        }
    }

    async fn take_turns(&mut self, max_turns: u32, max_tokens: u64) -> Result<Value> {
        let wanted =
            Some(&self.record.report.output_schema).filter(|schema| !schema.is_null()).map(Wanted::new).transpose()?;
        if self.prompt.is_none() {
            let instructions: Vec<String> =
                self.instructions.iter().cloned().chain(wanted.as_ref().map(Wanted::instruction)).collect();
            self.prompt = Some(Prompt::gather(&self.session, &instructions, self.record.report.agent == MAIN).await);
        }
        if self.session.is_selective() {
            self.session.discover().await;
        }
        if let Some(Message::User { text }) = self.record.messages.last() {
            self.remember("User", text).await;
        }
        let (tokens_before, mut repeats, mut corrections) = (self.record.report.tokens, Repeats::default(), 0);
        for _ in 0..max_turns {
            if self.record.report.tokens - tokens_before >= max_tokens {
                bail!(TooLarge, "it reached its limit of {max_tokens} tokens");
            }
            self.inbox.deliver(&mut self.record.messages, false);
            self.save();
            let (Said { text, calls, .. }, ending) = self.ask_model().await?;
            if !calls.is_empty() {
                self.save();
                let first = self.record.messages.len();
                let (claim, record) = (&self.claim, &mut self.record);
                let mut places = Vec::new();
                calls::run_all(&self.session, &calls, &self.listener, ending == Ending::Cut, |place, result| {
                    let at = places.partition_point(|&earlier| earlier < place);
                    places.insert(at, place);
                    record.messages.insert(first + at, result);
                    // The last is saved with the next turn.
                    let _ = claim.as_ref().filter(|_| places.len() < calls.len()).map(|claim| claim.save(record));
                })
                .await;
                if repeats.is_stuck(&calls, &mut self.record.messages[first..]) {
                    bail!(Failed, "it was stopped for making the same call again and again");
                }
                continue;
            }
            let read = match (ending, &wanted) {
                (Ending::Cut, _) => {
                    bail!(TooLarge, "the answer was cut off at the model's limit; raise model.max_tokens")
                }
                (Ending::Refused, _) => bail!(Denied, "the model refused to answer"),
                _ if text.trim().is_empty() => Err("it is empty".into()),
                (_, Some(wanted)) => wanted.read(&text),
                (_, None) => Ok(text.trim().into()),
            };
            match read {
                Ok(output) if !self.inbox.deliver(&mut self.record.messages, true) => return Ok(output),
                Ok(_) => {}
                Err(fault) if corrections == MAX_CORRECTIONS => {
                    bail!(Failed, "the model's answer cannot be used: {fault}")
                }
                Err(fault) => {
                    corrections += 1;
                    self.record
                        .messages
                        .push(Message::User { text: format!("That answer cannot be used: {fault}. Give it again.") });
                }
            }
        }
        bail!(TooLarge, "it reached its limit of {max_turns} turns")
    }

    /// Adds the model's next answer to the conversation, which is first trimmed if it would not fit.
    async fn ask_model(&mut self) -> Result<(Said, Ending)> {
        let model = self.session.rack().with_view(|view| Model::chosen(view, self.model.as_deref()))?;
        let (system, tools) = self
            .prompt
            .as_ref()
            .map(|prompt| (&*prompt.system, prompt.tools(&self.session, self.offered)))
            .unwrap_or_default();
        let tool_bytes = |tool: &Definition| tool.description().len() + tool.input_schema().to_string().len();
        let (fixed, messages) = (system.len() + tools.iter().map(tool_bytes).sum::<usize>(), &mut self.record.messages);
        let room = ((model.input_tokens() as f64 * self.bytes_a_token) as usize).saturating_sub(fixed);
        let notice = |text| (self.listener)(Event::Notice(text));
        // The conversation itself is cut only once the model has taken the shorter one.
        let mut sending = messages.clone();
        // Well below the limit, so that it is long before the next trim spoils the provider's cache again.
        if trim::bytes(&sending) > room / 10 * 9 && trim::to(&mut sending, room / 10 * 6) {
            notice("trimmed old tool output to make room");
        }
        loop {
            let request = Request { system, messages: &sending, tools: &tools, thinking: self.thinking, picture: None };
            let outcome = model.stream(self.session.rack(), &request, &*self.listener, &mut self.unfinished).await;
            let sent = trim::bytes(&sending);
            match outcome {
                Ok(()) => break,
                Err(error) if error.code == ErrorCode::TooLarge && trim::to(&mut sending, sent / 2) => {
                    notice("trimmed the conversation, which was too long for the model");
                }
                Err(error) if error.code == ErrorCode::Unsupported && trim::drop_images(&mut sending) => {
                    notice("left the pictures out, since the model's server refused them");
                }
                Err(error) => return Err(error),
            }
        }
        let (Answer { mut said, input_tokens, output_tokens, ending }, sent) =
            (std::mem::take(&mut self.unfinished), fixed + trim::bytes(&sending));
        // Some servers count nothing.
        let counted = Some(input_tokens.saturating_add(output_tokens)).filter(|&counted| counted > 0);
        self.record.report.tokens =
            self.record.report.tokens.saturating_add(counted.unwrap_or((sent + said.text.len()) as u64 / 4));
        self.bytes_a_token = (sent as f64 / input_tokens.max(1) as f64).clamp(1.0, 4.0);
        give_ids(&mut said, &sending);
        sending
            .extend((!said.text.trim().is_empty() || !said.calls.is_empty()).then(|| Message::Assistant(said.clone())));
        *messages = sending;
        Ok((said, ending))
    }
}

/// Some servers give calls no id, or the same one each time.
fn give_ids(said: &mut Said, earlier: &[Message]) {
    for at in 0..said.calls.len() {
        let id = &said.calls[at].id;
        let is_used = earlier.iter().any(|message| matches!(message, Message::Tool { call_id, .. } if call_id == id));
        if id.is_empty() || is_used || said.calls[..at].iter().any(|other| other.id == *id) {
            said.calls[at].id = toolrack_api::util::random_name('c');
        }
    }
}
