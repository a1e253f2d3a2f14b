//! Users that bring their password hashes from Nacos.

use serde_json::{Value, json};

use crate::harness::{AUTH, Answer, Client, Cluster, Node, column, until};

const PASSWORD: &str = "shop-secret";
const HASH: &str = "$2a$04$quoratequoratequorateePodczAp3Bnlk80X2xu3sY25UOxbFtY2";

async fn import_user(by: &Client, name: &str, hash: &str, roles: &[&str]) -> Answer {
    by.post("imported-users", json!({ "name": name, "passwordHash": hash, "roles": roles })).await
}

async fn import_role(by: &Client, name: &str) -> Answer {
    let role = json!({ "name": name, "grants": [{ "resource": ":*:*", "action": "r" }] });
    by.post("imported-roles", role).await
}

async fn entries(admin: &Client, query: &str) -> Value {
    admin.look(&format!("audit?{query}")).await.json()["entries"].take()
}

#[tokio::test]
async fn the_first_login_replaces_the_hash_and_ends_no_login() {
    let cluster = Cluster::start(&AUTH).await;
    let admin = cluster[0].as_admin().await;
    admin.publish("a", "1").await;
    assert_eq!(import_role(&admin, "readers").await.status, 204);
    assert_eq!(import_user(&admin, "shop", HASH, &["readers"]).await.status, 204);
    for wrong in ["wrong", HASH] {
        assert_eq!(cluster[1].log_in("shop", wrong).await.status, 403);
    }
    assert_eq!(column(&entries(&admin, "subject=shop").await, "action"), ["user.import"]);

    // Its token is signed before the hash is replaced.
    let first = cluster[1].as_user("shop", PASSWORD).await;
    until("the hash is replaced", || async {
        entries(&admin, "action=user.rehash").await != json!([])
    })
    .await;
    // This node has not seen the password yet, so it checks the new hash.
    let second = cluster[2].as_user("shop", PASSWORD).await;
    for client in [&first, &second, &first.at(&cluster[0])] {
        assert_eq!(client.get("a").await.unwrap(), "1");
    }
    let trail = entries(&admin, "subject=shop").await;
    assert_eq!(column(&trail, "action"), ["user.rehash", "user.import"]);
    assert!(cluster.iter().all(|node| !node.log().contains(HASH)));

    admin.ask("PUT /v1/auth/users", &[("username", "shop"), ("newPassword", "new")]).await.ok();
    Answer::to(first.reading("a")).await.assert_refused(403, "token invalid!");
    assert_eq!(cluster[1].log_in("shop", PASSWORD).await.status, 403);
}

#[tokio::test]
async fn a_user_that_is_imported_again_does_not_get_its_old_logins_back() {
    let node = Node::alone(&AUTH).await;
    let admin = node.as_admin().await;
    assert_eq!(import_user(&admin, "shop", HASH, &[]).await.status, 204);
    let old = node.as_user("shop", PASSWORD).await;
    admin.ask("DELETE /v1/auth/users", &[("username", "shop")]).await.ok();
    assert_eq!(import_user(&admin, "shop", HASH, &[]).await.status, 204);
    old.look("whoami").await.assert_refused(403, "token invalid!");
}

#[tokio::test]
async fn an_import_changes_no_account_and_makes_no_admin_while_logins_are_off() {
    let node = Node::alone(&[]).await;
    assert_eq!(import_user(&node, "shop", HASH, &["held"]).await.status, 204);
    import_user(&node, "shop", HASH, &[]).await.assert_refused(409, "already exist");
    for role in ["held", "ROLE_ADMIN"] {
        import_role(&node, role).await.assert_refused(409, "exists already");
    }
    import_user(&node, "ops", HASH, &["ROLE_ADMIN"]).await.assert_refused(409, "logins are off");
    import_user(&node, "nacos", HASH, &[]).await.assert_refused(409, "logins are off");
    let slow = HASH.replace("$04$", "$13$");
    import_user(&node, "ops", &slow, &[]).await.assert_refused(400, "its cost is 13");
    import_user(&node, "ops", "plain", &[]).await.assert_refused(400, "not a bcrypt hash");
    import_user(&node, "oidc:ops", HASH, &[]).await.assert_refused(400, "its provider");
}
