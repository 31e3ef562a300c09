//! What the answers "for this session" and "always" allow.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toolrack_api::{Answer, Subject};
use toolrack_exec::Needs;
use toolrack_fs::{Access, Kind};
use toolrack_net::Destination;
use toolrack_policy::{DecisionBasis, Intent, Reach, Rule};
use toolrack_types::{Effect, lock, warn};

use super::GateCall;
use super::definitions::PinnedDefinition;
use super::judging::Judged;
use crate::SessionState;
use crate::settings::Settings;

/// A person would not read more before answering.
const MAX_FOLDERS: usize = 4;
/// How the settings spell [`AllowedHosts::Registries`]. No host has a space in its name.
const REGISTRIES: &str = "package registries";

/// One remembered approval.
#[derive(Debug, Default, Clone)]
pub(crate) struct Remembered {
    /// Only one for a session has it.
    pub id: String,
    pub rules: Vec<Rule>,
    /// The effects that the person was shown. For the session, the rules cover no others.
    pub effects: Vec<Effect>,
    /// Folders outside the roots.
    pub folders: Vec<(PathBuf, Access)>,
    /// A command needed those folders, so all later commands have them too.
    pub is_for_commands: bool,
    /// Private addresses.
    pub private: Vec<Destination>,
    /// What any command may connect to.
    pub hosts: Vec<AllowedHosts>,
    /// The env files that any command may read.
    pub env_files: Vec<PathBuf>,
    /// The rules hold only for as long as their tool has this definition.
    pub definition: Option<PinnedDefinition>,
    /// The answer was "workspace".
    pub covers_workspace: bool,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) enum AllowedHosts {
    One(Destination),
    /// The usual registries of packages, and the user's own mirrors.
    Registries,
}

impl AllowedHosts {
    pub fn covers(&self, to: &Destination, is_registry: bool) -> bool {
        match self {
            Self::One(host) => host.covers(to),
            Self::Registries => is_registry,
        }
    }
}

impl TryFrom<String> for AllowedHosts {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text == REGISTRIES {
            return Ok(Self::Registries);
        }
        Destination::parse(&text).map(Self::One).map_err(|error| error.message)
    }
}

impl fmt::Display for AllowedHosts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::One(host) => host.fmt(f),
            Self::Registries => f.write_str(REGISTRIES),
        }
    }
}

impl Remembered {
    pub fn covers(&self, path: &Path, access: Access) -> bool {
        let is_enough = |given: Access| given == Access::Write || access == Access::Read;
        self.folders.iter().any(|(folder, given)| path.starts_with(folder) && is_enough(*given))
    }

    /// For a person.
    pub(crate) fn describe(&self) -> String {
        if self.covers_workspace {
            return "all edits and sandboxed commands that stay in the workspace".into();
        }
        let mut parts: Vec<String> = self.rules.iter().map(ToString::to_string).collect();
        for (folder, access) in &self.folders {
            let verb = if *access == Access::Write { "changing" } else { "reading" };
            parts.push(format!("{verb} {}", folder.display()));
        }
        for file in &self.env_files {
            parts.push(format!("commands reading {}", file.display()));
        }
        for hosts in &self.hosts {
            parts.push(format!("commands reaching {hosts}"));
        }
        for address in &self.private {
            parts.push(format!("reaching {address}"));
        }
        parts.join(", ")
    }
}

impl SessionState {
    pub(super) fn remembers_private(&self, to: &Destination) -> bool {
        lock(&self.remembered).iter().any(|known| known.private.iter().any(|private| private.covers(to)))
    }

    /// Whether an earlier answer lets commands reach `to`.
    pub(super) fn remembers_host(&self, to: &Destination, is_registry: bool, settings: &Settings) -> bool {
        let covers = |hosts: &[AllowedHosts]| hosts.iter().any(|allowed| allowed.covers(to, is_registry));
        covers(&settings.saved.hosts) || lock(&self.remembered).iter().any(|known| covers(&known.hosts))
    }

    pub(super) fn remembers_any_host(&self) -> bool {
        lock(&self.remembered).iter().any(|known| !known.hosts.is_empty())
    }

    /// Keeps a yes for as long as `answer` says.
    pub(super) async fn remember(&self, answer: Answer, remembered: Remembered) {
        match answer {
            Answer::Session => self.remember_for_session(remembered),
            Answer::Always => self.save(remembered).await,
            _ => {}
        }
    }

