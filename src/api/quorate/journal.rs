//! Reading releases.

use axum::Json;
use schemars::JsonSchema;
use serde::Deserialize;

use super::forms::{Large, Query};
use super::shapes::{Action, Change, Pending, Release, Releases, Rollout, Subject, limit, spell};
use super::{Failure, Order};
use crate::model::{Differ, Laggard, Md5, Mention, Progress, limits};
use crate::service::{Detailed, ReleaseQuery};

const PENDING_MAX: usize = 1000;

/// What a change takes in an answer, besides its diff.
const CHANGE_BYTES: usize = 256;

#[derive(Deserialize, JsonSchema)]
pub struct Selection {
    /// All of them if it is left out.
    namespace: Option<String>,
    /// Only releases that are older than this revision.
    before: Option<u64>,
    /// 100 by default, and at most 500.
    limit: Option<usize>,
}

pub async fn list(order: Order, Query(asked): Query<Selection>) -> Result<Json<Releases>, Failure> {
    let limit = limit(asked.limit, limits::RELEASE_PAGE_MAX)?;
    let query = ReleaseQuery { namespace: asked.namespace, before: asked.before, limit };
    let found = order.api.service.releases(&order.caller, query).await?;
    let next = found.get(limit - 1).map(|last| last.revision);
    let releases =
        found.into_iter().map(|it| Release::of(it, |it| mentioned((it, None)))).collect();
    Ok(Json(Releases { releases, next }))
}

pub async fn show(mut order: Order, (): ()) -> Result<Large<Release>, Failure> {
    let revision = order.revision().await?;
    let release = order.api.service.release_at(&order.caller, revision, false).await?;
    Large::build(&order, release.count * CHANGE_BYTES, || {
        Release::of(release, |it| detailed(it, None))
    })
}

pub async fn diff(mut order: Order, (): ()) -> Result<Large<Release>, Failure> {
    let revision = order.revision().await?;
    let release = order.api.service.release_at(&order.caller, revision, true).await?;
    let compare = || {
        let differ = Differ::new();
        Large::of(Json(Release::of(release, |it| detailed(it, Some(&differ)))))
    };
    Ok(order.api.service.in_turn(compare).await?)
}

pub async fn rollout(mut order: Order, (): ()) -> Result<Json<Rollout>, Failure> {
    let revision = order.revision().await?;
    let rollout = order.api.service.rollout(&order.caller, revision).await?;
    let Progress { confirmed, laggards } = rollout.progress;
    let pending = |it: &Laggard| Pending {
        name: (&it.key).into(),
        address: it.address,
        node: it.node.clone(),
        protocol: if it.over_grpc { "grpc" } else { "http" }.into(),
        md5: spell(it.has.known()),
        count: it.count,
    };
    Ok(Json(Rollout {
        revision,
        listeners: confirmed + laggards.iter().map(|it| u64::from(it.count)).sum::<u64>(),
        confirmed,
        pending: laggards.iter().take(PENDING_MAX).map(pending).collect(),
        complete: laggards.is_empty() && rollout.unanswered.is_empty(),
        unanswered: rollout.unanswered,
    }))
}

pub fn mentioned((mention, md5): (Mention, Option<Md5>)) -> Change {
    Change {
        subject: Subject::of(&mention.key, &mention.variant),
        action: Action::of(mention.is_delete),
        md5: md5.map(|md5| md5.to_string()),
        previous_revision: None,
        diff: None,
    }
}

fn detailed((change, contents): Detailed, differ: Option<&Differ>) -> Change {
    let [old, new] =
        contents.each_ref().map(|it| String::from_utf8_lossy(it.as_deref().unwrap_or_default()));
    Change {
        subject: Subject::of(&change.key, &change.subject().variant),
        action: Action::of(change.after().is_none()),
        md5: change.after().map(|it| it.md5.to_string()),
        previous_revision: change.before().map(|it| it.change.revision()),
        diff: differ.map(|differ| differ.diff(&old, &new)),
    }
}
