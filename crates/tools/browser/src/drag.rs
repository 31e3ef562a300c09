//! `drag`, both for widgets that follow the mouse and for HTML's drag and drop.

use serde_json::json;
use tokio::time::Instant;
use toolrack_api::{Result, bail};

use crate::args::PreparedAction;
use crate::cdp::input::{ButtonChange, DispatchDragEvent, MouseEvent, SetInterceptDrags};
use crate::mouse::{Aim, Point};
use crate::page::Page;

/// Widgets ignore a jump, so the mouse goes in steps.
const STEPS: usize = 12;
const MAX_VIA_POINTS: usize = 200;
/// A list makes room only once the pointer has passed the middle of an item.
const PAST_THE_MIDDLE: f64 = 2.0;
/// A browser starts a drag after fewer pixels than this.
const FIRST_MOVE: f64 = 6.0;

fn left_button(is_down: bool, click_count: u32) -> ButtonChange {
    ButtonChange { button: "left", buttons: is_down.into(), click_count, modifiers: 0 }
}

impl Page<'_> {
    pub async fn drag(&self, call: &PreparedAction, deadline: Instant) -> Result<()> {
        let Some(to) = Aim::of(call.to_target.as_ref(), call.to_point) else {
            bail!(InvalidArguments, "drag needs to_ref_id, to_label, to_selector, or to_x and to_y");
        };
        let via: Vec<Point> = call.args.via.iter().flatten().map(|&[x, y]| Point { x, y }).collect();
        if via.len() > MAX_VIA_POINTS {
            bail!(InvalidArguments, "via takes at most {MAX_VIA_POINTS} points");
        }
        // Nothing is picked up that could not be put down.
        self.ensure_in_window(&via).await?;
        self.end_of_drag(to, Point::default(), deadline).await?;
        let start = self.point_of(call.aim()?, deadline).await?;

        self.update_tab(|tab| tab.dragged = None);
        self.call(SetInterceptDrags { enabled: true }).await?;
        let mut position = start;
        let carried = self.act(self.carry(&mut position, via, to, deadline)).await;

        // The button must not stay down, whatever has happened.
        let ending = if carried.is_ok() { "drop" } else { "dragCancel" };
        let _ = self.send_drag_event(ending, position).await;
        let _ = self.send_mouse_event(MouseEvent::Released(left_button(false, 1)), position).await;
        self.devtools().notify(&self.session, SetInterceptDrags { enabled: false });
        carried.map(drop)
    }

    /// Presses the button at `position`, and moves that to the end.
    async fn carry(&self, position: &mut Point, via: Vec<Point>, to: Aim<'_>, deadline: Instant) -> Result<()> {
        let start = *position;
        self.send_mouse_event(MouseEvent::Moved, start).await?;
        self.send_mouse_event(MouseEvent::Pressed(left_button(true, 1)), start).await?;
        // Finding an element may scroll, and what is dragged must be picked up before that.
        if via.is_empty() && !matches!(to, Aim::InWindow(_)) {
            self.move_to(position, Point { x: start.x + FIRST_MOVE, ..start }).await?;
        }

        let steps = if via.is_empty() { STEPS } else { 1 };
        for point in via {
            self.move_to(position, point).await?;
        }
        let (from, end) = (*position, self.end_of_drag(to, start, deadline).await?);
        for step in 1..=steps {
            let share = step as f64 / steps as f64;
            let next = Point { x: from.x + (end.x - from.x) * share, y: from.y + (end.y - from.y) * share };
            self.move_to(position, next).await?;
        }

        // A drop counts only where the page has been asked about it, and has had time to answer.
        self.call_helper(&self.session, "nextFrame", json!([])).await?;
        self.send_drag_event("dragEnter", end).await?;
        self.send_drag_event("dragOver", end).await
    }

    async fn end_of_drag(&self, to: Aim<'_>, start: Point, deadline: Instant) -> Result<Point> {
        let Aim::Element(target) = to else { return self.point_of(to, deadline).await };
        // What is dragged may cover the target, so this makes no test of what a click would hit.
        let area = self.wait_for_area(target, deadline).await?;
        let (width, height) = self.window_size().await?;
        let x = area.corner.x.max(0.0).midpoint((area.corner.x + area.width).min(width));
        let y = area.corner.y.max(0.0).midpoint((area.corner.y + area.height).min(height));
        let further = |from: f64, to: f64| to + (to - from).clamp(-PAST_THE_MIDDLE, PAST_THE_MIDDLE);
        Ok(Point { x: further(start.x, x), y: further(start.y, y) })
    }

    async fn move_to(&self, position: &mut Point, next: Point) -> Result<()> {
        *position = next;
        if self.read_tab(|tab| tab.dragged.is_some()) {
            return self.send_drag_event("dragOver", next).await;
        }
        self.send_mouse_event(MouseEvent::Dragged(left_button(true, 0)), next).await?;
        // The browser reports the start of a drag and drop a moment after the move.
        self.ping().await?;
        self.send_drag_event("dragEnter", next).await
    }

    /// Does nothing unless the page has started a drag and drop.
    async fn send_drag_event(&self, kind: &str, point: Point) -> Result<()> {
        if let Some(data) = self.read_tab(|tab| tab.dragged.clone()) {
            self.call(DispatchDragEvent { kind, x: point.x, y: point.y, data: &data }).await?;
        }
        Ok(())
    }
}
