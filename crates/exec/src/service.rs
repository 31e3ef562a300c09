//! What is particular to a long-running helper that the user has configured, such as an MCP server.

use std::path::{Path, PathBuf};

use toolrack_fs::{Scope, create_private_dir, sys};
use toolrack_sandbox::Confinement;
use toolrack_types::{Error, Result};

use crate::environment::Environment;
use crate::extent::Opened;
use crate::home::{Followed, toolchains};
use crate::{Command, Service};

/// An argument with one of these endings is a program, which needs the project around it.
const SCRIPT_ENDINGS: [&str; 10] = ["js", "mjs", "cjs", "ts", "py", "rb", "php", "sh", "jar", "dll"];
const PROJECT_FILES: [&str; 6] =
    ["package.json", "pyproject.toml", "requirements.txt", "deno.json", "Gemfile", "composer.json"];

/// What its settings name, its own folder, and the paths among its arguments and variables.
pub(crate) fn opened_paths(command: &Command, service: &Service, scope: &Scope) -> Result<(Opened, Vec<Followed>)> {
    create_private_dir(&service.home).map_err(|cause| Error::io(service.home.display(), &cause))?;
    let mut read: Vec<Followed> = command.needs.read.iter().filter_map(|path| usable(path, scope)).collect();
    let mut write: Vec<Followed> = command.needs.write.iter().filter_map(|path| usable(path, scope)).collect();

    for argument in command.args.iter().filter_map(|argument| argument.to_str()) {
        // The value of `--folder=PATH` counts too.
        let written = argument.rsplit('=').next().unwrap_or(argument);
        let Some(path) = usable(&command.cwd.join(written), scope).filter(|_| !written.is_empty()) else { continue };
        // The table's `workspace` says what it may do there, and the settings folder holds what the user trusts.
        if scope.root_of(&path.real).is_some() || path.real.starts_with(&scope.roots().folders.config) {
            continue;
        }
        // `/` is more often the start of a URL's path than a wish for all files.
        let home = scope.roots().folders.user_home.as_deref().unwrap_or(Path::new("/home"));
        if home.starts_with(&path.real) && home != path.real {
            continue;
        }
        if path.real.extension().is_some_and(|ending| SCRIPT_ENDINGS.iter().any(|known| ending == *known)) {
            read.extend(project_of(&path.real, scope).and_then(Followed::from));
            read.push(path);
        } else {
            write.push(path);
        }
    }
    for (_, value) in command.env.iter().filter(|(_, value)| Path::new(value).is_absolute()) {
        read.extend(usable(Path::new(value), scope).filter(|path| path.real.is_file()));
    }

    let real = |paths: &[Followed]| paths.iter().map(|path| path.real.clone()).collect::<Vec<_>>();
    let mut opened = Opened { read: real(&read), write: real(&write) };
    opened.write.push(service.home.clone());
    Ok((opened, [read, write].concat()))
}

/// `None` if it does not exist, is toolrack's own, or lies behind a link that a model could have made.
fn usable(path: &Path, scope: &Scope) -> Option<Followed> {
    let path = Followed::from(path)?;
    let is_planted = path.passes_through(|link| scope.root_of(link).is_some());
    (!is_planted && !scope.is_private(&path.real)).then_some(path)
}

fn project_of<'a>(script: &'a Path, scope: &Scope) -> Option<&'a Path> {
    let home = scope.roots().folders.user_home.as_deref()?;
    let folders: Vec<&Path> =
        script.ancestors().skip(1).take_while(|folder| !toolchains::is_too_wide(folder, home)).collect();
    let packages = folders.iter().rfind(|folder| folder.ends_with("node_modules"));
    let project = folders.iter().find(|folder| PROJECT_FILES.iter().any(|name| folder.join(name).exists()));
    packages.or(project).or(folders.first()).copied()
}

/// Makes its own folder its home. Links there lead to the toolchains and settings that it can read in the real one.
pub(crate) fn move_in(service: &Service, confinement: &Confinement, scope: &Scope, env: &mut Environment) {
    if let Some(users_home) = &scope.roots().folders.user_home {
        let mut linked: Vec<&PathBuf> = confinement.shown.iter().collect();
        linked.extend(confinement.links.iter().map(|link| &link.path));
        linked.extend(confinement.stand_ins.iter().map(|stand_in| &stand_in.path));
        for path in linked {
            if let Ok(below_home) = path.strip_prefix(users_home) {
                // A program that then misses a file says so itself.
                let _ = sys::link_below(&service.home, below_home, path);
            }
        }
    }
    for name in ["XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"] {
        if env.get(name.as_ref() as &std::ffi::OsStr) == std::env::var_os(name).as_ref() {
            env.remove(name.as_ref() as &std::ffi::OsStr);
        }
    }
    env.insert("HOME".into(), service.home.clone().into());
}
