//! Bad input is refused by name, and changes nothing.

use reqwest::Method;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use crate::harness::{Answer, CONFIGS, LISTENER, Node, entry, in_time};

/// A node that holds one config, and a way to check that nothing has reached its log since.
async fn witness() -> (Node, serde_json::Value) {
    let node = Node::alone(&[]).await;
    node.publish("a", "untouched").await;
    let applied = node.status().await["applied_index"].clone();
    (node, applied)
}

async fn assert_untouched((node, applied): &(Node, serde_json::Value)) {
    assert_eq!(node.get("a").await.unwrap(), "untouched");
    assert_eq!(node.status().await["applied_index"], *applied);
}

#[tokio::test]
async fn a_bad_parameter_is_named() {
    let witness = witness().await;
    let node = &witness.0;
    let long = |length| "x".repeat(length);
    for (name, value) in [
        ("dataId", String::new()),
        ("dataId", "../a".into()),
        ("dataId", "a\n".into()),
        ("dataId", long(256)),
        ("group", " ".into()),
        ("group", long(129)),
        ("tenant", "a b".into()),
        ("tenant", long(129)),
        ("content", String::new()),
        ("content", " \r\n\t".into()),
        ("desc", long(129)),
        ("use", long(33)),
        ("effect", long(33)),
        ("schema", long(32_769)),
        ("appName", long(129)),
        ("src_user", long(129)),
        ("config_tags", "1,2,3,4,5,6".into()),
        ("config_tags", long(65)),
        ("encryptedDataKey", "two\r\nlines".into()),
    ] {
        let mut form = vec![("dataId", "a"), ("group", "G"), ("content", "changed")];
        form.retain(|(usual, _)| *usual != name);
        form.push((name, &value));
        let answer = Answer::to(node.request(Method::POST, CONFIGS).form(&form)).await;
        answer.assert_refused(400, &format!("caused: invalid {name}: "));
    }

    let post = || node.request(Method::POST, CONFIGS);
    for (request, name) in [
        (node.request(Method::GET, CONFIGS).query(&[("group", "G")]), "dataId"),
        (node.request(Method::DELETE, CONFIGS).query(&[("dataId", "a")]), "group"),
        (node.reading("a").query(&[("consistency", "eventual")]), "consistency"),
        (post().body("dataId=a&group=G"), "content"),
        (post().body("dataId=a&group=G&content=GBK:%C5%E4%D6%C3"), "content: it is not UTF-8"),
        (post().body("x&".repeat(101)), "100 parameters"),
        (post().json(&serde_json::json!({"dataId": "a"})), "Content-Type"),
    ] {
        Answer::to(request).await.assert_refused(400, name);
    }
    assert_untouched(&witness).await;
}

#[tokio::test]
async fn a_malformed_poll_is_refused_whole() {
    let node = Node::alone(&[]).await;
    let too_many: String = (0..10_001).map(|key| entry(&format!("k{key}"), None)).collect();
    for (entries, cause) in [
        ("", "missing"),
        ("a\x02G\x02", "must end with"),
        ("a\x02G\x01", "entry 1 is not"),
        ("a\x02G\x02\x01a\x02G\x02\x02dev\x02more\x01", "entry 2 is not"),
        ("a/b\x02G\x02\x01", "invalid dataId"),
        (&too_many, "more than 10000 keys"),
    ] {
        let answer = Answer::to(node.polling(entries)).await;
        answer.assert_refused(400, "invalid Listening-Configs");
        answer.assert_refused(400, cause);
    }
    Answer::to(node.request(Method::POST, LISTENER)).await.assert_refused(400, "Listening-Configs");
    let answer = Answer::to(node.polling_for("soon", &entry("a", None))).await;
    answer.assert_refused(400, "Long-Pulling-Timeout");
}

#[tokio::test]
async fn oversized_input_gets_413() {
    let witness = witness().await;
    let node = &witness.0;
    let one_byte_over = node.publishing("a", &"x".repeat((10 << 20) + 1));
    Answer::to(one_byte_over).await.assert_refused(413, "content");

    let megabyte = "x".repeat(1 << 20);
    for (framing, body) in [
        // Refused on its word, with nothing sent.
        ("Content-Length: 99999999999", String::new()),
        // A client that sends everything before it reads still hears the answer.
        ("Content-Length: 41943040", megabyte.repeat(40)),
        // Refused at the limit, although it never ends.
        ("Transfer-Encoding: chunked", format!("100000\r\n{megabyte}\r\n").repeat(33)),
    ] {
        let mut socket = BufReader::new(TcpStream::connect(&node.address).await.unwrap());
        let head = format!("POST {CONFIGS}?dataId=a&group=G HTTP/1.1\r\n{framing}\r\n\r\n");
        socket.write_all((head + &body).as_bytes()).await.unwrap();
        let mut status_line = String::new();
        in_time("an answer", socket.read_line(&mut status_line)).await.unwrap();
        assert!(status_line.starts_with("HTTP/1.1 413"), "{framing}: {status_line}");
    }
    assert_untouched(&witness).await;
}

#[tokio::test]
async fn a_bad_selector_or_route_is_not_mistaken_for_something_else() {
    let witness = witness().await;
    let node = &witness.0;
    let too_many = vec!["192.0.2.1"; 1001].join(",");
    for (request, status, cause) in [
        (node.publishing("a", "for some").header("betaIps", "192.0.2.1;192.0.2.2"), 400, "betaIps"),
        (node.publishing("a", "for some").header("betaIps", " , "), 400, "betaIps"),
        (node.publishing("a", "for some").header("betaIps", too_many), 400, "more than 1000"),
        (node.publishing("a", "for some").query(&[("tag", "dark blue")]), 400, "tag"),
        (node.deleting("a").query(&[("tag", "a-tag-of-17-chars")]), 400, "tag"),
        (node.deleting("a").query(&[("delType", "ids")]), 400, "ids"),
        (node.deleting("a").query(&[("delType", "ids"), ("ids", "1,a")]), 400, "ids"),
        (node.reading("a").query(&[("search", "blur"), ("pageNo", "0")]), 400, "pageNo"),
        (node.request(Method::POST, "/wrong/v1/cs/configs"), 501, "no route"),
        (node.request(Method::PUT, CONFIGS), 501, "no route"),
    ] {
        Answer::to(request).await.assert_refused(status, cause);
    }
    assert_untouched(&witness).await;
}
