//! Zips as people's computers make them, and zips past the limits.

use serde_json::{Value, json};
use zip::System;

use crate::harness::{Client, Cluster, Node, assert_has, column, until, unzip, zip, zip_made_on};

/// What an import reports, and the configs that it leaves in a namespace of its own.
async fn import(node: &Client, zip: Vec<u8>) -> (Value, Value) {
    let namespace = crate::harness::md5(&format!("{zip:?}"));
    node.create_namespace(&namespace).await;
    let report = node.import(&format!("namespace={namespace}"), zip).await.json();
    let page = node.ask("GET /v1/cs/configs?search=accurate", &[("tenant", &namespace)]).await;
    let config =
        |it: &Value| json!([it["group"], it["dataId"], it["content"], it["type"], it["appName"]]);
    (report, page.json()["pageItems"].as_array().unwrap().iter().map(config).collect())
}

/// Puts bytes in a name without setting the flag that says that names are UTF-8.
fn respell(mut zip: Vec<u8>, placeholder: &str, bytes: &[u8]) -> Vec<u8> {
    while let Some(start) = zip.windows(bytes.len()).position(|it| it == placeholder.as_bytes()) {
        zip[start..][..bytes.len()].copy_from_slice(bytes);
    }
    zip
}

#[tokio::test]
async fn from_macos_and_windows_the_real_files_are_imported_and_the_rest_is_listed() {
    let node = Node::alone(&[]).await;
    let mac = zip(&[
        ("export/", &b""[..]),
        ("export/.DS_Store", b"\0\xff"),
        ("export/.meta.yml", "G.配置~YML.app=shop\n".as_bytes()),
        ("export/G/", b""),
        ("export/G/XXXXXX.YML", b"a: 1\n"),
        ("export/README", b"about"),
        ("__MACOSX/export/G/._a.yml", b"\0\x05\x16\x07"),
    ]);
    let (report, configs) = import(&node, respell(mac, "XXXXXX", "配置".as_bytes())).await;
    assert_eq!(configs, json!([["G", "配置.YML", "a: 1\n", "yaml", "shop"]]));
    let skipped = &report["data"]["unrecognizedData"];
    assert_eq!(
        column(skipped, "itemName"),
        ["export/.DS_Store", "__MACOSX/export/G/._a.yml", "export/README"]
    );
    assert_eq!(
        column(skipped, "reason")[1..],
        ["the system or the archiver has left it there", "its path is not group/dataId"]
    );

    let windows = zip_made_on(
        System::Dos,
        &[
            ("G\\XXXXXX.json", "{}\r\n"),
            ("G\\Thumbs.db", "x"),
            ("G\\", ""),
            ("..\\up", "x"),
            ("G\\YYYY", "1"),
            ("META-INF/MANIFEST.MF", "x"),
        ],
    );
    // These bytes are also valid UTF-8, for two Cyrillic letters.
    let windows = respell(windows, "YYYY", b"\xd0\xa1\xd2\xbb");
    // In GBK, the last of these three characters ends in the byte of a backslash.
    let (report, configs) =
        import(&node, respell(windows, "XXXXXX", b"\xc5\xe4\xd6\xc3\xd5\x5c")).await;
    assert_eq!(
        configs,
        json!([["G", "小一", "1", "text", ""], ["G", "配置誠.json", "{}\r\n", "json", ""]])
    );
    assert_has(&report["data"], &json!({"succCount": 2, "unrecognizedCount": 3}));

    let decomposed = respell(zip(&[("G/cafXXX", "1")]), "XXX", "e\u{301}".as_bytes());
    assert_eq!(import(&node, decomposed).await.1[0][1], "caf\u{e9}");

    let (_, configs) = import(&node, zip(&[("./folder/G/a", "1"), ("./folder/H/b", "2")])).await;
    assert_eq!(configs, json!([["G", "a", "1", "text", ""], ["H", "b", "2", "text", ""]]));
}

#[tokio::test]
async fn metadata_means_the_same_however_it_was_saved() {
    let node = Node::alone(&[]).await;
    let v2 = "metadata:\n- appName: shop\n  dataId: 1.10\n  desc: null\n  group: G\n  type: yaml\n";
    for (name, clean) in
        [(".metadata.yml", v2), (".meta.yml", "G.1~10.app=shop\nG.1~10.type=yaml\n")]
    {
        for saved in [
            clean.to_owned(),
            format!("\u{feff}{}", clean.replace('\n', "\r\n")),
            format!("\n{}", clean.replace('\n', "  \n\n")),
            format!(
                "# by hand\r{}",
                clean
                    .replace('\n', "\r")
                    .to_lowercase()
                    .replace('g', "G")
                    .replace("Group", "group")
            ),
            clean.trim_end().replace("yaml", "YAML").replace('=', " = "),
        ] {
            let (report, configs) = import(&node, zip(&[("G/1.10", "x"), (name, &saved)])).await;
            assert_eq!(configs, json!([["G", "1.10", "x", "yaml", "shop"]]), "{saved:?}: {report}");
        }
    }

    let (report, configs) = import(&node, zip(&[("G/unlisted", "x"), (".metadata.yml", v2)])).await;
    assert_eq!((&report["code"], configs), (&json!(100_005), json!([])));
    assert_eq!(column(&report["data"]["unrecognizedData"], "itemName"), ["G/unlisted", "G/1.10"]);
    let (report, _) = import(&node, zip(&[("G/a", "x"), (".meta.yml", "G.b.app=shop")])).await;
    assert_eq!(column(&report["data"]["unrecognizedData"], "itemName"), ["G.b"]);
}

