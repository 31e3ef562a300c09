//! Keeping a conversation within the model's context.

use toolrack_api::clip;

use crate::Message;

const TRIMMED: &str = "\n[trimmed to save context; call again if you need it]";
const KEPT_BYTES: usize = 200;
/// About what a picture costs, as text.
const IMAGE_BYTES: usize = 6000;

fn size(message: &Message) -> usize {
    20 + match message {
        Message::User { text } => text.len(),
        Message::Assistant(said) => {
            said.text.len() + said.calls.iter().map(|call| 40 + call.arguments.len()).sum::<usize>()
        }
        Message::Tool { text, images, .. } => text.len() + images.len() * IMAGE_BYTES,
    }
}

pub(crate) fn bytes(messages: &[Message]) -> usize {
    messages.iter().map(size).sum()
}

fn shorten(message: &mut Message, to: usize) -> usize {
    let before = size(message);
    if let Message::Tool { text, images, .. } = message
        && (text.len() > to + 2 * TRIMMED.len() || !images.is_empty())
    {
        *text = format!("{}{TRIMMED}", clip(text, to));
        images.clear();
    }
    before.saturating_sub(size(message))
}

/// Cuts down to about `target` bytes: old tool output first, then the oldest exchanges, and the newest output
/// only if that is still half as much again.
/// The first request and the latest one stay. Gives whether anything went.
pub(crate) fn to(messages: &mut Vec<Message>, target: usize) -> bool {
    let (before, is_said) = (bytes(messages), |message: &Message| matches!(message, Message::Assistant(_)));
    let (mut total, mut newest) = (before, messages.iter().rposition(is_said).unwrap_or(0));
    for message in &mut messages[..newest] {
        total -= if total > target { shorten(message, KEPT_BYTES) } else { 0 };
    }
    let request = messages.iter().rposition(|message| matches!(message, Message::User { .. })).unwrap_or(0);
    for message in &mut messages[..request] {
        if let Message::User { text } = message
            && total > target
            && text.len() > target / 2 + KEPT_BYTES
        {
            total -= text.len();
            *text = clip(text, target / 4).into();
            total += text.len();
        }
    }
    while bytes(&messages[..newest]) > target / 4 && total > target {
        let request = messages.iter().rposition(|message| matches!(message, Message::User { .. }));
        let Some(start) = (1..newest).find(|&at| Some(at) != request) else { break };
        let results =
            messages[start + 1..].iter().take_while(|message| matches!(message, Message::Tool { .. })).count();
        total -= messages.drain(start..=start + results).map(|message| size(&message)).sum::<usize>();
        newest -= 1 + results;
    }
    if total > target / 2 * 3 {
        let share = target.saturating_sub(bytes(&messages[..newest])) / (messages.len() - newest).max(1);
        messages[newest..].iter_mut().for_each(|message| _ = shorten(message, share.max(KEPT_BYTES)));
    }
    bytes(messages) < before
}

/// For a model that turns out to have no vision. Gives whether there were any.
pub(crate) fn drop_images(messages: &mut [Message]) -> bool {
    let mut had_any = false;
    for message in messages {
        if let Message::Tool { text, images, .. } = message
            && !std::mem::take(images).is_empty()
        {
            text.push_str("\n[the picture was left out, since the model's server refused it]");
            had_any = true;
        }
    }
    had_any
}
