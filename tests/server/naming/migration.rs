//! Persistent instances and settings go along with `migrate`.

use serde_json::json;

use super::client::{App, ask, listed, patch};
use super::restarts::{assert_has_db, set_up_db};
use super::target::Target;
use crate::harness::Node;

#[tokio::test]
async fn migrate_carries_what_is_persistent_and_undoes_nothing_that_was_done_here() {
    let (old, new, target) = (Node::alone(&[]).await, Node::alone(&[]).await, Target::listening());
    set_up_db(&old, &target).await;
    let _ephemeral = App::providing(&old, "shop", 1).await;
    let migrate = async |more: &[&str]| {
        let command = [&["migrate", "--json", "--from", &old.address], more].concat();
        new.command(&command).await.json()["serviceItems"].take()
    };

    // Two services, a cluster and an instance.
    assert_eq!(migrate(&["--dry-run"]).await, 4);
    assert!(listed(&new, "db").await.is_empty());
    assert_eq!(migrate(&[]).await, 4);
    assert_has_db(&new, &target).await;
    assert!(listed(&new, "shop").await.is_empty());
    assert_eq!(migrate(&[]).await, 0);

    let threshold = async || {
        new.ask("GET /v1/ns/service?serviceName=db", &[]).await.json()["protectThreshold"].take()
    };
    new.ask("PUT /v1/ns/service?serviceName=db&protectThreshold=0.25", &[]).await.ok();
    patch(&old, "db", target.port, "weight=8&ephemeral=false").await;
    ask(&new, "DELETE /v1/ns/instance?ephemeral=false", "db", target.port).await.ok();
    let report = new.command(&["migrate", "--from", &old.address]).await.exited(9, "2 items");
    assert!(report.contains("the settings of public/DEFAULT_GROUP/db: it differs"), "{report}");
    assert_eq!((threshold().await, listed(&new, "db").await), (json!(0.25), vec![]));
    assert_eq!(migrate(&["--overwrite"]).await, 2);
    assert_eq!((threshold().await, listed(&new, "db").await), (json!(0.5), vec![target.port]));
    assert_eq!(migrate(&["--overwrite"]).await, 0);

    patch(&old, "db", target.port, "enabled=false&ephemeral=false").await;
    let report = new.command(&["migrate", "--from", &old.address]).await.exited(9, "1 item");
    assert!(report.contains(&format!("the instance 127.0.0.1:{}", target.port)), "{report}");
}
