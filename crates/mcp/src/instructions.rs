//! What the server tells a model about itself. Some clients show nothing else until a tool is asked for.

use toolrack_api::{Session, View};

/// What a model would not guess from a tool's name. Each is said only if the session can use that tool.
const HABITS: [(&str, &str); 5] = [
    ("code", "code gives a file's outline, a folder's map, and definitions, references and renames."),
    (
        "read",
        "read also takes pictures, PDF, office files, mail, archives and notebooks, and with symbol one function.",
    ),
    ("bash", "Commands run in a sandbox. When that stops one, its result says which call would work."),
    ("undo", "undo takes back any change to files, also one that a command made."),
    ("memory_search", "memory_search finds what earlier sessions saved about this project."),
];

pub(crate) fn of(session: &Session) -> String {
    let listed = session.tools();
    let is_listed = |name: &str| listed.iter().any(|tool| tool.name() == name);

    let mut usable = session.usable_built_in_tools();

    let mut lines = vec![session.with_view(describe_workspace)];
    for (tool, habit) in HABITS {
        if usable.iter().any(|usable| usable.name() == tool) {
            lines.push(habit.into());
        }
    }
    if is_listed("list_tools") {
        usable.retain(|tool| !is_listed(tool.name()));
        let names: Vec<&str> = usable.iter().map(|tool| tool.name()).collect();
        lines.push(format!(
            "More tools are not listed. Find them with list_tools, and run them with call_tool: {}.",
            names.join(", ")
        ));
    }
    lines.join("\n")
}

fn describe_workspace(view: View) -> String {
    let roots = view.scope().roots();
    let Some(workspace) = &roots.workspace else {
        return format!("There is no workspace. Relative paths are in {}.", roots.base().display());
    };
    let mut text = format!("The workspace is {}, and relative paths are in it.", workspace.display());
    if workspace.join("AGENTS.md").is_file() {
        text += " Read its AGENTS.md before you change anything.";
    }
    text
}
