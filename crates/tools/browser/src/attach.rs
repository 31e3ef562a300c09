//! Attaching to a browser that runs already, at the address in `browser.connect`.

use std::sync::Arc;

use toolrack_api::net::{Request, parse_url};
use toolrack_api::{Context, Result, error};
use url::Url;

use crate::cdp::browser::Version;
use crate::cdp::target::CreateBrowserContext;
use crate::devtools::{BROWSER_SESSION, DevTools};
use crate::transport;

const MAX_VERSION_BYTES: usize = 1 << 20;

/// toolrack's tabs get a browser context of their own, since only a new one can be given the proxy.
pub(crate) async fn attach(address: &str, proxy: &str, cx: &Context) -> Result<Arc<DevTools>> {
    let url = websocket_url(address, cx).await?;
    let devtools = transport::over_websocket(&url).await?;

    let create =
        CreateBrowserContext { dispose_on_detach: true, proxy_server: proxy, proxy_bypass_list: "<-loopback>" };
    let context = devtools.call(BROWSER_SESSION, create).await?;
    devtools.update_state(|state| state.context_id = Some(context.browser_context_id));
    Ok(devtools)
}

/// `address` is the WebSocket itself, or the browser's HTTP port, which says where that is.
async fn websocket_url(address: &str, cx: &Context) -> Result<Url> {
    let parsed = if address.starts_with("ws://") {
        Url::parse(address)
    } else {
        let version = fetch_version(address, cx).await?;
        Url::parse(&version.web_socket_debugger_url)
    };
    parsed.map_err(|cause| {
        error!(Unavailable, "browser.connect is not the DevTools address of a browser").with_source(cause)
    })
}

async fn fetch_version(address: &str, cx: &Context) -> Result<Version> {
    let url = parse_url(&format!("{}/json/version", address.trim_end_matches('/')))?;
    let request = Request::new(url).to_service(true);
    let mut response = cx.http().send(request).await.map_err(|error| error.within("browser.connect"))?;
    let body = response.bytes(MAX_VERSION_BYTES).await?;
    Ok(serde_json::from_slice(&body).unwrap_or_default())
}
