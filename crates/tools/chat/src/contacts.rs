//! `contacts/ACTIVE.md`: a fenced block of flat YAML for each contact.

use std::collections::HashMap;

use toolrack_api::{Context, ErrorCode, Result, without_comments};

use crate::Service;

const MAX_BYTES: usize = 8 << 20;

/// Each key's value, or the items of its list.
pub(crate) struct Contact(HashMap<String, Vec<String>>);

fn scalar(text: &str) -> Option<String> {
    let text = text.trim();
    let quoted = ['"', '\''].into_iter().find_map(|quote| Some(text.strip_prefix(quote)?.split_once(quote)?.0));
    let bare = || text.split(" #").next().filter(|bare| !bare.starts_with('#') && !matches!(*bare, "null" | "~"));
    quoted.or_else(bare).map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

impl Contact {
    fn parse(block: &str) -> Self {
        let (mut fields, mut key) = (HashMap::<_, Vec<_>>::new(), "");
        for line in block.lines().map(str::trim) {
            let value = match (line.strip_prefix("- "), line.split_once(':')) {
                (Some(item), _) => item,
                (None, Some((name, value))) => {
                    key = name.trim();
                    value.trim()
                }
                (None, None) => continue,
            };
            let list = value.strip_prefix('[').and_then(|list| list.split_once(']'));
            let values = list.map_or(vec![value], |(items, _)| items.split(',').collect());
            fields.entry(key.into()).or_default().extend(values.into_iter().filter_map(scalar));
        }
        Self(fields)
    }

    pub fn all(cx: &Context) -> Result<Vec<Self>> {
        let text = match cx.files().read_text(&cx.resolve("file_state_dir/contacts/ACTIVE.md")?, MAX_BYTES) {
            Err(error) if error.code == ErrorCode::NotFound => String::new(),
            text => text?,
        };
        let uncommented = without_comments(&text);
        let blocks = uncommented.split("```").skip(1).step_by(2);
        Ok(blocks.map(Self::parse).filter(|contact| !contact.get("contact_id").is_empty()).collect())
    }

    pub fn get(&self, key: &str) -> &str {
        self.0.get(key).and_then(|values| values.first()).map_or("", String::as_str)
    }

    pub fn is_called(&self, name: &str) -> bool {
        ["contact_id", "nickname"].iter().any(|key| self.get(key).to_lowercase() == name.trim().to_lowercase())
    }

    /// Where it can be reached: on its own `channel` first, and in private before in a group.
    pub fn chats(&self) -> Vec<(Service, &str)> {
        let keys = [
            (Service::Telegram, "tg_private_chat_id"),
            (Service::Slack, "slack_dm_channel_id"),
            (Service::Slack, "slack_user_id"),
            (Service::Line, "line_user_id"),
        ];
        let listed =
            |(service, key): (Service, &str)| self.0.get(key).into_iter().flatten().map(move |id| (service, &**id));
        let id = self.get("contact_id");
        let own = match id.split_once(':') {
            Some(("tg", id)) => Some((Service::Telegram, id)),
            Some(("slack", id)) => id.rsplit(':').next().map(|user| (Service::Slack, user)),
            Some(("line" | "line_user", id)) => Some((Service::Line, id)),
            _ => None,
        };
        let groups = listed((Service::Telegram, "tg_group_chat_ids"));
        let mut chats: Vec<_> = keys.into_iter().flat_map(listed).chain(own).chain(groups).collect();
        chats.sort_by_key(|(service, _)| service.name() != self.get("channel"));
        chats
    }
}
