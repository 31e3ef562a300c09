//! The one error type: a code for programs, and a message that tells a model how to fix its call.

use std::sync::Arc;
use std::{fmt, io};

use serde::Serialize;

/// The result of anything a tool does.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, strum::EnumString, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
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
    /// The code as it appears in results, such as `no_match`. `str::parse` reads it back.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// A failed call. It displays as `code: message`.
///
/// The message is for a model to read, and its wording may change. Code that must tell failures apart looks at the
/// `code`, or at a typed [`detail`](Self::detail):
///
/// ```
/// use toolrack_types::error;
///
/// let cause = "x".parse::<u32>().unwrap_err();
/// let error = error!(InvalidArguments, "give a number").with_source(cause);
/// assert!(error.detail::<std::num::ParseIntError>().is_some());
/// ```
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Error {
    /// The kind of failure.
    pub code: ErrorCode,
    /// The cause and its remedy.
    pub message: String,
    #[serde(skip)]
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

/// The source does not count.
impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        self.code == other.code && self.message == other.message
    }
}

impl Eq for Error {}

// The source is only ever read, so a panic cannot leave it half changed.
impl std::panic::UnwindSafe for Error {}
impl std::panic::RefUnwindSafe for Error {}

impl Error {
    /// An error whose message names the cause and the remedy.
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), source: None }
    }

    /// Keeps what caused it. A model never sees the source, and it is not redacted.
    pub fn with_source(mut self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        self.source = Some(Arc::new(source));
        self
    }

    /// The nearest of its sources that is a `T`.
    pub fn detail<T: std::error::Error + 'static>(&self) -> Option<&T> {
        let first = std::error::Error::source(self);
        std::iter::successors(first, |source| source.source()).find_map(|source| source.downcast_ref())
    }

    /// An operating-system failure on `subject`, with the code that fits it.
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
            _ if is_symlink_refusal(error) => {
                (ErrorCode::Conflict, "a part of the path became a symbolic link during the call; try again".into())
            }
            _ => (ErrorCode::Failed, error.to_string()),
        };
        let source = error.raw_os_error().map_or_else(|| error.kind().into(), io::Error::from_raw_os_error);
        Self::new(code, format!("{subject}: {cause}")).with_source(source)
    }

    /// The same error with `prefix` before its message.
    pub fn within(mut self, prefix: impl fmt::Display) -> Self {
        self.message = format!("{prefix}: {}", self.message);
        self
    }
}

/// Whether a file could not be opened because a symbolic link stood in its path.
#[cfg(unix)]
fn is_symlink_refusal(error: &io::Error) -> bool {
    rustix::io::Errno::from_io_error(error) == Some(rustix::io::Errno::LOOP)
}

#[cfg(windows)]
fn is_symlink_refusal(error: &io::Error) -> bool {
    const ERROR_STOPPED_ON_SYMLINK: i32 = 681;
    error.raw_os_error() == Some(ERROR_STOPPED_ON_SYMLINK)
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code.as_str(), self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.source.as_deref()?)
    }
}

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
