//! Starting Chromium with a profile of its own, or attaching to one that runs.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use toolrack_api::exec::{Command, Job, Trust, desktop_variables, find_program};
use toolrack_api::fs::{create_private_dir, lock_folder};
use toolrack_api::net::{Request, parse_url};
use toolrack_api::util::random_name;
use toolrack_api::{Context, Error, Result, bail, error};

use crate::devtools::DevTools;

const PROGRAMS: [&str; 11] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "microsoft-edge",
    "microsoft-edge-stable",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
    "C:/Program Files/Google/Chrome/Application/chrome.exe",
    "C:/Program Files (x86)/Microsoft/Edge/Application/msedge.exe",
];
/// The first lines leave the proxy as the only way out. The others keep the browser quiet, and its tabs awake.
const FLAGS: &str = "--proxy-bypass-list=<-loopback> --disable-quic --dns-prefetch-disable \
    --force-webrtc-ip-handling-policy=disable_non_proxied_udp --webrtc-ip-handling-policy=disable_non_proxied_udp \
    --no-startup-window --no-first-run --no-default-browser-check --disable-sync \
    --disable-background-networking --disable-component-update --disable-default-apps --disable-extensions \
    --disable-component-extensions-with-background-pages --disable-breakpad --disable-field-trial-config --no-pings \
    --disable-search-engine-choice-screen --disable-client-side-phishing-detection --disable-domain-reliability \
    --disable-background-timer-throttling --disable-backgrounding-occluded-windows --disable-renderer-backgrounding \
    --disable-hang-monitor --disable-popup-blocking --disable-prompt-on-repost --disable-back-forward-cache \
    --disable-smooth-scrolling --password-store=basic --use-mock-keychain --mute-audio --window-size=1280,900 \
    --disable-features=Translate,MediaRouter,DialMediaRouteProvider,OptimizationHints,AutofillServerCommunication,PaintHolding,HttpsUpgrades,NetworkTimeServiceQuerying";
/// Chromium reads commands on descriptor 3 and answers on 4.
const PIPE_SHELL: &str = "exec \"$@\" 3<&0 4>&1 0</dev/null 1>&2";

/// `[browser]`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    path: Option<String>,
    args: Vec<String>,
    headless: Option<bool>,
    /// The DevTools address of a browser that runs already.
    connect: Option<String>,
}

/// The browser's process and its profile, which go together.
pub(crate) struct Process {
    pub job: Arc<Job>,
    profile: PathBuf,
    _in_use: Option<File>,
}

impl Drop for Process {
    fn drop(&mut self) {
        self.job.stop();
        // One that is still ending would write to it again. The next start removes it then.
        if !self.job.status().running {
            let _ = fs::remove_dir_all(&self.profile);
        }
    }
}

/// A new profile in the private state, where no tool can read its cookies. Those of ended toolracks are removed.
fn new_profile(profiles: &Path) -> std::io::Result<(PathBuf, Option<File>)> {
    create_private_dir(profiles)?;
    let (_turn, profile) = (lock_folder(profiles), profiles.join(random_name('p')));
    for old in profiles
        .read_dir()?
        .flatten()
        .filter(|old| toolrack_api::fs::folder_lock(&old.path()).is_ok_and(|folder| folder.try_lock().is_ok()))
    {
        let _ = fs::remove_dir_all(old.path());
    }
    let in_use = create_private_dir(&profile).map(|()| lock_folder(&profile))?;
    Ok((profile, in_use))
}

