//! Applications' controls, as AT-SPI tells them over D-Bus.

use std::time::Duration;

use serde::de::DeserializeOwned;
use toolrack_api::{Result, clip, error};
use zbus::Connection;
use zbus::zvariant::{DynamicType, OwnedObjectPath, OwnedValue, Type};

use crate::desktop::Region;

/// An application that hangs must not hold up the others.
const PATIENCE: Duration = Duration::from_secs(2);
const MAX_NODES: usize = 3000;
// The bits of AT-SPI's states.
const CHECKED: u32 = 1 << 4;
const EDITABLE: u32 = 1 << 7;
const FOCUSABLE: u32 = 1 << 11;
const FOCUSED: u32 = 1 << 12;
const SELECTABLE: u32 = 1 << 22;
const SELECTED: u32 = 1 << 23;
const SENSITIVE: u32 = 1 << 24;
const SHOWING: u32 = 1 << 25;

/// An object of some application's. Its bus name is never given to another.
#[derive(Clone, PartialEq)]
pub(crate) struct Object {
    owner: String,
    path: OwnedObjectPath,
    /// The title of its window.
    pub window: String,
}

pub(crate) struct Node {
    pub depth: usize,
    pub line: String,
    /// If it can be acted on.
    pub control: Option<Object>,
}

pub(crate) struct Bus(Connection);

impl Bus {
    pub async fn open() -> Result<Self> {
        let connecting = async {
            let session = Connection::session().await?;
            let answer = session
                .call_method(Some("org.a11y.Bus"), "/org/a11y/bus", Some("org.a11y.Bus"), "GetAddress", &())
                .await?;
            zbus::connection::Builder::address(&*answer.body().deserialize::<String>()?)?.build().await
        };
        let absent = |cause| {
            error!(
                Unavailable,
                "there is no accessibility bus ({cause}); install at-spi2-core, or use screenshot and ocr"
            )
        };
        connecting.await.map(Self).map_err(absent)
    }

    async fn call<T: DeserializeOwned + Type>(
        &self,
        on: &Object,
        interface: &str,
        method: &str,
        args: &(impl serde::Serialize + DynamicType),
    ) -> Option<T> {
        let interface = if interface.contains('.') { interface.into() } else { format!("org.a11y.atspi.{interface}") };
        let answer = tokio::time::timeout(
            PATIENCE,
            self.0.call_method(Some(&*on.owner), &on.path, Some(&*interface), method, args),
        );
        answer.await.ok()?.ok()?.body().deserialize().ok()
    }

    async fn name(&self, of: &Object) -> Option<String> {
        self.call::<OwnedValue>(of, "org.freedesktop.DBus.Properties", "Get", &("org.a11y.atspi.Accessible", "Name"))
            .await?
            .try_into()
            .ok()
    }

    async fn states(&self, of: &Object) -> u32 {
        self.call::<Vec<u32>>(of, "Accessible", "GetState", &())
            .await
            .and_then(|words| words.first().copied())
            .unwrap_or(0)
    }

    async fn children(&self, of: &Object) -> Vec<Object> {
        let children =
            self.call::<Vec<(String, OwnedObjectPath)>>(of, "Accessible", "GetChildren", &()).await.unwrap_or_default();
        children
            .into_iter()
            .take(MAX_NODES)
            .map(|(owner, path)| Object { owner, path, window: of.window.clone() })
            .collect()
    }

    /// Where it is on the screen. `None` if it is gone or not shown.
    pub async fn area(&self, of: &Object) -> Option<Region> {
        let (x, y, width, height) = self.call::<(i32, i32, i32, i32)>(of, "Component", "GetExtents", &0u32).await?;
        let area = Region {
            x: x.try_into().ok()?,
            y: y.try_into().ok()?,
            width: width.try_into().ok()?,
            height: height.try_into().ok()?,
        };
        (self.states(of).await & SHOWING != 0).then_some(area)
    }

