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

/// So many seconds' worth are free of any wait.
const FREE: Duration = Duration::from_secs(20);

/// A try that would wait longer is refused.
const WAIT_MAX: Duration = Duration::from_secs(1);

const ADDRESSES_MAX: usize = 10_000;

/// When the failures so far will all have been forgotten.
pub struct Debt(Mutex<Instant>);

impl Debt {
    pub fn none() -> Self {
        Self(Instant::now().into())
    }

    pub fn is_heavy(&self, now: Instant) -> bool {
        *self.0.lock() > now + FREE - COST
    }

    /// How long the try has to wait. `None`, and no charge, if it is refused.
    pub fn charge(&self, now: Instant) -> Option<Duration> {
        let mut paid_at = self.0.lock();
        let later = now.max(*paid_at) + COST;
        let wait = later.saturating_duration_since(now + FREE);
        (wait <= WAIT_MAX).then(|| *paid_at = later).map(|()| wait)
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
            assert_eq!(debt.charge(start), Some(Duration::ZERO));
            debt.refund();
        }
        assert!(!debt.is_heavy(start));
        let tries =
            (0..6000).filter_map(|tick| debt.charge(start + tick * Duration::from_millis(10)));
        assert_eq!(tries.count(), 20 + 60);
        assert!(debt.is_heavy(start + Duration::from_secs(60)));
        assert!(!debt.is_heavy(start + Duration::from_secs(63)));
    }

    #[test]
    fn the_addresses_of_one_machine_share_a_debt() {
        let throttle = Throttle::new();
        let [a, b, c] = ["2001:db8::1", "2001:db8::2", "2001:db8:0:1::1"]
            .map(|it| throttle.debt_of(it.parse().unwrap()));
        assert!(Arc::ptr_eq(&a, &b) && !Arc::ptr_eq(&a, &c));
    }
}
