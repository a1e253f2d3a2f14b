//! Checking passwords: slowly for a guesser, and at once for a client that sends its own with
//! every request.

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;
use std::thread::available_parallelism;
use std::time::{Duration, Instant};

use argon2::password_hash::{PasswordHasher, PasswordVerifier, phc};
use argon2::{Argon2, Params};
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use quick_cache::sync::Cache;
use rand::distr::{Alphanumeric, SampleString};
use ring::hmac;
use tokio::time::sleep;

use super::permit::Denied;
use super::throttle::{Debt, Throttle};
use crate::metrics::{Limit, METRICS};
use crate::model::{Access, Hidden, Invalid, PasswordHash, User, limits};
use crate::service::turns::Turns;
use crate::service::{Error, Unavailable};

const REMEMBERED_MAX: usize = 10_000;

/// A password that has failed before takes this long to fail again. And while somebody guesses at a
/// user's password from an address, all of that user's tries from there do: refusing them would lock
/// the real one out.
const DELAY: Duration = Duration::from_millis(250);

/// How long a try waits for its address to have credit, which right tries ahead of it give back.
const CREDIT_WAIT_MAX: Duration = Duration::from_secs(2);
const CREDIT_RETRY_PAUSE: Duration = Duration::from_millis(50);

/// `None` if there was no turn for it.
type Verdict = Shared<BoxFuture<'static, Option<bool>>>;

pub struct Passwords {
    /// Each hash takes a core, and much memory.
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
        let user = access.users.get(name);
        let stored = user.map(|user| &user.password);
        let (fingerprint, visitor) =
            (self.fingerprint(name, password, stored), (from, name.to_owned()));
        let settled = self.verdicts.get(&fingerprint).and_then(|verdict| *verdict.peek()?);

        // No new guess, but a client that has the old password. It must not use up the credit.
        if settled == Some(false) {
            METRICS.failed_logins.inc();
            sleep(DELAY).await;
            return Err(Denied::WrongPassword.into());
        }
        if let Some((suspicion, user)) = self.familiar.get(&visitor).zip(user) {
            let is_suspect = suspicion.is_heavy(Instant::now());
            if settled.is_none() {
                suspicion.charge(Instant::now());
            }
            if is_suspect {
                sleep(DELAY).await;
            }
            if settled == Some(true) {
                return Ok(user.clone());
            }
        }

        let charged = self.wait_for_credit(from, &fingerprint).await?;
        match (self.judge(fingerprint, password, stored).await, user) {
            (Some(true), Some(user)) => {
                charged.inspect(|debt| debt.refund());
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

    /// What has been charged. A try that is being judged, or has failed, is no new guess, and is free.
    async fn wait_for_credit(
        &self,
        from: IpAddr,
        fingerprint: &[u8; 32],
    ) -> Result<Option<Arc<Debt>>, Error> {
        let (debt, start) = (self.throttle.debt_of(from), Instant::now());
        while start.elapsed() < CREDIT_WAIT_MAX {
            if self
                .verdicts
                .get(fingerprint)
                .is_some_and(|verdict| verdict.peek() != Some(&Some(true)))
            {
                return Ok(None);
            } else if debt.charge(Instant::now()) {
                return Ok(Some(debt));
            }
            sleep(CREDIT_RETRY_PAUSE).await;
        }
        METRICS.failed_logins.inc();
        Err(Error::Throttled)
    }

    fn fingerprint(&self, name: &str, password: &str, stored: Option<&PasswordHash>) -> [u8; 32] {
        let mut context = hmac::Context::with_key(&self.fingerprint_key);
        for part in [name, password, stored.map_or("", |hash| &hash.0)] {
            context.update(&part.len().to_be_bytes());
            context.update(part.as_bytes());
        }
        context.sign().as_ref().try_into().expect("SHA-256 has 32 bytes")
    }

    /// Hashes only for the first to ask. That goes on even if its client hangs up.
    fn judge(
        &self,
        fingerprint: [u8; 32],
        password: &str,
        stored: Option<&PasswordHash>,
    ) -> Verdict {
        let begin = || {
            let (hashing, password, stored) =
                (self.hashing.clone(), password.to_owned(), stored.cloned());
            let work =
                async move { hashing.run(move || verify(&password, stored.as_ref())).await.ok() };
            let verdict = work.boxed().shared();
            METRICS.password_checks.inc();
            tokio::spawn(verdict.clone());
            Ok::<_, Infallible>(verdict)
        };
        let Ok(verdict) = self.verdicts.get_or_insert_with(&fingerprint, begin);
        verdict
    }
}

/// Argon2id with one pass over 46 MiB, as OWASP advises. Its other choice, two passes over 19 MiB, is
/// small enough for glibc to keep afterwards, once for each thread.
fn hasher() -> Argon2<'static> {
    Params::new(46 << 10, 1, 1, None).expect("they are in range").into()
}

/// Without a hash to compare with, it does the same work for nothing.
fn verify(password: &str, stored: Option<&PasswordHash>) -> bool {
    let (argon2, password) = (hasher(), password.as_bytes());
    match stored.and_then(|stored| phc::PasswordHash::new(&stored.0).ok()) {
        Some(hash) => argon2.verify_password(password, &hash).is_ok(),
        None => std::hint::black_box(argon2.hash_password(password)).is_ok_and(|_| false),
    }
}

pub fn is_well_formed(hash: &PasswordHash) -> bool {
    phc::PasswordHash::new(&hash.0).is_ok_and(|parsed| parsed.hash.is_some())
}

/// Takes a core for some tens of milliseconds.
pub fn hash_password(field: &'static str, password: &str) -> Result<PasswordHash, Invalid> {
    if password.trim().is_empty() {
        return Err(Invalid::missing(field));
    }
    Invalid::unless_within(field, password, limits::PASSWORD_CHARS_MAX)?;
    let hash = hasher().hash_password(password.as_bytes());
    Ok(Hidden(hash.map_err(|error| Invalid::new(field, error.to_string()))?.to_string().into()))
}

pub fn random_password() -> String {
    Alphanumeric.sample_string(&mut rand::rng(), 24)
}
