//! Turns one frame's accessibility tree into lines: one for each control, heading and run of text.

mod tables;
mod text;

use std::collections::{HashMap, HashSet};

use toolrack_api::clip;

use self::tables::Table;
use self::text::{Place, Trail, closing_mark, letters_of, opening_mark};
use crate::cdp::accessibility::{AxNode, AxTree};
use crate::clickable;
use crate::dom::Dom;
use crate::line::{CLICKABLE_ROLE, IFRAME_ROLE, Line, TEXT_ROLE};
use crate::naming::guess_name;
use crate::refs::NodeKey;

pub(crate) const CONTROL_ROLES: &[&str] = &[
    "button",
    "link",
    "textbox",
    "searchbox",
    "checkbox",
    "radio",
    "switch",
    "combobox",
    "listbox",
    "option",
    "slider",
    "spinbutton",
    "tab",
    "menuitem",
    "menuitemcheckbox",
    "menuitemradio",
    "treeitem",
    "DisclosureTriangle",
    "Date",
    "DateTime",
    "InputTime",
    "ColorWell",
    "Video",
    "Audio",
];
/// These say where things are, and get a ref by which a snapshot can be scoped.
const REGION_ROLES: &[&str] = &[
    "banner",
    "navigation",
    "main",
    "complementary",
    "contentinfo",
    "form",
    "search",
    "dialog",
    "alertdialog",
    "alert",
    "region",
    "table",
    "grid",
    "menu",
    "menubar",
    "tablist",
    "tabpanel",
    "tree",
    "radiogroup",
    "group",
];
/// These do not end a line of text.
const INLINE_ROLES: &[&str] = &[
    "none",
    "strong",
    "emphasis",
    "code",
    "mark",
    "time",
    "superscript",
    "subscript",
    "insertion",
    "deletion",
    "Abbr",
];
/// These show text of their own, and not a value.
const LABELLED_ROLES: &[&str] = &["button", "link", "listbox", "option", "tab", "menuitem", "treeitem"];
/// The states that are shown when they are on.
const STATES: &[&str] = &["checked", "pressed", "selected", "expanded", "disabled", "readonly", "required", "invalid"];

const PRIVATE_LETTERS: std::ops::RangeInclusive<char> = '\u{e000}'..='\u{f8ff}';

const MAX_NESTING: usize = 300;
const MAX_OPTIONS: usize = 30;
const MAX_OPTION_BYTES: usize = 80;
const MAX_INNER_TEXT_BYTES: usize = 300;

pub(crate) struct OutlineBuilder<'a> {
    tree: &'a AxTree,
    nodes_by_id: HashMap<&'a str, &'a AxNode>,
    dom: &'a Dom,
    /// The clickable elements without text that have no line yet, as indexes into the DOM. The next one is last.
    waiting_icons: Vec<usize>,
    /// The backend node ids of those that have one.
    shown_icons: HashSet<i64>,
    session: &'a str,
    document: u64,
    lines: Vec<Line>,
    /// The last line is text, and more text would continue it.
    is_in_text_run: bool,
    trail: Trail,
    /// The innermost one.
    table: Table,
    /// Blocks in such a cell stay on the line of its row.
    is_in_cell_of_data: bool,
}

impl<'a> OutlineBuilder<'a> {
    /// `session` and `document` say where the tree is from, for the refs.
    pub fn new(tree: &'a AxTree, dom: &'a Dom, session: &'a str, document: u64) -> Self {
        let nodes_by_id = tree.nodes.iter().map(|node| (node.node_id.as_str(), node)).collect();
        Self {
            tree,
            nodes_by_id,
            dom,
            waiting_icons: Vec::new(),
            shown_icons: HashSet::new(),
            session,
            document,
            lines: Vec::new(),
            is_in_text_run: false,
            trail: Trail::default(),
            table: Table::default(),
            is_in_cell_of_data: false,
        }
    }

    /// The lines of the whole tree, or of the part at the DOM node `root`.
    pub fn build(mut self, root: Option<i64>) -> Vec<Line> {
        let top = match root {
            Some(root) => self.tree.nodes.iter().find(|node| node.backend_node_id == root),
            None => self.tree.nodes.first(),
        };
        if let Some(top) = top {
            self.waiting_icons = clickable::without_text(self.dom, top.backend_node_id);
            self.waiting_icons.reverse();
            self.add_node(top, 0, 0);
            self.add_icons_up_to(usize::MAX, 0);
        }
        self.lines
    }

