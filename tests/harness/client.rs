use std::collections::{BTreeMap, BTreeSet};

use md5::Digest;
use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use serde_json::Value;
use tokio::task::JoinHandle;

use super::{transport, until};

pub const CONFIGS: &str = "/nacos/v1/cs/configs";
pub const LISTENER: &str = "/nacos/v1/cs/configs/listener";
pub const READINESS: &str = "/nacos/v1/console/health/readiness";

/// Plain HTTP to one node. Configs are in group `G` of the default namespace.
#[derive(Clone)]
pub struct Client {
    pub address: String,
    http: reqwest::Client,
    scheme: &'static str,
    /// Sent with every request.
    pub token: Option<String>,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

impl Answer {
    pub async fn try_to(request: RequestBuilder) -> Result<Self, transport::Error> {
        let response = transport::send(request).await?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let body = String::from_utf8(response.bytes().await?.into()).unwrap();
        Ok(Self { status, headers, body })
    }

    pub async fn to(request: RequestBuilder) -> Self {
        Self::try_to(request).await.unwrap()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    /// The body, which must have come with 200.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, 200, "{}", self.body);
        self.body
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    #[track_caller]
    pub fn assert_refused(&self, status: u16, cause: &str) {
        assert_eq!(self.status, status, "{}", self.body);
        assert!(self.body.contains(cause), "{cause:?} is not in {:?}", self.body);
    }
}

pub fn md5(content: &str) -> String {
    hex::encode(md5::Md5::digest(content))
}

/// One entry of `Listening-Configs`, for a client that holds `content`.
pub fn entry(data_id: &str, content: Option<&str>) -> String {
    format!("{data_id}\x02G\x02{}\x01", content.map(md5).unwrap_or_default())
}

/// One field, which is text, of each object in a JSON list.
#[track_caller]
pub fn column(list: &Value, field: &str) -> Vec<String> {
    let items = list.as_array().unwrap_or_else(|| panic!("not a list: {list}"));
    items.iter().map(|item| item[field].as_str().unwrap().to_owned()).collect()
}

/// Fails unless the object `actual` has at least the fields of `expected`, with those values.
#[track_caller]
pub fn assert_has(actual: &Value, expected: &Value) {
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(actual.get(name), Some(value), "{name} of {actual}");
    }
}

impl Client {
    pub fn new(address: String) -> Self {
        Self { address, http: Self::builder().build().unwrap(), scheme: "http", token: None }
    }

    /// Trusts no authority until it is given one.
    pub fn builder() -> reqwest::ClientBuilder {
        #[expect(deprecated, reason = "it is the one that the server is built with")]
        tokio_rustls::rustls::crypto::ring::default_provider().install_default().ok();
        reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(3 * super::GIVE_UP)
    }

    /// With connections of its own, which use TLS.
    pub fn over_tls(&self, builder: reqwest::ClientBuilder) -> Self {
        Self { http: builder.build().unwrap(), scheme: "https", ..self.clone() }
    }

    pub fn with_token(&self, token: &str) -> Self {
        Self { token: Some(token.into()), ..self.clone() }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request =
            self.http.request(method, format!("{}://{}{path}", self.scheme, self.address));
        self.token.iter().fold(request, RequestBuilder::bearer_auth)
    }

    pub async fn fetch(&self, path: &str) -> Answer {
        Answer::to(self.request(Method::GET, path)).await
    }

    /// `line` is a method and a path under `/nacos`, which may have a query of its own.
    pub fn asking(&self, line: &str, query: &[(&str, &str)]) -> RequestBuilder {
        let (method, path) = line.split_once(' ').unwrap();
        self.request(method.parse().unwrap(), &format!("/nacos{path}")).query(query)
    }

    pub async fn ask(&self, line: &str, query: &[(&str, &str)]) -> Answer {
        Answer::to(self.asking(line, query)).await
    }

    /// Publishes with further parameters, which may name another group or namespace.
    pub async fn publish_with(&self, data_id: &str, content: &str, more: &[(&str, &str)]) {
        let usual = [("dataId", data_id), ("group", "G"), ("content", content)];
        let form: BTreeMap<_, _> = usual.iter().chain(more).copied().collect();
        assert_eq!(Answer::to(self.request(Method::POST, CONFIGS).form(&form)).await.ok(), "true");
    }

    pub async fn publish_beta(&self, data_id: &str, content: &str, addresses: &str) {
        let request = self.publishing(data_id, content).header("betaIps", addresses);
        assert_eq!(Answer::to(request).await.ok(), "true");
    }

