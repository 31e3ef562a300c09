//! The video that a link means.

use url::Url;

const SITES: [&str; 3] = ["youtube.com", "youtube-nocookie.com", "youtu.be"];

fn is_id(text: &str) -> bool {
    text.len() == 11 && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

/// The id in any common form of link, or the id itself.
pub(crate) fn video_id(link: &str) -> Option<String> {
    let link = link.trim();
    if is_id(link) {
        return Some(link.into());
    }
    let url = Url::parse(&if link.contains("://") {
        link.into()
    } else {
        format!("https://{}", link.trim_start_matches('/'))
    })
    .ok()?;
    let site = SITES.into_iter().find(|site| {
        url.host_str()
            .and_then(|host| host.strip_suffix(site))
            .is_some_and(|start| start.is_empty() || start.ends_with('.'))
    })?;
    let value = |wanted: &str| url.query_pairs().find(|(key, _)| key == wanted).map(|(_, value)| value.into_owned());
    let id = match url.path_segments()?.collect::<Vec<_>>()[..] {
        ["attribution_link"] => value("u")?.split_once("v=")?.1.to_owned(),
        ["embed" | "shorts" | "live" | "v" | "e" | "watch", id, ..] if !id.is_empty() && id != "videoseries" => {
            id.into()
        }
        [id, ..] if site == "youtu.be" => id.into(),
        _ => value("v")?,
    };
    id.split(['&', '?']).next().filter(|id| is_id(id)).map(Into::into)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn link_forms() {
        let forms = "ID https://www.youtube.com/watch?v=ID http://m.youtube.com/watch?feature=share&v=ID&t=1s#x youtu.be/ID?si=x \
                     https://youtu.be/ID&t=1 https://music.youtube.com/watch?v=ID&list=L https://youtube.com/shorts/ID/ //www.youtube.com/v/ID \
                     https://www.youtube-nocookie.com/embed/ID?rel=0 https://www.youtube.com/live/ID https://youtube.com/attribution_link?u=%2Fwatch%3Fv%3DID%26a";
        for form in forms.split_whitespace() {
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
