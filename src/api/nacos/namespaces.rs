use serde_json::{Value, json};

use super::call::Call;
use super::dialect::Dialect;
use super::refusal::Answer;
use super::shapes::array;
use crate::model::{ConfigKey, Declined, Error, Invalid};
use crate::namespace::Namespace;

pub async fn list(call: Call) -> Answer {
    let all =
        call.api.node.namespaces.list(&call.caller, &call.api.node.catalog.namespaces()).await?;
    Ok(call.dialect.wrapped(None, array(all.iter().map(|it| shape(call.dialect, it)))))
}

pub async fn show(mut call: Call) -> Answer {
    let id = id(&mut call, "namespaceId")?.unwrap_or_default();
    Ok(call
        .dialect
        .bare(shape(call.dialect, &call.api.node.namespaces.get(&call.caller, &id).await?)))
}

pub async fn exists(mut call: Call) -> Answer {
    let exists = match id(&mut call, "customNamespaceId")? {
        None => false,
        Some(id) => match call.api.node.namespaces.get(&call.caller, &id).await {
            Err(Error::Declined(Declined::NoSuchNamespace(_))) => false,
            found => found.map(|_| true)?,
        },
    };
    Ok(match call.dialect {
        Dialect::V1 => call.dialect.bare(exists),
        Dialect::V2 | Dialect::V3 => call.dialect.bare(u8::from(exists)),
    })
}

pub async fn create(mut call: Call) -> Answer {
    let id = id(&mut call, "customNamespaceId")?;
    let name = call.params.take("namespaceName")?.unwrap_or_default();
    let description = call.params.take("namespaceDesc")?;
    outcome(
        call.dialect,
        call.api.node.namespaces.create(&call.caller, id.as_deref(), name, description).await,
    )
}

pub async fn edit(mut call: Call) -> Answer {
    let id = id(&mut call, "namespace")?.ok_or(Invalid::missing("namespace"))?;
    let name = call
        .params
        .take_filled("namespaceShowName")?
        .ok_or(Invalid::missing("namespaceShowName"))?;
    let description = call.params.take("namespaceDesc")?;
    outcome(call.dialect, call.api.node.namespaces.edit(&call.caller, &id, name, description).await)
}

pub async fn delete(mut call: Call) -> Answer {
    let id = id(&mut call, "namespaceId")?.unwrap_or_default();
    call.api.node.namespaces.delete(&call.caller, &id).await?;
    Ok(call.dialect.bare(true))
}

fn id(call: &mut Call, name: &'static str) -> Result<Option<String>, Invalid> {
    Ok(call.params.take_filled(name)?.map(|id| id.trim().into()))
}

/// Scripts written for v1 look for `false` when an id cannot be had.
fn outcome(dialect: Dialect, result: Result<(), Error>) -> Answer {
    match result {
        Err(
            Error::Invalid(Invalid { field: "namespaceId", .. })
            | Error::Declined(Declined::NamespaceExists(_) | Declined::NoSuchNamespace(_)),
        ) if dialect == Dialect::V1 => Ok(dialect.bare(false)),
        result => Ok(result.map(|()| dialect.bare(true))?),
    }
}

fn shape(dialect: Dialect, (namespace, configs): &(Namespace, usize)) -> Value {
    let is_default = namespace.id == ConfigKey::DEFAULT_NAMESPACE;
    json!({
        "namespace": if is_default && dialect != Dialect::V3 { "" } else { &namespace.id },
        "namespaceShowName": namespace.name,
        "namespaceDesc": namespace.description,
        // Nacos shows this number too, and by default enforces none.
        "quota": 200,
        "configCount": configs,
        "type": if is_default { 0 } else { 2 },
    })
}
