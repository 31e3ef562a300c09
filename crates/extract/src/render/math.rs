//! MathML on one line, in a way that keeps its meaning: `10^3`, `(a+b)/2`, `√x`.

use crate::dom::{Node, attribute, collapse_whitespace, own_text, single_line_text, tag_name};

pub(super) fn formula(math: Node) -> String {
    // What the author wrote says it best.
    let is_tex =
        |node: &Node| tag_name(*node) == "annotation" && attribute(*node, "encoding") == Some("application/x-tex");
    match math.descendants().find(is_tex) {
        Some(source) => single_line_text(source),
        None => collapse_whitespace(&write(math)),
    }
}

fn write(node: Node) -> String {
    if let Some(text) = own_text(node) {
        // MathML has signs for multiplying and the like that are never seen.
        return text.trim().replace(['\u{2061}', '\u{2062}', '\u{2063}', '\u{2064}'], " ");
    }
    let parts: Vec<String> = node.children().map(write).filter(|part| !part.is_empty()).collect();
    match (tag_name(node), &parts[..]) {
        ("annotation" | "annotation-xml" | "mphantom", _) => String::new(),
        ("msup", [base, above]) => format!("{}^{}", as_base(base), grouped(above)),
        ("mover", [base, above]) => format!("{base}^{}", grouped(above)),
        ("msub" | "munder", [base, below]) => format!("{base}_{}", grouped(below)),
        ("msubsup" | "munderover", [base, below, above]) => format!("{base}_{}^{}", grouped(below), grouped(above)),
        ("mfrac", [above, below])
            if attribute(node, "linethickness").is_some_and(|width| width.starts_with('0') && !width.contains('.')) =>
        {
            format!("{} choose {}", grouped(above), grouped(below))
        }
        ("mmultiscripts", _) => with_scripts(node),
        ("mfrac", [above, below]) => format!("({}/{})", grouped(above), grouped(below)),
        ("msqrt", _) => format!("√({})", parts.concat()),
        ("mroot", [base, degree]) => format!("{}^(1/{})", grouped(base), grouped(degree)),
        ("mfenced" | "mtr", _) => format!("({})", parts.join(", ")),
        ("mtext" | "mspace", _) => format!(" {} ", parts.concat()),
        _ => parts.concat(),
    }
}

fn grouped(part: &str) -> String {
    if part.chars().count() == 1 { part.into() } else { format!("({part})") }
}

fn as_base(part: &str) -> String {
    if crate::notation::is_one_term(part) { part.into() } else { grouped(part) }
}

/// After the base come pairs of an index and a power. Those after `mprescripts` stand before it.
fn with_scripts(node: Node) -> String {
    let mut parts = node.children().filter(|child| child.value().is_element());
    let base = parts.next().map(write).unwrap_or_default();
    let (mut before, mut after) = (String::new(), String::new());
    let mut side = &mut after;
    let mut marks = ['_', '^'].into_iter().cycle();
    for part in parts {
        if tag_name(part) == "mprescripts" {
            side = &mut before;
            continue;
        }
        let (mark, text) = (marks.next().unwrap_or('_'), write(part));
        if !text.is_empty() {
            *side += &format!("{mark}({text})");
        }
    }
    format!("{before}{base}{after}")
}
