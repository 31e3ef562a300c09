//! What the settings refer to, in whichever table: variables that hold secrets, and the addresses of services.

use std::sync::OnceLock;

use toml::de::{DeTable, DeValue};
use toolrack_api::backend::{Entry, Service};
use toolrack_net::{Destination, Url};
use toolrack_types::variables::{expand, sounds_secret, variables_in};

/// The string that `value` is, or the strings in the list that it is.
fn texts<'a>(value: &'a DeValue) -> Vec<&'a str> {
    match value.as_array() {
        Some(items) => items.iter().filter_map(|item| item.get_ref().as_str()).collect(),
        None => value.as_str().into_iter().collect(),
    }
}

/// Every key that ends in `_env` names variables that hold secrets. So does a `${NAME}` in a header, or with a name
/// such as a secret has.
pub(super) fn collect_secret_variables(table: &DeTable, in_headers: bool, found: &mut Vec<String>) {
    for (key, value) in table {
        let key = key.get_ref();
        if let DeValue::Table(inner) = value.get_ref() {
            collect_secret_variables(inner, key == "headers", found);
        }
        for text in texts(value.get_ref()) {
            for reference in variables_in(text) {
                if in_headers || sounds_secret(key) || sounds_secret(reference.name) {
                    found.push(reference.name.into());
                }
            }
            if key.ends_with("_env") {
                found.extend(variables_named(text));
            }
        }
    }
}

/// `$NAME` and `PREFIX_*` are no names, but passing over them would leave their secrets in the open.
fn variables_named(text: &str) -> Vec<String> {
    let name = text.trim().trim_start_matches(['$', '{']).trim_end_matches('}');
    let Some((start, end)) = name.split_once('*') else { return vec![name.into()] };
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    names.filter(|name| name.starts_with(start) && name.ends_with(end)).collect()
}

/// The addresses that groups registered, and those that the user wrote in the groups' tables.
pub(crate) struct Services {
    /// Each is a service if its text is a URL.
    candidates: Vec<Service>,
    /// With their groups. Most runs reach no service, so they are read on first use.
    destinations: OnceLock<Vec<(String, Destination)>>,
}

fn destination_of(text: &str) -> Option<Destination> {
    let url = Url::parse(expand(text, "").ok()?.trim()).ok()?;
    url.has_host().then(|| Destination::from(&url))
}

fn covers(service: &Destination, to: &Destination) -> bool {
    match service.host.strip_prefix("*.") {
        Some(domain) => service.port == to.port && to.host.ends_with(&format!(".{domain}")),
        None => service == to,
    }
}

impl Services {
    pub(super) fn new(registered: &[Service]) -> Self {
        Self { candidates: registered.to_vec(), destinations: OnceLock::new() }
    }

    /// Adds what a table of `group` holds.
    pub(super) fn add(&mut self, group: &str, value: &DeValue) {
        match value {
            DeValue::String(text) => self.candidates.push(Service { group: group.into(), url: text.to_string() }),
            DeValue::Array(items) => items.iter().for_each(|item| self.add(group, item.get_ref())),
            DeValue::Table(table) => table.values().for_each(|member| self.add(group, member.get_ref())),
            _ => {}
        }
    }

    /// Whether `to` is a service of `tool`'s group, or with no tool, of any group.
    pub fn contains(&self, to: &Destination, tool: Option<&Entry>) -> bool {
        let destinations = self.destinations.get_or_init(|| {
            let with_destination = |service: &Service| Some((service.group.clone(), destination_of(&service.url)?));
            self.candidates.iter().filter_map(with_destination).collect()
        });
        destinations.iter().any(|(group, service)| covers(service, to) && tool.is_none_or(|tool| tool.is_in(group)))
    }
}
