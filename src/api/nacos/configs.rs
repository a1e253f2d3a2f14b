//! `/nacos/v1/cs/configs`: read, publish and delete.

use axum::Json;
use axum::body::Body;
use axum::http::header::{CONTENT_TYPE, LAST_MODIFIED, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use super::params::Params;
use super::refusal::Refusal;
use super::{JSON, TEXT, header, no_cache};
use crate::api::State;
use crate::api::client_address::ClientAddress;
use crate::model::{ClientMd5, ConfigKey, ConfigType, Details, Invalid, Version};
use crate::service::{Caller, Consistency, Draft};

const CONFIG_TYPE: HeaderName = HeaderName::from_static("config-type");
const CONTENT_MD5: HeaderName = HeaderName::from_static("content-md5");
const ENCRYPTED_DATA_KEY: HeaderName = HeaderName::from_static("encrypted-data-key");
const CONSISTENCY: HeaderName = HeaderName::from_static("quorate-consistency");

pub async fn get(api: State, mut params: Params) -> Result<Response, Refusal> {
    refuse_other_operations(&mut params)?;
    let (key, tenant) = params.take_key()?;
    let asked = Consistency::named(params.take_filled("consistency")?.as_deref())?;
    let show_all = params.take("show")?.is_some_and(|show| show == "all");

    let (version, consistency) = api.service.get(&key, asked).await?;
    let mut response = match version {
        Some(version) if show_all => all_about(&key, &tenant, &version),
        Some(version) => content(version),
        None if show_all => StatusCode::OK.into_response(),
        None => (StatusCode::NOT_FOUND, no_cache(), "config data not exist\n").into_response(),
    };
    if consistency == Consistency::Stale {
        response.headers_mut().insert(CONSISTENCY, HeaderValue::from_static("stale"));
    }
    Ok(response)
}

pub async fn publish(
    api: State,
    client: ClientAddress,
    headers: HeaderMap,
    mut params: Params,
) -> Result<Response, Refusal> {
    refuse_other_operations(&mut params)?;
    if header(&headers, "betaIps")?.is_some() {
        return Err(Refusal::Unsupported("betaIps"));
    }
    let if_md5 = match header(&headers, "casMd5")? {
        Some(md5) => Some(ClientMd5::parse(md5)),
        None => params.take_filled("casMd5")?.map(|md5| ClientMd5::parse(&md5)),
    };
    let draft = Draft {
        key: params.take_key()?.0,
        content: params.take("content")?.unwrap_or_default(),
        details: Details {
            config_type: ConfigType::from_name(&params.take("type")?.unwrap_or_default()),
            app_name: params.take("appName")?,
            tags: params.take("config_tags")?,
            description: params.take("desc")?,
            usage: params.take("use")?,
            effect: params.take("effect")?,
            schema: params.take("schema")?,
            encrypted_data_key: params.take_filled("encryptedDataKey")?,
        },
        if_md5,
    };
    api.service.publish(draft, caller(&client, &mut params)?).await?;
    Ok(done())
}

pub async fn delete(
    api: State,
    client: ClientAddress,
    mut params: Params,
) -> Result<Response, Refusal> {
    refuse_other_operations(&mut params)?;
    let (key, _) = params.take_key()?;
    api.service.delete(key, caller(&client, &mut params)?).await?;
    Ok(done())
}

/// Nacos has more operations on this path, each chosen by a parameter. Ignoring one of those would
/// do something else than was asked, such as deleting a config instead of its beta.
fn refuse_other_operations(params: &mut Params) -> Result<(), Refusal> {
    const SELECTORS: [(&str, &[&str]); 7] = [
        ("beta", &["true"]),
        ("clone", &["true"]),
        ("delType", &["ids"]),
        ("export", &["true"]),
        ("exportV2", &["true"]),
        ("import", &["true"]),
        ("search", &["accurate", "blur"]),
    ];
    for (name, values) in SELECTORS {
        if params.take(name)?.is_some_and(|value| values.contains(&value.as_str())) {
            return Err(Refusal::Unsupported(name));
        }
    }
    params.take_filled("tag")?.map_or(Ok(()), |_| Err(Refusal::Unsupported("tag")))
}

fn caller(client: &ClientAddress, params: &mut Params) -> Result<Caller, Invalid> {
    let user = params.take_filled("src_user")?.or(params.take_filled("username")?);
    Ok(Caller { user, address: client.0 })
}

/// Exactly four bytes: some clients read a trailing newline as failure.
fn done() -> Response {
    ([(CONTENT_TYPE, JSON)], "true").into_response()
}

fn content(Version { config, content }: Version) -> Response {
    let mut headers = HeaderMap::with_capacity(12);
    headers.extend(no_cache());
    // Whatever its type, so that no browser runs a config as a page.
    headers.insert(CONTENT_TYPE, TEXT);
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(CONFIG_TYPE, HeaderValue::from_static(config.details.config_type.name()));
    let computed = [
        (CONTENT_MD5, Some(config.md5.to_string())),
        (LAST_MODIFIED, Some(httpdate::fmt_http_date(config.author.at.into()))),
        (ENCRYPTED_DATA_KEY, config.details.encrypted_data_key.clone()),
    ];
    headers.extend(
        computed
            .into_iter()
            .filter_map(|(name, text)| Some((name, HeaderValue::try_from(text?).ok()?))),
    );

    let mut response = Response::new(Body::from(content));
    *response.headers_mut() = headers;
    response
}

fn all_about(key: &ConfigKey, tenant: &str, Version { config, content }: &Version) -> Response {
    let [_, group, data_id] = key.parts();
    let details = &config.details;
    let body = json!({
        "id": config.created_revision.to_string(),
        "dataId": data_id,
        "group": group,
        "tenant": tenant,
        "content": String::from_utf8_lossy(content),
        "md5": config.md5.to_string(),
        "type": details.config_type.name(),
        "appName": details.app_name.as_deref().unwrap_or_default(),
        "configTags": details.tags,
        "desc": details.description,
        "use": details.usage,
        "effect": details.effect,
        "schema": details.schema,
        "encryptedDataKey": details.encrypted_data_key.as_deref().unwrap_or_default(),
        "createTime": config.created_at.0,
        "modifyTime": config.author.at.0,
        // Despite their names, Nacos fills these two with the last writer.
        "createUser": config.author.user,
        "createIp": config.author.address,
    });
    (no_cache(), Json(body)).into_response()
}
