//! One config at a time: query, publish and remove.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::api::grpc::call::Call;
use crate::api::grpc::envelope::{Reply, Text};
use crate::api::grpc::refusal::{Answer, Refusal};
use crate::config::Draft;
use crate::model::{
    Audience, ClientMd5, ConfigKey, ConfigType, Consistency, Details, GrayRule, Invalid, Pick, Tag,
    Variant, Version,
};
use crate::runtime::sized;

/// A query or a removal.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Named {
    data_id: Text,
    group: Text,
    tenant: Text,
    tag: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Publication {
    data_id: Text,
    group: Text,
    tenant: Text,
    content: Text,
    cas_md5: Text,
    addition_map: Option<Additions>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Additions {
    r#type: Text,
    app_name: Text,
    tag: Text,
    beta_ips: Text,
    encrypted_data_key: Text,
    #[serde(rename = "src_user")]
    src_user: Text,
    #[serde(rename = "config_tags")]
    config_tags: Text,
    desc: Text,
    r#use: Text,
    effect: Text,
    schema: Text,
}

/// Without Nacos's `tag`, which Go and Python declare as a boolean, and fail on.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Found<'a> {
    content: Cow<'a, str>,
    md5: String,
    content_type: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    encrypted_data_key: Option<&'a str>,
    last_modified: u64,
    beta: bool,
}

pub fn key(tenant: &Text, group: &Text, data_id: &Text) -> Result<ConfigKey, Invalid> {
    ConfigKey::new(tenant.as_str(), group.as_str(), data_id.as_str())
}

fn tag(text: Text) -> Result<Option<Tag>, Invalid> {
    text.filled().as_deref().map(Tag::new).transpose()
}

pub async fn query(call: Call<'_>) -> Answer {
    let (named, api) = (call.request.read::<Named>()?, call.api);
    let key = key(&named.tenant, &named.group, &named.data_id)?;
    let audience = match tag(named.tag)? {
        Some(tag) => Audience { tag: Some(tag), insists_on_tag: true, ..call.audience() },
        None => call.audience(),
    };
    let (found, consistency) = api
        .node
        .configs
        .service
        .get(&call.caller, &key, &Pick::ServedTo(audience), Consistency::Linearizable)
        .await?;
    let Version { config, content } = found.ok_or(Refusal::NotFound)?;

    // Reserved while the reply is built. Afterwards the session reserves its real size.
    let _reserved = api.responses.reserve(content.len(), Some(&call.connection.answers))?;
    let reply = sized(content.len(), || {
        Reply::success(Found {
            content: String::from_utf8_lossy(&content),
            md5: config.md5.to_string(),
            content_type: config.details.config_type.name(),
            encrypted_data_key: config.details.encrypted_data_key.as_deref(),
            last_modified: config.author.at.0,
            beta: config.variant == Variant::Beta,
        })
    });
    Ok(reply.marked(consistency))
}

pub async fn publish(call: Call<'_>) -> Answer {
    let request: Publication = call.request.read()?;
    let key = key(&request.tenant, &request.group, &request.data_id)?;
    let more = request.addition_map.unwrap_or_default();
    let (variant, rule) = match more.beta_ips.filled() {
        Some(list) => (Variant::Beta, Variant::beta_addresses(&list)?.into_iter().collect()),
        None => (tag(more.tag)?.map_or(Variant::Main, Variant::Tag), GrayRule::default()),
    };
    let details = Details {
        config_type: ConfigType::from_name(more.r#type.as_str()),
        app_name: more.app_name.filled(),
        tags: more.config_tags.filled(),
        description: more.desc.filled(),
        usage: more.r#use.filled(),
        effect: more.effect.filled(),
        schema: more.schema.filled(),
        encrypted_data_key: more.encrypted_data_key.filled(),
    };
    let content = request.content.into_string().into_bytes().into_boxed_slice().into();
    let if_md5 = request.cas_md5.filled().map(|md5| ClientMd5::parse(&md5));
    let draft = Draft { key, variant, rule, content, details, if_md5 };
    call.api
        .node
        .configs
        .service
        .publish(draft, call.caller.claiming(more.src_user.filled()))
        .await?;
    Ok(Reply::success(()))
}

pub async fn remove(call: Call<'_>) -> Answer {
    let named: Named = call.request.read()?;
    let key = key(&named.tenant, &named.group, &named.data_id)?;
    let variant = tag(named.tag)?.map_or(Variant::Main, Variant::Tag);
    call.api.node.configs.service.delete(key, variant, call.caller).await?;
    Ok(Reply::success(()))
}
