//! Counts this node's listeners by how far a release has reached them.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Kind, Listeners, Waiter};
use crate::cache::memory::Memory;
use crate::model::{
    ClientFingerprint, ClientMd5, Config, Expected, RolloutCount, RolloutStage, Variant,
};

pub fn count_rollout(
    listeners: &Listeners,
    memory: &Memory,
    targets: &[Expected],
) -> Vec<(ClientFingerprint, RolloutCount)> {
    let (mut counts, mut target) = (HashMap::<_, u32>::new(), 0);
    for variants in targets.chunk_by(|a, b| a.key == b.key) {
        // A new main content does not concern a client on a beta. A deletion may concern anybody.
        let concerns = |served: Option<&Arc<Config>>| {
            variants.iter().any(|it| {
                it.md5.is_none() || served.is_some_and(|served| served.variant == it.variant)
            })
        };
        let is_new =
            |md5: ClientMd5| variants.iter().any(|it| it.md5.is_some() && md5.matches(it.md5));

        let (key, registry) = (&variants[0].key, listeners.0.lock());
        let current = memory.catalog().variants(key).cloned().unwrap_or_default();
        for Waiter { md5, listener, .. } in
            registry.waiters.get(key).into_iter().flat_map(HashMap::values)
        {
            let served = current.served_to(&listener.audience);
            let over_grpc = matches!(listener.kind, Kind::Standing(_));
            let stage = match served {
                // It would get the new main content, were it not for that variant.
                Some(served)
                    if !concerns(Some(served))
                        && variants.iter().any(|it| it.variant == Variant::Main) =>
                {
                    RolloutStage::Shielded(served.variant.clone())
                }
                _ if !concerns(served) => continue,
                _ if is_new(*md5) || md5.matches(served.map(|it| it.md5)) => {
                    RolloutStage::Confirmed { over_grpc }
                }
                _ => RolloutStage::Behind { over_grpc, has: *md5 },
            };
            *counts.entry((target, listener.poller(), stage)).or_default() += 1;
        }
        for (poller, told) in registry.notified_polls.of(key) {
            if concerns(told.of.as_ref()) && !is_new(told.had) {
                let of = told.of.as_ref().map(|config| config.change);
                let stage = RolloutStage::Told { of, had: told.had, one_is_back: told.one_is_back };
                counts.insert((target, poller, stage), told.count);
            }
        }
        target += variants.len() as u32;
    }
    let row = |((target, (address, client), stage), count)| {
        (client, RolloutCount { target, address, stage, count })
    };
    counts.into_iter().map(row).collect()
}
