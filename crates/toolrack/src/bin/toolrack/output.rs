//! Printing lines and tables.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use toolrack::util::warn;
use toolrack::{Result, Value};

/// One very long cell must not pad all the other rows to its length.
const MAX_COLUMN_WIDTH: usize = 200;

/// Prints a line. A reader that has left, such as `head`, is no fault.
pub fn say(line: impl Display) {
    let _ = writeln!(io::stdout(), "{line}");
}

/// Prints JSON with indentation.
pub fn say_pretty(json: &Value) {
    say(format_args!("{json:#}"));
}

/// Prints rows in columns. The last column takes what room it needs.
pub fn say_table<const N: usize>(rows: &[[String; N]]) {
    let mut widths = [0; N];
    for row in rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            let needed = cell.chars().count().min(MAX_COLUMN_WIDTH);
            *width = needed.max(*width);
        }
    }

    for row in rows {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(widths) {
            let printable = cell.replace(char::is_control, " ");
            line += &format!("{printable:width$}  ");
        }
        say(line.trim_end());
    }
}

/// Exit status 0 or 1.
pub fn exit_status(succeeded: bool) -> ExitCode {
    if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// The exit status of a command's work. If that has failed, this prints why.
pub fn report(result: Result<()>) -> ExitCode {
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            warn(error.message);
            ExitCode::FAILURE
        }
    }
}
