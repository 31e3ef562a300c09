//! The symbols of one text.

use std::ops::{Range, RangeInclusive};

use toolrack_api::{Result, clip, on_one_line};
use tree_sitter::Node;

use crate::definitions::{self, Definition};
use crate::tree::{PARSE_TIMEOUT, last_line, parse, text_of, walk};
use crate::{Language, markdown};

const MAX_SIGNATURE_BYTES: usize = 160;
/// How much source is looked at for one signature.
const MAX_SIGNATURE_SOURCE_BYTES: usize = 1000;
const MAX_NAME_BYTES: usize = 200;
/// What is nested in more symbols than this is left out.
const MAX_DEPTH: usize = 16;

/// What sort of thing a symbol is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SymbolKind {
    /// A class, struct, interface, enum, trait or alias.
    Type,
    /// A function, method or macro.
    Function,
    /// A constant, variable, field or variant.
    Variable,
    /// A module or namespace.
    Module,
    /// Rust's `impl`, which has the name of its type.
    Impl,
    /// A function that is only announced here, as in a C header.
    Declaration,
    /// A Markdown heading with its section.
    Heading,
}

impl SymbolKind {
    /// As results give it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Type => "type",
            Self::Function => "function",
            Self::Variable => "variable",
            Self::Module => "module",
            Self::Impl => "impl",
            Self::Declaration => "declaration",
            Self::Heading => "heading",
        }
    }
}

/// Something that a text defines.
#[derive(Debug, Clone)]
pub struct Symbol {
    /// Its own name, such as `total`.
    pub name: String,
    /// The names of what it is in, the outermost first.
    pub containers: Vec<String>,
    /// What it is.
    pub kind: SymbolKind,
    /// Its header on one line, without its body.
    pub signature: String,
    /// All its lines, with its decorators.
    pub lines: RangeInclusive<usize>,
    /// The line of its name.
    pub name_line: usize,
    /// The bytes of its name in the text.
    pub name_range: Range<usize>,
    /// How many symbols of the text it is nested in.
    pub depth: usize,
    /// It is inside a function.
    pub is_local: bool,
}

impl Symbol {
    /// As a call names it: `Cart.total`.
    pub fn full_name(&self) -> String {
        if self.kind == SymbolKind::Heading || self.containers.is_empty() {
            return self.name.clone();
        }
        format!("{}.{}", self.containers.join("."), self.name)
    }

    /// `3-9`, or `3` for a single line.
    pub fn span(&self) -> String {
        let (first, last) = (self.lines.start(), self.lines.end());
        if first == last { first.to_string() } else { format!("{first}-{last}") }
    }
}

/// What one text defines.
#[derive(Debug)]
pub struct Outline {
    /// Its language.
    pub language: Language,
    /// In the order of the text, each before those inside it.
    pub symbols: Vec<Symbol>,
    /// The first line that could not be parsed. Symbols near it may be missing.
    pub unparsed_line: Option<usize>,
}

impl Outline {
    /// Fails if the text is too large.
    pub fn of(language: Language, text: &str) -> Result<Self> {
        if language == Language::Markdown {
            return Ok(Self { language, symbols: markdown::headings(text), unparsed_line: None });
        }
        let tree = parse(language, text, PARSE_TIMEOUT)?;
        let mut collector = Collector { text, symbols: Vec::new(), open: Vec::new() };
        let mut unparsed_line = None;

        walk(&tree, |node, ancestors| {
            if node.is_error() && unparsed_line.is_none() {
                unparsed_line = Some(node.start_position().row + 1);
            }
            if node.is_named() && node.child_count() > 0 || ancestors.last().is_some_and(|up| up.kind() == "enum_body")
            {
                collector.leave_those_before(node);
                for definition in definitions::at(language, node, ancestors, text) {
                    collector.add(definition);
                }
            }
            true
        });
        Ok(Self { language, symbols: collector.symbols, unparsed_line })
    }

    /// The innermost symbol that holds this line.
    pub fn symbol_at(&self, line: usize) -> Option<&Symbol> {
        let started = self.symbols.partition_point(|symbol| *symbol.lines.start() <= line);
        self.symbols[..started].iter().rfind(|symbol| symbol.lines.contains(&line))
    }

    /// The first line of the comments and attributes that stand right above `line`, or else `line` itself.
    pub fn start_of_preamble(&self, text: &str, line: usize) -> usize {
        let marks = self.language.preamble_marks();
        let above: Vec<&str> = text.lines().take(line.saturating_sub(1)).map(str::trim).collect();
        let is_preamble = |line: &str| line == "*" || marks.iter().any(|mark| line.starts_with(mark));
        let mut start = above.len();
        while start > 0 {
            match start_of_attribute(&above[..start]) {
                Some(first) if is_preamble(above[first]) => start = first,
                _ if is_preamble(above[start - 1]) => start -= 1,
                _ => break,
            }
        }
        line - (above.len() - start)
    }
}

