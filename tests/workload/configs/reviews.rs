//! Change requests in a guarded namespace, with enough approvals and without.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::time::sleep;

use self::Step::{Approve, Edit, PublishDuringEdit};
use super::Shared;
use super::asking::answer_to;
use crate::harness::{Answer, Client, md5, put};
use crate::workload::change_control::User::{self, Ann, Author, Bob};
use crate::workload::change_control::{APPROVALS_NEEDED, Approval, FIRST_CONTENT};
use crate::workload::requests::sent_by;

pub const NAMESPACE: &str = "guarded";
pub const CONFIG: &str = "prices";

const STEP_TIME: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
enum Step {
    /// With the version that the user has looked at.
    Approve(User, u64),
    /// Makes version 2.
    Edit,
    PublishDuringEdit,
}

/// What happens to a change request before its author tries to publish it.
const STORIES: &[&[Step]] = &[
    &[Approve(Ann, 1), Approve(Bob, 1)],
    &[Approve(Ann, 1), Edit, Approve(Ann, 2), Approve(Bob, 2)],
    &[Approve(Ann, 1), Approve(Bob, 1), PublishDuringEdit],
    &[Approve(Ann, 1), Approve(Bob, 1), Edit],
    &[Approve(Ann, 1), Edit, Approve(Bob, 2)],
    &[Edit, Approve(Ann, 2), Approve(Bob, 1)],
    &[Approve(Ann, 1), Approve(Ann, 1)],
    &[Approve(Ann, 1), Approve(Author, 1)],
    &[],
];

#[derive(Clone, Copy)]
struct ChangeRequest {
    id: u64,
    /// Ours, since the first content is needed before there is an id.
    number: u64,
}

/// Guards the namespace, and returns the token of each [`User`]. The author is the admin.
pub async fn guard(admin: &Client) -> [String; 3] {
    admin.create_namespace(NAMESPACE).await;
    admin.publish_with(CONFIG, FIRST_CONTENT, &[("tenant", NAMESPACE)]).await;
    let path = format!("/quorate/v1/namespaces/{NAMESPACE}/settings");
    let settings = json!({"approvals": APPROVALS_NEEDED});
    let answer = Answer::to(admin.request(Method::PUT, &path).json(&settings)).await;
    assert_eq!(answer.status, 204, "{}", answer.body);
    let everything = format!("{NAMESPACE}:*:*");
    let grants = [(everything.as_str(), "rw")];
    let ann = admin.create_user("ann", &grants).await;
    let bob = admin.create_user("bob", &grants).await;
    [admin.clone(), ann, bob].map(|user| user.token.unwrap())
}

fn content(number: u64, version: u64) -> String {
    format!("version {version} of request {number}")
}

fn proposal(number: u64, version: u64) -> Value {
    json!({"namespace": NAMESPACE, "changes": [put(CONFIG, &content(number, version))]})
}

/// The change request, unless the answer is a refusal.
fn accepted(answer: Answer) -> Option<Value> {
    (answer.status != 409).then(|| answer.json())
}

impl Shared {
    pub(super) async fn review(self: Arc<Self>, tokens: [String; 3], mut random: StdRng) {
        let random = &mut random;
        let mut told = 0;
        while !self.stop_writing.is_cancelled() {
            let number = self.next_value.fetch_add(1, Relaxed);
            let opened = self.post("change-requests", &proposal(number, 1), random).await;
            let request = ChangeRequest { id: opened["id"].as_u64().unwrap(), number };
            for &step in STORIES[told % STORIES.len()] {
                match step {
                    Approve(by, version) => {
                        self.approve(request, version, by, &tokens[by as usize], random).await;
                    }
                    Edit => self.edit(request, random).await,
                    PublishDuringEdit => {
                        let mut other = StdRng::seed_from_u64(random.random());
                        let edit = self.edit(request, &mut other);
                        let publish = self.publish_reviewed(request, random);
                        tokio::join!(edit, publish);
                    }
                }
                sleep(STEP_TIME).await;
            }
            self.publish_reviewed(request, random).await;
            // Only so many may be open.
            self.conclude(request, "reject", random).await;
            self.inspect_guarded(random).await;
            told += 1;
        }
    }

    /// Tries once, so that an approval may arrive after the edit that follows it.
    async fn approve(
        &self,
        request: ChangeRequest,
        version: u64,
        by: User,
        token: &str,
        random: &mut StdRng,
    ) {
        let position = {
            let mut record = self.record.lock();
            let approvals = &mut record.change_control.approvals;
            let content = content(request.number, version);
            approvals.push(Approval { content, by, is_given: None });
            approvals.len() - 1
        };
        // An approval that names no version is of the first.
        let is_named = version > 1 || random.random_ratio(1, 2);
        let body = if is_named { json!({"version": version}) } else { json!({}) };
        let path = format!("change-requests/{}/approve", request.id);
        let approval = self.any_node(random).with_token(token).posting(&path, &body);
        let Some(answer) = answer_to(approval).await else { return };
        assert!(matches!(answer.status, 200 | 400 | 409), "{answer:?}");
        self.record.lock().change_control.approvals[position].is_given = Some(answer.status == 200);
    }

    /// Only of version 1, so that no repeat can make a third.
    async fn edit(&self, request: ChangeRequest, random: &mut StdRng) {
        let path = format!("/quorate/v1/change-requests/{}?version=1", request.id);
        let body = proposal(request.number, 2);
        let edit = self.any_node(random).request(Method::PUT, &path).json(&body);
        if let Some(edited) = answer_to(edit).await.and_then(accepted) {
            assert_eq!(edited["version"], 2, "{edited}");
        }
    }

    async fn publish_reviewed(&self, request: ChangeRequest, random: &mut StdRng) {
        let Some(published) = self.conclude(request, "publish", random).await else { return };
        let version = published["version"].as_u64().unwrap();
        self.note_sighting(md5(&content(request.number, version)), published.to_string());
        self.record.lock().reviewed.insert(request.id, version);
    }

    async fn conclude(
        &self,
        request: ChangeRequest,
        verb: &str,
        random: &mut StdRng,
    ) -> Option<Value> {
        let path = format!("change-requests/{}/{verb}", request.id);
        let conclusion = self.any_node(random).posting(&path, &json!({}));
        answer_to(conclusion).await.and_then(accepted)
    }

    /// The history keeps five changes, which is more than one story makes.
    async fn inspect_guarded(&self, random: &mut StdRng) {
        let path = format!("config/history?namespace={NAMESPACE}&group=G&dataId={CONFIG}");
        let history = self.look(&path, random).await;
        for row in history["changes"].as_array().unwrap() {
            let seen = row["md5"].as_str().unwrap_or_default();
            self.note_sighting(seen.into(), format!("the history: {row}"));
        }
        // As a tester, who would get a beta too.
        let read = self.any_node(random).reading(CONFIG).query(&[("tenant", NAMESPACE)]);
        let Some(answer) = answer_to(sent_by(true, read)).await else { return };
        let got = (answer.status != 404).then(|| answer.ok());
        self.note_sighting(got.as_deref().map(md5).unwrap_or_default(), format!("a read: {got:?}"));
    }

    fn note_sighting(&self, seen: String, place: String) {
        self.record.lock().change_control.sightings.entry(seen).or_insert(place);
    }
}
