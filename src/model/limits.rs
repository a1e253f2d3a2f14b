//! What a client may send. Unless a reason is given, a limit is the one that Nacos has.

use std::time::Duration;

pub const NAMESPACE_CHARS_MAX: usize = 128;
pub const GROUP_CHARS_MAX: usize = 128;
pub const DATA_ID_CHARS_MAX: usize = 255;

pub const CONTENT_BYTES_MAX: usize = 10 << 20;

pub const APP_NAME_CHARS_MAX: usize = 128;
pub const DESCRIPTION_CHARS_MAX: usize = 128;
pub const EFFECT_CHARS_MAX: usize = 32;
pub const ENCRYPTED_DATA_KEY_CHARS_MAX: usize = 1024;
pub const SCHEMA_CHARS_MAX: usize = 32_768;
pub const TAG_CHARS_MAX: usize = 64;
pub const TAGS_MAX: usize = 5;
pub const USAGE_CHARS_MAX: usize = 32;
pub const USER_CHARS_MAX: usize = 128;

/// The largest command: the largest content, and ample room for everything that describes it.
pub const COMMAND_BYTES_MAX: usize = CONTENT_BYTES_MAX + (256 << 10);

/// The largest request body. Form encoding can spend three bytes on one.
pub const BODY_BYTES_MAX: usize = 32 << 20;
const _: () = assert!(BODY_BYTES_MAX >= 3 * COMMAND_BYTES_MAX);

/// Parameters in one request. No client sends more than about twenty.
pub const PARAMETERS_MAX: usize = 100;

/// Keys in one poll. The official clients send up to 3,000.
pub const POLL_KEYS_MAX: usize = 10_000;
pub const POLL_HOLD_MIN: Duration = Duration::from_secs(10);
/// Nacos has no ceiling. Ours ends the polls of clients that vanished without closing a socket.
pub const POLL_HOLD_MAX: Duration = Duration::from_secs(300);
