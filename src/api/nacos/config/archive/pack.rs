//! Writes a zip as fast as it is read. Only its directory and its metadata gather in memory.

use std::io;
use std::io::Write;
use std::sync::Arc;

use bytes::Bytes;
use futures::{Stream, stream};
use parking_lot::Mutex;
use zip::ZipWriter;
use zip::write::{SimpleFileOptions, StreamWriter};

use super::Layout;
use super::names::escape;
use crate::config::ExportCursor;
use crate::model::limits;
use crate::runtime::on_disk;

/// A piece of the answer is closed by the config that takes it past this size.
const PIECE_BYTES: usize = 256 << 10;

struct Packer {
    configs: ExportCursor,
    layout: Layout,
    metadata: String,
    /// Of the configs so far, and of their contents.
    count: usize,
    bytes: usize,
    zip: ZipWriter<StreamWriter<Outbox>>,
    outbox: Outbox,
}

/// What has been written and not yet sent.
#[derive(Clone, Default)]
struct Outbox(Arc<Mutex<Vec<u8>>>);

pub fn pack(configs: ExportCursor, layout: Layout) -> impl Stream<Item = io::Result<Bytes>> {
    let outbox = Outbox::default();
    let zip = ZipWriter::new_stream(outbox.clone());
    let packer =
        Packer { configs, layout, metadata: String::new(), count: 0, bytes: 0, zip, outbox };
    stream::try_unfold(Some(packer), |packer| {
        on_disk(|| packer.map(Packer::next_piece).transpose())
    })
}

impl Packer {
    fn next_piece(mut self) -> io::Result<(Bytes, Option<Self>)> {
        while self.outbox.0.lock().len() < PIECE_BYTES {
            let Some((key, version)) = self.configs.next_config()? else { return self.finish() };
            let [_, group, data_id] = key.parts();
            self.layout.describe(&mut self.metadata, group, data_id, &version.config.details);
            self.stay_importable(version.content.len())?;
            self.add(&format!("{}/{}", escape(group), escape(data_id)), &version.content)?;
        }
        Ok((self.outbox.take(), Some(self)))
    }

    /// Breaks off rather than make a zip that would be refused.
    fn stay_importable(&mut self, content_bytes: usize) -> io::Result<()> {
        (self.count, self.bytes) = (self.count + 1, self.bytes + content_bytes);
        if self.count > limits::ARCHIVE_CONFIGS_MAX
            || self.bytes > limits::ARCHIVE_BYTES_MAX
            || self.metadata.len() > limits::ARCHIVE_METADATA_BYTES_MAX
        {
            let reason = "broke off an export that is too large to import; export \
                fewer groups at a time, or take a backup";
            tracing::warn!(configs = self.count, bytes = self.bytes, "{reason}");
            return Err(io::Error::other(reason));
        }
        Ok(())
    }

    fn finish(mut self) -> io::Result<(Bytes, Option<Self>)> {
        let metadata = std::mem::take(&mut self.metadata);
        if !metadata.is_empty() {
            self.add(self.layout.file_name(), metadata.as_bytes())?;
        }
        drop(metadata);
        self.zip.finish()?;
        Ok((self.outbox.take(), None))
    }

    fn add(&mut self, path: &str, content: &[u8]) -> io::Result<()> {
        // Deflated, since Java cannot read a stored entry whose size comes after it.
        self.zip.start_file(path, SimpleFileOptions::default().compression_level(Some(1)))?;
        self.zip.write_all(content)
    }
}

impl Outbox {
    fn take(&self) -> Bytes {
        std::mem::take(&mut *self.0.lock()).into()
    }
}

impl Write for Outbox {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
