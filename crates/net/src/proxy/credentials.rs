//! The auth profiles that the proxy adds to the requests of commands.

use url::Url;

use crate::request::Credential;
use crate::{AuthProfile, Destination};

/// A shorter value is a placeholder, and masking it would garble ordinary answers.
const MIN_BYTES: usize = 6;

/// The profiles with `commands = true` whose variables are set.
#[derive(Default)]
pub struct Credentials(Vec<ProfileCredential>);

pub(super) struct ProfileCredential {
    pub header: Credential,
    /// The forms of the secret that must not come back, the longest first.
    pub secrets: Vec<String>,
    variable: String,
}

impl Credentials {
    /// Reads the secrets.
    pub fn of<'a>(profiles: impl Iterator<Item = &'a AuthProfile>) -> Self {
        let mut all = Vec::new();
        for profile in profiles.filter(|profile| profile.commands) {
            let Some((name, value)) = profile.header() else { continue };
            let Ok(header) = Credential::new(name, &value, profile.prefixes()) else { continue };
            let raw = std::env::var(&profile.secret_env).unwrap_or_default();
            let password = raw.split_once(':').map_or("", |(_, password)| password);
            let forms = [value.rsplit(' ').next().unwrap_or(&value), raw.trim(), password.trim()];
            let mut secrets: Vec<String> =
                forms.into_iter().filter(|form| form.len() >= MIN_BYTES).map(String::from).collect();
            secrets.dedup();
            all.push(ProfileCredential { header, secrets, variable: profile.secret_env.clone() });
        }
        Self(all)
    }

    /// The variables that hold the secrets.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|credential| credential.variable.as_str())
    }

    /// Whether the proxy must read TLS, so that commands must trust its certificates.
    pub fn need_certificates(&self) -> bool {
        self.prefixes().any(|prefix| prefix.scheme() == "https")
    }

    /// `http` or `https`, if some credential goes to this host and port.
    pub(super) fn scheme_at(&self, to: &Destination) -> Option<&str> {
        self.prefixes().find(|prefix| Destination::from(*prefix) == *to).map(Url::scheme)
    }

    pub(super) fn for_url(&self, url: &Url) -> Option<&ProfileCredential> {
        self.0.iter().find(|credential| credential.header.goes_to(url))
    }

    fn prefixes(&self) -> impl Iterator<Item = &Url> {
        self.0.iter().flat_map(|credential| &credential.header.prefixes)
    }
}
