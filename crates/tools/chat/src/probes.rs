//! The calls by which `toolrack check` proves the sending tools. Each writes to the first allowed chat.

use serde_json::{Value, json};
use toolrack_api::{Expectation, Result, SelfTest, View, error};

use crate::Service;
use crate::message::SERVICES;

const WORDS: &str = "toolrack check";
/// One grey pixel.
const PICTURE: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\0\0\0\0:~\x9bU\
    \x00\x00\x00\x0a\x49\x44\x41\x54\x78\x9c\x63\x68\x00\x00\x00\x82\x00\x81\x77\xcd\x72\xb6\0\0\0\0IEND\xaeB`\x82";

fn first_chat(services: &[Service], view: View) -> Result<(Service, String)> {
    let first = |&service: &Service| Some((service, service.settings(view)?.allowed().into_iter().next()?));
    services.iter().find_map(first).ok_or_else(|| error!(Unavailable, "list a chat in allowed_chat_ids"))
}

fn sending(args: Value) -> SelfTest {
    SelfTest::new(args, Expectation::Gives("message_id")).contacting_outside()
}

pub(crate) fn message(view: View) -> Result<SelfTest> {
    let (service, id) = first_chat(&SERVICES, view)?;
    Ok(sending(json!({ "action": "send", "channel": format!("{}:{id}", service.name()), "content": WORDS })))
}

pub(crate) fn reaction(view: View) -> Result<SelfTest> {
    let (first, (service, _)) = (message(view)?.args, first_chat(&SERVICES, view)?);
    let args = json!({ "channel": first["channel"], "emoji": if service == Service::Slack { "eyes" } else { "👀" } });
    Ok(sending(args).after("message", first).taking("message_id"))
}

pub(crate) fn contact(view: View) -> Result<SelfTest> {
    let (service, id) = first_chat(&Service::ALL, view)?;
    let id = format!("{}:{id}", if service == Service::Telegram { "tg" } else { service.name() });
    let probe = sending(json!({ "contact_id": id, "message": WORDS }));
    Ok(probe.given("file_state_dir/contacts/ACTIVE.md", format!("```yaml\ncontact_id: \"{id}\"\n```\n")))
}

fn upload(path: &str, view: View) -> Result<SelfTest> {
    Ok(sending(json!({ "path": path, "chat_id": first_chat(&[Service::Telegram], view)?.1, "caption": WORDS })))
}

pub(crate) fn file(view: View) -> Result<SelfTest> {
    Ok(upload("check.txt", view)?.given("file_cache_dir/check.txt", WORDS))
}

pub(crate) fn photo(view: View) -> Result<SelfTest> {
    Ok(upload("check.png", view)?.given("file_cache_dir/check.png", PICTURE))
}

pub(crate) fn voice(view: View) -> Result<SelfTest> {
    let speech = json!({ "text": WORDS, "provider": "espeak-ng", "format": "ogg" });
    Ok(upload("", view)?.after("speech_generate", speech).taking("path"))
}
