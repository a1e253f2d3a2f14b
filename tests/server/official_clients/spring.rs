//! The application in `examples/spring-boot`.

use std::fs::{self, File};
use std::time::Duration;

use tempfile::TempDir;
use tokio::process::{Child, Command};
use tokio::time::timeout;

use super::build;
use crate::harness::{Client, Cluster, until};

const JAR: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/clients/spring/shop.jar");

/// Spring is slow to start on a busy machine.
const START_TIME_MAX: Duration = Duration::from_secs(120);

struct Shop {
    process: Child,
    dir: TempDir,
}

impl Shop {
    fn start(cluster: &Cluster, settings: &[&str]) -> Self {
        let servers: Vec<_> = cluster.iter().map(|node| node.address.as_str()).collect();
        let dir = tempfile::tempdir().unwrap();
        let process = Command::new("java")
            .args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"])
            .args(["-DJM.LOG.PATH=.", "-DJM.SNAPSHOT.PATH=.", "-Djava.io.tmpdir=.", "-jar", JAR])
            .arg(format!("--spring.cloud.nacos.server-addr={}", servers.join(",")))
            .arg("--server.port=0")
            .args(settings)
            .current_dir(dir.path())
            .stdout(File::create(dir.path().join("log")).unwrap())
            .kill_on_drop(true)
            .spawn();
        Self { process: process.unwrap(), dir }
    }

    fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.dir.path().join("log")).unwrap()).into()
    }

    /// `None` if it exits instead.
    async fn started(&mut self) -> Option<Client> {
        let outcome = async {
            while !self.log().contains("Listening config: dataId=shop.yml") {
                if timeout(Duration::from_millis(100), self.process.wait()).await.is_ok() {
                    return None;
                }
            }
            let log = self.log();
            let port = log.split_once("Tomcat started on port ")?.1.split(' ').next()?;
            Some(Client::new(format!("127.0.0.1:{port}")))
        };
        timeout(START_TIME_MAX, outcome).await.unwrap_or_else(|_| panic!("{}", self.log()))
    }
}

async fn greet(cluster: &Cluster, greeting: &str) {
    let content = format!("greeting: {greeting}");
    cluster[0].publish_with("shop.yml", &content, &[("group", "DEFAULT_GROUP")]).await;
}

async fn cluster_with_a_greeting() -> Cluster {
    build("spring");
    let cluster = Cluster::start(&[]).await;
    greet(&cluster, "hello").await;
    cluster
}

#[tokio::test]
async fn it_starts_from_a_config_and_shows_a_change() {
    let cluster = cluster_with_a_greeting().await;
    let mut shop = Shop::start(&cluster, &[]);
    let web = shop.started().await.unwrap_or_else(|| panic!("{}", shop.log()));
    assert_eq!(web.fetch("/greeting").await.ok(), "hello");

    greet(&cluster, "你好").await;
    until("the value is refreshed", || async { web.fetch("/greeting").await.body == "你好" }).await;
}

#[tokio::test]
async fn with_discovery_on_it_registers_with_the_same_servers() {
    let cluster = cluster_with_a_greeting().await;
    let on = [
        "--spring.cloud.nacos.discovery.enabled=true",
        "--spring.cloud.nacos.discovery.ip=127.0.0.1",
    ];
    let mut shop = Shop::start(&cluster, &on);
    let web = shop.started().await.unwrap_or_else(|| panic!("{}", shop.log()));

    let list = cluster[1].ask("GET /v1/ns/instance/list?serviceName=shop", &[]).await.json();
    assert_eq!(format!("127.0.0.1:{}", list["hosts"][0]["port"]), web.address, "{list}");
}
