//! Running JavaScript in a page: the functions of `helpers`, and the scripts of `evaluate`.

use std::fmt;

use serde_json::{Value, json};
use toolrack_api::{Error, Result, error};

use crate::cdp::runtime::{CallFunctionOn, Evaluate, Evaluation, ReleaseObjectGroup, RemoteObject};
use crate::page::Page;

const HELPERS: &str = concat!(
    include_str!("helpers/find.js"),
    include_str!("helpers/aim.js"),
    include_str!("helpers/fields.js"),
    include_str!("helpers/activity.js"),
    include_str!("helpers/values.js"),
    include_str!("helpers/view.js"),
);
/// The page's objects that a call holds are in this group, and are released together.
pub(crate) const OBJECT_GROUP: &str = "toolrack";

/// An object that stays in the page, such as an element. It is valid until the call ends.
#[derive(Clone)]
pub(crate) struct Handle {
    pub session: String,
    pub object_id: String,
}

/// The detail of an error that a script in the page threw.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum PageException {
    /// The script has a `return` outside of any function.
    IllegalReturn,
    /// The script cannot be parsed, so none of it has run.
    Syntax,
    /// A selector is not CSS.
    InvalidSelector,
    Other,
}

impl PageException {
    /// The browser tells these apart only by their wording. This is the one place that depends on it.
    fn classify(message: &str) -> Self {
        if message.starts_with("SyntaxError: Illegal return") {
            Self::IllegalReturn
        } else if message.contains("not a valid selector") {
            Self::InvalidSelector
        } else if message.starts_with("SyntaxError") && !message.contains("\n    at ") {
            Self::Syntax
        } else {
            Self::Other
        }
    }

    pub fn is_cause_of(self, error: &Error) -> bool {
        error.detail::<Self>() == Some(&self)
    }
}

impl fmt::Display for PageException {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::IllegalReturn => "a script returned outside of a function",
            Self::Syntax => "a script could not be parsed",
            Self::InvalidSelector => "a script used an invalid selector",
            Self::Other => "a script threw an exception",
        })
    }
}

impl std::error::Error for PageException {}

/// What the script returned, or an error for what it threw.
fn result_of(evaluation: Evaluation) -> Result<RemoteObject> {
    let Some(details) = evaluation.exception_details else { return Ok(evaluation.result) };
    let exception = PageException::classify(&details.full_message());
    Err(error!(Failed, "{}", details.message()).with_source(exception))
}

/// An expression for the function `name` of `helpers`. It leaves nothing behind in the page.
fn helper_expression(name: &str) -> String {
    format!("(() => {{ {HELPERS}\nreturn {name}; }})()")
}

/// A function that passes its `this` and `arguments` to the function `name` of `helpers`.
fn helper_method(name: &str, arguments: &Value) -> String {
    format!("function () {{ return {}(this, ...{arguments}); }}", helper_expression(name))
}

fn as_expression(js: &str) -> String {
    // The line break ends a comment.
    format!("({}\n)", js.trim().trim_end_matches(';'))
}

impl Page<'_> {
    /// Calls a function of `helpers` with an array of arguments, and copies its result.
    pub async fn call_helper(&self, session: &str, name: &str, arguments: Value) -> Result<RemoteObject> {
        self.evaluate_helper(session, name, arguments, true).await
    }

    /// Like `call_helper`, but a result that is an object stays in the page, and has an `object_id`.
    pub async fn call_helper_for_object(&self, session: &str, name: &str, arguments: Value) -> Result<RemoteObject> {
        self.evaluate_helper(session, name, arguments, false).await
    }

    async fn evaluate_helper(
        &self,
        session: &str,
        name: &str,
        arguments: Value,
        return_by_value: bool,
    ) -> Result<RemoteObject> {
        let expression = format!("{}(...{arguments})", helper_expression(name));
        let evaluate = Evaluate {
            expression: &expression,
            await_promise: true,
            return_by_value,
            object_group: Some(OBJECT_GROUP),
            ..Evaluate::default()
        };
        result_of(self.call_in(session, evaluate).await?)
    }

    /// Like `call_helper`, with `object` before the other arguments.
    pub async fn call_helper_on(&self, object: &Handle, name: &str, arguments: Value) -> Result<RemoteObject> {
        self.call_on(object, &helper_method(name, &arguments), true).await
    }

    /// Like `call_helper_on`, for a result that stays in the page.
    pub async fn object_from_helper_on(&self, object: &Handle, name: &str, arguments: Value) -> Result<Handle> {
        let result = self.call_on(object, &helper_method(name, &arguments), false).await?;
        let object_id = result.object_id.ok_or_else(|| error!(Failed, "{name} gave no object"))?;
        Ok(Handle { session: object.session.clone(), object_id })
    }

    /// Calls `function` with `object` as its `this`.
    async fn call_on(&self, object: &Handle, function: &str, return_by_value: bool) -> Result<RemoteObject> {
        let call = CallFunctionOn {
            object_id: &object.object_id,
            function_declaration: function,
            await_promise: true,
            return_by_value,
            object_group: OBJECT_GROUP,
        };
        result_of(self.call_in(&object.session, call).await?)
    }

    /// Runs a function that takes the element, or an expression in which `element` and `this` are it.
    pub async fn evaluate_on(&self, element: &Handle, js: &str) -> Result<Value> {
        let function = format!(
            "async function () {{ const element = this, given = {}; \
            return {}(typeof given === 'function' ? given.call(this, this) : given); }}",
            as_expression(js),
            helper_expression("asJson"),
        );
        Ok(self.call_on(element, &function, true).await?.into_json())
    }

    /// Runs an expression, statements, a function, or the body of one.
    pub async fn evaluate(&self, js: &str) -> Result<Value> {
        // As statements, these would be a declaration and a block.
        if ["function", "async function", "{"].iter().any(|start| js.trim_start().starts_with(start)) {
            match self.evaluate_statements(&as_expression(js)).await {
                Err(error) if PageException::Syntax.is_cause_of(&error) => {}
                result => return result,
            }
        }
        self.evaluate_statements(js).await
    }

    async fn evaluate_statements(&self, js: &str) -> Result<Value> {
        let result = match self.evaluate_like_console(js).await {
            Ok(result) => result,
            Err(error) if PageException::IllegalReturn.is_cause_of(&error) => {
                self.evaluate_like_console(&format!("(async () => {{{js}\n}})()")).await?
            }
            Err(error) => return Err(error),
        };

        match result.object_id {
            Some(object_id) => Ok(self.copy_object(object_id).await?.into_json()),
            None => Ok(result.into_json()),
        }
    }

    async fn evaluate_like_console(&self, expression: &str) -> Result<RemoteObject> {
        let evaluate = Evaluate {
            expression,
            await_promise: true,
            return_by_value: false,
            repl_mode: true,
            user_gesture: true,
            object_group: Some(OBJECT_GROUP),
        };
        result_of(self.call(evaluate).await?)
    }

    /// Copies an object out of the tab's main frame. For a function, it copies what a call of that returns.
    pub async fn copy_object(&self, object_id: String) -> Result<RemoteObject> {
        let object = Handle { session: self.session.clone(), object_id };
        self.call_helper_on(&object, "asJson", json!([])).await
    }

    /// Lets the page free every object that this call had a handle on.
    pub fn release_objects(&self) {
        for session in self.sessions() {
            self.devtools().notify(&session, ReleaseObjectGroup { object_group: OBJECT_GROUP });
        }
    }
}
