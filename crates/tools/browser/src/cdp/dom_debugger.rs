//! The `DOMDebugger` domain.

use serde::{Deserialize, Serialize};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct GetEventListeners<'a> {
    pub object_id: &'a str,
    /// -1 for all that is below the object.
    pub depth: i32,
    /// Whether frames and shadow roots count.
    pub pierce: bool,
}
command!(GetEventListeners<'_>, "DOMDebugger.getEventListeners", Listeners);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Listeners {
    pub listeners: Vec<Listener>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Listener {
    #[serde(rename = "type")]
    pub event: String,
    pub backend_node_id: i64,
}
