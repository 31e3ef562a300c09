//! Where named tokens are kept: `tokens.json` in the state folder, or a table.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toolrack_api::fs::{create_private_dir, lock_folder, stored};
use toolrack_api::{Error, Result, error};
use toolrack_store::{Database, Schema, Value, values};

use super::NamedToken;

pub(super) trait TokenStore: Send {
    fn list(&self) -> Result<Vec<NamedToken>>;
    fn find(&self, hash: &str) -> Result<Option<NamedToken>>;
    /// False if the name is taken.
    fn add(&self, token: &NamedToken) -> Result<bool>;
    /// False if there is none.
    fn remove(&self, name: &str) -> Result<bool>;
}

const FORMAT: u64 = 1;

#[derive(Deserialize, Serialize)]
struct Contents {
    format: u64,
    tokens: Vec<NamedToken>,
}

pub(super) struct TokenFile {
    folder: PathBuf,
    pub path: PathBuf,
}

impl TokenFile {
    pub fn in_folder(folder: &Path) -> Self {
        Self { folder: folder.into(), path: folder.join("tokens.json") }
    }

    /// Saves the list if `change` returns true.
    fn change(&self, change: impl FnOnce(&mut Vec<NamedToken>) -> bool) -> Result<bool> {
        create_private_dir(&self.folder).map_err(|cause| Error::io(self.folder.display(), &cause))?;
        let _lock = lock_folder(&self.folder);
        let mut tokens = self.list()?;
        let has_changed = change(&mut tokens);
        if has_changed {
            stored::save(&self.path, &Contents { format: FORMAT, tokens })?;
        }
        Ok(has_changed)
    }
}

impl TokenStore for TokenFile {
    fn list(&self) -> Result<Vec<NamedToken>> {
        match std::fs::read(&self.path) {
            Ok(bytes) => Ok(stored::parse::<Contents>(&self.path, &bytes, FORMAT)?.tokens),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            Err(cause) => Err(Error::io(self.path.display(), &cause)),
        }
    }

    fn find(&self, hash: &str) -> Result<Option<NamedToken>> {
        Ok(self.list()?.into_iter().find(|token| token.hash == hash))
    }

    fn add(&self, token: &NamedToken) -> Result<bool> {
        self.change(|tokens| {
            let is_new = tokens.iter().all(|known| known.name != token.name);
            tokens.push(token.clone());
            is_new
        })
    }

    fn remove(&self, name: &str) -> Result<bool> {
        self.change(|tokens| tokens.extract_if(.., |token| token.name == name).count() > 0)
    }
}

const SCHEMA: Schema = Schema {
    name: "tokens",
    migrations: &["CREATE TABLE tokens (name text PRIMARY KEY, hash text NOT NULL UNIQUE, token json NOT NULL)"],
};

pub(super) struct TokenTable(pub Database);

impl TokenTable {
    /// Runs a statement whose one column is `token`.
    fn query(&self, sql: &str, values: &[Value]) -> Result<Vec<NamedToken>> {
        let mut tokens = Vec::new();
        for row in self.0.with(&SCHEMA, |connection| connection.query(sql, values))? {
            let damaged = |cause| error!(Failed, "a token in the database is damaged: {cause}");
            tokens.push(serde_json::from_str(&row.text(0)?).map_err(damaged)?);
        }
        Ok(tokens)
    }
}

impl TokenStore for TokenTable {
    fn list(&self) -> Result<Vec<NamedToken>> {
        self.query("SELECT token::text FROM tokens", &[])
    }

    fn find(&self, hash: &str) -> Result<Option<NamedToken>> {
        Ok(self.query("SELECT token::text FROM tokens WHERE hash = $1", values![hash])?.pop())
    }

    fn add(&self, token: &NamedToken) -> Result<bool> {
        let sql = "INSERT INTO tokens VALUES ($1, $2, $3::json) ON CONFLICT DO NOTHING RETURNING token::text";
        let json = serde_json::json!(token).to_string();
        Ok(!self.query(sql, values![&token.name, &token.hash, &json])?.is_empty())
    }

    fn remove(&self, name: &str) -> Result<bool> {
        Ok(!self.query("DELETE FROM tokens WHERE name = $1 RETURNING token::text", values![name])?.is_empty())
    }
}
