use super::Format;
use super::Format::{Json, Properties, Toml, Xml, Yaml};

/// As it is, and as Windows editors leave it.
fn as_saved(text: &str) -> [String; 4] {
    let crlf = text.replace('\n', "\r\n");
    [text.into(), format!("\u{feff}{text}"), format!("\u{feff}{crlf}"), crlf]
}

#[test]
fn what_spring_reads_is_accepted() {
    for (format, text) in [
        (Yaml, "a: 1\n---\n# profile\na: ${A:2}\n...\n---\n"),
        (Yaml, "base: &base\n  x: 1\nmore: &more {y: 2}\nown:\n  <<: *base\n  <<: *more\n  x: 3\n"),
        (
            Yaml,
            "\n\nurl:   jdbc:mysql://${HOST:db}:3306/a?b=1&c=2   \n\n名字: 值 # 注\nlist:\n- a\n-   b",
        ),
        (Yaml, "1: a\n\"1\": b\ntext: |\n  a\n  \tb\nflow: [\n  a,\n]\nkey: value\t\n"),
        (Yaml, "name: \"shop\"# note\na: b\t# c\n"),
        (Yaml, "a: {b:}\nc: {d:[1]}\n公共: &公共 \"\\ud83d\\ude00\"\ne: *公共\n"),
        (Yaml, "# only a comment\n"),
        (Yaml, "a: {x: 1}\nb: {x: 1, a: a}\n\"[/**]\": 1\n"),
        (
            Json,
            "{\n\t\"a\": \"${A}\", // why\n  /* b **/ \"b\": [1e99, 123456789012345678901234567890, -0.5, null, \"\\ud83d\\ude00\"]\n}\n\n",
        ),
        (
            Toml,
            "# top\n\ntitle = \"${A}\"  \n[a.b]\n\tlist = [\n 1,\n]\n[[c]]\ntext = \"\"\"\nx\"\"\"",
        ),
        (
            Xml,
            "<?xml version=\"1.0\" encoding=\"GBK\"?>\n<!-- c -->\n<p:a b='${B} &amp; &#x41;'>\n\t<名/>&lt;<![CDATA[<&]]>\n</p:a >\n\n",
        ),
        (
            Xml,
            "\n<!DOCTYPE a PUBLIC \"-//x//y\" \"a.dtd\" [<!ENTITY e \"<b/>\">]>\n<a c=\"&e;\">&e;</a>",
        ),
        (
            Properties,
            "# C:\\users\n\n  a = ${A:1}  \nb:\\u4e2d\\uD83D\\uDE00\nc C:\\\\users\nd=1,\\\n  2\nlone\n! \\u\ne=\\",
        ),
    ] {
        for saved in as_saved(text) {
            assert_eq!(format.check(&saved), Ok(()), "{saved:?}");
        }
    }
}

#[test]
fn a_flaw_has_the_same_line_and_column_however_it_was_saved() {
    for (format, text, line, column) in [
        (Yaml, "名: 1\nb: 值: c\n", 2, 5),
        (Yaml, "a:\n  b: 1\n c: 2\n", 3, 2),
        (Yaml, "a: 1\n---\nb: 1\n\"b\": 2\n", 4, 1),
        (Yaml, "a: 1\nb: *nowhere\n", 2, 4),
        (Yaml, "a: 1\nb: @version@\n", 2, 4),
        (Yaml, "a:\n\tb: 1\n", 2, 1),
        (Json, "{\n  \"名\": 'x'\n}", 2, 8),
        (Json, "{\n  \"a\": 1,\n}", 2, 9),
        (Json, "{}\n{}", 2, 1),
        (Json, "{\n  \"a\": \"x\ty\"}", 2, 10),
        (Json, "{\n\u{3000}\"a\": 1}", 2, 1),
        (Json, "{}\n\u{a0}", 2, 1),
        (Json, "// nothing\n", 2, 1),
        (Xml, "<a>\n<b c='\"'d='2'/></a>", 2, 1),
        (Xml, "<a>\n\u{1}</a>", 2, 1),
        (Toml, "a = 1\na = 2\n", 2, 1),
        (Toml, "[a]\n\"名\" = hello\n", 2, 7),
        (Xml, "<a>\n  <b>\n</a>", 3, 1),
        (Xml, "<a>\n  <b>", 2, 3),
        (Xml, "<a/>\n<b/>", 2, 1),
        (Xml, "<a/>\n  text", 2, 3),
        (Xml, "\n<?xml version=\"1.0\"?><a/>", 2, 1),
        (Xml, "<a>\n名?b=1&c=2</a>", 2, 6),
        (Xml, "<a>\n&nbsp;</a>", 2, 1),
        (Xml, "<a>\n1 < 2</a>", 2, 3),
        (Xml, "<a>\n<b c=1/></a>", 2, 1),
        (Xml, "<a>\n<b c='1' c='2'/></a>", 2, 1),
        (Xml, "<a>\n<b c='x&y'/></a>", 2, 1),
        (Properties, "a=1\n名=C:\\users\n", 2, 5),
        (Properties, "a=1\\\n#\\u12\n", 2, 2),
    ] {
        for saved in as_saved(text) {
            let flaw = format.check(&saved).expect_err(&saved);
            assert_eq!((flaw.line, flaw.column), (line, column), "{saved:?}: {flaw}");
        }
    }
}

