//! Each caller's toolrack: a StatefulSet of one pod or none, copied from a template.
//!
//! All that the gateway knows is in the cluster or follows from its secret, so any number of gateways agree.

use std::net::{IpAddr, SocketAddr};

use ring::hmac;
use serde::Deserialize;
use serde_json::{Value, json};
use toolrack_api::util::sha256;
use toolrack_api::{Result, bail, error};

use super::cluster::{Cluster, Kind};

const TEMPLATE: &str = "toolrack-template";
/// Its value is the StatefulSet's name.
const LABEL: &str = "toolrack-caller";
/// The caller's own name, for a person. A label could not hold every name.
const ANNOTATION: &str = "toolrack-caller-name";
/// A hash of the pod's template as the gateway wrote it, before Kubernetes filled in its defaults.
const TEMPLATE_ANNOTATION: &str = "toolrack-template-hash";

/// A pod that takes requests.
#[derive(Clone)]
pub(super) struct ReadyPod {
    /// That of its StatefulSet.
    pub name: String,
    pub caller: String,
    pub address: SocketAddr,
}

pub(super) struct Pods {
    pub cluster: Cluster,
    key: hmac::Key,
}

pub(super) fn name_for(caller: &str) -> String {
    format!("toolrack-{:.24}", sha256(caller.as_bytes()))
}

impl ReadyPod {
    fn of(pod: &Value) -> Option<Self> {
        let conditions = pod["status"]["conditions"].as_array()?;
        let is_ready = conditions.iter().any(|one| one["type"] == "Ready" && one["status"] == "True");
        if !is_ready || !pod["metadata"]["deletionTimestamp"].is_null() {
            return None;
        }
        let ip = IpAddr::deserialize(&pod["status"]["podIP"]).ok()?;
        let port = u16::deserialize(&pod["spec"]["containers"][0]["ports"][0]["containerPort"]).ok()?;
        let caller = pod["metadata"]["annotations"][ANNOTATION].as_str().unwrap_or_default().into();
        Some(Self { name: pod["metadata"]["labels"][LABEL].as_str()?.into(), caller, address: (ip, port).into() })
    }
}

impl Pods {
    pub fn new(cluster: Cluster, secret: &str) -> Self {
        Self { cluster, key: hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()) }
    }

    /// A pod's own token opens no other pod.
    pub fn token_of(&self, name: &str) -> String {
        hex::encode(hmac::sign(&self.key, name.as_bytes()))
    }

    pub async fn ready(&self, name: &str) -> Result<Option<ReadyPod>> {
        Ok(self.cluster.get(Kind::Pods, &format!("{name}-0")).await?.as_ref().and_then(ReadyPod::of))
    }

    pub async fn all_ready(&self) -> Result<Vec<ReadyPod>> {
        self.cluster.list(Kind::Pods, LABEL, ReadyPod::of).await
    }

    /// Has Kubernetes run the caller's pod, which is not ready. It gets the template as it is now, since that may have
    /// been mended.
    pub async fn wake(&self, caller: &str) -> Result<()> {
        let name = name_for(caller);
        let known = self.cluster.get(Kind::StatefulSets, &name).await?;
        let secret = self.secret_for(&name);
        let new = self.stateful_set_for(caller, &secret["metadata"]["name"]).await?;
        let hash_in = |set: &Value| set["metadata"]["annotations"][TEMPLATE_ANNOTATION].clone();
        if known.as_ref().is_some_and(|set| set["spec"]["replicas"] != 0 && hash_in(set) == hash_in(&new)) {
            return Ok(());
        }

        self.cluster.create(Kind::Secrets, &secret).await?;
        let Some(mut set) = known else { return self.cluster.create(Kind::StatefulSets, &new).await };
        set["metadata"]["annotations"][TEMPLATE_ANNOTATION] = hash_in(&new);
        set["spec"]["replicas"] = 1.into();
        set["spec"]["template"] = new["spec"]["template"].clone();
        self.cluster.replace(Kind::StatefulSets, &name, &set).await
    }

    /// Its volume stays.
    pub async fn stop(&self, name: &str) -> Result<()> {
        let Some(mut set) = self.cluster.get(Kind::StatefulSets, name).await? else { return Ok(()) };
        set["spec"]["replicas"] = 0.into();
        self.cluster.replace(Kind::StatefulSets, name, &set).await
    }

    /// The gateway may not read or change Secrets. So a new token gets a new one, whose name follows from it.
    fn secret_for(&self, name: &str) -> Value {
        let token = self.token_of(name);
        json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": { "name": format!("{name}-{:.8}", sha256(token.as_bytes())), "labels": { LABEL: name } },
            "immutable": true,
            "stringData": { "token": token },
        })
    }

    async fn stateful_set_for(&self, caller: &str, secret_name: &Value) -> Result<Value> {
        let name = name_for(caller);
        let missing = || error!(Unavailable, "the cluster has no StatefulSet {TEMPLATE}; apply deploy/kubernetes");
        let mut spec = self.cluster.get(Kind::StatefulSets, TEMPLATE).await?.ok_or_else(missing)?["spec"].take();
        spec["replicas"] = 1.into();
        spec["selector"] = json!({ "matchLabels": { LABEL: name } });
        spec["template"]["metadata"]["labels"][LABEL] = name.as_str().into();
        spec["template"]["metadata"]["annotations"][ANNOTATION] = caller.into();

        let Some(variables) = spec.pointer_mut("/template/spec/containers/0/env").and_then(Value::as_array_mut) else {
            bail!(Unavailable, "the first container of {TEMPLATE} must have env, with TOOLRACK_HOME");
        };
        let from_secret = json!({ "secretKeyRef": { "name": secret_name, "key": "token" } });
        variables.push(json!({ "name": "TOOLRACK_TOKEN", "valueFrom": from_secret }));
        let annotations =
            json!({ ANNOTATION: caller, TEMPLATE_ANNOTATION: sha256(spec["template"].to_string().as_bytes()) });
        Ok(json!({
            "apiVersion": "apps/v1",
            "kind": "StatefulSet",
            "metadata": { "name": name, "labels": { LABEL: name }, "annotations": annotations },
            "spec": spec,
        }))
    }
}
