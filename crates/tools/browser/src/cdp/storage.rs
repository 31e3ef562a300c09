//! The `Storage` domain. Cookies are only kept and given back, so they stay as the browser wrote them.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct GetCookies {}
command!(GetCookies, "Storage.getCookies", Cookies);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Cookies {
    pub cookies: Vec<Value>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ClearCookies {}
command!(ClearCookies, "Storage.clearCookies");

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SetCookies<'a> {
    pub cookies: &'a [Value],
}
command!(SetCookies<'_>, "Storage.setCookies");
