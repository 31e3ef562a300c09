//! Starting Chromium.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use toolrack_api::exec::{Command, Job, desktop_variables, find_program};
use toolrack_api::{Context, Error, Result, bail, error};
use url::Url;

use crate::devtools::DevTools;
use crate::profile::Profile;
use crate::{Settings, own_calls, snap, transport};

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

/// These leave the proxy as the only way out.
const NETWORK_FLAGS: &[&str] = &[
    "--proxy-bypass-list=<-loopback>",
    "--disable-quic",
    "--dns-prefetch-disable",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
];

/// These keep the browser quiet, and its tabs awake.
const QUIET_FLAGS: &[&str] = &[
    "--no-startup-window",
    "--no-first-run",
    "--no-default-browser-check",
    "--disable-sync",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-extensions",
    "--disable-component-extensions-with-background-pages",
    "--disable-breakpad",
    "--disable-field-trial-config",
    "--no-pings",
    "--disable-search-engine-choice-screen",
    "--disable-client-side-phishing-detection",
    "--disable-domain-reliability",
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--disable-hang-monitor",
    "--disable-popup-blocking",
    "--disable-prompt-on-repost",
    "--disable-back-forward-cache",
    "--disable-smooth-scrolling",
    "--password-store=basic",
    "--use-mock-keychain",
    "--mute-audio",
    "--window-size=1280,900",
];

const DISABLED_FEATURES: &[&str] = &[
    "Translate",
    "MediaRouter",
    "DialMediaRouteProvider",
    "OptimizationHints",
    "AutofillServerCommunication",
    "PaintHolding",
    "HttpsUpgrades",
    "NetworkTimeServiceQuerying",
];

const HEADLESS_FLAGS: &[&str] = &["--headless", "--hide-scrollbars", "--disable-gpu"];

/// Chromium reads commands on descriptor 3 and answers on 4. This script moves stdin and stdout there.
const PIPE_SCRIPT: &str = "exec \"$@\" 3<&0 4>&1 0</dev/null 1>&2";
const SHELL: &str = "/bin/sh";
const PORT_FILE: &str = "DevToolsActivePort";
const PORT_POLL_INTERVAL: Duration = Duration::from_millis(20);

/// The browser's process and its profile, which go together.
pub(crate) struct Process {
    job: Arc<Job>,
    pub profile: Profile,
    /// Where it must put its downloads, if it cannot write to toolrack's folders.
    pub own_downloads: Option<PathBuf>,
}

impl Process {
    /// Ends the browser, and removes its profile.
    pub async fn stop(&self) {
        self.job.stop();
        self.wait_for_exit().await;
        self.profile.remove().await;
    }

    pub async fn wait_for_exit(&self) {
        self.job.until(|_| false).await;
    }

    /// The error for a browser that never answered, with what it printed.
    pub fn start_failure(&self) -> Error {
        error!(Unavailable, "the browser did not start: {}", self.job.recent().trim())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.job.stop();
        // A browser that is still ending would write to its profile again. The next start removes it then.
        if !self.job.status().running {
            self.profile.remove_blocking();
        }
    }
}

