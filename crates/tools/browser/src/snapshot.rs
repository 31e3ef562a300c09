//! `snapshot`: the outlines of a page's frames, put together, searched, and cut to size.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use tokio::time::Instant;
use toolrack_api::Result;
use toolrack_api::util::lock;

use crate::args::{Args, PreparedAction};
use crate::cdp::accessibility::GetFullAxTree;
use crate::cdp::dom::{DescribeNode, NodeHandle};
use crate::cdp::dom_debugger::{GetEventListeners, Listener};
use crate::cdp::dom_snapshot::CaptureSnapshot;
use crate::cdp::runtime::{Evaluate, ReleaseObject};
use crate::dom::{self, Dom};
use crate::element::Target;
use crate::line::Line;
use crate::outline::OutlineBuilder;
use crate::output::{ActionData, BrowserOutput};
use crate::page::Page;
use crate::refs::NodeKey;

const MAX_SNAPSHOT_BYTES: usize = 20_000;
const MAX_FRAMES: usize = 30;
/// A search also keeps this many lines after each match, since they often hold a row's buttons.
const LINES_AFTER_MATCH: usize = 2;
const HTTP_UNAUTHORIZED: u64 = 401;

/// A frame, or a part of one, to outline.
struct Subtree {
    session: String,
    /// By default, the session's own frame.
    frame_id: Option<String>,
    /// The node to start at. By default, the document.
    root: Option<i64>,
}

/// By session. One DOM snapshot covers all the frames of a session, so it is taken only once.
type DomCache = HashMap<String, Dom>;

