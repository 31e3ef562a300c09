//! Putting together all that confines one program: its files, its network and its limits.

use std::io;
use std::path::Path;
use std::sync::Arc;

use toolrack_fs::{ClientFiles, create_private_dir, sys};
use toolrack_sandbox::{Confinement, Connections, Enforcement, Network};
use toolrack_types::{Error, Result, bail, random_secret};

use crate::confine::{Outcome, Request, owned_layers};
use crate::environment::Environment;
use crate::extent::{Extent, Opened};
use crate::guard::{ClientGuard, FileGuard, PROXY_ADDRESS, SocketGuard};
use crate::home::{Followed, toolchains};
use crate::limits::Limits;
use crate::runner::Runner;
use crate::{Command, Conditions, Confined, Processes, Rights, Trust, WorkspaceAccess, network, service, workarounds};

/// A program that is about to start in a sandbox.
pub(crate) struct Setup<'a> {
    pub command: &'a Command,
    pub rights: &'a Rights,
    pub conditions: &'a Conditions,
    pub runner: &'a dyn Runner,
    pub enforcement: &'a Enforcement,
    pub scratch: &'a Path,
}

impl Processes {
    /// Gives the confinement, describes it in `confined`, and adds to `env` what the program must know of it.
    pub(crate) fn set_up(&self, setup: &Setup, confined: &mut Confined, env: &mut Environment) -> Result<Confinement> {
        let Setup { command, rights, conditions, enforcement, .. } = *setup;
        confined.by = enforcement.by.clone();
        confined.gaps = enforcement.gaps.clone();
        confined.read_only = true;
        confined.offline = true;
        if rights.trust == Trust::Inspecting {
            return Ok(Confinement::default());
        }

        let request = request_for(setup)?;
        confined.read_only = request.roots != WorkspaceAccess::Write;
        let may_write = !confined.read_only || !request.opened.write.is_empty();
        let Outcome { mut confinement, mut extent, is_partial } = self.confine(request)?;
        if is_partial && !enforcement.filters_files {
            confined.gaps.push("denied and protected paths deep in so large a tree");
        }

        let mut clients = None;
        if may_write {
            let guard = ClientGuard::new(ClientFiles::find(extent.scope.clone()), rights.client_files.clone());
            guard.protect_paths(&mut confinement, setup.runner.guards_missing_paths());
            if !enforcement.filters_files && !setup.runner.guards_missing_paths() {
                confined.gaps.push("making new settings for agent clients and editors");
            }
            clients = Some(guard);
        }

        extent.layers = owned_layers(&confinement);
        extent.stand_ins = confinement.stand_ins.clone();
        let extent = Arc::new(extent);
        describe(&confinement, &extent, confined);
        confined.limits = Some(Limits::of(&conditions.sandbox));

        if enforcement.filters_files {
            let (recording, obstacles) = (confined.recording.clone(), confined.obstacles.clone());
            let guard = Arc::new(FileGuard::new(
                extent.clone(),
                clients,
                recording,
                obstacles,
                self.servers(),
                !enforcement.has_mounts,
            ));
            confinement.file_filter = Some(guard.clone());
            confined.guard = Some(guard);
        }
        confinement.network = self
            .network_for(setup, &extent, confined, env)
            .map_err(|cause| Error::io("the command's proxy", &cause))?;

        workarounds::add_variables(env, &confinement, &extent, command);
        if let (Trust::Service, Some(service)) = (rights.trust, &command.service) {
            service::move_in(service, &confinement, &conditions.scope, env);
        }
        Ok(confinement)
    }

