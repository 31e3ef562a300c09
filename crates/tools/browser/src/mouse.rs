//! Real mouse events, and where to aim them.

use serde::Deserialize;
use serde_json::json;
use tokio::time::Instant;
use toolrack_api::{Result, bail};

use crate::cdp::input::{DispatchMouseEvent, MouseEvent};
use crate::cdp::{self, dom};
use crate::element::{Attempt, Target};
use crate::page::Page;
use crate::script::Handle;

/// The share of the viewport that one scroll moves by.
const SCROLL_FRACTION: f64 = 0.8;
/// More pixels than a page is long.
const SCROLL_TO_END: f64 = 1e7;
/// For a browser that does not report the size of its viewport.
const DEFAULT_VIEWPORT_SIDE: f64 = 600.0;
const NOT_VISIBLE: &str = "it is not visible";

/// In CSS pixels.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Point {
    pub x: f64,
    pub y: f64,
}

/// An upright box in the tab's window.
#[derive(Clone, Copy)]
pub(crate) struct Area {
    pub corner: Point,
    pub width: f64,
    pub height: f64,
}

/// Where a call wants the mouse.
#[derive(Clone, Copy)]
pub(crate) enum Aim<'a> {
    /// Anywhere on it.
    Element(&'a Target),
    /// From the element's top left corner.
    InElement(&'a Target, Point),
    InWindow(Point),
}

impl<'a> Aim<'a> {
    pub fn of(target: Option<&'a Target>, point: Option<Point>) -> Option<Self> {
        match (target, point) {
            (Some(target), None) => Some(Self::Element(target)),
            (Some(target), Some(point)) => Some(Self::InElement(target, point)),
            (None, Some(point)) => Some(Self::InWindow(point)),
            (None, None) => None,
        }
    }
}

/// What an element must be before the mouse goes to it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Readiness {
    /// Shown, at rest, and not covered.
    Reachable,
    /// All that, and enabled.
    Clickable,
}

/// What `findClickPoint` of `helpers` returns: a point relative to the element's first box.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClickPoint {
    x: Option<f64>,
    y: Option<f64>,
    is_in_frame: bool,
}

