//! Installed applications, as their `.desktop` files describe them.

use std::path::PathBuf;

use toolrack_api::Context;

/// The program and arguments of the application with this id, name or program.
#[allow(clippy::disallowed_methods, reason = "these are the system's own files, and only a command line is taken")]
pub(crate) fn command_of(app: &str, cx: &Context) -> Option<Vec<String>> {
    let shared = std::env::var("XDG_DATA_DIRS").unwrap_or("/usr/local/share:/usr/share".into());
    let own = cx.scope().roots().folders.user_home.as_ref().map(|home| home.join(".local/share"));
    // An entry in a root could be a model's own.
    let folders = own
        .into_iter()
        .chain(shared.split(':').map(PathBuf::from))
        .filter(|folder| cx.scope().root_of(folder).is_none());
    folders.flat_map(|folder| folder.join("applications").read_dir()).flatten().flatten().find_map(|file| {
        let (text, id) =
            (std::fs::read_to_string(file.path()).ok()?, file.path().file_stem()?.to_string_lossy().into_owned());
        let field = |key: &str| text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='));
        // Quotes keep a word together, and `%f` and its kin stand for files that there are none of.
        let parts = field("Exec")?.split('"').enumerate();
        let words =
            parts.flat_map(|(at, part)| if at % 2 == 1 { vec![part] } else { part.split_whitespace().collect() });
        let words: Vec<String> = words.filter(|word| !word.starts_with('%')).map(Into::into).collect();
        let is_meant = [&*id, field("Name")?, words.first()?.rsplit('/').next()?]
            .iter()
            .any(|name| name.eq_ignore_ascii_case(app));
        is_meant.then_some(words)
    })
}
