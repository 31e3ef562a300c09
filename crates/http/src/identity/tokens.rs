//! Tokens that have a name and a role. Only their hashes are stored.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use toolrack_api::util::{random_secret, sha256};
use toolrack_api::{Caller, Result, bail};
use toolrack_engine::Engine;
use toolrack_store::Database;

use super::Role;
use super::token_stores::{TokenFile, TokenStore, TokenTable};

/// By this, secret scanners and the server tell such a token from others.
pub(super) const PREFIX: &str = "toolrack_";
const MAX_NAME_BYTES: usize = 64;
/// A server does not look a token up again for so long. A removal waits as long, and so binds once it returns.
pub(super) const TRUSTED_TIME: Duration = Duration::from_millis(250);

/// What is stored of a token.
#[derive(Debug, Clone, Deserialize, Serialize)]
pub struct NamedToken {
    /// The caller that it stands for.
    pub name: String,
    /// What it may do.
    pub role: Role,
    /// If there are any, it works only in these.
    pub channels: Vec<String>,
    /// As in 2026-01-05T09:00:00Z.
    pub created: String,
    /// The token is 32 random bytes, so a fast hash will do.
    pub(crate) hash: String,
}

/// The named tokens. All of this blocks.
pub struct Tokens(Box<dyn TokenStore>);

impl Tokens {
    /// Those in the store that the settings name.
    pub fn of(engine: &Engine) -> Result<Self> {
        Ok(match engine.with_view(Database::of)? {
            Some(database) => Self(Box::new(TokenTable(database))),
            None => Self(Box::new(TokenFile::in_folder(&engine.folders().state))),
        })
    }

    /// Gives the new token, which cannot be had again.
    pub fn add(&self, name: &str, role: Role, channels: Vec<String>) -> Result<String> {
        // Those of an identity provider have a colon, so they cannot clash.
        let is_fit = |byte: u8| byte.is_ascii_alphanumeric() || b"._-@".contains(&byte);
        if name.is_empty() || name.len() > MAX_NAME_BYTES || !name.bytes().all(is_fit) {
            bail!(InvalidArguments, "a name takes up to {MAX_NAME_BYTES} letters, digits and the signs . _ - @");
        }
        if name == Caller::local().name() {
            bail!(InvalidArguments, "{name} is the name of the server's own token; choose another");
        }

        let token = format!("{PREFIX}{}", random_secret()?);
        let created = format!("{:.0}", jiff::Timestamp::now());
        let stored = NamedToken { name: name.into(), role, channels, created, hash: sha256(token.as_bytes()) };
        if !self.0.add(&stored)? {
            bail!(Conflict, "{name} has a token already; remove that first");
        }
        Ok(token)
    }

    /// By name.
    pub fn list(&self) -> Result<Vec<NamedToken>> {
        let mut tokens = self.0.list()?;
        tokens.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(tokens)
    }

    /// The caller's memories and files stay, for a new token of that name.
    pub fn remove(&self, name: &str) -> Result<()> {
        if !self.0.remove(name)? {
            bail!(NotFound, "there is no token named {name:?}; toolrack token list shows them");
        }
        std::thread::sleep(TRUSTED_TIME);
        Ok(())
    }

    pub(crate) fn find(&self, hash: &str) -> Result<Option<NamedToken>> {
        self.0.find(hash)
    }

    /// Adds the local tokens to `database`. Gives their number, and their file.
    pub fn copy_to(database: &Database, engine: &Engine) -> Result<(usize, PathBuf)> {
        let (file, table) = (TokenFile::in_folder(&engine.folders().state), TokenTable(database.clone()));
        let tokens = file.list()?;
        for token in &tokens {
            if !table.add(token)? && table.find(&token.hash)?.is_none() {
                bail!(Conflict, "the database has another token named {}; remove one of the two", token.name);
            }
        }
        Ok((tokens.len(), file.path))
    }
}
