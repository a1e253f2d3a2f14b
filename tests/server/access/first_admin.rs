//! Where the first password comes from, and what to do when it is lost.

use crate::harness::{ADMIN_PASSWORD, AUTH, Cluster, Node, SECRET, quorate, until, until_some};

#[tokio::test]
async fn without_a_given_password_one_is_made_up_and_shown_once() {
    let mut cluster = Cluster::start(&["--auth"]).await;
    let shown = |cluster: &Cluster| cluster.iter().map(Node::output).collect::<String>();
    let line = until_some("it is shown", || async {
        Some(shown(&cluster)).filter(|it| it.ends_with('\n'))
    })
    .await;
    let password = line.trim().rsplit(' ').next().unwrap();
    assert_eq!(password.len(), 24);
    cluster[0].log_in("nacos", "nacos").await.assert_refused(403, "user not found!");

    cluster.iter_mut().for_each(Node::kill);
    cluster[0].set("QUORATE_ADMIN_PASSWORD", "too late");
    cluster.start_all().await;
    for node in cluster.iter() {
        assert_eq!(node.log_in("nacos", password).await.json()["globalAdmin"], true);
        assert!(!node.log().contains(password));
    }
    assert_eq!(shown(&cluster).lines().count(), 1);
}

#[tokio::test]
async fn a_given_password_is_not_shown_and_loses_its_line_end() {
    let mut node = Node::new(&["--auth", "--bind=0.0.0.0"]);
    node.set("QUORATE_ADMIN_PASSWORD", " from a file \r\n");
    node.start();
    node.wait_until_ready().await;
    node.log_in("nacos", " from a file ").await.ok();
    assert_eq!(node.output(), "");
}

#[tokio::test]
async fn the_cluster_secret_resets_it_and_applications_do_not_notice() {
    let cluster = Cluster::start(&AUTH).await;
    let admin = cluster[0].as_admin().await;
    let app = admin.create_user("app", &[("*", "rw")]).await;
    let wrong = ["reset-admin", "--cluster-secret=another secret for the tests"];
    cluster[1].command(&wrong).await.failed("a different QUORATE_CLUSTER_SECRET");
    cluster[2].log_in("nacos", ADMIN_PASSWORD).await.ok();

    let password = cluster[1].command(&["reset-admin", "--cluster-secret", SECRET]).await.ok();
    assert_eq!(admin.fetch("/quorate/v1/audit").await.status, 403);
    let admin = cluster[2].as_user("nacos", password.trim()).await;
    assert_eq!(admin.fetch("/quorate/v1/audit").await.json()["entries"][0]["action"], "user.reset");
    app.publish("a", "1").await;
}

#[tokio::test]
async fn a_data_directory_resets_it_whether_or_not_its_node_runs() {
    let mut node = Node::alone(&AUTH).await;
    let data_dir = format!("--data-dir={}", node.data_dir().display());
    let is_settled = async |node: &Node| {
        until("the node has seen it", || async { !node.data_dir().join("reset-admin").exists() })
            .await;
    };
    std::fs::write(node.data_dir().join("reset-admin"), "").unwrap();
    node.wait_for_log("only `quorate reset-admin` can write it").await;
    node.log_in("nacos", ADMIN_PASSWORD).await.ok();

    let password = quorate(&["reset-admin", &data_dir]).await.ok();
    is_settled(&node).await;
    node.log_in("nacos", password.trim()).await.ok();

    node.stop().await;
    let outcome = quorate(&["reset-admin", &data_dir]).await;
    assert!(outcome.errors.contains("takes effect once that node runs"));
    node.start();
    is_settled(&node).await;
    node.log_in("nacos", outcome.ok().trim()).await.ok();
    node.log_in("nacos", password.trim()).await.assert_refused(403, "user not found!");

    quorate(&["reset-admin", "--data-dir", node.dir.path().to_str().unwrap()])
        .await
        .failed("not a data directory");
}

#[tokio::test]
async fn accounts_come_with_a_snapshot_and_with_a_backup() {
    let mut cluster = Cluster::start(&[AUTH[0], AUTH[1], "--raft-log-size=16KiB"]).await;
    let [leader, away, _] = cluster.roles().await;
    cluster[away].kill();
    let app = cluster[leader].as_admin().await.create_user("app", &[("*", "rw")]).await;
    let had = cluster[leader].status().await["applied_index"].as_u64();
    until("the log is compacted", || async {
        app.publish("a", &"x".repeat(4000)).await;
        cluster[leader].status().await["first_log_index"].as_u64() > had
    })
    .await;
    cluster.start_all().await;
    assert!(app.at(&cluster[away]).get("a").await.is_some());
    let password = format!("--password={ADMIN_PASSWORD}");
    cluster[away].command(&["verify", &password]).await.ok();

    let mut restored = Node::new(&["--auth"]);
    let [file, data_dir] = [restored.dir.path().join("backup"), restored.data_dir()]
        .map(|it| it.display().to_string());
    cluster[away].command(&["backup", &file]).await.failed("set QUORATE_PASSWORD or QUORATE_TOKEN");
    cluster[away]
        .command(&["backup", &file, "--token", app.token.as_ref().unwrap()])
        .await
        .failed("for admins");
    cluster[away].command(&["backup", &file, &password]).await.ok();
    quorate(&["restore", &file, "--data-dir", &data_dir]).await.ok();
    restored.start();
    restored.wait_until_ready().await;
    assert!(app.at(&restored).get("a").await.is_some());
    assert_eq!(restored.output(), "");
}
