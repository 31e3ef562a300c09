//! An X11 display: its picture, its windows, the pointer and the clipboard. Everything here blocks.

use std::time::{Duration, Instant};

use serde::Serialize;
use toolrack_api::{Error, Result, bail, error};
use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::xproto::{self, AtomEnum, ConnectionExt, EventMask, Window};
use x11rb::protocol::xtest::ConnectionExt as _;
use x11rb::rust_connection::RustConnection;
use x11rb::wrapper::ConnectionExt as _;
use x11rb::{COPY_DEPTH_FROM_PARENT, CURRENT_TIME, NONE};

use crate::desktop::Region;

const PASTE_TIME: Duration = Duration::from_secs(2);

/// An error of the connection's, or toolrack's own.
pub(crate) struct Fault(pub Error);

impl<E: std::error::Error + 'static> From<E> for Fault {
    fn from(cause: E) -> Self {
        let own = (&cause as &dyn std::error::Error).downcast_ref::<Error>().cloned();
        Self(own.unwrap_or_else(|| error!(Failed, "the display refuses that: {:.200}", cause.to_string())))
    }
}

pub(crate) type Done<T = ()> = std::result::Result<T, Fault>;

#[derive(Serialize)]
pub(crate) struct Listed {
    pub id: Window,
    pub title: String,
    pub app: String,
    #[serde(flatten)]
    pub area: Region,
    pub focused: bool,
}

pub(crate) struct Display {
    pub link: RustConnection,
    screen: xproto::Screen,
}

impl Display {
    /// The error is a sentence on what is missing.
    pub fn open() -> Result<Self, String> {
        if std::env::var_os("DISPLAY").is_none() {
            return Err("DISPLAY is not set, and the macOS companion app is not running".into());
        }
        let (link, number) =
            x11rb::connect(None).map_err(|cause| format!("the X display cannot be opened ({cause})"))?;
        let screen = link.setup().roots.get(number).cloned().ok_or("the X display has no screen")?;
        Ok(Self { link, screen })
    }

    fn atom(&self, name: &str) -> Done<u32> {
        Ok(self.link.intern_atom(false, name.as_bytes())?.reply()?.atom)
    }

    fn property(&self, window: Window, name: &str) -> Done<xproto::GetPropertyReply> {
        Ok(self.link.get_property(false, window, self.atom(name)?, AtomEnum::ANY, 0, 4096)?.reply()?)
    }

    /// The part of `region` that is on the screen.
    pub fn visible(&self, region: Option<Region>) -> Result<Region> {
        let (width, height) = (self.screen.width_in_pixels, self.screen.height_in_pixels);
        let wanted = region.unwrap_or(Region { x: 0, y: 0, width, height });
        let side = |start: i16, size: u16, most: u16| {
            u16::try_from((i32::from(start) + i32::from(size)).min(most.into()) - i32::from(start.max(0))).unwrap_or(0)
        };
        match (side(wanted.x, wanted.width, width), side(wanted.y, wanted.height, height)) {
            (0, _) | (_, 0) => bail!(InvalidArguments, "that is outside the screen, which is {width} by {height}"),
            (width, height) => Ok(Region { x: wanted.x.max(0), y: wanted.y.max(0), width, height }),
        }
    }

    /// A PNG of a visible region.
    pub fn picture(&self, Region { x, y, width, height }: Region) -> Done<Vec<u8>> {
        let taken = self
            .link
            .get_image(xproto::ImageFormat::Z_PIXMAP, self.screen.root, x, y, width, height, u32::MAX)?
            .reply()?;
        if !matches!(taken.depth, 24 | 32) || taken.data.len() != usize::from(width) * usize::from(height) * 4 {
            return Err(
                error!(Unsupported, "the display has {} bits a pixel, and pictures need 24", taken.depth).into()
            );
        }
        let rgb = taken.data.chunks_exact(4).flat_map(|pixel| [pixel[2], pixel[1], pixel[0]]).collect();
        Ok(toolrack_api::fs::picture::png_of_rgb(width.into(), height.into(), rgb)?)
    }

    fn describe(&self, id: Window, focus: &[Window]) -> Done<Option<Listed>> {
        let text = |name: &str| Done::Ok(String::from_utf8_lossy(&self.property(id, name)?.value).into_owned());
        let title =
            Some(text("_NET_WM_NAME")?).filter(|title| !title.is_empty()).map_or_else(|| text("WM_NAME"), Ok)?;
        let (size, corner) = (
            self.link.get_geometry(id)?.reply()?,
            self.link.translate_coordinates(id, self.screen.root, 0, 0)?.reply()?,
        );
        let is_shown = self.link.get_window_attributes(id)?.reply()?.map_state == xproto::MapState::VIEWABLE
            && size.width > 1
            && !title.is_empty();
        let (app, area) = (
            text("WM_CLASS")?.split('\0').next().unwrap_or_default().into(),
            Region { x: corner.dst_x, y: corner.dst_y, width: size.width, height: size.height },
        );
        Ok(is_shown.then(|| Listed { id, title, app, area, focused: focus.contains(&id) }))
    }

