//! The tables of one store, and bringing them to the last version.

use toolrack_api::{Result, bail};

use crate::{Connection, values};

/// Servers that start together take turns. The number is "toolrack" in ASCII.
const BEGIN_MIGRATION: &str = "BEGIN; SELECT pg_advisory_xact_lock(8390047167028028267)";
/// A role that was given the schema may lack the right to create one, so that is tried only if it is missing.
const VERSIONS_TABLE: &str = "
    DO $$ BEGIN IF to_regnamespace('toolrack') IS NULL THEN CREATE SCHEMA toolrack; END IF; END $$;
    CREATE TABLE IF NOT EXISTS toolrack.versions (store text PRIMARY KEY, version bigint NOT NULL)";

/// The tables of one store.
pub struct Schema {
    /// Its name in the table `versions`.
    pub name: &'static str,
    /// Step N leads to version N + 1. A released step never changes.
    pub migrations: &'static [&'static str],
}

impl Schema {
    /// This looks each time, since a newer toolrack may migrate while this one runs.
    pub(crate) fn prepare(&self, connection: &Connection) -> Result<()> {
        if self.version(connection)? == self.migrations.len() {
            return Ok(());
        }
        connection.transaction(BEGIN_MIGRATION, || {
            connection.run(VERSIONS_TABLE)?;
            // Another server may have migrated meanwhile.
            for migration in &self.migrations[self.version(connection)?..] {
                connection
                    .run(migration)
                    .map_err(|error| error.within(format!("making the tables for {}", self.name)))?;
            }
            let sql = "INSERT INTO versions VALUES ($1, $2) ON CONFLICT (store) DO UPDATE SET version = $2";
            connection.query(sql, values![self.name, self.migrations.len() as i64])?;
            Ok(())
        })
    }

    fn version(&self, connection: &Connection) -> Result<usize> {
        if connection.query("SELECT 1 WHERE to_regclass('toolrack.versions') IS NOT NULL", &[])?.is_empty() {
            return Ok(0);
        }
        let rows = connection.query("SELECT version FROM toolrack.versions WHERE store = $1", values![self.name])?;
        let Some(row) = rows.first() else { return Ok(0) };
        let version = row.integer(0)? as usize;
        if version > self.migrations.len() {
            bail!(Unsupported, "the database has the newer format {version} for {}; upgrade toolrack", self.name);
        }
        Ok(version)
    }
}
