//! The one error type: a code for programs, and a message that tells a model how to fix its call.

use std::{fmt, io};

use serde::Serialize;

/// The result of anything a tool does.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorCode {
    /// An argument is missing, unknown or of the wrong form.
    InvalidArguments,
    /// No tool has this name.
    UnknownTool,
    /// The gate, a person or the operating system refused.
    Denied,
    /// The file or other thing that the call names does not exist.
    NotFound,
    /// The target exists already, or has changed since it was read.
    Conflict,
    /// The text to find is not there.
    NoMatch,
    /// The text to find is there several times.
    Ambiguous,
    /// The input is past a stated limit.
    TooLarge,
    /// This kind of input cannot be handled.
    Unsupported,
    /// Something that the tool needs is absent or down.
    Unavailable,
    /// The call ran out of time.
    Timeout,
    /// The caller gave up.
    Cancelled,
    /// Any other failure.
    Failed,
}

impl ErrorCode {
    /// The code that appears in results as `name`.
    #[doc(hidden)]
    pub fn named(name: &str) -> Option<Self> {
        use ErrorCode::*;
        let all = [
            InvalidArguments,
            UnknownTool,
            Denied,
            NotFound,
            Conflict,
            NoMatch,
            Ambiguous,
            TooLarge,
            Unsupported,
            Unavailable,
            Timeout,
            Cancelled,
            Failed,
        ];
        all.into_iter().find(|code| code.as_str() == name)
    }

    /// The code as it appears in results, such as `no_match`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::InvalidArguments => "invalid_arguments",
            Self::UnknownTool => "unknown_tool",
            Self::Denied => "denied",
            Self::NotFound => "not_found",
            Self::Conflict => "conflict",
            Self::NoMatch => "no_match",
            Self::Ambiguous => "ambiguous",
            Self::TooLarge => "too_large",
            Self::Unsupported => "unsupported",
            Self::Unavailable => "unavailable",
            Self::Timeout => "timeout",
            Self::Cancelled => "cancelled",
            Self::Failed => "failed",
        }
    }
}

impl Serialize for ErrorCode {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

/// A failed call. It displays as `code: message`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Error {
    /// The kind of failure.
    pub code: ErrorCode,
    /// The cause and its remedy.
    pub message: String,
}

impl Error {
    /// An error whose message names the cause and the remedy.
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    /// An operating-system failure on `subject`, with the code that fits it.
    #[doc(hidden)]
    pub fn io(subject: impl fmt::Display, error: &io::Error) -> Self {
        use io::ErrorKind as Kind;
        let (code, cause) = match error.kind() {
            Kind::NotFound => (ErrorCode::NotFound, "does not exist".into()),
            Kind::NotADirectory => (ErrorCode::NotFound, "a part of the path is a file, not a folder".into()),
            Kind::PermissionDenied => (ErrorCode::Denied, "the operating system refuses access".into()),
            Kind::AlreadyExists | Kind::DirectoryNotEmpty => (ErrorCode::Conflict, "already exists".into()),
            Kind::InvalidFilename => (ErrorCode::InvalidArguments, "the name is too long".into()),
            Kind::StorageFull | Kind::QuotaExceeded => (ErrorCode::Failed, "the disk is full; free some space".into()),
            Kind::ReadOnlyFilesystem => (ErrorCode::Failed, "the file system is read-only".into()),
            _ if crate::sys::is_symlink_refusal(error) => {
                (ErrorCode::Conflict, "a part of the path became a symbolic link during the call; try again".into())
            }
            _ => (ErrorCode::Failed, error.to_string()),
        };
        Self::new(code, format!("{subject}: {cause}"))
    }

    /// The same error with `prefix` before its message.
    #[doc(hidden)]
    pub fn within(self, prefix: impl fmt::Display) -> Self {
        Self::new(self.code, format!("{prefix}: {}", self.message))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code.as_str(), self.message)
    }
}

impl std::error::Error for Error {}

/// Builds an [`Error`] from a code and a format string.
#[macro_export]
macro_rules! error {
    ($code:ident, $($message:tt)+) => { $crate::Error::new($crate::ErrorCode::$code, format!($($message)+)) };
}

/// Returns early with an [`Error`].
#[macro_export]
macro_rules! bail {
    ($($error:tt)+) => { return Err($crate::error!($($error)+)) };
}
