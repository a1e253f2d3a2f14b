//! Publishing, reading and deleting, as Nacos's clients expect them.

use reqwest::Method;
use reqwest::multipart::Form;
use serde_json::json;

use crate::harness::{Answer, CONFIGS, Cluster, Node, md5};

#[tokio::test]
async fn a_config_is_published_read_and_deleted() {
    let node = Node::alone(&[]).await;
    let missing = Answer::to(node.reading("app.yml")).await;
    assert_eq!((missing.status, missing.body.as_str()), (404, "config data not exist\n"));

    let publish = node.publishing("app.yml", "port: 80").query(&[("type", "yaml")]);
    assert_eq!(Answer::to(publish).await.ok(), "true");
    let read = Answer::to(node.reading("app.yml").header("Accept-Encoding", "gzip")).await;
    assert_eq!(read.body, "port: 80");
    for (header, value) in [
        ("Content-MD5", Some(md5("port: 80").as_str())),
        ("Config-Type", Some("yaml")),
        ("Content-Length", Some("8")),
        ("Content-Type", Some("text/plain;charset=UTF-8")),
        ("Cache-Control", Some("no-cache,no-store")),
        ("Content-Encoding", None),
        ("Encrypted-Data-Key", None),
        ("Quorate-Consistency", None),
    ] {
        assert_eq!(read.header(header), value, "{header}");
    }
    httpdate::parse_http_date(read.header("Last-Modified").unwrap()).unwrap();

    node.delete("app.yml").await;
    assert_eq!(node.get("app.yml").await, None);
    node.delete("app.yml").await;
}

#[tokio::test]
async fn content_comes_back_byte_for_byte_from_every_node_and_after_a_restart() {
    let contents = [
        "a: 1\r\nb: 2\r\n",
        "\u{feff}marked=true",
        "  blanks around \t \n\n",
        "emoji 😀 and 配置",
        "a+b&c=100%25",
        "nul \0 and separators \x01\x02",
    ];
    let mut cluster = Cluster::start(&[]).await;
    for (number, content) in contents.iter().enumerate() {
        cluster[number % 3].publish(&format!("c{number}"), content).await;
    }
    for restarted in [false, true] {
        for node in cluster.iter() {
            for (number, content) in contents.iter().enumerate() {
                let read = Answer::to(node.reading(&format!("c{number}"))).await;
                assert_eq!(read.header("Content-MD5"), Some(md5(content).as_str()));
                assert_eq!(read.ok(), *content);
            }
        }
        if !restarted {
            cluster.iter_mut().for_each(Node::kill);
            cluster.start_all().await;
        }
    }
}

#[tokio::test]
async fn an_md5_that_starts_with_a_zero_has_32_digits() {
    let node = Node::alone(&[]).await;
    node.publish("a", "k=24").await;
    let read = Answer::to(node.reading("a")).await;
    assert_eq!(read.header("Content-MD5"), Some("0c37bde61a1209c00dbc21824739c184"));
}

#[tokio::test]
async fn large_contents_pass_through_a_follower_without_an_election() {
    let cluster = Cluster::start(&[]).await;
    let [leader, follower, _] = cluster.roles().await;
    let term = cluster[leader].status().await["term"].clone();

    // The second is the largest allowed, and form encoding triples it.
    for content in ["x".repeat(9 << 20), "&".repeat(10 << 20)] {
        cluster[follower].publish("large", &content).await;
        for node in cluster.iter() {
            assert!(node.get("large").await.as_ref() == Some(&content));
            assert_eq!(node.status().await["term"], term);
        }
    }
}

#[tokio::test]
async fn parameters_may_come_in_the_query_a_form_or_multipart() {
    let node = Node::alone(&[]).await;
    let post = || node.request(Method::POST, CONFIGS);
    let in_query = "q".repeat(60_000);
    let java_form = post()
        .header("Content-Type", "application/x-www-form-urlencoded; charset=utf8")
        .body("dataId=a&group=G&content=from+java&");
    let parts = Form::new().text("dataId", "a").text("group", "G").text("content", "a+b\r\n");
    for (request, content) in [
        (post().query(&[("dataId", "a"), ("group", "G"), ("content", &in_query)]), &*in_query),
        (java_form, "from java"),
        (post().multipart(parts), "a+b\r\n"),
    ] {
        assert_eq!(Answer::to(request).await.ok(), "true");
        assert_eq!(node.get("a").await.unwrap(), content);
    }
}

