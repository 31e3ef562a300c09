//! Narrowing down the entries that a project sees.

use toolrack_store::values;

use super::transaction::Columns;
use super::{Reader, StoreResult};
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
}

impl Reader<'_> {
    /// Runs the query that has the filter's condition between `start` and `end`.
    pub(super) fn query_filtered<T>(
        &self,
        start: &str,
        filter: &Filter,
        end: &str,
        read: impl Fn(&dyn Columns) -> StoreResult<T>,
    ) -> StoreResult<Vec<T>> {
        let (wanted_tags, own_tags) = (self.transaction.elements_of("?8"), self.transaction.elements_of("tags"));
        let sql = format!(
            "{start} project IN (?1, ?2)
             AND forgotten = ?3
             AND (?4 IS NULL OR is_transcript = ?4)
             AND (?5 IS NULL OR entries.type = ?5)
             AND (?6 IS NULL OR thread = ?6)
             AND (?7 IS NULL OR pinned = ?7)
             AND (?8 = '[]' OR tags != '[]' AND NOT EXISTS (
                 SELECT value FROM {wanted_tags} EXCEPT SELECT value FROM {own_tags}))
             {end}"
        );

        let tags = tags_as_json(&filter.tags);
        // NULL equals no project.
        let values = values![
            filter.includes_project().then_some(filter.project.as_str()),
            filter.includes_personal().then_some(self.personal),
            filter.forgotten,
            filter.kind.map(|kind| kind == Kind::Transcript),
            filter.category.as_deref(),
            filter.thread.as_deref(),
            filter.pinned,
            &tags,
        ];
        self.transaction.query(&sql, values, read)
    }
}

/// Tags as the `tags` column holds them.
pub(super) fn tags_as_json(tags: &[String]) -> String {
    serde_json::json!(tags).to_string()
}
