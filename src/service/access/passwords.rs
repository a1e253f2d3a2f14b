//! Checking passwords: slowly for a guesser, and at once for a client that sends its own with
//! every request.

use std::net::IpAddr;
use std::sync::Arc;
use std::thread::available_parallelism;
use std::time::{Duration, Instant};

use argon2::Argon2;
use argon2::password_hash::{PasswordHasher, PasswordVerifier, phc};
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use quick_cache::sync::Cache;
use rand::distr::{Alphanumeric, SampleString};
use ring::hmac;
use tokio::time::{sleep, sleep_until};

use super::permit::Denied;
use super::throttle::{Debt, Throttle};
use crate::metrics::{Limit, METRICS};
use crate::model::{Access, Hidden, Invalid, PasswordHash, User, limits};
use crate::service::turns::Turns;
use crate::service::{Error, Unavailable};

const REMEMBERED_MAX: usize = 10_000;

/// While somebody guesses at a user's password from an address, that user's tries from there all
/// take this long, right or wrong. Refusing them would lock the real one out.
const SUSPICION: Duration = Duration::from_millis(250);

/// `None` if there was no turn for it.
type Verdict = Shared<BoxFuture<'static, Option<bool>>>;

pub struct Passwords {
    /// A hash takes 19 MiB and a core for some 30 ms.
    hashing: Arc<Turns>,
    /// Never leaves this process, so neither do the fingerprints mean anything outside it.
    fingerprint_key: hmac::Key,
    /// By a fingerprint of the name, the password and the stored hash.
    verdicts: Cache<[u8; 32], Verdict>,
    /// Who has logged in from where, and how much their password is being guessed at from there.
    familiar: Cache<(IpAddr, String), Arc<Debt>>,
    throttle: Throttle,
}

impl Passwords {
    pub fn new() -> Self {
        let cores = available_parallelism().map_or(1, |cores| cores.get().div_ceil(4));
        Self {
            hashing: Turns::new(cores, Limit::Logins).into(),
            fingerprint_key: hmac::Key::new(hmac::HMAC_SHA256, &rand::random::<[u8; 32]>()),
            verdicts: Cache::new(REMEMBERED_MAX),
            familiar: Cache::new(REMEMBERED_MAX),
            throttle: Throttle::new(),
        }
    }

    pub async fn hash(&self, field: &'static str, password: String) -> Result<PasswordHash, Error> {
        Ok(self.hashing.run(move || hash_password(field, &password)).await??)
    }

    /// An unknown name costs the same work as a wrong password, and gets the same answer.
    pub async fn check(
        &self,
        access: &Access,
        name: &str,
        password: &str,
        from: IpAddr,
    ) -> Result<Arc<User>, Error> {
        Invalid::unless_within("username", name, limits::PASSWORD_CHARS_MAX)?;
        Invalid::unless_within("password", password, limits::PASSWORD_CHARS_MAX)?;
        let (user, start) = (access.users.get(name), Instant::now());
        let stored = user.map(|user| &user.password);
        let (fingerprint, visitor) =
            (self.fingerprint(name, password, stored), (from, name.to_owned()));
        let known = self.verdicts.get(&fingerprint);

        if let Some((suspicion, user)) = self.familiar.get(&visitor).zip(user) {
            let is_right = known.as_ref().and_then(Shared::peek) == Some(&Some(true));
            let is_suspect = suspicion.is_heavy(start);
            if !is_right {
                suspicion.charge(start);
            }
            if is_suspect {
                sleep(SUSPICION).await;
            }
            if is_right {
                return Ok(user.clone());
            }
        }

        // The same try as one that is being judged is no new guess.
        let is_new = known.as_ref().is_none_or(|verdict| verdict.peek().is_some());
        let debt = is_new.then(|| self.throttle.debt_of(from));
        let Some(wait) =
            debt.as_ref().map_or(Some(Duration::ZERO), |debt| debt.charge(Instant::now()))
        else {
            METRICS.failed_logins.inc();
            sleep_until((start + SUSPICION).into()).await;
            return Err(Error::Throttled);
        };
        let verdict = known.unwrap_or_else(|| self.judge(fingerprint, password, stored));
        if !wait.is_zero() {
            sleep(wait).await;
        }
        match (verdict.await, user) {
            (Some(true), Some(user)) => {
                debt.inspect(|debt| debt.refund());
                self.familiar.insert(visitor, Debt::none().into());
                Ok(user.clone())
            }
            (Some(_), _) => {
                METRICS.failed_logins.inc();
                Err(Denied::WrongPassword.into())
            }
            (None, _) => {
                self.verdicts.remove(&fingerprint);
                Err(Unavailable::overloaded(Limit::Logins).into())
            }
        }
    }

    fn fingerprint(&self, name: &str, password: &str, stored: Option<&PasswordHash>) -> [u8; 32] {
        let mut context = hmac::Context::with_key(&self.fingerprint_key);
        for part in [name, password, stored.map_or("", |hash| &hash.0)] {
            context.update(&part.len().to_be_bytes());
            context.update(part.as_bytes());
        }
        context.sign().as_ref().try_into().expect("SHA-256 has 32 bytes")
    }

    /// Goes on even if the client hangs up, so that the verdict settles.
    fn judge(
        &self,
        fingerprint: [u8; 32],
        password: &str,
        stored: Option<&PasswordHash>,
    ) -> Verdict {
        let (hashing, password, stored) =
            (self.hashing.clone(), password.to_owned(), stored.cloned());
        let verify = move || match stored.and_then(|stored| phc::PasswordHash::new(&stored.0).ok())
        {
            Some(hash) => Argon2::default().verify_password(password.as_bytes(), &hash).is_ok(),
            None => std::hint::black_box(Argon2::default().hash_password(password.as_bytes()))
                .is_ok_and(|_| false),
        };
        let verdict = async move { hashing.run(verify).await.ok() }.boxed().shared();
        self.verdicts.insert(fingerprint, verdict.clone());
        METRICS.password_checks.inc();
        tokio::spawn(verdict.clone());
        verdict
    }
}

/// Takes a core for some 30 ms.
pub fn hash_password(field: &'static str, password: &str) -> Result<PasswordHash, Invalid> {
    if password.trim().is_empty() {
        return Err(Invalid::missing(field));
    }
    Invalid::unless_within(field, password, limits::PASSWORD_CHARS_MAX)?;
    let hash = Argon2::default().hash_password(password.as_bytes());
    Ok(Hidden(hash.map_err(|error| Invalid::new(field, error.to_string()))?.to_string().into()))
}

pub fn random_password() -> String {
    Alphanumeric.sample_string(&mut rand::rng(), 24)
}