async fn start(settings: &Settings, headless: bool, proxy: &str, cx: &Context) -> Result<(Arc<DevTools>, Process)> {
    let program = match &settings.path {
        Some(path) => {
            find_program(path).ok_or_else(|| error!(Unavailable, "browser.path names {path}, which is no program"))?
        }
        None => PROGRAMS.into_iter().find_map(find_program).ok_or_else(|| {
            error!(Unavailable, "there is no browser; install Chromium, Chrome or Edge, or set browser.path")
        })?,
    };
    let mut env = desktop_variables();
    if !headless && cfg!(target_os = "linux") && !env.iter().any(|(name, _)| name.ends_with("DISPLAY")) {
        bail!(Unavailable, "there is no display to show the browser on; start it with headless");
    }
    let profiles = cx.scope().roots().folders.state.join("browser");
    let (profile, _in_use) = new_profile(&profiles).map_err(|cause| Error::io(profiles.display(), &cause))?;
    let mut args: Vec<String> = FLAGS.split_whitespace().map(Into::into).collect();
    args.extend([format!("--proxy-server={proxy}"), format!("--user-data-dir={}", profile.display())]);
    args.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1".into());
    args.extend(["--headless", "--hide-scrollbars", "--disable-gpu"].into_iter().filter(|_| headless).map(Into::into));
    // Chromium does not start as root with its own sandbox on.
    args.extend(toolrack_api::fs::is_root().then(|| "--no-sandbox".into()));
    args.extend_from_slice(&settings.args);
    // It puts a socket in TMPDIR, whose path must be short.
    env.extend(
        [
            ("TMPDIR", std::env::temp_dir()),
            ("XDG_CONFIG_HOME", profile.clone()),
            ("XDG_CACHE_HOME", cx.scope().roots().folders.cache.join("browser")),
        ]
        .map(|(name, path)| (name.into(), path.display().to_string())),
    );
    let program = program.to_string_lossy();
    let (first, lead) = match cfg!(windows) {
        true => (&*program, vec!["--remote-debugging-port=0"]),
        false => ("/bin/sh", vec!["-c", PIPE_SHELL, "sh", &program, "--remote-debugging-pipe"]),
    };
    let command = Command::new(first, lead.into_iter().map(String::from).chain(args), &profile, Trust::Full);
    let (job, input, output) = cx.processes().start_piped(Command { env, ..command }, &cx.conditions())?;
    let process = Process { job, profile, _in_use };
    Ok((if cfg!(windows) { on_own_port(&process).await? } else { DevTools::over_pipes(input, output) }, process))
}

/// Where it cannot be given pipes, the browser listens on loopback, and writes in its profile where.
async fn on_own_port(process: &Process) -> Result<Arc<DevTools>> {
    while process.job.status().running {
        let written = fs::read_to_string(process.profile.join("DevToolsActivePort")).unwrap_or_default();
        if let Some(Ok(url)) =
            written.split_once('\n').map(|(port, path)| format!("ws://127.0.0.1:{port}{path}").parse())
        {
            return DevTools::over_socket(&url).await;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    bail!(Unavailable, "the browser did not start: {}", process.job.recent().trim())
}

/// toolrack's tabs get a context of their own there, since only a new one can be given the proxy.
async fn attach(address: &str, proxy: &str, cx: &Context) -> Result<Arc<DevTools>> {
    let mut socket = address.to_owned();
    if !address.starts_with("ws://") {
        let request =
            Request::new(parse_url(&format!("{}/json/version", address.trim_end_matches('/')))?).to_service(true);
        let about =
            cx.network().send(request).await.map_err(|error| error.within("browser.connect"))?.bytes(1 << 20).await?;
        socket = serde_json::from_slice::<Value>(&about).unwrap_or_default()["webSocketDebuggerUrl"]
            .as_str()
            .unwrap_or_default()
            .into();
    }
    let socket =
        socket.parse().map_err(|_| error!(Unavailable, "browser.connect is not the DevTools address of a browser"))?;
    let (devtools, options) = (
        DevTools::over_socket(&socket).await?,
        json!({ "disposeOnDetach": true, "proxyServer": proxy, "proxyBypassList": "<-loopback>" }),
    );
    let made: Value = devtools.ask("", "Target.createBrowserContext", options).await?;
    devtools
        .state
        .send_modify(|state| state.context = Some(made["browserContextId"].as_str().unwrap_or_default().into()));
    Ok(devtools)
}

pub(crate) async fn connect(
    headless: Option<bool>,
    proxy: &str,
    cx: &Context,
) -> Result<(Arc<DevTools>, Option<Process>)> {
    let settings = cx.settings::<Settings>();
    let (devtools, process) = match &settings.connect {
        Some(address) => (attach(address, proxy, cx).await?, None),
        None => start(&settings, headless.or(settings.headless).unwrap_or(true), proxy, cx)
            .await
            .map(|(devtools, process)| (devtools, Some(process)))?,
    };
    let folder = cx.scope().roots().folders.file_cache().join("downloads").join(random_name('d'));
    let mut downloads = json!({ "behavior": "allow", "downloadPath": folder.to_string_lossy(), "eventsEnabled": true });
    devtools.state.borrow().context.iter().for_each(|context| downloads["browserContextId"] = json!(context));
    devtools.tell("", "Browser.setDownloadBehavior", downloads);
    let watching =
        json!({ "autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, "filter": [{ "type": "page" }] });
    match (devtools.ask::<Value>("", "Target.setAutoAttach", watching).await, process) {
        (Err(_), Some(process)) => {
            let _ = tokio::time::timeout(Duration::from_secs(1), process.job.until(|_| false)).await;
            bail!(Unavailable, "the browser did not start: {}", process.job.recent().trim())
        }
        (started, process) => started.map(|_| (devtools, process)),
    }
}
