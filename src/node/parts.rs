//! A large command enters the log in small parts, and a last small entry commits it. Other entries
//! go in between, so none waits behind megabytes.
//!
//! Until then the parts are replicated state like any other: the log may be purged between them, or
//! replaced by a snapshot. Each node sends one large command at a time, which bounds what is held.

use std::collections::{BTreeSet, HashMap};
use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::model::{NodeId, OVERHEAD, Operation};
use crate::store::{Table, Transaction, View, codec};

const PART_BYTES: usize = 256 << 10;

/// A command's bytes may be more than its weight says, but never by this much.
const UPLOAD_BYTES_MAX: usize = 4 * crate::model::limits::COMMAND_BYTES_MAX;

/// An upload that gains no part for this long has been given up.
const IDLE_TIME: Duration = Duration::from_secs(30);

/// By node and offset.
const PARTS: Table<(u64, u64), Part> = Table::new("p");

/// Names one large command on its way into the log.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct UploadId {
    node: NodeId,
    /// In microseconds. It tells a late part of the node's last upload from one of its next.
    started_at: u64,
    bytes: usize,
}

/// The parts of an upload may come in any order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    upload: UploadId,
    offset: usize,
    bytes: Bytes,
}

impl Operation for Part {
    fn weight(&self) -> usize {
        OVERHEAD + self.bytes.len()
    }
}

/// Stands for the command that the parts spell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assemble {
    upload: UploadId,
    subjects: Vec<String>,
}

impl Assemble {
    pub fn command_bytes(&self) -> usize {
        self.upload.bytes
    }
}

impl Operation for Assemble {
    fn subjects(&self) -> Vec<&str> {
        self.subjects.iter().map(String::as_str).collect()
    }

