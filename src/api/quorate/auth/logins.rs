//! Turning logins on and off, and ending them.

use axum::Json;
use axum::response::NoContent;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::quorate::call::Call;
use crate::api::quorate::failure::Failure;
use crate::api::quorate::forms::Body;
use crate::model::Invalid;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Logins {
    enabled: bool,
    has_admin: bool,
    /// The names of the users and the tokens that would get in.
    users: Vec<String>,
    tokens: Vec<String>,
}

pub async fn show(call: Call, (): ()) -> Result<Json<Logins>, Failure> {
    let access = call.api.node.accounts.accounts(&call.caller).await?;
    Ok(Json(Logins {
        enabled: call.api.node.auth.auth_is_on(),
        has_admin: access.has_admin(),
        users: access.users.keys().cloned().collect(),
        tokens: access.tokens.values().map(|token| token.name.clone()).collect(),
    }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Switch {
    enabled: bool,
    /// For the admin `nacos`, in a cluster that has no admin yet.
    admin_password: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Switched {
    /// The nodes that have not heard of it. Until they do, they judge stale reads and backups as before.
    unanswered: Vec<String>,
}

pub async fn switch(
    Call { api, caller, .. }: Call,
    Body(asked): Body<Switch>,
) -> Result<Json<Switched>, Failure> {
    let unanswered = match asked {
        Switch { enabled: true, admin_password } => {
            api.node.switch_logins(&caller, true, admin_password).await?
        }
        Switch { admin_password: None, .. } => api.node.switch_logins(&caller, false, None).await?,
        Switch { .. } => Err(Invalid::new("adminPassword", "it needs \"enabled\": true"))?,
    };
    Ok(Json(Switched { unanswered }))
}

pub async fn rotate_key(call: Call, (): ()) -> Result<NoContent, Failure> {
    call.api.node.logins.rotate_signing_key(&call.caller).await?;
    Ok(NoContent)
}

pub async fn log_out(call: Call, (): ()) -> Result<NoContent, Failure> {
    call.api.node.logins.log_out(&call.caller).await?;
    Ok(NoContent)
}
