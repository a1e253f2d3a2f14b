//! Releases and watches. Configs are in group `G` of the default namespace.

use futures::StreamExt;
use reqwest::{Body, Method, RequestBuilder};
use serde_json::{Value, json};
use sse_stream::SseStream;

use super::{Answer, Client, in_time};

pub fn put(data_id: &str, content: &str) -> Value {
    json!({ "group": "G", "dataId": data_id, "content": content })
}

pub fn remove(data_id: &str) -> Value {
    json!({ "group": "G", "dataId": data_id, "delete": true })
}

impl Answer {
    #[track_caller]
    pub fn revision(self) -> u64 {
        self.json()["revision"].as_u64().unwrap()
    }

    #[track_caller]
    pub fn problem(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.body);
        serde_json::from_str(&self.body).unwrap()
    }
}

impl Client {
    /// `path` is under `/quorate/v1/`.
    pub fn posting(&self, path: &str, body: &Value) -> RequestBuilder {
        self.request(Method::POST, &format!("/quorate/v1/{path}")).json(body)
    }

    pub async fn post(&self, path: &str, body: Value) -> Answer {
        Answer::to(self.posting(path, &body)).await
    }

    pub async fn look(&self, path: &str) -> Answer {
        self.fetch(&format!("/quorate/v1/{path}")).await
    }

    pub async fn try_release(&self, changes: &[Value]) -> Answer {
        self.post("releases", json!({ "changes": changes })).await
    }

    pub async fn release(&self, changes: &[Value]) -> u64 {
        self.try_release(changes).await.revision()
    }

    pub async fn watch(&self, query: &str) -> Events {
        Events::of(self.request(Method::GET, &format!("/quorate/v1/watch?{query}"))).await
    }
}

pub struct Events(SseStream<Body>);

impl Events {
    pub async fn of(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap().error_for_status().unwrap();
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        Self(SseStream::new(response.into()))
    }

    /// The next that is not about progress: its kind and its data.
    pub async fn next(&mut self) -> (String, Value) {
        in_time("an event", async {
            loop {
                let event = self.0.next().await.unwrap().unwrap();
                let data: Value = serde_json::from_str(&event.data.unwrap()).unwrap();
                assert_eq!(event.id, data["revision"].as_u64().map(|it| it.to_string()));
                if let Some(kind) = event.event.filter(|kind| kind != "progress") {
                    return (kind, data);
                }
            }
        })
        .await
    }

    pub async fn release(&mut self) -> Value {
        let (kind, data) = self.next().await;
        assert_eq!(kind, "release", "{data}");
        data
    }
}
