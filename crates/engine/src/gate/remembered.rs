//! What the answers "for this session" and "always" allow.

use std::path::{Path, PathBuf};

use toolrack_api::Subject;
use toolrack_fs::{Access, Kind};
use toolrack_net::Destination;
use toolrack_policy::{DecisionBasis, Reach, Rule};
use toolrack_types::{Effect, lock, warn};

use super::GateCall;
use super::judging::Judged;

/// A person would not read more before answering.
const MAX_FOLDERS: usize = 4;

/// One remembered approval.
#[derive(Debug, Default, Clone)]
pub(crate) struct Remembered {
    pub rules: Vec<Rule>,
    /// The effects that the person was shown. For the session, the rules cover no others.
    pub effects: Vec<Effect>,
    /// Folders outside the roots.
    pub folders: Vec<(PathBuf, Access)>,
    /// Private addresses.
    pub private: Vec<Destination>,
}

impl Remembered {
    pub fn covers(&self, path: &Path, access: Access) -> bool {
        let is_enough = |given: Access| given == Access::Write || access == Access::Read;
        self.folders.iter().any(|(folder, given)| path.starts_with(folder) && is_enough(*given))
    }

    /// For the question.
    pub(super) fn describe(&self) -> String {
        let mut parts: Vec<String> = self.rules.iter().map(ToString::to_string).collect();
        for (folder, access) in &self.folders {
            let verb = if *access == Access::Write { "changing" } else { "reading" };
            parts.push(format!("{verb} {}", folder.display()));
        }
        for address in &self.private {
            parts.push(format!("reaching {address}"));
        }
        parts.join(", ")
    }
}

impl GateCall {
    /// What would be remembered of a yes to this call, or `None` if it can only be approved once.
    pub(super) fn to_remember(&self, judged: &Judged) -> Option<Remembered> {
        if judged.decision.basis == DecisionBasis::Caution {
            return None;
        }
        let intent = &judged.intent;
        let rules = self.policy(&intent.effects).rules_to_remember(intent)?;
        // The settings refuse a rule with brackets about a tool that has no subject.
        if judged.entry.declared.subject == Subject::None && rules.iter().any(|rule| rule.what().is_some()) {
            return None;
        }
        let private = intent.hosts.iter().filter(|used| used.reach == Reach::Outside);
        Some(Remembered {
            rules,
            effects: intent.effects.clone(),
            folders: self.folders_to_remember(judged)?,
            private: private.map(|used| Destination { host: used.host.clone(), port: used.port }).collect(),
        })
    }

    fn folders_to_remember(&self, judged: &Judged) -> Option<Vec<(PathBuf, Access)>> {
        let home = self.session.engine.folders().user_home.as_deref();
        let mut folders = Vec::new();
        for ((place, access), used) in judged.access.paths.iter().zip(&judged.intent.paths) {
            if used.reach != Reach::Outside {
                continue;
            }
            let folder = if place.kind() == Some(Kind::Directory) { place.path() } else { place.path().parent()? };
            // Nobody means to open all of home by allowing one file in it.
            if folder.parent().is_none() || home.is_some_and(|home| home.starts_with(folder)) {
                return None;
            }
            folders.push((folder.to_owned(), *access));
        }
        folders.dedup();
        (folders.len() <= MAX_FOLDERS).then_some(folders)
    }

    pub(super) fn remember_for_session(&self, remembered: Remembered) {
        lock(&self.session.remembered).push(remembered);
    }

    /// What is saved is not also kept for the session, so that removing it from the file takes it back at once.
    pub(super) async fn remember_always(&self, remembered: Remembered, judged: &Judged) {
        let engine = self.session.engine.clone();
        let to_save = remembered.clone();
        if let Err(cause) = judged.planning_context.with_files(move |_| engine.save_approval(&to_save)).await {
            warn(format_args!(
                "the answer holds for this session only, since it could not be saved: {}",
                cause.message
            ));
            self.remember_for_session(remembered);
        }
    }
}
