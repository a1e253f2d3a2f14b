//! Asking beforehand whether a release would be refused.

use axum::Json;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::quorate::call::Call;
use crate::api::quorate::failure::Failure;
use crate::api::quorate::forms::{LargeBody, Query};
use crate::api::quorate::shapes::{SyntaxError, key};
use crate::auth;
use crate::auth::Action;
use crate::config::Format;
use crate::model::{ConfigKey, ConfigType, Details, Error, Invalid, limits};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Target {
    #[serde(default)]
    namespace: String,
    #[serde(default)]
    group: String,
    data_id: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rights {
    admin: bool,
    /// That config, or without a `dataId`, some config of the namespace.
    may_write: bool,
    /// Some config of the namespace.
    may_read_configs: bool,
    /// Some service of the namespace.
    may_read_services: bool,
}

pub async fn rights(call: Call, Query(asked): Query<Target>) -> Result<Json<Rights>, Failure> {
    let (rights, namespace) =
        (call.caller.rights(), ConfigKey::namespace_spelled(&asked.namespace));
    let may_write = match asked.data_id {
        Some(data_id) => {
            rights.allow(Action::Write, &key(&asked.namespace, &asked.group, &data_id)?)
        }
        None => rights.may_write_in(namespace),
    };
    Ok(Json(Rights {
        admin: *rights == auth::Rights::Admin,
        may_write,
        may_read_configs: rights.may_read_in(namespace),
        may_read_services: rights.may_discover_in(namespace),
    }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Sample {
    data_id: String,
    /// It follows from the extension if it is left out.
    r#type: Option<String>,
    content: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Verdict {
    /// The first, if there is any.
    syntax_errors: Vec<SyntaxError>,
}

pub async fn check(
    call: Call,
    LargeBody(sample): LargeBody<Sample>,
) -> Result<Json<Verdict>, Failure> {
    if sample.content.len() > limits::CONTENT_BYTES_MAX {
        let problem = format!("it is over {} bytes long", limits::CONTENT_BYTES_MAX);
        return Err(Error::TooLarge(Invalid::new("content", problem)).into());
    }
    let (key, stated) =
        (key("", "", &sample.data_id)?, super::releases::stated_type(sample.r#type)?);
    let details =
        Details { config_type: stated.unwrap_or(ConfigType::Unset), ..Details::default() };
    let format = Format::of(&sample.data_id, &details, stated.is_some());
    let checks = Vec::from_iter(format.map(|format| (key, format, sample.content.into())));
    let syntax_errors = match call.api.node.configs.syntax.check_syntax(checks).await {
        Err(error @ Error::Malformed(_)) => Failure::from(error).problem().syntax_errors,
        other => other.map(|()| Vec::new())?,
    };
    Ok(Json(Verdict { syntax_errors }))
}
