//! The actions that use the mouse or the keyboard on this machine's display, and where they aim.

use std::time::Duration;

use toolrack_api::{Cancel, Result, bail, clip, error};

use crate::accessibility::{Accessible, Bus};
use crate::args::{Action, Args, split_keys};
use crate::geometry::{Point, Region};
use crate::local::LocalDesktop;
use crate::refs::Refs;
use crate::x11::{Button, Display, DisplayResult};

/// How long an application gets to take the focus.
const FOCUS_DELAY: Duration = Duration::from_millis(150);
const DEFAULT_DRAG_MS: u16 = 200;
const MAX_DRAG_MS: u16 = 10_000;

/// A control that a ref names, in a window that is now in front.
struct LocatedControl {
    bus: Bus,
    control: Accessible,
    center: Point,
}

/// An action whose refs have been turned into points.
struct Input {
    args: Args,
    button: Button,
    /// Where the pointer goes first.
    start: Option<Point>,
    /// Where a drag ends.
    end: Option<Point>,
}

impl LocalDesktop<'_> {
    pub async fn send_input(&self, args: Args) -> Result<()> {
        let button = parse_button(args.button.as_deref())?;

        let mut start = args.point();
        if let Some(ref_id) = &args.target {
            // What the control can do by itself needs no pointer.
            let LocatedControl { bus, control, center } = self.locate(ref_id).await?;
            let is_left_click = args.action == Action::Click && button == Button::Left;
            if is_left_click && bus.press(&control).await {
                return Ok(());
            }
            let took_focus = uses_keyboard(args.action) && bus.focus(&control).await;
            start = if took_focus { None } else { Some(center) };
        }
        let end = match &args.end_ref {
            Some(ref_id) => Some(self.locate(ref_id).await?.center),
            None => args.end_point(),
        };

        let input = Input { args, button, start, end };
        let cancel = self.cx.files().cancel().clone();
        self.with_display(move |display| input.send(display, &cancel)).await
    }

    /// Finds the control that a ref names, and brings its window to the front.
    async fn locate(&self, ref_id: &str) -> Result<LocatedControl> {
        let stale = || error!(NotFound, "{} is not on the screen now; take a new snapshot", clip(ref_id, 40));
        let control = self.cx.state::<Refs>().control(ref_id).ok_or_else(stale)?;
        let bus = Bus::open().await?;
        let area = bus.area(&control).await.ok_or_else(stale)?;

        let title = control.window_title.clone();
        self.with_display(move |display| raise_window(display, &title, area)).await?;
        Ok(LocatedControl { bus, control, center: area.center() })
    }
}

impl Input {
    fn send(&self, display: &Display, cancel: &Cancel) -> DisplayResult {
        let args = &self.args;
        if let Some(start) = self.start {
            display.move_pointer(start)?;
            // A click gives the focus to what is there.
            if uses_keyboard(args.action) {
                display.click(Button::Left, 1)?;
            }
        }

        let text = args.text.as_deref().unwrap_or_default();
        match args.action {
            Action::Click => display.click(self.button, 1),
            Action::DoubleClick => display.click(self.button, 2),
            Action::Drag => self.drag(display),
            Action::Scroll => display.scroll(args.delta_x.unwrap_or(0), args.delta_y.unwrap_or(0)),
            Action::TypeText => display.type_text(text, cancel),
            Action::Paste => display.paste(text),
            Action::KeyCombo => display.press_combination(&split_keys(args.keys.as_deref().unwrap_or_default())),
            Action::FocusWindow => display.focus_window(args.window_id.unwrap_or_default()),
            // Only `hover` is left, and the pointer is there already.
            _ => Ok(()),
        }
    }

    fn drag(&self, display: &Display) -> DisplayResult {
        let (Some(start), Some(end)) = (self.start, self.end) else { return Ok(()) };
        let milliseconds = self.args.duration_ms.unwrap_or(DEFAULT_DRAG_MS).min(MAX_DRAG_MS);
        display.drag(start, end, Duration::from_millis(milliseconds.into()))
    }
}

fn parse_button(name: Option<&str>) -> Result<Button> {
    match name {
        None | Some("left") => Ok(Button::Left),
        Some("middle") => Ok(Button::Middle),
        Some("right") => Ok(Button::Right),
        Some(_) => bail!(InvalidArguments, "button is left, middle or right"),
    }
}

fn uses_keyboard(action: Action) -> bool {
    matches!(action, Action::TypeText | Action::Paste | Action::KeyCombo)
}

/// Gives the focus to the window with this title that has a control at `control_area`.
fn raise_window(display: &Display, title: &str, control_area: Region) -> DisplayResult {
    let windows = display.windows()?;
    // Of several with one title, take the one whose corner is the nearest above and to the left of the control.
    let best = windows.iter().filter(|window| window.title == title).min_by_key(|window| {
        let starts_past_control = window.area.x > control_area.x || window.area.y > control_area.y;
        let distance_from_origin = i32::from(window.area.x) + i32::from(window.area.y);
        (starts_past_control, -distance_from_origin)
    });

    if let Some(window) = best
        && !window.focused
    {
        display.focus_window(window.id)?;
        std::thread::sleep(FOCUS_DELAY);
    }
    Ok(())
}
