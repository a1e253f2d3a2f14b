//! Reading a file of which the disk cannot return every sector.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

/// The kernel fails a read by whole pages.
const PAGE_BYTES: usize = 4096;

/// What cannot be read is filled with bytes that fail every checksum. Zeros would pass for a torn write.
pub fn read_around(file: &File) -> io::Result<Vec<u8>> {
    fill(file.metadata()?.len() as usize, |bytes, offset| file.read_exact_at(bytes, offset as u64))
}

fn fill(length: usize, read: impl Fn(&mut [u8], usize) -> io::Result<()>) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    if read(&mut bytes, 0).is_err() {
        for (number, page) in bytes.chunks_mut(PAGE_BYTES).enumerate() {
            match read(page, number * PAGE_BYTES) {
                Err(error) if error.raw_os_error() == Some(libc::EIO) => page.fill(0xbd),
                result => result?,
            }
        }
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_page_that_the_disk_refuses_is_lost() {
        let read_with = |code| {
            fill(2 * PAGE_BYTES + 5, |bytes, offset| {
                bytes.fill(1);
                let is_bad = (offset..offset + bytes.len()).contains(&(PAGE_BYTES + 9));
                if is_bad { Err(io::Error::from_raw_os_error(code)) } else { Ok(()) }
            })
        };
        let expected = [&[1; PAGE_BYTES][..], &[0xbd; PAGE_BYTES], &[1; 5]].concat();
        assert!(read_with(libc::EIO).unwrap() == expected);
        assert!(read_with(libc::ENOMEM).is_err());
    }
}
