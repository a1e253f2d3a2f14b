//! What a running server and a dump have in common: namespaces, configs and accounts, as Nacos has them.

use serde::Deserialize;

use crate::model::ConfigKey;

/// The label of that variant.
pub const BETA: &str = "beta";

/// Where configs are copied from.
pub trait Origin {
    /// For messages.
    fn name(&self) -> &'static str;
    /// What this kind of origin does not give out at all.
    fn never_gives(&self) -> &'static str;
    /// One for each name, without its content.
    async fn configs(&self, space: &Space) -> anyhow::Result<Vec<Item>>;
    /// The whole of each variant of a config that was listed. Empty if it has gone since.
    async fn variants(&self, space: &Space, listed: &Item) -> anyhow::Result<Vec<Item>>;
}

#[derive(Default, Deserialize)]
pub struct Space {
    /// As the source spells it.
    #[serde(rename = "namespace")]
    pub tenant: String,
    /// `None` for one that has configs but was never made.
    #[serde(rename = "namespaceShowName")]
    pub name: Option<String>,
    #[serde(rename = "namespaceDesc")]
    pub description: Option<String>,
    /// It would land on top of another.
    #[serde(skip)]
    pub is_shadowed: bool,
}

impl Space {
    /// One that the source does not list.
    pub fn unlisted(id: &str) -> Self {
        Self { tenant: id.into(), ..Self::default() }
    }

    pub fn id(&self) -> &str {
        ConfigKey::namespace_spelled(&self.tenant)
    }
}

/// A config, as much of it as a listing or a query has.
#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Item {
    #[serde(alias = "namespaceId")]
    pub tenant: Option<String>,
    #[serde(alias = "groupName")]
    pub group: String,
    pub data_id: String,
    pub content: Option<String>,
    pub md5: Option<String>,
    pub r#type: Option<String>,
    pub app_name: Option<String>,
    pub config_tags: Option<String>,
    pub desc: Option<String>,
    pub r#use: Option<String>,
    pub effect: Option<String>,
    pub schema: Option<String>,
    pub encrypted_data_key: Option<String>,
    pub beta_ips: Option<String>,
    /// Nacos 3 has the addresses in this JSON.
    pub gray_rule: Option<String>,
    /// Its label here, which is empty for the main content.
    #[serde(skip)]
    pub variant: String,
}

impl Item {
    pub fn has_data_key(&self) -> bool {
        self.encrypted_data_key.as_ref().is_some_and(|key| !key.is_empty())
    }
}

/// The rows of Nacos's three tables about accounts.
pub struct Accounts {
    pub users: Vec<User>,
    pub roles: Vec<Assignment>,
    pub permissions: Vec<Permission>,
    /// Only from Nacos 3 on does `public` in a grant mean the default namespace.
    pub is_nacos_3: bool,
}

#[derive(Deserialize)]
pub struct User {
    pub username: String,
    /// Its hash.
    pub password: Option<String>,
    #[serde(skip)]
    pub is_disabled: bool,
}

#[derive(Deserialize)]
pub struct Assignment {
    pub username: String,
    pub role: String,
}

#[derive(Deserialize)]
pub struct Permission {
    pub role: String,
    pub resource: String,
    pub action: String,
}
