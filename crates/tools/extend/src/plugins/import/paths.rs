//! A client starts its servers in the project, and toolrack does not. So their relative paths are written out.

use std::path::{Path, PathBuf};

use super::client_server::ServerTable;

const WORKSPACE: &str = "${workspaceFolder}";

/// The folders in a project in which clients keep their settings.
const CLIENT_FOLDERS: [&str; 7] = [".claude", ".cursor", ".gemini", ".kiro", ".roo", ".vscode", ".zed"];
const PROJECT_FILES: [&str; 3] = [".mcp.json", "opencode.json", "opencode.jsonc"];
/// They fetch a server by its name. In the project they would run a model's files in its place.
const FETCHERS: [&str; 5] = ["npx", "bunx", "uvx", "pipx", "docker"];

/// `file` is the client's.
pub(super) fn make_absolute(table: &mut ServerTable, file: &Path) {
    let beside = file.parent().unwrap_or(file);
    let is_in_client_folder = CLIENT_FOLDERS.iter().any(|name| beside.ends_with(name));
    let project = beside.parent().filter(|_| is_in_client_folder).unwrap_or(beside);
    let is_of_project = is_in_client_folder || PROJECT_FILES.iter().any(|name| file.ends_with(name));

    let Some(command) = &mut table.command else { return };
    let folder = match &mut table.cwd {
        Some(cwd) if cwd.starts_with(['$', '~']) => return,
        Some(cwd) => {
            *cwd = joined(project, cwd);
            PathBuf::from(&*cwd)
        }
        None => project.to_owned(),
    };

    let is_fetched = FETCHERS.iter().any(|name| Path::new(command).file_stem().is_some_and(|stem| stem == *name));
    let mut needs_folder = is_of_project && !is_fetched;
    needs_folder |= command.contains(['/', '\\']) && write_out(command, &folder, true);
    for (position, arg) in table.args.iter_mut().enumerate() {
        if matches!(arg.as_str(), "." | "./") && table.cwd.is_none() {
            *arg = WORKSPACE.into();
        } else {
            // The first is often the server's script. Of the others, only the server knows what they are relative to.
            needs_folder |= write_out(arg, &folder, position == 0);
        }
    }
    for value in table.env.values_mut() {
        if let serde_json::Value::String(text) = value {
            needs_folder |= write_out(text, &folder, false);
        }
    }

    // A file of the user's own lies in home, which is no project.
    let is_home = std::env::home_dir().is_some_and(|home| home == folder);
    if needs_folder && !is_home {
        table.cwd = Some(folder.display().to_string());
    }
}

/// Makes `word` absolute if it is a relative path, or an option with one after `=`. Gives whether it was.
fn write_out(word: &mut String, folder: &Path, may_be_bare: bool) -> bool {
    let start = if word.starts_with('-') { word.find('=').map_or(word.len(), |at| at + 1) } else { 0 };
    let path = &word[start..];
    let is_spelt_as_one = ["./", "../", ".\\", "..\\"].iter().any(|prefix| path.starts_with(prefix));
    // A bare word, such as `server`, may be a command although a folder has its name.
    let is_there =
        may_be_bare && path.contains(['/', '\\', '.']) && Path::new(path).is_relative() && folder.join(path).exists();
    if !is_spelt_as_one && !is_there {
        return false;
    }
    *word = format!("{}{}", &word[..start], joined(folder, path));
    true
}

fn joined(folder: &Path, path: &str) -> String {
    folder.join(path).components().collect::<PathBuf>().display().to_string()
}
