//! The zip files of Nacos's export and import: an entry `group/dataId` for each config, and a file
//! that describes them, in one of two layouts.

mod metadata;
mod names;
mod pack;
mod unpack;

pub use self::metadata::Layout;
#[cfg(any(test, feature = "fuzzing"))]
pub use self::metadata::Metadata;
#[cfg(any(test, feature = "fuzzing"))]
pub use self::names::escape;
pub use self::pack::pack;
pub use self::unpack::{Skipped, Source, Unreadable, unpack};
