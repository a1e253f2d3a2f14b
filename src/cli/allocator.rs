//! Keeps the C library, from which RocksDB allocates, from hoarding the memory of large publishes.

/// Once it has freed a buffer of 10 MiB, glibc serves such buffers from its arenas, and each of those
/// keeps the most that it ever held. Fixed thresholds end that. Call this before any thread starts.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "mallopt has no safe wrapper")]
pub fn return_large_buffers() {
    // Above RocksDB's blocks of 1 MiB, which are worth using again.
    const OWN_MAPPING_FROM: i32 = 2 << 20;
    const SPARE_PER_ARENA: i32 = 4 << 20;
    // SAFETY: it takes two numbers, and no other thread is allocating.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, OWN_MAPPING_FROM);
        libc::mallopt(libc::M_TRIM_THRESHOLD, SPARE_PER_ARENA);
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn return_large_buffers() {}
