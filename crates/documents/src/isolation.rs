//! Both sides of the boundary around the parsers. Only a string of options and bytes can cross it.
//!
//! The options are the kind, the job and its argument, with spaces between. The output is the result or an error's
//! message, and then a status byte that says which, and whether a text is partial.

use std::time::Duration;

use toolrack_sandbox::{Parser, isolated};
use toolrack_types::{Error, ErrorCode, Result, bail, error};

use crate::{Kind, Parts, pdf, read_entry, read_text, remove_control_characters};

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_MEMORY_MIB: u64 = 512;

/// Parses documents in isolation.
pub const PARSER: Parser =
    Parser { name: "documents", parse: answer_request, max_time: TIMEOUT, max_memory_bytes: MAX_MEMORY_MIB << 20 };

/// The errors that a parser can give. The status byte of each is its index.
const ERROR_CODES: [ErrorCode; 4] =
    [ErrorCode::Unsupported, ErrorCode::InvalidArguments, ErrorCode::TooLarge, ErrorCode::NotFound];
const COMPLETE_STATUS: u8 = u8::MAX;
const PARTIAL_STATUS: u8 = u8::MAX - 1;

pub(crate) enum Job {
    Text(Parts),
    Entry(String),
    Picture(usize),
}

pub(crate) struct Output {
    pub bytes: Vec<u8>,
    pub is_partial: bool,
}

/// The caller's side: starts the parser, and decodes its output.
pub(crate) fn run_isolated(kind: Kind, bytes: &[u8], job: &Job) -> Result<Output> {
    let options = match job {
        Job::Text(parts) => format!("{kind:?} text {parts}"),
        Job::Entry(name) => format!("{kind:?} entry {name}"),
        Job::Picture(page) => format!("{kind:?} picture {page}"),
    };
    let output = isolated(&PARSER, &options, bytes)
        .map_err(|cause| error!(Failed, "cannot start the document reader: {cause}").with_source(cause))?;

    // A parser that crashed or was stopped leaves no output.
    let mut bytes = output.unwrap_or_default();
    let Some(status) = bytes.pop() else {
        bail!(Unsupported, "the document is damaged, or takes more than {TIMEOUT:?} or {MAX_MEMORY_MIB} MiB to read");
    };
    match ERROR_CODES.get(usize::from(status)) {
        Some(&code) => Err(Error::new(code, String::from_utf8_lossy(&bytes).into_owned())),
        None => Ok(Output { bytes, is_partial: status == PARTIAL_STATUS }),
    }
}

/// The isolated side: parses, and encodes the result.
fn answer_request(options: &str, input: &[u8]) -> Vec<u8> {
    let (mut bytes, status) = match run_job(options, input) {
        Ok(Output { bytes, is_partial: true }) => (bytes, PARTIAL_STATUS),
        Ok(Output { bytes, is_partial: false }) => (bytes, COMPLETE_STATUS),
        Err(error) => (printable(error.message), error_status(error.code)),
    };
    bytes.push(status);
    bytes
}

fn run_job(options: &str, input: &[u8]) -> Result<Output> {
    let (kind_name, rest) = options.split_once(' ').unwrap_or_default();
    let kind = Kind::ALL.into_iter().find(|kind| format!("{kind:?}") == kind_name).unwrap_or(Kind::Pdf);
    let bytes = match rest.split_once(' ').unwrap_or_default() {
        ("entry", name) => read_entry(kind, input, name)?,
        ("picture", page) => pdf::picture(input, page.parse().unwrap_or(0))?,
        (_, parts) => {
            let parsed = read_text(kind, input, &Parts::parse(parts)?)?;
            return Ok(Output { bytes: printable(parsed.text), is_partial: parsed.is_partial });
        }
    };
    Ok(Output { bytes, is_partial: false })
}

fn printable(mut text: String) -> Vec<u8> {
    remove_control_characters(&mut text);
    text.into_bytes()
}

/// A code that is not listed becomes the first one.
fn error_status(code: ErrorCode) -> u8 {
    let index = ERROR_CODES.iter().position(|&known| known == code);
    index.unwrap_or(0) as u8
}
