//! Receipts of the newest releases that had an idempotency key, which make a retry safe.

use std::collections::{HashMap, VecDeque};

use serde::{Deserialize, Serialize};

use crate::model::{Declined, limits};

type Digest = [u8; 16];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Retry {
    /// A hash of the caller's name and its idempotency key, so that callers' keys cannot collide.
    pub key: Digest,
    pub request: Digest,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    /// How many were issued before it.
    pub number: u64,
    pub retry: Retry,
    pub revision: u64,
}

impl Receipt {
    /// Its place in the store, where a later one overwrites it.
    pub fn slot(&self) -> u64 {
        self.number % limits::RECEIPTS_KEPT
    }

    /// The revision that `retry`, which has the same key, is a repeat of.
    pub fn answer(&self, retry: &Retry) -> Result<u64, Declined> {
        (self.retry == *retry).then_some(self.revision).ok_or(Declined::KeyReused)
    }
}

#[derive(Default)]
pub struct Receipts {
    by_key: HashMap<Digest, Receipt>,
    oldest_first: VecDeque<Digest>,
    issued: u64,
}

impl Receipts {
    pub fn of(mut stored: Vec<Receipt>) -> Self {
        let mut receipts = Self::default();
        stored.sort_by_key(|receipt| receipt.number);
        stored.into_iter().for_each(|receipt| receipts.add(receipt));
        receipts
    }

    /// Receipts must be added in the order of their numbers.
    pub fn add(&mut self, receipt: Receipt) {
        if self.oldest_first.len() as u64 == limits::RECEIPTS_KEPT
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.by_key.remove(&oldest);
        }
        self.oldest_first.push_back(receipt.retry.key);
        self.by_key.insert(receipt.retry.key, receipt);
        self.issued = receipt.number + 1;
    }

    /// The receipt with that key if there is one, and the number of the next.
    pub fn look_up(&self, retry: &Retry) -> (Option<Receipt>, u64) {
        (self.by_key.get(&retry.key).copied(), self.issued)
    }
}
