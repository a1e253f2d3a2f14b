//! What Prometheus sees.

use std::fs::{self, File};
use std::process::Command;

use serde_json::json;

use crate::harness::{Cluster, entry, in_time, until};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[tokio::test]
async fn metrics_follow_what_happens() {
    let mut cluster = Cluster::start(&[]).await;
    let [leader, follower, other] = cluster.roles().await;
    let node = cluster.clients().remove(follower);
    let polls = r#"nacos_monitor{module="config",name="longPolling"}"#;
    let poll = node.hold(&entry("a", None)).await;
    assert_eq!(node.metric(polls).await, 1.0);
    node.publish("a", "1").await;
    in_time("the change", poll).await.unwrap();
    node.get("a").await;
    node.fetch("/made/up").await;

    let requests = "http_server_requests_seconds_count";
    for (series, value) in [
        (polls, 0.0),
        (r#"nacos_monitor{module="config",name="configCount"}"#, 1.0),
        (&format!(r#"{requests}{{method="GET",status="200",uri="/nacos/v1/cs/configs"}}"#), 1.0),
        (&format!(r#"{requests}{{method="GET",status="501",uri="UNKNOWN"}}"#), 1.0),
        (r#"quorate_reads_total{source="memory"}"#, 1.0),
        ("quorate_notify_delay_seconds_count", 1.0),
        ("quorate_voters", 3.0),
        ("quorate_is_leader", 0.0),
    ] {
        assert_eq!(node.metric(series).await, value, "{series}");
    }
    assert!(node.metric("quorate_log_sync_seconds_count").await > 0.0);

    let elections = node.metric("quorate_leader_changes_total").await;
    let lag = format!(r#"quorate_replication_lag_entries{{peer="{}"}}"#, cluster[other].address);
    cluster[other].kill();
    node.publish("a", "2").await;
    until("the lag shows", || async { cluster[leader].metric(&lag).await >= 1.0 }).await;
    node.command(&["member", "transfer-leader", &node.address]).await.ok();
    until("the election shows", || async {
        node.metric("quorate_leader_changes_total").await > elections
            && node.metric("quorate_voters_reachable").await == 2.0
    })
    .await;
}

#[tokio::test]
async fn promtool_accepts_the_metrics_and_every_alert_finds_its_own() {
    let promtool = Command::new(format!("{ROOT}/scripts/check-deploy")).arg("--promtool").output();
    let promtool = String::from_utf8(promtool.unwrap().stdout).unwrap();
    let cluster = Cluster::start(&["--backup-dir=backups"]).await;
    let leader = &cluster[cluster.roles().await[0]];
    // The series of gRPC calls begin with the first.
    leader.sdk().await;
    // Likewise those of webhooks. Nothing happens that this one would be told of.
    let webhook = json!({ "name": "idle", "url": format!("http://{}/", leader.address) });
    leader.post("webhooks", webhook).await.problem(201);
    let text = leader.fetch("/nacos/actuator/prometheus").await.ok();

    let scrape = leader.dir.path().join("scrape");
    fs::write(&scrape, &text).unwrap();
    let mut check = Command::new(promtool.trim());
    let checked = check.args(["check", "metrics"]).stdin(File::open(scrape).unwrap()).output();
    assert!(checked.as_ref().unwrap().status.success(), "{checked:?}");

    let alerts = fs::read_to_string(format!("{ROOT}/deploy/alerts.yml")).unwrap();
    let words = alerts.split(|c: char| !c.is_alphanumeric() && c != '_');
    let names: Vec<_> = words
        .filter(|word| ["quorate_", "http_"].iter().any(|start| word.starts_with(start)))
        .collect();
    assert!(names.len() > 10);
    for name in names {
        let is_series = |line: &str| line.split([' ', '{']).next() == Some(name);
        assert!(text.lines().any(is_series), "an alert uses {name}, which is not served");
    }
}
