//! The ways of making a release.

use std::collections::BTreeMap;

use axum::Json;

use crate::api::quorate::call::Call;
use crate::api::quorate::failure::Failure;
use crate::api::quorate::forms::Retriable;
use crate::api::quorate::shapes::{
    NewChange, NewRelease, Promotion, Released, Restoration, Rollback, RollbackPreview, key,
};
use crate::config::{ChangeOp, Conditions, Draft, Force, RequestedChange};
use crate::model::{ClientMd5, ConfigType, Details, Invalid, Md5, Variant, limits};

type Answer = Result<Json<Released>, Failure>;

pub async fn create(call: Call, Retriable(new, retry): Retriable<NewRelease>) -> Answer {
    let NewRelease { namespace, message, changes, check_syntax } = new;
    let parse = |(position, change)| {
        requested_change(&namespace, change)
            .map_err(|cause| Invalid::new("release", format!("changes[{position}] has an {cause}")))
    };
    let changes = changes.into_iter().enumerate().map(parse).collect::<Result<_, _>>()?;
    let (revision, unchecked) = call
        .api
        .node
        .configs
        .releases
        .release(&call.caller, changes, check_syntax, retry.with(message))
        .await?;
    Ok(Json(Released { revision, unchecked: unchecked.iter().map(Into::into).collect() }))
}

pub async fn roll_back(mut call: Call, Retriable(asked, retry): Retriable<Rollback>) -> Answer {
    let (undone, options) = (call.revision().await?, retry.with(asked.message));
    let revision = call
        .api
        .node
        .configs
        .rollbacks
        .roll_back(&call.caller, undone, force(asked.force, asked.up_to_revision)?, options)
        .await?;
    Ok(Json(Released::at(revision)))
}

pub async fn preview_rollback(mut call: Call, (): ()) -> Result<Json<RollbackPreview>, Failure> {
    let undone = call.revision().await?;
    let (conflicts, revision) =
        call.api.node.configs.rollbacks.preview(&call.caller, undone).await?;
    Ok(Json(RollbackPreview { conflicts: conflicts.iter().map(Into::into).collect(), revision }))
}

pub async fn restore(call: Call, Retriable(asked, retry): Retriable<Restoration>) -> Answer {
    let key = key(&asked.namespace, &asked.group, &asked.data_id)?;
    let conditions = Conditions {
        md5: condition(asked.if_md5)?,
        revision: asked.if_revision,
        ..Conditions::default()
    };
    let revision = call
        .api
        .node
        .configs
        .rollbacks
        .restore(&call.caller, key, asked.revision, conditions, retry.with(asked.message))
        .await?;
    Ok(Json(Released::at(revision)))
}

pub async fn promote(call: Call, Retriable(asked, retry): Retriable<Promotion>) -> Answer {
    let key = key(&asked.namespace, &asked.group, &asked.data_id)?;
    let conditions = Conditions {
        md5: condition(asked.if_md5)?,
        revision: asked.if_revision,
        main_revision: asked.if_main_revision,
        variants: None,
    };
    let (force, options) = (force(asked.force, asked.up_to_revision)?, retry.with(asked.message));
    let revision = call
        .api
        .node
        .configs
        .rollbacks
        .promote(&call.caller, key, conditions, force, asked.check_syntax, options)
        .await?;
    Ok(Json(Released::at(revision)))
}

fn requested_change(namespace: &str, change: NewChange) -> Result<RequestedChange, Invalid> {
    let key = key(namespace, &change.group, &change.data_id)?;
    let conditions = Conditions {
        md5: condition(change.if_md5)?,
        revision: change.if_revision,
        main_revision: change.if_main_revision,
        variants: change.if_variants.map(variants).transpose()?,
    };
    let variant =
        if change.beta || change.beta_ips.is_some() { Variant::Beta } else { Variant::Main };
    let content = match (change.content, change.delete) {
        (Some(content), false) => content.into_boxed_str().into_boxed_bytes().into(),
        (None, true) => {
            return Ok(RequestedChange { op: ChangeOp::Delete(key, variant), conditions });
        }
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
    details.check().map_err(|invalid| match invalid.field {
        "desc" => Invalid { field: "description", ..invalid },
        "config_tags" => Invalid { field: "tags", ..invalid },
        _ => invalid,
    })?;
    let draft = Draft { variant, beta_addresses, ..Draft::new(key, content, details) };
    Ok(RequestedChange { op: ChangeOp::Put(draft.into(), stated), conditions })
}

pub fn stated_type(name: Option<String>) -> Result<Option<ConfigType>, Invalid> {
    let unknown =
        || Invalid::new("type", "it must be yaml, json, toml, xml, properties, html or text");
    let name = name.filter(|name| !name.trim().is_empty());
    name.map(|name| ConfigType::spelled(&name).ok_or_else(unknown)).transpose()
}

fn force(is_forced: bool, up_to: Option<u64>) -> Result<Force, Invalid> {
    match (is_forced, up_to) {
        (true, up_to) => Ok(up_to.map_or(Force::Shown, Force::UpTo)),
        (false, None) => Ok(Force::None),
        (false, Some(_)) => Err(Invalid::new("upToRevision", "it needs \"force\": true")),
    }
}

fn variants(revisions: BTreeMap<String, u64>) -> Result<Vec<(Variant, u64)>, Invalid> {
    let wrong = || {
        Invalid::new(
            "ifVariants",
            format!(
                "it names up to {} variants, each as \"beta\" or \"tag NAME\"",
                limits::VARIANTS_MAX
            ),
        )
    };
    let fits = revisions.len() <= limits::VARIANTS_MAX;
    let parse =
        |(label, revision): (String, u64)| Some((Variant::gray_labelled(&label)?, revision));
    revisions.into_iter().map(parse).collect::<Option<_>>().filter(|_| fits).ok_or_else(wrong)
}

fn condition(if_md5: Option<String>) -> Result<Option<Option<Md5>>, Invalid> {
    match if_md5.map(|text| ClientMd5::parse(&text.trim().to_ascii_lowercase())) {
        Some(ClientMd5::Garbled) => {
            Err(Invalid::new("ifMd5", "it must be 32 hex digits, or empty"))
        }
        md5 => Ok(md5.map(ClientMd5::known)),
    }
}
