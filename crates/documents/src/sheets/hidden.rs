//! The rows and columns that a sheet does not show. A total may leave them out, so they are marked.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::rows::column_name;

#[derive(Default)]
pub(super) struct Hidden {
    /// The last row of each run, by its first. They count from 0.
    rows: BTreeMap<u32, u32>,
    columns: Vec<RangeInclusive<u32>>,
}

impl Hidden {
    pub fn add_rows(&mut self, rows: RangeInclusive<u32>) {
        self.rows.insert(*rows.start(), *rows.end());
    }

    pub fn add_columns(&mut self, columns: RangeInclusive<u32>) {
        match self.columns.last_mut() {
            Some(last) if last.end().checked_add(1) == Some(*columns.start()) => *last = *last.start()..=*columns.end(),
            _ => self.columns.push(columns),
        }
    }

    pub fn has_row(&self, row: u32) -> bool {
        self.rows.range(..=row).next_back().is_some_and(|(_, &last)| row <= last)
    }

    /// A line that names the hidden ones among the first `count` columns, after a line break. Empty if there are none.
    pub fn columns_line(&self, count: u32) -> String {
        let mut names = Vec::new();
        for columns in self.columns.iter().filter(|columns| *columns.start() < count) {
            let first = column_name(*columns.start());
            let last = column_name((*columns.end()).min(count - 1));
            names.push(if first == last { first } else { format!("{first}-{last}") });
        }
        if names.is_empty() { String::new() } else { format!("\n[hidden columns: {}]", names.join(", ")) }
    }
}
