//! The `spec` argument of `plugin_install`, which says where a plugin comes from.

use toolrack_api::{Context, Place, Result};

use super::npm::Package;

#[derive(Clone)]
pub(super) enum Origin {
    Npm(Package),
    Url(String),
    Folder(Place),
}

impl Origin {
    pub fn parse(spec: &str, cx: &Context) -> Result<Self> {
        if let Some(package) = spec.strip_prefix("npm:") {
            return Ok(Self::Npm(Package::parse(package)?));
        }
        if spec.starts_with("http://") || spec.starts_with("https://") {
            return Ok(Self::Url(spec.into()));
        }
        Ok(Self::Folder(cx.resolve(spec)?))
    }

    /// The `source` in the settings. It has no version, and so tells an upgrade from another plugin of the same name.
    pub fn source(&self) -> String {
        match self {
            Self::Npm(package) => format!("npm:{}", package.name),
            Self::Url(url) => url.clone(),
            Self::Folder(place) => place.path().display().to_string(),
        }
    }

    /// The plugin's name, unless the call gives one.
    pub fn default_name(&self) -> String {
        match self {
            Self::Npm(package) => package.short_name(),
            Self::Url(url) => site_name(url).unwrap_or("server").into(),
            Self::Folder(place) => place.path().file_name().unwrap_or_default().to_string_lossy().into(),
        }
    }
}

/// `example` for `https://mcp.example.com/`. An IP address has none.
fn site_name(url: &str) -> Option<&str> {
    let (_, after_scheme) = url.split_once("://")?;
    let host = after_scheme.split(['/', ':', '?']).next()?;
    let label = host.split('.').find(|label| !matches!(*label, "mcp" | "api" | "www"))?;
    if label.starts_with(char::is_alphabetic) { Some(label) } else { None }
}
