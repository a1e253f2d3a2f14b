//! The syntax checks, and what else reads a content: flattening and masking.

use serde::Deserialize;

use super::samples::labelled;
use super::target::{Check, Target, by_label};
use crate::config::Format;
use crate::config::for_fuzzing::{flatten, masked, masked_value};

pub const SYNTAX: Target = Target { check, samples, flawed_samples };

const READERS: &[(&str, Check)] = &[
    ("Y", |bytes| content(Format::Yaml, bytes)),
    ("J", |bytes| content(Format::Json, bytes)),
    ("T", |bytes| content(Format::Toml, bytes)),
    ("X", |bytes| content(Format::Xml, bytes)),
    ("P", |bytes| content(Format::Properties, bytes)),
    ("M", mask),
];

fn check(bytes: &[u8]) -> bool {
    by_label(bytes, READERS)
}

fn content(format: Format, bytes: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(bytes) else { return false };
    let verdict = format.check(text);
    if let Err(flaw) = &verdict {
        let last_column = line_lengths(text).get(flaw.line - 1).map_or(0, |length| length + 1);
        assert!((1..=last_column).contains(&flaw.column), "outside the text: {flaw}");
        let is_plain_json = || serde_json::from_str::<serde_json::Value>(text).is_ok();
        assert!(format != Format::Json || !is_plain_json(), "{flaw}");
    }
    if !text.contains('\r') {
        let as_on_windows = format.check(&text.replace('\n', "\r\n"));
        assert_eq!(as_on_windows.is_ok(), verdict.is_ok(), "{as_on_windows:?}, {verdict:?}");
    }
    let entries = flatten(format, text).unwrap_or_default();
    for (key, value) in entries.iter().take(8) {
        masked_value(key, value, |sibling| entries.get(sibling));
    }
    verdict.is_ok()
}

fn mask(bytes: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(bytes) else { return false };
    assert_eq!(line_lengths(&masked(text)).len(), line_lengths(text).len());
    true
}

fn line_lengths(text: &str) -> Vec<usize> {
    text.replace("\r\n", "\n").split(['\r', '\n']).map(|line| line.chars().count()).collect()
}

fn samples() -> Vec<Vec<u8>> {
    let texts = [
        "Ya: 1\n---\n# profile\na: ${A:2}\n...\n---\n",
        "Yx: &x {p: {q: 1}, r: 2}\ny: {p: 3, <<: *x}",
        "Yrules:\n- !SHARDING\n  tables: {1: a}\n",
        "J{\n\t\"a\": \"${A}\", // why\n  /* b **/ \"b\": [1e99, -0.5, null, \"\\ud83d\\ude00\"]\n}\n",
        "T# top\n\ntitle = \"${A}\"  \n[a.b]\n\tlist = [\n 1,\n]\n[[c]]\ntext = \"\"\"\nx\"\"\"",
        "X<?xml version=\"1.0\"?>\n<!-- c -->\n<p:a b='&amp; &#x41;'>\n\t<名/>&lt;<![CDATA[<&]]>\n</p:a >",
        "X\n<!DOCTYPE a PUBLIC \"-//x//y\" \"a.dtd\" [<!ENTITY e \"<b/>\">]>\n<a c=\"&e;\">&e;</a>",
        "P# C:\\users\n\n  a = ${A:1}  \nb:\\u4e2d\\uD83D\\uDE00\nc C:\\\\users\nd=1,\\\n  2\nlone\n! \\u\ne=\\",
    ];
    let secrets: Vec<[String; 2]> =
        serde_json::from_str(include_str!("../config/mask_cases.json")).unwrap();
    let secrets = secrets.iter().map(|[text, _]| labelled("M", text));
    texts.into_iter().map(Vec::from).chain(secrets).chain(yaml_cases(true)).collect()
}

fn flawed_samples() -> Vec<Vec<u8>> {
    yaml_cases(false)
}

fn yaml_cases(valid: bool) -> Vec<Vec<u8>> {
    #[derive(Deserialize)]
    struct Case {
        yaml: String,
        valid: bool,
    }
    let cases: Vec<Case> =
        serde_json::from_str(include_str!("../../tests/server/releases/yaml-cases.json")).unwrap();
    cases.iter().filter(|case| case.valid == valid).map(|case| labelled("Y", &case.yaml)).collect()
}
