//! Many connections that guess one user's password.

use std::cell::Cell;
use std::time::Instant;

use futures::future::join_all;
use reqwest::RequestBuilder;

use crate::harness::{AUTH, Answer, Client, Node, password_of, until};

const CONNECTIONS: usize = 200;
/// So many guesses are judged at once, and then one a second.
const BURST: u64 = 20;
/// Where the application runs.
const HOME: &str = "192.0.2.1";

fn logging_in(client: &Client, address: &str, password: &str) -> RequestBuilder {
    let form = [("username", "app"), ("password", password)];
    client.asking("POST /v1/auth/login", &[]).form(&form).header("X-Forwarded-For", address)
}

fn reading_from_home(client: &Client, password: &str) -> RequestBuilder {
    client.reading("a").basic_auth("app", Some(password)).header("X-Forwarded-For", HOME)
}

fn new_connection(node: &Client) -> Client {
    Client::new(node.address.clone())
}

/// With the config `a`, and the user `app`, who has logged in from home. Also that user's token.
async fn node_with_an_application() -> (Node, Client) {
    let node = Node::alone(&[AUTH[0], AUTH[1], "--client-timeout=5m"]).await;
    let admin = node.as_admin().await;
    admin.publish("a", "1").await;
    let app = admin.create_user("app", &[("*", "rw")]).await;
    Answer::to(logging_in(&node, HOME, &password_of("app"))).await.ok();
    (node, app)
}

/// Sends `guess` with ever new numbers. Once one is turned away it runs `meanwhile`, and in the end
/// checks how many were judged.
async fn under_guesses(guess: impl Fn(u16) -> RequestBuilder, meanwhile: impl Future<Output = ()>) {
    let (sent, judged, turned_away) = (Cell::new(0_u16), Cell::new(0_u64), Cell::new(0_usize));
    let (start, is_over) = (Instant::now(), Cell::new(false));
    let guesser = async |_: usize| {
        while !is_over.get() {
            let answer = Answer::to(guess(sent.replace(sent.get() + 1))).await;
            match answer.status {
                403 => judged.set(judged.get() + 1),
                429 => turned_away.set(turned_away.get() + 1),
                // It has waited too long for its turn to be hashed.
                _ => answer.assert_refused(503, ""),
            }
        }
    };
    let others = async {
        until("guesses are turned away", || async { turned_away.get() >= CONNECTIONS }).await;
        meanwhile.await;
        is_over.set(true);
    };
    tokio::join!(join_all((0..CONNECTIONS).map(guesser)), others);

    let allowed = BURST + start.elapsed().as_secs() + 1;
    assert!((1..=allowed).contains(&judged.get()), "{judged:?} judged, and {allowed} allowed");
}

/// If it were let in, each guess that is turned away would be known to be wrong. Now and then it
/// does get the second's one try.
async fn until_the_right_password_is_turned_away(request: impl Fn() -> RequestBuilder) {
    until("the right password is turned away too", || async {
        Answer::to(request()).await.status == 429
    })
    .await;
}

#[tokio::test]
async fn guesses_from_where_the_user_has_logged_in_are_slowed_and_its_applications_go_on() {
    let (node, by_token) = node_with_an_application().await;
    let (right, kept) = (password_of("app"), new_connection(&node));
    Answer::to(reading_from_home(&kept, &right)).await.ok();

    let guesser = new_connection(&node);
    let applications = async {
        until_the_right_password_is_turned_away(|| {
            reading_from_home(&new_connection(&node), &right)
        })
        .await;
        by_token.publish("a", "2").await;
        assert_eq!(Answer::to(reading_from_home(&kept, &right)).await.ok(), "2");
        // The official clients repeat a login that has failed, and one repeat is enough.
        let log_in = || Answer::to(logging_in(&new_connection(&node), HOME, &right));
        assert!(log_in().await.status == 200 || log_in().await.status == 200);
    };
    let guess = |number: u16| match number % 2 {
        0 => logging_in(&guesser, HOME, &number.to_string()),
        _ => reading_from_home(&guesser, &number.to_string()),
    };
    under_guesses(guess, applications).await;
}

#[tokio::test]
async fn guesses_from_many_addresses_are_slowed_by_account() {
    let (node, _) = node_with_an_application().await;
    let right = password_of("app");
    let elsewhere = |number: u16| format!("198.18.{}.{}", number / 256, number % 256);
    let others = async {
        let tries = Cell::new(0_u8);
        until_the_right_password_is_turned_away(|| {
            let address = format!("203.0.113.{}", tries.replace(tries.get() + 1));
            logging_in(&new_connection(&node), &address, &right)
        })
        .await;
        Answer::to(logging_in(&new_connection(&node), HOME, &right)).await.ok();
    };
    under_guesses(|number| logging_in(&node, &elsewhere(number), &number.to_string()), others)
        .await;
}
