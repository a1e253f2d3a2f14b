//! The rows that a dump would leave in Nacos's tables.
//!
//! Statements that make, fill and empty a table are followed. Any other that could change a table makes
//! it unreadable, which is an error only if that table of that database is needed.

use std::collections::BTreeMap;
use std::rc::Rc;

use sqlparser::tokenizer::Token;

use super::cursor::Cursor;
use super::row::Row;
use super::statements::{BadLine, Lexeme, each_statement};

pub const CONFIGS: &str = "config_info";
pub const GRAYS: &str = "config_info_gray";
pub const BETAS: &str = "config_info_beta";
pub const TAGGED: &str = "config_info_tag";
pub const TAGS: &str = "config_tags_relation";
pub const NAMESPACES: &str = "tenant_info";
pub const USERS: &str = "users";
pub const ROLES: &str = "roles";
pub const PERMISSIONS: &str = "permissions";

/// With the order of their columns, for a dump that has neither their definitions nor column lists.
const TABLES: [(&str, &str); 9] = [
    (
        CONFIGS,
        "id data_id group_id content md5 gmt_create gmt_modified src_user src_ip app_name \
         tenant_id c_desc c_use effect type c_schema encrypted_data_key",
    ),
    (
        GRAYS,
        "id data_id group_id content md5 src_user src_ip gmt_create gmt_modified app_name \
         tenant_id gray_name gray_rule encrypted_data_key",
    ),
    (
        BETAS,
        "id data_id group_id app_name content beta_ips md5 gmt_create gmt_modified src_user \
         src_ip tenant_id encrypted_data_key",
    ),
    (
        TAGGED,
        "id data_id group_id tenant_id tag_id app_name content md5 gmt_create gmt_modified \
         src_user src_ip",
    ),
    (TAGS, "id tag_name tag_type data_id group_id tenant_id nid"),
    (NAMESPACES, "id kp tenant_id tenant_name tenant_desc create_source gmt_create gmt_modified"),
    (USERS, "username password enabled"),
    (ROLES, "username role"),
    (PERMISSIONS, "role resource action"),
];

/// The database of a dump that names none.
const UNNAMED: &str = "";

const NOT_EXECUTED: &str = "nothing in a dump is executed; remove the statement, or load the \
                            dump into MySQL and dump that";

#[derive(Default)]
struct Table {
    columns: Option<Rc<[String]>>,
    rows: Vec<Row>,
    problem: Option<BadLine>,
}

#[derive(Default)]
pub struct Tables {
    /// By the table's name, and then by the database.
    all: BTreeMap<&'static str, BTreeMap<String, Table>>,
    /// As `USE` has set it.
    current: String,
}

impl Tables {
    pub fn read(text: &str) -> Result<Self, BadLine> {
        let mut tables = Self::default();
        each_statement(text, |statement| tables.follow(statement))?;
        // Its problem holds for whichever database is chosen.
        tables.rows(UNNAMED, CONFIGS)?;
        Ok(tables)
    }

    /// Those that have configs, or may have.
    pub fn databases(&self) -> Vec<&str> {
        let all = self.all.get(CONFIGS).into_iter().flatten();
        let used = all.filter(|(_, table)| !table.rows.is_empty() || table.problem.is_some());
        used.map(|(database, _)| database.as_str()).collect()
    }

    pub fn rows(&self, database: &str, name: &str) -> Result<&[Row], BadLine> {
        let [table, unnamed] = [database, UNNAMED].map(|it| self.all.get(name)?.get(it));
        // A statement that names no database may be about this one.
        match table.into_iter().chain(unnamed).find_map(|it| it.problem.clone()) {
            Some(problem) => Err(problem),
            None => Ok(table.map(|it| it.rows.as_slice()).unwrap_or_default()),
        }
    }

