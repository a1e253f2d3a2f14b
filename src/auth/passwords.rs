//! Checking passwords: slowly for a guesser, and at once for a client that sends its own with
//! every request. A name that no local user has is looked up in the directory, if there is one.

use std::borrow::Cow;
use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use argon2::password_hash::{PasswordHasher, PasswordVerifier, phc};
use argon2::{Argon2, Params};
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use quick_cache::sync::Cache;
use rand::distr::{Alphanumeric, SampleString};
use ring::hmac;
use tokio::time::sleep;

use super::access::{Access, LDAP_PREFIX, User};
use super::access_log::AccessLog;
use super::imported_hash;
use super::link::{Fingerprint, Link};
use super::rehash::rehash;
use super::sso::DirectoryLogins;
use super::throttle::{CREDIT, CREDIT_FOR_RETRIES, Debts, Throttle};
use crate::context::{ConcurrencyLimit, Context};
use crate::metrics::{Limit, METRICS};
use crate::model::{Denied, Error, Hidden, Invalid, PasswordHash, Unavailable, limits};

const REMEMBERED_MAX: usize = 10_000;

/// A password that has failed before takes this long to fail again.
const DELAY: Duration = Duration::from_millis(250);

/// How long an attempt waits for the rate limit. Successful attempts refund their credit.
const CREDIT_WAIT_MAX: Duration = Duration::from_secs(2);
const CREDIT_RETRY_PAUSE: Duration = Duration::from_millis(50);

/// Whose password it is, or why not. The outer error is for a check that could not be made.
type Finding = Result<Result<Arc<User>, Denied>, Unavailable>;
type Verdict = Shared<BoxFuture<'static, Finding>>;

#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    Login,
    /// A password sent with an ordinary request. It never counts as a retry: it always would, and a
    /// guesser who hit on that password would get past the rate limit.
    Request,
}

pub struct Passwords {
    context: Arc<Context>,
    /// Each hash takes a core, and much memory.
    hashing: Arc<ConcurrencyLimit>,
    /// Never leaves this process, so the fingerprints are useless outside it.
    fingerprint_key: hmac::Key,
    verdicts: Cache<Fingerprint, Verdict>,
    /// The logins that the rate limit has refused, until they are retried.
    turned_away: Cache<(IpAddr, Fingerprint), ()>,
    throttle: Throttle,
    directory: Option<Arc<DirectoryLogins>>,
    log: Arc<AccessLog>,
}

impl Passwords {
    pub fn new(
        context: Arc<Context>,
        directory: Option<Arc<DirectoryLogins>>,
        log: Arc<AccessLog>,
    ) -> Self {
        let cores = crate::runtime::cores().div_ceil(4);
        Self {
            context,
            hashing: ConcurrencyLimit::new(cores, Limit::Logins).into(),
            fingerprint_key: hmac::Key::new(hmac::HMAC_SHA256, &rand::random::<[u8; 32]>()),
            verdicts: Cache::new(REMEMBERED_MAX),
            turned_away: Cache::new(REMEMBERED_MAX),
            throttle: Throttle::new(),
            directory,
            log,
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
        link: &Link,
        occasion: Occasion,
    ) -> Result<Arc<User>, Error> {
        Invalid::unless_within("username", name, limits::PASSWORD_CHARS_MAX)?;
        Invalid::unless_within("password", password, limits::PASSWORD_CHARS_MAX)?;
        let local = access.users.get(name).filter(|user| user.subject().is_none());
        let directory = self.directory.as_ref().filter(|_| local.is_none());
        let (account, salt) = match directory {
            Some(directory) => {
                let name = name.trim().to_lowercase();
                let name = name.strip_prefix(LDAP_PREFIX).unwrap_or(&name);
                (format!("{LDAP_PREFIX}{name}").into(), directory.period().to_string().into())
            }
            None => (Cow::from(name), Cow::from(local.map_or("", |user| user.password_stamp()))),
        };
        let fingerprint = self.fingerprint(&account, password, &salt);
        let known = access.users.get(&*account);
        if let Some(user) = known.filter(|_| link.has_proved(fingerprint)) {
            return Ok(user.clone());
        }
        let work = match directory {
            Some(directory) => {
                directory.clone().log_in(account.to_string(), password.into(), link.address).boxed()
            }
            None => self.check_hash(password.into(), local.cloned(), link.address),
        };
        // People type their passwords into the field for the name, so only a known one is logged.
        self.attempt(&account, fingerprint, link, occasion, work).await.inspect_err(|error| {
            self.log.failed_login(link.address, known.map(|user| &*user.name), error);
        })
    }

    /// A right password also replaces a hash that has come from Nacos.
    fn check_hash(
        &self,
        password: String,
        user: Option<Arc<User>>,
        address: IpAddr,
    ) -> BoxFuture<'static, Finding> {
        let (hashing, context) = (self.hashing.clone(), self.context.clone());
        let check = move || {
            let is_right = verify(&password, user.as_ref().map(|it| &it.password));
            let user = user.filter(|_| is_right)?;
            let is_bcrypt = imported_hash::is_bcrypt(&user.password);
            Some((user, is_bcrypt.then(|| hash_password("password", &password))))
        };
        async move {
            let found =
                hashing.run(check).await.map_err(|why| Unavailable::new(why.to_string()))?;
            if let Some((user, Some(Ok(hash)))) = &found {
                tokio::spawn(rehash(context, user.clone(), hash.clone(), address));
            }
            Ok::<_, Unavailable>(found.map(|(user, _)| user).ok_or(Denied::WrongPassword))
        }
        .boxed()
    }

