//! `contacts_send`.

use schemars::JsonSchema;
use serde::Deserialize;
use toolrack_api::{Context, Declaration, Plan, Result, Tool, View, bail};
use toolrack_chat_services::Service;

use crate::contacts::{CONTACTS_FILE, contacts_named, read_contacts};
use crate::recipients::{active_service_and_id, allowed_chats};
use crate::self_tests;
use crate::sending::{self, PreparedSend, SendOutput, missing_setup};

pub(crate) struct ContactsSend;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    /// Or the nickname, from file_state_dir/contacts/ACTIVE.md
    contact_id: String,
    /// Markdown
    message: String,
}

impl Tool for ContactsSend {
    type Args = Args;
    type Prepared = PreparedSend<String>;
    type Output = SendOutput;

    fn declaration(&self) -> Declaration {
        let description = "Send a message to a contact, on Telegram, Slack or LINE as their profile says.";
        sending::declaration("contacts_send", description, self_tests::contact)
            .argument_alias("message_text", "message")
            .available_if(|view| missing_setup(Service::ALL, view).or_else(|| off_in_this_group(view)))
    }

    async fn plan(&self, Args { contact_id, message }: Args, cx: &Context) -> Result<Plan<Self::Prepared>> {
        let contacts = read_contacts(cx).await?;
        let contact = match contacts_named(&contact_id, &contacts)[..] {
            [contact] => contact,
            [] => bail!(NotFound, "{CONTACTS_FILE} has no contact {contact_id:.80}"),
            _ => bail!(Ambiguous, "several contacts are called {contact_id:.80}; see {CONTACTS_FILE}"),
        };

        // A model can write the contacts, so only the settings say where messages may go.
        let allowed = allowed_chats(Service::ALL, cx);
        for address in contact.addresses() {
            let chat = allowed.iter().find(|chat| chat.service() == address.service && chat.id == address.chat_id);
            if let Some(chat) = chat {
                return sending::plan(chat.clone(), message);
            }
        }
        bail!(Denied, "no chat of {contact_id:.80} is in allowed_chat_ids")
    }

    async fn run(&self, prepared: Self::Prepared, cx: &Context) -> Result<SendOutput> {
        let mut chat = prepared.chat(cx);
        let ids = chat.send(&prepared.payload, None).await?;
        Ok(SendOutput::new("Sent", &chat, ids))
    }
}

/// Why the tool is unavailable, if the session answers a group.
///
/// Anyone there could have the owner's contacts written to.
fn off_in_this_group(view: View) -> Option<String> {
    if !view.chat()?.is_group {
        return None;
    }
    let (service, _) = active_service_and_id(view)?;
    if service.settings(view)?.contacts_in_groups {
        return None;
    }
    Some(format!("contacts_send is off in groups unless {}.contacts_in_groups is true", service.name()))
}