    fn follow(&mut self, statement: &[Lexeme]) -> Result<(), BadLine> {
        let mut cursor = Cursor(statement);
        // It needs no semicolon.
        while cursor.take_keyword(&["USE"]) {
            self.current = cursor.take_name().unwrap_or_default().into();
        }
        let statement = cursor.0;
        let Some((verb, rest)) = statement.split_first() else { return Ok(()) };
        let mut cursor = Cursor(rest);
        let followed = match verb.name().unwrap_or_default().to_ascii_uppercase().as_str() {
            "INSERT" | "REPLACE" => self.insert(&mut cursor),
            "CREATE" => self.create(&mut cursor, verb.line),
            "DROP" => self.remove(&mut cursor),
            "TRUNCATE" | "DELETE" => self.empty(&mut cursor),
            "ALTER" => keeps_rows_and_columns(rest).then_some(()),
            "SET" if rest.iter().any(changes_escapes) => {
                let problem = "its strings are not escaped as MySQL's usually are; use mysqldump";
                return Err(BadLine::new(verb.line, problem));
            }
            word @ ("ROLLBACK" | "EXECUTE" | "SOURCE") => {
                let problem = format!("{word} may change any table, and {NOT_EXECUTED}");
                return Err(BadLine::new(verb.line, problem));
            }
            _ => None,
        };
        if followed.is_none() {
            self.distrust_targets(statement);
        }
        Ok(())
    }

    /// Takes the name of a table. Returns its database, and its name if it is one of Nacos's.
    fn take_table(&self, cursor: &mut Cursor) -> Option<(String, &'static str)> {
        let first = cursor.take_name()?;
        let (database, name) = match cursor.take(&Token::Period) {
            true => (first, cursor.take_name()?),
            false => (self.current.as_str(), first),
        };
        let (name, _) = TABLES.into_iter().find(|it| it.0.eq_ignore_ascii_case(name))?;
        Some((database.into(), name))
    }

    fn table(&mut self, database: String, name: &'static str) -> &mut Table {
        self.all.entry(name).or_default().entry(database).or_default()
    }

