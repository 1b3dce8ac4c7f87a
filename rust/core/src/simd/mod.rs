//! Vector instructions, chosen at run time.
//!
//! Write a kernel once, generic over [`Simd`], mark it and all that it calls `#[inline(always)]`,
//! and enter it through [`vectorized!`]. A closure or `array::map` that is not inlined loses the
//! instruction set and becomes many times slower; [`each!`] stands in for the latter.

mod fixed;
mod math;

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub use fearless_simd::prelude::*;
pub use fearless_simd::{Fallback, Level};
pub use fixed::FixedPoint;
pub use math::{Precision, ROUNDER, TABLE_LANES, exp2, ln, pick, polynomial, splat};

use crate::{Error, Result};

/// The most `f32` lanes that any level has. Buffers padded to this need no loop tails.
pub const MAX_LANES: usize = 16;

/// Three channels of as many pixels as the level has lanes.
pub type Lanes3<S> = [<S as Simd>::f32s; 3];

static LEVELS: LazyLock<Vec<(&str, Level)>> = LazyLock::new(|| {
    let supported = [
        #[cfg(target_arch = "x86_64")]
        Level::new().as_avx512().map(|simd| ("avx512", Level::Avx512(simd))),
        #[cfg(target_arch = "x86_64")]
        Level::new().as_avx2().map(|simd| ("avx2", Level::Avx2(simd))),
        #[cfg(target_arch = "aarch64")]
        Level::new().as_neon().map(|simd| ("neon", Level::Neon(simd))),
        Some(("scalar", Level::fallback())),
    ];
    supported.into_iter().flatten().collect()
});
static CHOSEN: AtomicUsize = AtomicUsize::new(0);

/// The names of the levels that this CPU runs, best first.
pub fn levels() -> Vec<&'static str> {
    LEVELS.iter().map(|(name, _)| *name).collect()
}

/// Makes all kernels use one of [`levels`], so that tests and benchmarks can cover each.
pub fn set_level(name: &str) -> Result<()> {
    let levels = levels();
    let index = levels.iter().position(|level| *level == name).ok_or_else(|| {
        Error::Option(format!("this CPU has the vector levels {levels:?}, not {name:?}"))
    })?;
    CHOSEN.store(index, Relaxed);
    Ok(())
}

/// The level in use.
#[inline]
pub fn level() -> Level {
    LEVELS[CHOSEN.load(Relaxed)].1
}

/// Runs `test` at each level, with its name, and keeps other tests from changing it meanwhile.
#[cfg(test)]
pub fn at_each_level(mut test: impl FnMut(&str)) {
    static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
    for name in levels().into_iter().rev() {
        set_level(name).unwrap();
        test(name);
    }
}

/// Whether the level in use is the one without vector instructions.
pub fn is_scalar() -> bool {
    CHOSEN.load(Relaxed) == LEVELS.len() - 1
}

/// `vectorized!(simd => kernel(simd, ...))` compiles the expression once for each level, and
/// runs the one in use.
macro_rules! vectorized {
    ($simd:ident => $body:expr) => {
        match $crate::simd::level() {
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Level::Avx512($simd) => $crate::simd::vectorized!(@with $simd, $body),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Level::Avx2($simd) => $crate::simd::vectorized!(@with $simd, $body),
            #[cfg(target_arch = "aarch64")]
            $crate::simd::Level::Neon($simd) => $crate::simd::vectorized!(@with $simd, $body),
            _ => {
                let $simd = $crate::simd::Fallback::new();
                $crate::simd::vectorized!(@with $simd, $body)
            }
        }
    };
    (@with $simd:ident, $body:expr) => {
        $crate::simd::Simd::vectorize($simd, #[inline(always)] || $body)
    };
}
pub(crate) use vectorized;

/// `each!(c => expression)` is the array of the expression for `c` = 0, 1 and 2, unrolled.
macro_rules! each {
    ($index:ident => $body:expr) => {
        [
            {
                let $index: usize = 0;
                $body
            },
            {
                let $index: usize = 1;
                $body
            },
            {
                let $index: usize = 2;
                $body
            },
        ]
    };
}
pub(crate) use each;
