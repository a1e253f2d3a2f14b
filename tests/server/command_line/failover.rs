use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::harness::{Cluster, Node, command, in_time, put, quorate};

#[tokio::test]
async fn commands_and_a_watch_go_on_while_nodes_die() {
    let mut cluster = Cluster::start(&[]).await;
    let servers =
        Vec::from_iter(cluster.iter().map(|node| format!("http://{}", node.address))).join(", ");
    let first = cluster[0].release(&[put("a", "1")]).await;
    let mut watch =
        command(&["watch", "--json", "--after=0", "--server", &servers]).spawn().unwrap();
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines();
    let mut next = async || {
        let line = in_time("a line", lines.next_line()).await.unwrap().unwrap();
        serde_json::from_str::<Value>(&line).unwrap()["revision"].take()
    };
    assert_eq!(next().await, first);

    cluster[0].kill();
    for content in ["2", "3"] {
        let words = ["put", "G/a", "--content", content, "--json", "--server", &servers];
        assert_eq!(quorate(&words).await.json()["revision"], next().await);
    }
    cluster[1].kill();
    quorate(&["get", "G/a", "--server", &servers]).await.exited(7, "no quorum");
}

#[tokio::test]
async fn the_reason_of_a_node_that_answers_is_not_hidden_by_those_that_are_down() {
    let mut cluster = Cluster::start(&[]).await;
    let servers = Vec::from_iter(cluster.iter().map(|node| node.address.clone())).join(",");
    cluster[0].kill();
    cluster[2].kill();
    cluster[1].wait_until_refusing().await;
    quorate(&["get", "a", "--server", &servers]).await.failed("no quorum");
}

#[tokio::test]
async fn a_release_whose_answer_is_lost_is_made_once() {
    let (node, lossy) = (Node::alone(&[]).await, TcpListener::bind("127.0.0.1:0").await.unwrap());
    let (proxy, address) = (lossy.local_addr().unwrap().to_string(), node.address.clone());
    let _proxy = tokio::spawn(async move {
        loop {
            let (mut client, _) = lossy.accept().await.unwrap();
            let (mut answer, mut request) =
                TcpStream::connect(&address).await.unwrap().into_split();
            tokio::select! {
                _ = tokio::io::copy(&mut client, &mut request) => {}
                _ = answer.read_u8() => {}
            }
        }
    });
    quorate(&[
        "put",
        "G/a",
        "--content=1",
        "--if-md5=",
        "--server",
        &format!("{proxy},{}", node.address),
    ])
    .await
    .ok();
    quorate(&["put", "G/a", "--content=2", "--server", &proxy]).await.exited(8, "may or may not");
    assert_eq!(node.history("a").await.len(), 2);
}
