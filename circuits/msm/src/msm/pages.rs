//! Large arrays of points on huge pages. They are read at random, and with small pages nearly
//! every read would miss the TLB.

use super::point::Point;
use crate::arith::Coordinate;

/// A vector of `count` identities.
pub(super) fn identities<F: Coordinate>(count: usize) -> Vec<Point<F>> {
    let mut points = Vec::with_capacity(count);
    #[cfg(target_os = "linux")]
    ask_for_huge_pages(points.spare_capacity_mut());
    points.resize(count, Point::default());
    points
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn ask_for_huge_pages<T>(memory: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = memory.as_mut_ptr().cast::<u8>();
    let skipped = start.addr().wrapping_neg() % HUGE_PAGE;
    let length = size_of_val(memory).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if length > 0 {
        // SAFETY: the range lies within `memory`, and this advice changes no contents. A kernel
        // that refuses it keeps small pages, so the result does not matter.
        unsafe { libc::madvise(start.add(skipped).cast(), length, libc::MADV_HUGEPAGE) };
    }
}
