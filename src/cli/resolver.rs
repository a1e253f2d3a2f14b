//! Keeps a static binary from loading the host's libraries to look up a name.

/// glibc would load each plugin that `/etc/nsswitch.conf` names, and with it the host's own glibc,
/// which can crash a binary that has another version built in. The sources below need no plugin.
#[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
#[expect(unsafe_code, reason = "__nss_configure_lookup has no safe wrapper")]
pub fn use_built_in_sources() {
    use std::ffi::{c_char, c_int};

    unsafe extern "C" {
        fn __nss_configure_lookup(database: *const c_char, sources: *const c_char) -> c_int;
    }
    for (database, sources) in [(c"hosts", c"files dns"), (c"passwd", c"files")] {
        // SAFETY: it reads two strings, as <nss.h> declares.
        unsafe { __nss_configure_lookup(database.as_ptr(), sources.as_ptr()) };
    }
}

#[cfg(not(all(target_env = "gnu", target_feature = "crt-static")))]
pub fn use_built_in_sources() {}
