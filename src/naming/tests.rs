//! The bytes of what discovery stores.

use super::checker::Checker;
use super::commands::{SlotAction, SlotChange, UpdateSlots};
use super::edits::{EditService, ExpireOverrides, InstanceEdit, ServiceEdit};
use super::instance::{Instance, InstanceId, Owner};
use super::metadata::Metadata;
use super::service::{Policy, Slot};
use super::settings::{ClusterSettings, Override, Settings};
use crate::model::{ServiceKey, Timestamp};
use crate::node::samples::{author, command};
use crate::store::codec::assert_golden;

const KEY: &str = "056e2f672f73";
const ID: &str = "0161 50 0143";
const ONE: &str = "000000000000f03f";

fn key() -> ServiceKey {
    ServiceKey::new("n", "g", "s").unwrap()
}

fn id() -> InstanceId {
    InstanceId::new("a", 80, "C").unwrap()
}

#[test]
fn slots_keep_their_bytes() {
    let metadata = Metadata::from_iter([("k".into(), "v".into())]);
    let instance = Instance {
        id: id(),
        weight: 1.0,
        is_enabled: true,
        is_healthy: false,
        is_ephemeral: true,
        own_id: None,
        metadata,
    };
    let (instances, hex) = (vec![instance.into()], format!("01 {ID} {ONE} 01 00 01 00 01016b0176"));
    assert_golden(&Slot { revision: 7, instances: instances.clone() }, &format!("01 07 {hex}"));
    let owner = Owner::Connection { run: 8, id: "c".into() };
    let changes =
        vec![SlotChange::verdict(&key(), &owner, 7, SlotAction::Register(instances), "r")];
    assert_golden(
        &command(UpdateSlots { at: Timestamp(5), changes }),
        &format!("01 11 05 01 {KEY} 00080163 00 {hex} 0107 0172"),
    );
    assert_golden(&[SlotAction::Remove, SlotAction::SetHealth(true)], "01 01 0201");
    assert_golden(&[Owner::Beats("a".into()), Owner::Persistent("a".into())], "01 010161 020161");
}

#[test]
fn what_operators_say_keeps_its_bytes() {
    let checker = Checker::Http { path: "p".into(), headers: Vec::new(), expected_status: 9 };
    let cluster = ClusterSettings { checker, check_port: Some(80), metadata: Metadata::default() };
    let instances = InstanceEdit {
        weight: Some(1.0),
        unset_metadata: ["k".into()].into(),
        ..InstanceEdit::default()
    };
    for (edit, hex) in [
        (
            ServiceEdit::Create { protect_threshold: 1.0, metadata: Metadata::default() },
            format!("00 {ONE} 00"),
        ),
        (
            ServiceEdit::Update { protect_threshold: None, metadata: Some(Metadata::default()) },
            "01 00 0100".into(),
        ),
        (ServiceEdit::Delete, "02".into()),
        (ServiceEdit::SetCluster("C".into(), cluster), "03 0143 0101700009 0150 00".into()),
        (
            ServiceEdit::Override(Some(vec![id()]), instances),
            format!("04 0101 {ID} 00 01{ONE} 00 00 00 01016b"),
        ),
        (ServiceEdit::SetHealth(id(), true), format!("05 {ID} 01")),
    ] {
        assert_golden(
            &command(EditService(key(), edit, author())),
            &format!("01 12 {KEY} {hex} 01026369 007f000001 e807"),
        );
    }
    assert_golden(
        &command(ExpireOverrides(key(), vec![id()], Timestamp(5))),
        &format!("01 13 {KEY} 01 {ID} 05"),
    );
    let overrides = [(id(), Override { is_enabled: Some(false), ..Override::default() })].into();
    let settings = Some(Settings { protect_threshold: 1.0, ..Settings::default() });
    assert_golden(
        &Policy { settings, overrides },
        &format!("01 01 {ONE} 00 00 01 {ID} 00 0100 00"),
    );
    assert_golden(&[Checker::Tcp, Checker::None], "01 00 02");
}
