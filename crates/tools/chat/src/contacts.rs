//! `contacts/ACTIVE.md`: a fenced block of flat YAML for each contact.

use toolrack_api::util::Yaml;
use toolrack_api::{Context, ErrorCode, Result, without_comments};
use toolrack_chat_services::Service;

pub(crate) const CONTACTS_FILE: &str = "file_state_dir/contacts/ACTIVE.md";
const MAX_FILE_BYTES: usize = 8 << 20;

/// One contact's profile.
pub(crate) struct Contact {
    fields: Yaml,
}

/// A chat in which a contact can be reached.
pub(crate) struct Address<'a> {
    pub service: Service,
    pub chat_id: &'a str,
}

/// Every contact that has an id. There are none if the file does not exist.
pub(crate) async fn read_contacts(cx: &Context) -> Result<Vec<Contact>> {
    let place = cx.resolve(CONTACTS_FILE)?;
    match cx.with_files(move |files| files.read_text(&place, MAX_FILE_BYTES)).await {
        Ok(text) => Ok(parse_contacts(&text)),
        Err(error) if error.code == ErrorCode::NotFound => Ok(Vec::new()),
        Err(error) => Err(error),
    }
}

fn parse_contacts(markdown: &str) -> Vec<Contact> {
    let markdown = without_comments(markdown);
    // Every second stretch between fences is inside a block.
    let blocks = markdown.split("```").skip(1).step_by(2);
    blocks.map(Contact::parse).filter(|contact| !contact.id().is_empty()).collect()
}

/// The contacts whose id or nickname is `name`, in any case.
pub(crate) fn contacts_named<'a>(name: &str, contacts: &'a [Contact]) -> Vec<&'a Contact> {
    let name = name.trim().to_lowercase();
    let has_name =
        |contact: &&Contact| contact.id().to_lowercase() == name || contact.value("nickname").to_lowercase() == name;
    contacts.iter().filter(has_name).collect()
}

impl Contact {
    fn parse(block: &str) -> Self {
        Self { fields: Yaml::parse(block) }
    }

    pub fn id(&self) -> &str {
        self.value("contact_id")
    }

    /// Empty if the profile has none.
    fn value(&self, key: &str) -> &str {
        self.fields.value(key).unwrap_or_default()
    }

    /// Where it can be reached: on its own `channel` first, and in private before in a group.
    pub fn addresses(&self) -> Vec<Address<'_>> {
        let mut addresses = Vec::new();
        for &service in Service::ALL {
            addresses.extend(self.addresses_under(service.contact_keys().private, service));
        }
        for &service in Service::ALL {
            if let Some(chat_id) = service.chat_of_contact(self.id()) {
                addresses.push(Address { service, chat_id });
            }
        }
        for &service in Service::ALL {
            addresses.extend(self.addresses_under(service.contact_keys().groups, service));
        }

        let preferred_service = self.value("channel");
        addresses.sort_by_key(|address| address.service.name() != preferred_service);
        addresses
    }

    fn addresses_under(&self, keys: &[&str], service: Service) -> Vec<Address<'_>> {
        let mut addresses = Vec::new();
        for key in keys {
            for chat_id in self.fields.values(key) {
                addresses.push(Address { service, chat_id });
            }
        }
        addresses
    }
}
