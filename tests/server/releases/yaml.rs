//! The YAML check, held against the loader of Spring Boot itself.

use std::fs::{self, File};

use base64::prelude::{BASE64_STANDARD, Engine};
use rand::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::harness::Node;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/clients");
const MUTATIONS: usize = 3000;
/// What a mutation puts in, with a slash between the pieces.
const PIECES: &str = "/ /  /\t/\n/\r\n/\n  /:/: /-/- /?/#/,/[/]/{/}/\"/'/\\/&/*/!/|/>/%/@/a/1/./名\
                      /---\n/<<: /&x /*x";

#[derive(Deserialize)]
struct Case {
    yaml: String,
    valid: bool,
}

fn mutate(cases: &[Case], random: &mut StdRng) -> String {
    let pieces = Vec::from_iter(PIECES.split('/'));
    let mut text = cases.choose(random).unwrap().yaml.clone();
    if random.random_bool(0.2) {
        text = format!("list:\n- {}", text.replace('\n', "\n  "));
    }
    for _ in 0..random.random_range(1..=3) {
        let start = text.floor_char_boundary(random.random_range(0..=text.len()));
        let end = text.floor_char_boundary(start + random.random_range(0..=2));
        text.replace_range(start..end, pieces.choose(random).unwrap());
    }
    text
}

/// For each text, `ok`, or `refused` and the reason.
async fn ask_spring(texts: &[String]) -> Vec<String> {
    let built = Command::new(SCRIPT).args(["build", "spring-yaml"]).status().await;
    assert!(built.unwrap().success());
    let scratch = tempfile::tempdir().unwrap();
    let input = scratch.path().join("input");
    let lines = texts.iter().map(|text| BASE64_STANDARD.encode(text) + "\n");
    fs::write(&input, String::from_iter(lines)).unwrap();
    let mut driver = Command::new(SCRIPT);
    driver.args(["run", "spring-yaml", "", ""]).arg(scratch.path());
    let output = driver.stdin(File::open(input).unwrap()).output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let verdicts = Vec::from_iter(String::from_utf8_lossy(&output.stdout).lines().map(Into::into));
    assert_eq!(verdicts.len(), texts.len());
    verdicts
}

/// Null if there is none.
async fn flaw(node: &Node, text: &str) -> Value {
    let answer = node.post("check", json!({ "dataId": "a.yml", "content": text })).await;
    answer.json()["syntaxErrors"][0].clone()
}

#[tokio::test]
async fn yaml_is_judged_as_spring_judges_it() {
    let cases: Vec<Case> = serde_json::from_str(include_str!("yaml-cases.json")).unwrap();
    let mut random = StdRng::seed_from_u64(1);
    let mut texts = Vec::from_iter(cases.iter().map(|case| case.yaml.clone()));
    texts.extend((0..MUTATIONS).map(|_| mutate(&cases, &mut random)));
    let verdicts = ask_spring(&texts).await;
    let node = Node::alone(&[]).await;

    for (Case { yaml, valid }, verdict) in cases.iter().zip(&verdicts) {
        assert_eq!(verdict == "ok", *valid, "Spring on {yaml:?}: {verdict}");
        let flaw = flaw(&node, yaml).await;
        assert_eq!(flaw.is_null(), *valid, "quorate on {yaml:?}: {flaw}; Spring: {verdict}");
    }

    let mut disagreements = Vec::new();
    for (text, verdict) in texts.iter().zip(&verdicts).skip(cases.len()) {
        let flaw = flaw(&node, text).await;
        if flaw.is_null() != (verdict == "ok") {
            disagreements.push(format!("{text:?}\n  quorate: {flaw}\n  Spring: {verdict}"));
        }
    }
    // docs/releases.md lists the known differences. About one mutation in 4000 meets one.
    assert!(disagreements.len() <= MUTATIONS / 500, "{}", disagreements.join("\n"));
}
