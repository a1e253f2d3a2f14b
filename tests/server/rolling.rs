//! Changing one node after another, while the rest serve.

use serde_json::json;

use crate::harness::{
    ADMIN_PASSWORD, AUTH, Answer, Client, Cluster, Load, Node, SECRET, put, until,
};

/// Restarts one node, and fails if a request to another does meanwhile.
async fn restart(cluster: &mut Cluster, position: usize, change: impl Fn(&mut Node)) {
    let port = cluster[position].port;
    let load = Load::on(cluster.iter().filter(|node| node.port != port)).await;
    cluster[position].stop().await;
    change(&mut cluster[position]);
    cluster.start_all().await;
    load.finish().await;
}

#[tokio::test]
async fn restarting_leader_after_leader_fails_no_request() {
    let mut cluster = Cluster::start(&[]).await;
    for _ in 0..3 {
        let [leader, ..] = cluster.roles().await;
        restart(&mut cluster, leader, |_| {}).await;
    }
}

#[tokio::test]
async fn the_secret_is_changed_in_three_rounds() {
    const NEW: &str = "another secret for the tests";
    let mut cluster = Cluster::start(&[]).await;
    for (first, second) in [(SECRET, NEW), (NEW, SECRET), (NEW, "")] {
        for position in 0..3 {
            restart(&mut cluster, position, |node| {
                node.set("QUORATE_CLUSTER_SECRET", first);
                node.set("QUORATE_SECOND_CLUSTER_SECRET", second);
            })
            .await;
        }
    }
    let mut late = Node::new(&[]).joining(&cluster[0]);
    late.start();
    late.wait_for_log("it has a different QUORATE_CLUSTER_SECRET").await;
}

async fn start_at_level_3(flags: &[&str]) -> Cluster {
    let mut cluster = Cluster::new(flags);
    cluster.iter_mut().for_each(|node| node.set("QUORATE_FEATURE_LEVEL", "3"));
    cluster.start_all().await;
    cluster
}

fn upgrade(node: &mut Node) {
    node.set("QUORATE_FEATURE_LEVEL", "4");
}

/// Creates and changes a config, each on a condition, and is refused when that is out of date.
async fn assert_conditions_hold(node: &Client, data_id: &str) {
    let release = async |content: &str, revision: u64| {
        let mut change = put(data_id, content);
        change["ifRevision"] = revision.into();
        node.try_release(&[change]).await
    };
    let first = release("1", 0).await.revision();
    let second = release("2", first).await.revision();
    let problem = release("3", first).await.problem(409);
    assert_eq!(problem["conflicts"][0]["actualRevision"], second);
    assert_eq!(node.get(data_id).await.unwrap(), "2");
}

/// Feature level 3 has no `resolve`. Where no node is in doubt, that command changes nothing.
#[tokio::test]
async fn a_new_command_waits_until_every_member_knows_it() {
    let resolve = async |node: &Node| node.post("resolve", json!({ "keep": node.address })).await;
    let mut cluster = start_at_level_3(&[]).await;
    assert_conditions_hold(&cluster[1], "before").await;
    resolve(&cluster[0]).await.assert_refused(503, "not every member knows this command yet");
    restart(&mut cluster, 0, upgrade).await;
    restart(&mut cluster, 1, upgrade).await;
    assert_conditions_hold(&cluster[1], "through-a-new-node").await;
    assert_conditions_hold(&cluster[2], "through-an-old-node").await;

    let reason = format!("upgrade {} to feature level 4", cluster[2].address);
    until("only the third node is named", || async {
        let answer = resolve(&cluster[0]).await;
        assert_eq!(answer.status, 503, "{answer:?}");
        answer.body.contains(&reason)
    })
    .await;
    // Its absence is no consent, even to a node that has restarted since it last heard from it.
    cluster[2].stop().await;
    cluster[0].stop().await;
    cluster[0].start();
    cluster[0].wait_until_ready().await;
    resolve(&cluster[0]).await.assert_refused(503, &cluster[2].address);

    upgrade(&mut cluster[2]);
    cluster.start_all().await;
    for node in cluster.iter() {
        until("the command is taken", || async { resolve(node).await.status == 200 }).await;
    }
    assert_conditions_hold(&cluster[1], "after").await;
    cluster[2].command(&["verify"]).await.ok();

    let mut old = Node::new(&["--feature-level=3"]).joining(&cluster[0]);
    old.start();
    old.wait_for_log("runs an older version").await;
}

#[tokio::test]
async fn logins_work_throughout_an_upgrade_and_their_new_commands_after_it() {
    let mut cluster = start_at_level_3(&AUTH).await;
    let admin = cluster[0].as_admin().await;
    let rotate = ["auth", "rotate-key", "--password", ADMIN_PASSWORD];
    for position in 0..3 {
        for node in cluster.iter() {
            Answer::to(node.publishing("a", "forged")).await.assert_refused(403, "needs a login");
            admin.at(node).publish("a", &node.address).await;
        }
        cluster[0].command(&rotate).await.failed("to feature level 4");
        let logout = admin.at(&cluster[0]).post("logout", json!({})).await;
        logout.assert_refused(503, "to feature level 4");

        cluster[position].stop().await;
        upgrade(&mut cluster[position]);
        cluster.start_all().await;
    }

    until("the key is rotated", || async { cluster[0].command(&rotate).await.succeeded }).await;
    Answer::to(admin.at(&cluster[1]).reading("a")).await.assert_refused(403, "token invalid");
    assert_eq!(cluster[1].as_admin().await.get("a").await.unwrap(), cluster[2].address);
}
