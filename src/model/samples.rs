//! Ready-made values for the unit tests of every room.

use super::*;

pub fn key(data_id: &str) -> ConfigKey {
    ConfigKey::new("dev", "G", data_id).unwrap()
}

pub fn author() -> Author {
    Author { user: Some("ci".into()), address: [127, 0, 0, 1].into(), at: Timestamp(1000) }
}

pub fn publish(data_id: &str, content: &str) -> Publish {
    Publish {
        key: key(data_id),
        content: content.to_owned().into(),
        md5: Md5::of(content.as_bytes()),
        details: Details::default(),
        if_md5: None,
        author: author(),
    }
}

/// What publishing `content` as a new config changes.
pub fn change(data_id: &str, content: &str, revision: u64) -> Change {
    Command::Publish(publish(data_id, content).into()).decide(revision, |_| None).1.unwrap()
}
