//! `outline`: what one file defines.

use toolrack_api::fs::Files;
use toolrack_api::{PAGE_BYTES, Result};
use toolrack_syntax::Symbol;

use crate::answer::{Answer, Item, counted};
use crate::source::Source;
use crate::target::Address;

/// An outline takes at most a tenth of its file, unless that is less than this.
const MIN_BYTES: usize = 400;
/// What one symbol's members may take.
const BYTES_FOR_A_SYMBOL: usize = 8000;
const MAX_ITEMS: usize = 5000;

pub(crate) fn run(address: &Address, budget: Option<usize>, files: &Files) -> Result<Answer> {
    let source = Source::read(files, &address.place)?;
    let outline = source.outline()?;
    let mut symbols: Vec<&Symbol> = outline.symbols.iter().collect();
    let mut usual_budget = (source.text.len() / 10).clamp(MIN_BYTES, PAGE_BYTES);

    if let Some(query) = &address.symbol {
        let choice = outline.choose(query, &source.path).map_err(|error| error.within(&source.shown))?;
        // A type's methods may stand outside it, as in Rust, Go and C++.
        let is_its_own =
            |symbol: &Symbol| symbol.name == choice.symbol.name || symbol.containers.contains(&choice.symbol.name);
        symbols.retain(|symbol| choice.lines.contains(&symbol.name_line) || is_its_own(symbol));
        usual_budget = BYTES_FOR_A_SYMBOL;
    }
    if let Some(line) = address.line {
        symbols.retain(|symbol| *symbol.lines.end() >= line);
    }

    let mut answer = Answer::default();
    if let Some(line) = outline.unparsed_line {
        answer.notes.push(format!("line {line} does not parse, so symbols may be missing"));
    }
    if symbols.is_empty() {
        answer.lines.push(format!(
            "{} has {}, and defines nothing there.",
            source.shown,
            counted(source.line_count(), "line")
        ));
        return Ok(answer);
    }

    let notes_bytes: usize = answer.notes.iter().map(|note| note.len() + "\n[]".len()).sum();
    answer.lines.push(outline.render(&symbols, budget.unwrap_or(usual_budget) - notes_bytes));
    answer.items = symbols.iter().take(MAX_ITEMS).map(|symbol| Item::of_symbol(&source.shown, symbol)).collect();
    answer.truncated = symbols.len() > MAX_ITEMS;
    Ok(answer)
}
