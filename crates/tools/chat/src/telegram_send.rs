//! `telegram_send_file`, `telegram_send_photo` and `telegram_send_voice`.

use schemars::JsonSchema;
use serde::Deserialize;
use toolrack_api::{Context, Declaration, Place, Plan, Result, SelfTest, Tool, View, bail};
use toolrack_chat_services::{FileKind, OutgoingFile, Service};

use crate::recipients::{active_service_and_id, find_chat};
use crate::self_tests;
use crate::sending::{self, PreparedSend, SendOutput, missing_setup};

const MEGABYTE: usize = 1 << 20;

pub(crate) struct TelegramSend {
    name: &'static str,
    /// What the description says that it sends.
    noun: &'static str,
    kind: FileKind,
    max_megabytes: usize,
    self_test: fn(View) -> Result<SelfTest>,
}

pub(crate) const ALL: [TelegramSend; 3] = [
    TelegramSend {
        name: "telegram_send_file",
        noun: "a file",
        kind: FileKind::Document,
        max_megabytes: 50,
        self_test: self_tests::file,
    },
    TelegramSend {
        name: "telegram_send_photo",
        noun: "a photo",
        kind: FileKind::Photo,
        max_megabytes: 10,
        self_test: self_tests::photo,
    },
    TelegramSend {
        name: "telegram_send_voice",
        noun: "a voice message",
        kind: FileKind::Voice,
        max_megabytes: 50,
        self_test: self_tests::voice,
    },
];

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    /// In file_cache_dir
    path: String,
    caption: Option<String>,
    filename: Option<String>,
    /// Default: the current chat
    chat_id: Option<String>,
}

pub(crate) struct PreparedFile {
    place: Place,
    /// Its name in the chat.
    name: String,
    caption: String,
}

impl Tool for TelegramSend {
    type Args = Args;
    type Prepared = PreparedSend<PreparedFile>;
    type Output = SendOutput;

    fn declaration(&self) -> Declaration {
        let description = format!("Send {} of up to {} MB to a Telegram chat.", self.noun, self.max_megabytes);
        sending::declaration(self.name, &description, self.self_test).available_if(why_unavailable)
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Self::Prepared>> {
        let cache = cx.resolve("file_cache_dir")?;
        let place = cx.resolve_in_cache(&args.path)?;
        if !place.path().starts_with(cache.path()) {
            bail!(Denied, "only files in file_cache_dir can be sent; copy it there first");
        }
        let chat = find_chat(args.chat_id.as_deref(), &[Service::TELEGRAM], cx)?;

        let name = match args.filename {
            Some(name) if !name.is_empty() => name,
            _ => place.path().file_name().unwrap_or_default().to_string_lossy().into_owned(),
        };
        let file = PreparedFile { place: place.clone(), name, caption: args.caption.unwrap_or_default() };
        Ok(sending::plan(chat, file)?.reads([place]))
    }

    async fn run(&self, prepared: Self::Prepared, cx: &Context) -> Result<SendOutput> {
        let mut chat = prepared.chat(cx);
        let PreparedFile { place, name, mut caption } = prepared.payload;

        let max_bytes = self.max_megabytes * MEGABYTE;
        let bytes = cx.with_files(move |files| files.read(&place, max_bytes)).await?;
        if self.kind == FileKind::Voice && !is_voice_format(&bytes) {
            bail!(Unsupported, "a voice message is OGG/Opus, MP3 or M4A; speech_generate makes one with format ogg");
        }

        cx.redact(&mut caption);
        let id = chat.upload(&OutgoingFile { kind: self.kind, name, bytes, caption }).await?;
        Ok(SendOutput::new("Sent", &chat, vec![id]))
    }
}

fn why_unavailable(view: View) -> Option<String> {
    if let Some((service, _)) = active_service_and_id(view)
        && service != Service::TELEGRAM
    {
        return Some("this chat is not on Telegram".into());
    }
    missing_setup(&[Service::TELEGRAM], view)
}

fn is_voice_format(bytes: &[u8]) -> bool {
    let is_ogg = bytes.starts_with(b"OggS");
    // An MP3 starts with a tag, or with the eleven set bits that begin a frame.
    let is_mp3 = bytes.starts_with(b"ID3") || matches!(bytes, [0xff, 0xe0..=0xff, ..]);
    let is_m4a = bytes.get(4..8) == Some(b"ftyp");
    is_ogg || is_mp3 || is_m4a
}
