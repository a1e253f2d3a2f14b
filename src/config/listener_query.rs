//! Asks every member about its listeners, which are not part of the replicated state.

use std::collections::BTreeMap;
use std::iter::repeat;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use crate::auth::{Action, Authenticator, Caller, Rights};
use crate::cache::{Cache, REFUSED_LISTENS_MAX};
use crate::cluster::{PATIENCE, peer_call};
use crate::context::Context;
use crate::model::{
    ClientFingerprint, ConfigKey, Error, Expected, ListenerMatch, ListenerQuery, Progress,
    RefusedListen, Rollout, RolloutCount, limits,
};
use crate::runtime::{blocking, sized};

/// A machine refuses a connection to a closed port sooner than this.
const REFUSAL_TIME_MAX: Duration = Duration::from_millis(300);

type RolloutCounts = Vec<(ClientFingerprint, RolloutCount)>;

#[derive(Default)]
pub struct ListenerReport {
    /// Each with its node, in the order of their keys and addresses.
    pub matches: Vec<(String, ListenerMatch)>,
    pub refused: Vec<RefusedListen>,
    /// The members whose listeners are missing from it.
    pub unanswered: Vec<String>,
}

// Each answer is `None` if it would not fit into a message.
peer_call!(9, ListenerQuery => Option<Vec<ListenerMatch>>, bulky);

/// Is answered once `revision` is applied. `targets` are in the order of their keys.
#[derive(Serialize, Deserialize)]
pub struct CountListeners {
    revision: u64,
    targets: Vec<Expected>,
}
peer_call!(12, CountListeners => Option<RolloutCounts>, bulky);

#[derive(Serialize, Deserialize)]
pub struct ListRefused;
peer_call!(17, ListRefused => Vec<RefusedListen>, bulky);

/// See [`Cache::audiences`].
#[derive(Serialize, Deserialize)]
pub struct AskAudiences(Vec<ConfigKey>);
peer_call!(24, AskAudiences => Vec<(IpAddr, bool)>, bulky);

pub struct ListenerQueries {
    context: Arc<Context>,
    auth: Arc<Authenticator>,
    cache: Arc<Cache>,
}

impl ListenerQueries {
    /// Also answers the other members from now on.
    pub fn new(context: Arc<Context>, auth: Arc<Authenticator>, cache: Arc<Cache>) -> Arc<Self> {
        let this = Arc::new(Self { context, auth, cache });
        let peers = this.context.raft.peers();
        peers.register(&this, async |this, query| Ok(this.own_matches(query).await));
        peers.register(&this, async |this, ListRefused| Ok(this.cache.refused_listens.all()));
        peers.register(&this, async |this, call| Ok(this.own_counts(call).await));
        peers.register(&this, async |this, AskAudiences(keys)| {
            Ok(blocking(move || this.cache.audiences(&keys)).await?)
        });
        this
    }

    /// As [`Cache::audiences`], on all members. Also says whether all have answered.
    pub async fn audiences(&self, keys: Vec<ConfigKey>) -> (BTreeMap<IpAddr, bool>, bool) {
        let answers = self.context.raft.peers().call_members(&AskAudiences(keys)).await;
        let (mut all, is_whole) = (BTreeMap::new(), answers.iter().all(|(_, it)| it.is_some()));
        for (address, is_reached) in answers.into_iter().filter_map(|(_, it)| it).flatten() {
            *all.entry(address).or_default() |= is_reached;
        }
        (all, is_whole)
    }

    /// The listeners of the keys that the caller may read. With auth off it needs no quorum, and
    /// says which members it could not ask.
    pub async fn listeners(
        &self,
        caller: &Caller,
        query: ListenerQuery,
    ) -> Result<ListenerReport, Error> {
        let permit = self.auth.permit_of(caller).await?;
        if let ListenerQuery::To(key) = &query {
            permit.check(Action::Read, key)?;
        }
        let peers = self.context.raft.peers();
        let (answers, mut report) = tokio::join!(peers.call_members(&query), self.all_refused());
        report.unanswered.clear();
        for (id, answer) in answers {
            match answer.flatten() {
                Some(matches) => report.matches.extend(repeat(peers.name_of(id)).zip(matches)),
                None => report.unanswered.push(peers.name_of(id)),
            }
        }
        report.refused.retain(|refused| query.is_about(refused));
        report.matches.retain(|(_, it)| permit.may_read(&it.key));
        report.matches.sort_by_key(|(_, it)| (it.key.clone(), it.address, it.is_current));
        report.refused.retain(|refused| is_visible_with(refused, permit.rights()));
        Ok(report)
    }

    /// Likewise, a report of refused listens alone.
    pub async fn refused_listens(&self, caller: &Caller) -> Result<ListenerReport, Error> {
        let permit = self.auth.permit_of(caller).await?;
        let mut report = self.all_refused().await;
        report.refused.retain(|refused| is_visible_with(refused, permit.rights()));
        report.refused.truncate(REFUSED_LISTENS_MAX);
        Ok(report)
    }

