//! Judging what a command asks for beyond the sandbox's usual bounds.

use std::path::Path;

use toolrack_api::Context;
use toolrack_api::backend::{HostClaim, RequestedAccess};
use toolrack_exec::{Command, Needs, package_mirrors};
use toolrack_fs::{Access, Denial, Kind, Protection, Scope, secrets_in_env_file};
use toolrack_net::Destination;
use toolrack_policy::{Intent, Reach};
use toolrack_types::{Effect, Error, Result, Standing, bail, lock};

use super::GateCall;

/// A person would not read more before answering.
const MAX_NEEDS: usize = 20;

/// Whether `path` is denied only for its name, which a person can overrule for a command.
fn is_env_file(path: &Path, scope: &Scope) -> bool {
    let root = scope.root_of(path).or(path.parent()).unwrap_or(path);
    !scope.is_private(path) && scope.denial(path, path.is_dir(), root) == Some(Denial::EnvFile)
}

fn is_needed(path: &Path, access: Access, commands: &[Command]) -> bool {
    commands.iter().any(|command| {
        let needed = if access == Access::Write { &command.needs.write } else { &command.needs.read };
        needed.iter().any(|needed| needed == path)
    })
}

impl GateCall {
    /// Adds the needs of `command` to what the gate judges.
    pub(super) fn add_needs(&self, command: &Command, access: &mut RequestedAccess, cx: &Context) -> Result<()> {
        let needs = &command.needs;
        if needs.read.len() + needs.write.len() + needs.hosts.len() > MAX_NEEDS {
            bail!(TooLarge, "needs can name up to {MAX_NEEDS} paths and hosts; name a folder, or pass network: true");
        }
        if command.service.is_some() {
            bail!(InvalidArguments, "only a helper can have a service");
        }
        if command.network == Some(false) && !needs.hosts.is_empty() {
            bail!(InvalidArguments, "network: false and needs.hosts contradict each other");
        }

        for (paths, kind) in [(&needs.read, Access::Read), (&needs.write, Access::Write)] {
            for path in paths {
                let place = cx.resolve(&path.to_string_lossy())?;
                if place.path() != path {
                    bail!(InvalidArguments, "a command's needs must be real paths, and {} is none", path.display());
                }
                access.paths.push((place, kind));
            }
        }
        if !needs.write.is_empty() {
            access.effects.push(Effect::Write);
        }

        for to in &needs.hosts {
            access.hosts.push((to.clone(), HostClaim::None));
            if !self.session.remembers_host(to, self.is_registry(to), &self.settings) {
                access.effects.push(Effect::External);
            }
        }
        Ok(())
    }

    /// The paths that earlier answers have opened for every command.
    pub(super) fn remembered_needs(&self) -> Needs {
        let mut needs = Needs::default();
        needs.read = self.settings.saved.env_files.clone();
        for remembered in lock(&self.session.remembered).iter().filter(|known| known.is_for_commands) {
            needs.read.extend(remembered.env_files.iter().cloned());
            for (folder, access) in &remembered.folders {
                let list = if *access == Access::Write { &mut needs.write } else { &mut needs.read };
                list.push(folder.clone());
            }
        }
        // The settings may have changed since.
        let scope = &self.settings.snapshot.scope;
        for paths in [&mut needs.read, &mut needs.write] {
            paths.retain(|path| {
                let standing = scope.standing_of(path, path.is_dir(), Access::Read);
                is_env_file(path, scope) || !matches!(standing, Standing::Barred(_))
            });
        }
        needs
    }

    pub(super) fn is_registry(&self, to: &Destination) -> bool {
        let home = self.session.engine.folders().user_home.as_deref();
        to.is_package_registry() || package_mirrors(home).iter().any(|mirror| mirror.covers(to))
    }

    /// Some paths that no tool may touch are put to a person when a command needs them.
    pub(super) fn put_needs_to_a_person(&self, intent: &mut Intent, access: &RequestedAccess) {
        let scope = &self.settings.snapshot.scope;
        for ((place, kind), used) in access.paths.iter().zip(&mut intent.paths) {
            let path = place.path();
            if !is_needed(path, *kind, &access.commands) {
                continue;
            }
            let is_folder = place.kind() == Some(Kind::Directory);
            let is_gits = matches!(scope.protection(path, is_folder), Some(Protection::Git(_)));
            let is_denied = scope.denial(path, is_folder, scope.root_of(path).unwrap_or(path)).is_some();

            if is_env_file(path, scope) && matches!(used.reach, Reach::Barred(_)) {
                let is_remembered = self.remembered_needs().read.iter().any(|known| known == path);
                used.reach = if is_remembered && *kind == Access::Read { Reach::Inside } else { Reach::Secret };
                if *kind == Access::Write {
                    used.caution = Some("may hold secrets, and the command would change it");
                }
            } else if is_gits && !is_denied && *kind == Access::Write {
                used.reach = Reach::Inside;
                used.caution = Some("can make git run programs outside the sandbox");
            } else if place.kind().is_some_and(|kind| kind != Kind::File && kind != Kind::Directory) {
                used.caution = Some("is a socket or a device, and gives the command all that lies behind it");
            }
        }
    }

    /// From now on, results do not show the values in the env files that the call's commands were given.
    pub(super) fn redact_needed_secrets(&self, access: &RequestedAccess) -> Result<()> {
        let snapshot = &self.settings.snapshot;
        for command in &access.commands {
            let remembered = self.remembered_needs().read;
            for path in command.needs.read.iter().chain(&command.needs.write).chain(&remembered) {
                if is_env_file(path, &snapshot.scope) && path.is_file() && !snapshot.scope.holds_no_secret(path) {
                    let secrets =
                        secrets_in_env_file(path).map_err(|cause| Error::io(snapshot.scope.show(path), &cause))?;
                    let values = || secrets.iter().map(|(name, value)| (name.as_str(), value.clone()));
                    snapshot.secrets.add(values());
                    // The settings may have been read again since the call began.
                    self.session.engine.settings().snapshot.secrets.add(values());
                }
            }
        }
        Ok(())
    }
}
