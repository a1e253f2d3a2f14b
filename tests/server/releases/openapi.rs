use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::harness::{Node, column, quorate};

fn references(value: &Value) -> Vec<&str> {
    match value {
        Value::Object(fields) => {
            fields.values().flat_map(references).chain(value["$ref"].as_str()).collect()
        }
        Value::Array(items) => items.iter().flat_map(references).collect(),
        _ => Vec::new(),
    }
}

#[tokio::test]
async fn the_document_has_every_route_and_all_that_it_refers_to() {
    let document = Node::alone(&[]).await.look("openapi.json").await.json();
    let mut described = BTreeSet::new();
    for (path, operations) in document["paths"].as_object().unwrap() {
        described.extend(
            operations
                .as_object()
                .unwrap()
                .keys()
                .map(|it| format!("{} {path}", it.to_uppercase())),
        );
    }
    let routes = quorate(&["routes"]).await.ok();
    let ours = routes.lines().filter(|line| line.contains(" /quorate/"));
    assert_eq!(
        described,
        ours.map(|line| line.split_whitespace().take(2).collect::<Vec<_>>().join(" ")).collect()
    );

    for reference in references(&document) {
        assert!(document.pointer(&reference[1..]).is_some(), "{reference}");
    }
    let rollback = &document["paths"]["/quorate/v1/releases/{revision}/rollback"]["post"];
    assert_eq!(column(&rollback["parameters"], "name"), ["revision", "Idempotency-Key"]);
    assert_eq!(document["components"]["schemas"]["NewChange"]["required"], json!(["dataId"]));
}
