//! Nothing is overwritten unseen: conditions by revision, and the conflicts of rollbacks and promotions.

use serde_json::{Value, json};

use crate::harness::{Answer, Client, Cluster, Node, assert_has, column, md5, named, put, remove};

fn with(mut object: Value, more: &Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

fn beta(data_id: &str, content: &str) -> Value {
    with(put(data_id, content), &json!({ "betaIps": ["10.0.0.1"] }))
}

async fn config(node: &Client, data_id: &str) -> Value {
    node.look(&format!("config?group=G&dataId={data_id}")).await.json()
}

async fn beta_of(node: &Client, data_id: &str) -> Answer {
    node.look(&format!("config?group=G&dataId={data_id}&beta=true")).await
}

async fn roll_back(node: &Client, revision: u64, body: &Value) -> Answer {
    node.post(&format!("releases/{revision}/rollback"), body.clone()).await
}

async fn promote(node: &Client, data_id: &str, more: &Value) -> Answer {
    node.post("config/promote", with(json!({ "group": "G", "dataId": data_id }), more)).await
}

/// Overwrites the conflicts that `refusal` has shown.
fn forcing(refusal: &Value) -> Value {
    json!({ "force": true, "upToRevision": refusal["revision"].as_u64().unwrap() })
}

#[tokio::test]
async fn a_rollback_conflicts_with_details_that_were_published_later() {
    let node = Node::alone(&[]).await;
    node.release(&[put("a", "1"), put("b", "1")]).await;
    let revision = node.release(&[put("a", "2"), put("b", "2")]).await;
    node.publish_with("a", "2", &[("desc", "later"), ("config_tags", "x")]).await;
    let details = named("b", json!({ "content": "2", "additionMap": { "desc": "later" } }));
    node.sdk().await.call("ConfigPublishRequest", details).await.ok();

    let refusal = roll_back(&node, revision, &json!({})).await.problem(409);
    assert_eq!(column(&refusal["conflicts"], "dataId"), ["a", "b"]);
    let a = config(&node, "a").await;
    assert_has(&a, &json!({ "content": "2", "description": "later", "tags": "x" }));
    assert_has(
        &refusal["conflicts"][0],
        &json!({ "expectedRevision": revision, "actualRevision": a["revision"] }),
    );

    roll_back(&node, revision, &forcing(&refusal)).await.ok();
    let undone = json!({ "content": "1", "description": null, "tags": null });
    assert_has(&config(&node, "a").await, &undone);
}

#[tokio::test]
async fn of_the_callers_who_edit_tags_from_one_revision_all_but_one_get_a_conflict() {
    let cluster = Cluster::start(&[]).await;
    let start = cluster[0].release(&[put("a", "1")]).await;
    let edit = |tags: &str| with(put("a", "1"), &json!({ "tags": tags, "ifRevision": start }));
    let edits = ["x", "y", "z"].map(|tags| [edit(tags), put(tags, "1")]);
    let racers = cluster.iter().zip(&edits).map(|(node, changes)| node.try_release(changes));
    let answers = futures::future::join_all(racers).await;

    let now = config(&cluster[0], "a").await;
    for (tags, answer) in ["x", "y", "z"].into_iter().zip(answers) {
        if now["tags"] == tags {
            assert_eq!(now["revision"], answer.revision());
        } else {
            assert_has(
                &answer.problem(409)["conflicts"][0],
                &json!({ "expectedRevision": start, "actualRevision": now["revision"] }),
            );
            assert_eq!(cluster[0].get(tags).await, None);
        }
    }
    assert!(now["tags"].is_string(), "{now}");
}

#[tokio::test]
async fn an_md5_is_a_condition_on_the_content_alone() {
    let node = Node::alone(&[]).await;
    node.publish("a", "1").await;
    node.publish_with("a", "1", &[("desc", "later")]).await;
    let change = [with(put("a", "2"), &json!({ "ifMd5": md5("1") }))];
    node.release(&change).await;
    node.try_release(&change).await.problem(409);

    node.publish_with("a", "2", &[("desc", "later still")]).await;
    let swap = named("a", json!({ "content": "3", "casMd5": md5("2") }));
    node.sdk().await.call("ConfigPublishRequest", swap).await.ok();
    assert_eq!(node.get("a").await.unwrap(), "3");
}

#[tokio::test]
async fn a_revision_guards_a_creation_a_deletion_a_beta_and_a_restoration() {
    let node = Node::alone(&[]).await;
    let creation = with(put("a", "1"), &json!({ "ifRevision": 0 }));
    let first = node.release(std::slice::from_ref(&creation)).await;
    node.publish("a", "2").await;
    let last = node.release(&[put("a", "1")]).await;
    let restoration =
        |seen: u64| json!({ "group": "G", "dataId": "a", "revision": first, "ifRevision": seen });

    for change in [
        creation,
        with(remove("a"), &json!({ "ifRevision": first })),
        with(beta("a", "beta"), &json!({ "ifMainRevision": first })),
    ] {
        let refusal = node.try_release(&[change]).await.problem(409);
        assert_eq!(refusal["conflicts"][0]["actualRevision"], last);
    }
    node.post("config/restore", restoration(first)).await.problem(409);

    let restored = node.post("config/restore", restoration(last)).await.revision();
    node.release(&[with(beta("a", "beta"), &json!({ "ifMainRevision": restored }))]).await;
    node.release(&[with(remove("a"), &json!({ "ifRevision": restored }))]).await;
}

#[tokio::test]
async fn a_deletion_can_insist_on_the_variants_that_were_seen() {
    let node = Node::alone(&[]).await;
    node.publish("a", "1").await;
    let began = node.release(&[beta("a", "beta")]).await;
    let seen = config(&node, "a").await;
    assert_eq!(seen["variants"], json!({ "beta": began }));
    node.publish_with("a", "blue", &[("tag", "blue")]).await;

    let deletion = |seen: &Value| [with(remove("a"), &json!({ "ifVariants": seen["variants"] }))];
    let refusal = node.try_release(&deletion(&seen)).await.problem(409);
    assert_eq!(column(&refusal["conflicts"], "variant"), ["tag blue"]);
    node.release(&deletion(&config(&node, "a").await)).await;
    assert_eq!(node.get("a").await, None);
}

#[tokio::test]
async fn a_promotion_conflicts_with_a_fix_that_came_after_the_beta() {
    let node = Node::alone(&[]).await;
    let main = node.release(&[put("a", "1")]).await;
    node.release(&[beta("a", "beta")]).await;
    let fix = node.release(&[put("a", "fix")]).await;
    let refusal = promote(&node, "a", &json!({})).await.problem(409);
    assert_has(
        &refusal["conflicts"][0],
        &json!({ "expectedRevision": main, "actualRevision": fix, "actualMd5": md5("fix") }),
    );

    node.publish("a", "another fix").await;
    let force = forcing(&promote(&node, "a", &forcing(&refusal)).await.problem(409));
    for outdated in [json!({ "ifRevision": main }), json!({ "ifMainRevision": fix })] {
        promote(&node, "a", &with(outdated, &force)).await.problem(409);
    }
    assert_eq!(node.get("a").await.unwrap(), "another fix");

    promote(&node, "a", &force).await.ok();
    assert_eq!(node.get("a").await.unwrap(), "beta");
    beta_of(&node, "a").await.assert_refused(404, "has no beta");
}

#[tokio::test]
async fn a_promotion_keeps_details_that_came_after_the_beta() {
    let node = Node::alone(&[]).await;
    node.publish("a", "1").await;
    node.release(&[beta("a", "beta")]).await;
    node.publish_with("a", "1", &[("desc", "later")]).await;
    promote(&node, "a", &json!({})).await.ok();
    assert_has(&config(&node, "a").await, &json!({ "content": "beta", "description": "later" }));
}

#[tokio::test]
async fn force_covers_the_conflicts_that_were_shown_on_any_node_and_no_later_ones() {
    let cluster = Cluster::start(&[]).await;
    let revision = cluster[0].release(&[put("a", "1"), put("b", "1")]).await;
    cluster[0].publish("a", "shown").await;
    let mut refusal = roll_back(&cluster[0], revision, &json!({})).await.problem(409);
    assert_eq!(column(&refusal["conflicts"], "dataId"), ["a"]);

    for data_id in ["a", "b"] {
        cluster[2].publish(data_id, "slipped in").await;
        refusal = roll_back(&cluster[1], revision, &forcing(&refusal)).await.problem(409);
        assert_eq!(cluster[0].get(data_id).await.unwrap(), "slipped in");
    }
    assert_eq!(column(&refusal["conflicts"], "dataId"), ["a", "b"]);

    cluster[0].publish("unrelated", "1").await;
    roll_back(&cluster[2], revision, &forcing(&refusal)).await.ok();
    assert_eq!([cluster[0].get("a").await, cluster[0].get("b").await], [None, None]);
}

#[tokio::test]
async fn force_without_a_revision_covers_what_that_caller_was_last_shown() {
    let (node, force) = (Node::alone(&[]).await, json!({ "force": true }));
    let revision = node.release(&[put("a", "1"), put("b", "1")]).await;
    for data_id in ["a", "b"] {
        node.publish(data_id, "unseen").await;
        roll_back(&node, revision, &force).await.problem(409);
        roll_back(&node, revision, &json!({})).await.problem(409);
    }
    let by_another = node
        .posting(&format!("releases/{revision}/rollback"), &force)
        .header("X-Forwarded-For", "10.0.0.1");
    Answer::to(by_another).await.problem(409);
    roll_back(&node, revision, &json!({ "upToRevision": revision }))
        .await
        .assert_refused(400, "it needs");

    roll_back(&node, revision, &force).await.ok();
    assert_eq!([node.get("a").await, node.get("b").await], [None, None]);
}

#[tokio::test]
async fn the_rollback_of_a_creation_conflicts_with_later_variants_and_then_takes_them_along() {
    let node = Node::alone(&[]).await;
    let creation = node.release(&[put("a", "1")]).await;
    node.release(&[beta("a", "beta")]).await;
    node.publish_with("a", "blue", &[("tag", "blue")]).await;
    let tagged = || Answer::to(node.reading("a").query(&[("tag", "blue")]));

    let refusal = roll_back(&node, creation, &json!({})).await.problem(409);
    assert_eq!(column(&refusal["conflicts"], "variant"), ["beta", "tag blue"]);
    assert_eq!(tagged().await.ok(), "blue");

    roll_back(&node, creation, &forcing(&refusal)).await.ok();
    assert_eq!(node.get("a").await, None);
    assert_eq!([beta_of(&node, "a").await.status, tagged().await.status], [404, 404]);
}

#[tokio::test]
async fn a_beta_that_a_rollback_brings_back_is_as_old_as_it_was() {
    let node = Node::alone(&[]).await;
    node.release(&[put("a", "1")]).await;
    node.publish_beta("a", "beta", "192.0.2.1").await;
    let stopped =
        node.release(&[json!({ "group": "G", "dataId": "a", "delete": true, "beta": true })]).await;
    node.release(&[put("a", "fix")]).await;
    node.post(&format!("releases/{stopped}/rollback"), json!({})).await.ok();
    node.post("config/promote", json!({ "group": "G", "dataId": "a" })).await.problem(409);
    assert_eq!(node.get("a").await.unwrap(), "fix");
}

#[tokio::test]
async fn neither_repeating_force_nor_a_future_revision_forces_anything() {
    let node = Node::alone(&[]).await;
    let path = format!("releases/{}/rollback", node.release(&[put("a", "1")]).await);
    node.release(&[put("a", "2")]).await;
    for _ in 0..2 {
        node.post(&path, json!({ "force": true })).await.problem(409);
    }
    node.post(&path, json!({ "force": true, "upToRevision": 99_999 }))
        .await
        .assert_refused(400, "only at");
    assert_eq!(node.get("a").await.unwrap(), "2");
}
