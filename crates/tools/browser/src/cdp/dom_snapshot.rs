//! The `DOMSnapshot` domain. A snapshot stores its nodes by column, and each string as an index into one table.

use serde::{Deserialize, Serialize};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CaptureSnapshot<'a> {
    pub computed_styles: &'a [&'a str],
}
command!(CaptureSnapshot<'_>, "DOMSnapshot.captureSnapshot", DomSnapshot);

#[derive(Default, Deserialize)]
pub(crate) struct DomSnapshot {
    pub documents: Vec<Document>,
    strings: Vec<String>,
}

impl DomSnapshot {
    /// The string at `index` of the table, or an empty one.
    pub fn string(&self, index: Option<&i64>) -> &str {
        let index = index.and_then(|&index| usize::try_from(index).ok());
        let string = index.and_then(|index| self.strings.get(index));
        string.map_or("", String::as_str)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Document {
    pub nodes: NodeColumns,
    pub layout: LayoutColumns,
    pub scroll_offset_y: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct NodeColumns {
    pub parent_index: Vec<i64>,
    pub node_name: Vec<i64>,
    pub backend_node_id: Vec<i64>,
    /// For each node, names and values in turn.
    pub attributes: Vec<Vec<i64>>,
    pub is_clickable: RareBooleanData,
    pub input_value: RareStringData,
    pub input_checked: RareBooleanData,
}

#[derive(Default, Deserialize)]
pub(crate) struct RareStringData {
    /// The nodes that have one.
    pub index: Vec<usize>,
    pub value: Vec<i64>,
}

#[derive(Default, Deserialize)]
pub(crate) struct RareBooleanData {
    /// The nodes for which it is true.
    pub index: Vec<usize>,
}

/// Has a row for each node that is laid out.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct LayoutColumns {
    pub node_index: Vec<usize>,
    /// The values of the styles that were asked for, in that order.
    pub styles: Vec<Vec<i64>>,
    /// The x, y, width and height in its document. A number that is not finite arrives as `null`.
    pub bounds: Vec<[Option<f64>; 4]>,
}
