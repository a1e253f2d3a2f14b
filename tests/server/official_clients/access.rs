//! The clients with logins on, and over TLS.

use std::time::Duration;

use futures::future::join_all;
use futures::{StreamExt, stream};
use serde_json::json;

use super::{Driver, build};
use crate::harness::{AUTH, Answer, Authority, Cluster, Node, password_of, until};

/// Java renews its token on a tick of 5 s, and after a 403 not within a minute of the last time.
const TOKEN_TTL: Duration = Duration::from_secs(63);

/// All in one test, so that there is only one wait.
#[tokio::test]
async fn every_client_logs_in_is_held_to_its_grants_and_outlives_its_token() {
    let names = [
        "java", "java-2.0", "java-2", "java-3", "python", "python-3", "go", "go-2", "node", "rust",
    ];
    names.iter().for_each(|name| build(name));
    let ttl = format!("--token-ttl={}s", TOKEN_TTL.as_secs());
    let cluster = Cluster::start(&[AUTH[0], AUTH[1], &ttl]).await;
    let admin = async || cluster[0].as_admin().await;
    admin().await.create_user("app", &[("dev:G:config/app*", "rw")]).await;
    let publish = async |key: &str, content| {
        admin().await.publish_with(key, content, &[("tenant", "dev")]).await;
    };
    publish("db.yml", "secret").await;

    let start = async |name: &&str| {
        let (key, mut client) = (
            format!("app-{name}"),
            Driver::start(name, &cluster, "dev", &["app", &password_of("app")]),
        );
        client.publish_in_the_end(&key, "its own").await;
        assert_eq!(client.call("get", &key, None).await, "its own", "{name}");
        let forbidden = json!({"op": "publish", "dataId": "db.yml", "group": "G", "content": "x"});
        assert_ne!(client.send(&forbidden).await["ok"], true, "{name}");
        assert_ne!(
            client.send(&json!({"op": "get", "dataId": "db.yml", "group": "G"})).await["ok"],
            "secret"
        );
        client.call("listen", &key, None).await;
        (key, client)
    };
    let clients: Vec<_> = stream::iter(&names).then(start).collect().await;

    let untouched =
        admin().await.ask("GET /v1/cs/configs?dataId=db.yml&group=G&tenant=dev", &[]).await;
    assert_eq!(untouched.ok(), "secret");

    let younger_than_theirs = admin().await;
    tokio::time::sleep(TOKEN_TTL).await;
    Answer::to(younger_than_theirs.reading("a")).await.assert_refused(403, "token expired!");

    let go_on = async |(key, mut client): (String, Driver)| {
        // By a command first, which is when some of them renew their token.
        client.publish_in_the_end(&format!("{key}-later"), "x").await;
        publish(&key, "later").await;
        while client.next_change().await != "later" {}
        client.finish().await;
    };
    join_all(clients.into_iter().map(go_on)).await;
}

#[tokio::test]
async fn the_maintainer_client_logs_in() {
    let cluster = Cluster::start(&AUTH).await;
    let mut admin =
        Driver::start("maintainer", &cluster, "", &["nacos", crate::harness::ADMIN_PASSWORD]);
    assert_eq!(admin.invoke("createNamespace", json!(["dev", "dev", ""])).await, true);
    assert_eq!(admin.invoke("publishConfig", json!(["a", "G", "dev", "1"])).await, true);
    assert_eq!(admin.invoke("getConfig", json!(["a", "G", "dev"])).await["createUser"], "nacos");
    admin.finish().await;
}

/// The settings are those that `docs/security.md` gives.
async fn java_over_tls(name: &str, is_mutual: bool) {
    build(name);
    let authority = Authority::new("ours");
    let (ca, [certificate, key]) = (authority.path("ca.pem"), authority.issue("client"));
    let mut node = Node::new(if is_mutual { &[] } else { &AUTH });
    node.flags.extend(authority.flags());
    let mut options = format!(
        "-Dtls.enable=true -Dtls.client.authServer=true -Dtls.client.trustCertPath={ca} \
         -Dnacos.remote.client.rpc.tls.enable=true \
         -Dnacos.remote.client.rpc.tls.trustCollectionChainPath=file:{ca}"
    );
    if is_mutual {
        node.flags.push(format!("--tls-client-ca={ca}"));
        options += &format!(
            " -Dnacos.remote.client.rpc.tls.mutualAuth=true \
             -Dnacos.remote.client.rpc.tls.certChainFile=file:{certificate} \
             -Dnacos.remote.client.rpc.tls.certPrivateKey=file:{key}"
        );
    }
    node.start();
    let pem = [certificate, key].map(|path| std::fs::read(path).unwrap()).concat();
    let secure =
        node.over_tls(authority.trusted().identity(reqwest::Identity::from_pem(&pem).unwrap()));
    secure.wait_until_ready().await;
    let (admin, cluster) = (secure.as_admin().await, Cluster(vec![node]));

    let credentials: &[_] =
        if is_mutual { &[] } else { &["nacos", crate::harness::ADMIN_PASSWORD] };
    let mut client =
        Driver::start_with(&[("JAVA_TOOL_OPTIONS", &options)], name, &cluster, "", credentials);
    client.publish_in_the_end("a", "1").await;
    assert_eq!(admin.get("a").await.unwrap(), "1");
    client.call("listen", "b", None).await;
    until("it listens", || async { admin.listeners().await + admin.grpc_counts().await[1] > 0 })
        .await;
    admin.publish("b", "2").await;
    assert_eq!(client.next_change().await, "2");
    client.finish().await;
}

#[tokio::test]
async fn java_logs_in_and_works_over_tls() {
    for name in ["java", "java-2", "java-3"] {
        java_over_tls(name, false).await;
    }
}

#[tokio::test]
async fn java_presents_a_certificate_over_grpc() {
    java_over_tls("java-3", true).await;
}
