//! Gives freed memory back to the system.
//!
//! glibc keeps what a thread frees in that thread's arena. Proofs take tens of megabytes on whichever
//! thread is free, so a busy server would come to hold the peaks of all its threads together.

/// It blocks for some milliseconds. Other allocators do this by themselves.
#[allow(unsafe_code)]
pub(crate) fn release() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, locks each arena, and touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}
