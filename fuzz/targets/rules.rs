//! A rule and a command, which is judged and never run. A rule must read back as it is written.

#![no_main]

use toolrack_fuzz::{fields, text};
use toolrack_policy::shell::{ShellContext, Source, analyse};
use toolrack_policy::{Effect, Intent, Policy, Rule, Tier};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [rule, command] = fields(input).map(text);
    let Ok(rule) = Rule::parse(&rule) else { return };
    assert_eq!(Rule::parse(&rule.to_string()).unwrap().to_string(), rule.to_string());
    if rule.with_plain_path().is_ok() {
        rule.catches_path([&command].into_iter());
    }
    let around = ShellContext { cwd: "/work".into(), home: Some("/home/user".into()), ..ShellContext::default() };
    for source in [Source::Bash(command.clone()), Source::PowerShell(command)] {
        let script = Some(analyse(&source, &around));
        let intent = Intent { script, ..Intent::new("bash", &[Effect::Process], Tier::T3) };
        rule.catches(&intent);
        let policy = Policy { allow: vec![rule.clone()], ..Policy::default() };
        policy.judge(&intent);
        for lasting in policy.rules_to_remember(&intent).into_iter().flatten() {
            Rule::parse(&lasting.to_string()).unwrap();
        }
    }
});
