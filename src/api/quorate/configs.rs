//! Reading configs and their history.

use std::io;
use std::ops::Range;

use axum::Json;
use axum::body::Body;
use futures::stream;
use schemars::JsonSchema;
use serde::Deserialize;

use super::forms::{Large, Lines, Made, Query};
use super::shapes::{Action, Config, Configs, History, HistoryEntry, key, limit, time};
use super::{Failure, Order};
use crate::model::{Change, ConfigKey, Filter, Invalid, Pattern, Pick, Variant, Version, limits};
use crate::runtime::on_disk;
use crate::service::{Consistency, Error, Extract, Selection};

/// A piece of a snapshot is closed by the config that takes it past this size.
const PIECE_BYTES: usize = 256 << 10;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct One {
    #[serde(default)]
    namespace: String,
    #[serde(default)]
    group: String,
    data_id: String,
    #[serde(default)]
    beta: bool,
    /// The version that this revision wrote, instead of the current one.
    revision: Option<u64>,
}

pub async fn show(order: Order, Query(asked): Query<One>) -> Result<Large<Config>, Failure> {
    let (key, service) = (key(&asked.namespace, &asked.group, &asked.data_id)?, &order.api.service);
    let variant = if asked.beta { Variant::Beta } else { Variant::Main };
    let Version { config, content } = match asked.revision {
        Some(revision) => service.version(&order.caller, key.clone(), variant, revision).await?,
        None => match service
            .get(&order.caller, &key, &Pick::Exactly(variant), Consistency::Linearizable)
            .await?
        {
            // Only a Nacos client is better off with an old value than with none.
            (_, Consistency::Stale) => return Err(service.why_stale().into()),
            (Some(version), _) => version,
            (None, _) if asked.beta => Err(Error::NotFound(format!("{key} has no beta")))?,
            (None, _) => Err(Error::NotFound(format!("{key} does not exist")))?,
        },
    };
    Large::build(&order, content.len(), || Config::of(&key, &config, Some(&content)))
}

/// In `group`, `dataId` and `content`, `*` stands for any text.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Search {
    #[serde(default)]
    namespace: String,
    group: Option<String>,
    data_id: Option<String>,
    app_name: Option<String>,
    tag: Option<String>,
    content: Option<String>,
    #[serde(default)]
    offset: usize,
    /// 100 by default, and at most 1,000.
    limit: Option<usize>,
}

pub async fn list(order: Order, Query(asked): Query<Search>) -> Result<Large<Configs>, Failure> {
    let filter = Filter {
        group: pattern("group", asked.group)?,
        data_id: pattern("dataId", asked.data_id)?,
        app_name: pattern("appName", asked.app_name)?,
        content: pattern("content", asked.content)?,
        tags: Vec::from_iter(asked.tag),
        ..within(&asked.namespace)
    };
    let wanted = positions(asked.offset, limit(asked.limit, limits::CONFIG_PAGE_MAX)?);
    let page = order.api.service.search(&order.caller, filter, wanted, false).await?;
    Large::build(&order, 512 * page.items.len(), || Configs {
        configs: page.items.iter().map(|it| Config::of(&it.key, &it.config, None)).collect(),
        total: page.total,
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Past {
    #[serde(default)]
    namespace: String,
    #[serde(default)]
    group: String,
    data_id: String,
    #[serde(default)]
    offset: usize,
    /// 100 by default, and at most 500.
    limit: Option<usize>,
}

pub async fn history(order: Order, Query(asked): Query<Past>) -> Result<Json<History>, Failure> {
    let key = key(&asked.namespace, &asked.group, &asked.data_id)?;
    let wanted = positions(asked.offset, limit(asked.limit, limits::HISTORY_PAGE_MAX)?);
    let page = order.api.service.annotated_history(&order.caller, key, wanted).await?;
    let entry = |(change, message): (Change, String)| HistoryEntry {
        revision: change.id.revision(),
        action: Action::of(change.after().is_none()),
        variant: change.subject().variant.label(),
        md5: change.after().map(|it| it.md5.to_string()),
        previous_revision: change.before().map(|it| it.change.revision()),
        at: time(change.author().at),
        user: change.author().user.clone(),
        address: change.author().address,
        message,
    };
    Ok(Json(History { changes: page.items.into_iter().map(entry).collect(), total: page.total }))
}

#[derive(Deserialize, JsonSchema)]
pub struct Scope {
    #[serde(default)]
    namespace: String,
    /// `*` stands for any text.
    group: Option<String>,
}

/// One config on each line, and the revision in a header.
pub async fn snapshot(
    order: Order,
    Query(asked): Query<Scope>,
) -> Result<Made<Lines, Config>, Failure> {
    let filter = Filter { group: pattern("group", asked.group)?, ..within(&asked.namespace) };
    let extract =
        order.api.service.export(&order.caller, Selection::Matching(filter.into())).await?;
    let revision = [("quorate-revision", extract.revision()?.to_string())];
    let pieces = stream::try_unfold(extract, |extract| on_disk(|| next_piece(extract)));
    Ok(Made::of((revision, Body::from_stream(pieces))))
}

fn next_piece(mut extract: Extract) -> io::Result<Option<(Vec<u8>, Extract)>> {
    let mut piece = Vec::new();
    while piece.len() < PIECE_BYTES
        && let Some((key, Version { config, content })) = extract.next_config()?
    {
        serde_json::to_writer(&mut piece, &Config::of(&key, &config, Some(&content)))?;
        piece.push(b'\n');
    }
    Ok((!piece.is_empty()).then_some((piece, extract)))
}

fn within(namespace: &str) -> Filter {
    Filter {
        namespace: Pattern::Exact(ConfigKey::namespace_spelled(namespace).into()),
        ..Filter::default()
    }
}

fn positions(offset: usize, limit: usize) -> Range<usize> {
    offset..offset.saturating_add(limit)
}

pub fn pattern(name: &'static str, text: Option<String>) -> Result<Pattern, Invalid> {
    Invalid::unless_within(name, text.as_deref().unwrap_or_default(), limits::SEARCH_CHARS_MAX)?;
    Ok(text.map(Pattern::wild).unwrap_or_default())
}
