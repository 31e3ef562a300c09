//! The gate's part in undo: who makes a change, which commands undo could not take back, and what programs have changed.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolrack_api::backend::Entry;
use toolrack_api::{Context, Reply, clip};
use toolrack_exec::{Command, Needs, Trust, take_recorded_jobs};
use toolrack_fs::Author;
use toolrack_fs::recording::{Removal, first_irreplaceable};
use toolrack_policy::Script;
use toolrack_types::{Effect, Result};

use super::{GateCall, add_note};

/// The history shows this much of a command.
const MAX_COMMAND_BYTES: usize = 200;
/// How many of a command's removals are looked into.
const MAX_CHECKED_REMOVALS: usize = 500;

/// The regular file at `path`, or for `FOLDER/*` those in that folder.
fn files_at(path: &Path) -> Vec<PathBuf> {
    let mut paths = vec![path.to_owned()];
    if path.ends_with("*")
        && let Some(Ok(entries)) = path.parent().map(Path::read_dir)
    {
        paths = entries.flatten().take(MAX_CHECKED_REMOVALS).map(|entry| entry.path()).collect();
    }
    paths.retain(|path| path.symlink_metadata().is_ok_and(|meta| meta.is_file()));
    paths
}

impl GateCall {
    /// Once the call has been judged, this has its command too, as the audit log will.
    pub(super) fn author(&self, entry: &Entry) -> Arc<Author> {
        let command = self.record.commands.first().map(|text| {
            let mut text = text.clone();
            self.settings.snapshot.secrets.text(&mut text);
            clip(&text, MAX_COMMAND_BYTES).into_owned()
        });
        let caller = self.session.caller.name().to_owned();
        Arc::new(Author { session: self.session.mark.clone(), caller, tool: entry.name().into(), command })
    }

    /// What the script plainly destroys that undo does not cover and no build makes again.
    pub(super) async fn lasting_loss(
        &self,
        script: &Script,
        is_unconfined: bool,
        cx: &Context,
    ) -> Result<Option<String>> {
        let mut removals = Vec::new();
        removals.extend(script.removed.iter().map(|path| (path.clone(), Removal::Everything)));
        removals.extend(script.cleaned.iter().map(|path| (path.clone(), Removal::Ignored)));
        if removals.is_empty() || script.danger.is_some() {
            return Ok(None);
        }

        self.first_loss(removals, is_unconfined, cx).await
    }

    /// The same for the files that the script removes or writes over one by one, also outside the roots.
    pub(super) async fn loss_of_single_files(
        &self,
        command: &Command,
        script: &Script,
        is_unconfined: bool,
        cx: &Context,
    ) -> Result<Option<String>> {
        // Only remembered approvals depend on this, and a command whose effects are open needs none.
        let policy = self.session.policy(&self.settings);
        let is_open =
            policy.is_open(Effect::Process) && policy.is_open(Effect::Write) && command.needs == Needs::default();
        if script.unlinked.is_empty() || is_open {
            return Ok(None);
        }
        let scratch = self.session.processes.write_roots(&self.settings.conditions());
        let mut removals = Vec::new();
        for path in script.unlinked.iter().flat_map(|path| files_at(path)).take(MAX_CHECKED_REMOVALS) {
            let Ok(place) = cx.scope().resolve_target(&path.to_string_lossy()) else { continue };
            let is_in = |folders: &[PathBuf]| folders.iter().any(|folder| place.path().starts_with(folder));
            if cx.scope().root_of(place.path()).is_some() {
                removals.push((path, Removal::Everything));
            } else if (is_unconfined || is_in(&command.needs.write) || is_in(&self.remembered_needs().write))
                && !is_in(&scratch)
            {
                return Ok(Some(format!("it loses {place}, which is outside the roots, so undo cannot bring it back")));
            }
        }
        if removals.is_empty() {
            return Ok(None);
        }
        self.first_loss(removals, is_unconfined, cx).await
    }

    async fn first_loss(
        &self,
        removals: Vec<(PathBuf, Removal)>,
        is_unconfined: bool,
        cx: &Context,
    ) -> Result<Option<String>> {
        let trust = if is_unconfined { Trust::Full } else { Trust::Confined { write: true, network: false } };
        let method = self.session.processes.recording_method(&self.settings.sandbox, trust);
        cx.with_files(move |files| {
            for (path, removal) in removals.into_iter().take(MAX_CHECKED_REMOVALS) {
                if let Ok(place) = files.scope().resolve_target(&path.to_string_lossy())
                    && let Some(loss) = first_irreplaceable(files.shared_scope(), place.path(), removal, method)
                {
                    return Ok(Some(loss));
                }
            }
            Ok(None)
        })
        .await
    }

    /// Adds what the call's programs have changed to its result, unless its tool has done that.
    pub(super) async fn report_command_changes(&mut self, cx: &Context, result: &mut Result<Reply>) {
        for job in take_recorded_jobs(cx.commands()) {
            // Its changes are filed once it has ended.
            if job.status().stopped || cx.files().cancel().is_abandoned() {
                job.stop();
                job.until(|status| !status.running).await;
            }

            let report = job.take_changes();
            for note in &report.notes {
                add_note(result, note);
            }
            let Some(id) = report.change_id else { continue };
            if let Ok(reply) = result
                && let Some(data) = reply.data.as_object_mut()
                && data.get("change_id").is_none_or(|known| known.is_null())
            {
                data.insert("change_id".into(), id.clone().into());
            }
            self.record.change_id = Some(id);
        }
    }
}
