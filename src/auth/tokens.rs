//! The kinds of token. Clients look inside none, and all are safe in a URL.
//!
//! That of a login is `qs1.EXPIRY.NAME.SIGNATURE`, and is stored nowhere. The signature also covers
//! the stamp of the user's password, so a new password, or a new user of the same name, voids it.
//!
//! That of a pipeline is `qt1.RANDOM`, and is known by its digest. One that a pipeline has had for
//! an ID token is like a login's, with `token:NAME` and that digest.

use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use ring::{digest, hmac};

use super::access::{Access, ApiToken, TOKEN_PREFIX, TokenDigest, User};
use super::permit::{Identity, Session};
use crate::model::{Denied, Hidden, Timestamp};

const LOGIN: &str = "qs1.";
const PIPELINE: &str = "qt1.";

pub struct Login {
    /// As the history and the audit trail have it.
    pub name: String,
    pub token: Hidden<String>,
    pub lifetime: Duration,
    pub is_admin: bool,
}

pub fn for_login(user: &User, access: &Access, expires_at: SystemTime) -> Hidden<String> {
    sign(&user.name, user.password_stamp().as_bytes(), access, expires_at)
}

pub fn for_exchange(token: &ApiToken, access: &Access, expires_at: SystemTime) -> Hidden<String> {
    sign(&format!("{TOKEN_PREFIX}{}", token.name), &token.digest.0, access, expires_at)
}

fn sign(name: &str, secret: &[u8], access: &Access, expires_at: SystemTime) -> Hidden<String> {
    let claims = format!("{LOGIN}{}.{}", Timestamp::from(expires_at).0, BASE64.encode(name));
    let key = key(access).expect("there are no accounts before there is a key");
    Hidden(format!("{claims}.{}", BASE64.encode(hmac::sign(&key, &signed(&claims, secret)))))
}

pub fn for_pipeline() -> (Hidden<String>, TokenDigest) {
    let token = format!("{PIPELINE}{}", BASE64.encode(rand::random::<[u8; 32]>()));
    let digest = digest_of(&token);
    (Hidden(token), digest)
}

pub fn identify(token: &str, access: &Access, now: SystemTime) -> Result<Identity, Denied> {
    let found = match token.starts_with(PIPELINE) {
        true => access.tokens.get(&digest_of(token)).map(|it| Identity::Token(it.clone(), None)),
        false => verify_login(token, access),
    };
    match found.ok_or(Denied::TokenInvalid)? {
        identity if identity.expires_at().is_some_and(|at| at.0 <= Timestamp::from(now).0) => {
            Err(Denied::TokenExpired)
        }
        identity => Ok(identity),
    }
}

fn verify_login(token: &str, access: &Access) -> Option<Identity> {
    let (claims, signature) = token.rsplit_once('.')?;
    let (expires_at, name) = claims.strip_prefix(LOGIN)?.split_once('.')?;
    let (name, signature) = (BASE64.decode(name).ok()?, BASE64.decode(signature).ok()?);
    let (name, expires_at) = (str::from_utf8(&name).ok()?, Timestamp(expires_at.parse().ok()?));
    let session = Some(Session { expires_at, signed_with: access.signing_key.clone()? });
    let (identity, secret) = match access.users.get(name) {
        Some(user) => (Identity::User(user.clone(), session), user.password_stamp().as_bytes()),
        None => {
            let token = access.token_named(name)?;
            (Identity::Token(token.clone(), session), &token.digest.0[..])
        }
    };
    hmac::verify(&key(access)?, &signed(claims, secret), &signature).ok().map(|()| identity)
}

fn key(access: &Access) -> Option<hmac::Key> {
    Some(hmac::Key::new(hmac::HMAC_SHA256, &access.signing_key.as_ref()?.0))
}

fn signed(claims: &str, secret: &[u8]) -> Vec<u8> {
    [claims.as_bytes(), secret].join(&b'\n')
}

fn digest_of(token: &str) -> TokenDigest {
    let digest = digest::digest(&digest::SHA256, token.as_bytes());
    Hidden(digest.as_ref().try_into().expect("SHA-256 has 32 bytes"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::auth::change::{AccessChange, apply_change};

    fn access(key: u8, password: &str) -> Access {
        let (key, password) = (Hidden([key; 32]), Hidden(password.into()));
        let mut access = Access::default();
        apply_change(&mut access, &AccessChange::SetUp { key, password, is_reset: false }).unwrap();
        access
    }

    #[test]
    fn a_login_holds_only_as_it_was_issued() {
        let (ours, start) = (access(1, "hash"), SystemTime::UNIX_EPOCH);
        let end = start + Duration::from_secs(9);
        let token = for_login(&ours.users["nacos"], &ours, end).0;
        // Tokens outlive an upgrade.
        assert_eq!(token, "qs1.9000.bmFjb3M.2H8mIWU1vA_pyJAqSfpoCufCVkJWikSTQY-LnUJdnno");
        assert!(identify(&token, &ours, start).is_ok());
        assert!(matches!(identify(&token, &ours, end), Err(Denied::TokenExpired)));

        let is_invalid = |token: &str, by: &Access| {
            matches!(identify(token, by, start), Err(Denied::TokenInvalid))
        };
        assert!(is_invalid(&token, &access(2, "hash")) && is_invalid(&token, &access(1, "other")));
        for position in 0..token.len() {
            let mut altered = token.clone();
            altered.replace_range(
                position..=position,
                if &token[position..=position] == "1" { "2" } else { "1" },
            );
            assert!(
                is_invalid(&altered, &ours) && is_invalid(&token[..position], &ours),
                "{altered}"
            );
        }
    }
}
