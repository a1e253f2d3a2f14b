//! Fuzzy watch of services. One comes with its first instance, and goes with its last.

use serde_json::{Value, json};

use crate::api::grpc::call::Call;
use crate::api::grpc::envelope::Reply;
use crate::api::grpc::fuzzy::{FuzzyKey, Watched, Watches};
use crate::api::grpc::refusal::{Answer, Refusal};
use crate::auth::{Action, Permit};
use crate::config::WatchError;
use crate::model::{Invalid, ServiceKey, limits};
use crate::naming::ServiceSubscription;
use crate::node::Node;

pub async fn watch_services(
    call: Call<'_>,
    watches: &Watches<ServiceKey, ServiceSubscription>,
) -> Answer {
    let Some(request) = watches.read(&call)? else { return Ok(Reply::success(())) };
    let discovery = &call.api.node.discovery;
    let (permit, _) = discovery.admit(&call.caller, |_| Ok(())).await?;
    let topic = Watched::new(&call, &request, permit);
    let told = topic.clone();
    let watching = discovery
        .registry
        .subscribers
        .watch(request.pattern.clone(), Box::new(move |key, at| told.note(key, at)));
    let watching = watching.ok_or(Refusal::Watch(WatchError::TooManyPatterns))?;
    let (mut present, _) = discovery.services(&call.caller, &request.pattern).await?;
    present.retain(|key| discovery.has_instances(key));
    if present.len() > limits::POLL_KEYS_MAX {
        return Err(Refusal::Watch(WatchError::TooManyKeys));
    }
    watches.begin(request, &topic, watching, present)
}

impl FuzzyKey for ServiceKey {
    const MODULE: &'static str = "naming";
    const SYNC_REQUEST: &'static str = "NamingFuzzyWatchSyncRequest";
    const CHANGE_REQUEST: &'static str = "NamingFuzzyWatchChangeNotifyRequest";

    /// Reads `namespace@@group@@name`.
    fn parse(text: &str) -> Result<Self, Invalid> {
        let (namespace, grouped_name) = text.split_once("@@").unwrap_or_default();
        Self::new(namespace, "", grouped_name)
    }

    fn is_visible(&self, permit: &Permit) -> bool {
        permit.rights().allow_service(Action::Read, self)
    }

    fn exists(&self, node: &Node) -> bool {
        node.discovery.has_instances(self)
    }

    fn to_json(&self, exists: bool, is_in_sync: bool) -> Value {
        let change = if exists { "ADD_SERVICE" } else { "DELETE_SERVICE" };
        let mut fields = json!({ "serviceKey": self.parts().join("@@"), "changedType": change });
        if !is_in_sync {
            fields["syncType"] = "FUZZY_WATCH_RESOURCE_CHANGED".into();
        }
        fields
    }
}
