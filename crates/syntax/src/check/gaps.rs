//! Everyday code that the grammars refuse, and how to spell it so that they take it.

use std::sync::LazyLock;

use regex::Regex;

use crate::Language;

/// A pattern and what takes its place. Each line keeps its number.
type Respelling = (Regex, &'static str);

static JAVASCRIPT: LazyLock<Vec<Respelling>> = LazyLock::new(|| {
    compile(&[
        // JSX may have a bare `&` in text and attributes. As an operator, `|` can stand wherever it can.
        ("&", "|"),
        (r#"\bimport\(["'][^"'\n]*["']\)"#, "imported"),
        (r"\bexport type \*", "export *"),
        (r"([<,] ?)(?:in out|in|out) ([A-Z])", "$1$2"),
        // A tagged template with type arguments.
        (r"(\w)<[^`\n]*>`", "$1`"),
    ])
});

/// The braces of `extern "C"`, each between its own `#ifdef` and `#endif`.
static C: LazyLock<Vec<Respelling>> =
    LazyLock::new(|| compile(&[(r#"(?m)^(\s*#\s*if.*__cplusplus.*\s+)(?:extern "C" ?\{|\};?)"#, "$1")]));

fn compile(pairs: &[(&str, &'static str)]) -> Vec<Respelling> {
    pairs.iter().filter_map(|&(pattern, replacement)| Some((Regex::new(pattern).ok()?, replacement))).collect()
}

/// `None` if the text has nothing to respell.
pub(super) fn respelt(language: Language, text: &str) -> Option<String> {
    let respellings = if language.is_kin_of(Language::JavaScript) {
        &*JAVASCRIPT
    } else if language.is_kin_of(Language::C) {
        &*C
    } else {
        return None;
    };
    let mut result = text.to_owned();
    for (pattern, replacement) in respellings {
        result = pattern.replace_all(&result, *replacement).into_owned();
    }
    (result != text).then_some(result)
}
