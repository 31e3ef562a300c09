//! Drawing the refs of a page's controls on it, for a screenshot.

use std::collections::BTreeMap;

use serde_json::json;
use toolrack_api::Result;
use toolrack_api::util::lock;

use crate::dom::{Bounds, Dom};
use crate::line::Line;
use crate::outline::is_region_role;
use crate::page::Page;
use crate::refs::NodeKey;
use crate::script::Handle;

const MAX_MARKS_IN_FRAME: usize = 500;

struct Control<'a> {
    node: &'a NodeKey,
    bounds: Bounds,
}

impl Page<'_> {
    /// Each frame gets a layer of its own, which scrolls and is clipped with it. Returns those layers.
    pub async fn draw_marks(&self) -> Result<Vec<Handle>> {
        let lines = self.whole_outline().await?;

        let mut layers = Vec::new();
        for session in self.sessions() {
            let dom = self.read_dom(&session).await;
            for (document, mut controls) in controls_by_document(&lines, &dom, &session) {
                // On a long page, those near the window count.
                let scrolled = dom.scrolled_down(document);
                controls.sort_by_key(|control| (control.bounds.y - scrolled).abs() as u64);
                controls.truncate(MAX_MARKS_IN_FRAME);
                layers.extend(self.draw_layer(&controls).await);
            }
        }
        Ok(layers)
    }

    /// `controls` are in one frame. `None` if that has gone meanwhile.
    async fn draw_layer(&self, controls: &[Control<'_>]) -> Option<Handle> {
        let mut marks = Vec::new();
        for Control { node, bounds } in controls {
            let label = format!("e{}", lock(&self.browser.refs).number_for(node));
            let Bounds { x, y, width, height } = bounds;
            marks.push(json!({ "label": label, "x": x, "y": y, "width": width, "height": height }));
        }
        let in_frame = self.find_node(controls.first()?.node).await?;
        self.object_from_helper_on(&in_frame, "drawMarks", json!([marks])).await.ok()
    }

    pub async fn remove_marks(&self, layers: &[Handle]) {
        for layer in layers {
            // It fails if the frame has gone, and then so have its marks.
            let _ = self.call_helper_on(layer, "removeMarks", json!([])).await;
        }
    }
}

/// The controls that are shown in the frames of one session.
fn controls_by_document<'a>(lines: &'a [Line], dom: &Dom, session: &str) -> BTreeMap<usize, Vec<Control<'a>>> {
    let mut controls: BTreeMap<usize, Vec<Control>> = BTreeMap::new();
    for line in lines {
        if let Some(node) = &line.node
            && node.session == session
            && !is_region_role(&line.role)
            && let Some(element) = dom.node(node.backend_node_id)
            && let Some(bounds) = element.bounds
        {
            controls.entry(element.document).or_default().push(Control { node, bounds });
        }
    }
    controls
}
