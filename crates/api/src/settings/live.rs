//! Following the settings file while toolrack runs.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use toml_edit::DocumentMut;
use toolrack_fs::Roots;
use toolrack_types::lock;

use super::{Settings, parse, save};
use crate::{Launch, Registry, Result, bail, error};

/// An editor may empty or remove the file for an instant while it saves, which must not lift every restriction.
const SAVE_TIME: Duration = Duration::from_millis(50);

struct State {
    /// What was last read, good or not.
    read: Result<String, String>,
    good: Arc<Settings>,
    fault: Option<String>,
}

pub(crate) struct LiveSettings {
    /// The file, and whether it has to exist.
    file: Option<(PathBuf, bool)>,
    roots: Arc<Roots>,
    state: Mutex<State>,
}

/// The contents are compared rather than the file's time, which is too coarse to tell two quick saves apart.
fn read(file: Option<&(PathBuf, bool)>) -> Result<String, String> {
    let Some((path, required)) = file else { return Ok(String::new()) };
    match std::fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound && !required => Ok(String::new()),
        Err(error) if error.kind() == ErrorKind::InvalidData => Err("it must be saved as UTF-8".into()),
        read => read.map_err(|error| error.to_string()),
    }
}

impl LiveSettings {
    pub fn load(
        file: Option<(PathBuf, bool)>,
        roots: Arc<Roots>,
        registry: &Registry,
        launch: &Launch,
    ) -> Result<Self> {
        let read = read(file.as_ref());
        let good = read
            .clone()
            .and_then(|text| parse::parse(&text, registry, launch, &roots, file.as_ref().map(|(path, _)| &**path)));
        let good = good.map_err(|fault| error!(InvalidArguments, "{}", describe(file.as_ref(), &fault)))?;
        Ok(Self { file, roots, state: Mutex::new(State { read, good: Arc::new(good), fault: None }) })
    }

    fn parse(&self, text: &str, registry: &Registry, launch: &Launch) -> Result<Settings, String> {
        parse::parse(text, registry, launch, &self.roots, self.file.as_ref().map(|(path, _)| &**path))
    }

    pub fn change(
        &self,
        registry: &Registry,
        launch: &Launch,
        change: impl FnOnce(&mut DocumentMut) -> Result<()>,
    ) -> Result<()> {
        let Some((file, _)) = &self.file else { bail!(Unavailable, "this toolrack was built with no settings file") };
        save::update(file, |document| {
            change(document)?;
            let invalid = |fault| error!(InvalidArguments, "the settings would not be valid: {fault}");
            self.parse(&document.to_string(), registry, launch).map(drop).map_err(invalid)
        })
    }

    pub fn written(&self) -> Result<serde_json::Value> {
        let parse =
            |text: String| toml::from_str(text.trim_start_matches('\u{feff}')).map_err(|fault| fault.message().into());
        read(self.file.as_ref())
            .and_then(parse)
            .map_err(|fault| error!(Conflict, "{}", describe(self.file.as_ref(), &fault)))
    }

    pub fn forget(&self) {
        lock(&self.state).read = Err(String::new());
    }

    /// The last good settings, and what is wrong with the file if it has been broken since.
    pub fn current(&self, registry: &Registry, launch: &Launch) -> (Arc<Settings>, Option<String>) {
        let mut state = lock(&self.state);
        let mut now = read(self.file.as_ref());
        if now != state.read && now.as_ref().is_ok_and(String::is_empty) {
            std::thread::sleep(SAVE_TIME);
            now = read(self.file.as_ref());
        }
        // A fault may also end because the tool that the file names has turned up.
        if now != state.read || state.fault.is_some() {
            state.read = now.clone();
            let before = state.fault.take();
            state.fault = match now.and_then(|text| self.parse(&text, registry, launch)) {
                Ok(settings) => {
                    state.good = Arc::new(settings);
                    None
                }
                Err(fault) => {
                    Some(format!("the last good settings stay in force: {}", describe(self.file.as_ref(), &fault)))
                }
            };
            state.fault.iter().filter(|&fault| Some(fault) != before.as_ref()).for_each(toolrack_types::warn);
        }
        (state.good.clone(), state.fault.clone())
    }
}

fn describe(file: Option<&(PathBuf, bool)>, fault: &str) -> String {
    format!("{}, {fault}", file.map_or("settings".into(), |(path, _)| path.display().to_string()))
}
