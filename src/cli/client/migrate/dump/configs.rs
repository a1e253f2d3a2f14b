//! The configs of a dump, with their variants and tags.

use std::collections::BTreeMap;

use serde_json::Value;

use super::row::Row;
use super::statements::BadLine;
use super::tables::{BETAS, CONFIGS, GRAYS, TAGGED, TAGS, Tables};
use crate::api::shapes::Name;
use crate::cli::client::migrate::copier::{describe, md5};
use crate::cli::client::migrate::origin::{BETA, Item};
use crate::model::ConfigKey;

/// Nacos 3 keeps the default namespace under both a blank tenant and `public`, and writes each copy
/// as this user. Its tables are otherwise like those of Nacos 2.5.
const NACOS_3_COPIER: &str = "nacos_namespace_migrate";

/// The tenant as it is spelled, the group and the data id.
type Key<'a> = [&'a str; 3];

#[derive(Default)]
pub struct Configs {
    /// By the variant's label.
    pub items: BTreeMap<Name, BTreeMap<String, Item>>,
    pub not_carried: Vec<String>,
    /// Those whose content is not what their column `md5` says.
    pub mismatched: Vec<String>,
    pub is_nacos_3: bool,
}

impl Configs {
    /// `not_carried` and `mismatched` are only about `namespace`, if there is one.
    pub fn read(tables: &Tables, database: &str, namespace: Option<&str>) -> Result<Self, BadLine> {
        let is_copy = |row: &Row| row.text("src_user").is_ok_and(|it| it == NACOS_3_COPIER);
        let is_nacos_3 = tables.rows(database, CONFIGS)?.iter().any(is_copy);
        let mut tags: BTreeMap<Key, Vec<&str>> = BTreeMap::new();
        for row in tables.rows(database, TAGS)? {
            tags.entry(key_of(row)?).or_default().push(row.text("tag_name")?);
        }

        // Of two rows for one variant, the first counts: that of the tenant that this version of Nacos
        // serves by default, and that of the table which has replaced the last two.
        let mut rows = Vec::new();
        for table in [CONFIGS, GRAYS, BETAS, TAGGED] {
            for row in tables.rows(database, table)? {
                rows.push((table, key_of(row)?, row));
            }
        }
        rows.sort_by_key(|(_, [tenant, ..], _)| tenant.is_empty() == is_nacos_3);

        let (mut configs, mut lines) = (Self { is_nacos_3, ..Self::default() }, BTreeMap::new());
        for (table, key, row) in rows {
            let is_wanted = namespace.is_none_or(|id| id == ConfigKey::namespace_spelled(key[0]));
            let (name, mut item) = match (ConfigKey::new(key[0], key[1], key[2]), item(table, row)?)
            {
                (Ok(valid), Some(item)) => (Name::from(&valid), item),
                (valid, _) => {
                    let unknown = "its rule is neither a beta's nor a tag's".to_owned();
                    let why = valid.err().map_or(unknown, |invalid| invalid.to_string());
                    let line = format!("{} on line {}: {why}", key[2], row.line);
                    configs.not_carried.extend(is_wanted.then_some(line));
                    continue;
                }
            };
            let what = describe(&name, &item.variant);
            if let Some(first) = lines.insert((table, key, item.variant.clone()), row.line) {
                return Err(BadLine::new(row.line, format!("{what} is on line {first} already")));
            }
            if table == CONFIGS {
                item.config_tags = Some(tags.get(&key).map(|it| it.join(",")).unwrap_or_default());
            }
            let variants = configs.items.entry(name).or_default();
            if let Some(first) = variants.get(&item.variant) {
                if is_wanted && !is_nacos_3 && first.tenant != item.tenant && first.md5 != item.md5
                {
                    configs.not_carried.push(format!(
                        "{what} on line {}: it is in a tenant called public, which here is the \
                         default namespace, and that has another content",
                        row.line
                    ));
                }
                continue;
            }
            if is_wanted && stated_md5(row).is_some_and(|it| item.md5.as_deref() != Some(it)) {
                configs.mismatched.push(what);
            }
            variants.insert(item.variant.clone(), item);
        }
        Ok(configs)
    }
}

fn key_of(row: &Row) -> Result<Key<'_>, BadLine> {
    Ok([row.text("tenant_id")?, row.text("group_id")?, row.text("data_id")?])
}

/// `None` for a gray rule of an unknown type.
fn item(table: &str, row: &Row) -> Result<Option<Item>, BadLine> {
    let rule: Value = serde_json::from_str(row.text("gray_rule")?).unwrap_or_default();
    let expression = rule["expr"].as_str().unwrap_or_default();
    let (variant, beta_ips): (String, Option<&str>) = match (table, rule["type"].as_str()) {
        (CONFIGS, _) => (String::new(), None),
        (BETAS, _) => (BETA.into(), Some(row.text("beta_ips")?)),
        (TAGGED, _) => (format!("tag {}", row.text("tag_id")?), None),
        (_, Some("beta")) => (BETA.into(), Some(expression)),
        (_, Some("tag")) => (format!("tag {expression}"), None),
        _ => return Ok(None),
    };
    let text = |column: &str| row.text(column).map(|it| Some(it.to_owned()));
    // A variant has these from its main content.
    let detail = |column: &str| if table == CONFIGS { text(column) } else { Ok(None) };
    let content = content_of(row)?;
    Ok(Some(Item {
        tenant: text("tenant_id")?,
        md5: Some(md5(Some(content.as_str()))),
        content: Some(content),
        r#type: detail("type")?,
        app_name: text("app_name")?,
        desc: detail("c_desc")?,
        r#use: detail("c_use")?,
        effect: detail("effect")?,
        schema: detail("c_schema")?,
        encrypted_data_key: text("encrypted_data_key")?,
        beta_ips: beta_ips.map(Into::into),
        variant,
        ..Item::default()
    }))
}

/// DBeaver does not escape line ends, so git or an editor may have made them CRLF. The MD5 tells.
fn content_of(row: &Row) -> Result<String, BadLine> {
    let content = row.text("content")?;
    let original = content.replace("\r\n", "\n");
    let was_converted =
        original != content && stated_md5(row).is_some_and(|it| it == md5(Some(original.as_str())));
    Ok(if was_converted { original } else { content.into() })
}

fn stated_md5(row: &Row) -> Option<&str> {
    row.text("md5").ok().filter(|it| !it.is_empty())
}