    pub async fn focus(&self, control: &Object) -> bool {
        self.states(control).await & FOCUSED != 0
            || self.call(control, "Component", "GrabFocus", &()).await.unwrap_or(false)
    }

    /// Has a button or the like do what a click does, which reaches it wherever it lies. False if it has no such action.
    pub async fn press(&self, control: &Object) -> bool {
        let name = self.call::<String>(control, "Action", "GetName", &0).await.unwrap_or_default().to_lowercase();
        // An application that the action ends may not answer.
        matches!(&*name, "click" | "press" | "toggle")
            && self.call(control, "Action", "DoAction", &0).await.unwrap_or(true)
    }

    async fn line(&self, object: &Object, role: String, name: &str, states: u32) -> String {
        let mut line = if name.is_empty() { role.clone() } else { format!("{role} {:?}", clip(name, 300)) };
        if states & EDITABLE != 0 && !role.starts_with("password") {
            let text = self.call::<String>(object, "Text", "GetText", &(0, -1)).await.filter(|text| !text.is_empty());
            line.extend(text.map(|text| format!(" = {:?}", clip(&text, 1000))));
        }
        let marks = [
            (states & CHECKED, " checked"),
            (states & SELECTED, " selected"),
            (states & FOCUSED, " focused"),
            (!states & SENSITIVE, " disabled"),
        ];
        marks.into_iter().filter(|(bit, _)| *bit != 0).fold(line, |line, (_, mark)| line + mark)
    }

    /// What the applications show, in reading order: the controls and all that has a name, or with `all` every node.
    pub async fn outline(&self, app: Option<&str>, region: Option<Region>, max_depth: usize, all: bool) -> Vec<Node> {
        let Ok(path) = "/org/a11y/atspi/accessible/root".try_into() else { return Vec::new() };
        let (mut nodes, mut pending) = (Vec::new(), Vec::new());
        for application in self
            .children(&Object { owner: "org.a11y.atspi.Registry".into(), path, window: String::new() })
            .await
            .iter()
            .rev()
        {
            let name = self.name(application).await.map(|name| name.to_lowercase());
            if name.is_some_and(|name| app.is_none_or(|wanted| name.contains(&wanted.to_lowercase()))) {
                pending.extend(self.children(application).await.into_iter().rev().map(|window| (window, 0, 0)));
            }
        }
        for _ in 0..MAX_NODES {
            let Some((mut object, level, depth)) = pending.pop() else { break };
            let states = self.states(&object).await;
            let apart = |a: i16, size: u16, b: i16| i32::from(a) + i32::from(size) <= i32::from(b);
            let misses = |a: Region, b: Region| {
                apart(a.x, a.width, b.x)
                    || apart(b.x, b.width, a.x)
                    || apart(a.y, a.height, b.y)
                    || apart(b.y, b.height, a.y)
            };
            if states & SHOWING == 0
                || (region.is_some()
                    && self.area(&object).await.zip(region).is_some_and(|(own, wanted)| misses(own, wanted)))
            {
                continue;
            }
            let role = self.call::<String>(&object, "Accessible", "GetRoleName", &()).await.unwrap_or_default();
            let (name, is_control) = (
                self.name(&object).await.unwrap_or_default(),
                (states & (FOCUSABLE | SELECTABLE | EDITABLE) != 0 || role == "combo box") && level > 0,
            );
            if level == 0 {
                object.window = name.clone();
            }
            let is_shown = all || is_control || level == 0 || !name.is_empty();
            if is_shown {
                nodes.push(Node {
                    depth,
                    line: self.line(&object, role, &name, states).await,
                    control: is_control.then(|| object.clone()),
                });
            }
            let children = if level < max_depth { self.children(&object).await } else { Vec::new() };
            pending.extend(children.into_iter().rev().map(|child| (child, level + 1, depth + usize::from(is_shown))));
        }
        nodes
    }
}
