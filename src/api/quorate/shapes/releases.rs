use std::net::IpAddr;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::{Name, Subject, time};
use crate::api::capped::Capped;
use crate::model::{Summary, limits};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewRelease {
    /// `public` if it is left out.
    #[serde(default)]
    pub namespace: String,
    #[serde(default)]
    pub message: String,
    #[serde(deserialize_with = "capped")]
    pub changes: Vec<NewChange>,
    #[serde(default = "yes")]
    pub check_syntax: bool,
}

/// Has either `content` or `delete`. A detail that is left out stays as it is, and an empty one is cleared.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewChange {
    /// `DEFAULT_GROUP` if it is left out.
    #[serde(default)]
    pub group: String,
    pub data_id: String,
    pub content: Option<String>,
    #[serde(default)]
    pub delete: bool,
    /// The MD5 that it must have now. Empty if it must not exist.
    pub if_md5: Option<String>,
    /// Of a new config, it follows from the extension if it is left out.
    pub r#type: Option<String>,
    /// Change the beta instead of the main content. `betaIps` implies it.
    #[serde(default)]
    pub beta: bool,
    pub beta_ips: Option<Vec<IpAddr>>,
    pub app_name: Option<String>,
    /// Separated by commas.
    pub tags: Option<String>,
    pub description: Option<String>,
    pub r#use: Option<String>,
    pub effect: Option<String>,
    pub schema: Option<String>,
    /// Belongs to this content, so it is never kept from the one before.
    pub encrypted_data_key: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rollback {
    #[serde(default)]
    pub message: String,
    /// Also overwrite later changes.
    #[serde(default)]
    pub force: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Restoration {
    #[serde(default)]
    pub namespace: String,
    #[serde(default)]
    pub group: String,
    pub data_id: String,
    /// The one that wrote the version which is to come back.
    pub revision: u64,
    pub if_md5: Option<String>,
    #[serde(default)]
    pub message: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Promotion {
    #[serde(default)]
    pub namespace: String,
    #[serde(default)]
    pub group: String,
    pub data_id: String,
    /// The MD5 that the beta must have.
    pub if_md5: Option<String>,
    #[serde(default)]
    pub message: String,
    #[serde(default = "yes")]
    pub check_syntax: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Released {
    pub revision: u64,
}

/// As much of it as the caller may read.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Release {
    pub revision: u64,
    pub at: String,
    pub user: Option<String>,
    pub address: IpAddr,
    pub message: String,
    /// The revision that it has rolled back.
    pub undoes: Option<u64>,
    /// In a list, only the first 20.
    pub changes: Vec<Change>,
    pub change_count: usize,
}

impl Release {
    pub fn of<C>(
        Summary { revision, note, changes, count }: Summary<C>,
        show: impl FnMut(C) -> Change,
    ) -> Self {
        Self {
            revision,
            at: time(note.author.at),
            user: note.author.user,
            address: note.author.address,
            message: note.message,
            undoes: note.undoes,
            changes: changes.into_iter().map(show).collect(),
            change_count: count,
        }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Releases {
    pub releases: Vec<Release>,
    /// The `before` of the next page.
    pub next: Option<u64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    #[serde(flatten)]
    pub subject: Subject,
    pub action: Action,
    /// Absent in a list, for a deletion, and once the history has forgotten it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub md5: Option<String>,
    /// Of the version that it replaced. Absent in a list and in a watch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous_revision: Option<u64>,
    /// In the unified format, without a header.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Publish,
    Delete,
}

impl Action {
    pub fn of(is_delete: bool) -> Self {
        if is_delete { Self::Delete } else { Self::Publish }
    }
}

/// A client that listens to two configs of the release counts twice.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Rollout {
    pub revision: u64,
    pub listeners: u64,
    pub confirmed: u64,
    /// The first 1,000 of those that have not confirmed.
    pub pending: Vec<Pending>,
    /// The nodes whose listeners could not be counted.
    pub unanswered: Vec<String>,
    /// All nodes have answered, and all listeners have confirmed.
    pub complete: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Pending {
    #[serde(flatten)]
    pub name: Name,
    pub address: IpAddr,
    /// Where they were last seen.
    pub node: String,
    /// `http` or `grpc`.
    pub protocol: String,
    /// What they have. Empty for nothing.
    pub md5: String,
    /// How many such listeners that address has.
    pub count: u32,
}

fn yes() -> bool {
    true
}

fn capped<'de, D: Deserializer<'de>>(list: D) -> Result<Vec<NewChange>, D::Error> {
    const _: () = assert!(limits::POLL_KEYS_MAX >= limits::RELEASE_CHANGES_MAX);
    Capped::deserialize(list).map(|Capped(changes)| changes)
}
