//! The randomness that the kernel gives the simulation's thread.

use std::cell::RefCell;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

thread_local! {
    static SOURCE: RefCell<Option<Xoshiro256PlusPlus>> = const { RefCell::new(None) };
}

/// The thread must be new: `rand`, tokio and every `HashMap` ask the kernel only once in each.
pub fn seed_this_thread(seed: u64) {
    SOURCE.set(Some(Xoshiro256PlusPlus::seed_from_u64(seed)));
}

/// `false` on any other thread.
pub fn fill(bytes: &mut [u8]) -> bool {
    SOURCE.with_borrow_mut(|source| source.as_mut().map(|it| it.fill_bytes(bytes)).is_some())
}
