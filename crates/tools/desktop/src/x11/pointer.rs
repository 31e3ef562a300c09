//! The mouse: moving, clicking, scrolling and dragging.

use std::time::Duration;

use x11rb::protocol::xproto::{BUTTON_PRESS_EVENT, BUTTON_RELEASE_EVENT, MOTION_NOTIFY_EVENT};

use super::{Display, DisplayResult};
use crate::geometry::{Point, Region};

/// The pixels that one step of a mouse wheel stands for.
const WHEEL_STEP_PIXELS: u16 = 50;
const DRAG_STEPS: u8 = 12;
/// The detail of a motion event whose coordinates are not relative to the pointer.
const ABSOLUTE_MOTION: u8 = 0;

/// By X11's numbers. A step of the wheel is a click too.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Button {
    Left = 1,
    Middle = 2,
    Right = 3,
    WheelUp = 4,
    WheelDown = 5,
    WheelLeft = 6,
    WheelRight = 7,
}

impl Display {
    /// Fails if `point` is not on the screen.
    pub fn move_pointer(&self, point: Point) -> DisplayResult {
        self.visible_part(Some(Region { x: point.x, y: point.y, width: 1, height: 1 }))?;
        self.fake_input(MOTION_NOTIFY_EVENT, ABSOLUTE_MOTION, point)
    }

    pub fn click(&self, button: Button, times: u16) -> DisplayResult {
        for _ in 0..times {
            self.fake_press_or_release(BUTTON_PRESS_EVENT, button as u8)?;
            self.fake_press_or_release(BUTTON_RELEASE_EVENT, button as u8)?;
        }
        Ok(())
    }

    /// In pixels. Positive is right or down.
    pub fn scroll(&self, delta_x: i16, delta_y: i16) -> DisplayResult {
        let vertical = if delta_y > 0 { Button::WheelDown } else { Button::WheelUp };
        self.click(vertical, wheel_steps(delta_y))?;

        let horizontal = if delta_x > 0 { Button::WheelRight } else { Button::WheelLeft };
        self.click(horizontal, wheel_steps(delta_x))
    }

    pub fn drag(&self, start: Point, end: Point, duration: Duration) -> DisplayResult {
        // If the end is off the screen, this fails before the button is down.
        self.move_pointer(end)?;
        self.move_pointer(start)?;

        self.fake_press_or_release(BUTTON_PRESS_EVENT, Button::Left as u8)?;
        let moved = self.move_in_steps(start, end, duration);
        // The button must come up even if the move failed.
        self.fake_press_or_release(BUTTON_RELEASE_EVENT, Button::Left as u8)?;
        moved
    }

    fn move_in_steps(&self, start: Point, end: Point, duration: Duration) -> DisplayResult {
        for step in 1..=DRAG_STEPS {
            std::thread::sleep(duration / u32::from(DRAG_STEPS));
            self.move_pointer(Point { x: interpolate(start.x, end.x, step), y: interpolate(start.y, end.y, step) })?;
        }
        Ok(())
    }
}

fn wheel_steps(pixels: i16) -> u16 {
    pixels.unsigned_abs().div_ceil(WHEEL_STEP_PIXELS)
}

/// The coordinate after `step` of the steps of a drag.
fn interpolate(start: i16, end: i16, step: u8) -> i16 {
    let distance = i32::from(end) - i32::from(start);
    let covered = distance * i32::from(step) / i32::from(DRAG_STEPS);
    // It lies between two `i16`s, so it fits.
    (i32::from(start) + covered) as i16
}
