//! Settings, and the mistakes that stop a node from starting.

use std::fs;
use std::net::TcpStream;

use crate::harness::{Cluster, Node, SECRET};

/// Starts `node`, which must fail with a message that has each of `phrases`.
async fn assert_fails(mut node: Node, phrases: &[&str]) -> Node {
    node.start();
    assert!(!node.exit().await.success());
    for phrase in phrases {
        assert!(node.log().contains(phrase), "{phrase:?} is not in the message");
    }
    assert!(!node.log().contains("panicked"));
    node
}

#[tokio::test]
async fn a_port_in_use_is_named() {
    let running = Node::alone(&[]).await;
    let port = running.port.to_string();
    let node = Node::new(&["--port", &port]);
    let node = assert_fails(node, &[&running.address, "already in use", "--port"]).await;
    assert!(!node.data_dir().exists());

    for (offset, purpose) in [(-1000, "peer port"), (1000, "gRPC port")] {
        let mut node = Node::new(&[]);
        let port = node.port.strict_add_signed(offset);
        let _squatter = std::net::TcpListener::bind(("127.0.0.1", port)).unwrap();
        node.set("QUORATE_MEMBERS", &format!("{},{}", node.address, running.address));
        node.set("QUORATE_CLUSTER_SECRET", SECRET);
        assert_fails(node, &[purpose, "already in use", "--port"]).await;
    }
}

#[tokio::test]
async fn a_data_directory_that_is_locked_foreign_or_newer_is_left_alone() {
    let running = Node::alone(&[]).await;
    let node = Node::new(&["--data-dir", running.data_dir().to_str().unwrap()]);
    assert_fails(node, &["locked by another quorate", "--data-dir"]).await;
    running.publish("a", "undisturbed").await;

    for (file, content, cause) in [
        ("notes.txt", "mine", "is not a quorate data directory"),
        ("FORMAT", "quorate data directory, format 99\n", "run the version that wrote it"),
    ] {
        let node = Node::new(&[]);
        fs::create_dir(node.data_dir()).unwrap();
        fs::write(node.data_dir().join(file), content).unwrap();
        let node = assert_fails(node, &[cause, "--data-dir"]).await;
        assert_eq!(fs::read_dir(node.data_dir()).unwrap().count(), 1);
        assert_eq!(fs::read_to_string(node.data_dir().join(file)).unwrap(), content);
    }
}

#[tokio::test]
async fn a_fresh_volume_is_not_foreign() {
    let mut node = Node::new(&[]);
    fs::create_dir_all(node.data_dir().join("lost+found")).unwrap();
    node.start();
    node.wait_until_ready().await;
}

#[tokio::test]
async fn settings_that_do_not_fit_together_say_what_to_do() {
    let pair = "--members=127.0.0.1:PORT,127.0.0.1:1001";
    let secret = "--cluster-secret=0123456789abcdef";
    for (flags, phrases) in [
        (&["--bind=0.0.0.0"][..], &["--allow-anonymous"][..]),
        (&["--admin-password=secret"], &["logins are off", "QUORATE_AUTH=true"]),
        (&["--tls-cert=a.pem"], &["--tls-key"]),
        (&["--tls-cert=a.pem", "--tls-key=b.pem"], &["--tls-cert", "a.pem"]),
        (&["--tls-optional", "--tls-client-ca=a.pem"], &["keeps nobody out"]),
        (&["--allowed-origins=*"], &["https://"]),
        (&["--port=65000"], &["at most 64535"]),
        (&[pair], &["QUORATE_CLUSTER_SECRET", "16"]),
        (&[pair, "--cluster-secret=hunter2"], &["QUORATE_CLUSTER_SECRET", "at least 16"]),
        (&["--members=127.0.0.1:1001,127.0.0.1:1002", secret], &["does not include this node"]),
        (&[pair, secret, "--advertise=127.0.0.1:1002"], &["does not include", "--advertise"]),
        (&["--members=127.0.0.1:PORT,127.0.0.1:PORT", secret], &["at least two"]),
        (&["--members=127.0.0.1:PORT,localhost:PORT", secret], &["both", "lead to this node"]),
        (&["--members=127.0.0.1:PORT,127.0.0.1:80", secret], &["above 1000"]),
        (&["--members=127.0.0.1:PORT,http://localhost", secret], &["HOST:PORT"]),
    ] {
        let mut node = Node::new(&[]);
        node.flags =
            flags.iter().map(|flag| flag.replace("PORT", &node.port.to_string())).collect();
        let node = assert_fails(node, phrases).await;
        assert!(!node.log().contains("hunter2") && !node.data_dir().exists());
    }
}

