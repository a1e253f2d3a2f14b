//! Fuzzy watch of configs.

use std::sync::Arc;
use std::time::Instant;

use serde_json::{Value, json};

use crate::api::grpc::call::Call;
use crate::api::grpc::envelope::Reply;
use crate::api::grpc::fuzzy::{FuzzyKey, Watched, Watches};
use crate::api::grpc::refusal::{Answer, Refusal};
use crate::auth::Permit;
use crate::cache::Notifier;
use crate::config::{Registrar, Watching};
use crate::model::{ConfigKey, Invalid};
use crate::node::Node;

pub async fn watch(call: Call<'_>, watches: &Watches<ConfigKey, Watching>) -> Answer {
    let Some(request) = watches.read(&call)? else { return Ok(Reply::success(())) };
    let registrar = Registrar::new(&call.api.node.configs.listening, &call.caller).await?;
    let topic = Watched::new(&call, &request, registrar.permit.clone());
    let (watching, present) =
        registrar.watch(request.pattern.clone(), topic.clone()).await.map_err(Refusal::Watch)?;
    watches.begin(request, &topic, watching, present)
}

impl Notifier for Watched<ConfigKey> {
    fn notify(self: Arc<Self>, key: &ConfigKey, committed_at: Instant) {
        self.note(key, committed_at);
    }
}

impl FuzzyKey for ConfigKey {
    const MODULE: &'static str = "config";
    const SYNC_REQUEST: &'static str = "ConfigFuzzyWatchSyncRequest";
    const CHANGE_REQUEST: &'static str = "ConfigFuzzyWatchChangeNotifyRequest";

    /// Reads `dataId+group+namespace`. No name has a character that Nacos would escape.
    fn parse(text: &str) -> Result<Self, Invalid> {
        let mut parts = text.splitn(3, '+');
        let [data_id, group, namespace] = [(); 3].map(|()| parts.next().unwrap_or_default());
        Self::new(namespace, group, data_id)
    }

    fn is_visible(&self, permit: &Permit) -> bool {
        permit.may_read(self)
    }

    fn exists(&self, node: &Node) -> bool {
        node.configs.service.has(self)
    }

    fn to_json(&self, exists: bool, is_in_sync: bool) -> Value {
        let ([namespace, group, data_id], change) =
            (self.parts(), if exists { "ADD_CONFIG" } else { "DELETE_CONFIG" });
        let field = if is_in_sync { "changedType" } else { "changeType" };
        json!({ "groupKey": format!("{data_id}+{group}+{namespace}"), field: change })
    }
}
