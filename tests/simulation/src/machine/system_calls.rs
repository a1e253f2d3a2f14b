//! The program's own definitions of some C functions win over the C library's. So the server and
//! every library in it get the simulated clock, randomness and disk without knowing.

use std::ffi::{c_int, c_long, c_uint, c_void};
use std::os::fd::BorrowedFd;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;
use std::{mem, ptr, slice};

use super::{clock, disk, random};

/// Without C++'s static destructors, which RocksDB's threads would not survive.
pub fn exit(status: i32) -> ! {
    // SAFETY: it takes a number.
    unsafe { libc::_exit(status) }
}

/// For a run that hangs. SIGXCPU or SIGALRM ends the process.
pub fn give_up_after(cpu_seconds: u64, real_seconds: u32) {
    let limit = libc::rlimit { rlim_cur: cpu_seconds, rlim_max: cpu_seconds + 1 };
    // SAFETY: they take numbers, and a limit that outlives the call.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CPU, &limit);
        libc::alarm(real_seconds);
    }
}

type Syscall = unsafe extern "C" fn(c_long, ...) -> c_long;

fn real_syscall() -> Syscall {
    static FOUND: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
    // SAFETY: the next `syscall` after ours is the C library's, which has that type.
    unsafe {
        if FOUND.load(Relaxed).is_null() {
            FOUND.store(libc::dlsym(libc::RTLD_NEXT, c"syscall".as_ptr()), Relaxed);
        }
        mem::transmute(FOUND.load(Relaxed))
    }
}

// SAFETY, for all below: each has the contract of the function that it replaces, and passes its
// arguments on to the kernel or uses them as the kernel would.

/// `ring` asks for randomness in this way. Linux passes variadic numbers like fixed ones.
#[unsafe(no_mangle)]
unsafe extern "C" fn syscall(
    number: c_long,
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
) -> c_long {
    match number {
        libc::SYS_getrandom => unsafe { getrandom(a as *mut u8, b, c as c_uint) },
        _ => unsafe { real_syscall()(number, a, b, c, d, e, f) },
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn getrandom(buffer: *mut u8, length: usize, flags: c_uint) -> c_long {
    if length > 0 && random::fill(unsafe { slice::from_raw_parts_mut(buffer, length) }) {
        return length as c_long;
    }
    unsafe { real_syscall()(libc::SYS_getrandom, buffer, length, flags) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clock_gettime(id: libc::clockid_t, time: *mut libc::timespec) -> c_int {
    let Some(now) = clock::read(id == libc::CLOCK_REALTIME) else {
        return unsafe { real_syscall()(libc::SYS_clock_gettime, id, time) } as c_int;
    };
    let (tv_sec, tv_nsec) = (now.as_secs() as _, now.subsec_nanos().into());
    unsafe { time.write(libc::timespec { tv_sec, tv_nsec }) };
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pwrite64(file: c_int, bytes: *const u8, length: usize, offset: u64) -> c_long {
    if !disk::before_write(unsafe { BorrowedFd::borrow_raw(file) }, offset, length) {
        return fail().into();
    }
    unsafe { real_syscall()(libc::SYS_pwrite64, file, bytes, length, offset) }
}

/// No sync is passed on, since the real disk does not lose power.
#[unsafe(no_mangle)]
unsafe extern "C" fn fdatasync(file: c_int) -> c_int {
    if disk::sync(unsafe { BorrowedFd::borrow_raw(file) }) { 0 } else { fail() }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fsync(file: c_int) -> c_int {
    unsafe { fdatasync(file) }
}

/// RocksDB reserves megabytes for each small file, which takes long in memory and changes nothing.
#[unsafe(no_mangle)]
unsafe extern "C" fn fallocate(file: c_int, mode: c_int, offset: i64, length: i64) -> c_int {
    match mode {
        libc::FALLOC_FL_KEEP_SIZE => 0,
        _ => unsafe { real_syscall()(libc::SYS_fallocate, file, mode, offset, length) as c_int },
    }
}

fn fail() -> c_int {
    unsafe { libc::__errno_location().write(libc::EIO) };
    -1
}