#[tokio::test]
async fn namespaces_and_groups_keep_configs_apart() {
    let node = Node::alone(&[]).await;
    let at = |method, tenant: &str, group: &str| {
        node.request(method, CONFIGS).query(&[
            ("dataId", "a"),
            ("tenant", tenant),
            ("group", group),
        ])
    };
    let places = [("", "G"), ("", "H"), ("dev", "G"), ("Dev", "G")];
    for (tenant, group) in places {
        let content = format!("{tenant}/{group}");
        Answer::to(at(Method::POST, tenant, group).form(&[("content", content)])).await.ok();
    }
    for (tenant, group) in places {
        assert_eq!(
            Answer::to(at(Method::GET, tenant, group)).await.ok(),
            format!("{tenant}/{group}")
        );
    }

    assert_eq!(Answer::to(at(Method::GET, "public", "G")).await.ok(), "/G");
    Answer::to(at(Method::DELETE, "public", "G")).await.ok();
    assert_eq!(node.get("a").await, None);
    assert_eq!(Answer::to(at(Method::GET, "dev", "G")).await.ok(), "dev/G");
}

#[tokio::test]
async fn metadata_is_kept_or_erased_on_update_as_in_nacos() {
    let node = Node::alone(&[]).await;
    let details = [
        ("type", "html"),
        ("appName", "shop"),
        ("config_tags", "red,green"),
        ("desc", "<b>说明</b>"),
        ("use", "u"),
        ("effect", "e"),
        ("schema", "s"),
        ("encryptedDataKey", "a2V5+/=="),
        ("src_user", "ci"),
    ];
    let publish = node.publishing("cipher-a", "1").header("X-Forwarded-For", "192.0.2.7");
    Answer::to(publish.query(&details)).await.ok();
    let read = Answer::to(node.reading("cipher-a")).await;
    assert_eq!(read.header("Encrypted-Data-Key"), Some("a2V5+/=="));
    assert_eq!(read.header("Content-Type"), Some("text/plain;charset=UTF-8"));

    let fields = async || {
        let all = node.show_all("cipher-a").await;
        let names =
            "type appName configTags desc use effect schema encryptedDataKey createUser createIp";
        (all["id"].clone(), names.split(' ').map(|name| all[name].clone()).collect())
    };
    let (id, first): (_, serde_json::Value) = fields().await;
    let given = details.map(|(_, value)| value);
    assert_eq!(first, json!([&given[..], &["192.0.2.7"]].concat()));

    Answer::to(node.publishing("cipher-a", "2").query(&[("type", "yml")])).await.ok();
    let kept = json!(["text", "shop", "red,green", null, null, null, null, "", null, "127.0.0.1"]);
    assert_eq!(fields().await, (id, kept));

    let cleared = [("appName", ""), ("config_tags", "")];
    Answer::to(node.publishing("cipher-a", "2").query(&cleared)).await.ok();
    let all = node.show_all("cipher-a").await;
    assert_eq!((&all["appName"], &all["configTags"]), (&json!(""), &json!(null)));
}

#[tokio::test]
async fn compare_and_set_takes_a_header_or_a_parameter() {
    let node = Node::alone(&[]).await;
    let by_header = |md5: &str, content| node.publishing("a", content).header("casMd5", md5);
    let by_parameter = |md5: &str, content| node.publishing("a", content).query(&[("casMd5", md5)]);

    Answer::to(by_header(&md5("a missing config is created"), "1")).await.ok();
    for stale in [by_header(&md5("0"), "x"), by_parameter(&md5("0"), "x"), by_header("junk", "x")] {
        let refused = Answer::to(stale).await;
        assert_eq!(refused.status, 500);
        assert_eq!(refused.body, "caused: Cas publish fail, server md5 may have changed.;");
    }
    Answer::to(by_header(&md5("1"), "2")).await.ok();
    Answer::to(by_parameter(&md5("2"), "3")).await.ok();
    Answer::to(by_header("", "blank means unconditional")).await.ok();
    assert_eq!(node.get("a").await.unwrap(), "blank means unconditional");
}
