//! `contacts/ACTIVE.md`: a fenced block of flat YAML for each contact.

use std::collections::HashMap;

use toolrack_api::{Context, ErrorCode, Result, without_comments};
use toolrack_chat_services::Service;

pub(crate) const CONTACTS_FILE: &str = "file_state_dir/contacts/ACTIVE.md";
const MAX_FILE_BYTES: usize = 8 << 20;

/// One contact's profile.
pub(crate) struct Contact {
    /// Each key's value, or the items of its list.
    fields: HashMap<String, Vec<String>>,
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
        let mut fields: HashMap<String, Vec<String>> = HashMap::new();
        let mut key = "";
        for line in block.lines() {
            let line = line.trim();
            let value = if let Some(list_item) = line.strip_prefix("- ") {
                list_item
            } else if let Some((name, value)) = line.split_once(':') {
                key = name.trim();
                value.trim()
            } else {
                continue;
            };
            fields.entry(key.to_owned()).or_default().extend(parse_values(value));
        }
        Self { fields }
    }

    pub fn id(&self) -> &str {
        self.value("contact_id")
    }

    fn values(&self, key: &str) -> &[String] {
        self.fields.get(key).map_or(&[], Vec::as_slice)
    }

    /// Empty if the profile has none.
    fn value(&self, key: &str) -> &str {
        self.values(key).first().map_or("", String::as_str)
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
            for chat_id in self.values(key) {
                addresses.push(Address { service, chat_id });
            }
        }
        addresses
    }
}

/// The items of `[a, b]`, or the one value that `text` is.
fn parse_values(text: &str) -> Vec<String> {
    if let Some(list) = text.strip_prefix('[')
        && let Some((items, _)) = list.split_once(']')
    {
        return items.split(',').filter_map(parse_scalar).collect();
    }
    match parse_scalar(text) {
        Some(value) => vec![value],
        None => Vec::new(),
    }
}

/// A YAML value without its quotes or comment. `None` if it is empty or null.
fn parse_scalar(text: &str) -> Option<String> {
    let text = text.trim();
    let value = quoted_value(text).or_else(|| bare_value(text))?.trim();
    if value.is_empty() { None } else { Some(value.to_owned()) }
}

fn quoted_value(text: &str) -> Option<&str> {
    for quote in ['"', '\''] {
        if let Some(rest) = text.strip_prefix(quote) {
            let (value, _) = rest.split_once(quote)?;
            return Some(value);
        }
    }
    None
}

fn bare_value(text: &str) -> Option<&str> {
    let before_comment = text.split(" #").next()?;
    if before_comment.starts_with('#') || matches!(before_comment, "null" | "~") {
        return None;
    }
    Some(before_comment)
}
