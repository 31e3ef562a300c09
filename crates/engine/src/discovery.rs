//! Having the sources learn of their tools.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};
use toolrack_api::Definition;
use toolrack_api::backend::{Entry, Next, definition_of, entry_of, plan_parts};
use toolrack_types::error;

use crate::settings::Settings;
use crate::{SessionState, gate};

/// One source that hangs must not keep the others' tools from a model. It goes on in the background.
const TIMEOUT: Duration = Duration::from_secs(5);

/// Runs the discoveries that are `wanted` and whose tools this session could call. Gives what stood in the way.
pub(crate) async fn discover(session: Arc<SessionState>, wanted: &(dyn Fn(&Definition) -> bool + Sync)) -> Vec<String> {
    let (settings, _) = session.engine.settings_for_call().await;
    let mut notes = Vec::new();
    let mut running = Vec::new();
    for (stand_in, plan) in session.engine.registry.discoveries(session.view(&settings)) {
        if !wanted(&definition_of(stand_in.name(), stand_in.clone())) {
            continue;
        }
        if let Some(reason) = session.unusable(&settings, &stand_in)
            && !has_usable_member(&session, &settings, &stand_in)
        {
            notes.push(reason);
            continue;
        }
        let (Next::Run(work), access) = plan_parts(plan) else { continue };
        match gate::discovery_context(&session, &settings, stand_in.clone(), &access) {
            Ok(cx) => running.push((stand_in, tokio::spawn(work(cx)))),
            Err(error) => notes.push(error.message),
        }
    }

    let deadline = Instant::now() + TIMEOUT;
    for (stand_in, task) in running {
        let outcome = match timeout_at(deadline, task).await {
            Ok(Ok(outcome)) => outcome,
            _ => Err(error!(Timeout, "{} has not named its tools yet; ask again later", stand_in.name())),
        };
        if let Err(error) = outcome {
            notes.push(error.message);
        }
    }
    for note in &mut notes {
        settings.snapshot.secrets.text(note);
    }
    notes
}

/// A rule or `--tools` may open just one tool of a family.
fn has_usable_member(session: &SessionState, settings: &Settings, stand_in: &Entry) -> bool {
    let in_rules = settings.policy.allow.iter().map(|rule| &rule.tool);
    let selected = session.selections().flat_map(|selection| &selection.written);
    for name in in_rules.chain(selected).filter(|name| name.starts_with(stand_in.name())) {
        if let Ok(member) = session.view(settings).tool(name)
            && member.family() == stand_in.declared.family.as_deref()
            && session.unusable(settings, entry_of(&member)).is_none()
        {
            return true;
        }
    }
    false
}
