//! `click`, which makes sure that the element that was meant gets it.

use serde::Deserialize;
use serde_json::json;
use tokio::time::Instant;
use toolrack_api::{Result, bail};

use crate::args::{Args, Button};
use crate::cdp::dom::ScrollIntoViewIfNeeded;
use crate::cdp::input::{ButtonChange, MouseEvent};
use crate::element::{Attempt, Target};
use crate::keys::parse_modifiers;
use crate::mouse::{Aim, Point, Readiness};
use crate::page::Page;
use crate::script::Handle;

const MAX_CLICKS: u32 = 3;

#[derive(Clone, Copy)]
pub(crate) struct Click {
    button: Button,
    count: u32,
    modifiers: u32,
}

impl Click {
    pub const PLAIN: Self = Self { button: Button::Left, count: 1, modifiers: 0 };

    pub fn of(args: &Args) -> Result<Self> {
        let count = args.count.unwrap_or(1);
        if !(1..=MAX_CLICKS).contains(&count) {
            bail!(InvalidArguments, "count is 1, 2 or 3");
        }
        let Some(modifiers) = parse_modifiers(&args.modifiers.as_deref().unwrap_or_default().join("+")) else {
            bail!(InvalidArguments, "modifiers are Shift, Control, Alt and Meta");
        };
        Ok(Self { button: args.button.unwrap_or_default(), count, modifiers })
    }

    fn events(self) -> Vec<MouseEvent> {
        let (button, bit) = match self.button {
            Button::Left => ("left", 1),
            Button::Right => ("right", 2),
            Button::Middle => ("middle", 4),
        };
        let modifiers = self.modifiers;
        let mut events = vec![MouseEvent::Moved];
        for click_count in 1..=self.count {
            events.push(MouseEvent::Pressed(ButtonChange { button, buttons: bit, click_count, modifiers }));
            events.push(MouseEvent::Released(ButtonChange { button, buttons: 0, click_count, modifiers }));
        }
        events
    }
}

/// What `watchClick` of `helpers` has seen. Each describes another element than the target.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Outcome {
    /// The button went down there, and the page was not told.
    missed: Option<String>,
    /// The button came up there.
    slipped: Option<String>,
}

impl Page<'_> {
    /// Returns a sentence, unless the click has simply reached its element.
    pub async fn click(&self, aim: Aim<'_>, click: Click, deadline: Instant) -> Result<Option<String>> {
        if let Aim::Element(target) = aim {
            return self.click_element(target, click, deadline).await;
        }
        let point = self.point_of(aim, deadline).await?;
        let hit = self.call_helper(&self.session, "describeAt", json!([point.x, point.y])).await?;
        self.send_click(point, click).await?;
        Ok(Some(format!("Clicked {}.", hit.as_str().unwrap_or_default())))
    }

    pub async fn click_element(&self, target: &Target, click: Click, deadline: Instant) -> Result<Option<String>> {
        self.retry_on_element(target, deadline, |element| self.try_to_click(element, click)).await
    }

    async fn try_to_click(&self, element: Handle, click: Click) -> Result<Attempt<Option<String>>> {
        let _ = self.call_in(&element.session, ScrollIntoViewIfNeeded { object_id: &element.object_id }).await;
        let element = self.object_from_helper_on(&element, "mouseTarget", json!([])).await?;

        let mut point = Point::default();
        // Being under the pointer can change the element, so it is aimed at again from there.
        for is_first_aim in [true, false] {
            point = match self.find_point(element.clone(), Readiness::Clickable).await?.done() {
                Ok(point) => point,
                Err(refusal) => return Ok(refusal),
            };
            if is_first_aim {
                // Some menus follow the pointer only if it moves on within an item.
                self.send_mouse_event(MouseEvent::Moved, Point { x: point.x + 1.0, ..point }).await?;
            }
        }

        let watcher = self.object_from_helper_on(&element, "watchClick", json!([])).await?;
        self.send_click(point, click).await?;
        // There is no answer if the click has loaded another page or opened a dialog.
        let answer = self.call_helper_on(&watcher, "asJson", json!([])).await.unwrap_or_default();
        let outcome: Outcome = serde_json::from_value(answer.into_json()).unwrap_or_default();
        if let Some(other) = outcome.missed {
            return Ok(Attempt::NotReady(format!("it moves from under the pointer, which hits {other}")));
        }
        let remark = outcome.slipped.map(|other| {
            format!("The button went down on it, but came up on {}, so the click may not have counted.", other.trim())
        });
        Ok(Attempt::Done(remark))
    }

    async fn send_click(&self, point: Point, click: Click) -> Result<()> {
        // Sent together, since a move alone is held back until the next frame.
        let sending = click.events().into_iter().map(|event| self.send_mouse_event(event, point));
        self.act(futures_util::future::try_join_all(sending)).await?;
        Ok(())
    }
}
