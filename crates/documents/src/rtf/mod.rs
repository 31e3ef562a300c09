//! The text of a Rich Text file: groups in braces, control words such as `\par`, and bytes in a font's code page.

pub(crate) mod code_pages;
mod fields;
mod tables;

use std::collections::HashMap;

use self::fields::Field;
use self::tables::Tables;
use crate::{marks, symbols};

/// Groups that hold no text for a reader. So do those that start with `\*`, unless they are in `OPTIONAL_TEXT`.
const NO_TEXT: [&str; 11] = [
    "fonttbl",
    "colortbl",
    "stylesheet",
    "info",
    "pict",
    "nonshppict",
    "shprslt",
    "revtbl",
    "nonesttables",
    "xe",
    "tc",
];
const OPTIONAL_TEXT: [&str; 5] = ["shpinst", "footnote", "annotation", "fldinst", "ud"];

/// What a group inherits from the one around it.
#[derive(Clone, Default)]
struct Format {
    is_skipped: bool,
    is_font_table: bool,
    /// It starts with `\*`, and is not known.
    is_optional: bool,
    is_field_instruction: bool,
    /// A note, a comment or a box. Its paragraphs must not end the row that it is in.
    is_aside: bool,
    /// It is skipped only because the same text follows in Unicode.
    has_unicode_copy: bool,
    letters: Letters,
    font: i32,
    /// How many characters follow `\u`, for readers that do not know it.
    stand_ins: usize,
    /// What is written when this very group ends.
    closing: &'static str,
}

/// The part of a format that `\plain` takes back.
#[derive(Clone, Default)]
struct Letters {
    is_struck: bool,
    is_raised: bool,
    is_lowered: bool,
    is_hidden: bool,
    /// By a tracked change.
    is_deleted: bool,
}

impl Letters {
    fn marked(&self, mut text: String) -> String {
        if self.is_deleted {
            return String::new();
        }
        if self.is_raised {
            text = marks::raised(text);
        }
        if self.is_lowered {
            text = marks::lowered(text);
        }
        if self.is_struck {
            text = marks::struck(text);
        }
        if self.is_hidden {
            text = marks::hidden(text);
        }
        text
    }
}

#[derive(Default)]
struct Reader {
    text: String,
    format: Format,
    outer: Vec<Format>,
    /// The text since the format last changed. Its last bytes are not decoded yet, since two may make one character.
    run: Vec<u16>,
    undecoded: Vec<u8>,
    stand_ins_to_skip: usize,
    /// The one that is being read.
    field: Field,
    default_font: i32,
    code_page: u32,
    code_pages_of_fonts: HashMap<i32, u32>,
    /// The control word before was `\*`.
    is_optional: bool,
    is_in_table: bool,
    is_in_row: bool,
    tables: Tables,
    font_names: HashMap<i32, String>,
}

pub(crate) fn text(mut rest: &[u8]) -> String {
    let mut reader = Reader { format: Format { stand_ins: 1, ..Format::default() }, ..Reader::default() };
    // Programs write only ASCII, and a person's editor adds UTF-8.
    let is_utf8 = str::from_utf8(rest).is_ok();
    while let [first, after @ ..] = rest {
        if is_utf8 && !first.is_ascii() {
            let (letters, after) = rest.split_at(rest.iter().take_while(|byte| !byte.is_ascii()).count());
            reader.decode();
            reader.run.extend(String::from_utf8_lossy(letters).encode_utf16());
            rest = after;
            continue;
        }
        rest = after;
        match first {
            b'{' => reader.open_group(),
            b'}' => reader.close_group(),
            b'\\' => rest = reader.control(rest),
            b'\r' | b'\n' | 0 => {}
            byte => reader.add_byte(*byte),
        }
    }
    reader.end_run();
    marks::finished(&reader.tables.with_merged_cells(&reader.text))
}

impl Reader {
    fn open_group(&mut self) {
        self.end_run();
        self.outer.push(self.format.clone());
        self.format.closing = "";
    }

