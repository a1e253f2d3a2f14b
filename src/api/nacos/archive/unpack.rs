//! Reads a zip as people make them, within the limits on entries and unpacked size.

use std::io::{Cursor, Read};

use bytes::Bytes;
use zip::ZipArchive;
use zip::unstable::read::ZipIterable;

use super::Layout;
use super::metadata::Metadata;
use super::names::{decode, first_segments, is_litter, segments, unescape};
use crate::model::{ConfigKey, Invalid, limits};
use crate::service::{Draft, Error};

#[derive(Default)]
pub struct Unpacked {
    pub drafts: Vec<Draft>,
    pub skipped: Vec<Skipped>,
}

/// An entry that is not a config.
pub struct Skipped {
    pub name: String,
    pub reason: &'static str,
}

pub enum Unreadable {
    Zip(String),
    Metadata(String),
    Refused(Error),
}

struct File {
    index: usize,
    name: String,
}

struct Zip<'a> {
    archive: ZipArchive<Cursor<&'a [u8]>>,
    /// What may still be unpacked, whatever sizes the zip claims.
    bytes_left: usize,
}

/// A file in a config's place that cannot be one fails the whole, as it would in Nacos.
pub fn unpack(zip: &[u8], namespace: &str) -> Result<Unpacked, Unreadable> {
    let (mut zip, mut unpacked) = (Zip::open(zip)?, Unpacked::default());
    let files = zip.files(&mut unpacked)?;
    let depth = usize::from(is_wrapped(&files)?);

    let layouts = files.iter().filter_map(|file| match first_segments(&file.name)[depth..] {
        [name] => Some((Layout::of_file(name)?, file)),
        _ => None,
    });
    let described_by = layouts.max_by_key(|(layout, _)| *layout);
    let about_metadata = |cause: String| {
        Unreadable::Metadata(format!(
            "{}: {cause}",
            described_by.map_or("", |(_, file)| &file.name)
        ))
    };
    let mut metadata = match described_by {
        Some((layout, file)) => {
            let text = zip.read(file)?;
            let text =
                str::from_utf8(&text).map_err(|_| about_metadata("it is not UTF-8".into()))?;
            Metadata::parse(layout, text)
        }
        None => Metadata::parse(Layout::V1, ""),
    }
    .map_err(about_metadata)?;

    for file in
        files.iter().filter(|file| described_by.is_none_or(|(_, it)| it.index != file.index))
    {
        let [group, data_id] = first_segments(&file.name)[depth..] else {
            unpacked.skip(&file.name, "its path is not group/dataId");
            continue;
        };
        let (group, data_id) = (unescape(group), unescape(data_id));
        let Some(details) = metadata.take(&group, &data_id).map_err(about_metadata)? else {
            unpacked.skip(&file.name, "it is not listed in .metadata.yml");
            continue;
        };
        let key = ConfigKey::new(namespace, &group, &data_id).map_err(|cause| {
            Unreadable::Refused(
                Invalid::new("file", format!("{:?} has an {cause}", file.name)).into(),
            )
        })?;
        unpacked.drafts.push(Draft::new(key, zip.read(file)?, details));
    }
    for name in metadata.into_unused() {
        unpacked.skip(&name, "it is in the metadata, but has no file");
    }
    Ok(unpacked)
}

/// Whether somebody has zipped a folder rather than what is in it. A file directly in that folder
/// could be a config, with the folder as its group, so only a metadata file settles that.
fn is_wrapped(files: &[File]) -> Result<bool, Unreadable> {
    let paths: Vec<_> = files.iter().map(|file| first_segments(&file.name)).collect();
    if !paths.iter().all(|path| path.len() > 1 && path[0] == paths[0][0]) {
        return Ok(false);
    }
    let at_depth = |depth| paths.iter().filter(move |path| path.len() == depth);
    match (at_depth(2).next(), at_depth(3).next()) {
        _ if at_depth(2).any(|path| Layout::of_file(path[1]).is_some()) => Ok(true),
        (Some(shallow), Some(deep)) => Err(Unreadable::Zip(format!(
            "{:?} may be a group or a folder of groups; remove either {:?} or {:?}, and their like",
            shallow[0],
            shallow.join("/"),
            deep.join("/")
        ))),
        (shallow, _) => Ok(shallow.is_none()),
    }
}

impl Unpacked {
    fn skip(&mut self, name: &str, reason: &'static str) {
        self.skipped.push(Skipped { name: name.into(), reason });
    }
}

impl<'a> Zip<'a> {
    fn open(zip: &'a [u8]) -> Result<Self, Unreadable> {
        let unreadable =
            |error| Unreadable::Zip(format!("the file is not a readable zip: {error}"));
        // This counts the entries without loading them.
        let entries =
            ZipIterable::try_new(Cursor::new(zip), Default::default()).map_err(unreadable)?;
        if entries.len() > limits::ARCHIVE_ENTRIES_MAX {
            return Err(too_large(format!(
                "it has more than {} entries",
                limits::ARCHIVE_ENTRIES_MAX
            )));
        }
        let archive = ZipArchive::new(Cursor::new(zip)).map_err(unreadable)?;
        if archive.has_duplicate_names() {
            return Err(Unreadable::Zip("two entries of the zip have the same name".into()));
        }
        Ok(Self { archive, bytes_left: limits::ARCHIVE_BYTES_MAX })
    }

    /// Those that somebody has put there on purpose.
    fn files(&self, unpacked: &mut Unpacked) -> Result<Vec<File>, Unreadable> {
        let mut files = Vec::new();
        for index in 0..self.archive.len() {
            let entry =
                self.archive.by_index_data(index).map_err(|it| Unreadable::Zip(it.to_string()))?;
            let name = decode(&entry);
            // By the decoded name: in GBK, the second byte of a character can be a backslash.
            if name.ends_with(['/', '\\']) {
                continue;
            } else if segments(&name).any(is_litter) {
                unpacked.skip(&name, "the system or the archiver has left it there");
            } else if segments(&name).any(|segment| segment == "..") {
                unpacked.skip(&name, "its path leads out of the zip");
            } else if entry.is_symlink() {
                unpacked.skip(&name, "it is a symbolic link");
            } else {
                files.push(File { index, name });
            }
        }
        Ok(files)
    }

    fn read(&mut self, File { index, name }: &File) -> Result<Bytes, Unreadable> {
        let unreadable = |error| Unreadable::Zip(format!("{name:?} cannot be unpacked: {error}"));
        let entry = self.archive.by_index(*index).map_err(|error| unreadable(error.to_string()))?;
        let mut content = Vec::new();
        let read = entry.take(self.bytes_left as u64 + 1).read_to_end(&mut content);
        read.map_err(|error| unreadable(error.to_string()))?;
        self.bytes_left = self.bytes_left.checked_sub(content.len()).ok_or_else(|| {
            too_large(format!("it unpacks to more than {} bytes", limits::ARCHIVE_BYTES_MAX))
        })?;
        Ok(content.into_boxed_slice().into())
    }
}

fn too_large(problem: String) -> Unreadable {
    Unreadable::Refused(Error::TooLarge(Invalid::new("file", problem)))
}
