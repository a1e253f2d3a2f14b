//! The bytes of format 1: commands, records, and the names of rows.

use crate::audit::{Announce, AuditEntry, AuditEvent, ConfigEvent, ExpireAudit, Trail};
use crate::auth::{AccessChange, AccessRecord, ChangeAccess, Grant, TrustedIssuer, User};
use crate::config::{
    DeleteByIds, Edit, ExpireHistory, ExpireJournal, Expired, Guard, GuardedRelease, Import,
    Inherit, OnConflict, Receipt, Release, Retry,
};
use crate::model::{
    Anonymous, Authorized, ChangeId, ChangeKind, ConfigType, Expected, Hidden, Tag, Timestamp,
    Variant,
};
use crate::namespace::{CheckSyntax, CreateNamespace, DeleteNamespace, EditNamespace, Namespace};
use crate::node::samples::{
    Bench, apply_all, author, command, key, publish, published, release, token,
};
use crate::store::codec::assert_golden;
use crate::store::{Chunk, Export};

#[test]
fn commands_keep_their_bytes() {
    let (id, namespace) = (ChangeId(7), || Namespace::new("i", "n".into(), None).unwrap());
    let import =
        |on_conflict| command(Import { namespace: "i".into(), publishes: vec![], on_conflict });
    for (command, hex) in [
        (
            command(DeleteByIds { configs: vec![(key("a"), id)], author: author() }),
            "03 01 076465762f472f61 07 01026369 007f000001 e807",
        ),
        (import(OnConflict::Abort), "04 0169 00 00"),
        (import(OnConflict::Skip), "04 0169 00 01"),
        (import(OnConflict::Overwrite), "04 0169 00 02"),
        (
            command(CreateNamespace(namespace(), author())),
            "05 0169 016e 00 01026369 007f000001 e807",
        ),
        (command(EditNamespace(namespace(), author())), "06 0169 016e 00 01026369 007f000001 e807"),
        (command(DeleteNamespace("i".into(), author())), "07 0169 01026369 007f000001 e807"),
        (
            command(ChangeAccess(AccessChange::DeleteUser("n".into()), author())),
            "09 03016e 01026369 007f000001 e807",
        ),
        (
            command(Announce(AuditEvent::new("a", "s", ""), author())),
            "0a 0161017300 01026369 007f000001 e807",
        ),
        (command(ExpireAudit(Trail::Configs, id)), "0b 00 07"),
        (command(ExpireAudit(Trail::Administration, id)), "0b 01 07"),
        (
            command(ExpireHistory(vec![Expired { key: key("a"), change: id, content: Some(id) }])),
            "08 01 076465762f472f61 07 0107",
        ),
    ] {
        assert_golden(&command, &format!("01 {hex}"));
    }
}

#[test]
fn releases_keep_their_bytes() {
    const AUTHOR: &str = "01026369 007f000001 e807";
    let retry = Retry { key: [7; 16], request: [8; 16] };
    let digests = "07".repeat(16) + &"08".repeat(16);
    let mut keyed = Release { retry: Some(retry), ..release() };
    keyed.conditions.push(Expected { key: key("a"), variant: Variant::Main, md5: None });
    assert_golden(
        &command(keyed),
        &format!(
            "01 0c 01 01076465762f472f61 01 076465762f472f610000 {AUTHOR} 016d 0104 01{digests}"
        ),
    );
    assert_golden(
        &Edit::Put(publish("a", "x").into(), Inherit::Nothing),
        &format!(
            "01 00 076465762f472f61 00 00 0178 9dd4e461268c8034f5c8564e155c67a6 0000000000000000 00 {AUTHOR} 00"
        ),
    );
    assert_golden(&Edit::Remove(key("a"), Variant::Beta), "01 02 076465762f472f61 01");
    assert_golden(&(Inherit::Details, Inherit::DetailsAndType, ConfigType::Toml), "01 01 02 07");
    assert_golden(&Receipt { number: 3, retry, revision: 4 }, &format!("01 03 {digests} 04"));
    assert_golden(&command(ExpireJournal(7)), "01 0d 07");
    let guards = vec![
        Guard::Revision(key("a"), Variant::Beta, 7),
        Guard::OnlyVariants(key("a"), vec![Variant::Beta]),
    ];
    assert_golden(
        &command(Anonymous(Box::new(GuardedRelease { guards, ..release().into() }))),
        &format!(
            "01 10 0f 01 01076465762f472f61 00 {AUTHOR} 016d 0104 00 02 00076465762f472f610107 01076465762f472f610101 00 00"
        ),
    );
    let authorized = command(Authorized(9, Box::new(ExpireJournal(7))));
    assert_golden(&authorized, "01 14 09 0d 07");
    let check = command(CheckSyntax("i".into(), true, author()));
    assert_golden(&check, &format!("01 0e 0169 01 {AUTHOR}"));
}

