//! Both sides of the boundary around the parsers. Only a string of options and bytes can cross it.
//!
//! The options are the kind, a space, and the parts. The output is the text or an error's message, and then a status
//! byte that says which, and whether the text is partial.

use std::time::Duration;

use toolrack_sandbox::{Parser, isolated};
use toolrack_types::{Error, ErrorCode, Result, bail, error};

use crate::{Kind, Parsed, Parts, parse, remove_control_characters};

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_MEMORY_MIB: u64 = 512;

/// Parses documents in isolation.
pub const PARSER: Parser =
    Parser { name: "documents", parse: answer_request, max_time: TIMEOUT, max_memory_bytes: MAX_MEMORY_MIB << 20 };

/// The errors that a parser can give. The status byte of each is its index.
const ERROR_CODES: [ErrorCode; 3] = [ErrorCode::Unsupported, ErrorCode::InvalidArguments, ErrorCode::TooLarge];
const COMPLETE_STATUS: u8 = u8::MAX;
const PARTIAL_STATUS: u8 = u8::MAX - 1;

/// The caller's side: starts the parser, and decodes its output.
pub(crate) fn parse_isolated(kind: Kind, bytes: &[u8], parts: &Parts) -> Result<Parsed> {
    let options = format!("{} {parts}", kind_name(kind));
    let output = isolated(&PARSER, &options, bytes)
        .map_err(|cause| error!(Failed, "cannot start the document reader: {cause}").with_source(cause))?;

    // A parser that crashed or was stopped leaves no output.
    let mut output = output.unwrap_or_default();
    let Some(status) = output.pop() else {
        bail!(Unsupported, "the document is damaged, or takes more than {TIMEOUT:?} or {MAX_MEMORY_MIB} MiB to read");
    };

    let text = String::from_utf8_lossy(&output).into_owned();
    match ERROR_CODES.get(usize::from(status)) {
        Some(&code) => Err(Error::new(code, text)),
        None => Ok(Parsed { text, is_partial: status == PARTIAL_STATUS }),
    }
}

/// The isolated side: parses, and encodes the result.
fn answer_request(options: &str, bytes: &[u8]) -> Vec<u8> {
    let (mut text, status) = match parse_with_options(options, bytes) {
        Ok(parsed) if parsed.is_partial => (parsed.text, PARTIAL_STATUS),
        Ok(parsed) => (parsed.text, COMPLETE_STATUS),
        Err(error) => (error.message, error_status(error.code)),
    };
    remove_control_characters(&mut text);

    let mut output = text.into_bytes();
    output.push(status);
    output
}

fn parse_with_options(options: &str, bytes: &[u8]) -> Result<Parsed> {
    let (kind, parts) = options.split_once(' ').unwrap_or_default();
    parse(kind_named(kind), bytes, &Parts::parse(parts)?)
}

/// A code that is not listed becomes the first one.
fn error_status(code: ErrorCode) -> u8 {
    let index = ERROR_CODES.iter().position(|&known| known == code);
    index.unwrap_or(0) as u8
}

fn kind_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Pdf => "Pdf",
        Kind::Archive => "Archive",
        Kind::Compound => "Compound",
    }
}

fn kind_named(name: &str) -> Kind {
    match name {
        "Archive" => Kind::Archive,
        "Compound" => Kind::Compound,
        _ => Kind::Pdf,
    }
}
