use super::{Dump, Selection};
use crate::cli::client::migrate::copier::{describe, md5};

const ALL: Selection<'static> = Selection { database: None, namespace: None, with_accounts: true };
const INSERT: &str = "INSERT INTO config_info (data_id, group_id, content) VALUES";

fn read(text: impl AsRef<[u8]>) -> Dump {
    Dump::read(text.as_ref().to_vec(), &ALL).unwrap()
}

fn error(text: impl AsRef<[u8]>) -> String {
    Dump::read(text.as_ref().to_vec(), &ALL).err().unwrap().to_string()
}

/// Each variant as `NAME=CONTENT`.
fn contents(dump: &Dump) -> Vec<String> {
    let mut all = Vec::new();
    for (name, variants) in &dump.items {
        for (variant, item) in variants {
            all.push(format!("{}={}", describe(name, variant), item.content.as_ref().unwrap()));
        }
    }
    all
}

#[test]
fn literals_mean_what_they_mean_to_mysql() {
    for (literal, content) in [
        (r"'\0\b\n\r\t\Z\\\'\%\_'", "\0\u{8}\n\r\t\u{1a}\\'\\%\\_"),
        (r"'C:\apps\files'", "C:appsfiles"),
        (r#"'a''b""c'"#, r#"a'b""c"#),
        (r#""a''b""c""#, r#"a''b"c"#),
        ("'a;\r\n-- b /* c'", "a;\r\n-- b /* c"),
        ("'\u{feff}名\u{fffd}'", "\u{feff}名\u{fffd}"),
        ("0xE5908D", "名"),
        ("X'e5908d'", "名"),
        ("_binary 0x61", "a"),
        ("_utf8mb4'a'", "a"),
        ("N'a'", "a"),
        ("8080", "8080"),
    ] {
        let dump = read(format!("{INSERT} ('a', 'G', {literal});"));
        assert_eq!(contents(&dump), [format!("public/G/a={content}")], "{literal}");
    }
}

#[test]
fn each_tool_and_each_way_of_saving_gives_the_same_configs() {
    let navicat = "/*\n Navicat's header\n*/\nSET NAMES utf8mb4;\n-- ------\n\
        DROP TABLE IF EXISTS `config_info`;\n\
        CREATE TABLE `config_info`  (\n  `content` longtext CHARACTER SET utf8 NULL COMMENT 'x, y',\n\
        `Data_Id` varchar(9),\n `group_id` decimal(9, 2),\n\
        UNIQUE INDEX `uk`(`data_id` ASC, `group_id`) USING BTREE\n) ENGINE = InnoDB;\n\
        BEGIN;\nINSERT INTO `config_info` VALUES ('1', 'a', 'G');\n\
        INSERT INTO `config_info` VALUES ('2', 'b', 'G');\nCOMMIT;\n--";
    let dbeaver = "INSERT INTO `my-nacos`.config_info (data_id,group_id,content,gmt_create) VALUES\n\
        \t ('a','G','1',NOW()),\n\t ('b','G','2',IFNULL(NULL, -1));";
    let by_hand = format!(
        "/*!999999\\- enable the sandbox mode */\nuse nacos\n{INSERT} ('old', 'G', '0');\n\
         --------\ntruncate table config_info; # again\n\
         insert ignore config_info (data_id, group_id, content) value ('a', 'G', '1'), \
         ('b', 'G', '2') on duplicate key update content = values(content);\n\
         ALTER TABLE config_info ADD PRIMARY KEY (id);\n\
         CREATE TABLE post (at timestamp ON UPDATE CURRENT_TIMESTAMP, roles text);\n\
         INSERT INTO post (users) VALUES ('DELETE FROM config_info;'); UPDATE post SET at = 0;"
    );
    for text in [navicat, dbeaver, by_hand.as_str()] {
        let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16 = Vec::from_iter(marked.encode_utf16().flat_map(u16::to_le_bytes));
        for bytes in [text.as_bytes(), marked.as_bytes(), utf16.as_slice()] {
            assert_eq!(contents(&read(bytes)), ["public/G/a=1", "public/G/b=2"], "{text}");
        }
    }
}

#[test]
fn rows_without_definitions_or_column_lists_have_the_columns_of_nacos() {
    let dump = read(
        "INSERT INTO config_info VALUES (1,'a','G','1',NULL,0,0,0,0,'app','dev','d','u','e','yaml','s');
         INSERT INTO config_info VALUES (2,'b','G','2',NULL,0,0,0,0,'','dev','','','','','','key');
         INSERT INTO config_info_beta VALUES (1,'a','G','','old','10.0.0.9',NULL,0,0,0,0,'dev');
         INSERT INTO config_info_beta VALUES (2,'c','G','','3','10.0.0.1',NULL,0,0,0,0,'dev','');
         INSERT INTO config_info_tag VALUES (1,'a','G','dev','blue','','4',NULL,0,0,0,0);
         INSERT INTO config_info_gray VALUES
           (1,'a','G','5',NULL,0,0,0,0,'','dev','beta','{\"type\":\"beta\",\"expr\":\"10.0.0.2\"}',''),
           (2,'a','G','6',NULL,0,0,0,0,'','dev','own','{\"type\":\"own\"}','');
         INSERT INTO config_tags_relation VALUES (1,'x','','a','G','dev',1), (1,'y','','a','G','dev',2);
         INSERT INTO tenant_info VALUES (1,'1','dev','Development','why','nacos',0,0);
         INSERT INTO users VALUES ('on', 'hash', TRUE), ('off', 'hash', b'0');",
    );
    assert_eq!(
        contents(&dump),
        [
            "dev/G/a=1",
            "the beta of dev/G/a=5",
            "the tag blue of dev/G/a=4",
            "dev/G/b=2",
            "the beta of dev/G/c=3"
        ]
    );
    let items = Vec::from_iter(dump.items.values().flat_map(|it| it.values()));
    let a = items[0];
    let details = [&a.app_name, &a.desc, &a.r#use, &a.effect, &a.r#type, &a.schema, &a.config_tags];
    assert_eq!(
        details.map(|it| it.as_deref().unwrap()),
        ["app", "d", "u", "e", "yaml", "s", "x,y"]
    );
    assert_eq!(items[1].beta_ips.as_deref(), Some("10.0.0.2"));
    assert_eq!(items[3].encrypted_data_key.as_deref(), Some("key"));
    assert_eq!(dump.spaces[0].name.as_deref(), Some("Development"));
    assert_eq!(dump.not_carried, ["a on line 8: its rule is neither a beta's nor a tag's"]);
    let users = dump.accounts.unwrap().users;
    assert_eq!(Vec::from_iter(users.iter().map(|it| it.is_disabled)), [false, true]);
}

#[test]
fn what_could_change_the_rows_is_refused_with_its_line() {
    let changes = "this statement may change config_info";
    for (statement, cause) in [
        ("UPDATE config_info SET content = 'secret';", changes),
        ("UPDATE (SELECT 1) x JOIN `config_info` c SET c.content = 'secret';", changes),
        ("DELETE FROM config_info WHERE id = 1;", changes),
        ("/*!40000 DELETE FROM config_info LIMIT 1 */;", changes),
        ("INSERT INTO config_info SELECT * FROM other;", changes),
        ("INSERT INTO config_info SET content = 'secret';", changes),
        ("LOAD DATA INFILE 'x' INTO TABLE config_info;", changes),
        ("ALTER TABLE config_info DROP content;", changes),
        ("RENAME TABLE other TO config_info;", changes),
        ("CREATE TABLE config_info AS SELECT * FROM other;", changes),
        ("SET NAMES utf8 INSERT INTO config_info VALUES (1);", changes),
        (
            "DELIMITER $$ CREATE PROCEDURE p() BEGIN DO 1; TRUNCATE config_info; END$$ DELIMITER ;",
            changes,
        ),
        ("DELETE FROM roles WHERE role = 'ROLE_ADMIN';", "may change roles"),
        ("rollback;", "ROLLBACK may change any table"),
        ("SET sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES';", "not escaped as MySQL's"),
        ("INSERT INTO config_info VALUES ('secret');", "has 1 values for 16 columns"),
        ("INSERT ('b', 'G', CONCAT('secret', 1));", "the value of content is an expression"),
        ("INSERT ('b', 'G', 0xFF);", "the value of content is not UTF-8"),
        ("INSERT ('a', 'G', 'secret');", "public/G/a is on line 1 already"),
        ("INSERT ('b', 'G', 'secret')", "no ; at its end"),
        ("INSERT ('b', 'G', 'secret", "Unterminated string"),
    ] {
        let statement = statement.replace("INSERT (", &format!("{INSERT} ("));
        let message = error(format!("{INSERT} ('a', 'G', '1');\n{statement}"));
        assert!(message.starts_with("line 2 of the dump: "), "{statement}: {message}");
        assert!(message.contains(cause) && !message.contains("secret"), "{statement}: {message}");
    }
    let gbk = [INSERT.as_bytes(), b" ('a', 'G', '\xc3\xfb');".as_slice()].concat();
    assert!(error(gbk).contains("line 1 of the dump: the value of content is not UTF-8"));
    assert!(error("SELECT 1;").contains("neither a zip nor a MySQL dump"));
    assert!(error(b"\x1f\x8b").contains("zcat"));
}

#[test]
fn only_the_chosen_database_counts() {
    let text = format!(
        "USE blog; INSERT INTO users VALUES ('blogger', 'hash', 1); UPDATE users SET a = 1;
         USE one; {INSERT} ('a', 'G', '1'); USE two; {INSERT} ('a', 'G', '2');
         USE three; {INSERT} ('a', 'G', '3'); DROP DATABASE IF EXISTS three;"
    );
    assert!(error(&text).contains(r#"the databases ["one", "two"]; choose one with --database"#));
    let from = |database| Dump::read(text.clone().into(), &Selection { database, ..ALL });
    let dump = from(Some("two")).unwrap();
    assert_eq!(contents(&dump), ["public/G/a=2"]);
    assert!(dump.accounts.unwrap().users.is_empty());
    assert!(from(Some("tow")).err().unwrap().to_string().contains(r#"but in ["one", "two"]"#));
}

#[test]
fn the_default_namespace_has_the_content_that_nacos_serves() {
    let with = |user: &str| {
        read(format!(
            "INSERT INTO config_info (data_id, group_id, content, tenant_id, src_user) VALUES
             ('a', 'G', 'named', 'public', NULL), ('a', 'G', 'blank', '', '{user}');"
        ))
    };
    let (old, new) = (with("nacos"), with("nacos_namespace_migrate"));
    assert_eq!([contents(&old), contents(&new)].concat(), ["public/G/a=blank", "public/G/a=named"]);
    assert_eq!([old.not_carried.len(), new.not_carried.len()], [1, 0]);
}

#[test]
fn the_md5_undoes_converted_line_ends_and_otherwise_only_warns() {
    let sum = md5(Some("1\n2"));
    let dump = read(format!(
        "\u{feff}-- MySQL dump\nINSERT INTO config_info (data_id, group_id, content, md5) VALUES
         ('a', 'G', '1\r\n2', '{sum}'), ('b', 'G', '1\r\n3', '{sum}');"
    ));
    assert_eq!(contents(&dump), ["public/G/a=1\n2", "public/G/b=1\r\n3"]);
    let [mismatch, cut_off] = dump.warnings.as_slice() else { panic!("{:?}", dump.warnings) };
    assert!(mismatch.contains("content of public/G/b,") && cut_off.contains("may be cut off"));
}

#[test]
fn strings_and_line_numbers_hold_across_the_pieces_of_a_long_dump() {
    let long = "x;\n".repeat(200_000);
    let filler = "DO 1;\n".repeat(100_000);
    let text = format!("{filler}{INSERT} ('a', 'G', '{long}');\n{filler}");
    assert!(contents(&read(&text)) == [format!("public/G/a={long}")]);
    assert!(error(text + "ROLLBACK;").starts_with("line 400002 of the dump"));
}