/// If `lines` end with a decorator or an attribute of several lines, the index of its first.
fn start_of_attribute(lines: &[&str]) -> Option<usize> {
    const MAX_LINES: usize = 60;
    if !lines.last()?.ends_with([')', ']']) {
        return None;
    }
    let mut unopened = 0;
    for (index, line) in lines.iter().enumerate().rev().take(MAX_LINES) {
        unopened +=
            line.matches([')', ']', '}']).count().cast_signed() - line.matches(['(', '[', '{']).count().cast_signed();
        if unopened <= 0 {
            return (line.starts_with('@') || line.starts_with("#[")).then_some(index);
        }
    }
    None
}

struct Collector<'a> {
    text: &'a str,
    symbols: Vec<Symbol>,
    /// The symbols that the walk is inside.
    open: Vec<OpenSymbol>,
}

struct OpenSymbol {
    index: usize,
    end_byte: usize,
}

impl Collector<'_> {
    fn leave_those_before(&mut self, node: Node) {
        while self.open.last().is_some_and(|open| open.end_byte <= node.start_byte()) {
            self.open.pop();
        }
    }

    fn add(&mut self, definition: Definition) {
        let Definition { kind, name, ref owners, whole, .. } = definition;
        // One node can define several names, as in `int a, b;`. They are not inside each other.
        self.open.pop_if(|open| {
            self.symbols[open.index].kind == SymbolKind::Variable
                && kind == SymbolKind::Variable
                && open.end_byte == whole.end_byte()
        });
        let parent = self.open.last().map(|open| &self.symbols[open.index]);
        let is_local = parent.is_some_and(|parent| parent.is_local || parent.kind == SymbolKind::Function);
        let name_text = text_of(name, self.text);
        let is_unwanted = is_local && kind == SymbolKind::Variable;
        if is_unwanted || self.open.len() >= MAX_DEPTH || !(1..=MAX_NAME_BYTES).contains(&name_text.len()) {
            return;
        }

        let mut containers = Vec::new();
        if let Some(parent) = parent {
            containers.clone_from(&parent.containers);
            containers.push(parent.name.clone());
        }
        containers.extend(owners.iter().take(MAX_DEPTH).map(|owner| clip(owner, MAX_NAME_BYTES).into_owned()));

        let symbol = Symbol {
            name: name_text.into(),
            containers,
            kind,
            signature: signature(&definition, self.text),
            lines: whole.start_position().row + 1..=last_line(whole),
            name_line: name.start_position().row + 1,
            name_range: name.byte_range(),
            depth: self.open.len(),
            is_local,
        };
        self.open.push(OpenSymbol { index: self.symbols.len(), end_byte: whole.end_byte() });
        self.symbols.push(symbol);
    }
}

/// From the line of the name up to the body, or without a body to the end of that line.
fn signature(definition: &Definition, text: &str) -> String {
    let Definition { name, whole, body, kind, .. } = *definition;
    let line_start = name.start_byte().saturating_sub(name.start_position().column);
    let start = line_start.max(whole.start_byte());
    let end = body.map_or(whole.end_byte(), |body| body.start_byte()).max(name.end_byte());
    let end = text.floor_char_boundary(end.min(start + MAX_SIGNATURE_SOURCE_BYTES));
    let source = text.get(start..end).unwrap_or_default();

    let is_one_line = body.is_none() && !matches!(kind, SymbolKind::Function | SymbolKind::Declaration);
    let mut lines = Vec::new();
    for line in source.lines().take(if is_one_line { 1 } else { usize::MAX }) {
        lines.push(without_comment(line.trim()));
    }
    let joined = on_one_line(&lines.join(" ")).replace("( ", "(").replace(", )", ")").replace(" )", ")");
    let bare = joined.trim_end_matches("=>").trim_end_matches([' ', '{', ':', ';', ',', '=', '\\']);
    clip(bare, MAX_SIGNATURE_BYTES).into()
}

fn without_comment(line: &str) -> &str {
    let mut code = line;
    for mark in ["# ", "// ", "/// ", "/* ", "/** "] {
        if code.starts_with(mark) {
            return "";
        }
        let comment = code.find(&format!(" {mark}")).filter(|&at| !code[..at].contains(['"', '\'']));
        code = &code[..comment.unwrap_or(code.len())];
    }
    code
}