impl Page<'_> {
    pub async fn hover(&self, aim: Aim<'_>, deadline: Instant) -> Result<()> {
        let point = self.point_of(aim, deadline).await?;
        self.act(self.send_mouse_event(MouseEvent::Moved, point)).await?;
        Ok(())
    }

    /// It scrolls an element into view.
    pub async fn point_of(&self, aim: Aim<'_>, deadline: Instant) -> Result<Point> {
        let point = match aim {
            Aim::Element(target) => return self.wait_for_point(target, Readiness::Reachable, deadline).await,
            Aim::InElement(target, offset) => {
                let Area { corner, .. } = self.wait_for_area(target, deadline).await?;
                Point { x: corner.x + offset.x, y: corner.y + offset.y }
            }
            Aim::InWindow(point) => point,
        };
        self.ensure_in_window(&[point]).await?;
        Ok(point)
    }

    pub async fn ensure_in_window(&self, points: &[Point]) -> Result<()> {
        let (width, height) = self.window_size().await?;
        for Point { x, y } in points {
            if !(0.0..=width).contains(x) || !(0.0..=height).contains(y) {
                bail!(InvalidArguments, "{x:.0},{y:.0} is outside the window of {width} by {height}; scroll first");
            }
        }
        Ok(())
    }

    pub async fn window_size(&self) -> Result<(f64, f64)> {
        let viewport = self.call(cdp::page::GetLayoutMetrics {}).await?.css_layout_viewport;
        let width = viewport.client_width.unwrap_or(DEFAULT_VIEWPORT_SIDE);
        Ok((width, viewport.client_height.unwrap_or(DEFAULT_VIEWPORT_SIDE)))
    }

    /// Scrolls the target into view, and gives its box. It may be covered.
    pub async fn wait_for_area(&self, target: &Target, deadline: Instant) -> Result<Area> {
        self.retry_on_element(target, deadline, |element| self.find_area(element)).await
    }

    async fn find_area(&self, element: Handle) -> Result<Attempt<Area>> {
        let Handle { session, object_id } = &element;
        let _ = self.call_in(session, dom::ScrollIntoViewIfNeeded { object_id }).await;
        let quads = self.call_in(session, dom::GetContentQuads { object_id }).await.unwrap_or_default().quads;

        let left = quads.iter().flat_map(dom::Quad::xs).fold(f64::INFINITY, f64::min);
        let top = quads.iter().flat_map(dom::Quad::ys).fold(f64::INFINITY, f64::min);
        let right = quads.iter().flat_map(dom::Quad::xs).fold(left, f64::max);
        let bottom = quads.iter().flat_map(dom::Quad::ys).fold(top, f64::max);
        if !left.is_finite() || !top.is_finite() {
            return Ok(Attempt::refused(NOT_VISIBLE));
        }
        let origin = self.frame_origin(session).await?;
        let corner = Point { x: origin.x + left, y: origin.y + top };
        Ok(Attempt::Done(Area { corner, width: right - left, height: bottom - top }))
    }

    /// Turns the wheel over the target, or over the middle of the page. Returns a sentence on where that ended,
    /// unless it has opened a dialog or closed the tab.
    pub async fn scroll(
        &self,
        aim: Option<Aim<'_>>,
        direction: Option<&str>,
        deadline: Instant,
    ) -> Result<Option<String>> {
        let (width, height) = self.window_size().await?;

        let (delta_x, delta_y) = match direction {
            // The target is only brought into view.
            None if matches!(aim, Some(Aim::Element(_))) => (0.0, 0.0),
            None | Some("down") => (0.0, height * SCROLL_FRACTION),
            Some("up") => (0.0, -height * SCROLL_FRACTION),
            Some("right") => (width * SCROLL_FRACTION, 0.0),
            Some("left") => (-width * SCROLL_FRACTION, 0.0),
            Some("bottom") => (0.0, SCROLL_TO_END),
            Some("top") => (0.0, -SCROLL_TO_END),
            Some(_) => bail!(InvalidArguments, "direction is up, down, left, right, top or bottom"),
        };
        let point = match aim {
            Some(aim) => self.point_of(aim, deadline).await?,
            None => Point { x: width / 2.0, y: height / 2.0 },
        };
        self.act(self.turn_wheel(point, delta_x, delta_y)).await
    }

    async fn turn_wheel(&self, point: Point, delta_x: f64, delta_y: f64) -> Result<String> {
        self.send_mouse_event(MouseEvent::Wheel { delta_x, delta_y }, point).await?;

        let position = self.call_helper(&self.session, "scrollPosition", json!([point.x, point.y])).await?;
        Ok(position.as_str().unwrap_or_default().to_owned())
    }

    pub async fn send_mouse_event(&self, event: MouseEvent, point: Point) -> Result<()> {
        self.call(DispatchMouseEvent { event, x: point.x, y: point.y }).await?;
        Ok(())
    }

    /// Waits for a point of the tab at which the pointer would be over the target, and over nothing else.
    pub async fn wait_for_point(&self, target: &Target, readiness: Readiness, deadline: Instant) -> Result<Point> {
        self.retry_on_element(target, deadline, |element| self.find_point(element, readiness)).await
    }

    pub async fn find_point(&self, element: Handle, readiness: Readiness) -> Result<Attempt<Point>> {
        let Handle { session, object_id } = &element;
        let _ = self.call_in(session, dom::ScrollIntoViewIfNeeded { object_id }).await;

        let must_be_enabled = readiness == Readiness::Clickable;
        let answer = self.call_helper_on(&element, "findClickPoint", json!([must_be_enabled])).await?;
        if let Some(reason) = answer.as_str() {
            return Ok(Attempt::refused(reason));
        }
        let in_box: ClickPoint = serde_json::from_value(answer.into_json()).unwrap_or_default();

        let Ok(boxes) = self.call_in(session, dom::GetContentQuads { object_id }).await else {
            return Ok(Attempt::refused(NOT_VISIBLE));
        };
        let box_corner = top_left(&boxes.quads.into_iter().next().unwrap_or_default());
        let frame_origin = self.frame_origin(session).await?;
        let point = Point {
            x: frame_origin.x + box_corner.x + in_box.x.unwrap_or(0.0),
            y: frame_origin.y + box_corner.y + in_box.y.unwrap_or(0.0),
        };

        if in_box.is_in_frame {
            if let Some(reason) = self.why_frame_is_covered(point).await? {
                return Ok(Attempt::refused(&reason));
            }
            if self.frame_origin(session).await? != frame_origin {
                return Ok(Attempt::refused("it keeps moving"));
            }
        }
        if !point.x.is_finite() || !point.y.is_finite() {
            return Ok(Attempt::refused(NOT_VISIBLE));
        }
        Ok(Attempt::Done(point))
    }

    /// A frame cannot see what the page around it has drawn over it, so this asks that page.
    async fn why_frame_is_covered(&self, point: Point) -> Result<Option<String>> {
        // The browser routes a click by what it drew last, which lags behind a scroll. This waits for the drawing.
        self.call_helper(&self.session, "scrollPosition", json!([])).await?;

        let answer = self.call_helper(&self.session, "whyFrameIsCovered", json!([point.x, point.y])).await?;
        match answer.as_str() {
            None | Some("") => Ok(None),
            Some(reason) => Ok(Some(reason.to_owned())),
        }
    }

    /// Where in the tab the viewport of a session's frame starts.
    async fn frame_origin(&self, session: &str) -> Result<Point> {
        let ancestors = self.devtools().state().ancestor_sessions(session);
        let mut origin = Point::default();
        let mut inner = session;
        for outer in &ancestors {
            let frame_id = self.devtools().state().frames.get(inner).map(|frame| frame.target_id.clone());
            let iframe = self.call_in(outer, dom::GetFrameOwner { frame_id }).await?;
            let boxes = self.call_in(outer, dom::GetBoxModel { backend_node_id: iframe.backend_node_id }).await?;

            origin.x += boxes.model.content.xs().next().unwrap_or(0.0);
            origin.y += boxes.model.content.ys().next().unwrap_or(0.0);
            inner = outer;
        }
        Ok(origin)
    }
}

/// The corner of the upright rectangle around `quad`. It is infinite for an empty quad.
fn top_left(quad: &dom::Quad) -> Point {
    Point { x: quad.xs().fold(f64::INFINITY, f64::min), y: quad.ys().fold(f64::INFINITY, f64::min) }
}
