//! Narrowing down the entries that a project sees.

use rusqlite::Params;

use super::PERSONAL;
use crate::entry::{Kind, Scope};
use crate::scope::sees_personal;

/// Which of the entries that a project sees are wanted. What is `None` does not matter.
#[derive(Debug, Clone, Default)]
pub(crate) struct Filter {
    pub project: String,
    pub scope: Option<Scope>,
    pub kind: Option<Kind>,
    pub category: Option<String>,
    /// An entry must have them all.
    pub tags: Vec<String>,
    pub thread: Option<String>,
    pub pinned: Option<bool>,
    /// The forgotten ones in place of the others.
    pub forgotten: bool,
}

/// A filter in SQL. It takes [`Filter::parameters`].
pub(super) const FILTER_CONDITION: &str = "project IN (?1, ?2)
    AND forgotten = ?3
    AND (?4 IS NULL OR is_transcript = ?4)
    AND (?5 IS NULL OR entries.type = ?5)
    AND (?6 IS NULL OR thread = ?6)
    AND (?7 IS NULL OR pinned = ?7)
    AND (?8 = '[]' OR tags != '[]' AND NOT EXISTS (
        SELECT value FROM json_each(?8) EXCEPT SELECT value FROM json_each(tags)))";

impl Filter {
    /// All that `project` sees and has not forgotten.
    pub fn all_in(project: &str) -> Self {
        Self { project: project.into(), ..Self::default() }
    }

    /// Whether the project's own entries can pass.
    pub fn includes_project(&self) -> bool {
        self.scope != Some(Scope::Personal)
    }

    /// Whether personal entries can pass.
    pub fn includes_personal(&self) -> bool {
        self.scope != Some(Scope::Project) && sees_personal(&self.project)
    }

    /// The values of `?1` to `?8` in [`FILTER_CONDITION`].
    pub(super) fn parameters(&self) -> impl Params + '_ {
        // NULL equals no project.
        let own_project = self.includes_project().then_some(self.project.as_str());
        let personal_project = self.includes_personal().then_some(PERSONAL);
        let is_transcript = self.kind.map(|kind| kind == Kind::Transcript);
        let tags = tags_as_json(&self.tags);
        (own_project, personal_project, self.forgotten, is_transcript, &self.category, &self.thread, self.pinned, tags)
    }
}

/// Tags as the `tags` column holds them.
pub(super) fn tags_as_json(tags: &[String]) -> String {
    serde_json::json!(tags).to_string()
}
