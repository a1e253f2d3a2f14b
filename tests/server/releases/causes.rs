//! What a program can tell from a refusal.

use serde_json::json;

use crate::harness::{AUTH, Node, assert_has};

#[tokio::test]
async fn a_refusal_has_a_code_on_our_routes_and_on_those_of_nacos() {
    let node = Node::alone(&AUTH).await;
    assert_eq!(node.look("configs").await.problem(403)["code"], "login-needed");
    let admin = node.as_admin().await;
    let long =
        json!({ "message": "x".repeat(4097), "changes": [{ "dataId": "a", "content": "1" }] });
    assert_has(
        &admin.post("releases", long).await.problem(400),
        &json!({ "code": "too-long", "values": { "field": "message", "most": "4096" } }),
    );

    let user = [("username", "配"), ("password", "a password")];
    admin.ask("POST /v3/auth/user", &user).await.ok();
    let again = admin.ask("POST /v3/auth/user", &user).await;
    assert_eq!(again.header("quorate-cause"), Some("code=exists&name=%E9%85%8D"));
}

#[tokio::test]
async fn a_bad_field_of_a_release_is_named_as_it_was_sent() {
    let node = Node::alone(&[]).await;
    for (field, value, cause) in [
        ("betaIps", json!(["10.0.0.1", "myhost"]), "changes[0].betaIps[1]: invalid IP address"),
        ("description", json!("x".repeat(129)), "invalid description: it is over 128"),
        ("tags", json!("1,2,3,4,5,6"), "invalid tags: there are more than 5"),
    ] {
        let change = json!({ "dataId": "a", "content": "1", field: value });
        node.try_release(&[change]).await.assert_refused(400, cause);
    }
}
