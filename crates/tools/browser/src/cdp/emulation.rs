//! The `Emulation` domain.

use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SetFocusEmulationEnabled {
    pub enabled: bool,
}
command!(SetFocusEmulationEnabled, "Emulation.setFocusEmulationEnabled");

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SetDeviceMetricsOverride {
    pub width: u32,
    pub height: u32,
    /// 0 keeps the screen's own.
    pub device_scale_factor: u32,
    pub mobile: bool,
}
command!(SetDeviceMetricsOverride, "Emulation.setDeviceMetricsOverride");

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ClearDeviceMetricsOverride {}
command!(ClearDeviceMetricsOverride, "Emulation.clearDeviceMetricsOverride");