    fn network_for(
        &self,
        setup: &Setup,
        extent: &Arc<Extent>,
        confined: &mut Confined,
        env: &mut Environment,
    ) -> io::Result<Network> {
        let Setup { command, rights, conditions, enforcement, .. } = *setup;
        let is_open = match rights.trust {
            Trust::Service => command.service.as_ref().is_none_or(|service| service.hosts.is_none()),
            trust => matches!(trust, Trust::Confined { network: true, .. }),
        };
        confined.offline = !is_open;
        if is_open && setup.runner.has_direct_network(&conditions.sandbox) {
            return Ok(Network::Direct);
        }
        network::remove_users_proxy(env, command);
        let Some(gateway) = &conditions.gateway else { return Ok(Network::Loopback) };
        let proxy = gateway.proxy_for(command, rights.trust);
        let may_reach_any = proxy.may_admit_any();

        let mut network = Network::Loopback;
        let url = match enforcement.connections {
            Connections::Filtered => {
                network::add_resolver_variables(env);
                network = Network::Filtered(Arc::new(SocketGuard {
                    extent: extent.clone(),
                    proxy: proxy.clone(),
                    servers: self.servers(),
                    files: self.socket_files.clone(),
                    obstacles: confined.obstacles.clone(),
                }));
                format!("http://{PROXY_ADDRESS}")
            }
            _ if !may_reach_any => return Ok(network),
            Connections::Refused => {
                confined
                    .gaps
                    .push("a way to the network, so there is none; sandbox.direct_network opens it unfiltered");
                return Ok(network);
            }
            Connections::PrivateLoopback => setup.runner.open_proxy(&self.sandbox, &proxy, None)?,
            Connections::SharedLoopback => {
                // Any other program on the machine could use the proxy and its credentials.
                let password = random_secret().map_err(|error| io::Error::other(error.message))?;
                setup.runner.open_proxy(&self.sandbox, &proxy, Some(password))?
            }
        };

        // A test that mocks its requests can be upset by a proxy, so a command that has no use for one is told of none.
        if may_reach_any {
            network::add_proxy_variables(env, &url);
            self.trust_file.add_credential_variables(env, &proxy, &conditions.scope.roots().folders)?;
        }
        confined.proxy = Some(proxy);
        Ok(network)
    }
}

fn request_for<'a>(setup: &Setup<'a>) -> Result<Request<'a>> {
    let Setup { command, rights, conditions, enforcement, scratch, .. } = *setup;
    let scope = &conditions.scope;
    let (roots, opened, mut also_shown) = match (rights.trust, &command.service) {
        (Trust::Service, Some(service)) => {
            let (opened, followed) = service::opened_paths(command, service, scope)?;
            (service.workspace, opened, followed)
        }
        (Trust::Confined { write: true, .. }, _) => (WorkspaceAccess::Write, needed_paths(setup)?, Vec::new()),
        _ => (WorkspaceAccess::Read, needed_paths(setup)?, Vec::new()),
    };

    if let Some(home) = &scope.roots().folders.user_home {
        let cwd = Followed::from(&command.cwd).filter(|cwd| !toolchains::is_too_wide(&cwd.real, home));
        also_shown.extend(cwd);
        if rights.is_helper {
            for program in command.programs.iter().map(Path::new).filter(|program| program.is_absolute()) {
                also_shown.extend(toolchains::of_program(program, home));
            }
        }
        also_shown.retain(|path| !path.passes_through(|link| scope.root_of(link).is_some()));
    }
    Ok(Request { conditions, enforcement, roots, opened, also_shown, scratch })
}

/// What the call asked for and the gate allowed. A folder to write is made if it is missing, since a rule needs it.
fn needed_paths(setup: &Setup) -> Result<Opened> {
    let needs = &setup.command.needs;
    for path in needs.read.iter().chain(&needs.write) {
        let existing = path.ancestors().find(|above| above.symlink_metadata().is_ok()).unwrap_or(path);
        if !sys::is_real_path(existing) {
            bail!(Conflict, "a part of {} became a symbolic link during the call; try again", path.display());
        }
    }
    for path in &needs.write {
        let is_in_writable_root = setup.conditions.scope.root_of(path).is_some()
            && matches!(setup.rights.trust, Trust::Confined { write: true, .. });
        if !is_in_writable_root && !path.exists() {
            create_private_dir(path).map_err(|cause| Error::io(path.display(), &cause))?;
        }
    }

    let mut opened = Opened { read: needs.read.clone(), write: needs.write.clone() };
    let remembered = &setup.rights.remembered;
    opened.read.extend(remembered.read.iter().filter(|path| sys::is_real_path(path)).cloned());
    opened.write.extend(remembered.write.iter().filter(|path| sys::is_real_path(path)).cloned());
    Ok(opened)
}

fn describe(confinement: &Confinement, extent: &Arc<Extent>, confined: &mut Confined) {
    let roots = extent.scope.roots();
    confined.protected = confinement.protected.clone();
    confined.hidden = confinement.hidden.clone();
    // A hint must not blame these for a failure, since the command's own files are in them.
    confined.hidden.retain(|path| !extent.leads_to_something_shown(path) || *path == roots.folders.state);
    confined.extent = Some(extent.clone());
}