    fn add_icons_up_to(&mut self, last_index: usize, depth: usize) {
        while let Some(index) = self.waiting_icons.pop_if(|index| *index <= last_index) {
            let id = self.dom.nodes[index].backend_node_id;
            self.shown_icons.insert(id);
            self.add_line(depth, CLICKABLE_ROLE, &guess_name(self.dom.subtree(id)), Some(id));
        }
    }

    /// `depth` is the indentation, which only regions add to. `nesting` counts every level of the tree.
    fn add_node(&mut self, node: &'a AxNode, depth: usize, nesting: usize) {
        let is_a_control = is_control(node) || (nesting > 0 && node.is_editor());
        if let Some(index) = self.dom.index_of(node.backend_node_id) {
            if is_a_control {
                self.waiting_icons.pop_if(|icon| *icon == index);
            }
            self.add_icons_up_to(index, depth);
        }
        if is_a_control {
            self.add_control(node, depth);
            return;
        }

        let name = node.name();
        let clickable = self.dom.clickable_around(node.backend_node_id);
        match node.role() {
            "image" if clickable.is_some_and(|id| self.shown_icons.contains(&id)) => {}
            "StaticText" => self.add_piece_of_text(node, depth, clickable),
            "progressbar" | "meter" => {
                let mut line = self.new_line(depth, node.role(), name, None);
                line.value = node.progress();
                self.push(line);
            }
            "Iframe" | "IframePresentational" => {
                self.add_line(depth, IFRAME_ROLE, name, Some(node.backend_node_id));
            }
            "image" if clickable.is_some() => {
                let name = self.name_of(node);
                self.add_text(depth, if name.is_empty() { "image" } else { &name }, clickable);
            }
            "image" if !name.is_empty() => self.add_line(depth, "image", name, None),
            "heading" if clickable.is_none() && !self.contains_control(node) => {
                self.add_line(depth, "heading", &self.name_as_shown(name.into(), &self.text_inside(node)), None);
            }
            "ListMarker" | "InlineTextBox" => {}
            _ => self.add_container(node, depth, nesting),
        }
    }

    fn add_piece_of_text(&mut self, node: &AxNode, depth: usize, clickable: Option<i64>) {
        let place = self.trail.place_of(node.name(), self.bounds_of(node));
        let last_text = self.lines.last().map_or("", |last| last.name.as_str());
        let has_space = last_text.ends_with(char::is_whitespace) || node.name().starts_with(char::is_whitespace);
        if self.is_in_text_run && !has_space {
            match place {
                Place::Touching => {}
                Place::OnAnotherLine if !self.is_in_cell_of_data => self.is_in_text_run = false,
                _ => self.add_text(depth, " ", clickable),
            }
        }
        self.add_text(depth, node.name(), clickable);
    }

    /// Adds a node that is shown by what is in it.
    fn add_container(&mut self, node: &'a AxNode, depth: usize, nesting: usize) {
        let role = node.role();
        let clickable = self.dom.clickable_around(node.backend_node_id);
        let was_in_cell_of_data = self.is_in_cell_of_data;
        let is_inline = INLINE_ROLES.contains(&role) || tables::is_cell(role);
        let ends_line = !is_inline && (!was_in_cell_of_data || tables::is_row(role));

        let mut child_depth = depth;
        if is_region(node) {
            self.add_line(depth, role, node.name(), Some(node.backend_node_id));
            child_depth += 1;
        } else if tables::is_cell(role) {
            self.start_cell(node);
        } else if ends_line {
            self.is_in_text_run = false;
        }
        let outer_table = tables::is_table(role).then(|| std::mem::take(&mut self.table));

        let line_count_before = self.lines.len();
        let text_before = self.lines.last().filter(|_| self.is_in_text_run).map_or("", |last| last.name.as_str());
        self.add_text(depth, opening_mark(role, text_before), clickable);
        if nesting < MAX_NESTING {
            for child in self.children(node) {
                self.add_node(child, child_depth, nesting + 1);
            }
        }
        self.add_text(depth, closing_mark(role), clickable);

        // A clickable element with no text, such as an icon, still needs a line for its ref.
        let has_no_lines = self.lines.len() == line_count_before;
        let needs_line = clickable == Some(node.backend_node_id) && !self.shown_icons.contains(&node.backend_node_id);
        if has_no_lines && needs_line && !node.ignored {
            self.add_line(depth, CLICKABLE_ROLE, &self.name_of(node), clickable);
        }
        if ends_line {
            self.is_in_text_run = false;
        }
        self.is_in_cell_of_data = was_in_cell_of_data;
        if tables::is_row(role) {
            self.table.end_row();
        }
        if let Some(table) = outer_table {
            self.table = table;
        }
    }

