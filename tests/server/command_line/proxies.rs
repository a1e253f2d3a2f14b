//! Commands tell the truth through a balancer, and through a proxy that knows nothing of quorate.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

use crate::harness::{Client, Cluster, Node, Switchboard, quorate, until};

/// A server that gives each request the status and body that `answer` has for its path and query.
pub(super) async fn stand_in<F>(answer: impl Fn(String) -> F + Send + Sync + 'static) -> Client
where
    F: Future<Output = (u16, String)> + Send + 'static,
{
    let (listener, answer) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::new(answer));
    let client = Client::new(listener.local_addr().unwrap().to_string());
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            let answer = answer.clone();
            let service = service_fn(move |request: hyper::Request<Incoming>| {
                let answering = (*answer)(request.uri().to_string());
                async move {
                    let (status, body) = answering.await;
                    hyper::Response::builder().status(status).body(body)
                }
            });
            let http = hyper::server::conn::http1::Builder::new();
            tokio::spawn(http.serve_connection(TokioIo::new(socket), service));
        }
    });
    client
}

/// Passes each read to the next of the `nodes`.
async fn balancer(nodes: Vec<Client>) -> Client {
    let requests = AtomicUsize::new(0);
    stand_in(move |path| {
        let node = nodes[requests.fetch_add(1, Relaxed) % nodes.len()].clone();
        async move {
            let answer = node.fetch(&path).await;
            (answer.status, answer.body)
        }
    })
    .await
}

async fn wait_until_all_answer(cluster: &Cluster) {
    for node in cluster.iter() {
        until("each member answers it", || async {
            let status = node.status().await;
            let members = status["members"].as_array().unwrap();
            members.iter().filter(|member| member["reachable"] == true).count() == 3
        })
        .await;
    }
}

#[tokio::test]
async fn status_through_a_balancer_shows_every_node_as_it_is() {
    let mut cluster = Cluster::start(&[]).await;
    let [leader, dead, other] = cluster.roles().await;
    let table = balancer(cluster.clients()).await.run("status").await.ok();
    assert_eq!(table.matches(" serving\n").count(), 3, "{table}");

    cluster[dead].kill();
    let living = balancer([leader, other].map(|it| Client::clone(&cluster[it])).into()).await;
    until("only the dead node has no answer", || async {
        let table = living.run("status").await.ok();
        assert_eq!(table.matches(" serving\n").count(), 2, "{table}");
        let mut rows = table.lines();
        rows.any(|row| row.starts_with(&cluster[dead].address) && row.ends_with("no answer"))
    })
    .await;
}

#[tokio::test]
async fn nodes_that_only_a_balancer_leads_to_are_not_said_to_be_silent() {
    let mut cluster = Cluster::new(&[]);
    // Nothing answers HTTP at the addresses by which it has them know each other.
    let _switchboard = Switchboard::between(&mut cluster).await;
    cluster.start_all().await;
    wait_until_all_answer(&cluster).await;

    let table = balancer(cluster.clients()).await.run("status").await.ok();
    assert!(table.lines().count() == 4 && !table.contains("no answer"), "{table}");
    let table = cluster[0].run("status").await.ok();
    assert_eq!(table.matches("cannot be asked from here, but answers").count(), 2, "{table}");
}

#[tokio::test]
async fn the_404_of_a_proxy_is_not_taken_for_a_missing_config() {
    let node = Node::alone(&[]).await;
    node.publish("a", "1").await;
    let proxy = stand_in(|_| async { (404, "<h1>404 Not Found</h1>".to_owned()) }).await;
    for line in ["get G/a", "list", "history G/a", "beta show G/a"] {
        proxy.run(line).await.exited(7, "answered 404 Not Found, and not as quorate does");
    }
    let both = format!("{},{}", proxy.address, node.address);
    assert_eq!(quorate(&["get", "G/a", "--server", &both]).await.ok(), "1");
    node.run("get G/b").await.exited(3, "does not exist");
}