#[tokio::test]
async fn what_cannot_be_read_is_named_and_changes_nothing() {
    let node = Node::alone(&[]).await;
    let whole = zip(&[("G/a", "1"), ("G/b", "a content that is long enough to be damaged")]);
    let mut damaged = whole.clone();
    damaged[whole.windows(3).position(|it| it == b"G/b").unwrap() + 10] ^= 1;
    let endless: String = (0..250_002).map(|number| format!("G.{number}.app=a\n")).collect();
    let with = |name, text: &[u8]| zip(&[("a.b/c.d", &b"1"[..]), ("a/b.c.d", b"2"), (name, text)]);
    for (file, code, cause) in [
        (b"not a zip".to_vec(), 100_004, "not a readable zip"),
        (whole[..whole.len() - 30].to_vec(), 100_004, "not a readable zip"),
        (damaged, 100_004, "G/b"),
        (respell(whole, "G/b", b"G/a"), 100_004, "same name"),
        (zip(&[("folder/README", "1"), ("folder/G/a", "2")]), 100_004, "a folder of groups"),
        (with(".meta.yml", endless.as_bytes()), 100_002, "more than 250000"),
        (with(".meta.yml", b"\r\nno sign of equality"), 100_002, "line 2"),
        (with(".meta.yml", b"a.b.c~d.app=whose"), 100_002, "two configs"),
        (with(".metadata.yml", b"metadata:\n- group: G"), 100_002, "dataId"),
        (with(".metadata.yml", b"\xff\xfem\0"), 100_002, "not UTF-8"),
        (
            with(".metadata.yml", format!("x: {}", "[".repeat(100_000)).as_bytes()),
            100_002,
            ".metadata.yml",
        ),
    ] {
        let (report, configs) = import(&node, file).await;
        assert_eq!((&report["code"], configs), (&json!(code), json!([])), "{report}");
        assert!(report["message"].as_str().unwrap().contains(cause), "{report}");
    }
    assert_eq!(node.ask("POST /v1/cs/configs?import=true", &[]).await.json()["code"], 100_005);
}

#[tokio::test]
async fn the_largest_atomic_import_passes_through_a_follower_and_one_over_the_limits_is_refused() {
    let cluster = Cluster::start(&[]).await;
    let [_, follower, other] = cluster.roles().await;
    let node = &cluster[follower];
    let many = |count, content: &str| {
        zip(&(0..count).map(|n| (format!("G/{n}"), content)).collect::<Vec<_>>())
    };
    // The size stands 24 bytes into the entry of the zip's directory.
    let claiming = |size: u32, mut zip: Vec<u8>| {
        let at = zip.windows(4).position(|it| it == b"PK\x01\x02").unwrap() + 24;
        zip[at..at + 4].copy_from_slice(&size.to_le_bytes());
        zip
    };
    let stored = |count| {
        let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        let options = zip::write::SimpleFileOptions::default()
            .compression_method(zip::CompressionMethod::Stored);
        (0..count).for_each(|number| zip.start_file(format!("G/{number}"), options).unwrap());
        zip.finish().unwrap().into_inner()
    };
    let understated = node.import("", claiming(3, many(1, "a content"))).await;
    assert_eq!(understated.json()["code"], 100_004);
    for (file, cause) in [
        (stored(250_001), "more than 250000 entries"),
        (claiming(1 << 31, many(1, "a content")), "unpacks to more than 1073741824 bytes"),
        (many(1, &"x".repeat(11 << 20)), "over 10485760 bytes"),
    ] {
        node.import("", file).await.assert_refused(413, cause);
    }
    assert_eq!(node.status().await["configs"], 0);

    // On a slow machine, a debug build takes longer to apply it than a node waits for its barrier.
    let answer = node.import("", many(10_000, &"x".repeat(1677))).await;
    if answer.header("Quorate-Outcome") != Some("unknown") {
        assert_eq!(answer.json()["data"]["succCount"], 10_000);
    }
    until("it is applied", || async { cluster[other].status().await["configs"] == 10_000 }).await;
    cluster[other].wait_until_ready().await;
    assert_eq!(
        unzip(&cluster[other].download("GET /v1/cs/configs?export=true").await).len(),
        10_000
    );
}
