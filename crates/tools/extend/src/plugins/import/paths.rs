//! A client starts its servers in the project, and toolrack does not. So their relative paths are written out.

use std::path::{Path, PathBuf};

use super::client_server::ServerTable;

const WORKSPACE: &str = "${workspaceFolder}";

/// The project that a client's file belongs to, as `.mcp.json` and `.cursor/mcp.json` do to the folder that has them.
pub(super) fn project_of(file: &Path) -> PathBuf {
    let folder = file.parent().unwrap_or(file);
    let is_clients_own = folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    folder.parent().filter(|_| is_clients_own).unwrap_or(folder).to_owned()
}

pub(super) fn make_absolute(table: &mut ServerTable, project: &Path) {
    let Some(command) = &mut table.command else { return };
    let folder = match &mut table.cwd {
        Some(cwd) if cwd.starts_with(['$', '~']) => return,
        Some(cwd) => {
            *cwd = joined(project, cwd);
            PathBuf::from(&*cwd)
        }
        None => project.to_owned(),
    };

    let mut needs_folder = command.contains(['/', '\\']) && write_out(command, &folder);
    for arg in &mut table.args {
        if matches!(arg.as_str(), "." | "./") && table.cwd.is_none() {
            *arg = WORKSPACE.into();
        } else {
            needs_folder |= write_out(arg, &folder);
        }
    }
    for value in table.env.values_mut() {
        if let serde_json::Value::String(text) = value {
            needs_folder |= write_out(text, &folder);
        }
    }

    // A file of the user's own lies in home, which is no project.
    let is_home = std::env::home_dir().is_some_and(|home| home == folder);
    if (needs_folder || runs_own_code(&table.args, &folder)) && !is_home {
        table.cwd = Some(folder.display().to_string());
    }
}

/// Makes `word` absolute if it is a relative path, or an option with one after `=`. Gives whether it was.
fn write_out(word: &mut String, folder: &Path) -> bool {
    let start = if word.starts_with('-') { word.find('=').map_or(word.len(), |at| at + 1) } else { 0 };
    let path = &word[start..];
    let is_spelt_as_one = ["./", "../", ".\\", "..\\"].iter().any(|prefix| path.starts_with(prefix));
    // A bare word, such as `server`, may be a command although a folder has its name.
    let is_there = path.contains(['/', '\\', '.']) && Path::new(path).is_relative() && folder.join(path).exists();
    if !is_spelt_as_one && !is_there {
        return false;
    }
    *word = format!("{}{}", &word[..start], joined(folder, path));
    true
}

fn joined(folder: &Path, path: &str) -> String {
    folder.join(path).components().collect::<PathBuf>().display().to_string()
}

/// Such as `python -m server` or `npm run mcp`.
fn runs_own_code(args: &[String], folder: &Path) -> bool {
    let module = args.iter().skip_while(|arg| *arg != "-m").nth(1).and_then(|module| module.split('.').next());
    let has_module =
        module.is_some_and(|name| folder.join(name).exists() || folder.join(format!("{name}.py")).exists());
    let has_manifest = ["package.json", "pyproject.toml", "Cargo.toml"].iter().any(|name| folder.join(name).exists());
    has_module || (has_manifest && args.first().is_some_and(|first| first == "run"))
}
