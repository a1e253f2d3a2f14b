//! A disk that can lose what has not been synced. The files are real, and the disk remembers what
//! each write of the log has overwritten.
//!
//! Directories, RocksDB's files and the disk cache are durable at once.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fs::File;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::fs::FileExt;

use quorate::simulation::DISK_MILLIS_MAX;

const SECTOR_BYTES: u64 = 512;

#[derive(Default)]
pub struct Disk {
    /// The most that it takes for anything.
    pub millis_max: u64,
    /// The node is to crash in the middle of a sync, soon after this many more.
    pub syncs_left: Option<u32>,
    /// It has crashed in that way, and nothing more is written.
    pub is_dead: bool,
    /// By inode.
    files: BTreeMap<u64, Unsynced>,
}

struct Unsynced {
    file: File,
    /// The length at the last sync.
    length: u64,
    /// By offset, each content that a sector has had since the last sync, except the present one.
    sectors: BTreeMap<u64, Vec<[u8; SECTOR_BYTES as usize]>>,
}

thread_local! {
    static CURRENT: RefCell<Disk> = RefCell::default();
    /// Apart from the disk, since RocksDB's threads ask too, even while they end.
    static IS_MOUNTED: Cell<bool> = const { Cell::new(false) };
}

impl Disk {
    pub fn during<T>(&mut self, work: impl FnOnce() -> T) -> T {
        DISK_MILLIS_MAX.set(self.millis_max);
        CURRENT.with_borrow_mut(|current| std::mem::swap(current, self));
        IS_MOUNTED.set(true);
        let result = work();
        IS_MOUNTED.set(false);
        CURRENT.with_borrow_mut(|current| std::mem::swap(current, self));
        result
    }

    /// Each sector that was not synced is left with any of the contents that it has had.
    pub fn cut_power(&mut self) {
        // Inodes are not simulated, so their order must not count.
        let mut files = Vec::from_iter(std::mem::take(&mut self.files).into_values());
        files.retain(|it| !it.sectors.is_empty());
        files.sort_by_cached_key(|it| std::fs::read_link(path_of(&it.file)).unwrap());
        for Unsynced { file, length, sectors } in files {
            let (loses_all, written) = (rand::random_ratio(1, 3), file.metadata().unwrap().len());
            for (offset, contents) in sectors {
                let kept = if loses_all { 0 } else { rand::random_range(0..=contents.len()) };
                contents.get(kept).inspect(|it| file.write_all_at(*it, offset).unwrap());
            }
            file.set_len(if rand::random() { length.min(written) } else { written }).unwrap();
        }
        (self.syncs_left, self.is_dead) = (None, false);
    }

    /// For files that are changed behind the node's back, as if the kernel had written all.
    pub fn settle(&mut self) {
        self.files.clear();
    }
}

fn path_of(file: &impl AsRawFd) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

fn on_current(work: impl FnOnce(&mut Disk) -> bool) -> bool {
    !IS_MOUNTED.get() || CURRENT.with_borrow_mut(work)
}

/// Returns whether the write may be made.
pub fn before_write(written: BorrowedFd, offset: u64, length: usize) -> bool {
    on_current(|disk| {
        let status = rustix::fs::fstat(written).unwrap();
        let unsynced = disk.files.entry(status.st_ino).or_insert_with(|| Unsynced {
            // Opened anew, since a duplicate would share the lock on the data directory.
            file: File::options().read(true).write(true).open(path_of(&written)).unwrap(),
            length: 0,
            sectors: BTreeMap::new(),
        });
        if unsynced.sectors.is_empty() {
            unsynced.length = status.st_size as u64;
        }
        let first = offset - offset % SECTOR_BYTES;
        for sector in (first..offset + length as u64).step_by(SECTOR_BYTES as usize) {
            let mut content = [0; SECTOR_BYTES as usize];
            unsynced.file.read_at(&mut content, sector).unwrap();
            unsynced.sectors.entry(sector).or_default().push(content);
        }
        !disk.is_dead
    })
}

/// Returns whether it has succeeded.
pub fn sync(file: BorrowedFd) -> bool {
    on_current(|disk| {
        let inode = rustix::fs::fstat(file).unwrap().st_ino;
        let Some(unsynced) = disk.files.get_mut(&inode) else { return true };
        // Rather in a write of several sectors, since only that can be torn.
        let is_due = disk.syncs_left == Some(0);
        disk.is_dead |= is_due && (unsynced.sectors.len() > 1 || rand::random_ratio(1, 4));
        disk.syncs_left = disk.syncs_left.map(|left| left.saturating_sub(1));
        if !disk.is_dead {
            unsynced.sectors.clear();
        }
        !disk.is_dead
    })
}