    fn start_cell(&mut self, cell: &AxNode) {
        let element = self.dom.node(cell.backend_node_id);
        let span = |name| element.and_then(|element| element.attribute(name)?.parse().ok()).unwrap_or(1);
        self.table.start_cell(span("colspan"), span("rowspan"));
        self.is_in_cell_of_data = tables::is_cell_of_data(cell.role());
    }

    /// Adds those that must come before the content of a cell. `clickable` is the element that this is in.
    fn add_bars(&mut self, depth: usize, clickable: Option<i64>) {
        let count = self.table.take_bars();
        if count > 0 {
            let last = self.lines.last().and_then(Line::backend_node_id);
            let owner = if self.is_in_text_run || last == clickable { last } else { None };
            self.add_text(depth, &(" |".repeat(count) + " "), owner);
        }
    }

    fn add_control(&mut self, node: &'a AxNode, depth: usize) {
        // If its label has just been added as text, it would be there twice.
        let has_own_text = LABELLED_ROLES.contains(&node.role());
        self.lines.pop_if(|last| {
            let is_label = (last.role == TEXT_ROLE && !has_own_text) || last.role == CLICKABLE_ROLE;
            is_label && last.name.trim() == node.name().trim()
        });
        self.add_control_line(node, depth);

        let descendants = self.descendants(node);
        let is_drop_down = descendants.iter().any(|inner| inner.role() == "MenuListPopup");
        if is_drop_down {
            self.add_text(depth + 1, &describe_options(&descendants), None);
            return;
        }
        // These are filled in whole, so their parts are left out.
        if matches!(node.role(), "Date" | "DateTime" | "InputTime") {
            return;
        }
        for inner in descendants {
            if is_control(inner) {
                self.add_control_line(inner, depth + 1);
            }
        }
    }

    fn add_control_line(&mut self, node: &AxNode, depth: usize) {
        // An editable element can have any role.
        let role = if is_control(node) { node.role() } else { "textbox" };
        let inside = if LABELLED_ROLES.contains(&role) { self.text_inside(node) } else { String::new() };
        let name = self.name_as_shown(self.name_of(node), &inside);
        let mut line = self.new_line(depth, role, &name, Some(node.backend_node_id));
        line.value = self.value_of(node);
        line.states = STATES.iter().filter_map(|state| node.state(state)).collect();
        self.push(line);

        // A name such as "Cart" takes the place of what the control shows, such as "3 items".
        let name_letters = letters_of(&name);
        if inside.split_whitespace().any(|word| !name_letters.contains(&letters_of(word))) {
            self.add_line(depth + 1, TEXT_ROLE, &clip(&inside, MAX_INNER_TEXT_BYTES), None);
        }
    }

    fn name_of(&self, node: &AxNode) -> String {
        // An icon font's letters mean nothing outside it.
        let is_blank = node.name().chars().all(|letter| letter.is_whitespace() || PRIVATE_LETTERS.contains(&letter));
        if is_blank { guess_name(self.dom.subtree(node.backend_node_id)) } else { node.name().into() }
    }

    /// For these roles the tree has `aria-valuenow`, which pages leave behind when the text changes.
    fn value_of(&self, node: &AxNode) -> String {
        if matches!(node.role(), "spinbutton" | "slider")
            && let Some(input) = self.dom.node(node.backend_node_id)
            && input.attribute("type").is_none_or(|kind| !kind.eq_ignore_ascii_case("password"))
            && let Some(value) = &input.input_value
        {
            return value.clone();
        }
        node.value()
    }

