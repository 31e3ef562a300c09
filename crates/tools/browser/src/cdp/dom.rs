//! The `DOM` domain.

use serde::{Deserialize, Serialize};

use super::runtime::RemoteObject;

/// The two ways in which a command can name a node.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum NodeHandle<'a> {
    ObjectId(&'a str),
    /// `None` if the message that should have had the id did not. The browser then refuses the command.
    BackendNodeId(Option<i64>),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ResolveNode<'a> {
    pub backend_node_id: i64,
    pub object_group: &'a str,
}
command!(ResolveNode<'_>, "DOM.resolveNode", ResolvedNode);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ResolvedNode {
    pub object: RemoteObject,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DescribeNode<'a> {
    #[serde(flatten)]
    pub node: NodeHandle<'a>,
}
command!(DescribeNode<'_>, "DOM.describeNode", DescribedNode);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct DescribedNode {
    pub node: Node,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Node {
    pub backend_node_id: Option<i64>,
    /// For an `<iframe>`, the frame in it.
    pub frame_id: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct GetFrameOwner {
    pub frame_id: Option<String>,
}
command!(GetFrameOwner, "DOM.getFrameOwner", FrameOwner);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct FrameOwner {
    pub backend_node_id: Option<i64>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct GetBoxModel {
    pub backend_node_id: Option<i64>,
}
command!(GetBoxModel, "DOM.getBoxModel", NodeBoxes);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct NodeBoxes {
    pub model: BoxModel,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct BoxModel {
    pub content: Quad,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct GetContentQuads<'a> {
    pub object_id: &'a str,
}
command!(GetContentQuads<'_>, "DOM.getContentQuads", ContentQuads);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ContentQuads {
    pub quads: Vec<Quad>,
}

/// The x and y of each of four corners in turn, clockwise. A number that is not finite arrives as `null`.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub(crate) struct Quad {
    coordinates: Vec<Option<f64>>,
}

impl Quad {
    pub fn xs(&self) -> impl Iterator<Item = f64> {
        self.coordinates.iter().step_by(2).flatten().copied()
    }

    pub fn ys(&self) -> impl Iterator<Item = f64> {
        self.coordinates.iter().skip(1).step_by(2).flatten().copied()
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ScrollIntoViewIfNeeded<'a> {
    pub object_id: &'a str,
}
command!(ScrollIntoViewIfNeeded<'_>, "DOM.scrollIntoViewIfNeeded");

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SetFileInputFiles<'a> {
    pub files: &'a [String],
    #[serde(flatten)]
    pub node: NodeHandle<'a>,
}
command!(SetFileInputFiles<'_>, "DOM.setFileInputFiles");
