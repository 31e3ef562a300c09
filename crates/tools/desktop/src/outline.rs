//! What the applications show, as lines of text in reading order.

use toolrack_api::clip;

use crate::accessibility::{Accessible, Bus, State, States};
use crate::geometry::Region;

const MAX_VISITED_OBJECTS: usize = 3000;
const MAX_NAME_BYTES: usize = 300;
const MAX_FIELD_TEXT_BYTES: usize = 1000;

pub(crate) struct OutlineOptions<'a> {
    /// Only applications that have this in their name, whatever its case.
    pub app: Option<&'a str>,
    /// Only what is at least partly in this region.
    pub region: Option<Region>,
    /// How many levels below a window to go.
    pub max_depth: usize,
    /// Lists every object, and not only windows, controls and what has a name.
    pub include_all: bool,
}

pub(crate) struct Line {
    pub indent: usize,
    pub text: String,
    /// The object, if it can be acted on.
    pub control: Option<Accessible>,
}

/// An object that is still to be visited.
struct Pending {
    object: Accessible,
    /// How many ancestors it has, up to its window.
    depth: usize,
    /// How many of those are listed.
    indent: usize,
}

pub(crate) async fn outline(bus: &Bus, options: &OutlineOptions<'_>) -> Vec<Line> {
    let mut stack = Vec::new();
    for window in windows(bus, options.app).await.into_iter().rev() {
        stack.push(Pending { object: window, depth: 0, indent: 0 });
    }

    let mut lines = Vec::new();
    for _ in 0..MAX_VISITED_OBJECTS {
        let Some(Pending { mut object, depth, indent }) = stack.pop() else { break };
        let states = bus.states(&object).await;
        if !states.has(State::Showing) || is_outside(bus, &object, options.region).await {
            continue;
        }

        let role = bus.role(&object).await;
        let name = bus.name(&object).await.unwrap_or_default();
        let is_window = depth == 0;
        let is_control = !is_window && is_interactive(&role, states);
        if is_window {
            object.window_title = name.clone();
        }

        let mut child_indent = indent;
        if options.include_all || is_window || is_control || !name.is_empty() {
            let text = describe(bus, &object, &role, &name, states).await;
            let control = if is_control { Some(object.clone()) } else { None };
            lines.push(Line { indent, text, control });
            child_indent += 1;
        }

        if depth < options.max_depth {
            for child in bus.children(&object).await.into_iter().rev() {
                stack.push(Pending { object: child, depth: depth + 1, indent: child_indent });
            }
        }
    }
    lines
}

/// The windows of all applications, or of those with `app` in their name.
async fn windows(bus: &Bus, app: Option<&str>) -> Vec<Accessible> {
    let wanted = app.unwrap_or_default().to_lowercase();
    let mut windows = Vec::new();
    for application in bus.applications().await {
        // An application that does not even give its name is asked nothing more.
        let Some(name) = bus.name(&application).await else { continue };
        if name.to_lowercase().contains(&wanted) {
            windows.extend(bus.children(&application).await);
        }
    }
    windows
}

/// An object whose area is not known counts as inside.
async fn is_outside(bus: &Bus, object: &Accessible, region: Option<Region>) -> bool {
    let Some(region) = region else { return false };
    let Some(area) = bus.area(object).await else { return false };
    !area.overlaps(region)
}

fn is_interactive(role: &str, states: States) -> bool {
    states.has(State::Focusable) || states.has(State::Selectable) || states.has(State::Editable) || role == "combo box"
}

/// Such as `text "Name" = "Ada" focused`.
async fn describe(bus: &Bus, object: &Accessible, role: &str, name: &str, states: States) -> String {
    let mut line = role.to_owned();
    if !name.is_empty() {
        line.push_str(&format!(" {:?}", clip(name, MAX_NAME_BYTES)));
    }
    if states.has(State::Editable) && !role.starts_with("password") {
        let text = bus.text(object).await;
        if !text.is_empty() {
            line.push_str(&format!(" = {:?}", clip(&text, MAX_FIELD_TEXT_BYTES)));
        }
    }

    if states.has(State::Checked) {
        line.push_str(" checked");
    }
    if states.has(State::Selected) {
        line.push_str(" selected");
    }
    if states.has(State::Focused) {
        line.push_str(" focused");
    }
    if !states.has(State::Sensitive) {
        line.push_str(" disabled");
    }
    line
}
