//! The video that a link means.

use url::Url;

const SHORT_LINK_SITE: &str = "youtu.be";
const SITES: [&str; 3] = ["youtube.com", "youtube-nocookie.com", SHORT_LINK_SITE];
const ID_LENGTH: usize = 11;
/// It stands in an id's place in the link of an embedded playlist, and looks like one.
const PLAYLIST_SEGMENT: &str = "videoseries";

/// The id in any common form of link, or the id itself.
pub(crate) fn video_id(link: &str) -> Option<String> {
    let link = link.trim();
    if is_id(link) {
        return Some(link.into());
    }

    let candidate = text_in_place_of_id(&parse_link(link)?)?;
    // Parameters can be stuck to it, as in `youtu.be/ID&t=1`.
    let id = candidate.split(['&', '?']).next()?;
    if is_id(id) { Some(id.into()) } else { None }
}

fn is_id(text: &str) -> bool {
    text.len() == ID_LENGTH && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

/// The link may lack its scheme.
fn parse_link(link: &str) -> Option<Url> {
    if link.contains("://") {
        return Url::parse(link).ok();
    }
    Url::parse(&format!("https://{}", link.trim_start_matches('/'))).ok()
}

fn text_in_place_of_id(url: &Url) -> Option<String> {
    let host = url.host_str()?;
    let site = SITES.into_iter().find(|site| is_on_site(host, site))?;

    let segments: Vec<&str> = url.path_segments()?.collect();
    match segments[..] {
        ["attribution_link"] => {
            let target = query_value(url, "u")?;
            let (_, id) = target.split_once("v=")?;
            Some(id.into())
        }
        ["embed" | "shorts" | "live" | "v" | "e" | "watch", id, ..] if !id.is_empty() && id != PLAYLIST_SEGMENT => {
            Some(id.into())
        }
        [id, ..] if site == SHORT_LINK_SITE => Some(id.into()),
        _ => query_value(url, "v"),
    }
}

/// Whether `host` is `site` or one of its subdomains.
fn is_on_site(host: &str, site: &str) -> bool {
    match host.strip_suffix(site) {
        Some(subdomain) => subdomain.is_empty() || subdomain.ends_with('.'),
        None => false,
    }
}

fn query_value(url: &Url, wanted: &str) -> Option<String> {
    let (_, value) = url.query_pairs().find(|(key, _)| key == wanted)?;
    Some(value.into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn link_forms() {
        let forms = [
            "ID",
            "https://www.youtube.com/watch?v=ID",
            "http://m.youtube.com/watch?feature=share&v=ID&t=1s#x",
            "youtu.be/ID?si=x",
            "https://youtu.be/ID&t=1",
            "https://music.youtube.com/watch?v=ID&list=L",
            "https://youtube.com/shorts/ID/",
            "//www.youtube.com/v/ID",
            "https://www.youtube-nocookie.com/embed/ID?rel=0",
            "https://www.youtube.com/live/ID",
            "https://youtube.com/attribution_link?u=%2Fwatch%3Fv%3DID%26a",
        ];
        for form in forms {
            assert_eq!(video_id(&form.replace("ID", "a-B_c123456")).as_deref(), Some("a-B_c123456"), "{form}");
        }
        for other in [
            "https://notyoutube.com/watch?v=a-B_c123456",
            "https://youtube.com/playlist?list=L",
            "youtu.be/short",
            "https://youtube.com/embed/videoseries",
        ] {
            assert_eq!(video_id(other), None, "{other}");
        }
    }
}
