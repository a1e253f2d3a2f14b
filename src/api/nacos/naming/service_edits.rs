//! What operators' scripts call to change services, clusters and instances.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Value, json};

use super::arguments::{flag, json_in, metadata, ok, sent_instance, service_key, word};
use crate::api::instances::SentInstance;
use crate::api::nacos::call::Call;
use crate::api::nacos::dialect::Dialect;
use crate::api::nacos::params::form_decode;
use crate::api::nacos::refusal::Answer;
use crate::model::{Invalid, ServiceKey};
use crate::naming::{
    Checker, ClusterSettings, Instance, InstanceEdit, Metadata, ServiceEdit, cluster_name,
};

async fn edit(call: &Call, key: ServiceKey, edit: ServiceEdit) -> Answer {
    call.api.node.catalog.edit(&call.caller, key, edit).await?;
    ok(call)
}

/// Nacos's label selector filters nothing without a plugin. One that was stored would only mislead.
fn threshold_and_metadata(call: &mut Call) -> Result<(Option<f64>, Option<Metadata>), Invalid> {
    if let Some(selector) = call.params.take_filled("selector")? {
        let selector: Value =
            json_in("selector", &String::from_utf8_lossy(&form_decode(selector.as_bytes())))?;
        if selector["type"].as_str().is_some_and(|it| it != "none") {
            return Err(Invalid::new("selector", "only the type none is supported"));
        }
    }
    Ok((call.params.take_parsed("protectThreshold", "a number")?, metadata(call)?))
}

pub async fn create_service(mut call: Call) -> Answer {
    let (key, (threshold, metadata)) =
        (service_key(&mut call)?, threshold_and_metadata(&mut call)?);
    edit(
        &call,
        key,
        ServiceEdit::Create {
            protect_threshold: threshold.unwrap_or(0.0),
            metadata: metadata.unwrap_or_default(),
        },
    )
    .await
}

pub async fn update_service(mut call: Call) -> Answer {
    let (key, (protect_threshold, metadata)) =
        (service_key(&mut call)?, threshold_and_metadata(&mut call)?);
    edit(&call, key, ServiceEdit::Update { protect_threshold, metadata }).await
}

pub async fn delete_service(mut call: Call) -> Answer {
    let key = service_key(&mut call)?;
    edit(&call, key, ServiceEdit::Delete).await
}

pub async fn update_cluster(mut call: Call) -> Answer {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Sent {
        r#type: String,
        path: Option<String>,
        headers: Option<String>,
        expected_response_code: Option<u16>,
    }

    let (key, name) =
        (service_key(&mut call)?, cluster_name(&word(&mut call, "clusterName")?)?.to_owned());
    let sent: Sent = json_in(
        "healthChecker",
        &call.params.take_filled("healthChecker")?.ok_or(Invalid::missing("healthChecker"))?,
    )?;
    let checker = match sent.r#type.to_ascii_uppercase().as_str() {
        "TCP" => Checker::Tcp,
        "NONE" => Checker::None,
        "HTTP" => {
            let headers = sent.headers.unwrap_or_default();
            let pair = |it: &str| {
                let (name, value) = it.split_once(':').unwrap_or((it, ""));
                (name.trim().into(), value.trim().into())
            };
            Checker::Http {
                path: sent.path.unwrap_or_default(),
                headers: headers.split('|').filter(|it| !it.trim().is_empty()).map(pair).collect(),
                expected_status: sent.expected_response_code.unwrap_or(200),
            }
        }
        "MYSQL" => Err(Invalid::new(
            "healthChecker",
            "MYSQL is not supported, since it would store a database password that every reader \
             of the service sees; use TCP, or NONE and set the health from a script",
        ))?,
        _ => Err(Invalid::new("healthChecker", "its type must be TCP, HTTP or NONE"))?,
    };
    let check_port = match flag(&mut call, "useInstancePort4Check")? {
        Some(false) => Some(
            call.params
                .take_parsed("checkPort", "a number from 0 to 65535")?
                .ok_or(Invalid::missing("checkPort"))?,
        ),
        _ => None,
    };
    let settings =
        ClusterSettings { checker, check_port, metadata: metadata(&mut call)?.unwrap_or_default() };
    edit(&call, key, ServiceEdit::SetCluster(name, settings)).await
}

pub async fn set_health(mut call: Call) -> Answer {
    let (key, sent) = (service_key(&mut call)?, sent_instance(&mut call)?);
    edit(
        &call,
        key,
        ServiceEdit::SetHealth(sent.id()?, sent.healthy.ok_or(Invalid::missing("healthy"))?),
    )
    .await
}

/// Unlike in Nacos, what it leaves out stays as it is.
pub async fn update_instance(call: Call) -> Answer {
    override_one(call, true).await
}

/// Even v2 has no envelope here.
pub async fn patch_instance(call: Call) -> Answer {
    let dialect = if call.dialect == Dialect::V2 { Dialect::V1 } else { call.dialect };
    override_one(Call { dialect, ..call }, false).await
}

async fn override_one(mut call: Call, is_whole: bool) -> Answer {
    let (key, sent, metadata) =
        (service_key(&mut call)?, sent_instance(&mut call)?, metadata(&mut call)?);
    let change = InstanceEdit {
        weight: sent.weight,
        is_enabled: sent.enabled,
        replaces_metadata: is_whole && metadata.is_some(),
        set_metadata: metadata.unwrap_or_default(),
        ..InstanceEdit::default()
    };
    edit(&call, key, ServiceEdit::Override(Some(vec![sent.id()?]), change)).await
}

pub async fn add_metadata(call: Call) -> Answer {
    override_many(call, |set_metadata| InstanceEdit { set_metadata, ..InstanceEdit::default() })
        .await
}

pub async fn remove_metadata(call: Call) -> Answer {
    override_many(call, |it| InstanceEdit {
        unset_metadata: it.keys().cloned().collect(),
        ..InstanceEdit::default()
    })
    .await
}

/// Nacos takes a list that it cannot read for all instances.
async fn override_many(mut call: Call, change: fn(Metadata) -> InstanceEdit) -> Answer {
    let (key, metadata) =
        (service_key(&mut call)?, metadata(&mut call)?.ok_or(Invalid::missing("metadata"))?);
    let named = call
        .params
        .take_filled("instances")?
        .map(|text| json_in::<Vec<SentInstance>>("instances", &text))
        .transpose()?;
    let ids: Option<Vec<_>> = named
        .filter(|it| !it.is_empty())
        .map(|all| all.iter().map(SentInstance::id).collect())
        .transpose()?;
    let catalog = &call.api.node.catalog;
    catalog
        .edit(&call.caller, key.clone(), ServiceEdit::Override(ids.clone(), change(metadata)))
        .await?;
    let (ids, all) = (
        ids.map(BTreeSet::from_iter),
        catalog.detail(&key).into_iter().flat_map(|it| it.instances),
    );
    let name = |Instance { id, is_ephemeral, .. }: &Instance| {
        format!(
            "{}:unknown:{}:{}",
            id.address(),
            id.cluster,
            if *is_ephemeral { "ephemeral" } else { "persist" }
        )
    };
    let updated = all
        .filter(|it| ids.as_ref().is_none_or(|ids| ids.contains(&it.instance.id)))
        .map(|it| name(&it.instance));
    Ok(call.dialect.bare(json!({ "updated": Vec::from_iter(updated) })))
}
