use axum::Json;
use axum::response::NoContent;

use super::call::Call;
use super::failure::Failure;
use super::forms::Body;
use super::shapes::{Namespace, NamespaceSettings};
use crate::namespace;

pub async fn list(call: Call, (): ()) -> Result<Json<Vec<Namespace>>, Failure> {
    let all =
        call.api.node.namespaces.list(&call.caller, &call.api.node.catalog.namespaces()).await?;
    let checked = call.api.node.configs.syntax.syntax_checks();
    let show = |(namespace::Namespace { id, name, description }, configs)| Namespace {
        check_syntax: checked.contains(&id),
        created: call.api.node.namespaces.has_created(&id),
        id,
        name,
        description,
        configs,
    };
    Ok(Json(all.into_iter().map(show).collect()))
}

pub async fn configure(
    mut call: Call,
    Body(settings): Body<NamespaceSettings>,
) -> Result<NoContent, Failure> {
    let id = call.name().await?;
    call.api.node.configs.syntax.set_syntax_check(&call.caller, &id, settings.check_syntax).await?;
    Ok(NoContent)
}