fn issuer() -> TrustedIssuer {
    let claims = [("c".into(), "p".into())].into();
    TrustedIssuer { issuer: "i".into(), audience: "a".into(), claims, keys: Some("k".into()) }
}

#[test]
fn changes_of_access_keep_their_bytes() {
    let (name, role, password) = (|| "n".to_owned(), || "r".to_owned(), || Hidden("h".into()));
    let (grant, sevens) = (|| Grant::new("*", "w").unwrap().for_configs(), "07".repeat(32));
    let user = User { name: name(), password: password(), roles: [].into() };
    let set_up = AccessChange::SetUp { key: Hidden([7; 32]), password: password(), is_reset: true };
    for (change, hex) in [
        (set_up, &*format!("00 {sevens} 0168 01")),
        (AccessChange::CreateUser { name: name(), password: password() }, "01 016e 0168"),
        (
            AccessChange::SetPassword {
                name: name(),
                password: password(),
                replacing: Some(password()),
            },
            "02 016e 0168 010168",
        ),
        (AccessChange::Assign { role: role(), user: name() }, "04 0172 016e"),
        (AccessChange::Unassign { role: role(), user: Some(name()) }, "05 0172 01016e"),
        (AccessChange::Grant { role: role(), grant: grant() }, "06 0172 012a01"),
        (AccessChange::Revoke { role: role(), grant: grant() }, "07 0172 012a01"),
        (
            AccessChange::CreateToken(token()),
            &format!("08 016e {sevens} 01 00 0105 01026369 007f000001 e807"),
        ),
        (AccessChange::DeleteToken(name()), "09 016e"),
        (AccessChange::SetLogins { is_on: true, key: Hidden([7; 32]) }, &format!("0a 01 {sevens}")),
        (AccessChange::RotateKey(Hidden([7; 32])), &format!("0b {sevens}")),
        (AccessChange::LogOut { user: name(), expires_at: Timestamp(5) }, "0c 016e 05"),
        (AccessChange::SyncUser(user.clone().into()), "0d 016e 0168 00"),
        (AccessChange::GrantToGroup { role: role(), grant: grant() }, "0e 0172 012a01"),
        (
            AccessChange::TrustIssuer(token(), issuer().into()),
            &format!(
                "0f 016e {sevens} 01 00 0105 01026369 007f000001 e807 0169 0161 01 0163 0170 01016b"
            ),
        ),
        (AccessChange::LogReads(grant().resource), "10 012a"),
        (AccessChange::StopLoggingReads(grant().resource), "11 012a"),
        (AccessChange::ImportUser(user.into()), "12 016e 0168 00"),
        (AccessChange::ImportRole { role: role(), grants: vec![grant()] }, "13 0172 01 012a01"),
    ] {
        assert_golden(&change, &format!("01 {hex}"));
    }
}

