//! The profile for macOS's `sandbox-exec`. Paths travel as parameters, so none can change the profile's meaning.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

use crate::{Confinement, Layer, Network, layer_at};

const BASE: &str = r#"(version 1)
(allow default)
(deny file-write*)
(allow file-write* (regex #"^/dev/(null|zero|random|urandom|tty|ptmx|ttys[0-9]+|dtracehelper|fd/[0-9]+)$"))
(deny appleevent-send)
(deny lsopen)
"#;

const OFFLINE: &str = r#"(deny network*)
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;

/// The words that go before a command, to run it under `confinement`.
pub(crate) fn prefix(confinement: &Confinement) -> Vec<OsString> {
    let mut profile = Profile { text: BASE.to_owned(), parameters: Vec::new() };
    if !matches!(confinement.network, Network::Direct) {
        profile.text.push_str(OFFLINE);
    }

    let layers = confinement.layers();
    for &(path, layer) in &layers {
        profile.add_rules(rules_for(layer), "subpath", path);
    }
    for folder in folders_to_pin(&layers) {
        profile.add_rules(&["deny file-write-unlink"], "literal", folder);
    }

    let mut words = vec![OsString::from("/usr/bin/sandbox-exec")];
    words.extend(profile.parameters);
    words.extend(["-p".into(), profile.text.into(), "--".into()]);
    words
}

/// In a profile the last rule that matches decides, but one that names an operation beats any wildcard.
struct Profile {
    text: String,
    /// The options that give each parameter its path, such as `-DP0=/work`.
    parameters: Vec<OsString>,
}

impl Profile {
    /// The `filter` is `subpath` for the path and all below it, or `literal` for the path alone.
    fn add_rules(&mut self, rules: &[&str], filter: &str, path: &Path) {
        let name = format!("P{}", self.parameters.len());
        for rule in rules {
            self.text.push_str(&format!("({rule} ({filter} (param \"{name}\")))\n"));
        }

        let mut parameter = OsString::from(format!("-D{name}="));
        parameter.push(path);
        self.parameters.push(parameter);
    }
}

fn rules_for(layer: Layer) -> &'static [&'static str] {
    match layer {
        Layer::Writable => &["allow file-read-data file-write* network-bind network-outbound"],
        Layer::ReadOnly => &["allow file-read-data", "deny file-write*"],
        Layer::Hidden => &["deny file-read-data file-write* network-outbound"],
    }
}

/// The writable folders above a read-only or hidden path. Rules go by path, so a file would slip from under its own if
/// one of these could be moved.
fn folders_to_pin<'a>(layers: &[(&'a Path, Layer)]) -> BTreeSet<&'a Path> {
    let mut folders = BTreeSet::new();
    for &(path, layer) in layers {
        if layer != Layer::Writable {
            let folders_above = path.ancestors().skip(1);
            folders.extend(folders_above.filter(|folder| layer_at(layers, folder) == Layer::Writable));
        }
    }
    folders
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deeper_rules_come_later_and_paths_stay_out_of_the_profile() {
        let paths = |path: &str| vec![path.into()];
        let confinement =
            Confinement { writable: paths("/w\")"), hidden: paths("/w\")/.env"), ..Confinement::default() };
        let words: Vec<String> = prefix(&confinement).into_iter().map(|word| word.into_string().unwrap()).collect();
        assert_eq!(words[1..4], ["-DP0=/w\")", "-DP1=/w\")/.env", "-DP2=/w\")"]);
        let profile = &words[5];
        assert!(profile.contains("(deny network*)") && !profile.contains("/w\""));
        let hiding = "(deny file-read-data file-write* network-outbound (subpath (param \"P1\")))";
        assert!(profile.ends_with(&format!("{hiding}\n(deny file-write-unlink (literal (param \"P2\")))\n")));
    }
}
