//! The model's actions as HTTP requests, and a config's history as the model sees it.

use reqwest::RequestBuilder;

use crate::harness::wire::Payload;
use crate::harness::{Client, md5};
use crate::workload::model::{Value, Write};

/// The one address of every beta.
pub const TESTER: &str = "198.51.100.7";

pub fn name(key: usize) -> String {
    format!("key{key}")
}

pub fn sent_by(is_tester: bool, request: RequestBuilder) -> RequestBuilder {
    if is_tester { request.header("X-Forwarded-For", TESTER) } else { request }
}

/// With the token of `client`, if it has one.
pub fn with_login(client: &Client, mut payload: Payload) -> Payload {
    if let Some(token) = &client.token {
        payload.metadata.headers.insert("accessToken".into(), token.clone());
    }
    payload
}

pub fn writing(node: &Client, key: usize, number: u64, kind: Write) -> RequestBuilder {
    let (name, number) = (name(key), number.to_string());
    match kind {
        Write::Publish => node.publishing(&name, &number),
        Write::Swap { from } => {
            node.publishing(&name, &number).header("casMd5", md5(&from.to_string()))
        }
        Write::Delete => node.deleting(&name),
        Write::StartBeta => node.publishing(&name, &number).header("betaIps", TESTER),
        Write::StopBeta => node.deleting(&name).query(&[("beta", "true")]),
    }
    .query(&[("src_user", number)])
}

pub fn recalling(node: &Client, key: usize) -> RequestBuilder {
    node.asking("GET /v1/cs/history?search=accurate&group=G&pageSize=8", &[("dataId", &name(key))])
}

/// The author of the newest row. Fails unless each row follows on from the one before it.
pub fn last_author(page: &serde_json::Value) -> Result<Value, String> {
    let rows = page["pageItems"].as_array().unwrap();
    let author = |row: &serde_json::Value| row["srcUser"].as_str().unwrap().to_owned();
    for (position, row) in rows.iter().enumerate() {
        let mut earlier = rows[position + 1..].iter();
        let Some(earlier) = earlier.find(|it| it["grayName"] == row["grayName"]) else { continue };
        let left_behind = (earlier["opType"] != "D").then(|| md5(&author(earlier)));
        if left_behind.as_deref() != row["md5"].as_str().filter(|_| row["opType"] != "I") {
            return Err(format!("the history has a gap between {earlier} and {row}"));
        }
    }
    Ok(rows.first().map(|row| author(row).parse().unwrap()))
}
