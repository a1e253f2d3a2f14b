//! This node's part of a rollout.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Kind, Listeners, Waiter};
use crate::cache::memory::Memory;
use crate::model::{ClientMd5, Config, Expected, Headcount, Stage};

impl Listeners {
    pub(in crate::cache) fn headcounts(
        &self,
        memory: &Memory,
        targets: &[Expected],
    ) -> Vec<Headcount> {
        let (mut counts, mut target) = (HashMap::<_, u32>::new(), 0);
        for variants in targets.chunk_by(|a, b| a.key == b.key) {
            // A new main content is nothing to a client that gets a beta. A deletion may concern anybody.
            let concerns = |served: Option<&Arc<Config>>| {
                variants.iter().any(|it| {
                    it.md5.is_none() || served.is_some_and(|served| served.variant == it.variant)
                })
            };
            let is_new =
                |md5: ClientMd5| variants.iter().any(|it| it.md5.is_some() && md5.matches(it.md5));

            let (key, registry) = (&variants[0].key, self.0.lock());
            let family = memory.catalog().family(key).cloned().unwrap_or_default();
            for Waiter { md5, listener, .. } in
                registry.waiters.get(key).into_iter().flat_map(HashMap::values)
            {
                let served = family.served_to(&listener.audience);
                let over_grpc = matches!(listener.kind, Kind::Standing(_));
                let stage = match is_new(*md5) || md5.matches(served.map(|it| it.md5)) {
                    true => Stage::Confirmed { over_grpc },
                    false => Stage::Behind { over_grpc, has: *md5 },
                };
                if concerns(served) {
                    *counts.entry((target, listener.audience.address, stage)).or_default() += 1;
                }
            }
            for (&address, told) in registry.absentees.of(key) {
                if concerns(told.of.as_ref()) && !is_new(told.had) {
                    let of = told.of.as_ref().map(|config| config.change);
                    let stage = Stage::Told { of, had: told.had, one_is_back: told.one_is_back };
                    counts.insert((target, address, stage), told.count);
                }
            }
            target += variants.len() as u32;
        }
        let row = |((target, address, stage), count)| Headcount { target, address, stage, count };
        counts.into_iter().map(row).collect()
    }
}
