//! Has glibc give freed memory back to the system. Other C libraries do so by themselves.
#![allow(unsafe_code)]

/// Left alone, glibc learns from each large message to keep twice as much, up to 64 MiB.
pub fn return_large_blocks() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for threshold in [libc::M_MMAP_THRESHOLD, libc::M_TRIM_THRESHOLD] {
        // SAFETY: it takes only numbers, under the allocator's own lock.
        unsafe { libc::mallopt(threshold, 4 << 20) };
    }
}

/// Returns the free pages that lie between small blocks, as they do after a crowd has left.
pub fn trim() {
    // SAFETY: it takes only a number, under the allocator's own lock.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0)
    };
}
