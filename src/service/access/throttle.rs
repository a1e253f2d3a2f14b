//! How fast one address may try passwords.
//!
//! Every try is charged before it is judged, and a right one refunded. Charging afterwards would
//! let a guesser hang up on each answer that does not come at once.

use std::net::{IpAddr, Ipv6Addr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use quick_cache::sync::Cache;

/// Each failure takes this long to be forgotten.
const COST: Duration = Duration::from_secs(1);

/// So many seconds' worth may be owed.
const CREDIT: Duration = Duration::from_secs(20);

const ADDRESSES_MAX: usize = 10_000;

/// When the failures so far will all have been forgotten.
pub struct Debt(Mutex<Instant>);

impl Debt {
    pub fn none() -> Self {
        Self(Instant::now().into())
    }

    /// Whether the credit allowed it. A try that is refused costs nothing.
    pub fn charge(&self, now: Instant) -> bool {
        let mut paid_at = self.0.lock();
        let later = now.max(*paid_at) + COST;
        (later <= now + CREDIT).then(|| *paid_at = later).is_some()
    }

    /// Whether half of the credit is used up.
    pub fn is_heavy(&self, now: Instant) -> bool {
        *self.0.lock() > now + CREDIT / 2
    }

    pub fn refund(&self) {
        *self.0.lock() -= COST;
    }
}

pub struct Throttle(Cache<IpAddr, Arc<Debt>>);

impl Throttle {
    pub fn new() -> Self {
        Self(Cache::new(ADDRESSES_MAX))
    }

    pub fn debt_of(&self, address: IpAddr) -> Arc<Debt> {
        // One machine may have a whole /64.
        let source = match address {
            IpAddr::V4(_) => address,
            IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() >> 64 << 64).into(),
        };
        let Ok(debt) = self
            .0
            .get_or_insert_with(&source, || Ok::<_, std::convert::Infallible>(Debt::none().into()));
        debt
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn after_a_burst_there_is_one_try_a_second_and_right_ones_are_free() {
        let (debt, start) = (Debt::none(), Instant::now());
        for _ in 0..1000 {
            assert!(debt.charge(start));
            debt.refund();
        }
        assert!(!debt.is_heavy(start));
        let tries = (0..6000).filter(|&tick| debt.charge(start + tick * Duration::from_millis(10)));
        assert_eq!(tries.count(), 20 + 59);
        assert!(debt.is_heavy(start + Duration::from_secs(60)));
        assert!(!debt.is_heavy(start + Duration::from_secs(70)));
    }

    #[test]
    fn the_addresses_of_one_machine_share_a_debt() {
        let throttle = Throttle::new();
        let [a, b, c] = ["2001:db8::1", "2001:db8::2", "2001:db8:0:1::1"]
            .map(|it| throttle.debt_of(it.parse().unwrap()));
        assert!(Arc::ptr_eq(&a, &b) && !Arc::ptr_eq(&a, &c));
    }
}
