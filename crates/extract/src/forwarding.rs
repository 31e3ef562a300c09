//! Pages that only send their reader on to another.

use url::Url;

use crate::dom::{attribute, is_inside, tag_name};
use crate::parse::parse_html;

/// A page that waits longer wants to be read first.
const MAX_DELAY_SECS: f64 = 5.0;

/// The address in a page's `<meta http-equiv="refresh" content="0; url=...">`.
pub fn forwarding_address(html: &str, url: &Url) -> Option<Url> {
    if !html.to_ascii_lowercase().contains("refresh") {
        return None;
    }
    let page = parse_html(html).ok()?;
    let is_refresh = |node: &_| attribute(*node, "http-equiv").is_some_and(|name| name.eq_ignore_ascii_case("refresh"));
    // One in `noscript` leads to a page that asks for scripts.
    let meta = page
        .tree
        .root()
        .descendants()
        .filter(is_refresh)
        .find(|node| tag_name(*node) == "meta" && !is_inside(*node, "noscript"))?;

    let (delay, target) = attribute(meta, "content")?.split_once([';', ','])?;
    let target = match target.split_once('=') {
        Some((name, address)) if name.trim().eq_ignore_ascii_case("url") => address,
        _ => target,
    };
    let next = url.join(target.trim().trim_matches(['\'', '"'])).ok()?;
    let is_soon = delay.trim().parse::<f64>().is_ok_and(|seconds| seconds <= MAX_DELAY_SECS);
    (is_soon && next != *url && matches!(next.scheme(), "http" | "https")).then_some(next)
}
