//! What the commands share: their trait, and the flags that name a config.

use clap::Args;

use crate::api::shapes::{DEFAULT_GROUP, Name, NewChange};
use crate::cli::remote::Remote;
use crate::model::ConfigKey;

pub trait Perform: Args {
    async fn perform(self, remote: &Remote) -> anyhow::Result<()>;
}

#[derive(Args)]
pub struct Space {
    /// The namespace's id [default: public, or that of a folder's manifest]
    #[arg(short, long, env = "QUORATE_NAMESPACE", value_name = "ID", global = true)]
    namespace: Option<String>,
}

impl Space {
    pub fn id(&self) -> &str {
        self.given().unwrap_or(ConfigKey::DEFAULT_NAMESPACE)
    }

    pub fn given(&self) -> Option<&str> {
        self.namespace.as_deref().map(|it| ConfigKey::namespace_spelled(it.trim()))
    }
}

#[derive(Args)]
pub struct Place {
    #[command(flatten)]
    pub space: Space,
    /// The group of a config that is named without GROUP/ before it
    #[arg(short, long, default_value = DEFAULT_GROUP, global = true)]
    pub group: String,
}

impl Place {
    pub fn name(&self, typed: &str) -> Name {
        let (group, data_id) = typed.split_once('/').unwrap_or((&self.group, typed));
        Name {
            namespace: self.space.id().into(),
            group: group.trim().into(),
            data_id: data_id.trim().into(),
        }
    }
}

pub fn change_of(Name { group, data_id, .. }: Name) -> NewChange {
    NewChange { group, data_id, ..NewChange::default() }
}
