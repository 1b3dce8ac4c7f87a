//! A set of pixels' optical densities, laid out for vector instructions.

use std::ops::Range;

use crate::math::linalg::{Mat3, Vec3};
use crate::runtime::memory;
use crate::simd::{Lanes3, MAX_LANES, Simd, SimdBase, SimdFloat, each, splat, vectorized};

/// Pixels that are summed in single precision before the sum is widened.
const RUN: usize = 8192;

/// Densities as one plane for each of red, green and blue.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Densities {
    /// Padded with zeros to whole vectors, which add nothing to any sum.
    planes: [Vec<f32>; 3],
    len: usize,
}

impl Densities {
    /// Takes three planes of equal length.
    pub fn from_planes(mut planes: [Vec<f32>; 3]) -> Self {
        let len = planes[0].len();
        for plane in &mut planes {
            assert_eq!(plane.len(), len, "the planes are equally long");
            plane.resize(len.next_multiple_of(MAX_LANES), 0.0);
        }
        Self { planes, len }
    }

    /// The number of pixels.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no pixels.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The red, green and blue density of each pixel.
    pub fn planes(&self) -> [&[f32]; 3] {
        each!(c => &self.planes[c][..self.len])
    }

    /// The scalar product of each pixel with `direction`.
    pub fn project(&self, direction: Vec3) -> Vec<f32> {
        let [x, y, z] = direction.map(|value| value as f32);
        self.map(
            #[inline(always)]
            move |[r, g, b]| r * x + g * y + b * z,
        )
    }

    /// The pixels that are `wanted`, in order.
    #[inline(always)]
    pub(super) fn filtered(&self, wanted: impl Fn([f32; 3]) -> bool + Copy) -> Self {
        let marks = self.map(
            #[inline(always)]
            move |od| if wanted(od) { 1.0 } else { 0.0 },
        );
        let mut planes = self.planes.clone();
        let ([r, g, b], mut kept) = (&mut planes, 0);
        for (index, &mark) in marks.iter().enumerate() {
            [r[kept], g[kept], b[kept]] = [r[index], g[index], b[index]];
            kept += usize::from(mark > 0.0);
        }
        for plane in &mut planes {
            plane.truncate(kept);
        }
        Self::from_planes(planes)
    }

    /// How many of the pixels are `wanted`.
    #[inline(always)]
    pub(super) fn count(&self, wanted: impl Fn([f32; 3]) -> bool + Copy) -> usize {
        let ([r, g, b], mut count) = (self.planes(), 0_u32);
        vectorized!(_simd => {
            let copy = wanted;
            for ((&r, &g), &b) in r.iter().zip(g).zip(b) {
                count += u32::from(copy([r, g, b]));
            }
        });
        count as usize
    }

    /// `function` of each pixel; the compiler vectorises it if it is inlined and has no branch.
    #[inline(always)]
    pub(super) fn map(&self, function: impl Fn([f32; 3]) -> f32 + Copy) -> Vec<f32> {
        let mut values = memory::in_huge_pages(vec![0.0; self.len]);
        let [r, g, b] = self.planes();
        vectorized!(_simd => {
            // A copy of its own tells the compiler that the stores cannot change it.
            let copy = function;
            for (((value, &r), &g), &b) in values.iter_mut().zip(r).zip(g).zip(b) {
                *value = copy([r, g, b]);
            }
        });
        values
    }

    /// Every `step`th pixel.
    pub(super) fn thinned(&self, step: usize) -> Self {
        Self::from_planes(self.planes().map(|plane| plane.iter().step_by(step).copied().collect()))
    }

    /// The mean of `od`, and that of `od' od`; zero without pixels.
    pub fn moments(&self) -> (Vec3, Mat3) {
        let weight = 1.0 / self.len.max(1) as f64;
        let (mut mean, mut products) = ([0.0; 3], [[0.0; 3]; 3]);
        for run in self.runs() {
            let (sum, outer) = vectorized!(simd => self.sums(simd, run));
            for i in 0..3 {
                mean[i] += weight * f64::from(sum[i]);
                for j in 0..3 {
                    products[i][j] += weight * f64::from(outer[i.max(j)][i.min(j)]);
                }
            }
        }
        (mean, products)
    }

    /// The padded pixels, in runs that depend on their number alone.
    pub(super) fn runs(&self) -> impl ExactSizeIterator<Item = Range<usize>> + Send {
        let end = self.planes[0].len();
        (0..end).step_by(RUN).map(move |start| start..end.min(start + RUN))
    }

    /// One vector of pixels, from `start` on.
    #[inline(always)]
    pub(super) fn load<S: Simd>(&self, simd: S, start: usize) -> Lanes3<S> {
        each!(c => S::f32s::from_slice(simd, &self.planes[c][start..start + S::f32s::LEN]))
    }

    /// The sum of `od` and the lower triangle of that of `od' od`.
    #[inline(always)]
    fn sums<S: Simd>(&self, simd: S, run: Range<usize>) -> ([f32; 3], [[f32; 3]; 3]) {
        let zeros = [splat(simd, 0.0); 3];
        let (mut sum, mut outer) = (zeros, [zeros; 3]);
        for start in run.step_by(S::f32s::LEN) {
            let od = self.load(simd, start);
            for i in 0..3 {
                sum[i] += od[i];
                for j in 0..3 {
                    if j <= i {
                        outer[i][j] = od[i].mul_add(od[j], outer[i][j]);
                    }
                }
            }
        }
        (each!(i => sum[i].reduce_sum()), each!(i => each!(j => outer[i][j].reduce_sum())))
    }
}
