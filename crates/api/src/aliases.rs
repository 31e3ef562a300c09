//! Other accepted names of tools and arguments. They are data: no alias has code of its own.

/// A tool, and its other names.
const TOOLS: &[(&str, &[&str])] = &[
    ("read", &["read_file"]),
    ("write", &["write_file"]),
    ("edit", &["edit_file"]),
    ("grep", &["search_text"]),
    ("bash", &["shell"]),
    ("web_fetch", &["webfetch", "url_fetch"]),
    ("web_search", &["websearch", "search"]),
    ("memory_save", &["memory_store", "memory_write"]),
    ("skill_search", &["list_skills"]),
    ("skill_load", &["skill_read"]),
    ("spawn", &["spawn_agent", "task", "sessions_spawn"]),
    ("send_message", &["sessions_send"]),
    ("ask_user", &["ask_user_question"]),
];

const ON_ONE_FILE: &[&str] = &["read", "write", "edit", "file_ops"];
const COMMANDS: &[&str] = &["bash", "powershell", "run_process", "code_exec", "job"];

/// The tools, another name of an argument at any depth, and the argument.
const ARGUMENTS: &[(&[&str], &str, &str)] = &[
    (ON_ONE_FILE, "file_path", "path"),
    (ON_ONE_FILE, "old_string", "old_text"),
    (ON_ONE_FILE, "new_string", "new_text"),
    (ON_ONE_FILE, "old_str", "old_text"),
    (ON_ONE_FILE, "new_str", "new_text"),
    (&["read"], "offset", "start_line"),
    (&["apply_patch"], "input", "patch"),
    (&["undo"], "id", "change_id"),
    (&["git_diff"], "ref", "base"),
    (ON_ONE_FILE, "expected_hash", "expected_sha256"),
    (&["grep", "glob"], "base_dir", "path"),
    (&["grep"], "glob", "include"),
    (&["grep"], "query", "pattern"),
    (&["grep"], "output_mode", "output"),
    (&["grep"], "head_limit", "limit"),
    (COMMANDS, "workdir", "cwd"),
    (COMMANDS, "cmd", "command"),
    (COMMANDS, "working_dir", "cwd"),
    (COMMANDS, "timeout_seconds", "timeout"),
    (COMMANDS, "timeout_ms", "timeout"),
    (COMMANDS, "run_in_background", "background"),
    (&["web_fetch"], "timeout_seconds", "timeout"),
    (&["web_fetch"], "timeout_ms", "timeout"),
    (&["web_search"], "q", "query"),
    (&["web_search"], "provider", "engine"),
    (&["contacts_send"], "message_text", "message"),
    (&["memory_save"], "text", "content"),
    (&["memory_save"], "topic_key", "key"),
    (&["memory_search", "memory_browse"], "max_results", "limit"),
    (&["memory_get", "memory_timeline", "memory_pin", "memory_forget"], "fact_id", "id"),
    (&["skill_load", "skill_resource"], "skill_name", "name"),
    (&["execute"], "timeout_seconds", "timeout"),
    (&["execute"], "timeout_ms", "timeout"),
    (&["spawn", "acp_spawn"], "task", "prompt"),
    (&["spawn"], "subagent_type", "agent_type"),
    (&["spawn"], "run_in_background", "background"),
    (&["send_message", "task_status", "task_wait", "task_cancel"], "session_key", "task_id"),
    (&["send_message"], "text", "message"),
    (&["browser"], "ref", "ref_id"),
    (&["browser"], "key", "text"),
    (&["browser"], "value", "text"),
    (&["browser"], "query", "text"),
    (&["browser"], "path", "paths"),
    (&["browser"], "files", "paths"),
    (&["browser"], "timeout_ms", "timeout"),
    (&["desktop"], "bundle_id", "app"),
    (&["desktop"], "app_bundle_id", "app"),
    (&["desktop"], "start_ref", "ref"),
    (&["desktop"], "start_x", "x"),
    (&["desktop"], "start_y", "y"),
    (&["get_tool_schema"], "name", "tool_name"),
    (&["call_tool"], "tool_name", "name"),
];

/// A tool, another word for one of an argument's choices, and the choice.
const CHOICES: &[(&str, &str, &str)] = &[("grep", "files_with_matches", "files"), ("grep", "content", "matches")];

pub(crate) fn choice<'a>(tool: &str, sent: &'a str) -> &'a str {
    CHOICES.iter().find(|(of, other, _)| *of == tool && *other == sent).map_or(sent, |(.., choice)| choice)
}

/// Another name of a tool, and an argument that is true under it unless it is given.
const TRUE_BY_DEFAULT: &[(&str, &str)] = &[("sessions_spawn", "background")];

pub(crate) fn add_defaults(called_as: &str, args: &mut serde_json::Value) {
    for (_, argument) in TRUE_BY_DEFAULT.iter().filter(|(alias, _)| *alias == called_as) {
        args.as_object_mut().map(|args| args.entry(*argument).or_insert(true.into()));
    }
}

/// The other names of `tool`.
pub fn tool_aliases(tool: &str) -> &'static [&'static str] {
    TOOLS.iter().find(|(name, _)| *name == tool).map_or(&[], |(_, aliases)| aliases)
}

/// The other names of the arguments of `tool`, each with the argument that it means.
pub fn argument_aliases(tool: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    ARGUMENTS.iter().filter(move |(tools, ..)| tools.contains(&tool)).map(|&(_, alias, name)| (alias, name))
}

pub(crate) fn tool_named(alias: &str) -> Option<&'static str> {
    TOOLS.iter().find(|(_, aliases)| aliases.contains(&alias)).map(|(name, _)| *name)
}

/// What to divide a number by that came under this name. Times are in seconds.
pub(crate) fn divisor(sent_as: &str, argument: &str) -> Option<f64> {
    (sent_as.to_ascii_lowercase().ends_with("ms") && !argument.to_ascii_lowercase().ends_with("ms")).then_some(1000.0)
}
