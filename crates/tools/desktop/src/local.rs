//! The actions on this machine's X11 display.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;
use toolrack_api::exec::{Command, Keep, Trust, desktop_variables};
use toolrack_api::fs::{OutputFile, picture};
use toolrack_api::util::lock;
use toolrack_api::{Context, Error, Illustrated, Image, Result, bail, clip, error};

use crate::accessibility::{Bus, Object};
use crate::desktop::{Action, Args};
use crate::x11::{Display, Done};
use crate::{apps, says};

/// The pixels that one step of a mouse wheel stands for.
const WHEEL_STEP: u16 = 50;
/// How long an application gets to take the focus, or to fail at its start.
const REACTION_TIME: Duration = Duration::from_millis(150);

/// The controls that a session's snapshots have shown. A ref is a place in this list.
#[derive(Default)]
struct Refs(Mutex<Vec<Object>>);

struct Local<'a> {
    display: Arc<Display>,
    cx: &'a Context,
}

/// Saves a picture, and shows it at a size that models take.
pub(crate) async fn picture(bytes: Vec<u8>, cx: &Context) -> Result<Illustrated> {
    cx.with_files(move |files| {
        let fitted = picture::fit(&bytes)?;
        let file = OutputFile::save(files.scope().roots(), picture::extension(&bytes).unwrap_or("png"), &bytes)
            .map_err(|cause| Error::io("the picture", &cause))?;
        let (width, height) = fitted.original;
        let scale = (fitted.size != fitted.original).then(|| {
            format!("; multiply what you see by {:.3} for x and y", f64::from(width) / f64::from(fitted.size.0))
        });
        let done = says(
            format!("{width} by {height}, saved as {}{}", file.describe(), scale.unwrap_or_default()),
            json!({ "path": file.describe(), "width": width, "height": height }),
        );
        Ok(Illustrated(done.0, Image::of(&fitted.bytes).into_iter().collect()))
    })
    .await
}