/// Starts a browser with the named profile, or with a new one. All its connections go through `proxy`.
pub(crate) async fn launch(
    settings: &Settings,
    headless: bool,
    profile_name: Option<&str>,
    proxy: &str,
    cx: &Context,
) -> Result<(Arc<DevTools>, Process)> {
    let program = find_browser(settings)?;
    let mut env = desktop_variables();
    let has_display = env.iter().any(|(name, _)| name.ends_with("DISPLAY"));
    if cfg!(target_os = "linux") && !headless && !has_display {
        bail!(Unavailable, "there is no display to show the browser on; start it with headless");
    }

    let folders = &cx.scope().roots().folders;
    let (own_program, user_home) = (program.clone(), folders.user_home.clone());
    let snap_folder = cx.with_files(move |_| Ok(snap::own_folder(&own_program, user_home.as_deref()))).await?;
    let base = snap_folder.as_ref().unwrap_or(&folders.state);
    let profile = match profile_name {
        Some(name) => Profile::open(folders.callers_part_of(base).join("browser-profiles"), name.into(), cx).await?,
        None => Profile::create(base.join("browser"), cx).await?,
    };
    let own_downloads = snap_folder.is_some().then(|| profile.path.join("downloads"));
    // Chromium puts a socket in TMPDIR, whose path must be short.
    env.push(("TMPDIR".into(), std::env::temp_dir().display().to_string()));
    env.push(("XDG_CONFIG_HOME".into(), profile.path.display().to_string()));
    env.push(("XDG_CACHE_HOME".into(), folders.callers_part_of(&folders.cache).join("browser").display().to_string()));

    // An earlier run of a named profile has left the port that it had.
    if cfg!(windows) {
        let _ = std::fs::remove_file(profile.path.join(PORT_FILE));
    }
    let flags = flags(settings, headless, proxy, &profile.path);
    let mut command = debugging_command(&program, flags, &profile.path);
    command.env = env;
    let (started, stdin, stdout) = cx.commands().start_piped(command).await?;
    let process = Process { job: started.release(), profile, own_downloads };

    let devtools =
        if cfg!(windows) { connect_to_port(&process, cx).await? } else { transport::over_pipes(stdin, stdout) };
    Ok((devtools, process))
}

/// The program that starting the browser begins with, for a plan to name.
pub(crate) fn first_program(settings: &Settings) -> Option<String> {
    if cfg!(windows) { Some(find_browser(settings).ok()?.to_string_lossy().into()) } else { Some(SHELL.into()) }
}

fn find_browser(settings: &Settings) -> Result<PathBuf> {
    if let Some(path) = &settings.path {
        return find_program(path).ok_or_else(|| error!(Unavailable, "browser.path names {path}, which is no program"));
    }
    let Some(program) = PROGRAMS.into_iter().find_map(find_program) else {
        bail!(Unavailable, "there is no browser; install Chromium, Chrome or Edge, or set browser.path");
    };
    Ok(program)
}

fn flags(settings: &Settings, headless: bool, proxy: &str, profile: &Path) -> Vec<String> {
    let mut flags: Vec<String> = NETWORK_FLAGS.iter().chain(QUIET_FLAGS).map(|&flag| flag.into()).collect();
    flags.push(format!("--disable-features={}", DISABLED_FEATURES.join(",")));
    flags.push(own_calls::SIGN_IN_FLAG.into());
    flags.push(format!("--proxy-server={proxy}"));
    flags.push(format!("--user-data-dir={}", profile.display()));
    flags.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1".into());
    if headless {
        flags.extend(HEADLESS_FLAGS.iter().map(|&flag| flag.into()));
    }
    // Chromium does not start as root with its own sandbox on.
    if toolrack_api::fs::is_root() {
        flags.push("--no-sandbox".into());
    }
    flags.extend_from_slice(&settings.args);
    flags
}

/// Runs `browser` with DevTools on its stdin and stdout or, on Windows, on a port.
fn debugging_command(browser: &Path, flags: Vec<String>, cwd: &Path) -> Command {
    let browser = browser.to_string_lossy();
    let (program, first_args) = if cfg!(windows) {
        (&*browser, vec!["--remote-debugging-port=0"])
    } else {
        (SHELL, vec!["-c", PIPE_SCRIPT, "sh", &browser, "--remote-debugging-pipe"])
    };
    let args = first_args.into_iter().map(String::from).chain(flags);
    Command::new(program, args, cwd)
}

/// Where it cannot be given pipes, the browser listens on loopback, and writes the address to a file in its profile.
async fn connect_to_port(process: &Process, cx: &Context) -> Result<Arc<DevTools>> {
    while process.job.status().running {
        let port_file = process.profile.path.join(PORT_FILE);
        if let Some(url) = cx.with_files(move |_| Ok(read_port_file(&port_file))).await? {
            return transport::over_websocket(&url).await;
        }
        tokio::time::sleep(PORT_POLL_INTERVAL).await;
    }
    Err(process.start_failure())
}

fn read_port_file(file: &Path) -> Option<Url> {
    let contents = std::fs::read_to_string(file).ok()?;
    let (port, path) = contents.split_once('\n')?;
    format!("ws://127.0.0.1:{port}{path}").parse().ok()
}
