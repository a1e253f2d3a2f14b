//! The ways of making a release.

use axum::Json;

use super::forms::Retriable;
use super::shapes::{NewChange, NewRelease, Promotion, Released, Restoration, Rollback, key};
use super::{Failure, Order};
use crate::model::{ClientMd5, ConfigType, Details, Invalid, Md5, Variant};
use crate::service::{Amendment, Draft, Wish};

type Answer = Result<Json<Released>, Failure>;

pub async fn create(order: Order, Retriable(new, retry): Retriable<NewRelease>) -> Answer {
    let NewRelease { namespace, message, changes, check_syntax } = new;
    let parse = |(position, change)| {
        amendment(&namespace, change)
            .map_err(|cause| Invalid::new("release", format!("changes[{position}] has an {cause}")))
    };
    let amendments = changes.into_iter().enumerate().map(parse).collect::<Result<_, _>>()?;
    let revision = order
        .api
        .service
        .release(&order.caller, amendments, check_syntax, retry.with(message))
        .await?;
    Ok(Json(Released { revision }))
}

pub async fn roll_back(mut order: Order, Retriable(asked, retry): Retriable<Rollback>) -> Answer {
    let (undone, intent) = (order.revision().await?, retry.with(asked.message));
    let revision = order.api.service.roll_back(&order.caller, undone, asked.force, intent).await?;
    Ok(Json(Released { revision }))
}

pub async fn restore(order: Order, Retriable(asked, retry): Retriable<Restoration>) -> Answer {
    let key = key(&asked.namespace, &asked.group, &asked.data_id)?;
    let (if_md5, intent) = (condition(asked.if_md5)?, retry.with(asked.message));
    let revision =
        order.api.service.restore(&order.caller, key, asked.revision, if_md5, intent).await?;
    Ok(Json(Released { revision }))
}

pub async fn promote(order: Order, Retriable(asked, retry): Retriable<Promotion>) -> Answer {
    let key = key(&asked.namespace, &asked.group, &asked.data_id)?;
    let (if_md5, intent) = (condition(asked.if_md5)?, retry.with(asked.message));
    let revision =
        order.api.service.promote(&order.caller, key, if_md5, asked.check_syntax, intent).await?;
    Ok(Json(Released { revision }))
}

fn amendment(namespace: &str, change: NewChange) -> Result<Amendment, Invalid> {
    let (key, if_md5) =
        (key(namespace, &change.group, &change.data_id)?, condition(change.if_md5)?);
    let variant =
        if change.beta || change.beta_ips.is_some() { Variant::Beta } else { Variant::Main };
    let content = match (change.content, change.delete) {
        (Some(content), false) => content.into_boxed_str().into_boxed_bytes().into(),
        (None, true) => return Ok(Amendment { wish: Wish::Delete(key, variant), if_md5 }),
        _ => return Err(Invalid::new("content", "give either that or \"delete\": true")),
    };
    let beta_addresses: Vec<_> =
        change.beta_ips.iter().flatten().map(|it| it.to_canonical()).collect();
    if variant == Variant::Beta && beta_addresses.is_empty() {
        return Err(Invalid::missing("betaIps"));
    }
    let stated = stated_type(change.r#type)?;
    let details = Details {
        config_type: stated.unwrap_or_default(),
        app_name: change.app_name,
        tags: change.tags,
        description: change.description,
        usage: change.r#use,
        effect: change.effect,
        schema: change.schema,
        encrypted_data_key: change.encrypted_data_key,
    };
    let draft = Draft { variant, beta_addresses, ..Draft::new(key, content, details) };
    Ok(Amendment { wish: Wish::Put(draft.into(), stated), if_md5 })
}

pub fn stated_type(name: Option<String>) -> Result<Option<ConfigType>, Invalid> {
    let unknown =
        || Invalid::new("type", "it must be yaml, json, toml, xml, properties, html or text");
    let name = name.filter(|name| !name.trim().is_empty());
    name.map(|name| ConfigType::spelled(&name).ok_or_else(unknown)).transpose()
}

fn condition(if_md5: Option<String>) -> Result<Option<Option<Md5>>, Invalid> {
    match if_md5.map(|text| ClientMd5::parse(&text.trim().to_ascii_lowercase())) {
        Some(ClientMd5::Garbled) => {
            Err(Invalid::new("ifMd5", "it must be 32 hex digits, or empty"))
        }
        md5 => Ok(md5.map(ClientMd5::known)),
    }
}