    pub async fn create_namespace(&self, id: &str) {
        let query = [("customNamespaceId", id), ("namespaceName", id)];
        assert_eq!(self.ask("POST /v1/console/namespaces", &query).await.ok(), "true");
    }

    /// The rows of a config's history, newest first, each with its content.
    pub async fn history(&self, data_id: &str) -> Vec<Value> {
        let key = [("dataId", data_id), ("group", "G")];
        let page = self.ask("GET /v1/cs/history?search=accurate", &key).await.json();
        let mut rows = Vec::new();
        for id in column(&page["pageItems"], "id") {
            rows.push(self.ask(&format!("GET /v1/cs/history?nid={id}"), &key).await.json());
        }
        rows
    }

    pub fn reading(&self, data_id: &str) -> RequestBuilder {
        self.request(Method::GET, CONFIGS).query(&[("dataId", data_id), ("group", "G")])
    }

    pub fn publishing(&self, data_id: &str, content: &str) -> RequestBuilder {
        let form = [("dataId", data_id), ("group", "G"), ("content", content)];
        self.request(Method::POST, CONFIGS).form(&form)
    }

    pub fn deleting(&self, data_id: &str) -> RequestBuilder {
        self.request(Method::DELETE, CONFIGS).query(&[("dataId", data_id), ("group", "G")])
    }

    pub fn polling(&self, entries: &str) -> RequestBuilder {
        self.polling_for("30000", entries)
    }

    pub fn polling_for(&self, timeout: &str, entries: &str) -> RequestBuilder {
        let request = self.request(Method::POST, LISTENER).header("Long-Pulling-Timeout", timeout);
        request.form(&[("Listening-Configs", entries)])
    }

    pub async fn get(&self, data_id: &str) -> Option<String> {
        let answer = Answer::to(self.reading(data_id)).await;
        (answer.status != 404).then(|| answer.ok())
    }

    pub async fn show_all(&self, data_id: &str) -> Value {
        Answer::to(self.reading(data_id).query(&[("show", "all")])).await.json()
    }

    pub async fn publish(&self, data_id: &str, content: &str) {
        assert_eq!(Answer::to(self.publishing(data_id, content)).await.ok(), "true");
    }

    pub async fn delete(&self, data_id: &str) {
        assert_eq!(Answer::to(self.deleting(data_id)).await.ok(), "true");
    }

    /// Sends a poll, and returns once the node holds it.
    pub async fn hold(&self, entries: &str) -> JoinHandle<Answer> {
        self.hold_request(self.polling(entries)).await
    }

    pub async fn hold_request(&self, poll: RequestBuilder) -> JoinHandle<Answer> {
        let before = self.listeners().await;
        let poll = tokio::spawn(Answer::to(poll));
        until("the poll is held", || async { self.listeners().await > before }).await;
        poll
    }

    pub async fn status(&self) -> Value {
        self.fetch("/quorate/v1/status").await.json()
    }

    pub async fn listeners(&self) -> u64 {
        self.status().await["listeners"].as_u64().unwrap()
    }

    /// The ids of the voters, as this node knows them.
    pub async fn voters(&self) -> BTreeSet<String> {
        let members = self.fetch("/quorate/v1/members").await.json();
        let voters = members.as_array().unwrap().iter().filter(|member| member["voter"] == true);
        voters.map(|member| member["id"].as_str().unwrap().to_owned()).collect()
    }

    pub async fn id(&self) -> String {
        self.status().await["id"].as_str().unwrap().to_owned()
    }

    /// The value of one series, such as `name{label="x"}`.
    pub async fn metric(&self, series: &str) -> f64 {
        let text = self.fetch("/metrics").await.ok();
        let value = text.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
        value.unwrap_or_else(|| panic!("{series} is not among:\n{text}")).parse().unwrap()
    }

    pub async fn is_ready(&self) -> bool {
        let answer = Answer::try_to(self.request(Method::GET, READINESS)).await;
        answer.is_ok_and(|answer| answer.status == 200)
    }

    pub async fn wait_until_ready(&self) {
        until(&format!("{} is ready", self.address), || self.is_ready()).await;
    }

    /// The log would not do, since a slow start leaves the same line in it.
    pub async fn wait_until_refusing(&self) {
        until("the node knows of its outage", || async { self.status().await["serving"] == false })
            .await;
    }

    pub async fn wait_until_alive(&self) {
        let liveness = || self.request(Method::GET, "/nacos/v1/console/health/liveness");
        until("the node is alive", || async { Answer::try_to(liveness()).await.is_ok() }).await;
    }
}
