//! PowerShell text, judged with no grammar and so with caution: anything that could be a command is taken for one.

use std::rc::Rc;

use super::commands::DOWNLOADERS;
use super::{Analysis, Input};
use crate::script::among;
use crate::{UNKNOWN, Word};

/// A cmdlet and its other names. A rule about one of them catches them all.
const NAMES: &[&str] = &[
    "remove-item ri rm rmdir rd del erase",
    "invoke-webrequest iwr",
    "invoke-restmethod irm",
    "invoke-expression iex",
    "start-process saps start",
    "stop-process spps kill",
    "get-content gc cat type",
    "set-location sl cd chdir",
];
const DISK_CMDLETS: &str = "format-volume clear-disk initialize-disk remove-partition diskpart";

fn cmdlet(name: &str) -> &str {
    NAMES.iter().find(|names| among(names, name)).and_then(|names| names.split(' ').next()).unwrap_or(name)
}

/// Whether `word` is the parameter `full`, which may be shortened to `least` letters.
fn is_parameter(word: &Word, full: &str, least: usize) -> bool {
    let name = word.text.strip_prefix('-').and_then(|name| name.split(':').next()).unwrap_or_default().to_lowercase();
    name.len() >= least && full.starts_with(&name)
}

/// The words of each statement, and the strings that hold code of their own.
fn split(text: &str) -> (Vec<Vec<Word>>, Vec<String>) {
    let (mut statements, mut inner) = (vec![Vec::new()], Vec::new());
    let (mut word, mut quote, mut chars) = (None::<Word>, None, text.chars().chain(['\n']));
    while let Some(c) = chars.next() {
        // Typographic quotes and dashes work like the plain ones.
        let c = match c {
            '‘' | '’' | '‚' | '‛' => '\'',
            '“' | '”' | '„' => '"',
            '–' | '—' | '―' => '-',
            other => other,
        };
        let ends_statement = ";|&\n\r(){}=".contains(c);
        match (c, quote) {
            ('`', None | Some('"')) => {
                word.get_or_insert_with(|| Word::plain("")).text.extend(chars.next().filter(|&next| next != '\n'))
            }
            ('\'' | '"', None) => (quote, word.get_or_insert_with(|| Word::plain("")).quoted) = (Some(c), true),
            _ if quote == Some(c) => {
                quote = None;
                inner.extend(
                    word.as_ref()
                        .and_then(|word| word.text.split_once("$("))
                        .filter(|_| c == '"')
                        .map(|(_, code)| code.to_owned()),
                );
            }
            (_, None) if ends_statement || c.is_whitespace() || c == ',' => {
                statements
                    .last_mut()
                    .into_iter()
                    .for_each(|words| words.extend(word.take().filter(|word| word.quoted || !word.text.is_empty())));
                statements.extend(ends_statement.then(Vec::new));
            }
            _ => word.get_or_insert_with(|| Word::plain("")).text.push(c),
        }
    }
    // A quote that never ends may be an apostrophe in a comment, with commands after it.
    inner.extend(word.map(|word| word.text));
    (statements, inner)
}

