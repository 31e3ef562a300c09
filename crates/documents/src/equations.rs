//! An equation of a Word or PowerPoint file on one line, in a way that keeps its meaning.

use roxmltree::Node;

use crate::marks::with_script_mark;
use crate::xml::{child, property};

/// `render_run` gives the text of a run, which is formatted as in the rest of the file.
pub(crate) fn text(node: Node, render_run: &mut dyn FnMut(Node) -> String) -> String {
    let name = node.tag_name().name();
    if matches!(name, "r" | "del" | "moveFrom") {
        return render_run(node);
    }
    let parts = Parts::of(node, render_run);
    let option = |key, default| child(node, &format!("{name}Pr")).and_then(|all| property(all, key)).unwrap_or(default);

    let base = parts.named("e").concat();
    let below = script('_', &parts.named("sub").concat());
    let above = script('^', &parts.named("sup").concat());
    match name {
        "d" => {
            let inside = parts.named("e").join(option("sepChr", "|"));
            format!("{}{inside}{}", option("begChr", "("), option("endChr", ")"))
        }
        "f" => {
            let line = if option("type", "") == "noBar" { " choose " } else { "/" };
            format!("({}){line}({})", parts.named("num").concat(), parts.named("den").concat())
        }
        "sSup" | "sSubSup" => format!("{}{below}{above}", as_base(&base)),
        "sSub" => format!("{base}{below}"),
        "sPre" => format!(" {below}{above}{base}"),
        "nary" => format!("{}{below}{above} {base}", option("chr", "∫")),
        "rad" => match parts.named("deg").concat() {
            degree if degree.is_empty() => format!("√({base})"),
            degree => format!("({base})^(1/{})", as_base(&degree)),
        },
        "func" => format!("{} {}", parts.named("fName").concat(), as_base(&base)),
        "limLow" => base + &script('_', &parts.named("lim").concat()),
        "limUpp" => base + &script('^', &parts.named("lim").concat()),
        "acc" => as_base(&base) + option("chr", "\u{302}"),
        "bar" => as_base(&base) + "\u{305}",
        "m" => format!("[{}]", parts.named("mr").join("; ")),
        "mr" => parts.named("e").join(", "),
        "eqArr" => parts.named("e").join("; "),
        _ => parts.in_a_row(),
    }
}

/// What is in an element, in order.
struct Parts<'a>(Vec<Part<'a>>);

struct Part<'a> {
    name: &'a str,
    text: String,
}

impl<'a> Parts<'a> {
    fn of(node: Node<'a, 'a>, render_run: &mut dyn FnMut(Node) -> String) -> Self {
        let mut parts = Vec::new();
        for inner in node.children().filter(Node::is_element) {
            parts.push(Part { name: inner.tag_name().name(), text: text(inner, render_run) });
        }
        Self(parts)
    }

    /// What follows a power must not seem to be part of it.
    fn in_a_row(&self) -> String {
        let mut text = String::new();
        let mut follows_script = false;
        for part in &self.0 {
            if follows_script && text.ends_with(char::is_alphanumeric) && part.text.starts_with(char::is_alphanumeric) {
                text.push(' ');
            }
            text += &part.text;
            follows_script = matches!(part.name, "sSup" | "sSub" | "sSubSup" | "func");
        }
        text
    }

    fn named(&self, name: &str) -> Vec<&str> {
        self.0.iter().filter(|part| part.name == name).map(|part| part.text.as_str()).collect()
    }
}

fn script(mark: char, text: &str) -> String {
    if text.is_empty() { String::new() } else { with_script_mark(mark, text) }
}

fn as_base(text: &str) -> String {
    if toolrack_extract::notation::is_one_term(text) { text.into() } else { format!("({text})") }
}
