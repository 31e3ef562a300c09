//! The environment variables that toolrack needs, and that a client may not pass on by itself.

use std::collections::{BTreeMap, BTreeSet};

use toolrack::fs::Roots;
use toolrack::util::variables::variables_in;
use toolrack::{Value, toml_json};

/// How the machine reaches the network, the model services' usual keys, the desktop, and where toolchains are.
pub const USUAL: &str = "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy \
    SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE \
    OPENAI_API_KEY ANTHROPIC_API_KEY GEMINI_API_KEY OPENROUTER_API_KEY DEEPSEEK_API_KEY TAVILY_API_KEY BRAVE_API_KEY \
    DISPLAY WAYLAND_DISPLAY XAUTHORITY XDG_RUNTIME_DIR DBUS_SESSION_BUS_ADDRESS \
    VIRTUAL_ENV CARGO_HOME RUSTUP_HOME GOPATH GOPROXY JAVA_HOME PIP_INDEX_URL UV_DEFAULT_INDEX NPM_CONFIG_REGISTRY";

/// Those that say where the settings and stores are, with their values.
pub fn of_folders() -> BTreeMap<String, String> {
    let value_of = |name: &str| {
        let path = std::path::absolute(std::env::var_os(name)?).ok()?;
        Some((name.to_owned(), path.display().to_string()))
    };
    match value_of("TOOLRACK_HOME") {
        Some(home) => BTreeMap::from([home]),
        None => ["XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"].into_iter().filter_map(value_of).collect(),
    }
}

/// The names that the settings give, in a key that ends in `_env` or as `${NAME}`, and the usual keys that are set.
pub fn of_keys(roots: &Roots) -> BTreeSet<String> {
    let is_set_key = |name: &&str| name.ends_with("_API_KEY") && std::env::var_os(name).is_some();
    let mut names: BTreeSet<String> = USUAL.split_whitespace().filter(is_set_key).map(String::from).collect();
    for file in &roots.settings_files {
        if let Ok(document) = std::fs::read_to_string(file).unwrap_or_default().parse() {
            collect("", &toml_json::of(&document), &mut names);
        }
    }
    names.remove("workspaceFolder");
    names
}

fn collect(key: &str, value: &Value, names: &mut BTreeSet<String>) {
    match value {
        Value::String(name) if key.ends_with("_env") => drop(names.insert(name.clone())),
        Value::String(text) => names.extend(variables_in(text).map(|variable| variable.name.to_owned())),
        Value::Array(items) => items.iter().for_each(|item| collect(key, item, names)),
        Value::Object(members) => members.iter().for_each(|(key, member)| collect(key, member, names)),
        _ => {}
    }
}
