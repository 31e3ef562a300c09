//! A tool made of an async closure.

use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::{Context, Declaration, Output, Plan, Result, Tool};

struct Closure<F, A> {
    declaration: Declaration,
    run: F,
    args: PhantomData<fn(A)>,
}

/// A tool that runs `run`. Every call has the effects and tier of `declaration`.
pub fn tool_fn<A, F, R, O>(declaration: Declaration, run: F) -> impl Tool
where
    A: DeserializeOwned + JsonSchema + Send + Sync + 'static,
    F: Fn(A, Context) -> R + Send + Sync + 'static,
    R: Future<Output = Result<O>> + Send,
    O: Output,
{
    Closure { declaration, run, args: PhantomData }
}

impl<A, F, R, O> Tool for Closure<F, A>
where
    A: DeserializeOwned + JsonSchema + Send + Sync + 'static,
    F: Fn(A, Context) -> R + Send + Sync + 'static,
    R: Future<Output = Result<O>> + Send,
    O: Output,
{
    type Args = A;
    type Prepared = A;
    type Output = O;

    fn declaration(&self) -> Declaration {
        self.declaration.clone()
    }

    async fn plan(&self, args: A, _: &Context) -> Result<Plan<A>> {
        Ok(Plan::new(args))
    }

    async fn run(&self, args: A, cx: &Context) -> Result<O> {
        (self.run)(args, cx.clone()).await
    }
}
