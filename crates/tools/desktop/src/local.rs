//! The actions on this machine's X11 display. Those that use the mouse or the keyboard are in `input`.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use toolrack_api::{Context, Result, error};

use crate::accessibility::Bus;
use crate::args::{Action, Args};
use crate::geometry::{Point, Region};
use crate::outline::{OutlineOptions, outline};
use crate::output::{ActionData, DesktopOutput};
use crate::refs::Refs;
use crate::x11::{Display, DisplayResult};
use crate::{apps, picture};

const DEFAULT_MAX_DEPTH: u16 = 60;

pub(crate) async fn perform(args: Args, cx: &Context) -> Result<DesktopOutput> {
    let display = match cx.with_files(|_| Ok(Display::open())).await? {
        Ok(display) => Arc::new(display),
        Err(reason) => return Ok(DesktopOutput::no_desktop(&reason)),
    };
    let desktop = LocalDesktop { display, cx };

    match args.action {
        Action::Screenshot => desktop.screenshot(args.region).await,
        Action::Snapshot | Action::AxTree => desktop.snapshot(&args).await,
        Action::Ocr => desktop.ocr(&args).await,
        Action::WindowList => desktop.list_windows().await,
        Action::LaunchApp => {
            apps::launch(args.app.as_deref().unwrap_or_default(), cx).await?;
            Ok(DesktopOutput::new("Started. It ends with this session.", ActionData::Done {}))
        }
        _ => {
            desktop.send_input(args).await?;
            Ok(DesktopOutput::new("Done.", ActionData::Done {}))
        }
    }
}

/// One call's connection to the display.
pub(crate) struct LocalDesktop<'a> {
    display: Arc<Display>,
    pub cx: &'a Context,
}

impl LocalDesktop<'_> {
    /// Runs `work` off the async threads, since the display's methods block.
    pub async fn with_display<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Display) -> DisplayResult<T> + Send + 'static,
    ) -> Result<T> {
        let display = self.display.clone();
        self.cx.with_files(move |_| work(&display).map_err(|failure| failure.error)).await
    }

    async fn screenshot(&self, region: Option<Region>) -> Result<DesktopOutput> {
        let region = self.display.visible_part(region)?;
        let png = self.with_display(move |display| display.capture(region)).await?;
        picture::save_and_show(png, self.cx).await
    }

    async fn ocr(&self, args: &Args) -> Result<DesktopOutput> {
        let region = self.display.visible_part(args.region)?;
        if let Some(encoded) = &args.image_base64 {
            let bytes = BASE64_STANDARD
                .decode(encoded.trim())
                .map_err(|cause| error!(InvalidArguments, "image_base64 is not base64").with_source(cause))?;
            return picture::read_text(bytes, Point::default(), self.cx).await;
        }

        let png = self.with_display(move |display| display.capture(region)).await?;
        picture::read_text(png, region.top_left(), self.cx).await
    }

    async fn snapshot(&self, args: &Args) -> Result<DesktopOutput> {
        let bus = Bus::open().await?;
        let options = OutlineOptions {
            app: args.app.as_deref(),
            region: args.region,
            max_depth: args.max_depth.unwrap_or(DEFAULT_MAX_DEPTH).into(),
            include_all: args.include_non_interactive == Some(true),
        };

        let refs = self.cx.state::<Refs>();
        refs.forget_if_full();

        let mut lines = Vec::new();
        for line in outline(&bus, &options).await {
            let mut text = format!("{}{}", " ".repeat(line.indent), line.text);
            if let Some(control) = line.control {
                text.push_str(&format!(" [d{}]", refs.number_for(control)));
            }
            lines.push(text);
        }

        let snapshot = lines.join("\n");
        let text = if lines.is_empty() {
            let which = if args.app.is_some() { " of that name" } else { "" };
            format!("No application{which} shows its controls; screenshot and ocr work without them.")
        } else {
            snapshot.clone()
        };
        Ok(DesktopOutput::new(text, ActionData::Snapshot { snapshot }))
    }

    async fn list_windows(&self) -> Result<DesktopOutput> {
        let windows = self.with_display(Display::windows).await?;

        let mut text = format!("{} windows", windows.len());
        for window in &windows {
            text.push('\n');
            text.push_str(&window.describe());
        }
        Ok(DesktopOutput::new(text, ActionData::Windows { windows }))
    }
}
