//! The parameters that the routes about services share.

use std::ops::Range;

use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use serde::de::DeserializeOwned;

use crate::api::instances::{SentInstance, SentMetadata};
use crate::api::nacos::call::Call;
use crate::api::nacos::dialect::Dialect;
use crate::api::nacos::headers::TEXT;
use crate::api::nacos::params::items;
use crate::api::nacos::refusal::Answer;
use crate::model::{Invalid, ServiceKey, limits};
use crate::naming::Metadata;

pub fn service_key(call: &mut Call) -> Result<ServiceKey, Invalid> {
    let namespace = call.namespace()?.unwrap_or_default();
    ServiceKey::new(&namespace, &word(call, "groupName")?, &word(call, "serviceName")?)
}

/// Empty if it is missing.
pub fn word(call: &mut Call, name: &'static str) -> Result<String, Invalid> {
    Ok(call.params.take(name)?.unwrap_or_default().trim().into())
}

pub fn flag(call: &mut Call, name: &'static str) -> Result<Option<bool>, Invalid> {
    let given = call.params.take_filled(name)?.map(|text| text.trim().to_ascii_lowercase().parse());
    given.transpose().map_err(|_| Invalid::new(name, "it must be true or false"))
}

pub fn json_in<T: DeserializeOwned>(name: &'static str, text: &str) -> Result<T, Invalid> {
    serde_json::from_str(text)
        .map_err(|error| Invalid::new(name, format!("{:.200}", error.to_string())))
}

pub fn metadata(call: &mut Call) -> Result<Option<Metadata>, Invalid> {
    call.params.take_filled("metadata")?.map_or(Ok(None), |text| parse_metadata(&text))
}

/// A JSON object, or `key=value,key=value`.
pub fn parse_metadata(text: &str) -> Result<Option<Metadata>, Invalid> {
    // JSON can spend six bytes on one.
    if text.len() > 6 * limits::METADATA_BYTES_MAX {
        return Err(Invalid::new(
            "metadata",
            format!("it is over {} bytes long", limits::METADATA_BYTES_MAX),
        ));
    }
    if text.trim_start().starts_with('{') || text.trim() == "null" {
        return Ok(json_in::<Option<SentMetadata>>("metadata", text)?.map(Into::into));
    }
    let pair = |item: &str| {
        item.split_once('=').map(|(key, value)| (key.trim().into(), value.trim().into()))
    };
    let all = items(text).map(pair).collect::<Option<_>>();
    all.map(Some)
        .ok_or_else(|| Invalid::new("metadata", "it must be a JSON object, or key=value,key=value"))
}

/// All of an instance but its metadata.
pub fn sent_instance(call: &mut Call) -> Result<SentInstance, Invalid> {
    Ok(SentInstance {
        ip: call.params.take("ip")?,
        port: call.params.take_parsed("port", "a number from 0 to 65535")?,
        cluster_name: call
            .params
            .take_filled("clusterName")?
            .or(call.params.take_filled("cluster")?),
        weight: call.params.take_parsed("weight", "a number")?,
        enabled: flag(call, "enabled")?.or(flag(call, "enable")?),
        healthy: flag(call, "healthy")?.or(flag(call, "valid")?),
        ..SentInstance::default()
    })
}

/// The number of a page, and its positions. Page 0 is the first, and the size may be Java's largest number.
pub fn page(call: &mut Call, usual_size: usize) -> Result<(usize, Range<usize>), Invalid> {
    let number = call.params.take_parsed("pageNo", "a whole number")?.unwrap_or(1_usize).max(1);
    let size = call.params.take_parsed("pageSize", "a whole number")?.unwrap_or(usual_size);
    Ok((number, size.saturating_mul(number - 1)..size.saturating_mul(number)))
}

pub fn within<'a, T>(all: &'a [T], positions: &Range<usize>) -> &'a [T] {
    &all[positions.start.min(all.len())..positions.end.min(all.len())]
}

/// v1 answers the two bytes alone.
pub fn ok(call: &Call) -> Answer {
    Ok(if call.dialect == Dialect::V1 {
        ([(CONTENT_TYPE, TEXT)], "ok").into_response()
    } else {
        call.dialect.bare("ok")
    })
}
