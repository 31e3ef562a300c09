//! Pasting. X11 stores no clipboard: a window owns it, and hands the text to each application that asks.

use std::time::{Duration, Instant};

use toolrack_api::error;
use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::xproto::{
    Atom, AtomEnum, ConnectionExt as _, CreateWindowAux, EventMask, PropMode, SELECTION_NOTIFY_EVENT,
    SelectionNotifyEvent, SelectionRequestEvent, Window, WindowClass,
};
use x11rb::wrapper::ConnectionExt as _;
use x11rb::{COPY_DEPTH_FROM_PARENT, COPY_FROM_PARENT, CURRENT_TIME, NONE};

use super::{Display, DisplayResult};

/// How long an application gets to ask for the text.
const PASTE_TIMEOUT: Duration = Duration::from_secs(2);
/// How long the text stays on offer once it has been fetched, since a clipboard manager may have been first.
const LINGER_TIME: Duration = Duration::from_millis(200);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// What an application can ask the owner of the clipboard for.
struct Formats {
    /// The list of formats.
    targets: Atom,
    /// The text.
    utf8: Atom,
}

impl Display {
    /// Holds `text` on the clipboard while Ctrl-V is pressed, and until the application has fetched it.
    pub fn paste(&self, text: &str) -> DisplayResult {
        let formats = Formats { targets: self.atom("TARGETS")?, utf8: self.atom("UTF8_STRING")? };
        let owner = self.create_hidden_window()?;
        self.connection.set_selection_owner(owner, self.atom("CLIPBOARD")?, CURRENT_TIME)?.check()?;
        self.press_combination(&["ctrl", "v"])?;

        let mut deadline = Instant::now() + PASTE_TIMEOUT;
        let mut was_fetched = false;
        while Instant::now() < deadline {
            let Some(Event::SelectionRequest(request)) = self.connection.poll_for_event()? else {
                std::thread::sleep(POLL_INTERVAL);
                continue;
            };
            self.answer_request(&request, &formats, text)?;
            if request.target == formats.utf8 {
                was_fetched = true;
                deadline = deadline.min(Instant::now() + LINGER_TIME);
            }
        }

        if !was_fetched {
            return Err(error!(Failed, "nothing took the text; click a field first, or use type_text").into());
        }
        Ok(())
    }

    /// It goes away with the connection.
    fn create_hidden_window(&self) -> DisplayResult<Window> {
        let window = self.connection.generate_id()?;
        self.connection.create_window(
            COPY_DEPTH_FROM_PARENT,
            window,
            self.screen.root,
            0, // x
            0, // y
            1, // width
            1, // height
            0, // border width
            WindowClass::INPUT_ONLY,
            COPY_FROM_PARENT,
            &CreateWindowAux::default(),
        )?;
        Ok(window)
    }

    /// Writes what was asked for to a property of the application's window, and tells it so.
    fn answer_request(&self, request: &SelectionRequestEvent, formats: &Formats, text: &str) -> DisplayResult {
        let SelectionRequestEvent { time, requestor, selection, target, mut property, .. } = *request;
        if target == formats.targets {
            let offered = [formats.targets, formats.utf8];
            self.connection.change_property32(PropMode::REPLACE, requestor, property, AtomEnum::ATOM, &offered)?;
        } else if target == formats.utf8 {
            self.connection.change_property8(PropMode::REPLACE, requestor, property, formats.utf8, text.as_bytes())?;
        } else {
            // This refuses the format.
            property = NONE;
        }

        let notification = SelectionNotifyEvent {
            response_type: SELECTION_NOTIFY_EVENT,
            sequence: 0,
            time,
            requestor,
            selection,
            target,
            property,
        };
        self.connection.send_event(false, requestor, EventMask::NO_EVENT, notification)?.check()?;
        Ok(())
    }
}
