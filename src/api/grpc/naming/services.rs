//! The calls that leave nothing on their connection.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::api::capped::Capped;
use crate::api::grpc::call::Call;
use crate::api::grpc::envelope::{Reply, Text};
use crate::api::grpc::refusal::{Answer, Refusal};
use crate::api::instances::{SentInstance, ServiceInfo};
use crate::auth::Action;
use crate::model::{ConfigKey, Invalid, KeyPattern, Pattern, ServiceKey};
use crate::naming::{HostFilter, Owner};

/// The fields of all requests about a service.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NamingRequest {
    namespace: Text,
    group_name: Text,
    service_name: Text,
    pub r#type: Text,
    pub instance: Option<SentInstance>,
    pub instances: Option<Capped<SentInstance>>,
    #[serde(alias = "cluster")]
    pub clusters: Text,
    /// The second is how Python 3 spells it.
    #[serde(alias = "healthOnly")]
    healthy_only: Option<bool>,
    pub subscribe: Option<bool>,
    page_no: Option<i64>,
    page_size: Option<i64>,
}

impl NamingRequest {
    pub fn key(&self) -> Result<ServiceKey, Invalid> {
        ServiceKey::new(
            self.namespace.as_str(),
            self.group_name.as_str(),
            self.service_name.as_str(),
        )
    }
}

pub fn with_service_info(service_info: &ServiceInfo) -> Reply {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Fields<'a> {
        service_info: &'a ServiceInfo,
    }
    Reply::success(Fields { service_info })
}

pub fn wrong_type() -> Refusal {
    Invalid::new("type", "it must be registerInstance, batchRegisterInstance or deregisterInstance")
        .into()
}

pub async fn register_persistent(call: Call<'_>) -> Answer {
    let request: NamingRequest = call.request.read()?;
    let key = request.key()?;
    let sent = request.instance.ok_or(Invalid::missing("instance"))?;
    let owner = Owner::of(&sent.id()?, false);
    let instance = match request.r#type.as_str() {
        "registerInstance" => Some(sent.into_instance(false)?),
        "deregisterInstance" => None,
        _ => return Err(wrong_type()),
    };
    call.api.node.discovery.register(&call.caller, &key, owner, instance).await?;
    Ok(Reply::success(json!({ "type": request.r#type.as_str() })))
}

pub async fn query(call: Call<'_>) -> Answer {
    let (request, discovery) = (call.request.read::<NamingRequest>()?, &call.api.node.discovery);
    let key = request.key()?;
    let (_, given) = discovery.admit_to(&call.caller, Action::Read, &key).await?;
    let filter = HostFilter {
        clusters: request.clusters.into_string(),
        healthy_only: request.healthy_only == Some(true),
    };
    Ok(with_service_info(&ServiceInfo::for_grpc(discovery, &key, &filter)?).marked(given))
}

pub async fn list(call: Call<'_>) -> Answer {
    let request: NamingRequest = call.request.read()?;
    let pattern = KeyPattern {
        namespace: ConfigKey::namespace_spelled(request.namespace.as_str()).into(),
        group: Pattern::Exact(ServiceKey::group_spelled(request.group_name.as_str()).into()),
        data_id: Pattern::Any,
    };
    let (keys, _) = call.api.node.discovery.services(&call.caller, &pattern).await?;
    // Dubbo asks for page 0.
    let [number, size] =
        [request.page_no, request.page_size].map(|it| it.unwrap_or(0).max(0) as usize);
    let names = keys
        .iter()
        .skip(number.saturating_sub(1).saturating_mul(size))
        .take(size)
        .map(|key| key.parts()[2]);
    Ok(Reply::success(json!({ "count": keys.len(), "serviceNames": Vec::from_iter(names) })))
}