    fn close_group(&mut self) {
        self.end_run();
        self.write(self.format.closing);
        self.format = self.outer.pop().unwrap_or_default();
        if !self.format.is_field_instruction && !self.field.instruction.is_empty() {
            let text = std::mem::take(&mut self.field).text();
            self.write(&self.format.letters.marked(text));
        }
        self.stand_ins_to_skip = 0;
    }

    fn add_byte(&mut self, byte: u8) {
        match self.stand_ins_to_skip.checked_sub(1) {
            Some(left) => self.stand_ins_to_skip = left,
            None => self.undecoded.push(byte),
        }
    }

    fn decode(&mut self) {
        if self.undecoded.is_empty() {
            return;
        }
        let code_page = self.code_pages_of_fonts.get(&self.format.font).unwrap_or(&self.code_page);
        self.run.extend(code_pages::decode(&self.undecoded, *code_page).encode_utf16());
        self.undecoded.clear();
    }

    fn end_run(&mut self) {
        self.decode();
        let mut text = String::from_utf16_lossy(&std::mem::take(&mut self.run));
        if self.format.is_font_table {
            // Its name comes last, or before other names for it.
            if !text.is_empty() && !self.format.is_optional {
                self.font_names.entry(self.format.font).or_insert(text);
            }
            return;
        }
        if self.format.is_field_instruction {
            if !self.format.is_skipped {
                self.field.instruction += &text;
            }
            return;
        }
        if let Some(font) = self.font_names.get(&self.format.font) {
            text = symbols::as_shown(text, font);
        }
        self.write(&self.format.letters.marked(text));
    }

    fn write(&mut self, text: &str) {
        if self.format.is_skipped || text.is_empty() {
            return;
        }
        if self.is_in_table && !self.is_in_row {
            if text.trim().is_empty() {
                return;
            }
            self.is_in_row = true;
            self.text.push_str("| ");
        }
        self.text.push_str(text);
    }

