//! `telegram_send_file`, `telegram_send_photo` and `telegram_send_voice`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_api::{Context, Declaration, Place, Plan, Rendered, Result, SelfTest, Tool, View, bail};

use crate::render::Styled;
use crate::services::Upload;
use crate::{Chat, Service, probes};

const MAX_CAPTION: usize = 1024;

pub(crate) struct TelegramSend {
    name: &'static str,
    what: &'static str,
    method: &'static str,
    field: &'static str,
    megabytes: usize,
    probe: fn(View) -> Result<SelfTest>,
}

pub(crate) const ALL: [TelegramSend; 3] = [
    TelegramSend {
        name: "telegram_send_file",
        what: "a file",
        method: "sendDocument",
        field: "document",
        probe: probes::file,
        megabytes: 50,
    },
    TelegramSend {
        name: "telegram_send_photo",
        what: "a photo",
        method: "sendPhoto",
        field: "photo",
        probe: probes::photo,
        megabytes: 10,
    },
    TelegramSend {
        name: "telegram_send_voice",
        what: "a voice message",
        method: "sendVoice",
        field: "voice",
        probe: probes::voice,
        megabytes: 50,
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

fn is_voice(bytes: &[u8]) -> bool {
    matches!(bytes, [b'O', b'g', b'g', b'S', ..] | [b'I', b'D', b'3', ..] | [0xff, 0xe0..=0xff, ..])
        || bytes.get(4..8) == Some(b"ftyp")
}

impl Tool for TelegramSend {
    type Args = Args;
    type Prepared = (Chat, (Place, Args));
    type Output = Rendered;

    fn declaration(&self) -> Declaration {
        let description = format!("Send {} of up to {} MB to a Telegram chat.", self.what, self.megabytes);
        crate::sending(self.name, &description, self.probe).available_if(|view| match Service::answered(view) {
            Some(Service::Slack) => Some("this chat is not on Telegram".into()),
            _ => Service::lacking(&[Service::Telegram], view),
        })
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Self::Prepared>> {
        let (cache, place) = (cx.resolve("file_cache_dir")?, cx.resolve_in_cache(&args.path)?);
        if !place.path().starts_with(cache.path()) {
            bail!(Denied, "only files in file_cache_dir can be sent; copy it there first");
        }
        let chat = Chat::named(args.chat_id.as_deref(), &[Service::Telegram], cx)?;
        Ok(chat.plan((place.clone(), args))?.reads([place]))
    }

    async fn run(&self, (mut chat, (place, args)): Self::Prepared, cx: &Context) -> Result<Rendered> {
        let (own_name, most) = (place.path().file_name().unwrap_or_default(), self.megabytes << 20);
        let name = args.filename.filter(|name| !name.is_empty()).unwrap_or(own_name.to_string_lossy().into());
        let bytes = cx.with_files(move |files| files.read(&place, most)).await?;
        if self.field == "voice" && !is_voice(&bytes) {
            bail!(Unsupported, "a voice message is OGG/Opus, MP3 or M4A; speech_generate makes one with format ogg");
        }
        let mut caption = args.caption.unwrap_or_default();
        cx.redact(&mut caption);
        let fields = match &Styled::of(&caption, false).parts(MAX_CAPTION)[..] {
            [] => json!({}),
            [(text, entities)] => json!({ "caption": text, "caption_entities": entities }),
            _ => bail!(TooLarge, "a caption has at most {MAX_CAPTION} characters; send the rest as a message"),
        };
        let answer = chat.call(self.method, fields, Some(&Upload { field: self.field, name, bytes })).await?;
        Ok(chat.outcome("Sent", &[answer["result"]["message_id"].clone()]))
    }
}
