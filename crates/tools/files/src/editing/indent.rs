//! Recognising a consistent change of indentation, and carrying it over to new lines.

use std::collections::HashMap;

use super::Lines;

pub(super) fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn columns(indent: &str, tab: i64) -> i64 {
    indent.bytes().fold(0, |column, byte| if byte == b'\t' { column + tab - column % tab } else { column + 1 })
}

/// The file's column is the sent column times `scale`, plus `shift`.
#[derive(Clone, Copy)]
struct Mapping {
    tab: i64,
    scale: (i64, i64),
    shift: i64,
}

impl Mapping {
    fn apply(&self, sent: &str) -> i64 {
        columns(sent, self.tab) * self.scale.0 / self.scale.1 + self.shift
    }

    fn fitting(pairs: &[(&str, &str)], tab: i64, scale: (i64, i64)) -> Option<Self> {
        let (sent, file) = pairs.first()?;
        let mapping = Self { tab, scale, shift: columns(file, tab) - Self { tab, scale, shift: 0 }.apply(sent) };
        pairs.iter().all(|(sent, file)| mapping.apply(sent) == columns(file, tab)).then_some(mapping)
    }
}

/// Turns indentation as a model sent it into the file's.
pub(crate) struct Reindent<'a> {
    seen: HashMap<&'a str, &'a str>,
    /// `None` if the indentation is the file's already.
    mapping: Option<Mapping>,
    tabs: bool,
}

impl<'a> Reindent<'a> {
    /// From pairs of a sent line and the file's line. `None` unless one rule explains them all and suits `new` too.
    pub fn learn(matched: impl Iterator<Item = (&'a str, &'a str)>, new: &[&str], file: &Lines) -> Option<Self> {
        let filled = matched.filter(|(sent, _)| !sent.trim().is_empty());
        let pairs: Vec<_> = filled.map(|(sent, file)| (indent_of(sent), indent_of(file))).collect();
        if pairs.iter().all(|(sent, file)| sent == file) {
            return Some(Self { seen: HashMap::new(), mapping: None, tabs: false });
        }
        let new: Vec<&str> = new.iter().filter(|line| !line.trim().is_empty()).map(|line| indent_of(line)).collect();
        let (file_tabs, file_step) = style(file);
        let tabs = pairs.iter().any(|(_, file)| file.contains('\t'))
            || (file_tabs && pairs.iter().all(|(_, file)| file.is_empty()));
        let sent: Vec<i64> = pairs.iter().map(|(sent, _)| sent).chain(&new).map(|indent| columns(indent, 4)).collect();
        let sent_step = [4, 3, 2].into_iter().find(|step| sent.iter().all(|column| column % step == 0)).unwrap_or(4);

        let widths = [if tabs { sent_step } else { file_step }, 4, 8, 2, 3];
        let shifted = || widths.into_iter().find_map(|tab| Mapping::fitting(&pairs, tab, (1, 1)));
        let scaled = |scale| Mapping::fitting(&pairs, 4, scale).filter(|_| !tabs);
        let mapping = (scaled((file_step, sent_step)).filter(|mapping| mapping.shift == 0))
            .or_else(shifted)
            .or_else(|| [(file_step, sent_step), (2, 1), (1, 2)].into_iter().find_map(scaled))?;
        let fits = new.iter().all(|indent| mapping.apply(indent) >= 0);
        fits.then(|| Self { seen: pairs.into_iter().collect(), mapping: Some(mapping), tabs })
    }

    pub fn changes_anything(&self) -> bool {
        self.mapping.is_some()
    }

    pub fn line(&self, line: &str) -> String {
        let Some(mapping) = self.mapping.filter(|_| !line.trim().is_empty()) else { return line.into() };
        let (sent, rest) = line.split_at(indent_of(line).len());
        if let Some(known) = self.seen.get(sent) {
            return format!("{known}{rest}");
        }
        let column = usize::try_from(mapping.apply(sent)).unwrap_or(0);
        let tabs = if self.tabs { column / mapping.tab as usize } else { 0 };
        format!("{}{}{rest}", "\t".repeat(tabs), " ".repeat(column - tabs * mapping.tab as usize))
    }
}

/// Whether the file mostly indents with tabs, and its usual step in spaces.
fn style(file: &Lines) -> (bool, i64) {
    let (mut tabs, mut spaces, mut steps, mut previous) = (0, 0, [0; 9], 0);
    for indent in file.iter().take(2000).filter(|line| !line.trim().is_empty()).map(indent_of) {
        if indent.contains('\t') {
            tabs += 1;
            continue;
        }
        spaces += usize::from(indent.len() > 1);
        if let Some(count) = steps.get_mut(indent.len().saturating_sub(previous)) {
            *count += 1;
        }
        previous = indent.len();
    }
    (tabs > spaces, [8, 3, 2, 4].into_iter().max_by_key(|&step| steps[step as usize]).unwrap_or(4))
}
