//! Listing windows, and giving one the focus.

use toolrack_api::error;
use x11rb::CURRENT_TIME;
use x11rb::protocol::xproto::{
    AtomEnum, ClientMessageEvent, ConfigureWindowAux, ConnectionExt as _, EventMask, GetPropertyReply, InputFocus,
    MapState, StackMode, Window,
};

use super::{Display, DisplayResult};
use crate::geometry::Region;
use crate::output::ListedWindow;

/// In units of four bytes.
const MAX_PROPERTY_LENGTH: u32 = 4096;
/// In `_NET_ACTIVE_WINDOW`: the request comes from a pager, so the window manager takes it for the user's own.
const SOURCE_PAGER: u32 = 2;

impl Display {
    /// The windows that are shown and have a title.
    pub fn windows(&self) -> DisplayResult<Vec<ListedWindow>> {
        let ids = self.top_level_windows()?;
        let focus_chain = self.focus_chain()?;

        let mut windows = Vec::new();
        for id in ids {
            // A window can close while it is being asked about.
            if let Ok(Some(window)) = self.describe_window(id, focus_chain.contains(&id)) {
                windows.push(window);
            }
        }
        Ok(windows)
    }

    /// Those that the window manager lists or, if there is none, the children of the root.
    fn top_level_windows(&self) -> DisplayResult<Vec<Window>> {
        let managed = self.property(self.screen.root, "_NET_CLIENT_LIST")?;
        if let Some(ids) = managed.value32() {
            return Ok(ids.collect());
        }
        Ok(self.connection.query_tree(self.screen.root)?.reply()?.children)
    }

    /// The window that has the focus, and all its ancestors.
    fn focus_chain(&self) -> DisplayResult<Vec<Window>> {
        let mut window = self.connection.get_input_focus()?.reply()?.focus;
        let mut chain = vec![window];
        while let Ok(parent) = self.parent(window) {
            chain.push(parent);
            window = parent;
        }
        Ok(chain)
    }

    fn parent(&self, window: Window) -> DisplayResult<Window> {
        Ok(self.connection.query_tree(window)?.reply()?.parent)
    }

    /// `None` for a window that a person would not see as one.
    fn describe_window(&self, id: Window, focused: bool) -> DisplayResult<Option<ListedWindow>> {
        let mut title = self.text_property(id, "_NET_WM_NAME")?;
        if title.is_empty() {
            title = self.text_property(id, "WM_NAME")?;
        }

        let size = self.connection.get_geometry(id)?.reply()?;
        let corner = self.connection.translate_coordinates(id, self.screen.root, 0, 0)?.reply()?;
        let attributes = self.connection.get_window_attributes(id)?.reply()?;
        if attributes.map_state != MapState::VIEWABLE || size.width <= 1 || title.is_empty() {
            return Ok(None);
        }

        // It holds the names of the instance and of the class, each with a NUL after it.
        let class = self.text_property(id, "WM_CLASS")?;
        let app = class.split('\0').next().unwrap_or_default().to_owned();
        let area = Region { x: corner.dst_x, y: corner.dst_y, width: size.width, height: size.height };
        Ok(Some(ListedWindow { id, title, app, area, focused }))
    }

    fn property(&self, window: Window, name: &str) -> DisplayResult<GetPropertyReply> {
        let atom = self.atom(name)?;
        Ok(self.connection.get_property(false, window, atom, AtomEnum::ANY, 0, MAX_PROPERTY_LENGTH)?.reply()?)
    }

    fn text_property(&self, window: Window, name: &str) -> DisplayResult<String> {
        let property = self.property(window, name)?;
        Ok(String::from_utf8_lossy(&property.value).into_owned())
    }

    pub fn focus_window(&self, window: Window) -> DisplayResult {
        if !self.windows()?.iter().any(|listed| listed.id == window) {
            return Err(error!(NotFound, "there is no window {window}; window_list shows them").into());
        }

        // Ask the window manager.
        let data = [SOURCE_PAGER, CURRENT_TIME, 0, 0, 0];
        let request = ClientMessageEvent::new(32, window, self.atom("_NET_ACTIVE_WINDOW")?, data);
        let mask = EventMask::SUBSTRUCTURE_REDIRECT | EventMask::SUBSTRUCTURE_NOTIFY;
        self.connection.send_event(false, self.screen.root, mask, request)?;

        // There may be none, so do it directly too.
        self.connection.configure_window(window, &ConfigureWindowAux::new().stack_mode(StackMode::ABOVE))?;
        self.connection.set_input_focus(InputFocus::PARENT, window, CURRENT_TIME)?.check()?;
        Ok(())
    }
}