/// `deploy/quorate.service` restarts a node after 1, and not after 2.
#[tokio::test]
async fn a_wrong_setting_exits_with_2_and_what_may_recover_with_1() {
    let pair = "--members=127.0.0.1:PORT,127.0.0.1:1001";
    let strangers = "--members=127.0.0.1:1001,127.0.0.1:1002";
    let secret = "--cluster-secret=0123456789abcdef";
    let running = Node::alone(&[]).await;
    let busy_port = format!("--port={}", running.port);
    let busy_data = format!("--data-dir={}", running.data_dir().display());
    for (flags, status, cause) in [
        (&[pair][..], 2, "needs a secret"),
        (&[pair, "--cluster-secret="], 2, "QUORATE_CLUSTER_SECRET"),
        (&[pair, "--cluster-secret=short"], 2, "at least 16"),
        (&["--members=127.0.0.1:PORT,http://localhost", secret], 2, "in --members: "),
        (&[pair, secret, "--advertise=127.0.0.1:1002"], 2, "correct --advertise"),
        (&[pair, secret, "--cluster-conf=absent"], 2, "only one of"),
        (&["--cluster-conf=absent", secret], 2, "No such file"),
        (&["--learner"], 2, "needs --join"),
        (&["--bind=0.0.0.0"], 2, "--allow-anonymous"),
        (&["--admin-password=secret"], 2, "logins are off"),
        (&["--oidc-client-id=quorate"], 2, "OIDC needs both"),
        (&["--ldap-base=dc=example"], 2, "LDAP needs both"),
        (&["--access-log=absent/access.log"], 2, "cannot write the --access-log"),
        (&["--tls-cert=a.pem"], 2, "TLS needs both"),
        (&["--tls-cert=a.pem", "--tls-key=b.pem"], 2, "a.pem"),
        (&["--encryption-key=absent"], 2, "64 hex digits"),
        (&["--port=65001"], 2, "at most 64535"),
        (&["--data-dir=/dev/null"], 2, "as the data directory"),
        (&["--data-dir=d", "--backup-dir=d/cache/backups"], 2, "--backup-dir must be"),
        // The working directory holds the node's log.
        (&["--data-dir=."], 2, "is not a quorate data directory"),
        (&[busy_port.as_str()], 1, "already in use"),
        (&[busy_data.as_str()], 1, "locked by another quorate"),
        (&[strangers, secret], 1, "does not include this node"),
    ] {
        let mut node = Node::new(&[]);
        node.flags =
            flags.iter().map(|flag| flag.replace("PORT", &node.port.to_string())).collect();
        node.start();
        assert_eq!(node.exit().await.code(), Some(status), "{flags:?}");
        assert!(node.log().contains(cause), "{flags:?} did not give {cause:?}");
    }
}

#[tokio::test]
async fn a_cluster_of_one_keeps_its_peer_port_shut() {
    let node = Node::alone(&[]).await;
    assert!(TcpStream::connect(("127.0.0.1", node.port - 1000)).is_err());
}

#[tokio::test]
async fn a_member_list_may_be_typed_loosely() {
    let mut cluster = Cluster::new(&[]);
    let [a, b, c] = [0, 1, 2].map(|node| cluster[node].port);
    cluster[0].set("QUORATE_MEMBERS", &format!("localhost:{a},127.0.0.1:{b},127.0.0.1:{c}"));
    cluster[1].set("QUORATE_MEMBERS", &format!(" 127.0.0.1:{c}, LocalHost:{a} ,127.0.0.1:{b},\r"));
    cluster[2].set("QUORATE_MEMBERS", &format!("127.0.0.1:{b},localhost:{a},127.0.0.1:{c}"));
    cluster[2].set("QUORATE_CLUSTER_SECRET", &format!("{SECRET}\r\n"));
    cluster.start_all().await;
    assert_eq!(cluster[0].status().await["node"], format!("localhost:{a}"));
}

fn with_file(text: &str, flags: &[&str]) -> Node {
    let node = Node::new(&[&["--config=quorate.toml"], flags].concat());
    fs::write(node.dir.path().join("quorate.toml"), text).unwrap();
    node
}

#[tokio::test]
async fn a_settings_file_fills_in_what_flags_and_variables_leave_open() {
    let text = "\u{feff}# saved on Windows\r\n\r\nport = 1\r\n  Log_Format = \"JSON\"\r\n\
                advertise = \"from-the-file:1\"\r\nallow-anonymous = false\r\n\
                members = []\r\ntrusted-proxies = [\"192.0.2.1\", \"192.0.2.8/29\"]\r\n";
    let mut node = with_file(text, &["--advertise=from-a-flag:1"]);
    node.start();
    node.wait_until_ready().await;
    assert_eq!(node.status().await["node"], "from-a-flag:1");
    assert!(node.log().starts_with('{'));

    let publish = node.publishing("a", "1").header("X-Forwarded-For", "192.0.2.7");
    crate::harness::Answer::to(publish).await.ok();
    assert_eq!(node.show_all("a").await["createIp"], "127.0.0.1");
}

#[tokio::test]
async fn a_mistake_in_the_settings_file_is_pointed_out_without_its_secret() {
    for (text, cause) in [
        ("prot = 8848", "\"prot\" is not a setting"),
        ("bind = \"nowhere\"", "--bind"),
        ("[members]\na = 1", "\"members\" must be a value or a list"),
        ("\ncluster-secret = hunter2-without-quotes", "line 2"),
    ] {
        let node = assert_fails(with_file(text, &[]), &["quorate.toml", cause]).await;
        assert!(!node.log().contains("hunter2"));
    }
    assert_fails(Node::new(&["--config=absent.toml"]), &["absent.toml", "No such file"]).await;
}
