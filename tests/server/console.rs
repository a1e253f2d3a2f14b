//! How the console's files are served. `console/tests` has what a browser does with them.

use reqwest::Method;

use crate::harness::{AUTH, Answer, Node};

#[tokio::test]
async fn a_link_on_any_site_opens_the_page_but_reaches_no_data() {
    let node = Node::alone(&AUTH).await;
    let follow =
        |path| Answer::to(node.request(Method::GET, path).header("Sec-Fetch-Site", "cross-site"));
    let mut policies = Vec::new();
    for path in ["/", "/nacos", "/nacos/", "/nacos/index.html"] {
        let page = follow(path).await;
        let policy = page.header("Content-Security-Policy").unwrap().to_owned();
        let nonce = &policy.split_once("'nonce-").unwrap().1[..32];
        assert!(page.ok().contains(&format!("nonce=\"{nonce}\"")), "{path}");
        assert!(!policies.contains(&policy));
        policies.push(policy);
    }
    follow("/quorate/v1/status").await.assert_refused(403, "another origin");
    follow("/nacos/assets/..%2Findex.html").await.assert_refused(404, "no such file");
}

#[tokio::test]
async fn it_is_under_any_context_path_and_compressed_only_on_request() {
    for context in ["", "/a/b", "/metrics"] {
        let mut node = Node::new(&[&format!("--context-path={context}")]);
        node.start();
        let root = || node.request(Method::GET, "/").send();
        crate::harness::until("it answers", || async { root().await.is_ok() }).await;
        let page = root().await.unwrap().text().await.unwrap();
        let script = page.split_once("src=\".").unwrap().1.split('"').next().unwrap();
        for (accepted, is_packed) in [("br, gzip", true), ("identity", false)] {
            let request = node.request(Method::GET, &format!("{context}{script}"));
            let answer = request.header("Accept-Encoding", accepted).send().await.unwrap();
            assert_eq!(answer.headers().contains_key("Content-Encoding"), is_packed);
            let bytes = answer.error_for_status().unwrap().bytes().await.unwrap();
            assert_eq!(bytes.starts_with(b"\x1f\x8b"), is_packed);
        }
    }
}