impl Analysis<'_> {
    pub(super) fn powershell(&mut self, text: &str) {
        self.script.ignores_case |= self.nesting == 0;
        if text.contains(|c: char| !(c.is_ascii_alphanumeric() || " \t\n-_./\\:;|'\"*,".contains(c))) {
            self.opaque("it is more than a list of plain commands");
        }
        let (statements, mut inner) = split(text);
        let lower = text.to_lowercase();
        let mentions =
            |names: &str| lower.split(|c: char| !c.is_alphanumeric() && c != '-').any(|word| among(names, word));
        let runs_strings = mentions("iex invoke-expression scriptblock invoke-command icm start-process saps");
        if runs_strings
            && (mentions("iwr irm invoke-webrequest invoke-restmethod downloadstring") || mentions(DOWNLOADERS))
        {
            self.danger("it runs a download as code");
        }
        if runs_strings {
            inner.extend(statements.iter().flatten().filter(|word| word.quoted).map(|word| word.text.clone()));
        }
        if text.contains('#') && text.contains(['\'', '"']) && text.trim().contains('\n') {
            inner.extend(text.lines().map(Into::into));
        }
        let start = self.script.commands.len();
        for words in statements {
            let input = self.piped(start, &Rc::default());
            self.statement(
                words.into_iter().map(|word| self.with_values(word)).skip_while(|word| word.text == ".").collect(),
                &input,
            );
        }
        for code in inner.iter().filter(|code| code.len() < text.len()) {
            self.opaque("it has strings that may be run");
            self.nested(code.len(), |this| this.powershell(code));
        }
    }

    fn with_values(&self, word: Word) -> Word {
        let (text, lower) = (word.text.replace('\\', "/"), word.text.to_ascii_lowercase());
        let known =
            [("~", "HOME"), ("$home", "HOME"), ("$env:home", "HOME"), ("$env:userprofile", "HOME"), ("$pwd", "PWD")];
        let value = known
            .iter()
            .filter(|(start, _)| lower.starts_with(start))
            .find_map(|(start, name)| Some(self.variable(name)? + &text[start.len()..]));
        Word { text: value.unwrap_or(text).replace('$', &UNKNOWN.to_string()), ..word }
    }

    fn statement(&mut self, mut words: Vec<Word>, input: &Rc<Input>) {
        let Some((first, args)) = words.split_first_mut() else { return };
        let name = first.program().to_lowercase();
        let name = name.trim_end_matches(".exe");
        let has = |full, least| args.iter().any(|word| is_parameter(word, full, least));
        match cmdlet(name) {
            "remove-item" if has("recurse", 1) || args.iter().any(|word| word.text.eq_ignore_ascii_case("/s")) => {
                let targets: Vec<Word> = args.iter().filter(|word| !word.text.starts_with('-')).cloned().collect();
                if targets.is_empty()
                    || targets.iter().any(|word| word.text.starts_with(UNKNOWN) || word.text.contains(':'))
                {
                    self.danger("it removes folders that cannot be told before it runs");
                }
                self.recursive("removes", &targets);
            }
            "start-process" if args.iter().any(|word| word.text.eq_ignore_ascii_case("runas")) => {
                self.danger("it runs a command as another user")
            }
            "start-process" => {
                let inner: Vec<Word> = args.iter().filter(|word| !word.text.starts_with('-')).cloned().collect();
                self.nested(inner.len(), |this| this.command(inner, input));
            }
            "set-location" => {
                self.cwd =
                    args.last().filter(|word| !word.text.contains(UNKNOWN)).and_then(|word| self.absolute(&word.text))
            }
            cmdlet
                if among(DISK_CMDLETS, cmdlet)
                    || (cmdlet == "format" && args.iter().any(|word| word.text.ends_with(':'))) =>
            {
                self.danger(format!("{cmdlet} erases a disk"))
            }
            _ => {}
        }
        let (own, is_cd) = (cmdlet(name).to_owned(), cmdlet(name) == "set-location");
        if own != name {
            self.script.also_called.push([&[Word::plain(&own)], &*args].concat());
        }
        if !first.text.contains('/') {
            first.text = name.to_owned();
        }
        if is_cd { self.script.commands.push(words) } else { self.command(words, input) }
    }

    /// `pwsh` started from other text.
    pub(super) fn powershell_call(&mut self, args: &[Word]) {
        if args.iter().any(|word| is_parameter(word, "encodedcommand", 1) || word.text == "-ec") {
            self.danger("it runs encoded PowerShell, which cannot be judged");
        }
        let code: Vec<&str> = args
            .iter()
            .skip_while(|word| !is_parameter(word, "command", 1))
            .skip(1)
            .map(|word| word.text.as_str())
            .collect();
        let code = code.join(" ");
        self.nested(code.len(), |this| this.powershell(&code));
    }
}
