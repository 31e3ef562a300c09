//! The `Target` domain. A target is a tab, a frame in another process, or a worker.

use serde::{Deserialize, Serialize};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct TargetInfo {
    pub target_id: String,
    /// `page` for a tab, `iframe`, `worker` and so on.
    #[serde(rename = "type")]
    pub kind: String,
    pub title: Option<String>,
    pub url: String,
    pub opener_id: Option<String>,
    pub browser_context_id: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SetAutoAttach {
    auto_attach: bool,
    wait_for_debugger_on_start: bool,
    flatten: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    filter: Option<Vec<TargetFilter>>,
}
command!(SetAutoAttach, "Target.setAutoAttach");

#[derive(Serialize)]
struct TargetFilter {
    #[serde(rename = "type")]
    kind: &'static str,
}

impl SetAutoAttach {
    /// Attaches to each new target below the session's own. It stays paused until it is told to run.
    pub fn to_children() -> Self {
        Self { auto_attach: true, wait_for_debugger_on_start: true, flatten: true, filter: None }
    }

    /// The same, but only for tabs.
    pub fn to_tabs() -> Self {
        Self { filter: Some(vec![TargetFilter { kind: "page" }]), ..Self::to_children() }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DetachFromTarget<'a> {
    pub session_id: &'a str,
}
command!(DetachFromTarget<'_>, "Target.detachFromTarget");

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CreateBrowserContext<'a> {
    pub dispose_on_detach: bool,
    pub proxy_server: &'a str,
    pub proxy_bypass_list: &'a str,
}
command!(CreateBrowserContext<'_>, "Target.createBrowserContext", CreatedContext);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct CreatedContext {
    pub browser_context_id: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CreateTarget<'a> {
    pub url: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub browser_context_id: Option<String>,
}
command!(CreateTarget<'_>, "Target.createTarget", CreatedTarget);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct CreatedTarget {
    pub target_id: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CloseTarget {
    pub target_id: String,
}
command!(CloseTarget, "Target.closeTarget");

#[derive(Serialize)]
pub(crate) struct GetTargets {}
command!(GetTargets, "Target.getTargets", Targets);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Targets {
    pub target_infos: Vec<TargetInfo>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct GetTargetInfo {
    pub target_id: String,
}
command!(GetTargetInfo, "Target.getTargetInfo", DescribedTarget);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct DescribedTarget {
    pub target_info: TargetInfo,
}

// Events

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct AttachedToTarget {
    pub session_id: String,
    pub target_info: TargetInfo,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct DetachedFromTarget {
    pub session_id: String,
}
