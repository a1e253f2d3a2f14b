use axum::Json;
use axum::response::NoContent;

use super::forms::Body;
use super::shapes::{Namespace, NamespaceSettings};
use super::{Failure, Order};
use crate::model;

pub async fn list(order: Order, (): ()) -> Result<Json<Vec<Namespace>>, Failure> {
    let all = order.api.service.namespaces(&order.caller).await?;
    let checked = order.api.service.syntax_checks();
    let show = |(model::Namespace { id, name, description }, configs)| Namespace {
        check_syntax: checked.contains(&id),
        id,
        name,
        description,
        configs,
    };
    Ok(Json(all.into_iter().map(show).collect()))
}

pub async fn configure(
    mut order: Order,
    Body(settings): Body<NamespaceSettings>,
) -> Result<NoContent, Failure> {
    let id = order.name().await?;
    order.api.service.set_syntax_check(&order.caller, &id, settings.check_syntax).await?;
    Ok(NoContent)
}
