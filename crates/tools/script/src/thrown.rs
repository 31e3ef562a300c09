//! From what a script threw to an error for a model.

use rquickjs::{Coerced, Ctx};
use serde::Deserialize;
use toolrack_api::{Error, ErrorCode, clip, error};

use crate::{FILE_NAME, MEMORY_BYTES};

const MAX_MESSAGE_BYTES: usize = 4000;
/// This has no type of its own, so it is known by its text.
const OUT_OF_MEMORY: &str = "InternalError: out of memory";

/// What a script threw. The prelude sends it as JSON.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Thrown {
    /// The value as text.
    message: String,
    /// The exception's type, such as `TypeError`.
    name: Option<String>,
    stack: Option<String>,
    /// toolrack's code, if it is the failure of a tool.
    code: Option<String>,
    /// QuickJS throws `null` when it has no memory left even for an error. A script's own `null` looks the same.
    is_null: bool,
}

impl Thrown {
    /// Takes the exception that is pending after a call into the engine failed.
    pub fn catch(js: &Ctx) -> Self {
        let value = js.catch();

        let mut thrown = Self { is_null: value.is_null(), ..Self::default() };
        if let Some(exception) = value.as_exception() {
            thrown.stack = exception.stack();
            thrown.name = exception.get("name").ok();
        }
        thrown.message = match value.get::<Coerced<String>>() {
            Ok(Coerced(message)) => message,
            Err(_) => OUT_OF_MEMORY.into(),
        };
        thrown
    }

    pub fn into_error(self) -> Error {
        let message = self.message.as_str();
        let limit_mib = MEMORY_BYTES >> 20;
        if message == OUT_OF_MEMORY {
            return error!(TooLarge, "the script needs more than {limit_mib} MiB; keep less at once");
        }
        if self.is_null {
            return error!(
                TooLarge,
                "the script threw null, or needs more than {limit_mib} MiB; throw an Error, or keep less at once"
            );
        }

        let error = if let Some(code) = self.error_code() {
            Error::new(code, clip(message.trim_start_matches("Error: "), MAX_MESSAGE_BYTES))
        } else if self.name.as_deref() == Some("ReferenceError") {
            // Models reach for `require` and `fetch`.
            error!(Failed, "{message:.500}; the only globals beyond the language's are callTool and console")
        } else {
            error!(Failed, "{}", clip(message, MAX_MESSAGE_BYTES))
        };

        match self.line() {
            Some(line) => error.within(format_args!("line {line}")),
            None => error,
        }
    }

    fn error_code(&self) -> Option<ErrorCode> {
        self.code.as_ref()?.parse().ok()
    }

    /// The script's innermost line in the stack, whose frames look like `at f (code.js:3:7)`.
    fn line(&self) -> Option<&str> {
        let (_, position) = self.stack.as_ref()?.split_once(&format!("{FILE_NAME}:"))?;
        position.split([':', ')', '\n']).next()
    }
}
