//! The accessibility tree as text: a line for each control, heading and run of text.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};
use toolrack_api::util::lock;
use toolrack_api::{Output, Result, clip};

use crate::clickable::DomSnapshot;
use crate::element::Node;
use crate::page::Page;

const CONTROLS: &str = "button link textbox searchbox checkbox radio switch combobox listbox option slider spinbutton tab \
    menuitem menuitemcheckbox menuitemradio treeitem DisclosureTriangle Date DateTime InputTime ColorWell Video Audio";
/// These say where things are, and get a ref by which a snapshot can be scoped.
const REGIONS: &str = "banner navigation main complementary contentinfo form search dialog alertdialog alert region table \
    grid menu menubar tablist tabpanel tree radiogroup group";
/// These do not end a line of text.
const INLINE: &str = "none strong emphasis code mark time superscript subscript insertion deletion Abbr";
const MAX_FRAMES: usize = 30;
const MAX_DEPTH: usize = 300;
const MAX_OPTIONS: usize = 30;
const MAX_TEXT_BYTES: usize = 2000;

fn is_among(roles: &str, role: &str) -> bool {
    roles.split_ascii_whitespace().any(|known| known == role)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Held {
    value: Value,
}

#[derive(Deserialize)]
struct Property {
    name: String,
    value: Held,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct AxNode {
    node_id: String,
    ignored: bool,
    role: Held,
    name: Held,
    value: Held,
    properties: Vec<Property>,
    child_ids: Vec<String>,
    #[serde(rename = "backendDOMNodeId")]
    dom_id: i64,
}

#[derive(Deserialize)]
struct Tree {
    nodes: Vec<AxNode>,
}

impl AxNode {
    fn role(&self) -> &str {
        if self.ignored { "none" } else { self.role.value.as_str().unwrap_or("none") }
    }

    fn name(&self) -> &str {
        self.name.value.as_str().unwrap_or_default()
    }

    fn property(&self, name: &str) -> &Value {
        self.properties
            .iter()
            .find(|property| property.name == name)
            .map_or(&Value::Null, |property| &property.value.value)
    }

    /// Its value and the states that are not the usual ones.
    fn details(&self) -> String {
        let value = Some(self.value.value.text()).filter(|text| !self.value.value.is_null() && !text.is_empty());
        let is_on = |name: &&str| matches!(&*self.property(name).text(), "true" | "mixed");
        let states =
            ["checked", "pressed", "selected", "expanded", "disabled", "required", "invalid"].into_iter().filter(is_on);
        value
            .map(|text| format!(" = {:?}", clip(&text, 500)))
            .into_iter()
            .chain(states.map(|state| format!(" {state}")))
            .collect()
    }
}

#[derive(Default)]
pub(crate) struct Line {
    depth: usize,
    /// Empty for text.
    role: String,
    name: String,
    details: String,
    node: Option<Node>,
}

struct Outline<'a> {
    nodes: HashMap<&'a str, &'a AxNode>,
    owners: &'a HashMap<i64, i64>,
    frame: &'a Node,
    lines: Vec<Line>,
    /// The last line is text that more may join.
    is_open: bool,
}

impl<'a> Outline<'a> {
    fn children(&self, node: &'a AxNode) -> Vec<&'a AxNode> {
        node.child_ids.iter().filter_map(|id| self.nodes.get(&**id).copied()).collect()
    }

    fn descendants(&self, node: &'a AxNode) -> Vec<&'a AxNode> {
        let (mut found, mut pending) = (Vec::new(), self.children(node));
        pending.reverse();
        while let Some(next) = pending.pop().filter(|_| found.len() < self.nodes.len()) {
            pending.extend(self.children(next).into_iter().rev());
            found.push(next);
        }
        found
    }

    fn push(&mut self, depth: usize, role: &str, name: &str, details: String, id: Option<i64>) {
        self.lines.push(Line {
            depth,
            role: role.into(),
            name: name.into(),
            details,
            node: id.map(|id| Node { id, ..self.frame.clone() }),
        });
        self.is_open = false;
    }

    fn add_text(&mut self, depth: usize, text: &str, owner: Option<i64>) {
        match self.lines.last_mut().filter(|last| last.node.as_ref().map(|node| node.id) == owner) {
            Some(last) if self.is_open => last.name.push_str(text),
            Some(last) if owner.is_some() => last.name.extend([" ", text]),
            _ if text.trim().is_empty() => return,
            _ => self.push(depth, if owner.is_some() { "clickable" } else { "" }, text, String::new(), owner),
        }
        self.is_open = true;
    }

    fn add_control(&mut self, node: &'a AxNode, depth: usize) {
        // Its label has just been given as text.
        self.lines.pop_if(|last| matches!(&*last.role, "" | "clickable") && last.name.trim() == node.name().trim());
        let role = if is_among(CONTROLS, node.role()) { node.role() } else { "textbox" };
        self.push(depth, role, node.name(), node.details(), Some(node.dom_id));
        let inner = self.descendants(node);
        if inner.iter().any(|inner| inner.role() == "MenuListPopup") {
            let options: Vec<_> = inner
                .iter()
                .filter(|inner| inner.role().ends_with("ption"))
                .map(|option| clip(option.name().trim(), 80))
                .collect();
            let more = options
                .len()
                .checked_sub(MAX_OPTIONS + 1)
                .map(|more| format!(" and {} more", more + 1))
                .unwrap_or_default();
            self.add_text(
                depth + 1,
                &format!("options: {}{more}", options[..options.len().min(MAX_OPTIONS)].join(" | ")),
                None,
            );
        } else if !matches!(role, "Date" | "DateTime" | "InputTime") {
            for control in inner.into_iter().filter(|inner| is_among(CONTROLS, inner.role())) {
                self.push(depth + 1, control.role(), control.name(), control.details(), Some(control.dom_id));
            }
        }
    }

    fn add(&mut self, node: &'a AxNode, depth: usize, nesting: usize) {
        let (role, owner) = (node.role(), self.owners.get(&node.dom_id).copied());
        let is_editor = !node.ignored
            && node.property("editable").is_string()
            && *node.property("focusable") == true
            && nesting > 0;
        let has_only_text =
            |outline: &Self| outline.descendants(node).iter().all(|inner| !is_among(CONTROLS, inner.role()));
        match role {
            _ if is_editor || is_among(CONTROLS, role) => return self.add_control(node, depth),
            "StaticText" => return self.add_text(depth, node.name(), owner),
            "Iframe" | "IframePresentational" => {
                return self.push(depth, "iframe", node.name(), String::new(), Some(node.dom_id));
            }
            "image" if owner.is_some() => {
                return self.add_text(
                    depth,
                    Some(node.name()).filter(|name| !name.is_empty()).unwrap_or("image"),
                    owner,
                );
            }
            "image" if !node.name().is_empty() => return self.push(depth, role, node.name(), String::new(), None),
            "heading" if owner.is_none() && has_only_text(self) => {
                return self.push(depth, role, node.name(), String::new(), None);
            }
            "ListMarker" | "InlineTextBox" => return,
            _ => {}
        }
        let (is_region, is_cell) = (
            is_among(REGIONS, role) && (role != "group" || !node.name().is_empty()),
            role.ends_with("ell") || role.ends_with("header"),
        );
        match () {
            () if is_region => self.push(depth, role, node.name(), String::new(), Some(node.dom_id)),
            () if is_cell && self.is_open => {
                self.add_text(depth, " | ", self.lines.last().and_then(|last| Some(last.node.as_ref()?.id)))
            }
            () => self.is_open &= is_among(INLINE, role),
        }
        // A power would join the number before it, and an old price would pass for the new one.
        let (opening, closing) = match role {
            "superscript" => ("^", ""),
            "deletion" => ("~~", "~~"),
            _ => ("", ""),
        };
        let before = self.lines.len();
        [opening].iter().filter(|mark| !mark.is_empty()).for_each(|mark| self.add_text(depth, mark, owner));
        for child in self.children(node).into_iter().filter(|_| nesting < MAX_DEPTH) {
            self.add(child, depth + usize::from(is_region), nesting + 1);
        }
        [closing].iter().filter(|mark| !mark.is_empty()).for_each(|mark| self.add_text(depth, mark, owner));
        if before == self.lines.len() && owner == Some(node.dom_id) && !node.ignored {
            self.push(depth, "clickable", node.name(), String::new(), owner);
        }
        self.is_open &= is_cell || is_among(INLINE, role);
    }
}

impl Page<'_> {
    /// The lines of one frame, or of the part of it below `root`.
    async fn frame_lines(
        &self,
        session: &str,
        frame_id: Option<&str>,
        root: Option<i64>,
        owners: &mut HashMap<String, HashMap<i64, i64>>,
    ) -> Result<Vec<Line>> {
        let document = self.browser.devtools.state.borrow().frames.get(session).map_or(0, |frame| frame.document);
        let dom = async {
            match owners.contains_key(session) {
                true => DomSnapshot::default(),
                false => self
                    .ask(session, "DOMSnapshot.captureSnapshot", json!({ "computedStyles": ["cursor"] }))
                    .await
                    .unwrap_or_default(),
            }
        };
        let params = frame_id.map_or(json!({}), |id| json!({ "frameId": id }));
        let (tree, dom) = tokio::join!(self.ask::<Tree>(session, "Accessibility.getFullAXTree", params), dom);
        let (Tree { nodes }, frame) = (tree?, Node { session: session.into(), document, id: 0 });
        let owners = owners.entry(session.into()).or_insert_with(|| dom.owners());
        let mut outline = Outline {
            nodes: nodes.iter().map(|node| (&*node.node_id, node)).collect(),
            owners,
            frame: &frame,
            lines: Vec::new(),
            is_open: false,
        };
        nodes
            .iter()
            .find(|node| root.is_none_or(|root| node.dom_id == root))
            .into_iter()
            .for_each(|top| outline.add(top, 0, 0));
        Ok(outline.lines)
    }

    /// The lines of the page, or of the part of it at `root`, with those of its frames in their places.
    pub async fn outline(&self, root: Option<(String, i64)>) -> Result<Vec<Line>> {
        let (mut owners, (session, root)) = (HashMap::new(), root.unzip());
        let (mut lines, mut from) =
            (self.frame_lines(session.as_ref().unwrap_or(&self.session), None, root, &mut owners).await?, 0);
        for _ in 0..MAX_FRAMES {
            let Some((at, Node { session, id, .. })) = lines
                .iter()
                .enumerate()
                .skip(from)
                .find_map(|(at, line)| Some((at, line.node.clone().filter(|_| line.role == "iframe")?)))
            else {
                break;
            };
            let about: Value =
                self.ask(&session, "DOM.describeNode", json!({ "backendNodeId": id })).await.unwrap_or_default();
            let frame_id = about["node"]["frameId"].as_str().unwrap_or_default();
            let own = self
                .browser
                .devtools
                .state
                .borrow()
                .frames
                .iter()
                .find(|(_, frame)| frame.target == frame_id)
                .map(|(own, _)| own.clone());
            let (inner, depth) = (
                self.frame_lines(own.as_ref().unwrap_or(&session), Some(frame_id), None, &mut owners)
                    .await
                    .unwrap_or_default(),
                lines[at].depth,
            );
            from = at + 1;
            lines.splice(from..from, inner.into_iter().map(|line| Line { depth: line.depth + depth + 1, ..line }));
        }
        Ok(lines)
    }

    /// Only the lines that are shown get refs.
    pub fn spell(&self, line: &Line) -> String {
        let name = line.name.split_whitespace().collect::<Vec<_>>().join(" ");
        let (indent, number) = (
            " ".repeat(line.depth),
            line.node.clone().map(|node| format!(" [e{}]", lock(&self.browser.refs).of(node))),
        );
        match (&*line.role, &*name) {
            // A page's text must not pass for a control.
            ("", _) => format!("{indent}{}", clip(&name, MAX_TEXT_BYTES).replace("[e", "[ e")),
            (role, "") => format!("{indent}{role}{}{}", line.details, number.unwrap_or_default()),
            (role, _) => format!(
                "{indent}{role} \"{}\"{}{}",
                clip(&name, 300).replace('"', "'"),
                line.details,
                number.unwrap_or_default()
            ),
        }
    }
}

impl Line {
    pub fn mentions(&self, lower_case: &str) -> bool {
        format!("{} {}{}", self.role, self.name, self.details).to_lowercase().contains(lower_case)
    }
}
