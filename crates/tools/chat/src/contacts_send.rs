//! `contacts_send`.

use schemars::JsonSchema;
use serde::Deserialize;
use toolrack_api::{Context, Declaration, Plan, Rendered, Result, Tool, View, bail};

use crate::contacts::Contact;
use crate::{Chat, Service};

pub(crate) struct ContactsSend;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    /// Or the nickname, from file_state_dir/contacts/ACTIVE.md
    contact_id: String,
    /// Markdown
    message: String,
}

/// Anyone in a group could otherwise have the owner's contacts written to.
fn hidden_in_group(view: View) -> Option<String> {
    let service = Service::answered(view).filter(|_| view.venue.is_some_and(|venue| venue.is_group))?;
    let is_hidden = !service.settings(view)?.contacts_in_groups;
    is_hidden.then(|| format!("contacts_send is off in groups unless {}.contacts_in_groups is true", service.name()))
}

impl Tool for ContactsSend {
    type Args = Args;
    type Prepared = (Chat, String);
    type Output = Rendered;

    fn declaration(&self) -> Declaration {
        crate::sending(
            "contacts_send",
            "Send a message to a contact, on Telegram, Slack or LINE as their profile says.",
            crate::probes::contact,
        )
        .available_if(|view| Service::lacking(&Service::ALL, view).or_else(|| hidden_in_group(view)))
    }

    async fn plan(&self, Args { contact_id, message }: Args, cx: &Context) -> Result<Plan<Self::Prepared>> {
        let (all, allowed) = (Contact::all(cx)?, Chat::allowed(&Service::ALL, cx));
        let contact = match all.iter().filter(|contact| contact.is_called(&contact_id)).collect::<Vec<_>>()[..] {
            [contact] => contact,
            [] => bail!(NotFound, "file_state_dir/contacts/ACTIVE.md has no contact {contact_id:.80}"),
            _ => {
                bail!(Ambiguous, "several contacts are called {contact_id:.80}; see file_state_dir/contacts/ACTIVE.md")
            }
        };
        // A model can write the contacts, so only the settings say where messages may go.
        let allowed = |(service, id)| allowed.iter().find(|chat| chat.service() == service && chat.id == id);
        match contact.chats().into_iter().find_map(allowed) {
            Some(chat) => chat.clone().plan(message),
            None => bail!(Denied, "no chat of {contact_id:.80} is in allowed_chat_ids"),
        }
    }

    async fn run(&self, (mut chat, message): Self::Prepared, _: &Context) -> Result<Rendered> {
        chat.send(&message, None).await
    }
}
