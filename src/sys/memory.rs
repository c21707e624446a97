//! A hint to the allocator.

/// Says that this process is about to use many megabytes. Taking those from the kernel 4 KiB at a
/// time is a quarter of a middling script's time, while huge pages would slow a short command.
pub fn expect_much() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        static ONCE: std::sync::Once = std::sync::Once::new();
        ONCE.call_once(grow_heap_with_huge_pages);
    }
}

/// Takes address space only. A step that is refused costs nothing but speed.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
fn grow_heap_with_huge_pages() {
    use rustix::mm::{Advice, madvise};

    const BYTES: usize = 30 << 20;
    const HUGE_PAGE: usize = 2 << 20;

    // These make the block below a part of the heap, which stays once it is freed.
    // SAFETY: calls that take no pointers.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, (BYTES + HUGE_PAGE) as i32);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * BYTES as i32);
    }
    let mut block = Vec::<u8>::new();
    if block.try_reserve_exact(BYTES).is_ok() {
        let start = block.as_mut_ptr().map_addr(|address| address.next_multiple_of(HUGE_PAGE));
        // SAFETY: the range lies within the block, and this advice changes no contents.
        let _ = unsafe { madvise(start.cast(), BYTES - HUGE_PAGE, Advice::LinuxHugepage) };
    }
}
