//! Suggestions for a misspelt name.

/// `names`, the most like `wrong` first, each with its likeness from 0 to 1.
pub fn ranked<'a>(wrong: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<(&'a str, f64)> {
    let wrong: String = wrong.chars().take(64).flat_map(char::to_lowercase).collect();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let contained = name.len().min(wrong.len()) >= 3 && (name.contains(&wrong) || wrong.contains(&name));
        let edits = strsim::normalized_damerau_levenshtein(&wrong, &name);
        if contained { 0.5 + edits / 2.0 } else { edits }
    };
    let mut ranked: Vec<_> = names.into_iter().map(|name| (name, likeness(name))).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked
}

/// The name that `wrong` is probably a misspelling of.
pub fn nearest<'a>(wrong: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    ranked(wrong, names).first().filter(|(_, likeness)| *likeness >= 0.5).map(|(name, _)| *name)
}

/// "Did you mean x? Valid: x, y", for the end of an error.
pub fn choices(wrong: &str, names: &[&str]) -> String {
    let guess = nearest(wrong, names.iter().copied()).map(|name| format!("Did you mean {name}? ")).unwrap_or_default();
    if names.is_empty() { "There are none".into() } else { format!("{guess}Valid: {}", names.join(", ")) }
}
