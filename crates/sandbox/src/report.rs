//! The messages that a supervisor sends to toolrack. A supervisor encodes them, so nothing here allocates or panics.

use crate::Stage;

/// The first number of a report says which kind it is.
const EXITED: i32 = 1;
const FAILED: i32 = 2;
const EMPTY: i32 = 3;

/// A report as it travels: three numbers, which are its kind and two details.
pub(crate) type EncodedReport = [[u8; 4]; 3];

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Report {
    /// The program has ended. With `leftovers`, something that it started still runs.
    Exited { code: i32, leftovers: bool },
    /// The program could not be started.
    Failed { stage: Stage, errno: i32 },
    /// No process of the tree runs any more. This is the last report.
    Empty,
}

impl Report {
    pub fn encode(self) -> EncodedReport {
        let numbers = match self {
            Self::Exited { code, leftovers } => [EXITED, code, i32::from(leftovers)],
            Self::Failed { stage, errno } => [FAILED, stage as i32, errno],
            Self::Empty => [EMPTY, 0, 0],
        };
        numbers.map(i32::to_ne_bytes)
    }

    pub fn decode(encoded: EncodedReport) -> Option<Self> {
        match encoded.map(i32::from_ne_bytes) {
            [EXITED, code, leftovers] => Some(Self::Exited { code, leftovers: leftovers != 0 }),
            [FAILED, stage, errno] => Some(Self::Failed { stage: Stage::from_number(stage), errno }),
            [EMPTY, ..] => Some(Self::Empty),
            _ => None,
        }
    }
}

impl Stage {
    fn from_number(number: i32) -> Self {
        match number {
            1 => Self::Restrictions,
            2 => Self::Folder,
            3 => Self::Execute,
            _ => Self::Start,
        }
    }
}

/// The exit code that a shell gives to a program that was ended by `signal`.
pub(crate) fn exit_code_for_signal(signal: i32) -> i32 {
    128 + signal
}
