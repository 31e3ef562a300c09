//! The `Runtime` domain: JavaScript.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use toolrack_api::{Output, clip};

const MAX_EXCEPTION_BYTES: usize = 1000;

#[derive(Serialize)]
pub(crate) struct Enable {}
command!(Enable, "Runtime.enable");

#[derive(Serialize)]
pub(crate) struct RunIfWaitingForDebugger {}
command!(RunIfWaitingForDebugger, "Runtime.runIfWaitingForDebugger");

#[derive(Serialize)]
pub(crate) struct TerminateExecution {}
command!(TerminateExecution, "Runtime.terminateExecution");

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ReleaseObjectGroup<'a> {
    pub object_group: &'a str,
}
command!(ReleaseObjectGroup<'_>, "Runtime.releaseObjectGroup");

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Evaluate<'a> {
    pub expression: &'a str,
    pub await_promise: bool,
    pub return_by_value: bool,
    /// Allows `await` at the top level, and declaring a variable again.
    pub repl_mode: bool,
    pub user_gesture: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object_group: Option<&'a str>,
}
command!(Evaluate<'_>, "Runtime.evaluate", Evaluation);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CallFunctionOn<'a> {
    pub object_id: &'a str,
    pub function_declaration: &'a str,
    pub await_promise: bool,
    pub return_by_value: bool,
    pub object_group: &'a str,
}
command!(CallFunctionOn<'_>, "Runtime.callFunctionOn", Evaluation);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Evaluation {
    pub result: RemoteObject,
    pub exception_details: Option<ExceptionDetails>,
}

/// A JavaScript value: a copy of it, or a handle on an object that stays in the page.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct RemoteObject {
    #[serde(rename = "type")]
    kind: String,
    /// Such as `error` or `array`.
    pub subtype: String,
    pub object_id: Option<String>,
    /// Absent for `undefined`, which is not the same as `null`.
    #[serde(deserialize_with = "some_even_if_null")]
    value: Option<Value>,
    /// What JSON cannot hold, such as `NaN` or `1n`.
    unserializable_value: Option<String>,
    description: Option<String>,
    preview: Preview,
}

/// The first few properties of an object, one level deep.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Preview {
    properties: Vec<PreviewProperty>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PreviewProperty {
    name: String,
    value: String,
}

fn some_even_if_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

impl RemoteObject {
    pub fn as_str(&self) -> Option<&str> {
        self.value.as_ref()?.as_str()
    }

    pub fn as_u64(&self) -> Option<u64> {
        self.value.as_ref()?.as_u64()
    }

    pub fn is_true(&self) -> bool {
        self.value == Some(Value::Bool(true))
    }

    /// What JSON cannot hold becomes a string, and `undefined` becomes `null`.
    pub fn into_json(self) -> Value {
        match (self.value, self.unserializable_value) {
            (Some(value), _) => value,
            (None, Some(text)) => Value::String(text),
            (None, None) => Value::Null,
        }
    }

    /// As `console.log` would print it.
    pub fn console_text(&self) -> String {
        let properties = &self.preview.properties;
        if !properties.is_empty() && self.subtype != "error" {
            let shown: Vec<String> = properties.iter().map(|one| format!("{}: {}", one.name, one.value)).collect();
            return format!("{{{}}}", shown.join(", "));
        }
        match (&self.value, &self.description) {
            (Some(value), _) => value.text(),
            (None, Some(description)) => description.clone(),
            (None, None) => self.kind.clone(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ExceptionDetails {
    exception: RemoteObject,
    text: String,
}

impl ExceptionDetails {
    /// What the script threw, however long that is.
    pub fn full_message(&self) -> String {
        match (&self.exception.description, &self.exception.value) {
            (Some(_), _) => self.exception.console_text(),
            (None, Some(value)) => value.text(),
            (None, None) => self.text.clone(),
        }
    }

    /// As much of it as is worth showing.
    pub fn message(&self) -> String {
        clip(&self.full_message(), MAX_EXCEPTION_BYTES).into_owned()
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ReleaseObject<'a> {
    pub object_id: &'a str,
}
command!(ReleaseObject<'_>, "Runtime.releaseObject");

// Events

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ConsoleApiCalled {
    /// Such as `log` or `warning`.
    #[serde(rename = "type")]
    pub level: String,
    pub args: Vec<RemoteObject>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ExceptionThrown {
    pub exception_details: ExceptionDetails,
}