    fn weight(&self) -> usize {
        OVERHEAD + self.subjects.iter().map(String::len).sum::<usize>()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DiscardParts(UploadId);

impl Operation for DiscardParts {}

pub fn split(node: NodeId, command: &impl Serialize, subjects: Vec<&str>) -> (Vec<Part>, Assemble) {
    let whole = Bytes::from(codec::encode(command));
    let started_at = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64;
    let upload = UploadId { node, started_at, bytes: whole.len() };
    let part = |(number, bytes)| Part {
        upload,
        offset: number * PART_BYTES,
        bytes: whole.slice_ref(bytes),
    };
    let subjects = subjects.into_iter().map(Into::into).collect();
    (whole.chunks(PART_BYTES).enumerate().map(part).collect(), Assemble { upload, subjects })
}

/// The table of parts, in memory, so that the last entry has little left to do.
#[derive(Default)]
pub struct Uploads(HashMap<NodeId, Upload>);

struct Upload {
    id: UploadId,
    offsets: BTreeSet<usize>,
    whole: Vec<u8>,
}

impl Uploads {
    pub fn load(view: &View) -> io::Result<Self> {
        let mut uploads = Self::default();
        view.all(PARTS).try_for_each(|part| part.map(|part| uploads.hold(&part)))?;
        Ok(uploads)
    }

    pub fn add(&mut self, part: &Part, transaction: &mut Transaction) {
        match self.0.get(&part.upload.node).map(|held| held.id) {
            Some(held) if held.started_at > part.upload.started_at => return,
            Some(held) if held != part.upload => drop(self.take(held, transaction)),
            _ => {}
        }
        self.hold(part);
        transaction.put(PARTS, &row(part.upload, part.offset), part);
    }

    /// `None` if a part is missing.
    pub fn assemble<C: DeserializeOwned>(
        &mut self,
        &Assemble { upload, .. }: &Assemble,
        transaction: &mut Transaction,
    ) -> io::Result<Option<C>> {
        let is_whole = |it: &Upload| it.offsets.len() == upload.bytes.div_ceil(PART_BYTES);
        let taken = self.take(upload, transaction).filter(is_whole);
        tracing::debug!(is_whole = taken.is_some(), "putting a large write together");
        taken.map(|it| codec::decode(&it.whole)).transpose()
    }

    pub fn discard(&mut self, &DiscardParts(id): &DiscardParts, transaction: &mut Transaction) {
        self.take(id, transaction);
    }

    pub fn hold(&mut self, &Part { upload: id, offset, ref bytes }: &Part) {
        // One that cannot be a part of any command counts as missing.
        if id.bytes > UPLOAD_BYTES_MAX || offset.saturating_add(bytes.len()) > id.bytes {
            return;
        }
        let new = || Upload { id, offsets: BTreeSet::new(), whole: vec![0; id.bytes] };
        let upload = self.0.entry(id.node).or_insert_with(new);
        upload.offsets.insert(offset);
        upload.whole[offset..][..bytes.len()].copy_from_slice(bytes);
    }

    fn take(&mut self, id: UploadId, transaction: &mut Transaction) -> Option<Upload> {
        self.0.get(&id.node).filter(|held| held.id == id)?;
        let upload = self.0.remove(&id.node)?;
        upload.offsets.iter().for_each(|&offset| transaction.delete(PARTS, &row(id, offset)));
        Some(upload)
    }

    fn progress(&self) -> Vec<(UploadId, usize)> {
        self.0.values().map(|upload| (upload.id, upload.offsets.len())).collect()
    }
}

fn row(upload: UploadId, offset: usize) -> (u64, u64) {
    (upload.node.into(), offset as u64)
}

pub async fn discard_abandoned(
    context: Arc<Context>,
    uploads: Arc<Mutex<Uploads>>,
) -> anyhow::Result<Infallible> {
    let mut before = Vec::new();
    loop {
        tokio::time::sleep(IDLE_TIME).await;
        let now = uploads.lock().progress();
        for idle in now.iter().filter(|it| before.contains(*it) && context.raft.believes_it_leads())
        {
            // If this fails, the next round finds it again.
            context.commit(DiscardParts(idle.0)).await.ok();
        }
        before = now;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::ConfigView;
    use crate::model::{Declined, Reply};
    use crate::node::samples::{Bench, command, key, publish};
    use crate::raft::StateMachine;
    use crate::store::codec::assert_golden;

    fn upload(node: u64, started_at: u64, content: &str) -> (Vec<Part>, Assemble) {
        let (mut parts, mut assemble) = split(node.into(), &command(publish("a", content)), vec![]);
        parts.iter_mut().for_each(|part| part.upload.started_at = started_at);
        assemble.upload.started_at = started_at;
        (parts, assemble)
    }

    fn add<'p>(node: &Bench, parts: impl IntoIterator<Item = &'p Part>) {
        parts.into_iter().for_each(|part| _ = node.apply(1, part.clone()).unwrap());
    }

    fn rows(node: &Bench) -> usize {
        View::new(&node.store).unwrap().all(PARTS).count()
    }

    fn content(node: &Bench) -> Option<Bytes> {
        let view = ConfigView::new(&node.store).unwrap();
        view.variants(&key("a")).unwrap().main().map(|config| view.content(config).unwrap())
    }

    #[test]
    fn parts_in_any_order_outlast_a_restart_and_another_nodes_upload() {
        let (node, text) = (Bench::new(), String::from_iter((0..200_000).map(|n| n.to_string())));
        let ((parts, assemble), (others, _)) = (upload(1, 5, &text), upload(2, 9, &text[1..]));
        add(&node, parts[2..].iter().rev().chain(&others[..1]));
        node.state.reload().unwrap();
        add(&node, &parts[..2]);
        assert_eq!(content(&node), None);

        assert_eq!(node.apply(2, assemble), Ok(Reply::Done));
        assert!(content(&node).unwrap() == text);
        assert_eq!(rows(&node), 1);
        node.apply(3, DiscardParts(others[0].upload)).unwrap();
        assert_eq!(rows(&node), 0);
    }

    #[test]
    fn a_part_that_fits_no_command_counts_as_missing() {
        let (node, (parts, assemble)) = (Bench::new(), upload(1, 5, "a"));
        let huge = UploadId { bytes: usize::MAX, ..parts[0].upload };
        add(
            &node,
            &[Part { upload: huge, ..parts[0].clone() }, Part { offset: 1, ..parts[0].clone() }],
        );
        node.state.reload().unwrap();
        assert_eq!(node.apply(2, assemble), Err(Declined::PartsLost));
    }

    #[test]
    fn a_nodes_next_upload_replaces_its_last_whose_late_parts_do_no_harm() {
        let (node, [old, new]) = (Bench::new(), ["o", "n"].map(|it| it.repeat(2 * PART_BYTES)));
        let ((old_parts, old_assemble), (parts, assemble)) =
            (upload(1, 5, &old), upload(1, 6, &new));
        add(&node, old_parts[1..].iter().chain(&parts).chain(&old_parts[..1]));
        assert_eq!(node.apply(2, old_assemble), Err(Declined::PartsLost));
        assert_eq!(node.apply(3, assemble), Ok(Reply::Done));
        assert!(content(&node).unwrap() == new);
        assert_eq!(rows(&node), 0);
    }

    #[test]
    fn a_missing_part_declines_the_command() {
        let (node, (parts, assemble)) = (Bench::new(), upload(1, 5, &"x".repeat(2 * PART_BYTES)));
        add(&node, [&parts[0], &parts[0], &parts[2]]);
        assert_eq!(node.apply(2, assemble), Err(Declined::PartsLost));
        assert_eq!((content(&node), rows(&node)), (None, 0));
    }

    #[test]
    fn the_commands_keep_their_bytes() {
        let upload = UploadId { node: 1.into(), started_at: 2, bytes: 3 };
        assert_golden(
            &command(Part { upload, offset: 0, bytes: "x".into() }),
            "01 15 010203 00 0178",
        );
        assert_golden(
            &command(Assemble { upload, subjects: vec!["s".into()] }),
            "01 16 010203 010173",
        );
        assert_golden(&command(DiscardParts(upload)), "01 17 010203");
    }
}
