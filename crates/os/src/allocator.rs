//! Makes glibc return freed memory to the system. Other C libraries need no tuning.
#![allow(unsafe_code)]

/// Fixes the thresholds above which glibc unmaps freed blocks. By default it raises them after each large message, and
/// then retains up to 64 MiB.
pub fn return_large_blocks() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for threshold in [libc::M_MMAP_THRESHOLD, libc::M_TRIM_THRESHOLD] {
        // SAFETY: it takes only numbers, under the allocator's own lock.
        unsafe { libc::mallopt(threshold, 4 << 20) };
    }
}

/// Returns the free pages between small allocations, such as those left after many clients disconnect.
pub fn trim() {
    // SAFETY: it takes only a number, under the allocator's own lock.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0)
    };
}

/// Has threads that start from now on share the main heap. [`trim`] cannot shrink the heap of any other thread.
pub fn use_one_heap() {
    // SAFETY: it takes only numbers, under the allocator's own lock.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1)
    };
}