impl Local<'_> {
    async fn with<T: Send + 'static>(&self, work: impl FnOnce(&Display) -> Done<T> + Send + 'static) -> Result<T> {
        let display = self.display.clone();
        self.cx.with_files(move |_| work(&display).map_err(|fault| fault.0)).await
    }

    async fn snapshot(&self, args: &Args) -> Result<Illustrated> {
        let (bus, refs) = (Bus::open().await?, self.cx.state::<Refs>());
        let nodes = bus
            .outline(
                args.app.as_deref(),
                args.region,
                args.max_depth.unwrap_or(60).into(),
                args.include_non_interactive == Some(true),
            )
            .await;
        let mut known = lock(&refs.0);
        let mut number = |control: Object| {
            let at = known.iter().position(|other| *other == control).unwrap_or_else(|| {
                known.push(control);
                known.len() - 1
            });
            format!(" [d{}]", at + 1)
        };
        let lines: Vec<_> = nodes
            .into_iter()
            .map(|node| {
                format!("{}{}{}", " ".repeat(node.depth), node.line, node.control.map(&mut number).unwrap_or_default())
            })
            .collect();
        let text = if lines.is_empty() {
            let which = if args.app.is_some() { " of that name" } else { "" };
            format!("No application{which} shows its controls; screenshot and ocr work without them.")
        } else {
            lines.join("\n")
        };
        Ok(says(text, json!({ "snapshot": lines.join("\n") })))
    }

    async fn ocr(&self, args: &Args) -> Result<Illustrated> {
        let region = self.display.visible(args.region)?;
        let (bytes, corner) = match &args.image_base64 {
            Some(encoded) => (
                BASE64_STANDARD
                    .decode(encoded.trim())
                    .map_err(|_| error!(InvalidArguments, "image_base64 is not base64"))?,
                [0; 2],
            ),
            None => (self.with(move |display| display.picture(region)).await?, [region.x, region.y].map(i64::from)),
        };
        let mut lines =
            toolrack_api::ocr::read(self.cx, self.cx.with_files(move |_| picture::for_ocr(&bytes)).await?, None, true)
                .await?;
        lines.iter_mut().for_each(|line| (line.x, line.y) = (line.x + corner[0], line.y + corner[1]));
        let shown: Vec<_> = lines.iter().map(|line| format!("{} @{},{}", line.text, line.x, line.y)).collect();
        let text = lines.iter().map(|line| &*line.text).collect::<Vec<_>>().join("\n");
        Ok(says(
            if shown.is_empty() { "No text was found.".into() } else { shown.join("\n") },
            json!({ "text": text, "lines": lines }),
        ))
    }

    /// The control that a ref names, with its middle. Its window is brought to the front.
    async fn control(&self, name: &str) -> Result<(Bus, Object, (i16, i16))> {
        let stale = || error!(NotFound, "{} is not on the screen now; take a new snapshot", clip(name, 40));
        let number = name
            .trim_matches(|c: char| !c.is_ascii_digit())
            .parse::<usize>()
            .ok()
            .and_then(|number| number.checked_sub(1));
        let control = number.and_then(|at| lock(&self.cx.state::<Refs>().0).get(at).cloned()).ok_or_else(stale)?;
        let (bus, title) = (Bus::open().await?, control.window.clone());
        let area = bus.area(&control).await.ok_or_else(stale)?;
        let raise = move |display: &Display| {
            let mut namesakes: Vec<_> = display.windows()?.into_iter().filter(|window| window.title == title).collect();
            namesakes.sort_by_key(|window| {
                (area.x < window.area.x || area.y < window.area.y, -i32::from(window.area.x) - i32::from(window.area.y))
            });
            namesakes
                .first()
                .filter(|window| !window.focused)
                .map_or(Ok(()), |window| display.focus(window.id).map(|()| std::thread::sleep(REACTION_TIME)))
        };
        self.with(raise).await?;
        Ok((
            bus,
            control,
            (area.x.saturating_add_unsigned(area.width / 2), area.y.saturating_add_unsigned(area.height / 2)),
        ))
    }

    async fn point(&self, name: Option<&String>, x: Option<i16>, y: Option<i16>) -> Result<Option<(i16, i16)>> {
        match name {
            Some(name) => Ok(Some(self.control(name).await?.2)),
            None => Ok(x.zip(y)),
        }
    }

    async fn launch(&self, app: &str) -> Result<()> {
        let words = apps::command_of(app, self.cx).unwrap_or(vec![app.into()]);
        let home = self.cx.scope().roots().folders.user_home.clone().unwrap_or("/".into());
        let command = Command {
            env: desktop_variables(),
            keep: Keep::Recent,
            ..Command::new(&words[0], &words[1..], &home, Trust::Full)
        };
        let job = self.cx.processes().start(command, &self.cx.conditions())?;
        let _ = tokio::time::timeout(REACTION_TIME * 2, job.until(|status| status.exited)).await;
        match (job.status().failure, job.status().exit_code) {
            (Some(failure), _) => Err(failure),
            (_, Some(code @ 1..)) => bail!(Failed, "{app} exited with {code}: {}", job.recent().trim()),
            _ => Ok(()),
        }
    }

    async fn act(&self, args: Args) -> Result<()> {
        let button = match args.button.as_deref() {
            None | Some("left") => 1,
            Some("middle") => 2,
            Some("right") => 3,
            Some(_) => bail!(InvalidArguments, "button is left, middle or right"),
        };
        let (is_typing, mut at) =
            (matches!(args.action, Action::TypeText | Action::Paste | Action::KeyCombo), args.x.zip(args.y));
        if let Some(name) = &args.target {
            let (bus, control, middle) = self.control(name).await?;
            if args.action == Action::Click && button == 1 && bus.press(&control).await {
                return Ok(());
            }
            at = (!is_typing || !bus.focus(&control).await).then_some(middle);
        }
        let (end, cancel) =
            (self.point(args.end_ref.as_ref(), args.end_x, args.end_y).await?, self.cx.files().cancel().clone());
        self.with(move |display| {
            at.map_or(Ok(()), |at| display.point(at).and_then(|()| display.click(1, is_typing.into())))?;
            let turn = |delta: Option<i16>, back: u8| {
                delta.map_or(Ok(()), |delta| {
                    display.click(back + u8::from(delta > 0), delta.unsigned_abs().div_ceil(WHEEL_STEP))
                })
            };
            match (args.action, at.zip(end), &args.text.unwrap_or_default()) {
                (Action::Click, ..) => display.click(button, 1),
                (Action::DoubleClick, ..) => display.click(button, 2),
                (Action::Drag, Some((from, to)), _) => {
                    display.drag(from, to, Duration::from_millis(args.duration_ms.unwrap_or(200).min(10_000).into()))
                }
                (Action::Scroll, ..) => turn(args.delta_y, 4).and_then(|()| turn(args.delta_x, 6)),
                (Action::TypeText, _, text) => display.type_text(text, &cancel),
                (Action::Paste, _, text) => display.paste(text),
                (Action::KeyCombo, ..) => display.combination(&args.keys.unwrap_or_default()),
                (Action::FocusWindow, ..) => display.focus(args.window_id.unwrap_or_default()),
                _ => Ok(()),
            }
        })
        .await
    }
}

pub(crate) async fn perform(args: Args, cx: &Context) -> Result<Illustrated> {
    let local = match cx.with_files(|_| Ok(Display::open())).await? {
        Ok(display) => Local { display: display.into(), cx },
        Err(reason) => return Ok(crate::absent(&reason)),
    };
    match args.action {
        Action::Screenshot => {
            picture(local.with(move |display| display.picture(display.visible(args.region)?)).await?, cx).await
        }
        Action::Snapshot | Action::AxTree => local.snapshot(&args).await,
        Action::Ocr => local.ocr(&args).await,
        Action::WindowList => {
            let windows = local.with(Display::windows).await?;
            let line = |window: &crate::x11::Listed| {
                let (area, mark) = (window.area, if window.focused { ", focused" } else { "" });
                format!(
                    "\n{} {:?} ({}) at {},{}, {} by {}{mark}",
                    window.id,
                    clip(&window.title, 200),
                    window.app,
                    area.x,
                    area.y,
                    area.width,
                    area.height
                )
            };
            Ok(says(
                format!("{} windows{}", windows.len(), windows.iter().map(line).collect::<String>()),
                json!({ "windows": windows }),
            ))
        }
        Action::LaunchApp => local
            .launch(&args.app.unwrap_or_default())
            .await
            .map(|()| says("Started. It ends with this session.", json!({}))),
        _ => local.act(args).await.map(|()| says("Done.", json!({}))),
    }
}
