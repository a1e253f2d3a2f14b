//! Users, roles and grants are only ever added, and allow no more than they did in Nacos.

use serde_json::{Value, json};

use super::dump::import;
use crate::command_line::proxies::stand_in;
use crate::harness::{AUTH, Node, assert_has, password_of};

/// Of `shop-secret`.
const HASH: &str = "$2a$04$quoratequoratequorateePodczAp3Bnlk80X2xu3sY25UOxbFtY2";
/// Of `nacos`, with another salt than Nacos ships.
const DEFAULT_HASH: &str = "$2a$04$quoratequoratequorateeTLqNQs4lxkoBP6RSMAtE7U9Z2Xzd58m";

/// A Nacos 2 or 3 that has no configs.
fn answer_of_nacos(path: &str, is_nacos_3: bool) -> (u16, String) {
    let page = |items: Value| json!({ "totalCount": 0, "pageItems": items });
    let data = if path.contains("/v3/") != is_nacos_3 {
        return (404, String::new());
    } else if path.contains("/state") {
        json!({ "version": "any" })
    } else if path.contains("/auth/user") {
        page(json!([
            { "username": "nacos", "password": DEFAULT_HASH },
            { "username": "shop", "password": HASH },
        ]))
    } else if path.contains("/auth/role") {
        page(json!([{ "username": "shop", "role": "readers" }]))
    } else if path.contains("/auth/permission") {
        page(json!([{ "role": "readers", "resource": "public:*:*", "action": "r" }]))
    } else if path.contains("/cs/") {
        page(json!([]))
    } else {
        json!([])
    };
    let answer = if is_nacos_3 { json!({ "code": 0, "data": data }) } else { data };
    (200, answer.to_string())
}

#[tokio::test]
async fn migrate_carries_accounts_as_that_version_of_nacos_means_them() {
    for is_nacos_3 in [false, true] {
        let node = Node::alone(&[]).await;
        let nacos = stand_in(move |path| async move { answer_of_nacos(&path, is_nacos_3) }).await;
        let line = format!("migrate --json --from {}", nacos.address);
        node.run(&format!("{line} --no-accounts")).await.ok();
        assert_eq!(node.run("user list --json").await.json(), json!([]));

        let outcome = node.run(&line).await;
        assert_eq!(outcome.status, Some(if is_nacos_3 { 0 } else { 9 }), "{}", outcome.output);
        assert!(outcome.output.contains("the user nacos: its password is a well-known one"));
        let grants = match is_nacos_3 {
            true => json!([{ "resource": "public:*:*", "action": "r" }]),
            false => json!([]),
        };
        assert_eq!(
            node.run("user list --json").await.json(),
            json!([{ "name": "shop", "roles": ["readers"], "grants": grants }])
        );
        assert_ne!(node.log_in("shop", "shop-secret").await.json()["accessToken"], "AUTH_DISABLED");
    }
}

#[tokio::test]
async fn what_is_here_stays_as_it_is_and_widens_nobody() {
    let node = Node::alone(&AUTH).await;
    let admin = node.as_admin().await;
    admin.create_user("wide", &[("*", "rw")]).await;
    admin.create_user("narrow", &[]).await;
    admin.create_user("deleted", &[]).await;
    admin.run("user delete deleted").await.ok();
    let before = admin.run("user list --json").await.json();

    let dump = format!(
        "INSERT INTO config_info (data_id, group_id, content) VALUES ('a', 'G', '1');
         INSERT INTO users VALUES ('narrow', '{HASH}', 1), ('deleted', '{HASH}', 1),
           ('shop', '{HASH}', 1), ('slow', '{}', 1);
         INSERT INTO roles VALUES ('narrow', 'ROLE_ADMIN'), ('shop', 'wide'), ('shop', 'narrow');
         INSERT INTO permissions VALUES ('wide', 'dev:*:*', 'r'), ('narrow', 'dev:*:*', 'rw');",
        HASH.replace("$04$", "$31$")
    );
    let report = import(&admin, "", &dump).await.exited(9, "2 items");
    assert!(!report.contains("quoratequorate"), "{report}");
    for expected in [
        "the role narrow: it has other grants here",
        "the user narrow: it has other roles here",
        "the user deleted: it has been deleted here",
        "the role wide of the user shop: it could allow more here",
        "the user slow: invalid passwordHash: its cost is 31",
    ] {
        assert!(report.contains(expected), "{expected} is not in {report}");
    }

    let mut after = admin.run("user list --json").await.json();
    let shop = after.as_array_mut().unwrap().remove(2);
    assert_has(&shop, &json!({ "name": "shop", "roles": ["narrow"], "grants": [] }));
    assert_eq!(after, before);
    assert_eq!(node.log_in("narrow", "shop-secret").await.status, 403);
    assert_eq!(node.log_in("narrow", &password_of("narrow")).await.status, 200);
}
