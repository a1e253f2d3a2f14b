//! The password hashes that come from Nacos, which are bcrypt.
//!
//! One is stored as `imported:STAMP:HASH`. The first right password replaces `HASH` with an Argon2
//! hash and keeps the random `STAMP`. Logins are signed with the stamp, so they outlast that change.

use bcrypt::HashParts;

use crate::model::{Hidden, Invalid, PasswordHash};

const PREFIX: &str = "imported:";
const FIELD: &str = "passwordHash";

/// The least that bcrypt allows.
const COST_MIN: u32 = 4;
/// Nacos uses 10. Each step doubles the time for which a stranger's guess takes a core.
const COST_MAX: u32 = 12;

/// The error never quotes the hash.
pub fn check_bcrypt(hash: &str) -> Result<(), Invalid> {
    let problem = match hash.parse::<HashParts>().map(|it| it.get_cost()) {
        Ok(COST_MIN..=COST_MAX) => return Ok(()),
        Ok(cost) => format!("its cost is {cost}, and must be from {COST_MIN} to {COST_MAX}"),
        Err(_) => "it is not a bcrypt hash".into(),
    };
    Err(Invalid::new(FIELD, problem))
}

/// The stored form of a bcrypt hash.
pub fn import(hash: &str) -> Result<PasswordHash, Invalid> {
    check_bcrypt(hash)?;
    Ok(join(&format!("{:032x}", rand::random::<u128>()), hash))
}

/// `imported` with another hash of the same password.
pub fn replace(imported: &PasswordHash, hash: &PasswordHash) -> PasswordHash {
    join(stamp(imported), &hash.0)
}

/// What changes with the password, and only with it. Unless it was imported, that is its whole hash.
pub fn stamp(stored: &PasswordHash) -> &str {
    split(stored).map_or(&*stored.0, |(stamp, _)| stamp)
}

/// The hash alone.
pub fn bare(stored: &PasswordHash) -> &str {
    split(stored).map_or(&*stored.0, |(_, hash)| hash)
}

pub fn is_imported(stored: &PasswordHash) -> bool {
    split(stored).is_some()
}

pub fn is_bcrypt(stored: &PasswordHash) -> bool {
    bare(stored).starts_with("$2")
}

fn join(stamp: &str, hash: &str) -> PasswordHash {
    Hidden(format!("{PREFIX}{stamp}:{hash}").into())
}

fn split(stored: &PasswordHash) -> Option<(&str, &str)> {
    stored.0.strip_prefix(PREFIX)?.split_once(':')
}

#[cfg(test)]
mod tests {
    use super::*;

    const HASH: &str = "$2a$04$abcdefghijklmnopqrstuuerq2hHYn1VxA37rxH0csAKT9iwwjCWS";

    #[test]
    fn the_stamp_outlasts_a_new_hash_and_differs_with_each_import() {
        let (imported, argon2): (_, PasswordHash) =
            (import(HASH).unwrap(), Hidden("$argon2id$x".into()));
        let replaced = replace(&imported, &argon2);
        assert_eq!([bare(&imported), bare(&replaced)], [HASH, "$argon2id$x"]);
        assert_eq!([&imported, &replaced, &argon2].map(is_bcrypt), [true, false, false]);
        assert_eq!(stamp(&imported), stamp(&replaced));
        assert_ne!(stamp(&imported), stamp(&import(HASH).unwrap()));
        assert_eq!(stamp(&argon2), "$argon2id$x");
    }

    #[test]
    fn only_bcrypt_of_a_bearable_cost_is_taken() {
        let problem = |hash: &str| check_bcrypt(hash).err().map(|it| it.problem);
        assert_eq!(problem(&HASH.replace("$04$", "$12$")), None);
        assert_eq!(
            problem(&HASH.replace("$04$", "$13$")).unwrap(),
            "its cost is 13, and must be from 4 to 12"
        );
        for hash in ["", "plain text", &HASH[1..], HASH.replace('q', " ").as_str()] {
            assert_eq!(problem(hash).unwrap(), "it is not a bcrypt hash");
        }
    }
}
