//! The calls by which `toolrack check` tests the sending tools. Each writes to the first allowed chat.

use serde_json::{Value, json};
use toolrack_api::{Expectation, Result, SelfTest, View, bail};
use toolrack_chat_services::Service;

use crate::contacts::CONTACTS_FILE;
use crate::sending::message_services;

const TEXT: &str = "toolrack check";
/// One grey pixel.
const PICTURE: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\0\0\0\0:~\x9bU\
    \x00\x00\x00\x0a\x49\x44\x41\x54\x78\x9c\x63\x68\x00\x00\x00\x82\x00\x81\x77\xcd\x72\xb6\0\0\0\0IEND\xaeB`\x82";

pub(crate) fn message(view: View) -> Result<SelfTest> {
    let (service, id) = first_allowed_chat(&message_services(), view)?;
    Ok(expect_a_message(send_args(&service.chat_name(&id))))
}

pub(crate) fn reaction(view: View) -> Result<SelfTest> {
    let (service, id) = first_allowed_chat(&message_services(), view)?;
    let channel = service.chat_name(&id);
    let test = expect_a_message(json!({ "channel": channel, "emoji": service.sample_emoji() }));
    Ok(test.after("message", send_args(&channel)).taking("message_id"))
}

pub(crate) fn contact(view: View) -> Result<SelfTest> {
    let (service, id) = first_allowed_chat(Service::ALL, view)?;
    let contact_id = format!("{}:{id}", service.short_name());
    let test = expect_a_message(json!({ "contact_id": contact_id, "message": TEXT }));
    Ok(test.given(CONTACTS_FILE, format!("```yaml\ncontact_id: \"{contact_id}\"\n```\n")))
}

pub(crate) fn file(view: View) -> Result<SelfTest> {
    Ok(upload("check.txt", view)?.given("file_cache_dir/check.txt", TEXT))
}

pub(crate) fn photo(view: View) -> Result<SelfTest> {
    Ok(upload("check.png", view)?.given("file_cache_dir/check.png", PICTURE))
}

pub(crate) fn voice(view: View) -> Result<SelfTest> {
    let speech = json!({ "text": TEXT, "provider": "espeak-ng", "format": "ogg" });
    Ok(upload("", view)?.after("speech_generate", speech).taking("path"))
}

fn upload(path: &str, view: View) -> Result<SelfTest> {
    let (_, chat_id) = first_allowed_chat(&[Service::TELEGRAM], view)?;
    Ok(expect_a_message(json!({ "path": path, "chat_id": chat_id, "caption": TEXT })))
}

fn send_args(channel: &str) -> Value {
    json!({ "action": "send", "channel": channel, "content": TEXT })
}

fn expect_a_message(args: Value) -> SelfTest {
    SelfTest::new(args, Expectation::Gives("message_id")).contacting_outside()
}

/// Its service and its id.
fn first_allowed_chat(services: &[Service], view: View) -> Result<(Service, String)> {
    for &service in services {
        if let Some(settings) = service.settings(view)
            && let Some(id) = settings.allowed_chats().first()
        {
            return Ok((service, id.clone()));
        }
    }
    bail!(Unavailable, "list a chat in allowed_chat_ids")
}
