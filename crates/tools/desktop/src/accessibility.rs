//! A client of AT-SPI, the D-Bus protocol by which applications describe their controls.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use toolrack_api::{Result, error};
use zbus::Connection;
use zbus::zvariant::{DynamicType, OwnedObjectPath, OwnedValue, Type};

use crate::geometry::Region;

/// An application that hangs must not hold up the others.
const CALL_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_CHILDREN: usize = 3000;

// The D-Bus interfaces.
const ACCESSIBLE: &str = "org.a11y.atspi.Accessible";
const ACTION: &str = "org.a11y.atspi.Action";
const COMPONENT: &str = "org.a11y.atspi.Component";
const TEXT: &str = "org.a11y.atspi.Text";
const PROPERTIES: &str = "org.freedesktop.DBus.Properties";

/// The argument of `GetExtents` that makes it measure from the corner of the screen.
const SCREEN_COORDINATES: u32 = 0;
/// The index of a control's default action.
const DEFAULT_ACTION: i32 = 0;
/// The start and end offsets that mean all of a text.
const WHOLE_TEXT: (i32, i32) = (0, -1);

/// An application, a window, or anything in one.
#[derive(Clone, PartialEq)]
#[cfg_attr(test, derive(Default))]
pub(crate) struct Accessible {
    /// Its application's name on the bus, which is never given to another.
    bus_name: String,
    path: OwnedObjectPath,
    pub window_title: String,
}

/// Each is the number of its bit.
pub(crate) enum State {
    Checked = 4,
    Editable = 7,
    Focusable = 11,
    Focused = 12,
    Selectable = 22,
    Selected = 23,
    /// Not disabled.
    Sensitive = 24,
    Showing = 25,
}

#[derive(Clone, Copy)]
pub(crate) struct States {
    bits: u32,
}

impl States {
    pub fn has(self, state: State) -> bool {
        self.bits & (1 << state as u32) != 0
    }
}

/// A connection to the accessibility bus. An object that does not answer counts as empty.
pub(crate) struct Bus {
    connection: Connection,
}

impl Bus {
    pub async fn open() -> Result<Self> {
        match Self::connect().await {
            Ok(connection) => Ok(Self { connection }),
            Err(cause) => {
                let remedy = "install at-spi2-core, or use screenshot and ocr";
                Err(error!(Unavailable, "there is no accessibility bus ({cause}); {remedy}").with_source(cause))
            }
        }
    }

    /// It is a bus of its own, and the session bus knows its address.
    async fn connect() -> zbus::Result<Connection> {
        let session = Connection::session().await?;
        let service = Some("org.a11y.Bus");
        let reply = session.call_method(service, "/org/a11y/bus", service, "GetAddress", &()).await?;
        let address: String = reply.body().deserialize()?;
        zbus::connection::Builder::address(address.as_str())?.build().await
    }

    /// `None` if the call fails or takes too long.
    async fn call<T: DeserializeOwned + Type>(
        &self,
        object: &Accessible,
        interface: &str,
        method: &str,
        args: &(impl Serialize + DynamicType),
    ) -> Option<T> {
        let destination = Some(object.bus_name.as_str());
        let call = self.connection.call_method(destination, &object.path, Some(interface), method, args);
        let Ok(Ok(reply)) = tokio::time::timeout(CALL_TIMEOUT, call).await else { return None };
        reply.body().deserialize().ok()
    }

    pub async fn applications(&self) -> Vec<Accessible> {
        let Ok(path) = "/org/a11y/atspi/accessible/root".try_into() else { return Vec::new() };
        let root = Accessible { bus_name: "org.a11y.atspi.Registry".into(), path, window_title: String::new() };
        self.children(&root).await
    }

    pub async fn children(&self, parent: &Accessible) -> Vec<Accessible> {
        let addresses: Vec<(String, OwnedObjectPath)> =
            self.call(parent, ACCESSIBLE, "GetChildren", &()).await.unwrap_or_default();

        let mut children = Vec::new();
        for (bus_name, path) in addresses.into_iter().take(MAX_CHILDREN) {
            children.push(Accessible { bus_name, path, window_title: parent.window_title.clone() });
        }
        children
    }

    pub async fn name(&self, object: &Accessible) -> Option<String> {
        let name: OwnedValue = self.call(object, PROPERTIES, "Get", &(ACCESSIBLE, "Name")).await?;
        name.try_into().ok()
    }

    /// Such as `push button`.
    pub async fn role(&self, object: &Accessible) -> String {
        self.call(object, ACCESSIBLE, "GetRoleName", &()).await.unwrap_or_default()
    }

    /// What a field holds.
    pub async fn text(&self, object: &Accessible) -> String {
        self.call(object, TEXT, "GetText", &WHOLE_TEXT).await.unwrap_or_default()
    }

    pub async fn states(&self, object: &Accessible) -> States {
        let words: Vec<u32> = self.call(object, ACCESSIBLE, "GetState", &()).await.unwrap_or_default();
        States { bits: words.first().copied().unwrap_or(0) }
    }

    /// Where it is on the screen. `None` if it is gone or not shown.
    pub async fn area(&self, object: &Accessible) -> Option<Region> {
        let (x, y, width, height): (i32, i32, i32, i32) =
            self.call(object, COMPONENT, "GetExtents", &SCREEN_COORDINATES).await?;
        let area = Region {
            x: x.try_into().ok()?,
            y: y.try_into().ok()?,
            width: width.try_into().ok()?,
            height: height.try_into().ok()?,
        };

        if self.states(object).await.has(State::Showing) { Some(area) } else { None }
    }

    /// Returns whether the control has the focus now.
    pub async fn focus(&self, control: &Accessible) -> bool {
        if self.states(control).await.has(State::Focused) {
            return true;
        }
        self.call(control, COMPONENT, "GrabFocus", &()).await.unwrap_or(false)
    }

    /// Has a button or the like do what a click does, which works even if it is covered.
    ///
    /// Returns false if it has no such action.
    pub async fn press(&self, control: &Accessible) -> bool {
        let action: String = self.call(control, ACTION, "GetName", &DEFAULT_ACTION).await.unwrap_or_default();
        if !matches!(action.to_lowercase().as_str(), "click" | "press" | "toggle") {
            return false;
        }
        // An application that the action ends may not answer.
        self.call(control, ACTION, "DoAction", &DEFAULT_ACTION).await.unwrap_or(true)
    }
}
