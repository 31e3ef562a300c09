//! The cookies of a named profile.
//!
//! Chromium writes its own only now and then, and drops those that have no date when it ends. Most sign-ins are of
//! that kind. So they are saved after each call, and put back at the start.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolrack_api::fs::stored;
use toolrack_api::util::lock;
use toolrack_api::{Context, Error, Result};

use crate::cdp::storage::{ClearCookies, GetCookies, SetCookies};
use crate::devtools::{BROWSER_SESSION, DevTools};

const FORMAT: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u64,
    cookies: Vec<Value>,
}

pub(crate) struct CookieFile {
    path: PathBuf,
    saved: Mutex<Vec<Value>>,
}

impl CookieFile {
    /// Gives the browser the cookies that were saved in `profile`.
    pub async fn restore(profile: &Path, devtools: &DevTools, cx: &Context) -> Result<Self> {
        let path = profile.join("toolrack-cookies.json");
        let own_path = path.clone();
        let saved = cx.with_files(move |_| read(&own_path)).await?;
        // Chromium's own may be older, and still hold a sign-in that has ended.
        devtools.call(BROWSER_SESSION, ClearCookies {}).await?;
        for cookie in saved.chunks(1) {
            // One that has expired must not keep the others out.
            let _ = devtools.call(BROWSER_SESSION, SetCookies { cookies: cookie }).await;
        }
        Ok(Self { path, saved: Mutex::new(saved) })
    }

    pub async fn save(&self, devtools: &DevTools, cx: &Context) -> Result<()> {
        let cookies = devtools.call(BROWSER_SESSION, GetCookies {}).await?.cookies;
        if *lock(&self.saved) == cookies {
            return Ok(());
        }
        let (path, contents) = (self.path.clone(), Stored { format: FORMAT, cookies: cookies.clone() });
        cx.with_files(move |_| stored::save(&path, &contents)).await?;
        *lock(&self.saved) = cookies;
        Ok(())
    }
}

fn read(path: &Path) -> Result<Vec<Value>> {
    match std::fs::read(path) {
        Ok(bytes) => Ok(stored::parse::<Stored>(path, &bytes, FORMAT)?.cookies),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        Err(cause) => Err(Error::io(path.display(), &cause)),
    }
}
