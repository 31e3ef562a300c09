//! The memory, for a person. These work also when the agent's own tools are switched off.

use axum::Extension;
use axum::Json;
use axum::extract::Path;
use axum::http::Uri;
use serde::Deserialize;
use serde_json::json;
use toolrack_api::error;

use super::{Answered, Body, Calling, Shared, call_for_button, parameter};

const PAGE_ENTRIES: usize = 20;
const FOUND_ENTRIES: usize = 50;

fn offset_in(uri: &Uri) -> toolrack_api::Result<usize> {
    let Some(offset) = parameter(uri, "offset") else { return Ok(0) };
    offset.parse().map_err(|_| error!(InvalidArguments, "offset is a number"))
}

pub(super) async fn list(Extension(app): Shared, Extension(identity): Calling, uri: Uri) -> Answered {
    if let Some(query) = parameter(&uri, "search") {
        let found =
            call_for_button(&app, &identity, "memory_search", json!({ "query": query, "limit": FOUND_ENTRIES }))
                .await?
                .data;
        return Ok(Json(json!({ "entries": found["results"], "next_offset": null })));
    }
    let arguments = json!({ "limit": PAGE_ENTRIES, "offset": offset_in(&uri)? });
    Ok(Json(call_for_button(&app, &identity, "memory_browse", arguments).await?.data))
}

pub(super) async fn show(Extension(app): Shared, Extension(identity): Calling, Path(id): Path<String>) -> Answered {
    Ok(Json(call_for_button(&app, &identity, "memory_get", json!({ "id": id })).await?.data))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Pin {
    pinned: bool,
}

pub(super) async fn pin(
    Extension(app): Shared,
    Extension(identity): Calling,
    Path(id): Path<String>,
    Body(pin): Body<Pin>,
) -> Answered {
    let reply = call_for_button(&app, &identity, "memory_pin", json!({ "id": id, "pinned": pin.pinned })).await?;
    Ok(Json(reply.data))
}

pub(super) async fn forget(Extension(app): Shared, Extension(identity): Calling, Path(id): Path<String>) -> Answered {
    Ok(Json(call_for_button(&app, &identity, "memory_forget", json!({ "id": id })).await?.data))
}
