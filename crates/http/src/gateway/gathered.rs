//! What concerns all callers, from every pod that runs. It starts no pod, and keeps none running.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use futures_util::future::join_all;
use serde_json::{Value, json};
use toolrack_api::{REQUEST_BYTES, Result, error};

use super::pods::{ReadyPod, name_for};
use super::{Gateway, Passed};
use crate::api::Refusal;
use crate::identity::{Identity, Role};

/// One pod that hangs must not hide the others.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(2);

type Shared = State<Arc<Gateway>>;
type Calling = Extension<Arc<Identity>>;

async fn text_of(response: reqwest::Response) -> Option<(StatusCode, String)> {
    let (head, body) = axum::http::Response::from(response).into_parts();
    let bytes = to_bytes(Body::new(body), REQUEST_BYTES).await.ok()?;
    Some((head.status, String::from_utf8_lossy(&bytes).into()))
}

impl Gateway {
    pub(super) async fn text_from(&self, pod: &ReadyPod, request: &Passed) -> Option<(StatusCode, String)> {
        let asking = async { text_of(self.send(pod, request).await.ok()?).await };
        tokio::time::timeout(ANSWER_TIMEOUT, asking).await.ok()?
    }

    /// The pods in which something may wait for this caller.
    async fn pods_for(&self, identity: &Identity) -> Result<Vec<ReadyPod>> {
        if identity.role >= Role::Approver {
            return self.pods.all_ready().await;
        }
        Ok(Vec::from_iter(self.ready_pod(&name_for(&identity.name)).await?))
    }

    /// The answers that are a success, each with its pod.
    async fn ask_each(&self, pods: Vec<ReadyPod>, request: &Passed) -> Vec<(ReadyPod, String)> {
        let answers = join_all(pods.iter().map(|pod| self.text_from(pod, request))).await;
        let mut successes = Vec::new();
        for (pod, answer) in pods.into_iter().zip(answers) {
            if let Some((StatusCode::OK, text)) = answer {
                successes.push((pod, text));
            }
        }
        successes
    }

    /// Each id starts with its pod's name, so that an answer can only reach the pod that asked.
    async fn waiting_for(&self, identity: Arc<Identity>) -> Result<Vec<Value>> {
        let pods = self.pods_for(&identity).await?;
        let mut all = Vec::new();
        for (pod, text) in self.ask_each(pods, &Passed::reading(identity, "/api/approvals")).await {
            let answer: Value = serde_json::from_str(&text).unwrap_or_default();
            for approval in answer["approvals"].as_array().into_iter().flatten() {
                let Some(id) = approval["id"].as_str().filter(|id| is_id(id)) else { continue };
                let mut approval = approval.clone();
                approval["id"] = format!("{}.{id}", pod.name).into();
                all.push(approval);
            }
        }
        Ok(all)
    }
}

fn is_id(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

pub(super) async fn approvals(State(gateway): Shared, Extension(identity): Calling) -> Result<Json<Value>, Refusal> {
    Ok(Json(json!({ "approvals": gateway.waiting_for(identity).await? })))
}

/// The caller's own toolrack, with all that waits for them anywhere.
pub(super) async fn overview(State(gateway): Shared, Extension(identity): Calling) -> Result<Response, Refusal> {
    let own = gateway.forward(&Passed::reading(identity.clone(), "/api/overview")).await?;
    let (_, text) = text_of(own).await.unwrap_or_default();
    let overview: Value = serde_json::from_str(&text).unwrap_or_default();
    let Value::Object(mut server) = overview["servers"][0].clone() else {
        return Err(error!(Unavailable, "your toolrack gave no overview; try again").into());
    };
    server.insert("approvals".into(), gateway.waiting_for(identity).await?.into());
    Ok(Json(json!({ "servers": [server] })).into_response())
}

pub(super) async fn answer(
    State(gateway): Shared,
    Extension(identity): Calling,
    request: Request,
) -> Result<Response, Refusal> {
    let gone = || error!(NotFound, "that no longer waits for an answer");
    let whole_id = request.uri().path().trim_start_matches("/api/approvals/").to_owned();
    let (name, id) = whole_id.split_once('.').filter(|(_, id)| is_id(id)).ok_or_else(gone)?;
    if name != name_for(&identity.name) {
        identity.require(Role::Approver)?;
    }
    let pod = gateway.pods_for(&identity).await?.into_iter().find(|pod| pod.name == name).ok_or_else(gone)?;
    let passed = Passed { path_and_query: format!("/api/approvals/{id}"), ..Passed::of(identity, request).await? };
    let (status, text) = gateway.text_from(&pod, &passed).await.ok_or_else(gone)?;
    Ok((status, [(CONTENT_TYPE, "application/json")], text).into_response())
}

/// Those of all pods that run, each with its name as the label `agent`.
pub(super) async fn metrics(State(gateway): Shared, Extension(identity): Calling) -> Result<Response, Refusal> {
    identity.require(Role::Admin)?;
    let pods = gateway.pods.all_ready().await?;
    // By the comments that head each family, since its samples must stand together.
    let mut families: BTreeMap<String, String> = BTreeMap::new();
    for (pod, text) in gateway.ask_each(pods, &Passed::reading(identity, "/metrics")).await {
        let mut heading = String::new();
        for line in text.lines() {
            if line.starts_with("# HELP") {
                heading.clear();
            }
            if line.starts_with('#') {
                heading += &format!("{line}\n");
            } else {
                *families.entry(heading.clone()).or_default() += &with_label(line, &pod.name);
            }
        }
    }
    let text: String = families.into_iter().map(|(heading, samples)| heading + &samples).collect();
    Ok(([(CONTENT_TYPE, crate::metrics::FORMAT)], text + "# EOF\n").into_response())
}

fn with_label(sample: &str, pod: &str) -> String {
    match sample.split_once('{') {
        Some((name, rest)) => format!("{name}{{agent=\"{pod}\",{rest}\n"),
        None => format!("{}\n", sample.replacen(' ', &format!("{{agent=\"{pod}\"}} "), 1)),
    }
}
