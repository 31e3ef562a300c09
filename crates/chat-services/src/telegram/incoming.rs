//! A Telegram message as an [`IncomingMessage`].

use std::ops::Range;

use toolrack_api::{ReplyTarget, clip};

use super::responses::{BotUser, Message, Peer};
use crate::{Attachment, IncomingMessage};

const MAX_QUOTE_BYTES: usize = 1000;
const MAX_CONTENT_BYTES: usize = 2000;

impl Message {
    pub(super) fn to_incoming(&self, me: &BotUser) -> IncomingMessage {
        let mut text = self.typed_text().to_owned();
        let mention = find_mention(&text, me);
        let mentions_bot = mention.is_some();
        if let Some(mention) = mention {
            text.replace_range(mention, "");
        }

        let replied_to = self.replied_to();
        let replies_to_bot = replied_to.is_some_and(|earlier| earlier.from.id == me.id);
        let attachments = [self.attachment(), replied_to.and_then(Self::attachment)];

        IncomingMessage {
            target: ReplyTarget {
                chat: self.chat.id.to_string(),
                thread: self.topic(),
                message: Some(self.message_id.to_string()),
            },
            sender_id: self.from.id.to_string(),
            sender_name: display_name(self.sender_chat.as_ref().unwrap_or(&self.from)),
            text,
            notes: self.notes(),
            attachments: attachments.into_iter().flatten().collect(),
            album: self.media_group_id.clone(),
            time: self.date,
            is_addressed: mentions_bot || replies_to_bot,
            is_forwarded: self.forward_origin.is_some(),
        }
    }

    fn typed_text(&self) -> &str {
        self.text.as_deref().or(self.caption.as_deref()).unwrap_or_default()
    }

    fn topic(&self) -> Option<String> {
        if !self.is_topic_message {
            return None;
        }
        self.message_thread_id.map(|id| id.to_string())
    }

    fn replied_to(&self) -> Option<&Self> {
        let earlier = self.reply_to_message.as_deref()?;
        // In a topic, a message that replies to none points to the one that opened the topic.
        if earlier.forum_topic_created.is_some() { None } else { Some(earlier) }
    }

    fn attachment(&self) -> Option<Attachment> {
        let files_and_default_names = [
            (self.photo.last(), "photo.jpg"),
            (self.document.as_ref(), "file"),
            (self.voice.as_ref(), "voice.ogg"),
            (self.audio.as_ref(), "audio.mp3"),
            (self.video.as_ref(), "video.mp4"),
            (self.video_note.as_ref(), "video.mp4"),
            (self.animation.as_ref(), "animation.mp4"),
        ];
        for (file, default_name) in files_and_default_names {
            if let Some(file) = file
                && let Some(file_id) = &file.file_id
            {
                let name = file.file_name.as_deref().unwrap_or(default_name);
                return Some(Attachment { name: name.to_owned(), source: file_id.clone() });
            }
        }
        None
    }

    /// What the message holds or points to besides its text and files.
    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if let Some(earlier) = self.replied_to() {
            let quoted = self.quote.text.as_deref().unwrap_or(earlier.typed_text());
            notes.push(format!("In reply to {}: {}", display_name(&earlier.from), clip(quoted, MAX_QUOTE_BYTES)));
        }
        if self.forward_origin.is_some() {
            notes.push("This was forwarded, so the words are somebody else's".to_owned());
        }
        if let Some(sticker) = &self.sticker {
            notes.push(format!("A sticker: {}", sticker.emoji));
        }

        let other_content = [
            ("location", &self.location),
            ("contact", &self.contact),
            ("poll", &self.poll),
            ("dice", &self.dice),
            ("checklist", &self.checklist),
        ];
        for (kind, content) in other_content {
            if let Some(content) = content {
                notes.push(format!("A {kind}: {}", clip(&content.to_string(), MAX_CONTENT_BYTES)));
            }
        }
        notes
    }
}

/// Such as `Ann (tg:@ann)`.
fn display_name(peer: &Peer) -> String {
    let name = peer.first_name.as_deref().or(peer.title.as_deref()).unwrap_or_default();
    match &peer.username {
        Some(username) => format!("{name} (tg:@{username})"),
        None => format!("{name} (tg:{})", peer.id),
    }
}

/// Where `text` first has the bot's `@username`, in any case, and not as the start of a longer one.
fn find_mention(text: &str, me: &BotUser) -> Option<Range<usize>> {
    let mention = format!("@{}", me.username).to_ascii_lowercase();
    let text = text.to_ascii_lowercase();
    for (start, _) in text.match_indices(&mention) {
        let end = start + mention.len();
        let name_goes_on = text[end..].starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
        if !name_goes_on {
            return Some(start..end);
        }
    }
    None
}
