//! The profile for macOS's `sandbox-exec`. Paths travel as parameters, so none can change the profile's meaning.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

use crate::{Confinement, Layer, layer_at};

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

/// The words that go before a command. In a profile the last rule that matches decides, but one that names an
/// operation beats any wildcard.
pub(crate) fn prefix(confinement: &Confinement) -> Vec<OsString> {
    let mut profile = format!("{BASE}{}", if confinement.network { "" } else { OFFLINE });
    let mut words: Vec<OsString> = vec!["/usr/bin/sandbox-exec".into()];
    let mut add = |rules: &[&str], reach: &str, path: &Path| {
        let name = format!("P{}", words.len() - 1);
        profile.extend(rules.iter().map(|rule| format!("({rule} ({reach} (param \"{name}\")))\n")));
        words.push([OsString::from(format!("-D{name}=")), path.into()].into_iter().collect());
    };
    let layers = confinement.layers();
    for &(path, layer) in &layers {
        let rules: &[&str] = match layer {
            Layer::Writable => &["allow file-read-data file-write* network-bind network-outbound"],
            Layer::ReadOnly => &["allow file-read-data", "deny file-write*"],
            Layer::Hidden => &["deny file-read-data file-write* network-outbound"],
        };
        add(rules, "subpath", path);
    }
    // Rules go by path, so a file would slip from under its own if a folder above it could be moved.
    let guarded = layers.iter().filter(|(_, layer)| *layer != Layer::Writable);
    let above: BTreeSet<_> = guarded.flat_map(|(path, _)| path.ancestors().skip(1)).collect();
    for folder in above.into_iter().filter(|folder| layer_at(&layers, folder) == Layer::Writable) {
        add(&["deny file-write-unlink"], "literal", folder);
    }
    words.extend(["-p".into(), profile.into(), "--".into()]);
    words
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
