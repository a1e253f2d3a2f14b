//! The rate limit on password attempts.
//!
//! Every attempt is charged before it is checked, and a right one is refunded. Charging afterwards
//! would let a guesser hang up on each answer that does not come at once. An attempt without credit
//! is not checked at all, even if it is right: any other answer would tell a guesser so.

use std::convert::Infallible;
use std::hash::{BuildHasher, RandomState};
use std::net::{IpAddr, Ipv6Addr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use quick_cache::sync::Cache;

/// Each failure adds this much debt, which is paid off as time passes.
const COST: Duration = Duration::from_secs(1);
/// The most debt that is allowed, which makes a burst of 20 failures.
pub const CREDIT: Duration = Duration::from_secs(20);
/// The higher limit for a login that is retried after a refusal, as an application's is.
pub const CREDIT_FOR_RETRIES: Duration = Duration::from_secs(25);
const REMEMBERED_MAX: usize = 10_000;
/// Accounts share these, so that no flood of names can push out a debt.
const ACCOUNT_DEBTS: usize = 1024;

/// When the failures so far will have been paid off.
struct Debt(Mutex<Instant>);

impl Debt {
    fn none() -> Arc<Self> {
        Self(Instant::now().into()).into()
    }

    fn charge(&self, now: Instant, credit: Duration) -> bool {
        let mut paid_at = self.0.lock();
        let later = now.max(*paid_at) + COST;
        (later <= now + credit).then(|| *paid_at = later).is_some()
    }

    fn refund(&self) {
        *self.0.lock() -= COST;
    }
}

/// The debts that one attempt is charged to.
pub struct Debts(Vec<Arc<Debt>>);

impl Debts {
    /// Whether the credit of all allowed it. A try that is refused costs nothing.
    pub fn charge(&self, now: Instant, credit: Duration) -> bool {
        let refused = self.0.iter().position(|debt| !debt.charge(now, credit));
        self.0[..refused.unwrap_or(0)].iter().for_each(|debt| debt.refund());
        refused.is_none()
    }

    pub fn refund(&self) {
        self.0.iter().for_each(|debt| debt.refund());
    }
}

pub struct Throttle {
    by_address: Cache<IpAddr, Arc<Debt>>,
    by_account: Vec<Arc<Debt>>,
    hasher: RandomState,
    /// Who has logged in from where. Guesses from elsewhere, or at other users, do not delay them.
    familiar: Cache<(IpAddr, String), Arc<Debt>>,
}

impl Throttle {
    pub fn new() -> Self {
        Self {
            by_address: Cache::new(REMEMBERED_MAX),
            by_account: (0..ACCOUNT_DEBTS).map(|_| Debt::none()).collect(),
            hasher: RandomState::new(),
            familiar: Cache::new(REMEMBERED_MAX),
        }
    }

    pub fn debts_of(&self, address: IpAddr, user: &str) -> Debts {
        if let Some(debt) = self.familiar.get(&(address, user.to_owned())) {
            return Debts(vec![debt]);
        }
        // One machine may have a whole /64.
        let source = match address {
            IpAddr::V4(_) => address,
            IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() >> 64 << 64).into(),
        };
        let Ok(of_address) =
            self.by_address.get_or_insert_with(&source, || Ok::<_, Infallible>(Debt::none()));
        let of_account = &self.by_account[self.hasher.hash_one(user) as usize % ACCOUNT_DEBTS];
        Debts(vec![of_address, of_account.clone()])
    }

    pub fn note_success(&self, address: IpAddr, user: &str) {
        let Ok(_) = self
            .familiar
            .get_or_insert_with(&(address, user.to_owned()), || Ok::<_, Infallible>(Debt::none()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of a hundred a second, for a minute.
    fn tries_let_through(debts: impl Fn(u32) -> Debts) -> usize {
        let start = Instant::now() + Duration::from_hours(1);
        (0..6000)
            .filter(|&tick| debts(tick).charge(start + tick * Duration::from_millis(10), CREDIT))
            .count()
    }

    #[test]
    fn after_a_burst_there_is_one_try_a_second_by_address_by_account_and_where_a_user_is_known() {
        let address = |number: u32| IpAddr::from(number.to_be_bytes());
        let [by_address, by_account, by_network, known] = [(); 4].map(|()| Throttle::new());
        let in_network =
            |number: u32| Ipv6Addr::from_bits(0x2001_0db8 << 96 | u128::from(number)).into();
        known.note_success(address(1), "app");
        for tries in [
            tries_let_through(|tick| by_address.debts_of(address(1), &tick.to_string())),
            tries_let_through(|tick| by_account.debts_of(address(tick), "app")),
            tries_let_through(|tick| by_network.debts_of(in_network(tick), &tick.to_string())),
            tries_let_through(|_| known.debts_of(address(1), "app")),
        ] {
            assert_eq!(tries, 20 + 59);
        }
    }

    #[test]
    fn right_tries_are_free_and_guesses_leave_room_for_retries_and_for_known_users() {
        let (throttle, now) = (Throttle::new(), Instant::now());
        let [home, away] = [[192, 0, 2, 1], [192, 0, 2, 2]].map(IpAddr::from);
        throttle.note_success(home, "app");
        let (debts, now) = (throttle.debts_of(away, "app"), now + Duration::from_hours(1));
        for _ in 0..1000 {
            assert!(debts.charge(now, CREDIT));
            debts.refund();
        }
        while debts.charge(now, CREDIT) {}
        assert!(debts.charge(now, CREDIT_FOR_RETRIES));
        assert!(throttle.debts_of(home, "app").charge(now, CREDIT));
    }
}
