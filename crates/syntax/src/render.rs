//! An outline as text, with as much detail as fits a budget.

use toolrack_api::clip;

use crate::{Outline, Symbol, SymbolKind};

/// A variable's value says less than a function's parameters do.
const MAX_VARIABLE_BYTES: usize = 60;

/// From the most to the least.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Detail {
    Signatures,
    /// Without variables, and without what is inside functions.
    MainSignatures,
    /// The same symbols, by their names and first lines.
    Names,
    /// Only the outermost of those.
    OuterNames,
}

impl Outline {
    /// `symbols`, which are some of its own in their order, in at most `budget` bytes. The text says what it leaves out.
    pub fn render(&self, symbols: &[&Symbol], budget: usize) -> String {
        let mut text = String::new();
        for detail in [Detail::Signatures, Detail::MainSignatures, Detail::Names, Detail::OuterNames] {
            let shown = shown_at(detail, symbols);
            let lines = if detail <= Detail::MainSignatures { signature_lines(&shown) } else { name_lines(&shown) };
            text = lines.join("\n");
            let note = note_about(detail, shown.len() < symbols.len());
            if text.len() + note.len() <= budget && !shown.is_empty() {
                return text + note;
            }
        }

        let note = "\n[cut; give line to go on from there, or a larger max_tokens]";
        let room = text.floor_char_boundary(budget.saturating_sub(note.len()));
        text.truncate(text[..room].rfind([',', '\n']).unwrap_or(room));
        text + note
    }
}

fn note_about(detail: Detail, leaves_some_out: bool) -> &'static str {
    match detail {
        Detail::Signatures => "",
        Detail::MainSignatures if !leaves_some_out => "",
        Detail::MainSignatures => "\n[no variables or inner functions]",
        Detail::Names => "\n[shortened; symbol or max_tokens gives more]",
        Detail::OuterNames => "\n[top level only; symbol or max_tokens gives more]",
    }
}

fn shown_at<'a>(detail: Detail, symbols: &[&'a Symbol]) -> Vec<&'a Symbol> {
    let mut shown = symbols.to_vec();
    let is_main = |symbol: &&Symbol| symbol.kind != SymbolKind::Variable && !symbol.is_local;
    // A file of constants, or one that is all inside a function, has nothing else to show.
    if detail > Detail::Signatures && symbols.iter().filter(|symbol| is_main(symbol)).count() * 10 >= symbols.len() {
        shown.retain(is_main);
    }
    if detail == Detail::OuterNames {
        // One namespace, or one title, says nothing by itself.
        let mut depth = 0;
        let count_down_to = |depth: usize| shown.iter().filter(|symbol| symbol.depth <= depth).count();
        while count_down_to(depth) < 2.min(shown.len()) {
            depth += 1;
        }
        shown.retain(|symbol| symbol.depth <= depth);
    }
    shown
}

fn signature_lines(symbols: &[&Symbol]) -> Vec<String> {
    let least_depth = symbols.iter().map(|symbol| symbol.depth).min().unwrap_or(0);
    let mut lines = Vec::new();
    for symbol in symbols {
        let indent = " ".repeat(symbol.depth - least_depth);
        let max_bytes = if symbol.kind == SymbolKind::Variable { MAX_VARIABLE_BYTES } else { usize::MAX };
        lines.push(format!("{indent}{} {}", symbol.span(), clip(&symbol.signature, max_bytes)));
    }
    lines
}

/// Symbols that hold others get a line each. The rest stand side by side.
fn name_lines(symbols: &[&Symbol]) -> Vec<String> {
    let least_depth = symbols.iter().map(|symbol| symbol.depth).min().unwrap_or(0);
    let mut lines: Vec<String> = Vec::new();
    // The depth of the symbols on the last line, if more can join them.
    let mut open_depth = None;

    for (index, symbol) in symbols.iter().enumerate() {
        let indent = " ".repeat(symbol.depth - least_depth);
        let holds_others = symbols.get(index + 1).is_some_and(|next| next.depth > symbol.depth);
        let name = if symbol.containers.len() > symbol.depth { symbol.full_name() } else { symbol.name.clone() };
        if holds_others {
            lines.push(format!("{indent}{} {name}", symbol.span()));
            open_depth = None;
        } else if let Some(line) = lines.last_mut().filter(|_| open_depth == Some(symbol.depth)) {
            line.push_str(&format!(", {} {name}", symbol.lines.start()));
        } else {
            lines.push(format!("{indent}{} {name}", symbol.lines.start()));
            open_depth = Some(symbol.depth);
        }
    }
    lines
}
