//! Telling whether a match is all that its pattern says. ast-grep lets it hold more, such as an `else`, `async` or a
//! comment, which a replacement would lose.

use ast_grep_core::Language;
use ast_grep_core::meta_var::MetaVariable::{Capture, MultiCapture};

use super::{Match, Node, captured};

#[derive(Clone, PartialEq)]
enum Word {
    Text(String),
    Variable(String),
}

/// A pattern's text, less its layout.
pub(super) struct Wording(Vec<Word>);

/// The text before each child and after the last, as a string has around an escape; `None` where that is mere layout.
pub(super) fn own_texts(node: &Node) -> Vec<Option<String>> {
    let (text, whole) = (node.text(), node.range());
    let keeps_spaces = matches!(&*node.kind(), "string_content" | "format_specifier");
    let counts = |gap: &&str| gap.contains(|c: char| keeps_spaces || !(c.is_whitespace() || c == '\\'));
    let mut done = whole.start;
    let gap_before = |next: std::ops::Range<usize>| {
        let start = std::mem::replace(&mut done, next.end).checked_sub(whole.start)?;
        text.get(start..next.start.checked_sub(whole.start)?).filter(counts).map(Into::into)
    };
    node.children().map(|child| child.range()).chain(std::iter::once(whole.end..whole.end)).map(gap_before).collect()
}

fn add_words(node: &Node, is_pattern: bool, words: &mut Vec<Word>) {
    let text = node.text();
    match is_pattern.then(|| node.lang().extract_meta_var(&text)).flatten() {
        Some(Capture(name, _) | MultiCapture(name)) => words.push(Word::Variable(name)),
        _ if matches!(text.trim(), "" | "," | ";" | "\\") => {}
        _ if node.is_leaf() => words.push(Word::Text(text.into())),
        _ => {
            let mut children = node.children();
            for own in own_texts(node) {
                words.extend(own.map(Word::Text));
                children.next().iter().for_each(|child| add_words(child, is_pattern, words));
            }
        }
    }
}

impl Wording {
    pub fn of(pattern: &Node) -> Self {
        let mut words = Vec::new();
        add_words(pattern, true, &mut words);
        Self(words)
    }

    pub fn is_all_of(&self, found: &Match) -> bool {
        let (mut expected, mut held) = (Vec::new(), Vec::new());
        for word in &self.0 {
            match word {
                Word::Variable(name) => captured(found, name).iter().for_each(|it| add_words(it, false, &mut expected)),
                text => expected.push(text.clone()),
            }
        }
        add_words(found, false, &mut held);
        expected == held
    }
}