    /// Continues the last line if it can, and otherwise starts one. `clickable` is the element that the text is in.
    fn add_text(&mut self, depth: usize, text: &str, clickable: Option<i64>) {
        if text.is_empty() {
            return;
        }
        if !text.trim().is_empty() {
            self.add_bars(depth, clickable);
        }
        let last_of_same_element = self.lines.last_mut().filter(|last| last.backend_node_id() == clickable);
        match last_of_same_element {
            Some(last) if self.is_in_text_run => last.name.push_str(text),
            // All the text of one clickable element goes on one line.
            Some(last) if clickable.is_some() => {
                last.name.push(' ');
                last.name.push_str(text);
            }
            _ if text.trim().is_empty() => return,
            _ if clickable.is_some() => self.add_line(depth, CLICKABLE_ROLE, text, clickable),
            _ => self.add_line(depth, TEXT_ROLE, text, None),
        }
        self.is_in_text_run = true;
    }

    /// A line with a `backend_node_id` gets a ref.
    fn add_line(&mut self, depth: usize, role: &str, name: &str, backend_node_id: Option<i64>) {
        let line = self.new_line(depth, role, name, backend_node_id);
        self.push(line);
    }

    fn new_line(&self, depth: usize, role: &str, name: &str, backend_node_id: Option<i64>) -> Line {
        let node = backend_node_id.map(|backend_node_id| NodeKey {
            session: self.session.to_owned(),
            document: self.document,
            backend_node_id,
        });
        let is_ticked =
            role == CLICKABLE_ROLE && backend_node_id.is_some_and(|id| self.dom.is_label_of_checked_box(id));
        let states = if is_ticked { vec!["checked"] } else { Vec::new() };
        Line { depth, role: role.to_owned(), name: name.to_owned(), node, states, ..Line::default() }
    }

    fn push(&mut self, line: Line) {
        // One bar says no more than the new line does.
        if self.table.has_skipped_cells() && self.is_in_cell_of_data {
            self.add_bars(line.depth, None);
        }
        self.table.take_bars();
        self.lines.push(line);
        self.is_in_text_run = false;
    }

    fn children(&self, node: &AxNode) -> Vec<&'a AxNode> {
        node.child_ids.iter().filter_map(|id| self.nodes_by_id.get(id.as_str()).copied()).collect()
    }

    /// In document order.
    fn descendants(&self, node: &AxNode) -> Vec<&'a AxNode> {
        let mut found = Vec::new();
        let mut stack = self.children(node);
        stack.reverse();
        // The count ends the walk even if the tree has a cycle.
        while found.len() < self.nodes_by_id.len()
            && let Some(next) = stack.pop()
        {
            stack.extend(self.children(next).into_iter().rev());
            found.push(next);
        }
        found
    }

    fn contains_control(&self, node: &AxNode) -> bool {
        self.descendants(node).into_iter().any(is_control)
    }
}

fn is_control(node: &AxNode) -> bool {
    CONTROL_ROLES.contains(&node.role())
}

pub(crate) fn is_region_role(role: &str) -> bool {
    REGION_ROLES.contains(&role)
}

fn is_region(node: &AxNode) -> bool {
    let is_unnamed_group = node.role() == "group" && node.name().is_empty();
    is_region_role(node.role()) && !is_unnamed_group
}

/// Both `option` and `MenuListOption`.
fn is_option(node: &AxNode) -> bool {
    node.role().ends_with("ption")
}

/// Such as `options: Small | Large`, for the descendants of a drop-down list.
fn describe_options(descendants: &[&AxNode]) -> String {
    let options = descendants.iter().filter(|node| is_option(node));
    let mut labels: Vec<_> = options.map(|option| clip(option.name().trim(), MAX_OPTION_BYTES)).collect();
    let left_out = labels.len().saturating_sub(MAX_OPTIONS);
    labels.truncate(MAX_OPTIONS);

    let mut text = format!("options: {}", labels.join(" | "));
    if left_out > 0 {
        text.push_str(&format!(" and {left_out} more"));
    }
    text
}
