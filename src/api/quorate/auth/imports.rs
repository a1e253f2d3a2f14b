//! Users and roles that come from Nacos. Neither route changes one that exists.

use axum::response::NoContent;

use crate::api::quorate::call::Call;
use crate::api::quorate::failure::Failure;
use crate::api::quorate::forms::Body;
use crate::api::quorate::shapes::{ImportedRole, ImportedUser};
use crate::auth::Grant;

pub async fn user(call: Call, Body(asked): Body<ImportedUser>) -> Result<NoContent, Failure> {
    let ImportedUser { name, password_hash, roles } = asked;
    call.api.node.accounts.import_user(&call.caller, name, &password_hash, roles).await?;
    Ok(NoContent)
}

pub async fn role(call: Call, Body(asked): Body<ImportedRole>) -> Result<NoContent, Failure> {
    let grants = asked.grants.iter().map(|it| Grant::new(&it.resource, &it.action));
    let grants = grants.collect::<Result<Vec<_>, _>>()?;
    call.api.node.accounts.import_role(&call.caller, asked.name, grants).await?;
    Ok(NoContent)
}
