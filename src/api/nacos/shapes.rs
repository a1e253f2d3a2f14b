//! Configs as Nacos writes them in JSON.

use bytes::Bytes;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::dialect::Dialect;
use crate::model::{Config, ConfigKey, Timestamp};

/// The names of a config, in a dialect's words and the client's spelling of the namespace.
pub fn names(dialect: Dialect, key: &ConfigKey, tenant: &str) -> Value {
    let [namespace, group, data_id] = key.parts();
    let is_as_asked = ConfigKey::namespace_spelled(tenant) == namespace;
    let tenant = if is_as_asked { tenant } else { namespace };
    match dialect {
        Dialect::V1 | Dialect::V2 => json!({ "dataId": data_id, "group": group, "tenant": tenant }),
        Dialect::V3 => json!({ "dataId": data_id, "groupName": group, "namespaceId": tenant }),
    }
}

/// What a listing says of a config, besides its names.
pub fn summary(config: &Config, content: Option<&Bytes>) -> Value {
    let details = &config.details;
    json!({
        "id": config.id.to_string(),
        "content": content.map(text),
        "md5": config.md5.to_string(),
        "type": details.config_type.name(),
        "appName": details.app_name.as_deref().unwrap_or_default(),
        "encryptedDataKey": details.encrypted_data_key.as_deref().unwrap_or_default(),
        "createTime": config.created_at.0,
        "modifyTime": config.author.at.0,
    })
}

/// The rest of what is known about it.
pub fn particulars(config: &Config) -> Value {
    let details = &config.details;
    json!({
        "type": details.config_type.name(),
        "configTags": details.tags,
        "desc": details.description,
        "use": details.usage,
        "effect": details.effect,
        "schema": details.schema,
        "createTime": config.created_at.0,
        "modifyTime": config.author.at.0,
        // Despite their names, Nacos fills these two with the last writer.
        "createUser": config.author.user,
        "createIp": config.author.address,
    })
}

pub fn time(at: Timestamp) -> String {
    humantime::format_rfc3339_millis(at.into()).to_string().replace('Z', "+00:00")
}

pub fn text(content: &Bytes) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(content)
}

/// One object with the fields of all. Of a repeated field, the last counts.
pub fn merged(objects: impl IntoIterator<Item = Value>) -> Value {
    let fields = |object| match object {
        Value::Object(fields) => fields,
        _ => Default::default(),
    };
    Value::Object(objects.into_iter().flat_map(fields).collect())
}

/// Written out one by one, since a tree of values takes several times the memory of its text.
pub fn array(items: impl Iterator<Item = Value>) -> Vec<Box<RawValue>> {
    items.map(|item| to_raw_value(&item).expect("a Value is JSON")).collect()
}
