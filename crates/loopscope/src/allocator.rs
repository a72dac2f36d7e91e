//! The memory allocator, and its settings for the commands that run for weeks.

use mimalloc::sys::{mi_option_allow_thp, mi_option_purge_delay};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const PURGE_DELAY_MILLIS: std::ffi::c_long = 25;

/// Does without huge pages, and gives back soon what was freed. That takes a third off the server's memory and half
/// off the agent's. A child process inherits the first, so this is not for a command that may start training.
///
/// A setting that the user has made in the environment stays.
pub fn be_frugal() {
    let is_unset = |name| std::env::var_os(name).is_none();
    if is_unset("MIMALLOC_PURGE_DELAY") {
        mimalloc::option_set(mi_option_purge_delay, PURGE_DELAY_MILLIS);
    }
    if is_unset("MIMALLOC_ALLOW_THP") {
        mimalloc::option_set_enabled(mi_option_allow_thp, false);
        // The allocator has asked for them already, before `main`. Where this fails, it only costs memory.
        #[cfg(target_os = "linux")]
        let _ = rustix::thread::disable_transparent_huge_pages(true);
    }
}
