//! Splitting PowerShell text into statements and words, with no grammar.

use crate::Word;

/// A command may start after any of these.
const STATEMENT_ENDS: &[char] = &[';', '|', '&', '\n', '\r', '(', ')', '{', '}', '='];

pub(super) struct Tokens {
    /// The words of each statement.
    pub statements: Vec<Vec<Word>>,
    /// Strings that may hold code of their own.
    pub embedded_code: Vec<String>,
}

pub(super) fn tokenise(text: &str) -> Tokens {
    let mut tokeniser = Tokeniser::default();
    // The added line break ends the last statement.
    let mut chars = text.chars().chain(['\n']);

    while let Some(c) = chars.next() {
        let c = plain_punctuation(c);
        match tokeniser.open_quote {
            None | Some('"') if c == '`' => tokeniser.push_escaped(chars.next()),
            Some(quote) if c == quote => tokeniser.close_quote(),
            Some(_) => tokeniser.word().text.push(c),
            None if c == '\'' || c == '"' => tokeniser.start_quote(c),
            None if STATEMENT_ENDS.contains(&c) => tokeniser.end_statement(),
            None if c.is_whitespace() || c == ',' => tokeniser.end_word(),
            None => tokeniser.word().text.push(c),
        }
    }
    tokeniser.finish()
}

/// Typographic quotes and dashes work like the plain ones.
fn plain_punctuation(c: char) -> char {
    match c {
        '‘' | '’' | '‚' | '‛' => '\'',
        '“' | '”' | '„' => '"',
        '–' | '—' | '―' => '-',
        other => other,
    }
}

#[derive(Default)]
struct Tokeniser {
    statements: Vec<Vec<Word>>,
    embedded_code: Vec<String>,
    current_statement: Vec<Word>,
    current_word: Option<Word>,
    open_quote: Option<char>,
}

impl Tokeniser {
    /// The word that is being read. One is started if there is none.
    fn word(&mut self) -> &mut Word {
        self.current_word.get_or_insert_with(|| Word::plain(""))
    }

    /// Takes the character after a backtick as it is. A line break there only continues the line.
    fn push_escaped(&mut self, escaped: Option<char>) {
        let word = self.word();
        if let Some(c) = escaped
            && c != '\n'
        {
            word.text.push(c);
        }
    }

    fn start_quote(&mut self, quote: char) {
        self.open_quote = Some(quote);
        self.word().quoted = true;
    }

    fn close_quote(&mut self) {
        // In double quotes, `$(` starts code.
        if self.open_quote == Some('"')
            && let Some(word) = &self.current_word
            && let Some((_, code)) = word.text.split_once("$(")
        {
            self.embedded_code.push(code.to_owned());
        }
        self.open_quote = None;
    }

    fn end_word(&mut self) {
        if let Some(word) = self.current_word.take()
            && (word.quoted || !word.text.is_empty())
        {
            self.current_statement.push(word);
        }
    }

    fn end_statement(&mut self) {
        self.end_word();
        self.statements.push(std::mem::take(&mut self.current_statement));
    }

    fn finish(mut self) -> Tokens {
        // A quote that never ends may be an apostrophe in a comment, with commands after it.
        if let Some(unfinished) = self.current_word.take() {
            self.embedded_code.push(unfinished.text);
        }
        self.end_statement();
        Tokens { statements: self.statements, embedded_code: self.embedded_code }
    }
}
