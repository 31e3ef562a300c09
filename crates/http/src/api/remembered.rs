//! The approvals that last: for a session, or saved for the workspace.

use axum::Extension;
use axum::Json;
use axum::extract::Path;
use serde_json::json;
use toolrack_api::error;

use super::{Answered, Calling, Shared, off_thread};
use crate::identity::Role;

pub(super) async fn list(Extension(app): Shared, Extension(identity): Calling) -> Answered {
    // They are a part of the settings, and name other workspaces.
    let saved = if identity.role == Role::Admin { app.engine.saved_approvals()? } else { Vec::new() };
    Ok(Json(json!({ "session": app.engine.session_approvals(), "saved": saved })))
}

pub(super) async fn revoke(Extension(app): Shared, Extension(identity): Calling, Path(id): Path<String>) -> Answered {
    let engine = app.engine.clone();
    if engine.session_approvals().iter().any(|approval| approval.id == id) {
        engine.remove_session_approval(&id);
    } else {
        identity.require(Role::Admin)?;
        let saved = engine.saved_approvals()?.into_iter().find(|approval| approval.id == id);
        let saved = saved.ok_or_else(|| error!(NotFound, "that approval is no longer remembered"))?;
        off_thread(move || engine.remove_approvals(&[saved])).await?;
    }
    app.engine.activity().note_change();
    Ok(Json(json!({ "ok": true })))
}
