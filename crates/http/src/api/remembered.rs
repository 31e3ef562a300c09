//! The approvals that last: for a session, or saved for the workspace.

use axum::Json;
use axum::extract::{Path, State};
use serde_json::json;
use toolrack_api::error;

use super::{Answered, Shared, blocking};

pub(super) async fn list(State(app): Shared) -> Answered {
    Ok(Json(json!({ "session": app.engine.session_approvals(), "saved": app.engine.saved_approvals()? })))
}

pub(super) async fn revoke(State(app): Shared, Path(id): Path<String>) -> Answered {
    let engine = app.engine.clone();
    if engine.session_approvals().iter().any(|approval| approval.id == id) {
        engine.remove_session_approval(&id);
    } else {
        let saved = engine.saved_approvals()?.into_iter().find(|approval| approval.id == id);
        let saved = saved.ok_or_else(|| error!(NotFound, "that approval is no longer remembered"))?;
        blocking(move || engine.remove_approvals(&[saved])).await?;
    }
    app.engine.activity().note_change();
    Ok(Json(json!({ "ok": true })))
}
