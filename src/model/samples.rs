//! Ready-made values for the unit tests of every room.

use std::sync::Arc;

use super::*;

pub fn key(data_id: &str) -> ConfigKey {
    ConfigKey::new("dev", "G", data_id).unwrap()
}

pub fn author() -> Author {
    Author { user: Some("ci".into()), address: [127, 0, 0, 1].into(), at: Timestamp(1000) }
}

pub fn audience() -> Audience {
    Audience { address: author().address, tag: None, insists_on_tag: false }
}

pub fn publish(data_id: &str, content: &str) -> Publish {
    Publish {
        key: key(data_id),
        variant: Variant::Main,
        beta_addresses: Vec::new(),
        content: content.to_owned().into(),
        md5: Md5::of(content.as_bytes()),
        details: Details::default(),
        if_md5: None,
        author: author(),
    }
}

/// The effect of publishing new configs, one at each revision from `first_revision` on.
pub fn published(configs: &[(&str, &str)], first_revision: u64) -> Batch {
    let mut batch = Batch::default();
    for (revision, (data_id, content)) in (first_revision..).zip(configs) {
        batch.apply(revision, &Command::Publish(publish(data_id, content).into()), &Blank);
    }
    batch
}

pub fn release() -> Release {
    Release {
        edits: vec![Edit::Delete(key("a"))],
        conditions: Vec::new(),
        note: ReleaseNote { author: author(), message: "m".into(), undoes: Some(4) },
        retry: None,
    }
}

pub fn token() -> Arc<super::ApiToken> {
    Arc::new(super::ApiToken {
        name: "n".into(),
        digest: super::Hidden([7; 32]),
        is_admin: true,
        grants: [].into(),
        expires_at: Some(super::Timestamp(5)),
        created_by: author(),
    })
}

/// A state with nothing in it.
pub struct Blank;

impl Stored for Blank {
    fn family(&self, _: &ConfigKey) -> Family {
        Family::default()
    }

    fn namespaces(&self) -> Arc<Namespaces> {
        Arc::default()
    }

    fn access(&self) -> Arc<super::Access> {
        Arc::default()
    }

    fn receipt(&self, _: &Retry) -> (Option<Receipt>, u64) {
        (None, 0)
    }
}

/// The configs that a batch leaves in a blank state.
impl Stored for Batch {
    fn family(&self, key: &ConfigKey) -> Family {
        self.families.get(key).cloned().unwrap_or_default()
    }

    fn namespaces(&self) -> Arc<Namespaces> {
        Arc::default()
    }

    fn access(&self) -> Arc<super::Access> {
        Arc::default()
    }

    fn receipt(&self, _: &Retry) -> (Option<Receipt>, u64) {
        (None, 0)
    }
}
