//! Kubernetes' API, as a pod reaches it with its service account.

use std::path::PathBuf;
use std::time::Duration;

use axum::http::header::CONTENT_TYPE;
use axum::http::{Method, StatusCode};
use reqwest::Client;
use serde_json::Value;
use toolrack_api::{Error, Result, bail, error};

use super::Settings;
use crate::client::{Trusting, client, root_cause};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
const PAGE_LENGTH: usize = 200;

#[derive(Clone, Copy)]
pub(super) enum Kind {
    StatefulSets,
    Pods,
    Secrets,
}

pub(super) struct Cluster {
    pub client: Client,
    address: String,
    namespace: String,
    /// Kubernetes replaces the token every hour, so it is read for each request.
    token_file: PathBuf,
}

impl Cluster {
    pub fn new(settings: &Settings) -> Result<Self> {
        let (Ok(host), Ok(port)) = (std::env::var("KUBERNETES_SERVICE_HOST"), std::env::var("KUBERNETES_SERVICE_PORT"))
        else {
            bail!(Unavailable, "the gateway runs in a Kubernetes pod; see docs/kubernetes.md");
        };
        let authority_file = settings.service_account.join("ca.crt");
        let authority = std::fs::read(&authority_file).map_err(|cause| Error::io(authority_file.display(), &cause))?;
        Ok(Self {
            client: client(Trusting::Only(&authority))?,
            address: if host.contains(':') {
                format!("https://[{host}]:{port}")
            } else {
                format!("https://{host}:{port}")
            },
            namespace: settings.namespace.clone(),
            token_file: settings.service_account.join("token"),
        })
    }

    /// `None` if there is none.
    pub async fn get(&self, kind: Kind, name: &str) -> Result<Option<Value>> {
        self.send(Method::GET, kind, &format!("/{name}"), None).await
    }

    /// What `read` makes of each object that has `label`. They come in pages, since a cluster may have thousands.
    pub async fn list<T>(&self, kind: Kind, label: &str, read: impl Fn(&Value) -> Option<T>) -> Result<Vec<T>> {
        let mut found = Vec::new();
        let mut next_page = String::new();
        loop {
            let query = format!("?labelSelector={label}&limit={PAGE_LENGTH}&continue={next_page}");
            let page = self.send(Method::GET, kind, &query, None).await?.unwrap_or_default();
            found.extend(page["items"].as_array().into_iter().flatten().filter_map(&read));
            next_page = page["metadata"]["continue"].as_str().unwrap_or_default().into();
            if next_page.is_empty() {
                return Ok(found);
            }
        }
    }

    /// It does nothing if another gateway was first.
    pub async fn create(&self, kind: Kind, object: &Value) -> Result<()> {
        self.send(Method::POST, kind, "", Some(object)).await.map(drop)
    }

    /// It does nothing if the object has changed since it was read.
    pub async fn replace(&self, kind: Kind, name: &str, object: &Value) -> Result<()> {
        self.send(Method::PUT, kind, &format!("/{name}"), Some(object)).await.map(drop)
    }

    async fn send(&self, method: Method, kind: Kind, rest: &str, body: Option<&Value>) -> Result<Option<Value>> {
        let (group, plural) = match kind {
            Kind::StatefulSets => ("apis/apps/v1", "statefulsets"),
            Kind::Pods => ("api/v1", "pods"),
            Kind::Secrets => ("api/v1", "secrets"),
        };
        let url = format!("{}/{group}/namespaces/{}/{plural}{rest}", self.address, self.namespace);
        let token =
            std::fs::read_to_string(&self.token_file).map_err(|cause| Error::io(self.token_file.display(), &cause))?;
        let mut request = self.client.request(method, url).bearer_auth(token.trim()).timeout(REQUEST_TIMEOUT);
        if let Some(body) = body {
            request = request.header(CONTENT_TYPE, "application/json").body(body.to_string());
        }

        let away = |cause: reqwest::Error| error!(Unavailable, "Kubernetes does not answer: {}", root_cause(&cause));
        let response = request.send().await.map_err(away)?;
        let status = response.status();
        let answer: Value = serde_json::from_slice(&response.bytes().await.map_err(away)?).unwrap_or_default();
        match status {
            _ if status.is_success() => Ok(Some(answer)),
            StatusCode::NOT_FOUND if body.is_none() => Ok(None),
            StatusCode::CONFLICT => Ok(None),
            _ => {
                bail!(Unavailable, "Kubernetes refuses ({status}): {}", answer["message"].as_str().unwrap_or_default())
            }
        }
    }
}
