//! When configs were last read or listened to, on any node.

use std::collections::HashMap;
use std::convert::Infallible;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::auth::{Authenticator, Caller};
use crate::cache::{Cache, Minute, UsageRecord};
use crate::cluster::peer_call;
use crate::model::{Config, ConfigKey, Error, KeyPattern, Page, Pattern, Timestamp, limits};
use crate::runtime::{blocking, on_disk};

/// A crash loses this much of a node's record.
const SAVE_INTERVAL: Duration = Duration::from_mins(5);

/// Nodes copy each other's records, so that removing one loses only its last hour.
const SAVES_PER_MERGE: usize = 12;

/// About the keys with this prefix. The answer is `None` if it would not fit into a message.
#[derive(Serialize, Deserialize)]
pub struct AskUsage(String);
peer_call!(23, AskUsage => Option<UsageRecord>, bulky);

pub struct UsageReport {
    pub page: Page<(ConfigKey, Arc<Config>, Option<Timestamp>)>,
    /// Since when all members that answered have kept their records.
    pub known_since: Timestamp,
    pub unanswered: Vec<String>,
}

pub struct UsageQueries {
    auth: Arc<Authenticator>,
    cache: Arc<Cache>,
}

impl UsageQueries {
    pub fn new(auth: Arc<Authenticator>, cache: Arc<Cache>) -> Arc<Self> {
        let this = Arc::new(Self { auth, cache });
        this.auth.context.raft.peers().register(&this, async |this, AskUsage(prefix)| {
            let record = on_disk(move || Ok(this.cache.usage(&prefix))).await?;
            let bytes: usize = record.last_used.iter().map(|(key, _)| 8 + key.as_str().len()).sum();
            Ok((bytes <= limits::COMMAND_BYTES_MAX).then_some(record))
        });
        this
    }

    /// With `unused_for`, only the configs that are at least that old and were not used in that time.
    pub async fn usage(
        &self,
        caller: &Caller,
        pattern: KeyPattern,
        unused_for: Option<Duration>,
        wanted: Range<usize>,
    ) -> Result<UsageReport, Error> {
        let (permit, context) = (self.auth.catch_up_for(caller).await?, &self.auth.context);
        permit.check_reads_in(&pattern.namespace)?;
        let prefix = match (&pattern.group, &pattern.data_id) {
            (Pattern::Exact(_), Pattern::Exact(data_id)) => pattern.prefix() + data_id,
            _ => pattern.prefix(),
        };
        let (mut records, mut unanswered) = (Vec::new(), Vec::new());
        for (id, answer) in context.raft.peers().call_members(&AskUsage(prefix.clone())).await {
            match answer.flatten() {
                Some(record) => records.push(record),
                None => unanswered.push(context.raft.peers().name_of(id)),
            }
        }
        let known_since =
            records.iter().map(|it| it.since).max().unwrap_or_else(Minute::now).into();
        let cache = self.cache.clone();
        let gather = move || {
            let (mut last_used, mut page) = (HashMap::new(), Page::empty());
            for (key, at) in records.into_iter().flat_map(|it| it.last_used) {
                last_used.entry(key).and_modify(|it: &mut Minute| *it = at.max(*it)).or_insert(at);
            }
            let keys: Vec<_> = cache.catalog().keys_after(&prefix, None).cloned().collect();
            for key in keys.into_iter().filter(|key| pattern.matches(key) && permit.may_read(key)) {
                let Some(config) = cache.catalog().main(&key).cloned() else { continue };
                let at = last_used.get(&key).map(|&it| Timestamp::from(it));
                // The use may have been at the end of its minute.
                let idle = at.map_or(config.created_at, |it| Timestamp(it.0 + 60_000)).age();
                if unused_for.is_none_or(|least| idle >= least && !idle.is_zero()) {
                    page.offer(&wanted, (key, config, at));
                }
            }
            page
        };
        Ok(UsageReport { page: context.scans.run(gather).await?, known_since, unanswered })
    }

    pub async fn save(&self) {
        let cache = self.cache.clone();
        if let Err(error) = on_disk(move || cache.save_usage()).await {
            tracing::warn!(%error, "cannot save when configs were last used");
        }
    }

    pub async fn save_regularly(self: Arc<Self>) -> anyhow::Result<Infallible> {
        loop {
            for _ in 0..SAVES_PER_MERGE {
                self.save().await;
                tokio::time::sleep(SAVE_INTERVAL).await;
            }
            let answers =
                self.auth.context.raft.peers().call_members(&AskUsage(String::new())).await;
            let (cache, records) =
                (self.cache.clone(), answers.into_iter().filter_map(|(_, it)| it.flatten()));
            blocking(move || records.for_each(|it| cache.merge_usage(it))).await?;
        }
    }
}
