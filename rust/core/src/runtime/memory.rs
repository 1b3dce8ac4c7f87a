//! Allocations as large as an image, which may fail without ending the process.

use crate::{Error, Result};

/// The bytes in a line of the cache.
pub const LINE: usize = 64;

/// `len` zeros.
pub fn zeros<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>> {
    let values = bytemuck::allocation::try_zeroed_vec(len);
    values.map(in_huge_pages).map_err(|()| Error::Memory(len.saturating_mul(size_of::<T>())))
}

/// Room for `len` values.
pub fn room_for<T>(len: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(len).map_err(|_| Error::Memory(len.saturating_mul(size_of::<T>())))?;
    Ok(in_huge_pages(values))
}

/// Asks for huge pages where `values` has touched none yet, as `NumPy` does. Small pages cost a
/// fault each, and slow down walks along columns.
pub fn in_huge_pages<T>(values: Vec<T>) -> Vec<T> {
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let (start, size) = (values.as_ptr().cast::<u8>(), values.capacity() * size_of::<T>());
        let skipped = start.align_offset(HUGE_PAGE);
        let len = size.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
        if len > 0 {
            // SAFETY: the range lies within `values`, and this advice leaves their contents alone.
            unsafe {
                libc::madvise(start.add(skipped).cast_mut().cast(), len, libc::MADV_HUGEPAGE)
            };
        }
    }
    values
}

/// Starts to fetch `values` into the cache, where the CPU cannot foresee that they are needed.
#[inline]
pub fn prefetch_all<T>(values: &[T]) {
    let step = LINE / size_of::<T>();
    for lines in values.chunks_exact(4 * step) {
        for line in 0..4 {
            prefetch(&raw const lines[line * step]);
        }
    }
}

/// Starts to fetch what is at `place`, if anything is. Stable Rust has the instruction for x86 alone.
#[inline]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub fn prefetch<T>(place: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has this instruction, which takes any address.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(place.cast());
    }
}
