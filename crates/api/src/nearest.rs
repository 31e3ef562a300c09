//! Suggestions for a misspelt name.

/// A name that is less like the wrong one is no guess.
const LEAST_LIKENESS: f64 = 0.5;

/// From 0 to 1. If one name holds the other, it is at least a half.
fn likeness(wrong: &str, name: &str) -> f64 {
    let by_edits = strsim::normalized_damerau_levenshtein(wrong, name);
    let is_contained = name.len().min(wrong.len()) >= 3 && (name.contains(wrong) || wrong.contains(name));
    if is_contained { 0.5 + by_edits / 2.0 } else { by_edits }
}

/// `names`, the most like `wrong` first, each with its likeness from 0 to 1.
pub fn ranked<'a>(wrong: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<(&'a str, f64)> {
    let wrong: String = wrong.chars().take(64).flat_map(char::to_lowercase).collect();
    let mut ranked: Vec<_> = names.into_iter().map(|name| (name, likeness(&wrong, &name.to_lowercase()))).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked
}

/// The name that `wrong` is probably a misspelling of.
pub fn nearest<'a>(wrong: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let (name, likeness) = *ranked(wrong, names).first()?;
    (likeness >= LEAST_LIKENESS).then_some(name)
}

/// "Did you mean x? Valid: x, y", for the end of an error.
pub fn choices(wrong: &str, names: &[&str]) -> String {
    if names.is_empty() {
        return "There are none".into();
    }
    match nearest(wrong, names.iter().copied()) {
        Some(guess) => format!("Did you mean {guess}? Valid: {}", names.join(", ")),
        None => format!("Valid: {}", names.join(", ")),
    }
}
