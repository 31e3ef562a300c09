//! The names of all built-in groups, for a program that has only some.
//!
//! Such a program may share its settings file with the binary. With these names it accepts what the file says about the
//! other groups, and still refuses a misspelling.

use std::path::Path;

use toolrack_engine::{AbsentGroups, AbsentTool};

use crate::Subject::{self, Command, Host, None as Nothing, Path as Paths};
use crate::fs::text::Document;
use crate::toml_edit::DocumentMut;

const TABLES: &[&str] = &[
    "acp",
    "agent",
    "browser",
    "code",
    "desktop",
    "embeddings",
    "heartbeat",
    "http",
    "image",
    "line",
    "mcp",
    "model",
    "plugins",
    "search",
    "slack",
    "speech",
    "store",
    "telegram",
    "vision",
    "web_search",
    "youtube",
];

/// `names` has the tool's own name first, and then its aliases.
const fn tool(group: &'static str, names: &'static [&'static str], subject: Subject) -> AbsentTool {
    AbsentTool { group, names, subject }
}

const TOOLS: &[AbsentTool] = &[
    tool("files", &["read", "read_file"], Paths),
    tool("files", &["write", "write_file"], Paths),
    tool("files", &["edit", "edit_file"], Paths),
    tool("files", &["apply_patch"], Paths),
    tool("files", &["glob"], Paths),
    tool("files", &["grep", "search_text"], Paths),
    tool("files", &["list_files"], Paths),
    tool("files", &["file_ops"], Paths),
    tool("files", &["atomic_ops"], Paths),
    tool("files", &["undo"], Paths),
    tool("files", &["changes"], Paths),
    tool("code", &["code"], Paths),
    tool("shell", &["bash", "shell"], Command),
    tool("shell", &["powershell"], Command),
    tool("shell", &["run_process"], Command),
    tool("shell", &["code_exec"], Command),
    tool("shell", &["job"], Nothing),
    tool("shell", &["git_status"], Paths),
    tool("shell", &["git_diff"], Paths),
    tool("script", &["execute"], Nothing),
    tool("web", &["web_fetch", "webfetch", "url_fetch"], Host),
    tool("web", &["web_search", "websearch", "search"], Host),
    tool("web", &["youtube"], Host),
    tool("memory", &["memory_save", "memory_store", "memory_write"], Nothing),
    tool("memory", &["memory_search"], Nothing),
    tool("memory", &["memory_get"], Nothing),
    tool("memory", &["memory_context"], Nothing),
    tool("memory", &["memory_timeline"], Nothing),
    tool("memory", &["memory_pin"], Nothing),
    tool("memory", &["memory_forget"], Nothing),
    tool("memory", &["memory_browse"], Nothing),
    tool("browser", &["browser"], Host),
    tool("desktop", &["desktop"], Nothing),
    tool("desktop", &["snapshot_capture"], Nothing),
    tool("media", &["vision"], Paths),
    tool("media", &["image_generate"], Host),
    tool("media", &["speech_generate"], Nothing),
    tool("media", &["pdf_generate"], Paths),
    tool("chat", &["message"], Host),
    tool("chat", &["message_react"], Host),
    tool("chat", &["telegram_send_file"], Host),
    tool("chat", &["telegram_send_photo"], Host),
    tool("chat", &["telegram_send_voice"], Host),
    tool("chat", &["contacts_send"], Host),
    tool("chat", &["todo_update"], Nothing),
    tool("skills", &["skill_search", "list_skills"], Nothing),
    tool("skills", &["skill_load", "skill_read"], Nothing),
    tool("skills", &["skill_resource"], Nothing),
    tool("skills", &["context_explain"], Paths),
    tool("extend", &["plugin_install"], Nothing),
    tool("mcp", &["mcp_read_resource"], Nothing),
    tool("mcp", &["mcp_get_prompt"], Nothing),
    tool("agents", &["spawn", "spawn_agent", "task", "sessions_spawn"], Nothing),
    tool("agents", &["task_status"], Nothing),
    tool("agents", &["task_wait"], Nothing),
    tool("agents", &["send_message", "sessions_send"], Nothing),
    tool("agents", &["task_cancel"], Nothing),
    tool("agents", &["acp_spawn"], Nothing),
    tool("agents", &["plan_create"], Nothing),
    tool("user", &["ask_user", "ask_user_question"], Nothing),
    tool("user", &["canvas_show"], Paths),
];

/// With `has_extensions` the drop-in tools and MCP servers are really looked for, so a name that is not found is wrong.
pub(crate) fn built_in_groups(has_extensions: bool) -> AbsentGroups {
    AbsentGroups {
        tables: TABLES.to_vec(),
        tools: TOOLS.to_vec(),
        would_be_found: if has_extensions { None } else { Some(is_extension) },
    }
}

/// Whether `name` is a tool or `group:NAME` of an MCP server, or of a drop-in beside the settings.
fn is_extension(name: &str, settings_folder: &Path) -> bool {
    if name.trim_start_matches("group:").starts_with("mcp__") {
        return true;
    }
    let Ok(folders) = settings_folder.join("tools").read_dir() else { return false };
    for folder in folders.flatten() {
        let Some(manifest) = read_manifest(&folder.path().join("tool.toml")) else { continue };
        let text = |key| manifest.get(key).and_then(|value| value.as_str());
        let is_named = match name.strip_prefix("group:") {
            Some(group) => text("group").unwrap_or("custom") == group,
            None => text("name") == Some(name),
        };
        if is_named {
            return true;
        }
    }
    false
}

fn read_manifest(file: &Path) -> Option<DocumentMut> {
    if !file.is_file() {
        return None;
    }
    Document::parse(&std::fs::read(file).ok()?, None).ok()?.text().parse().ok()
}

#[cfg(all(test, feature = "cli"))]
mod tests {
    use toolrack_api::backend::registry_parts;

    use super::*;

    #[test]
    fn the_lists_are_those_of_the_groups() {
        let registry = registry_parts(crate::Toolrack::builder().with_all().into_registry());
        let mut registered = Vec::new();
        for entry in &registry.entries {
            let names = [&[entry.name()], &entry.declared.aliases.tool[..]].concat();
            registered.push((entry.group.as_str(), names, entry.declared.subject));
        }
        let listed: Vec<_> = TOOLS.iter().map(|tool| (tool.group, tool.names.to_vec(), tool.subject)).collect();
        assert_eq!(listed, registered);

        let mut tables: Vec<&str> = registry.sections.iter().map(|section| section.name).collect();
        tables.sort_unstable();
        tables.dedup();
        assert_eq!(TABLES, tables);
    }
}
