//! Reading a MySQL dump of Nacos's tables, without executing any of it.
//!
//! `statements` splits the text, `tables` follows the statements to the rows that they leave, and
//! `configs` and `accounts` say what those rows mean to Nacos.

mod accounts;
mod configs;
mod cursor;
mod row;
mod statements;
mod tables;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use self::configs::Configs;
use self::statements::BadLine;
use self::tables::{NAMESPACES, Tables};
use super::origin::{Accounts, Item, Origin, Space};
use crate::api::shapes::Name;
use crate::cli::exit::{Exit, Failure};
use crate::cli::output;
use crate::model::{ConfigKey, check_name, limits};

const DUMP_BYTES_MAX: usize = 1 << 30;
const _: () = assert!(DUMP_BYTES_MAX < limits::UPLOAD_BYTES_MAX, "no more than that is read");
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

/// Which parts of a dump are wanted.
pub struct Selection<'a> {
    pub database: Option<&'a str>,
    pub namespace: Option<&'a str>,
    pub with_accounts: bool,
}

pub struct Dump {
    pub spaces: Vec<Space>,
    /// By the variant's label.
    items: BTreeMap<Name, BTreeMap<String, Item>>,
    pub accounts: Option<Accounts>,
    /// Each names something and says why.
    pub not_carried: Vec<String>,
    pub warnings: Vec<String>,
}

impl Dump {
    pub fn read(bytes: Vec<u8>, selection: &Selection) -> anyhow::Result<Self> {
        if bytes.len() > DUMP_BYTES_MAX {
            let reason = "the dump is over 1 GiB long; leave the table his_config_info out of it";
            return Err(Exit::Invalid.because(reason).into());
        }
        if bytes.starts_with(GZIP_MAGIC) {
            let reason = "the dump is compressed; use `zcat FILE | quorate import -`";
            return Err(Exit::Invalid.because(reason).into());
        }
        // A comment needs an end.
        let text = statements::decode(bytes) + "\n";
        let tables = Tables::read(&text).map_err(Failure::from)?;
        let database = choose_database(&tables, selection.database)?;
        let mut dump = Self::of(&tables, database, selection).map_err(Failure::from)?;
        let is_from_mysqldump = text.trim_start_matches('\u{feff}').starts_with("-- MySQL dump");
        if is_from_mysqldump && !text.contains("\n-- Dump completed") {
            let warning = "the dump lacks the last line that mysqldump writes, and may be cut off";
            dump.warnings.push(warning.into());
        }
        if let Some(id) = selection.namespace {
            dump.keep_only(id)?;
        }
        Ok(dump)
    }

    fn of(tables: &Tables, database: &str, selection: &Selection) -> Result<Self, BadLine> {
        let Configs { items, mut not_carried, mismatched, is_nacos_3 } =
            Configs::read(tables, database, selection.namespace)?;
        let mut spaces = BTreeMap::new();
        for name in items.keys() {
            spaces.insert(name.namespace.as_str(), Space::unlisted(&name.namespace));
        }
        for row in tables.rows(database, NAMESPACES)? {
            let id = ConfigKey::namespace_spelled(row.text("tenant_id")?);
            if let Err(invalid) = check_name("tenant_id", id, limits::NAMESPACE_CHARS_MAX) {
                not_carried.push(format!("the namespace on line {}: {invalid}", row.line));
                continue;
            }
            let name = Some(row.text("tenant_name")?).filter(|it| !it.trim().is_empty());
            let description = Some(row.text("tenant_desc")?).filter(|it| !it.is_empty());
            let (name, description) =
                (Some(name.unwrap_or(id).into()), description.map(Into::into));
            spaces.insert(id, Space { name, description, ..Space::unlisted(id) });
        }
        let spaces = spaces.into_values().collect();
        let accounts = match selection.with_accounts {
            true => Some(accounts::read(tables, database, is_nacos_3)?),
            false => None,
        };
        let warnings = Vec::from_iter(mismatched.first().map(|first| {
            format!(
                "the column md5 does not match the content of {}, as after an edit by hand; like \
                 Nacos, quorate goes by the content",
                output::and_more(first.clone(), mismatched.len())
            )
        }));
        Ok(Self { spaces, items, accounts, not_carried, warnings })
    }

    fn keep_only(&mut self, id: &str) -> anyhow::Result<()> {
        if self.spaces.iter().all(|it| it.id() != id) {
            let ids = Vec::from_iter(self.spaces.iter().map(Space::id)).join(", ");
            let reason = format!(
                "the dump has no namespace {id}, but {ids}; its configs go to the namespaces that \
                 they had, so select one of those, or pass --all-namespaces"
            );
            return Err(Exit::NotFound.because(reason).into());
        }
        self.spaces.retain(|it| it.id() == id);
        Ok(())
    }
}

impl From<BadLine> for Failure {
    fn from(bad: BadLine) -> Self {
        Exit::Invalid.because(bad.to_string())
    }
}

fn choose_database<'a>(tables: &'a Tables, asked: Option<&str>) -> anyhow::Result<&'a str> {
    let all = tables.databases();
    let wanted = Vec::from_iter(all.iter().copied().filter(|it| asked.is_none_or(|a| a == *it)));
    let failure = match wanted.as_slice() {
        [only] => return Ok(*only),
        [] if all.is_empty() => Exit::Invalid.because(
            "this is neither a zip nor a MySQL dump with rows of Nacos's table config_info",
        ),
        [] if all.iter().all(|it| it.is_empty()) => {
            Exit::NotFound.because("the dump names no database; leave out --database")
        }
        [] => Exit::NotFound.because(format!(
            "the dump has no configs in the database that --database names, but in {all:?}"
        )),
        _ => Exit::Invalid.because(format!(
            "the dump has configs in the databases {all:?}; choose one with --database"
        )),
    };
    Err(failure.into())
}

impl Origin for Dump {
    fn name(&self) -> &'static str {
        "a MySQL dump"
    }

    fn never_gives(&self) -> &'static str {
        "history, quotas, and services, which Nacos does not keep in MySQL"
    }

    async fn configs(&self, space: &Space) -> anyhow::Result<Vec<Item>> {
        let (namespace, group, data_id) = (space.id().into(), String::new(), String::new());
        let names = self.items.range(Name { namespace, group, data_id }..).map(|(name, _)| name);
        let listed = |Name { group, data_id, .. }: &Name| Item {
            group: group.clone(),
            data_id: data_id.clone(),
            ..Item::default()
        };
        Ok(names.take_while(|it| it.namespace == space.id()).map(listed).collect())
    }

    async fn variants(&self, space: &Space, listed: &Item) -> anyhow::Result<Vec<Item>> {
        let (group, data_id) = (listed.group.clone(), listed.data_id.clone());
        let found = self.items.get(&Name { namespace: space.id().into(), group, data_id });
        Ok(found.into_iter().flat_map(BTreeMap::values).cloned().collect())
    }
}
