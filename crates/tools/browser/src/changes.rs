//! What an action has changed: the difference between the page's outline as it was last seen, and as it is now.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use similar::{Algorithm, capture_diff_slices_deadline};
use tokio::time::timeout;
use toolrack_api::clip;
use toolrack_api::util::lock;

use crate::line::Line;
use crate::page::Page;
use crate::refs::Refs;

/// A page whose outline takes longer is not followed, since each action would be slow.
const OUTLINE_TIMEOUT: Duration = Duration::from_secs(3);
const COMPARING_TIME: Duration = Duration::from_millis(200);
const MAX_SHOWN_BYTES: usize = 1500;
const MAX_LINE_BYTES: usize = 400;
const MAX_GONE_LINES: usize = 2;
const MAX_GONE_BYTES: usize = 60;
const TOO_LARGE: &str = "[the page is too large to show its changes; take a snapshot with text or ref_id]";

#[derive(Clone)]
pub(crate) struct Seen {
    document: Option<u64>,
    /// `None` if the page is too large.
    lines: Option<Arc<Vec<Line>>>,
}

impl Page<'_> {
    /// Later changes are told from this outline of the whole page.
    pub fn remember(&self, lines: Option<Vec<Line>>) {
        let seen = Seen { document: self.document_number(&self.session), lines: lines.map(Arc::new) };
        self.update_tab(|tab| tab.seen = Some(seen));
    }

    /// `None` if nothing has been seen of this document.
    fn seen(&self) -> Option<Seen> {
        let document = self.document_number(&self.session);
        self.read_tab(|tab| tab.seen.clone()).filter(|seen| seen.document == document)
    }

    pub async fn look_unless_seen(&self) {
        if self.seen().is_none() {
            self.look().await;
        }
    }

    /// `None` if the page cannot answer, as when it shows a dialog.
    async fn look(&self) -> Option<Seen> {
        match timeout(OUTLINE_TIMEOUT, self.whole_outline()).await {
            Ok(lines) => self.remember(Some(lines.ok()?)),
            Err(_) => self.remember(None),
        }
        self.seen()
    }

    /// The lines for a result. A field that holds just one of `entered_texts` is no news.
    pub async fn take_changes(&self, entered_texts: &[String]) -> Option<Vec<String>> {
        let before = self.seen();
        if before.as_ref().is_some_and(|seen| seen.lines.is_none()) {
            return Some(vec![TOO_LARGE.into()]);
        }
        let Some(now) = self.look().await?.lines else { return Some(vec![TOO_LARGE.into()]) };
        let before = before.and_then(|seen| seen.lines).unwrap_or_default();
        Some(describe_changes(&before, &now, entered_texts, &mut lock(&self.browser.refs)))
    }
}

fn describe_changes(before: &[Line], now: &[Line], entered_texts: &[String], refs: &mut Refs) -> Vec<String> {
    let mut gone: Vec<&Line> = Vec::new();
    let mut new_places = Vec::new();
    for step in capture_diff_slices_deadline(Algorithm::Myers, before, now, Some(Instant::now() + COMPARING_TIME)) {
        if !matches!(step, similar::DiffOp::Equal { .. }) {
            gone.extend(&before[step.old_range()]);
            new_places.extend(step.new_range());
        }
    }
    let mut gone_by_node: HashMap<_, &Line> = HashMap::new();
    for line in &gone {
        if let Some(node) = &line.node {
            gone_by_node.insert(node, line);
        }
    }

    let mut shown = Vec::new();
    let mut bytes = 0;
    let mut left_out = 0;
    for place in new_places {
        let line = &now[place];
        let earlier = line.node.as_ref().and_then(|node| gone_by_node.remove(node));
        if earlier.is_some_and(|earlier| earlier != line && is_as_entered(earlier, line, entered_texts)) {
            continue;
        }
        if bytes > MAX_SHOWN_BYTES {
            left_out += 1;
            continue;
        }

        let text = clip_line(line, refs);
        let text = match (earlier, place.checked_sub(1)) {
            (None, _) => format!("+ {text}"),
            (Some(earlier), _) if earlier != line => format!("~ {text}"),
            (Some(_), Some(above)) => format!("~ {text} is now after {}", short_name(&now[above])),
            (Some(_), None) => format!("~ {text} is now first"),
        };
        bytes += text.len();
        shown.push(text);
    }
    if left_out > 0 {
        shown.push(format!("[{left_out} more lines; snapshot shows them]"));
    }

    // The others are still there, changed or moved.
    gone.retain(|line| line.node.as_ref().is_none_or(|node| gone_by_node.contains_key(node)));
    if !gone.is_empty() {
        let names: Vec<String> = gone.iter().take(MAX_GONE_LINES).map(|line| short_name(line)).collect();
        let more = gone.len() - names.len();
        let more = if more > 0 { format!(" and {more} more") } else { String::new() };
        shown.push(format!("- {}{more}", names.join(", ")));
    }
    shown
}

fn is_as_entered(earlier: &Line, line: &Line, entered_texts: &[String]) -> bool {
    let has_new_state = line.states.iter().any(|state| !earlier.states.contains(state));
    let is_hidden_text = |text: &String| line.value == "•".repeat(text.chars().count());
    earlier.name == line.name
        && !has_new_state
        && entered_texts.iter().any(|text| *text == line.value || is_hidden_text(text))
}

/// A long text is cut, but no control loses its ref.
fn clip_line(line: &Line, refs: &mut Refs) -> String {
    let text = line.render(refs);
    if line.node.is_some() { text.trim_start().into() } else { clip(text.trim_start(), MAX_LINE_BYTES).into_owned() }
}

fn short_name(line: &Line) -> String {
    let name = clip(&line.shown_name(), MAX_GONE_BYTES).replace('"', "'");
    if name.is_empty() { line.role.clone() } else { format!("{} \"{name}\"", line.role).trim_start().into() }
}
