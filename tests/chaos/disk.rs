//! A small ext4 file system for each node, which can be filled and can lose its power.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::sandbox::succeed;

const BYTES: u64 = 400 << 20;

pub struct Disk {
    image: PathBuf,
    mount_point: PathBuf,
}

impl Disk {
    pub fn is_possible() -> bool {
        let trial = "cd /run && truncate -s 8M image && mkfs.ext4 -q image && mkdir trial &&
                     mount -o loop image trial && xfs_io -x -c shutdown trial && umount trial";
        Command::new("sh").args(["-c", trial]).output().unwrap().status.success()
    }

    pub fn at(mount_point: &Path) -> Self {
        let disk =
            Self { image: mount_point.with_extension("ext4"), mount_point: mount_point.into() };
        fs::create_dir(mount_point).unwrap();
        File::create(&disk.image).unwrap().set_len(BYTES).unwrap();
        succeed(Command::new("mkfs.ext4").args(["-q", "-m0", "-b4096"]).arg(&disk.image));
        disk.mount();
        disk
    }

    fn mount(&self) {
        // Left to itself, ext4 would commit every five seconds, and hide a missing sync.
        let options = ["-o", "loop,commit=600,noauto_da_alloc"];
        succeed(Command::new("mount").args(options).args([&self.image, &self.mount_point]));
    }

    /// Throws away all that has not been synced. Its node must be dead.
    pub fn cut_power(&self) {
        let witness = self.mount_point.join("lost+found/unsynced");
        fs::create_dir_all(witness.parent().unwrap()).unwrap();
        fs::write(&witness, "this must vanish").unwrap();

        succeed(Command::new("xfs_io").args(["-x", "-c", "shutdown"]).arg(&self.mount_point));
        succeed(Command::new("umount").arg(&self.mount_point));
        self.mount();
        match fs::read(witness) {
            Ok(content) => assert_eq!(content, b"", "an unsynced write has survived"),
            Err(error) => assert_eq!(error.kind(), ErrorKind::NotFound),
        }
    }

    pub fn fill(&self) {
        let mut ballast = File::create(self.ballast()).unwrap();
        // This fails, having taken nearly all that there is.
        Command::new("fallocate")
            .args(["-l", &BYTES.to_string()])
            .arg(self.ballast())
            .output()
            .unwrap();
        std::io::Seek::seek(&mut ballast, std::io::SeekFrom::End(0)).unwrap();
        let error = std::iter::repeat_with(|| ballast.write_all(&[0; 4096])).find_map(Result::err);
        assert_eq!(error.unwrap().kind(), ErrorKind::StorageFull);
    }

    pub fn make_room(&self) {
        fs::remove_file(self.ballast()).unwrap();
        // Or a power loss would bring it back.
        File::open(&self.mount_point).unwrap().sync_all().unwrap();
    }

    fn ballast(&self) -> PathBuf {
        self.mount_point.join("ballast")
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        succeed(Command::new("umount").arg("--lazy").arg(&self.mount_point));
    }
}