    async fn attempt(
        &self,
        name: &str,
        fingerprint: Fingerprint,
        link: &Link,
        occasion: Occasion,
        work: BoxFuture<'static, Finding>,
    ) -> Result<Arc<User>, Error> {
        // A repeat of a wrong password, as from an outdated client. It must not use up the credit.
        if let Some(Ok(Err(why))) =
            self.verdicts.get(&fingerprint).and_then(|it| it.peek().cloned())
        {
            sleep(DELAY).await;
            return Err(why.into());
        }
        let (debts, attempt) =
            (self.throttle.debts_of(link.address, name), (link.address, fingerprint));
        let is_retry = occasion == Occasion::Login && self.turned_away.remove(&attempt).is_some();
        let credit = if is_retry { CREDIT_FOR_RETRIES } else { CREDIT };
        let Some(is_charged) = self.wait_for_credit(&debts, credit, &fingerprint).await else {
            if occasion == Occasion::Login {
                self.turned_away.insert(attempt, ());
            }
            return Err(Error::Throttled);
        };
        let verdict = self.judge(fingerprint, work);
        // An outage of the directory must not use up the credit of local users at that address,
        // even if the client hangs up before that is known. A guess that finds the hashing
        // overloaded stays charged, or a storm of them would keep it so.
        let asks_directory = self.directory.is_some() && name.starts_with(LDAP_PREFIX);
        let settle = verdict.clone().map(move |finding| {
            if is_charged && finding.map_or(asks_directory, |found| found.is_ok()) {
                debts.refund();
            }
        });
        match verdict.peek() {
            Some(_) => settle.await,
            None => drop(tokio::spawn(settle).await),
        }
        let user = verdict.await.inspect_err(|_| drop(self.verdicts.remove(&fingerprint)))??;
        self.throttle.note_success(link.address, name);
        link.note_proof(fingerprint);
        Ok(user)
    }

    /// Whether the attempt was charged. One that is being checked, or has failed before, is no new
    /// guess and is free. `None` if there is no credit in time.
    async fn wait_for_credit(
        &self,
        debts: &Debts,
        credit: Duration,
        fingerprint: &Fingerprint,
    ) -> Option<bool> {
        let start = Instant::now();
        while start.elapsed() < CREDIT_WAIT_MAX {
            if self
                .verdicts
                .get(fingerprint)
                .is_some_and(|verdict| !matches!(verdict.peek(), Some(Ok(Ok(_)))))
            {
                return Some(false);
            } else if debts.charge(Instant::now(), credit) {
                return Some(true);
            }
            sleep(CREDIT_RETRY_PAUSE).await;
        }
        None
    }

    /// A verdict lasts until the `salt` changes: the password's stamp, or the directory's period.
    fn fingerprint(&self, name: &str, password: &str, salt: &str) -> Fingerprint {
        let mut context = hmac::Context::with_key(&self.fingerprint_key);
        for part in [name, password, salt] {
            context.update(&part.len().to_be_bytes());
            context.update(part.as_bytes());
        }
        context.sign().as_ref().try_into().expect("SHA-256 has 32 bytes")
    }

    /// Equal attempts share one check, which goes on even if the first one's client hangs up.
    fn judge(&self, fingerprint: Fingerprint, work: BoxFuture<'static, Finding>) -> Verdict {
        let begin = || {
            let verdict = work.shared();
            METRICS.password_checks.inc();
            tokio::spawn(verdict.clone());
            Ok::<_, Infallible>(verdict)
        };
        let Ok(verdict) = self.verdicts.get_or_insert_with(&fingerprint, begin);
        verdict
    }
}

/// Argon2id with one pass over 46 MiB, as OWASP advises. Its other choice, two passes over 19 MiB,
/// is small enough for glibc to keep afterwards, once for each thread.
fn hasher() -> Argon2<'static> {
    Params::new(46 << 10, 1, 1, None).expect("they are in range").into()
}

/// Without a hash to compare with, it does the same work for nothing.
fn verify(password: &str, stored: Option<&PasswordHash>) -> bool {
    let (argon2, password) = (hasher(), password.as_bytes());
    if let Some(stored) = stored.filter(|it| imported_hash::is_bcrypt(it)) {
        return bcrypt::verify(password, imported_hash::bare(stored)).unwrap_or(false);
    }
    match stored.and_then(|stored| phc::PasswordHash::new(imported_hash::bare(stored)).ok()) {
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