    pub async fn all_refused(&self) -> ListenerReport {
        let (peers, mut report) = (self.context.raft.peers(), ListenerReport::default());
        for (id, answer) in peers.call_members(&ListRefused).await {
            match answer {
                Some(refused) => report.refused.extend(refused),
                None => report.unanswered.push(peers.name_of(id)),
            }
        }
        report.refused.sort_by(|a, b| (&a.names, a.address).cmp(&(&b.names, b.address)));
        report.refused.dedup_by(|a, b| (&a.names, a.address) == (&b.names, b.address));
        report
    }

    /// Waits until every reachable member has applied what this node has. Returns the others.
    pub async fn await_members(&self) -> Vec<String> {
        self.rollout(self.context.raft.revision(), &[]).await.unanswered
    }

    /// Each member answers once it has applied `revision`. `targets` are sorted by key.
    pub async fn rollout(&self, revision: u64, targets: &[Expected]) -> Rollout {
        let peers = self.context.raft.peers();
        let ask = async |id| {
            let call = CountListeners { revision, targets: targets.to_vec() };
            let counts = peers.call_in_time(id, &call).await.flatten();
            let is_down = counts.is_none()
                && timeout(REFUSAL_TIME_MAX, peers.refuses_now(id)).await == Ok(true);
            (peers.name_of(id), counts, is_down)
        };
        let (mut answers, mut unanswered, mut down) = (Vec::new(), Vec::new(), Vec::new());
        for (name, counts, is_down) in join_all(peers.members().into_iter().map(ask)).await {
            down.extend(is_down.then(|| name.clone()));
            match counts {
                Some(counts) => answers.push((name, counts)),
                None => unanswered.push(name),
            }
        }
        let bytes = answers.iter().map(|(_, counts)| size_of_val(counts.as_slice())).sum();
        Rollout { progress: sized(bytes, || Progress::add_up(targets, answers)), unanswered, down }
    }

    async fn own_matches(&self, query: ListenerQuery) -> Option<Vec<ListenerMatch>> {
        let cache = self.cache.clone();
        let matches = blocking(move || cache.matches(&query)).await.ok()?;
        let weight = |it: &ListenerMatch| {
            let texts = [Some(it.key.as_str()), it.user.as_deref(), it.app.as_deref()];
            64 + it.client_version.len() + texts.into_iter().flatten().map(str::len).sum::<usize>()
        };
        (matches.iter().map(weight).sum::<usize>() <= limits::COMMAND_BYTES_MAX).then_some(matches)
    }

    async fn own_counts(
        &self,
        CountListeners { revision, targets }: CountListeners,
    ) -> Option<RolloutCounts> {
        timeout(PATIENCE, self.context.raft.wait_until_applied(revision)).await.ok()?;
        let cache = self.cache.clone();
        let counts = blocking(move || cache.rollout_counts(&targets)).await.ok()?;
        (size_of_val(counts.as_slice()) <= limits::COMMAND_BYTES_MAX).then_some(counts)
    }
}

fn is_visible_with(refused: &RefusedListen, rights: &Rights) -> bool {
    refused.key().map_or_else(
        || rights.may_read_all_of(&refused.names[0]),
        |key| rights.allow(Action::Read, &key),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::assert_golden_call;
    use crate::model::{ChangeId, ClientMd5, RolloutStage, Variant};
    use crate::node::samples;

    #[test]
    fn calls_keep_their_bytes() {
        let (key, address) = (samples::key("a"), samples::author().address);
        let listener = ListenerMatch {
            key: key.clone(),
            address,
            md5: ClientMd5::Absent,
            variant: Some(Variant::Canary),
            is_current: false,
            over_grpc: true,
            user: Some("u".into()),
            app: None,
            client_version: "v".into(),
            count: 2,
        };
        assert_golden_call(
            AskAudiences(vec![key.clone()]),
            vec![(address, true)],
            ["18 01 076465762f472f61", "17 01 007f000001 01"],
        );
        let targets = vec![Expected { key: key.clone(), variant: Variant::Beta, md5: None }];
        let count = |stage| (7, RolloutCount { target: 3, address, stage, count: 5 });
        let stages = [
            RolloutStage::Confirmed { over_grpc: true },
            RolloutStage::Behind { over_grpc: false, has: ClientMd5::Garbled },
            RolloutStage::Told { of: Some(ChangeId(7)), had: ClientMd5::Absent, one_is_back: true },
            RolloutStage::Shielded(Variant::Beta),
        ];
        assert_golden_call(
            ListenerQuery::To(key),
            Some(vec![listener]),
            [
                "09 00 076465762f472f61",
                "08 0101 076465762f472f61 007f000001 00 0103 00 01 010175 00 0176 02",
            ],
        );
        assert_golden_call(ListenerQuery::From(address), None, ["09 01 007f000001", "08 00"]);
        assert_golden_call(
            ListRefused,
            vec![RefusedListen::new(address, ["n", "g", "d"], &"r")],
            ["11", "10 01 007f000001 016e 0167 0164 0172"],
        );
        assert_golden_call(
            CountListeners { revision: 4, targets },
            Some(stages.map(count).into()),
            [
                "0c 04 01 076465762f472f61 01 00",
                "0b 0104 07 03007f000001 0001 05 07 03007f000001 010002 05
                 07 03007f000001 0201070001 05 07 03007f000001 0301 05",
            ],
        );
    }
}