#[test]
fn records_keep_their_bytes() {
    const CONFIG: &str = "e0dc2a e807 e0dc2a 01026369 007f000001 e807
                              9dd4e461268c8034f5c8564e155c67a6 00 00 0000000000000000";
    let batch = published(&[("a", "x")], 7);
    let variants = &batch.configs[&key("a")];
    assert_golden(&(key("a"), variants.clone()), &format!("01 076465762f472f61 01 {CONFIG}"));
    assert_golden(&batch.changes[0], &format!("01 076465762f472f61 e0dc2a 00 {CONFIG}"));

    let config = || variants.main().unwrap().clone();
    let updated = ChangeKind::Updated { before: config(), after: config() };
    assert_golden(&updated, &format!("01 01 {CONFIG} {CONFIG}"));
    let deleted = ChangeKind::Deleted { before: config(), author: author() };
    assert_golden(&deleted, &format!("01 02 {CONFIG} 01026369 007f000001 e807"));
    assert_golden(&[Variant::Beta, Variant::Tag(Tag::new("t").unwrap())], "01 01 020174");
    let namespace = Namespace::new("i", "n".into(), Some("d".into())).unwrap();
    assert_golden(&namespace, "01 0169 016e 010164");

    let entry = AuditEntry::from(ConfigEvent::from(&batch.changes[0]));
    let entry = AuditEntry { event: AuditEvent::new("a", "s", "d"), ..entry };
    assert_golden(&entry, "01 e0dc2a 01026369 007f000001 e807 0161 0173 0164");
    let user = User { name: "n".into(), password: Hidden("h".into()), roles: ["r".into()].into() };
    let grants = ["r", "w", "rw", "deny", "backup"]
        .map(|action| Grant::new("*", action).unwrap().for_configs());
    for (record, hex) in [
        (AccessRecord::SigningKey(Hidden([7; 32])), format!("00 {}", "07".repeat(32))),
        (AccessRecord::User(user.into()), "01 016e 0168 010172".into()),
        (AccessRecord::Logins(true), "04 01".into()),
        (AccessRecord::Logouts("n".into(), Default::default()), "05 016e 00 00".into()),
        (
            AccessRecord::Issuer("n".into(), issuer().into()),
            "07 016e 0169 0161 01 0163 0170 01016b".into(),
        ),
        (AccessRecord::LoggedReads(vec![grants[0].resource.clone()]), "08 01 012a".into()),
        (
            AccessRecord::Role("r".into(), grants.into()),
            "02 0172 05 012a00 012a01 012a02 012a03 012a04".into(),
        ),
        (
            AccessRecord::Token(token()),
            format!("03 016e {} 01 00 0105 01026369 007f000001 e807", "07".repeat(32)),
        ),
    ] {
        assert_golden(&record, &format!("01 {hex}"));
    }
}

#[test]
fn rows_keep_their_names() {
    let (node, name) = (Bench::new(), || "a".to_owned());
    let access = |change| command(ChangeAccess(change, author()));
    let retry = Some(Retry { key: [7; 16], request: [8; 16] });
    let edits = vec![Edit::Put(publish("a", "x").into(), Inherit::Nothing)];
    apply_all(
        &node.state,
        1,
        [
            command(Release { edits, retry, ..release() }),
            command(ExpireJournal(0)),
            command(CreateNamespace(Namespace::new("dev", name(), None).unwrap(), author())),
            command(CheckSyntax("dev".into(), true, author())),
            access(AccessChange::SetLogins { is_on: true, key: Hidden([7; 32]) }),
            access(AccessChange::CreateUser { name: name(), password: Hidden("h".into()) }),
            access(AccessChange::LogOut { user: name(), expires_at: Timestamp(5) }),
            access(AccessChange::Assign { role: name(), user: name() }),
            access(AccessChange::Grant {
                role: name(),
                grant: Grant::new("*", "r").unwrap().for_configs(),
            }),
            access(AccessChange::CreateToken(token())),
            command(ExpireAudit(Trail::Administration, ChangeId::last_of(9))),
        ],
    );
    let Ok(Chunk::Rows(rows)) = Export::new(&node.store).unwrap().next_chunk() else { panic!() };
    let expected: [&[u8]; 17] = [
        b"a",
        b"c\0\0\0\0\0\x01\x86\xa0",
        b"hdev/G/a\0\xff\xff\xff\xff\xff\xfe\x79\x5f",
        b"i\0\0\0\0\0\0\0\0",
        b"la\xff\xff\xff\xff\xff\xf0\xbd\xbf",
        b"lc\xff\xff\xff\xff\xff\xfe\x79\x5f",
        b"mdev/G/a",
        b"ndev",
        b"r\0\0\0\0\0\0\0\x01",
        b"sdev",
        b"uk",
        b"ul",
        b"uoa",
        b"ura",
        &[b"ut", &[7; 32][..]].concat(),
        b"uua",
        b"w",
    ];
    assert_eq!(Vec::from_iter(rows.iter().map(|(row, _)| row)), expected);
}
