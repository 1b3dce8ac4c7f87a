//! Between interleaved pixels and one vector of levels for each channel.

use crate::simd::{FixedPoint, Select, Simd, SimdBase, each};

/// The most bytes in a vector.
pub const WIDEST: usize = 64;

/// Red, green and blue of as many pixels as a vector has bytes.
pub type Levels<S> = [<S as Simd>::u8s; 3];

/// The vector whose byte number `$byte` is the expression.
macro_rules! pattern {
    ($simd:ident, $byte:ident => $value:expr) => {
        S::u8s::from_fn(
            $simd,
            #[inline(always)]
            |$byte| ($value) as u8,
        )
    };
}

/// Across how many bytes a vector is quickly shuffled. Wider ones work as two side by side.
const fn reach<S: Simd>() -> usize {
    if S::u8s::LEN == WIDEST { WIDEST } else { 16 }
}

#[inline(always)]
fn shuffled<S: Simd>(bytes: S::u8s, places: S::u8s) -> S::u8s {
    if reach::<S>() == 16 {
        bytes.swizzle_dyn_within_blocks(places)
    } else {
        bytes.swizzle_dyn(places)
    }
}

/// The reach is no multiple of three. So at each place, three such parts of `bytes` have one sample
/// of each channel, and a channel can be gathered before it is sorted.
#[inline(always)]
pub fn split_rgb<S: FixedPoint>(simd: S, bytes: &[u8]) -> Levels<S> {
    let (reach, parts) = (reach::<S>(), simd.side_by_side(load(simd, bytes)));
    each!(c => {
        let has = each!(k => pattern!(simd, byte => (k * reach + byte % reach) % 3).simd_eq(c as u8));
        let gathered = has[0].select(parts[0], has[1].select(parts[1], parts[2]));
        shuffled::<S>(gathered, pattern!(simd, pixel => (3 * pixel + c) % reach))
    })
}

/// The reverse of [`split_rgb`].
#[inline(always)]
pub fn join_rgb<S: Simd>(simd: S, levels: Levels<S>, bytes: &mut [u8]) {
    let (reach, bytes) = (reach::<S>(), &mut bytes[..3 * S::u8s::LEN]);
    // The reach is one more than a multiple of three, so part `c - byte` has `c` at `byte`.
    let spread = each!(c => shuffled::<S>(levels[c], pattern!(simd, byte => {
        ((c + 2 * (byte % reach)) % 3 * reach + byte % reach) / 3
    })));
    for k in 0..3 {
        let channels = pattern!(simd, byte => (k * reach + byte % reach) % 3);
        let part = channels.simd_eq(1).select(spread[1], spread[2]);
        let part = channels.simd_eq(0).select(spread[0], part);
        for (side, run) in part.as_slice().chunks_exact(reach).enumerate() {
            bytes[(3 * side + k) * reach..][..reach].copy_from_slice(run);
        }
    }
}

#[inline(always)]
pub fn split_rgba<S: Simd>(_: S, [a, b, c, d]: [S::u8s; 4]) -> (Levels<S>, S::u8s) {
    let (first, second) = (a.deinterleave(b), c.deinterleave(d));
    let ((r, b), (g, alpha)) = (first.0.deinterleave(second.0), first.1.deinterleave(second.1));
    ([r, g, b], alpha)
}

#[inline(always)]
pub fn join_rgba<S: Simd>([r, g, b]: Levels<S>, alpha: S::u8s) -> [S::u8s; 4] {
    let (even, odd) = (r.interleave(b), g.interleave(alpha));
    let (first, second) = (even.0.interleave(odd.0), even.1.interleave(odd.1));
    [first.0, first.1, second.0, second.1]
}

/// The first `N` vectors of `bytes`.
#[inline(always)]
pub fn load<S: Simd, const N: usize>(simd: S, bytes: &[u8]) -> [S::u8s; N] {
    let (mut vectors, lanes) = ([S::u8s::splat(simd, 0); N], S::u8s::LEN);
    for (vector, run) in vectors.iter_mut().zip(bytes[..N * lanes].chunks_exact(lanes)) {
        *vector = S::u8s::from_slice(simd, run);
    }
    vectors
}

/// Sets the first `N` vectors of `bytes`.
#[inline(always)]
pub fn store<S: Simd, const N: usize>(vectors: [S::u8s; N], bytes: &mut [u8]) {
    for (vector, run) in vectors.iter().zip(bytes[..N * S::u8s::LEN].chunks_exact_mut(S::u8s::LEN))
    {
        vector.store_slice(run);
    }
}
