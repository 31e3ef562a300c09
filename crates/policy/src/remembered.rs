//! The rules that an answer "for this session" or "always" stands for.

use std::path::Path;

use crate::{Effect, Intent, PathUse, Policy, Rule};

/// More than a person would read before answering.
const MAX_RULES: usize = 8;

fn folder_pattern(path: &PathUse) -> Option<String> {
    let shown = Path::new(&path.shown);
    let folder = if path.is_folder { shown } else { shown.parent()? }.to_str()?;
    Some(format!("{}/**", if folder.is_empty() { ".".into() } else { globset::escape(folder) }))
}

impl Policy {
    /// The `allow` rules that would let this call through, and others with its command prefixes or in its folders.
    /// `None` if there are none that say no more than that. Empty if the call's effects need none.
    pub fn lasting_rules(&self, intent: &Intent) -> Option<Vec<Rule>> {
        if self.permission(intent).is_some() {
            return Some(Vec::new());
        }
        let mut patterns = match &intent.script {
            Some(script) => script.prefixes()?,
            None if !intent.hosts.is_empty() && intent.effects.contains(&Effect::Write) => return None,
            None if !intent.hosts.is_empty() => intent.hosts.iter().map(ToString::to_string).collect(),
            None if intent.paths.is_empty() => return Some(vec![Rule::new(&intent.tool, None)]),
            None => intent.deciding_paths().map(folder_pattern).collect::<Option<_>>()?,
        };
        patterns.sort_unstable();
        patterns.dedup_by(|later, earlier| {
            later == earlier || earlier.strip_suffix("**").is_some_and(|folder| later.starts_with(folder))
        });
        (patterns.len() <= MAX_RULES)
            .then(|| patterns.iter().map(|pattern| Rule::new(&intent.tool, Some(pattern))).collect())
    }
}
