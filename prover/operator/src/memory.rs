//! Keeps the memory that the process holds near what it uses.
//!
//! glibc keeps what a thread frees in that thread's arena. Proofs take tens of megabytes on whichever
//! thread is free, so a busy server would come to hold the peaks of all its threads together. Other
//! allocators need none of this.

/// Gives the process one arena for each core, in place of eight, so that what one thread frees serves
/// the others. Arenas that exist stay, so call it before threads start.
#[allow(unsafe_code)]
pub fn share_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if let Ok(cores) = std::thread::available_parallelism() {
        let arenas = cores.get().try_into().unwrap_or(libc::c_int::MAX);
        // SAFETY: it takes no pointer, and sets one limit under the allocator's own lock.
        unsafe {
            libc::mallopt(libc::M_ARENA_MAX, arenas);
        }
    }
}

/// Gives freed memory back to the system. It blocks for some milliseconds.
#[allow(unsafe_code)]
pub(crate) fn release() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, locks each arena, and touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}
