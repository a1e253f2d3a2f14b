//! Reads a zip as people make them, within the limits on entries and unpacked size.

use std::io::{Read, Seek};

use bytes::Bytes;
use zip::ZipArchive;
use zip::unstable::read::ZipIterable;

use super::Layout;
use super::metadata::Metadata;
use super::names::{decode, first_segments, is_junk, segments, unescape};
use crate::config::{Draft, Drafts};
use crate::model::{ConfigKey, Details, Error, Invalid, limits};

/// A zip, in memory or in a file.
pub trait Source: Read + Seek + Send + 'static {}

impl<T: Read + Seek + Send + 'static> Source for T {}

/// The configs of a zip. Each content is unpacked when it is asked for.
pub struct Unpacked {
    zip: Zip,
    configs: Vec<(File, ConfigKey, Details)>,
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

#[derive(Clone)]
struct File {
    index: usize,
    name: String,
    /// What the zip claims that it unpacks to. No more than that is read.
    size: u64,
}

struct Zip(ZipArchive<Box<dyn Source>>);

/// A file at `group/dataId` that cannot be a config fails the whole import, as it does in Nacos.
pub fn unpack(zip: Box<dyn Source>, namespace: &str) -> Result<Unpacked, Unreadable> {
    let mut unpacked = Unpacked { zip: Zip::open(zip)?, configs: Vec::new(), skipped: Vec::new() };
    let files = unpacked.files()?;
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
            let text = unpacked.zip.read(file, limits::ARCHIVE_METADATA_BYTES_MAX)?;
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
        unpacked.configs.push((file.clone(), key, details));
    }
    unpacked.check_contents()?;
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

impl Drafts for Unpacked {
    fn read(&mut self, position: usize) -> Result<Option<Draft>, Error> {
        let Some((file, key, details)) = self.configs.get(position) else { return Ok(None) };
        let content =
            self.zip.read(file, limits::CONTENT_BYTES_MAX).map_err(
                |unreadable| match unreadable {
                    Unreadable::Zip(cause) | Unreadable::Metadata(cause) => {
                        Invalid::new("file", cause).into()
                    }
                    Unreadable::Refused(error) => error,
                },
            )?;
        Ok(Some(Draft::new(key.clone(), content, details.clone())))
    }
}

impl Zip {
    fn open(mut zip: Box<dyn Source>) -> Result<Self, Unreadable> {
        let unreadable =
            |error| Unreadable::Zip(format!("the file is not a readable zip: {error}"));
        // This counts the entries without loading them.
        let entries = ZipIterable::try_new(&mut zip, Default::default()).map_err(unreadable)?;
        if entries.len() > limits::ARCHIVE_ENTRIES_MAX {
            return Err(too_large(format!(
                "it has more than {} entries",
                limits::ARCHIVE_ENTRIES_MAX
            )));
        }
        let archive = ZipArchive::new(zip).map_err(unreadable)?;
        if archive.has_duplicate_names() {
            return Err(Unreadable::Zip("two entries of the zip have the same name".into()));
        }
        Ok(Self(archive))
    }

    fn read(
        &mut self,
        File { index, name, size }: &File,
        bytes_max: usize,
    ) -> Result<Bytes, Unreadable> {
        if *size > bytes_max as u64 {
            return Err(too_large(format!("{name:?} is over {bytes_max} bytes long")));
        }
        let unreadable = |error| Unreadable::Zip(format!("{name:?} cannot be unpacked: {error}"));
        let entry = self.0.by_index(*index).map_err(|error| unreadable(error.to_string()))?;
        let mut content = Vec::with_capacity(*size as usize);
        entry
            .take(size + 1)
            .read_to_end(&mut content)
            .map_err(|error| unreadable(error.to_string()))?;
        match content.len() as u64 == *size {
            true => Ok(content.into()),
            false => Err(unreadable("its size is not the one that the zip states".into())),
        }
    }
}

impl Unpacked {
    pub fn is_empty(&self) -> bool {
        self.configs.is_empty()
    }

    fn skip(&mut self, name: &str, reason: &'static str) {
        self.skipped.push(Skipped { name: name.into(), reason });
    }

    /// The limits first, by what the zip claims, so that one which is too large is refused at once.
    fn check_contents(&mut self) -> Result<(), Unreadable> {
        let bytes = self.configs.iter().map(|(file, ..)| file.size).fold(0, u64::saturating_add);
        if self.configs.len() > limits::ARCHIVE_CONFIGS_MAX {
            return Err(too_large(format!(
                "it has more than {} configs",
                limits::ARCHIVE_CONFIGS_MAX
            )));
        } else if bytes > limits::ARCHIVE_BYTES_MAX as u64 {
            return Err(too_large(format!(
                "it unpacks to more than {} bytes",
                limits::ARCHIVE_BYTES_MAX
            )));
        }
        self.configs
            .iter()
            .try_for_each(|(file, ..)| self.zip.read(file, limits::CONTENT_BYTES_MAX).map(drop))
    }

    /// The entries that may be configs or metadata. Folders, junk, links and `..` are skipped.
    fn files(&mut self) -> Result<Vec<File>, Unreadable> {
        let mut files = Vec::new();
        for index in 0..self.zip.0.len() {
            let entry =
                self.zip.0.by_index_data(index).map_err(|it| Unreadable::Zip(it.to_string()))?;
            let (name, size, is_link) = (decode(&entry), entry.size(), entry.is_symlink());
            // By the decoded name: in GBK, the second byte of a character can be a backslash.
            if name.ends_with(['/', '\\']) {
                continue;
            } else if segments(&name).any(is_junk) {
                self.skip(&name, "the system or the archiver has left it there");
            } else if segments(&name).any(|segment| segment == "..") {
                self.skip(&name, "its path leads out of the zip");
            } else if is_link {
                self.skip(&name, "it is a symbolic link");
            } else {
                files.push(File { index, name, size });
            }
        }
        Ok(files)
    }
}

fn too_large(problem: String) -> Unreadable {
    Unreadable::Refused(Error::TooLarge(Invalid::new("file", problem)))
}
