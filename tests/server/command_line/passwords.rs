//! Asking for a password, and saying that one is missing.

use super::terminal::Terminal;
use crate::harness::{ADMIN_PASSWORD, AUTH, Node, password_of};

#[tokio::test]
async fn a_terminal_is_asked_for_the_password_of_a_named_user() {
    let node = Node::alone(&AUTH).await;
    node.as_admin().await.publish("a", "the content").await;
    let mut terminal = Terminal::start(&node.prepare("get G/a --username nacos"));
    terminal.answer("Password of nacos: ", ADMIN_PASSWORD).await;
    terminal.until("the content").await;
    assert_eq!(terminal.status().await, 0);

    let terminal = Terminal::start(&node.prepare("get G/a"));
    terminal.until("you are not logged in").await;
    assert_eq!(terminal.status().await, 6);
    for line in ["get G/a --username nacos", "user list"] {
        node.run(line).await.exited(6, "error: you are not logged in");
    }
    node.run("user list --password wrong").await.exited(6, "error: the name or the password is");
}

#[tokio::test]
async fn a_new_password_is_typed_twice_and_then_the_present_one() {
    let node = Node::alone(&AUTH).await;
    let ann = node.as_admin().await.create_user("ann", &[]).await;
    let change = ann.prepare("user password ann --password-stdin");
    let mut terminal = Terminal::start(&change);
    terminal.answer("New password of ann: ", "a new password").await;
    terminal.answer("The same again: ", "a new pasword").await;
    assert_eq!(terminal.status().await, 5);

    let mut terminal = Terminal::start(&change);
    terminal.answer("New password of ann: ", "a new password").await;
    terminal.answer("The same again: ", "a new password").await;
    terminal.answer("Present password of ann: ", &password_of("ann")).await;
    assert_eq!(terminal.status().await, 0);
    assert_eq!(node.log_in("ann", "a new password").await.status, 200);
}
