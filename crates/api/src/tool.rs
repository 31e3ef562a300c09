//! The typed tool trait, and its erased form.

use std::any::Any;
use std::pin::Pin;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Context, Declaration, Image, Plan, Reply, Result, error};

/// Something that a model can call.
///
/// The gate calls [`plan`](Self::plan), judges what it returns, and only then calls [`run`](Self::run).
///
/// ```
/// use toolrack_api::{Context, Declaration, Effect, Place, Plan, Result, Tier, Tool};
///
/// struct FirstLine;
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Args {
///     /// A text file
///     path: String,
/// }
///
/// impl Tool for FirstLine {
///     type Args = Args;
///     type Prepared = Place;
///     type Output = String;
///
///     fn declaration(&self) -> Declaration {
///         Declaration::new("first_line", "Read a file's first line.").effect(Effect::Read, Tier::T0)
///     }
///
///     async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Place>> {
///         let file = cx.resolve(&args.path)?;
///         Ok(Plan::new(file.clone()).reads([file]))
///     }
///
///     async fn run(&self, file: Place, cx: &Context) -> Result<String> {
///         let text = cx.with_files(move |files| files.read_text(&file, 1 << 20)).await?;
///         Ok(text.lines().next().unwrap_or_default().into())
///     }
/// }
/// ```
pub trait Tool: Send + Sync + 'static {
    /// The arguments: a struct whose doc comments become the schema's descriptions.
    type Args: DeserializeOwned + JsonSchema + Send + 'static;
    /// What `plan` hands to `run`.
    type Prepared: Send + Sync + 'static;
    /// The result.
    type Output: Output;

    /// The tool's name, description and effects.
    fn declaration(&self) -> Declaration;

    /// Says what the call would touch. It must change nothing, since the call may yet be denied.
    fn plan(&self, args: Self::Args, cx: &Context) -> impl Future<Output = Result<Plan<Self::Prepared>>> + Send;

    /// What a person should see before approving the call, such as a diff. By default, the arguments.
    ///
    /// It runs where it may block, and again after the answer: if it then differs, the call is a `conflict`.
    fn preview(&self, prepared: &Self::Prepared, cx: &Context) -> Result<Option<String>> {
        let _ = (prepared, cx);
        Ok(None)
    }

    /// For a tool that is [defined elsewhere](Declaration::defined_elsewhere): its description and schema as they are now,
    /// in any form. The context has the rights of the call.
    fn current_definition(&self, cx: &Context) -> impl Future<Output = Result<String>> + Send {
        let _ = cx;
        async { Ok(String::new()) }
    }

    /// Does the work. The future is dropped on a timeout or a cancellation, so it should not block its thread.
    fn run(&self, prepared: Self::Prepared, cx: &Context) -> impl Future<Output = Result<Self::Output>> + Send;
}

/// A tool's result: serialised for programs, and rendered as text for models.
pub trait Output: Serialize + Send + 'static {
    /// What a model reads. By default, the JSON.
    fn text(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    /// What a model sees beside the text.
    fn images(&self) -> Vec<Image> {
        Vec::new()
    }
}

impl Output for Value {
    fn text(&self) -> String {
        self.as_str().map_or_else(|| self.to_string(), Into::into)
    }
}

impl Output for String {
    fn text(&self) -> String {
        self.clone()
    }
}

/// Work that has not been done yet.
pub type Pending<T> = Pin<Box<dyn Future<Output = Result<T>> + Send>>;
/// A tool's `Prepared`, of any type.
pub type Prepared = Box<dyn Any + Send + Sync>;

/// A [`Tool`] with its types erased.
#[allow(missing_docs, reason = "they are those of `Tool`")]
pub trait AnyTool: Send + Sync {
    fn json_schema(&self) -> Value;
    fn plan(self: Arc<Self>, args: Value, cx: Context) -> Pending<Plan<Prepared>>;
    fn preview(&self, prepared: &Prepared, cx: &Context) -> Result<Option<String>>;
    fn current_definition(self: Arc<Self>, cx: Context) -> Pending<String>;
    fn run(self: Arc<Self>, prepared: Prepared, cx: Context) -> Pending<Reply>;
}

impl<T: Tool> AnyTool for T {
    fn json_schema(&self) -> Value {
        schemars::schema_for!(T::Args).to_value()
    }

    fn plan(self: Arc<Self>, args: Value, cx: Context) -> Pending<Plan<Prepared>> {
        Box::pin(async move {
            let args = serde_path_to_error::deserialize(args).map_err(|error| match error.path().iter().count() {
                0 => error!(InvalidArguments, "{}", error.inner()),
                _ => error!(InvalidArguments, "{error}"),
            })?;
            Ok(Tool::plan(&*self, args, &cx).await?.map_all(|prepared| Box::new(prepared) as Prepared))
        })
    }

    fn preview(&self, prepared: &Prepared, cx: &Context) -> Result<Option<String>> {
        prepared.downcast_ref().map_or(Ok(None), |prepared| Tool::preview(self, prepared, cx))
    }

    fn current_definition(self: Arc<Self>, cx: Context) -> Pending<String> {
        Box::pin(async move { Tool::current_definition(&*self, &cx).await })
    }

    fn run(self: Arc<Self>, prepared: Prepared, cx: Context) -> Pending<Reply> {
        Box::pin(async move {
            let prepared = prepared.downcast().map_err(|_| error!(Failed, "the plan belongs to another tool"))?;
            Reply::of(&Tool::run(&*self, *prepared, &cx).await?)
        })
    }
}