    /// Like the next three, it returns `None` for a statement that it cannot follow.
    fn insert(&mut self, cursor: &mut Cursor) -> Option<()> {
        cursor.skip_keywords(&["LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "IGNORE", "INTO"]);
        let (database, name) = self.take_table(cursor)?;
        let table = self.table(database, name);
        let mut columns = match cursor.take_list() {
            Some(items) => Some(column_names(&items)?),
            None => table.columns.clone(),
        };
        cursor.take_keyword(&["VALUES", "VALUE"]).then_some(())?;
        loop {
            let (line, values) = (cursor.0.first()?.line, cursor.take_list()?);
            let names = columns.get_or_insert_with(|| usual_columns(name, values.len())).clone();
            if names.len() != values.len() {
                let (given, wanted) = (values.len(), names.len());
                let problem = format!("a row of {name} has {given} values for {wanted} columns");
                table.problem.get_or_insert(BadLine::new(line, problem));
            }
            table.rows.push(Row::new(line, names, &values));
            if !cursor.take(&Token::Comma) {
                // `ON DUPLICATE KEY` has nothing to do, since a repeated key is refused.
                return (cursor.0.is_empty() || cursor.take_keyword(&["ON"])).then_some(());
            }
        }
    }

    fn create(&mut self, cursor: &mut Cursor, line: u64) -> Option<()> {
        cursor.take_keyword(&["TABLE"]).then_some(())?;
        cursor.skip_keywords(&["IF", "NOT", "EXISTS"]);
        let (database, name) = self.take_table(cursor)?;
        let columns = cursor.take_list().and_then(|items| column_names(&items));
        let table = self.table(database, name);
        if columns.is_none() || cursor.0.iter().any(|it| it.is(&["SELECT", "INTO"])) {
            table.problem.get_or_insert_with(|| changed_by(line, name));
        } else if table.columns.is_none() {
            table.columns = columns;
        }
        Some(())
    }

    fn remove(&mut self, cursor: &mut Cursor) -> Option<()> {
        let is_database = cursor.take_keyword(&["DATABASE", "SCHEMA"]);
        (is_database || cursor.take_keyword(&["TABLE", "TABLES"])).then_some(())?;
        cursor.skip_keywords(&["IF", "EXISTS"]);
        if is_database {
            let database = cursor.take_name()?;
            for tables in self.all.values_mut() {
                tables.remove(database);
            }
            return cursor.0.is_empty().then_some(());
        }
        loop {
            if let Some((database, name)) = self.take_table(cursor) {
                self.clear(database, name)?.columns = None;
            }
            if !cursor.take(&Token::Comma) {
                return cursor.0.is_empty().then_some(());
            }
        }
    }

    fn empty(&mut self, cursor: &mut Cursor) -> Option<()> {
        cursor.skip_keywords(&["TABLE", "FROM"]);
        let (database, name) = self.take_table(cursor)?;
        cursor.0.is_empty().then_some(())?;
        self.clear(database, name).map(|_| ())
    }

    /// `None` if it is unknown whose rows are meant.
    fn clear(&mut self, database: String, name: &'static str) -> Option<&mut Table> {
        let is_elsewhere = |tables: &BTreeMap<String, Table>| {
            tables.last_key_value().is_some_and(|(named, _)| !named.is_empty())
        };
        if database.is_empty() && self.all.get(name).is_some_and(is_elsewhere) {
            return None;
        }
        let table = self.table(database, name);
        (table.rows, table.problem) = (Vec::new(), None);
        Some(table)
    }

    /// Marks each of Nacos's tables that stands where a statement names what it changes.
    fn distrust_targets(&mut self, statement: &[Lexeme]) {
        const VERBS: [&str; 8] =
            ["INSERT", "INTO", "UPDATE", "DELETE", "TRUNCATE", "RENAME", "ALTER", "DROP"];
        // These may name a target anywhere, in a join.
        let is_all_targets = statement.first().is_some_and(|it| it.is(&["UPDATE", "DELETE"]));
        let (mut cursor, mut is_target) = (Cursor(statement), is_all_targets);
        while let Some((next, rest)) = cursor.0.split_first() {
            if next.is(&["ON", "KEY"]) && rest.first().is_some_and(|it| it.is(&VERBS)) {
                // As in the `ON UPDATE` of a column.
                cursor.0 = &rest[1..];
                continue;
            }
            if next.is(&VERBS) {
                is_target = true;
            } else if next.token == Token::LParen || next.is(&["SET", "VALUES", "SELECT"]) {
                is_target = is_all_targets;
            }
            if !is_target || next.name().is_none() {
                cursor.0 = rest;
            } else if let Some((database, name)) = self.take_table(&mut cursor) {
                let table = self.table(database, name);
                table.problem.get_or_insert_with(|| changed_by(next.line, name));
            }
        }
    }
}

fn changed_by(line: u64, table: &str) -> BadLine {
    BadLine::new(line, format!("this statement may change {table}, and {NOT_EXECUTED}"))
}

/// Of an `ALTER`, such as one that adds or disables keys.
fn keeps_rows_and_columns(alteration: &[Lexeme]) -> bool {
    let changes = ["DROP", "RENAME", "CHANGE", "FIRST", "AFTER", "TRUNCATE", "EXCHANGE", "INTO"];
    !alteration.iter().any(|it| it.is(&changes))
}

/// By MySQL's `sql_mode`, or because the dump is PostgreSQL's.
fn changes_escapes(lexeme: &Lexeme) -> bool {
    match &lexeme.token {
        Token::SingleQuotedString(modes) | Token::DoubleQuotedString(modes) => {
            modes.to_ascii_uppercase().contains("NO_BACKSLASH_ESCAPES")
        }
        _ => lexeme.is(&["NO_BACKSLASH_ESCAPES", "standard_conforming_strings"]),
    }
}

/// Of a column list, or of a table's definition.
fn column_names(items: &[&[Lexeme]]) -> Option<Rc<[String]>> {
    let keys = ["PRIMARY", "UNIQUE", "KEY", "INDEX", "CONSTRAINT", "FULLTEXT", "FOREIGN", "CHECK"];
    let firsts = items.iter().filter_map(|item| item.first()).filter(|first| !first.is(&keys));
    firsts.map(|it| it.name().filter(|_| !it.is(&["LIKE"])).map(str::to_ascii_lowercase)).collect()
}

/// Nacos 2.1 has added the last column of some tables.
fn usual_columns(table: &str, values: usize) -> Rc<[String]> {
    let all = TABLES.into_iter().filter(|it| it.0 == table).flat_map(|it| it.1.split(' '));
    let given = all.enumerate().filter(|&(at, name)| at < values || name != "encrypted_data_key");
    given.map(|(_, name)| name.to_owned()).collect()
}