    /// Those that the window manager lists; with none, those on the root.
    pub fn windows(&self) -> Done<Vec<Listed>> {
        let managed = self.property(self.screen.root, "_NET_CLIENT_LIST")?.value32().map(Iterator::collect);
        let ids: Vec<Window> =
            managed.map_or_else(|| Done::Ok(self.link.query_tree(self.screen.root)?.reply()?.children), Ok)?;
        let parent = |window: &Window| Some(self.link.query_tree(*window).ok()?.reply().ok()?.parent);
        let focus: Vec<_> = std::iter::successors(Some(self.link.get_input_focus()?.reply()?.focus), parent).collect();
        Ok(ids.into_iter().filter_map(|id| self.describe(id, &focus).ok()?).collect())
    }

    pub fn focus(&self, window: Window) -> Done {
        if !self.windows()?.iter().any(|listed| listed.id == window) {
            return Err(error!(NotFound, "there is no window {window}; window_list shows them").into());
        }
        let asking =
            xproto::ClientMessageEvent::new(32, window, self.atom("_NET_ACTIVE_WINDOW")?, [2, CURRENT_TIME, 0, 0, 0]);
        self.link.send_event(
            false,
            self.screen.root,
            EventMask::SUBSTRUCTURE_REDIRECT | EventMask::SUBSTRUCTURE_NOTIFY,
            asking,
        )?;
        self.link.configure_window(window, &xproto::ConfigureWindowAux::new().stack_mode(xproto::StackMode::ABOVE))?;
        Ok(self.link.set_input_focus(xproto::InputFocus::PARENT, window, CURRENT_TIME)?.check()?)
    }

    pub fn fake(&self, kind: u8, detail: u8, (x, y): (i16, i16)) -> Done {
        Ok(self.link.xtest_fake_input(kind, detail, CURRENT_TIME, self.screen.root, x, y, 0)?.check()?)
    }

    pub fn point(&self, (x, y): (i16, i16)) -> Done {
        self.visible(Some(Region { x, y, width: 1, height: 1 }))?;
        self.fake(xproto::MOTION_NOTIFY_EVENT, 0, (x, y))
    }

    pub fn click(&self, button: u8, times: u16) -> Done {
        let mut halves = (0..times).flat_map(|_| [xproto::BUTTON_PRESS_EVENT, xproto::BUTTON_RELEASE_EVENT]);
        halves.try_for_each(|kind| self.fake(kind, button, (0, 0)))
    }

    pub fn drag(&self, from: (i16, i16), to: (i16, i16), duration: Duration) -> Done {
        const STEPS: i32 = 12;
        self.point(to).and_then(|()| self.point(from))?;
        self.fake(xproto::BUTTON_PRESS_EVENT, 1, (0, 0))?;
        let between = |start: i16, end: i16, step: i32| {
            (i32::from(start) + (i32::from(end) - i32::from(start)) * step / STEPS) as i16
        };
        let moved = (1..=STEPS).try_for_each(|step| {
            std::thread::sleep(duration / STEPS as u32);
            self.point((between(from.0, to.0, step), between(from.1, to.1, step)))
        });
        self.fake(xproto::BUTTON_RELEASE_EVENT, 1, (0, 0)).and(moved)
    }

    /// Holds `text` on the clipboard while Ctrl-V is pressed, and until the application has fetched it.
    pub fn paste(&self, text: &str) -> Done {
        let (owner, targets, utf8) = (self.link.generate_id()?, self.atom("TARGETS")?, self.atom("UTF8_STRING")?);
        let hidden = xproto::WindowClass::INPUT_ONLY;
        self.link.create_window(
            COPY_DEPTH_FROM_PARENT,
            owner,
            self.screen.root,
            0,
            0,
            1,
            1,
            0,
            hidden,
            0,
            &Default::default(),
        )?;
        self.link.set_selection_owner(owner, self.atom("CLIPBOARD")?, CURRENT_TIME)?.check()?;
        self.combination(&["ctrl+v".into()])?;
        let (mut deadline, mut was_taken) = (Instant::now() + PASTE_TIME, false);
        while Instant::now() < deadline {
            let Some(Event::SelectionRequest(asked)) = self.link.poll_for_event()? else {
                std::thread::sleep(Duration::from_millis(5));
                continue;
            };
            let xproto::SelectionRequestEvent { time, requestor, selection, target, mut property, .. } = asked;
            if target == targets {
                self.link.change_property32(
                    xproto::PropMode::REPLACE,
                    requestor,
                    property,
                    AtomEnum::ATOM,
                    &[targets, utf8],
                )?;
            } else if target == utf8 {
                self.link.change_property8(xproto::PropMode::REPLACE, requestor, property, utf8, text.as_bytes())?;
                // A clipboard manager may have been first.
                (deadline, was_taken) = (deadline.min(Instant::now() + PASTE_TIME / 10), true);
            } else {
                property = NONE;
            }
            let answer = xproto::SelectionNotifyEvent {
                response_type: xproto::SELECTION_NOTIFY_EVENT,
                sequence: 0,
                time,
                requestor,
                selection,
                target,
                property,
            };
            self.link.send_event(false, requestor, EventMask::NO_EVENT, answer)?.check()?;
        }
        was_taken
            .then_some(())
            .ok_or_else(|| error!(Failed, "nothing took the text; click a field first, or use type_text").into())
    }
}
