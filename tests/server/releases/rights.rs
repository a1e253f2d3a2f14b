use serde_json::json;

use crate::harness::{AUTH, Answer, Node, column, put, remove};

#[tokio::test]
async fn every_key_of_a_release_needs_its_grant() {
    let node = Node::alone(&AUTH).await;
    let admin = node.as_admin().await;
    let user =
        admin.create_user("user", &[(":G:config/own*", "rw"), (":G:config/drop", "w")]).await;
    let mut events = user.watch("").await;
    let hidden = admin.release(&[put("secret", "1"), put("drop", "1")]).await;
    let mixed = admin.release(&[put("own", "1"), put("secret", "2")]).await;

    user.try_release(&[put("own", "2"), remove("secret")])
        .await
        .assert_refused(403, "public/G/secret");
    let rollback = user.post(&format!("releases/{mixed}/rollback"), json!({})).await;
    assert!(rollback.status == 403 && !rollback.body.contains("secret"), "{rollback:?}");
    assert_eq!(admin.get("own").await.unwrap(), "1");
    let blind = user
        .try_release(&[json!({ "group": "G", "dataId": "drop", "content": "2", "ifMd5": "" })])
        .await;
    assert_eq!(column(&blind.problem(409)["conflicts"], "actualMd5"), [""]);

    let listed = user.look("releases").await.json()["releases"].take();
    assert_eq!(listed.as_array().unwrap().len(), 1);
    let diff = user.look(&format!("releases/{mixed}/diff")).await.json();
    for release in [&listed[0], &diff, &events.release().await] {
        assert_eq!(
            (column(&release["changes"], "dataId"), &release["changeCount"]),
            (vec!["own".into()], &json!(1))
        );
    }
    for part in ["", "/diff", "/rollout"] {
        user.look(&format!("releases/{hidden}{part}"))
            .await
            .assert_refused(404, "that you may read");
    }
    assert_eq!(user.look("snapshot").await.ok().lines().count(), 1);

    admin.ask("DELETE /v1/auth/users", &[("username", "user")]).await.ok();
    admin.release(&[put("own", "3")]).await;
    assert_eq!(events.next().await.0, "error");
}

#[tokio::test]
async fn each_caller_has_its_own_idempotency_keys() {
    let node = Node::alone(&AUTH).await;
    let admin = node.as_admin().await;
    let body = json!({ "changes": [put("a", "1")] });
    let mut revisions = Vec::new();
    for caller in [&admin.create_user("user", &[("*", "w")]).await, &admin, &admin] {
        revisions.push(
            Answer::to(caller.posting("releases", &body).header("Idempotency-Key", "k"))
                .await
                .revision(),
        );
    }
    assert!(revisions[0] < revisions[1] && revisions[1] == revisions[2], "{revisions:?}");
}
