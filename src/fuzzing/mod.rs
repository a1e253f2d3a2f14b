//! What the targets in `fuzz/` check, and the samples that they start from. `scripts/fuzz` runs them.
//!
//! A check panics if a parser breaks a promise. Where one target covers several parsers, the input
//! begins with a label that picks one. Folders lend their private parts through `for_fuzzing`.

mod backup;
mod grant;
mod grpc_envelope;
mod instance_metadata;
mod listening_configs;
mod member_list;
mod parameters;
mod peer_frame;
mod samples;
mod stored_record;
mod syntax;
mod target;
mod zip_metadata;

pub use self::backup::BACKUP;
pub use self::grant::GRANT;
pub use self::grpc_envelope::GRPC_ENVELOPE;
pub use self::instance_metadata::INSTANCE_METADATA;
pub use self::listening_configs::LISTENING_CONFIGS;
pub use self::member_list::MEMBER_LIST;
pub use self::parameters::PARAMETERS;
pub use self::peer_frame::PEER_FRAME;
pub use self::stored_record::STORED_RECORD;
pub use self::syntax::SYNTAX;
pub use self::target::Target;
pub use self::zip_metadata::ZIP_METADATA;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_target_takes_its_samples_as_meant() {
        for target in [
            BACKUP,
            GRANT,
            GRPC_ENVELOPE,
            INSTANCE_METADATA,
            LISTENING_CONFIGS,
            MEMBER_LIST,
            PARAMETERS,
            PEER_FRAME,
            STORED_RECORD,
            SYNTAX,
            ZIP_METADATA,
        ] {
            assert!(!(target.samples)().is_empty());
            for (samples, is_valid) in [(target.samples, true), (target.flawed_samples, false)] {
                for sample in samples() {
                    assert_eq!((target.check)(&sample), is_valid, "{}", sample.escape_ascii());
                }
            }
        }
    }
}