impl Page<'_> {
    pub async fn snapshot(&self, call: &PreparedAction, deadline: Instant) -> Result<BrowserOutput> {
        let subtree = match &call.target {
            Some(target) => self.subtree_at(target, deadline).await?,
            None => self.whole_page(),
        };
        let mut lines = self.outline_with_frames(&subtree).await?;
        if call.target.is_none() {
            self.remember(Some(lines.clone()));
        }
        if let Some(text) = &call.args.text
            && !text.is_empty()
        {
            lines = search(lines, text);
        }

        let offset = call.args.offset.unwrap_or(0);
        let shown = self.render_what_fits(lines.get(offset..).unwrap_or_default());
        let end = offset.saturating_add(shown.len());
        let truncated = end < lines.len();
        let footer = if truncated {
            format!("\n[{} more lines; pass offset={end}, text to search, or a ref_id to scope]", lines.len() - end)
        } else if shown.is_empty() {
            self.why_empty(&call.args).to_owned()
        } else {
            String::new()
        };

        let page = self.info().await;
        let snapshot = shown.join("\n");
        let text = format!("{}\n{snapshot}{footer}", page.heading());
        let next_offset = truncated.then_some(end);
        Ok(BrowserOutput::new(text, ActionData::Snapshot { page, snapshot, truncated, next_offset }))
    }

    fn why_empty(&self, args: &Args) -> &'static str {
        if args.offset.unwrap_or(0) > 0 || args.text.is_some() {
            "[no line has that text or offset]"
        } else if self.read_tab(|tab| tab.status) == Some(HTTP_UNAUTHORIZED) {
            "[it wants HTTP authentication, which navigate gives with auth_profile]"
        } else {
            "[nothing is there; if the page is still rendering, use wait]"
        }
    }

    /// Refs are given out here, so that lines which are not shown use up none.
    fn render_what_fits(&self, lines: &[Line]) -> Vec<String> {
        let mut refs = lock(&self.browser.refs);
        let mut rendered = Vec::new();
        let mut bytes = 0;
        for line in lines {
            let text = line.render(&mut refs);
            bytes += text.len() + "\n".len();
            if bytes > MAX_SNAPSHOT_BYTES {
                break;
            }
            rendered.push(text);
        }
        rendered
    }

    pub async fn whole_outline(&self) -> Result<Vec<Line>> {
        self.outline_with_frames(&self.whole_page()).await
    }

    fn whole_page(&self) -> Subtree {
        Subtree { session: self.session.clone(), frame_id: None, root: None }
    }

    async fn subtree_at(&self, target: &Target, deadline: Instant) -> Result<Subtree> {
        let element = self.wait_for_element(target, deadline).await?;
        let describe = DescribeNode { node: NodeHandle::ObjectId(&element.object_id) };
        let described = self.call_in(&element.session, describe).await?;

        match described.node.backend_node_id {
            Some(root) => Ok(Subtree { session: element.session, frame_id: None, root: Some(root) }),
            None => Ok(self.whole_page()),
        }
    }

    async fn subtree_in_iframe(&self, iframe: &NodeKey) -> Subtree {
        let describe = DescribeNode { node: NodeHandle::BackendNodeId(Some(iframe.backend_node_id)) };
        let frame_id = self.call_in(&iframe.session, describe).await.unwrap_or_default().node.frame_id;

        // A frame in another process has a session of its own.
        let state = self.devtools().state();
        let session = match state.frames.iter().find(|(_, frame)| frame.target_id == frame_id) {
            Some((own_session, _)) => own_session.clone(),
            None => iframe.session.clone(),
        };
        Subtree { session, frame_id: Some(frame_id), root: None }
    }

    /// The lines of `subtree`, with those of each frame below the line of its `<iframe>`.
    async fn outline_with_frames(&self, subtree: &Subtree) -> Result<Vec<Line>> {
        let mut cache = DomCache::new();
        let mut lines = self.outline(subtree, &mut cache).await?;

        let mut next = 0;
        let mut frames_added = 0;
        while frames_added < MAX_FRAMES
            && let Some(line) = lines.get(next)
        {
            next += 1;
            let Some(iframe) = line.iframe() else { continue };

            let frame = self.subtree_in_iframe(iframe).await;
            let mut inner_lines = self.outline(&frame, &mut cache).await.unwrap_or_default();
            for inner in &mut inner_lines {
                inner.depth += line.depth + 1;
            }
            // They are looked at next, so frames within frames are found too.
            lines.splice(next..next, inner_lines);
            frames_added += 1;
        }
        Ok(lines)
    }

    /// The lines of one frame.
    async fn outline(&self, subtree: &Subtree, cache: &mut DomCache) -> Result<Vec<Line>> {
        let session = subtree.session.as_str();
        let document = self.document_number(session).unwrap_or(0);

        let get_tree = self.call_in(session, GetFullAxTree { frame_id: subtree.frame_id.as_deref() });
        let (tree, dom) = match cache.entry(session.to_owned()) {
            Entry::Occupied(known) => (get_tree.await?, known.into_mut()),
            Entry::Vacant(vacant) => {
                let (tree, dom) = tokio::join!(get_tree, self.read_dom(session));
                (tree?, vacant.insert(dom))
            }
        };
        Ok(OutlineBuilder::new(&tree, dom, session, document).build(subtree.root))
    }

    /// If that fails, a snapshot only lacks the elements that have no role.
    pub async fn read_dom(&self, session: &str) -> Dom {
        let capture = self.call_in(session, CaptureSnapshot { computed_styles: dom::STYLES });
        let (listeners, snapshot) = tokio::join!(self.listeners(session), capture);
        Dom::new(&snapshot.unwrap_or_default(), &listeners.unwrap_or_default())
    }

    async fn listeners(&self, session: &str) -> Result<Vec<Listener>> {
        // For an object in a group, the browser would describe each listener's function too.
        let document = self.call_in(session, Evaluate { expression: "document", ..Evaluate::default() }).await?;
        let object_id = &document.result.object_id.unwrap_or_default();
        let answer = self.call_in(session, GetEventListeners { object_id, depth: -1, pierce: true }).await;
        self.devtools().notify(session, ReleaseObject { object_id });
        Ok(answer?.listeners)
    }
}

/// The lines that mention `text`, whatever its case, and a few after each.
fn search(lines: Vec<Line>, text: &str) -> Vec<Line> {
    let wanted = text.to_lowercase();
    let mut found = Vec::new();
    let mut still_to_keep = 0;
    for line in lines {
        if line.mentions(&wanted) {
            found.push(line);
            still_to_keep = LINES_AFTER_MATCH;
        } else if still_to_keep > 0 {
            found.push(line);
            still_to_keep -= 1;
        }
    }
    found
}
