//! The `Input` domain.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DispatchMouseEvent {
    #[serde(flatten)]
    pub event: MouseEvent,
    pub x: f64,
    pub y: f64,
}
command!(DispatchMouseEvent, "Input.dispatchMouseEvent");

#[derive(Serialize)]
#[serde(tag = "type", rename_all_fields = "camelCase")]
pub(crate) enum MouseEvent {
    #[serde(rename = "mouseMoved")]
    Moved,
    #[serde(rename = "mouseMoved")]
    Dragged(ButtonChange),
    #[serde(rename = "mousePressed")]
    Pressed(ButtonChange),
    #[serde(rename = "mouseReleased")]
    Released(ButtonChange),
    #[serde(rename = "mouseWheel")]
    Wheel { delta_x: f64, delta_y: f64 },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ButtonChange {
    pub button: &'static str,
    /// A bit for each button that is down afterwards.
    pub buttons: u32,
    pub click_count: u32,
    pub modifiers: u32,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DispatchKeyEvent<'a> {
    #[serde(rename = "type")]
    pub kind: KeyEventKind,
    #[serde(flatten)]
    pub key: &'a Key,
}
command!(DispatchKeyEvent<'_>, "Input.dispatchKeyEvent");

#[derive(Serialize)]
pub(crate) enum KeyEventKind {
    /// A key goes down and types its text.
    #[serde(rename = "keyDown")]
    Down,
    /// A key goes down and types nothing.
    #[serde(rename = "rawKeyDown")]
    RawDown,
    #[serde(rename = "keyUp")]
    Up,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Key {
    /// What it means, as in the DOM's `KeyboardEvent.key`.
    pub key: String,
    /// Where it is on the keyboard, as in `KeyboardEvent.code`.
    pub code: String,
    pub windows_virtual_key_code: u32,
    /// What it types.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    pub modifiers: u32,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct InsertText<'a> {
    pub text: &'a str,
}
command!(InsertText<'_>, "Input.insertText");

/// While it is on, the browser reports a drag and drop in place of handing it to the system.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SetInterceptDrags {
    pub enabled: bool,
}
command!(SetInterceptDrags, "Input.setInterceptDrags");

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct DragIntercepted {
    /// What is dragged. It is only given back.
    pub data: Value,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DispatchDragEvent<'a> {
    /// `dragEnter`, `dragOver`, `drop` or `dragCancel`.
    #[serde(rename = "type")]
    pub kind: &'a str,
    pub x: f64,
    pub y: f64,
    pub data: &'a Value,
}
command!(DispatchDragEvent<'_>, "Input.dispatchDragEvent");
