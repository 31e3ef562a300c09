//! The profile for macOS's `sandbox-exec`. Paths travel as parameters, so none can change the profile's meaning.

use std::ffi::OsString;

use crate::{Confinement, Layer};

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

/// The words that go before a command. In a profile the last rule that matches decides.
pub(crate) fn prefix(confinement: &Confinement) -> Vec<OsString> {
    let mut profile = format!("{BASE}{}", if confinement.network { "" } else { OFFLINE });
    let mut words: Vec<OsString> = vec!["/usr/bin/sandbox-exec".into()];
    for (number, (path, layer)) in confinement.layers().into_iter().enumerate() {
        let rules: &[&str] = match layer {
            Layer::Writable => &["allow file-read* file-write* network-bind network-outbound"],
            Layer::ReadOnly => &["allow file-read*", "deny file-write*"],
            Layer::Hidden => &["deny file-read-data file-write* network-outbound"],
        };
        profile.extend(rules.iter().map(|rule| format!("({rule} (subpath (param \"P{number}\")))\n")));
        words.push([OsString::from(format!("-DP{number}=")), path.into()].into_iter().collect());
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
        assert_eq!(words[1..3], ["-DP0=/w\")", "-DP1=/w\")/.env"]);
        let profile = &words[4];
        assert!(profile.contains("(deny network*)") && !profile.contains("/w\""));
        assert!(profile.ends_with("(deny file-read-data file-write* network-outbound (subpath (param \"P1\")))\n"));
    }
}
