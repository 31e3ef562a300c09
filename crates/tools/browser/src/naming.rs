//! A name for a control that has none, from what its markup calls it.

use crate::dom::DomNode;

const MAX_WORDS: usize = 4;
const MAX_NODES_SEARCHED: usize = 8;
/// A longer word is made by a machine.
const MAX_WORD_BYTES: usize = 20;
const LABEL_ATTRIBUTES: [&str; 6] = ["aria-label", "title", "alt", "data-tooltip", "data-icon", "data-action"];
const ICON_PREFIXES: [&str; 8] = ["icon-", "fa-", "bi-", "lucide-", "mdi-", "glyphicon-", "octicon-", "ui-icon-"];
/// Words in names that say nothing about what a control does.
const DULL_WORDS: &str = "icon icons btn button fa fas far fw solid regular light bi mdi lucide glyphicon octicon svg img \
    image ui js css sm md lg xl flex inline block items justify center rounded text bg px py mx my mr ml mt mb gap \
    corner all state widget cursor pointer hover form control input default wrapper container sprite png jpg gif webp";
const SHAPES: [&str; 8] = ["circle", "ellipse", "rect", "polygon", "polyline", "line", "path", "CANVAS"];

/// `subtree` is the control, and what is in it. The name is empty if its markup says nothing.
pub(crate) fn guess_name(subtree: &[DomNode]) -> String {
    let Some(control) = subtree.first() else { return String::new() };
    let nodes = &subtree[..subtree.len().min(MAX_NODES_SEARCHED)];

    for node in nodes {
        for attribute in LABEL_ATTRIBUTES {
            if let Some(label) = node.attribute(attribute).filter(|label| !label.trim().is_empty()) {
                return label.into();
            }
        }
    }

    // The better sources come first.
    let mut sources: Vec<&str> = Vec::new();
    for node in nodes {
        let classes = node.attribute("class").unwrap_or_default().split_whitespace();
        sources.extend(classes.filter(|class| ICON_PREFIXES.iter().any(|prefix| class.starts_with(prefix))));
        sources.extend(picture_name(node));
    }
    for node in nodes {
        sources.extend(["id", "name", "data-testid", "class"].iter().filter_map(|name| node.attribute(name)));
    }
    let name = sources.into_iter().map(telling_words).find(|words| !words.is_empty()).unwrap_or_default();

    if !SHAPES.contains(&control.name.as_str()) {
        return name;
    }
    let colour = control.attribute("fill").filter(|fill| *fill != "none").unwrap_or_default();
    let shape = control.name.to_lowercase();
    let rest: Vec<&str> = name.split(' ').filter(|word| *word != colour && *word != shape).collect();
    format!("{colour} {shape} {}", rest.join(" "))
}

/// Such as `trash.png` for a picture's address, or `trash` for `icons.svg#trash`.
fn picture_name(node: &DomNode) -> Option<&str> {
    let address = match node.name.as_str() {
        "use" | "image" => node.attribute("href").or(node.attribute("xlink:href"))?,
        _ => node.attribute("src")?,
    };
    if address.starts_with("data:") {
        return None;
    }
    address.split('?').next()?.rsplit(['/', '#']).next()
}

/// `star mail` for `btn starMail`.
fn telling_words(names: &str) -> String {
    let mut spaced = String::new();
    // Those with a colon or a bracket are rules of style.
    for name in names.split_whitespace().filter(|name| !name.contains([':', '['])) {
        let mut follows_lowercase = false;
        for letter in name.chars() {
            if follows_lowercase && letter.is_uppercase() {
                spaced.push(' ');
            }
            spaced.extend(letter.to_lowercase());
            follows_lowercase = letter.is_lowercase();
        }
        spaced.push(' ');
    }

    let mut words = Vec::new();
    for word in spaced.split(|letter: char| !letter.is_alphanumeric()) {
        let stem = word.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let is_word = stem.len() > 1 && stem.len() <= MAX_WORD_BYTES && stem.chars().all(char::is_alphabetic);
        let is_dull = DULL_WORDS.split_whitespace().any(|dull| dull == stem);
        if is_word && !is_dull && !words.contains(&word) && words.len() < MAX_WORDS {
            words.push(word);
        }
    }
    words.join(" ")
}
