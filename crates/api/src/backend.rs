//! The seam between this crate and the engine. Tools have no use for it, and the `toolrack` crate does not export it.
//!
//! [`Session`](crate::Session) and [`Context`](crate::Context) reach the engine through [`Backend`]. The rest is the insides of public
//! types, which the engine must read or make. None of it can make a handle.

use std::any::{Any, TypeId};
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::{Arc, Mutex};

use tokio_util::sync::CancellationToken;
use toolrack_fs::Scope;
use toolrack_net::{AuthProfile, Http};
use toolrack_types::{Secrets, lock};

pub use crate::active_chat::set_reply_target;
pub use crate::approval::{AnyApprover, visible};
pub use crate::call::{CallParts, Progress, Prompters, call_of, call_parts, in_trace};
pub use crate::context::{ContextParts, context_of, context_parts};
pub use crate::declaration::Declared;
pub use crate::definition::{definition_of, entry_of, explanation, tool_info};
pub use crate::middleware::{AnyMiddleware, call_info};
pub use crate::plan::{HostClaim, Next, RequestedAccess, plan_parts, take_fallback};
pub use crate::registry::{Entry, RegistryParts, Section, Service, registry_parts};
pub use crate::schema::coerce_arguments;
pub use crate::session::{backend_of, session_of};
pub use crate::settings_file::settings_file_of;
pub use crate::source::DiscoveryWork;
pub use crate::tool::{AnyTool, Prepared};
pub use crate::view::view_of;
use crate::{
    ActiveChat, Approval, Call, Caller, ChildLimits, Definition, Explanation, Pending, Reply, Result, ToolInfo,
};

/// A future that borrows.
pub type Boxed<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// One session, as the engine keeps it.
#[allow(missing_docs, reason = "each is described at the method of `Session` or `Context` that calls it")]
pub trait Backend: Any + Send + Sync {
    /// `parent` cancels the call, which is nested in `depth` others.
    fn run(self: Arc<Self>, call: Call, parent: &CancellationToken, depth: usize) -> Pending<Reply>;
    fn explain(self: Arc<Self>, call: Call) -> Boxed<'static, Explanation>;
    fn discover(self: Arc<Self>, wanted: &(dyn Fn(&Definition) -> bool + Sync)) -> Boxed<'_, Vec<String>>;
    fn child(self: Arc<Self>, limits: ChildLimits, can_ask: bool) -> Result<Arc<dyn Backend>>;

    fn tools(&self) -> Vec<Definition>;
    fn inventory(&self) -> Vec<ToolInfo>;
    fn why_unusable(&self, tool: &Definition) -> Option<String>;
    fn is_selective(&self) -> bool;
    /// See [`Session::usable_built_in_tools`].
    fn usable_built_in_tools(&self) -> Vec<Definition>;

    fn registry(&self) -> &RegistryParts;
    fn snapshot(&self) -> Arc<Snapshot>;
    fn services(&self, tool: Option<&Arc<Entry>>) -> Http;
    fn session_states(&self) -> &States;
    fn shared_states(&self) -> &States;
    fn announce(&self, event: serde_json::Value);

    fn caller(&self) -> &Caller;
    fn chat(&self) -> Option<&ActiveChat>;
    fn parent(&self) -> Option<Arc<dyn Backend>>;
    fn prompters(&self) -> Prompters;
    fn add_prompters(&self, prompters: Arc<Prompters>);
    fn remove_prompters(&self, prompters: &Arc<Prompters>);
    fn approves(&self, approval: Approval) -> Boxed<'_, bool>;

    fn ended(&self) -> &CancellationToken;
    fn end(&self);
    fn calls_finished(&self) -> Boxed<'_, ()>;
}

/// What tools may see of the settings of one moment.
pub struct Snapshot {
    /// The roots and path rules.
    pub scope: Arc<Scope>,
    /// The tables that groups registered, by their types.
    pub sections: HashMap<TypeId, Arc<dyn Any + Send + Sync>>,
    /// Where the settings file is, or would be.
    pub folder: PathBuf,
    /// What is redacted.
    pub secrets: Arc<Secrets>,
    /// `[auth_profiles]`.
    pub auth_profiles: BTreeMap<String, AuthProfile>,
    /// What the command line or the builder set for groups.
    pub options: BTreeMap<&'static str, String>,
    /// It is a run of `toolrack check`.
    pub is_trial: bool,
}

/// One value of each type, made on first use.
#[derive(Default)]
pub struct States(Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>);

impl States {
    /// The value of this type.
    pub fn get<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut values = lock(&self.0);
        let value = values.entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(T::default()));
        value.clone().downcast().unwrap_or_default()
    }
}