    /// What is saved is not also kept for the session, so that removing it from the file takes it back at once.
    pub(super) async fn save(&self, remembered: Remembered) {
        let engine = self.engine.clone();
        let to_save = remembered.clone();
        if let Ok(Err(cause)) = tokio::task::spawn_blocking(move || engine.save_approval(&to_save)).await {
            warn(format_args!(
                "the answer holds for this session only, since it could not be saved: {}",
                cause.message
            ));
            self.remember_for_session(remembered);
        }
    }
}

impl GateCall {
    /// What would be remembered of a yes to this call, or `None` if it can only be approved once.
    pub(super) fn to_remember(&self, judged: &Judged) -> Option<Remembered> {
        if judged.decision.basis == DecisionBasis::Caution || judged.commands.lasting_loss.is_some() {
            return None;
        }
        let mut intent = judged.intent.clone();
        let hosts = self.hosts_to_remember(judged);
        // The hosts stand in for the effect, so that the rules do not open all others too.
        if !hosts.is_empty() {
            intent.effects.retain(|&effect| effect != Effect::External);
        }

        let rules = if self.is_covered_once_opened(&intent, judged) {
            Vec::new()
        } else {
            self.policy(&intent.effects).rules_to_remember(&intent)?
        };
        // The settings refuse a rule with brackets about a tool that has no subject.
        if judged.entry.declared.subject == Subject::None && rules.iter().any(|rule| rule.what().is_some()) {
            return None;
        }

        let private = intent.hosts.iter().filter(|used| used.reach == Reach::Outside);
        let secret = judged.access.paths.iter().zip(&intent.paths).filter(|(_, used)| used.reach == Reach::Secret);
        Some(Remembered {
            rules,
            folders: self.folders_to_remember(judged)?,
            private: private.map(|used| Destination { host: used.host.clone(), port: used.port }).collect(),
            is_for_commands: judged.access.commands.iter().any(|command| command.needs != Needs::default()),
            hosts,
            env_files: secret.map(|((place, _), _)| place.path().to_owned()).collect(),
            effects: intent.effects,
            ..Remembered::default()
        })
    }

    /// Whether the call would need no new rule, once its paths and hosts were open.
    fn is_covered_once_opened(&self, intent: &Intent, judged: &Judged) -> bool {
        let mut intent = intent.clone();
        for path in &mut intent.paths {
            path.reach = Reach::Inside;
        }
        for host in &mut intent.hosts {
            host.reach = Reach::Inside;
        }
        self.decide(&intent, &judged.access, &judged.commands).basis == DecisionBasis::Rule
    }

    fn hosts_to_remember(&self, judged: &Judged) -> Vec<AllowedHosts> {
        let commands = &judged.access.commands;
        let mut hosts = Vec::new();
        if commands.iter().any(|command| command.network == Some(true)) {
            return hosts;
        }
        for to in commands.iter().flat_map(|command| &command.needs.hosts) {
            let allowed = if self.is_registry(to) { AllowedHosts::Registries } else { AllowedHosts::One(to.clone()) };
            if !hosts.contains(&allowed) {
                hosts.push(allowed);
            }
        }
        hosts
    }

    fn folders_to_remember(&self, judged: &Judged) -> Option<Vec<(PathBuf, Access)>> {
        let home = self.session.engine.folders().user_home.as_deref();
        let mut folders = Vec::new();
        for ((place, access), used) in judged.access.paths.iter().zip(&judged.intent.paths) {
            if used.reach != Reach::Outside {
                continue;
            }
            // What a command needs to write is made as a folder, if it is missing.
            let becomes_folder = place.kind().is_none() && !judged.access.commands.is_empty();
            let is_folder = place.kind() == Some(Kind::Directory) || becomes_folder;
            let folder = if is_folder { place.path() } else { place.path().parent()? };
            // Nobody means to open all of home by allowing one file in it.
            if folder.parent().is_none() || home.is_some_and(|home| home.starts_with(folder)) {
                return None;
            }
            folders.push((folder.to_owned(), *access));
        }
        folders.dedup();
        (folders.len() <= MAX_FOLDERS).then_some(folders)
    }
}