    /// Reads what follows a backslash, and gives the rest.
    fn control<'a>(&mut self, bytes: &'a [u8]) -> &'a [u8] {
        let letters = bytes.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        if letters == 0 {
            return self.symbol(bytes);
        }
        let (word, rest) = bytes.split_at(letters);
        let sign = usize::from(rest.starts_with(b"-"));
        let (number, rest) = rest.split_at(sign + rest[sign..].iter().take_while(|byte| byte.is_ascii_digit()).count());
        let number: Option<i32> = String::from_utf8_lossy(number).parse().ok();
        let rest = rest.strip_prefix(b" ").unwrap_or(rest);

        if word == b"bin" {
            return rest.get(number.unwrap_or(0).unsigned_abs() as usize..).unwrap_or_default();
        }
        self.apply(&String::from_utf8_lossy(word), number);
        rest
    }

    fn symbol<'a>(&mut self, bytes: &'a [u8]) -> &'a [u8] {
        let [symbol, rest @ ..] = bytes else { return bytes };
        match symbol {
            b'\'' => {
                let (digits, rest) = rest.split_at(rest.len().min(2));
                self.add_byte(u8::from_str_radix(&String::from_utf8_lossy(digits), 16).unwrap_or(b'?'));
                return rest;
            }
            b'*' => self.is_optional = true,
            b'\\' | b'{' | b'}' => self.add_byte(*symbol),
            b'~' => self.add_byte(b' '),
            b'_' => self.add_byte(b'-'),
            b'\r' | b'\n' => self.apply("par", None),
            _ => {}
        }
        rest
    }

    fn apply(&mut self, word: &str, number: Option<i32>) {
        if word == "u" {
            self.decode();
            // Numbers from 32,768 on are written as negative ones.
            self.run.push(number.unwrap_or(0) as u16);
            self.stand_ins_to_skip = self.format.stand_ins;
            return;
        }
        // This may stand between the two halves of a character.
        if word == "uc" {
            self.format.stand_ins = number.unwrap_or(1).unsigned_abs() as usize;
            return;
        }
        // The stand-in for a character may be a word, as in `\u8212\emdash`.
        if std::mem::take(&mut self.stand_ins_to_skip) > 0 && !character_named(word).is_empty() {
            return;
        }
        self.end_run();
        let is_on = number != Some(0);
        let is_unknown = std::mem::take(&mut self.is_optional) && !OPTIONAL_TEXT.contains(&word);
        self.format.is_optional |= is_unknown;
        self.format.is_skipped |= is_unknown || (is_on && (NO_TEXT.contains(&word) || word == "sp"));

        match word {
            "fonttbl" => self.format.is_font_table = true,
            "fldinst" => self.format.is_field_instruction = true,
            // Another number stands for the default.
            "ffres" if matches!(number, Some(0 | 1)) => self.field.is_ticked = Some(is_on),
            "ffdefres" => self.field.is_ticked_by_default = Some(is_on),
            "ansicpg" => self.code_page = number.unwrap_or(0).unsigned_abs(),
            "mac" => self.code_page = 10000,
            "pc" | "pca" => self.code_page = 850,
            "f" => self.format.font = number.unwrap_or(0),
            "deff" => {
                self.default_font = number.unwrap_or(0);
                self.format.font = self.default_font;
            }
            "upr" if !self.format.is_skipped => {
                self.format.is_skipped = true;
                self.format.has_unicode_copy = true;
            }
            "ud" if self.format.has_unicode_copy => self.format.is_skipped = false,
            "mmath" => self.write("[an equation]"),
            "fcharset" if self.format.is_font_table => {
                self.code_pages_of_fonts
                    .extend(number.and_then(code_pages::of_charset).map(|page| (self.format.font, page)));
            }
            "strike" | "striked" => self.format.letters.is_struck = is_on,
            "super" | "up" => self.format.letters.is_raised = is_on,
            "dn" => self.format.letters.is_lowered = is_on,
            "nosupersub" | "sub" => {
                self.format.letters.is_raised = false;
                self.format.letters.is_lowered = word == "sub";
            }
            "v" => self.format.letters.is_hidden = is_on,
            "deleted" => self.format.letters.is_deleted = is_on,
            "plain" => {
                self.format.letters = Letters::default();
                self.format.font = self.default_font;
            }
            "pard" if self.format.is_aside && self.is_in_row => {}
            "pard" => self.is_in_table = false,
            "intbl" => self.is_in_table = true,
            "par" | "line" if self.is_in_table => self.write(" "),
            "par" | "line" | "page" | "sect" | "column" => self.write("\n"),
            "nestcell" => self.write(" / "),
            "trowd" if !self.format.is_skipped => self.tables.forget_edges(),
            "trleft" if !self.format.is_skipped => self.tables.set_left_edge(number.unwrap_or(0)),
            "cellx" if !self.format.is_skipped => self.tables.add_edge(number.unwrap_or(0)),
            "cell" if !self.format.is_skipped => {
                self.write(" | ");
                self.tables.end_cell(self.text.len());
            }
            "shptxt" => self.open_aside(" [box: "),
            "row" if !self.format.is_skipped => {
                self.text.push('\n');
                self.tables.end_row(&self.text);
                self.is_in_row = false;
            }
            "footnote" => self.open_aside(" [note: "),
            "annotation" => self.open_aside(" [comment: "),
            "header" | "headerl" | "headerr" | "headerf" => self.open_margin("\n[header] "),
            "footer" | "footerl" | "footerr" | "footerf" => self.open_margin("\n[footer] "),
            other => self.write(&self.format.letters.marked(character_named(other).into())),
        }
    }

    fn open_margin(&mut self, opening: &str) {
        self.write(opening);
        self.format.closing = "\n";
    }

    fn open_aside(&mut self, opening: &str) {
        self.write(opening);
        self.format.closing = "]";
        self.format.is_aside = true;
    }
}

/// Empty for a word that stands for none.
fn character_named(word: &str) -> &'static str {
    match word {
        "tab" => "\t",
        "emdash" => "—",
        "endash" => "–",
        "bullet" => "•",
        "lquote" => "‘",
        "rquote" => "’",
        "ldblquote" => "“",
        "rdblquote" => "”",
        "emspace" | "enspace" | "qmspace" => " ",
        _ => "",
    }
}
