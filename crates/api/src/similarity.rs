//! Telling how near texts are in meaning. One group can offer that to the tools of all.

use std::pin::Pin;

use crate::Context;

/// The cosine similarity of a query to each text, or `None` if that cannot be told now.
pub type Similarities<'a> = Pin<Box<dyn Future<Output = Option<Vec<f32>>> + Send + 'a>>;

/// A model of meanings. See [`Registry::similarity`](crate::Registry::similarity).
pub trait Similarity: Send + Sync + 'static {
    /// `cx` is the call of any group that asks, so this must need no rights.
    fn compare<'a>(&'a self, query: &'a str, texts: Vec<String>, cx: &'a Context) -> Similarities<'a>;
}
