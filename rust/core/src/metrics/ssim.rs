//! Structural similarity: equation 13 of Wang et al., IEEE Trans. Image Processing 13(4), 2004.
//!
//! In the sum `s` and difference `d` of the two images, the index of one window is
//!
//! ```text
//! (1 - 2 mean(d)^2 / (mean(s)^2 + mean(d)^2 + 2 C1)) (1 - 2 var(d) / (var(s) + var(d) + 2 C2))
//! ```
//!
//! which needs no covariance, and is exactly 1 for equal images.

use super::tiles::{PADDING, Source, Tile};
use crate::runtime::parallel;
use crate::simd::{Select, Simd, SimdBase, SimdFloat, splat, vectorized};
use crate::{Error, Result};

const K1: f32 = 0.01;
const K2: f32 = 0.03;

/// The rows of a tile that one window spans stay in the first-level cache.
const TILE_WIDTH: usize = 256;

/// The settings of [`ssim`].
#[derive(Clone, Debug)]
pub struct Ssim {
    /// The weights along one side of the window: an odd number, symmetric, and adding up to 1.
    pub window: Vec<f32>,
    /// What variances are multiplied by: 1, or `n / (n - 1)` for those of a sample.
    pub variance_scale: f32,
    /// The span of possible values.
    pub data_range: f32,
}

/// The mean index over the channels, and over all windows that lie wholly inside the images.
pub fn ssim(a: Source<'_, '_>, b: Source<'_, '_>, settings: &Ssim) -> Result<f64> {
    let ((rows, columns), side) = (a.common_size(&b)?, settings.window.len());
    if side % 2 == 0 || rows.min(columns) < side {
        return Err(Error::Image(format!(
            "a window of {side}x{side} does not fit into {rows}x{columns} pixels; pass a smaller \
             win_size or sigma"
        )));
    }
    let channels = a.image.dim().2.min(3);
    let tiles = Tile::cover((rows, columns), TILE_WIDTH, side - 1);
    let sums = parallel::map(tiles, a.image.area() * channels * side / 6, |tile| {
        let (mut a, mut b) = (a.decode(&tile)?, b.decode(&tile)?);
        let planes = a.iter_mut().zip(&mut b).take(channels);
        let sums = planes.map(|(a, b)| vectorized!(simd => plane_sum(simd, a, b, &tile, settings)));
        Ok(sums.sum::<f64>())
    })?;
    let windows = (rows - side + 1) * (columns - side + 1) * channels;
    super::finite(sums.iter().sum::<f64>() / windows as f64)
}

/// The sum of the index over the windows of one plane of a tile. `a` and `b` are used up.
#[inline(always)]
fn plane_sum<S: Simd>(simd: S, a: &mut [f32], b: &mut [f32], tile: &Tile, settings: &Ssim) -> f64 {
    let scale = settings.data_range.recip();
    for (a, b) in a.iter_mut().zip(b.iter_mut()) {
        (*a, *b) = ((*a + *b) * scale, (*a - *b) * scale);
    }

    let (window, width, lanes) = (&settings.window[..], tile.columns.len(), S::f32s::LEN);
    let windows = width - window.len() + 1;
    let (zero, lane) = (splat(simd, 0.0), S::f32s::from_fn(simd, |lane| lane as f32));
    let mut buffers = [(); 4].map(|()| vec![0.0; width + PADDING]);
    let [s_means, d_means, s_variances, d_variances] = buffers.each_mut().map(|row| &mut row[..]);
    let mut total = 0.0;
    for top in 0..=tile.rows.len() - window.len() {
        for left in (0..width).step_by(lanes) {
            let start = top * width + left;
            let [s, d] = pool(simd, [&a[start..], &b[start..]], None, width, window);
            s.mean.store_slice(&mut s_means[left..][..lanes]);
            d.mean.store_slice(&mut d_means[left..][..lanes]);
            s.variance.store_slice(&mut s_variances[left..][..lanes]);
            d.variance.store_slice(&mut d_variances[left..][..lanes]);
        }
        let mut row = zero;
        for left in (0..windows).step_by(lanes) {
            let variances = Some([&s_variances[left..], &d_variances[left..]]);
            let [s, d] = pool(simd, [&s_means[left..], &d_means[left..]], variances, 1, window);
            let is_inside = lane.simd_lt((windows - left) as f32);
            row += is_inside.select(index(&s, &d, settings.variance_scale), zero);
        }
        total += f64::from(row.reduce_sum());
    }
    total
}

/// The mean and variance under each lane's window.
struct Local<S: Simd> {
    mean: S::f32s,
    variance: S::f32s,
}

/// Pools the values that lie `stride` apart under `window`, in two planes at once. Values that are
/// means themselves bring their `variances`.
///
/// Sums are taken about the centre. Plain sums of squares would be off by more than 1e-4 on flat
/// images, where their rounding errors all agree.
#[inline(always)]
fn pool<S: Simd>(
    simd: S,
    values: [&[f32]; 2],
    variances: Option<[&[f32]; 2]>,
    stride: usize,
    window: &[f32],
) -> [Local<S>; 2] {
    let radius = window.len() / 2;
    let (middle, len) = (radius * stride, 2 * radius * stride + S::f32s::LEN);
    let values = [&values[0][..len], &values[1][..len]];
    let centres = [load(simd, values[0], middle), load(simd, values[1], middle)];
    let (mut shifts, mut squares) = ([splat(simd, 0.0); 2], [splat(simd, 0.0); 2]);
    if let Some(variances) = variances {
        for plane in 0..2 {
            squares[plane] = load(simd, &variances[plane][..len], middle) * window[radius];
        }
    }
    for (tap, &weight) in window[..radius].iter().enumerate() {
        let (before, after) = (tap * stride, 2 * middle - tap * stride);
        for plane in 0..2 {
            let x = load(simd, values[plane], before) - centres[plane];
            let y = load(simd, values[plane], after) - centres[plane];
            let square = match variances {
                Some(variances) => {
                    let own = &variances[plane][..len];
                    y.mul_add(y, load(simd, own, before) + load(simd, own, after))
                }
                None => y * y,
            };
            shifts[plane] = (x + y).mul_add(weight, shifts[plane]);
            squares[plane] = x.mul_add(x, square).mul_add(weight, squares[plane]);
        }
    }
    [
        Local::about(centres[0], shifts[0], squares[0]),
        Local::about(centres[1], shifts[1], squares[1]),
    ]
}

impl<S: Simd> Local<S> {
    #[inline(always)]
    fn about(centre: S::f32s, shift: S::f32s, square: S::f32s) -> Self {
        Self { mean: centre + shift, variance: (-shift).mul_add(shift, square) }
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, values: &[f32], start: usize) -> S::f32s {
    S::f32s::from_slice(simd, &values[start..start + S::f32s::LEN])
}

#[inline(always)]
fn index<S: Simd>(s: &Local<S>, d: &Local<S>, variance_scale: f32) -> S::f32s {
    let (luminance, offset) = (s.mean.mul_add(s.mean, 2.0 * K1 * K1), d.mean * d.mean);
    let contrast = s.variance + 2.0 * K2 * K2 / variance_scale;
    (luminance - offset) * (contrast - d.variance)
        / ((luminance + offset) * (contrast + d.variance))
}
