//! `audit`.

use std::num::NonZeroUsize;

use clap::Args;
use serde::{Deserialize, Serialize};

use super::options::Perform;
use crate::cli::remote::Remote;
use crate::model::limits;

/// Its fields are also the parameters of the route.
#[derive(Args, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Audit {
    /// Only what this user did. Here and in the next three, * stands for any text
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Only what came from this address
    #[arg(long, value_name = "IP")]
    address: Option<String>,
    /// Only this action, such as config.publish or 'grant.*'
    #[arg(long)]
    action: Option<String>,
    /// Only about this subject, such as 'prod/*' or a user's name
    #[arg(long)]
    subject: Option<String>,
    /// Match those four in any case
    #[arg(short, long)]
    ignore_case: bool,
    /// Only entries whose subject or detail has this text, in any case
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
    /// Only entries that are older than the one with this id
    #[arg(long, value_name = "ID")]
    before: Option<String>,
    /// How many, newest first
    #[arg(long, default_value = "50")]
    #[serde(skip)]
    limit: NonZeroUsize,
}

#[derive(Deserialize)]
struct Page {
    entries: Vec<Entry>,
    next: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    id: String,
    revision: u64,
    at: String,
    user: Option<String>,
    address: String,
    action: String,
    subject: String,
    detail: String,
}

impl Perform for Audit {
    async fn perform(mut self, remote: &Remote) -> anyhow::Result<()> {
        let mut entries: Vec<Entry> = Vec::new();
        loop {
            let limit = (self.limit.get() - entries.len()).min(limits::AUDIT_PAGE_MAX);
            let page: Page = remote.get(&format!("audit?limit={limit}"), &self).await?;
            entries.extend(page.entries);
            self.before = page.next;
            if self.before.is_none() || entries.len() >= self.limit.get() {
                break;
            }
        }
        remote.report_all(&entries, "ID\tWHEN\tWHO\tFROM\tACTION\tSUBJECT\tDETAIL", |it| {
            let who = it.user.as_deref().unwrap_or("-");
            [it.id.as_str(), &it.at, who, &it.address, &it.action, &it.subject, &it.detail]
                .map(String::from)
        })?;
        if let Some(id) = self.before.filter(|_| !remote.json) {
            eprintln!("there may be older entries; --before {id} lists them");
        }
        Ok(())
    }
}
