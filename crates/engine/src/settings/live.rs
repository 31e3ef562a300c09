//! Following the settings file while toolrack runs.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use toml_edit::DocumentMut;
use toolrack_api::backend::RegistryParts;
use toolrack_fs::Roots;
use toolrack_types::{Result, bail, error, lock, warn};

use super::{Settings, parse, save};
use crate::Launch;

/// An editor may empty or remove the file for an instant while it saves, which must not lift every restriction.
const SAVE_TIME: Duration = Duration::from_millis(50);

/// The file's text, or why it cannot be read.
type Contents = Result<String, String>;

/// Where the settings come from.
pub(crate) enum SettingsSource {
    None,
    /// A missing file counts as an empty one.
    Optional(PathBuf),
    Required(PathBuf),
}

impl SettingsSource {
    fn path(&self) -> Option<&Path> {
        match self {
            Self::None => None,
            Self::Optional(path) | Self::Required(path) => Some(path),
        }
    }

    fn read(&self) -> Contents {
        let Some(path) = self.path() else { return Ok(String::new()) };
        match std::fs::read_to_string(path) {
            Ok(text) => Ok(text),
            Err(error) if error.kind() == ErrorKind::NotFound && matches!(self, Self::Optional(_)) => Ok(String::new()),
            Err(error) if error.kind() == ErrorKind::InvalidData => Err("it must be saved as UTF-8".into()),
            Err(error) => Err(error.to_string()),
        }
    }

    /// How long ago the file was last written. If it is gone, its folder tells.
    fn unchanged_for(&self) -> Option<Duration> {
        let path = self.path()?;
        let metadata = path.metadata().or_else(|_| path.parent().unwrap_or(path).metadata()).ok()?;
        metadata.modified().ok()?.elapsed().ok()
    }

    /// `fault`, after the file's name.
    fn describe(&self, fault: &str) -> String {
        match self.path() {
            Some(path) => format!("{}, {fault}", path.display()),
            None => format!("settings, {fault}"),
        }
    }
}

struct State {
    /// What was last read, good or not. Contents are compared, since the file's time cannot tell two quick saves apart.
    contents: Option<Contents>,
    good: Arc<Settings>,
    fault: Option<String>,
    /// When the file was first seen empty, if that has not been believed yet.
    emptied_at: Option<Instant>,
}

/// The settings as they stand.
pub(crate) struct Current {
    /// The last good ones.
    pub settings: Arc<Settings>,
    /// What is wrong with the file, if it has been broken since.
    pub fault: Option<String>,
    /// The file has just been emptied. After this long it is clear whether that was meant.
    pub unsettled_for: Option<Duration>,
}

pub(crate) struct LiveSettings {
    source: SettingsSource,
    roots: Arc<Roots>,
    state: Mutex<State>,
}

impl LiveSettings {
    /// Fails on any fault. Also gives the settings that it read.
    pub fn load(
        source: SettingsSource,
        roots: Arc<Roots>,
        registry: &RegistryParts,
        launch: &Launch,
    ) -> Result<(Self, Arc<Settings>)> {
        let faulty = |fault: String| error!(InvalidArguments, "{}", source.describe(&fault));
        let text = source.read().map_err(faulty)?;
        let good = Arc::new(parse::parse(&text, registry, launch, &roots, source.path()).map_err(faulty)?);
        let state = State { contents: Some(Ok(text)), good: good.clone(), fault: None, emptied_at: None };
        Ok((Self { source, roots, state: Mutex::new(state) }, good))
    }

    fn parse(&self, text: &str, registry: &RegistryParts, launch: &Launch) -> Result<Settings, String> {
        parse::parse(text, registry, launch, &self.roots, self.source.path())
    }

    pub fn change(
        &self,
        registry: &RegistryParts,
        launch: &Launch,
        change: impl FnOnce(&mut DocumentMut) -> Result<()>,
    ) -> Result<()> {
        let Some(file) = self.source.path() else {
            bail!(Unavailable, "this toolrack was built with no settings file")
        };
        save::update(file, |document| {
            change(document)?;
            if let Err(fault) = self.parse(&document.to_string(), registry, launch) {
                bail!(InvalidArguments, "the settings would not be valid: {fault}");
            }
            Ok(())
        })?;
        // This change was meant, even if it has left the file empty.
        self.forget();
        Ok(())
    }

    /// The file as JSON.
    pub fn written(&self) -> Result<serde_json::Value> {
        let faulty = |fault: &str| error!(Conflict, "{}", self.source.describe(fault));
        let text = self.source.read().map_err(|fault| faulty(&fault))?;
        toml::from_str(text.trim_start_matches('\u{feff}')).map_err(|fault| faulty(fault.message()))
    }

    /// Has the next look take the file as new.
    pub fn forget(&self) {
        lock(&self.state).contents = None;
    }

    pub fn current(&self, registry: &RegistryParts, launch: &Launch) -> Current {
        let mut state = lock(&self.state);
        let contents = self.source.read();
        let has_changed = state.contents.as_ref() != Some(&contents);

        if has_changed && state.contents.is_some() && contents.as_ref().is_ok_and(String::is_empty) {
            let seen_for = state.emptied_at.get_or_insert_with(Instant::now).elapsed();
            let waited = seen_for.max(self.source.unchanged_for().unwrap_or_default());
            if waited < SAVE_TIME {
                return Current {
                    settings: state.good.clone(),
                    fault: state.fault.clone(),
                    unsettled_for: Some(SAVE_TIME - waited),
                };
            }
        }
        state.emptied_at = None;

        // A fault may also end because the tool that the file names has turned up.
        if has_changed || state.fault.is_some() {
            state.contents = Some(contents.clone());
            match contents.and_then(|text| self.parse(&text, registry, launch)) {
                Ok(settings) => {
                    tracing::debug!("the settings were read again");
                    // The values of an env file that a command was given are in no setting.
                    settings.snapshot.secrets.add_those_of(&state.good.snapshot.secrets);
                    state.good = Arc::new(settings);
                    state.fault = None;
                }
                Err(fault) => {
                    let fault = format!("the last good settings stay in force: {}", self.source.describe(&fault));
                    if state.fault.as_ref() != Some(&fault) {
                        warn(&fault);
                    }
                    state.fault = Some(fault);
                }
            }
        }
        Current { settings: state.good.clone(), fault: state.fault.clone(), unsettled_for: None }
    }
}