#[test]
fn a_flaw_in_yaml_comes_with_its_cure() {
    for (text, line, column, cure) in [
        ("a:\n  \tb: 1", 2, 3, "use spaces"),
        ("port:\t8080", 1, 6, "use spaces"),
        ("a: 1\n\t\nb: 2", 2, 1, "use spaces"),
        ("a:\n  -\tb", 2, 4, "use spaces"),
        ("password: !Secret1", 1, 11, "in quotes"),
        ("a: [!b, c]", 1, 5, "in quotes"),
        ("u: [http://h/p?a=1]", 1, 15, "in quotes"),
        ("a: {cipher}b", 1, 12, "in quotes"),
        ("include: *", 1, 10, "in quotes"),
        ("a:\n  - 404: b", 2, 5, "in quotes"),
        ("a: 1\nb:2\nc: 3", 2, 1, "a colon and a space"),
        ("a:\n    b: 1\n  c: 2", 3, 3, "correct its indentation"),
        ("a: 1\nb: {c: 2,\n", 2, 4, "add a }"),
        ("a: 1\nb: \"c\\", 2, 4, "add a \""),
        ("a: 1\nb: \"名\\data\"", 2, 6, "single quotes"),
        ("a: | b", 1, 4, "on the next line"),
        ("on: a\nyes: b", 2, 1, "keep only one"),
        ("a: \u{1b}[0m", 1, 4, "write \\u001b"),
    ] {
        for saved in as_saved(text) {
            let flaw = Yaml.check(&saved).expect_err(&saved);
            assert_eq!((flaw.line, flaw.column), (line, column), "{saved:?}: {flaw}");
            assert!(flaw.problem.contains(cure), "{saved:?}: {flaw}");
        }
    }
}

/// Spring refuses it, but ShardingSphere reads such a config itself.
#[test]
fn a_mapping_may_have_a_custom_tag() {
    assert_eq!(Yaml.check("rules:\n- !SHARDING\n  tables: {1: a}\n"), Ok(()));
}

#[test]
fn yaml_may_have_only_so_many_anchors() {
    let list = |anchors: usize| (0..anchors).map(|n| format!("- &{n}\n")).collect::<String>();
    assert_eq!(Yaml.check(&list(100_000)), Ok(()));
    assert!(Yaml.check(&list(100_001)).unwrap_err().problem.contains("more than 100000"));
}

#[test]
fn deep_nesting_is_refused_without_using_up_the_stack() {
    let deep = |open: &str| open.repeat(200_000);
    for (format, text) in [
        (Yaml, deep("[")),
        (Yaml, deep("- ")),
        (Yaml, deep("? ")),
        (Json, deep("[")),
        (Json, deep("{\"a\":")),
        (Toml, format!("a = {}", deep("["))),
        (Toml, format!("a = {}", deep("{a="))),
        (Toml, format!("{}a = 1", deep("a."))),
        (Toml, format!("[{}a]", deep("a."))),
        (Xml, deep("<a>")),
    ] {
        assert!(format.check(&text).is_err(), "{format:?} {text:.20}");
    }
}

/// Expanded, each would be 10 to the 40th items long.
#[test]
fn aliases_and_entities_are_not_expanded() {
    let levels = |line: fn(usize) -> String| (1..=40).map(line).collect::<String>();
    let aliases = levels(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(10)));
    assert_eq!(Format::Yaml.check(&format!("a0: &a0 x\n{aliases}")), Ok(()));
    let entities = levels(|n| format!("<!ENTITY e{n} '{}'>", format!("&e{};", n - 1).repeat(10)));
    let text = format!("<!DOCTYPE a [<!ENTITY e0 'x'>{entities}]><a b='&e40;'>&e40;</a>");
    assert_eq!(Xml.check(&text), Ok(()));
}

#[test]
fn toml_is_not_built_if_it_has_too_many_items() {
    let list = |items: usize| format!("a = [{}]", "'.',".repeat(items));
    assert_eq!(Toml.check(&list(99_998)), Ok(()));
    assert!(Toml.check(&list(99_999)).unwrap_err().problem.contains("more than 100000"));
}
