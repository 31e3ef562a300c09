//! The body of a request for a message.

use std::num::NonZeroU32;

use serde::Serialize;
use serde_json::{Map, Value};
use toolrack_api::{Image, SchemaFormat, portable};

use super::{BlockFields, BlockKind};
use crate::fingerprint::Fingerprint;
use crate::settings::Settings;
use crate::{AssistantMessage, Message, Model, Request, ToolCall, lenient};

const DEFAULT_MAX_TOKENS: u32 = 16_384;
/// With a mark on the last two, the conversation is found in the cache however many blocks lie between them.
const CACHED_USER_TURNS: usize = 2;

#[derive(Serialize)]
pub(super) struct Body<'a> {
    model: &'a str,
    max_tokens: u32,
    system: [Block<'a>; 1],
    messages: Vec<Turn<'a>>,
    stream: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking: Option<Thinking>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Thinking {
    Adaptive,
    Enabled { budget_tokens: NonZeroU32 },
}

#[derive(Serialize)]
struct Turn<'a> {
    role: Role,
    content: Vec<Block<'a>>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    User,
    Assistant,
}

#[derive(Serialize)]
struct Block<'a> {
    #[serde(flatten)]
    content: Content<'a>,
    /// Has the server cache the request up to here.
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<CacheControl>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Content<'a> {
    Text {
        text: &'a str,
    },
    Image {
        source: ImageSource<'a>,
    },
    ToolUse {
        id: String,
        name: String,
        input: Value,
    },
    ToolResult {
        tool_use_id: String,
        content: Vec<Content<'a>>,
        is_error: bool,
    },
    /// A block of an earlier answer, exactly as it was stored.
    #[serde(untagged)]
    Verbatim(&'a Map<String, Value>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct ImageSource<'a> {
    media_type: &'a str,
    data: &'a str,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum CacheControl {
    Ephemeral,
}

impl<'a> From<Content<'a>> for Block<'a> {
    fn from(content: Content<'a>) -> Self {
        Self { content, cache_control: None }
    }
}

impl<'a> Body<'a> {
    pub fn new(model: &'a Model, request: &Request<'a>) -> Self {
        // This one mark caches the tools too, since they come before it.
        let system =
            Block { content: Content::Text { text: request.system }, cache_control: Some(CacheControl::Ephemeral) };
        let mut turns = turns(model, request);
        mark_for_cache(&mut turns);
        let thinking = thinking(&model.settings, request, &turns);

        Self {
            model: &model.name,
            max_tokens: max_tokens(&model.settings),
            system: [system],
            messages: turns,
            stream: true,
            tools: request.tools.iter().map(|tool| tool.to_json(SchemaFormat::Anthropic)).collect(),
            thinking,
        }
    }
}

fn max_tokens(settings: &Settings) -> u32 {
    if let Some(tokens) = settings.max_tokens {
        return tokens.get();
    }
    let thinking_budget = settings.thinking_budget.map_or(0, NonZeroU32::get);
    DEFAULT_MAX_TOKENS.saturating_add(thinking_budget)
}

fn thinking(settings: &Settings, request: &Request, turns: &[Turn]) -> Option<Thinking> {
    let thinks_by_default = settings.thinking || settings.thinking_budget.is_some();
    if !request.thinking.unwrap_or(thinks_by_default) {
        return None;
    }
    match settings.thinking_budget {
        // With a budget, the server refuses to go on from calls whose thinking is missing.
        Some(_) if is_among_calls_without_thinking(turns) => None,
        Some(budget_tokens) => Some(Thinking::Enabled { budget_tokens }),
        None => Some(Thinking::Adaptive),
    }
}

/// Whether the model's answers since its last one without calls all lack thinking.
fn is_among_calls_without_thinking(turns: &[Turn]) -> bool {
    let mut has_calls = false;
    for turn in turns.iter().rev().filter(|turn| turn.role == Role::Assistant) {
        if !turn.content.iter().any(|block| matches!(block.content, Content::ToolUse { .. })) {
            break;
        }
        if turn.content.iter().any(|block| matches!(block.content, Content::Verbatim(_))) {
            return false;
        }
        has_calls = true;
    }
    has_calls
}

/// The roles must alternate, so messages of the same role in a row share a turn.
fn turns<'a>(model: &Model, request: &Request<'a>) -> Vec<Turn<'a>> {
    let mut turns: Vec<Turn> = Vec::new();
    let mut before = Fingerprint::of_start(request);
    for message in request.messages {
        let turn = turn_of(message, model, &before);
        before.add(message);
        match turns.last_mut() {
            Some(last) if last.role == turn.role => last.content.extend(turn.content),
            _ => turns.push(turn),
        }
    }

    if let Some(image) = request.picture
        && let Some(last) = turns.last_mut()
    {
        last.content.insert(0, picture(image).into());
    }
    turns
}

fn mark_for_cache(turns: &mut [Turn]) {
    let user_turns = turns.iter_mut().filter(|turn| turn.role == Role::User);
    for turn in user_turns.rev().take(CACHED_USER_TURNS) {
        if let Some(block) = turn.content.last_mut() {
            block.cache_control = Some(CacheControl::Ephemeral);
        }
    }
}

fn turn_of<'a>(message: &'a Message, model: &Model, before: &Fingerprint) -> Turn<'a> {
    match message {
        Message::User { text } => Turn { role: Role::User, content: vec![Content::Text { text }.into()] },
        Message::Assistant(message) => {
            let thinking_fits = message.model == model.name && message.came_after == before.as_str();
            Turn { role: Role::Assistant, content: assistant_blocks(message, thinking_fits) }
        }
        Message::Tool { call_id, text, images, is_error } => {
            let mut content = vec![Content::Text { text }];
            content.extend(images.iter().map(picture));
            let result = Content::ToolResult { tool_use_id: portable(call_id), content, is_error: *is_error };
            Turn { role: Role::User, content: vec![result.into()] }
        }
    }
}

/// Blank text is left out, since the server refuses it.
fn assistant_blocks(message: &AssistantMessage, thinking_fits: bool) -> Vec<Block<'_>> {
    if let Value::Array(stored) = &message.reasoning
        && thinking_fits
    {
        return restored_blocks(stored, &message.calls);
    }

    let mut blocks = Vec::new();
    if !message.text.trim().is_empty() {
        blocks.push(Content::Text { text: &message.text }.into());
    }
    blocks.extend(message.calls.iter().map(tool_use));
    blocks
}

/// The stored blocks of an answer with thinking, with its calls in place of their placeholders.
fn restored_blocks<'a>(stored: &'a [Value], calls: &[ToolCall]) -> Vec<Block<'a>> {
    let mut blocks = Vec::new();
    let mut calls = calls.iter();
    for block in stored {
        let Some(verbatim) = block.as_object() else { continue };
        let fields: BlockFields = lenient::from_value(block);
        let is_blank = fields.text.is_some_and(|text| text.trim().is_empty());

        if fields.kind == BlockKind::ToolUse {
            if let Some(call) = calls.next() {
                blocks.push(tool_use(call));
            }
        } else if !is_blank {
            blocks.push(Content::Verbatim(verbatim).into());
        }
    }
    blocks
}

fn tool_use<'a>(call: &ToolCall) -> Block<'a> {
    let id = portable(&call.id);
    Content::ToolUse { id, name: call.name_for_history(), input: call.arguments_for_history() }.into()
}

fn picture(image: &Image) -> Content<'_> {
    Content::Image { source: ImageSource { media_type: &image.mime_type, data: &image.data } }
}
