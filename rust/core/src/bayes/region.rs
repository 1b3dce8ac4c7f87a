//! The pixels within masks, and the Laplacian on them.
//!
//! A plane holds a batch's images one below the other, with a spare column after each row and
//! spare rows around each image. Planes are zero outside the masks, so the Laplacian is the same
//! five-point stencil everywhere, and only the count of neighbours tells where the edges are.

use std::ops::{Deref, DerefMut};

use ndarray::{ArrayView2, ArrayViewMut3, Axis, s};

use super::spectrum::{PerNode, count_eigenvalues};
use crate::maps::affine::Affine;
use crate::maps::{density, unmix};
use crate::math::linalg::{self, Vec3};
use crate::pixels::{Image, ImageMut, Job, run_all};
use crate::runtime::{memory, parallel};
use crate::simd::{MAX_LANES, Simd, SimdBase, SimdFloat, splat, vectorized};
use crate::{Result, Vectors};

/// Values in one task.
const TASK: usize = 32 * 1024;
/// Values that are worked on together, in the first-level cache, and summed in single precision.
pub const RUN: usize = 1024;

/// An image, and the pixels of it that count; `None` stands for all.
pub type Masked<'a> = (Image<'a>, Option<ArrayView2<'a, bool>>);

/// One value for each place of a [`Region`]. It starts on a cache line, so no vector straddles two.
pub struct Plane {
    values: Vec<f32>,
    start: usize,
}

impl Plane {
    /// `len` zeros.
    pub fn zeros(len: usize) -> Result<Self> {
        let values = memory::zeros::<f32>(len + MAX_LANES)?;
        let start = values.as_ptr().addr().wrapping_neg() / size_of::<f32>() % MAX_LANES;
        Ok(Self { values, start })
    }
}

impl Deref for Plane {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.values[self.start..][..self.values.len() - MAX_LANES]
    }
}

impl DerefMut for Plane {
    fn deref_mut(&mut self) -> &mut [f32] {
        let len = self.len();
        &mut self.values[self.start..][..len]
    }
}

/// Images of one size with their masks.
pub struct Region<'a> {
    images: Vec<Image<'a>>,
    white: Vec3,
    /// The distance between vertical neighbours.
    stride: usize,
    /// Zero outside the masks; inside, one more than the number of neighbours that are inside.
    stencil_sizes: Vec<u8>,
}

impl<'a> Region<'a> {
    /// The region of at least one image.
    pub fn new(batch: &[Masked<'a>], white: Vec3) -> Result<Self> {
        let (rows, columns, _) = batch[0].0.dim();
        let stride = columns + 1;
        let images = batch.iter().map(|(image, _)| *image).collect();
        let mut region = Self { images, white, stride, stencil_sizes: Vec::new() };

        let end = region.margin() + batch.len() * (rows + 1) * stride;
        let mut inside = memory::zeros::<u8>(end.next_multiple_of(MAX_LANES) + region.margin())?;
        for (mut target, (_, mask)) in region.views(&mut inside).zip(batch) {
            match mask {
                Some(mask) => target
                    .index_axis_mut(Axis(2), 0)
                    .zip_mut_with(mask, |to, &from| *to = from.into()),
                None => target.index_axis_mut(Axis(2), 0).fill(1),
            }
        }
        let mut sizes = memory::zeros::<u8>(inside.len())?;
        let len = inside.len() - 2 * stride;
        let [up, left, own, right, down] = region.around(&inside, stride, len);
        for (i, size) in sizes[stride..][..len].iter_mut().enumerate() {
            *size = own[i] * (1 + up[i] + left[i] + right[i] + down[i]);
        }
        region.stencil_sizes = sizes;
        Ok(region)
    }

    /// The zeros at both ends of a plane.
    fn margin(&self) -> usize {
        self.stride.next_multiple_of(MAX_LANES)
    }

    /// A plane of zeros.
    pub fn plane(&self) -> Result<Plane> {
        Plane::zeros(self.stencil_sizes.len())
    }

    /// The length of the run that a [`sweep`](Self::sweep) begins at `start`.
    fn run_len(&self, start: usize) -> usize {
        RUN.min(self.stencil_sizes.len() - self.margin() - start)
    }

    /// Each image's part of `plane`, as an image of one channel.
    fn views<'p, T>(
        &self,
        plane: &'p mut [T],
    ) -> impl Iterator<Item = ArrayViewMut3<'p, T>> + use<'p, T> {
        let (rows, columns, _) = self.images[0].dim();
        let parts = plane[self.margin()..].chunks_mut((rows + 1) * self.stride);
        parts.take(self.images.len()).map(move |part| {
            let view = ArrayViewMut3::from_shape((rows + 1, columns + 1, 1), part);
            view.expect("the plane holds every image").slice_move(s![..rows, ..columns, ..])
        })
    }

    /// `len` values of `plane` from `start` on, amid their neighbours above, left, right and below.
    #[inline(always)]
    fn around<'p, T>(&self, plane: &'p [T], start: usize, len: usize) -> [&'p [T]; 5] {
        [
            &plane[start - self.stride..][..len],
            &plane[start - 1..][..len],
            &plane[start..][..len],
            &plane[start + 1..][..len],
            &plane[start + self.stride..][..len],
        ]
    }

    /// Writes the Laplacian of `plane`, from `start` on, to `run`.
    #[inline(always)]
    pub fn laplacian(&self, plane: &[f32], start: usize, run: &mut [f32]) {
        let [up, left, own, right, down] = self.around(plane, start, run.len());
        let sizes = &self.stencil_sizes[start..][..run.len()];
        for i in 0..run.len() {
            let neighbours = (up[i] + down[i]) + (left[i] + right[i]);
            let value = 0.25 * ((f32::from(sizes[i]) - 1.0) * own[i] - neighbours);
            run[i] = if sizes[i] == 0 { 0.0 } else { value };
        }
    }

    /// Shows `visit` each run of the `planes` with its start, and adds up what it returns. The
    /// order of that sum does not depend on the threads.
    pub fn sweep<const N: usize>(
        &self,
        planes: [&mut [f32]; N],
        visit: impl Fn(usize, [&mut [f32]; N]) -> f64 + Sync,
    ) -> Result<f64> {
        let inner = self.margin()..self.stencil_sizes.len() - self.margin();
        let mut parts = planes.map(|plane| plane[inner.clone()].chunks_mut(TASK));
        let tasks = inner.clone().step_by(TASK).map(|start| (start, next_of_each(&mut parts)));
        let sums = parallel::map(tasks, inner.len() / 2, |(first, parts)| {
            let mut runs = parts.map(|part| part.chunks_mut(RUN));
            let starts = (first..inner.end.min(first + TASK)).step_by(RUN);
            Ok(starts.map(|start| visit(start, next_of_each(&mut runs))).sum::<f64>())
        })?;
        Ok(sums.iter().sum())
    }

    /// The scalar product of two planes.
    pub fn dot(&self, a: &[f32], b: &[f32]) -> Result<f64> {
        self.sweep([], |start, []| {
            vectorized!(simd => dot(simd, &a[start..][..self.run_len(start)], &b[start..]))
        })
    }

    /// Sets `plane` to the density along `direction`.
    pub fn project(&self, direction: Vec3, plane: &mut [f32]) -> Result<()> {
        let map = Affine::linear(linalg::transpose(&[direction, [0.0; 3], [0.0; 3]]));
        let pipeline = &density::of_image(self.white, &map);
        let jobs = self.images.iter().zip(self.views(plane)).map(|(&image, target)| Job {
            pipeline,
            source: image.reborrow(),
            target: ImageMut::F32(target),
        });
        run_all(jobs.collect())?;
        self.sweep([plane], |start, [run]| {
            for (value, &size) in run.iter_mut().zip(&self.stencil_sizes[start..]) {
                *value = if size == 0 { 0.0 } else { *value };
            }
            0.0
        })?;
        Ok(())
    }

    /// Writes concentrations: the `planes` within the masks, and outside the least squares of
    /// `vectors`.
    pub fn write(
        &self,
        planes: &[Plane],
        vectors: &Vectors,
        outs: &mut [ArrayViewMut3<'_, f32>],
    ) -> Result<()> {
        let least_squares = unmix::least_squares(vectors, self.white);
        for (index, (&image, out)) in self.images.iter().zip(outs).enumerate() {
            least_squares.run(image, ImageMut::F32(out.view_mut()))?;
            let (rows, columns, stains) = out.dim();
            let first = self.margin() + index * (rows + 1) * self.stride;
            parallel::map(out.outer_iter_mut().enumerate(), image.area(), |(row, out)| {
                let span = first + row * self.stride..first + row * self.stride + columns;
                let out = out.into_slice().expect("the output is contiguous");
                for (stain, plane) in planes.iter().enumerate() {
                    let inside = plane[span.clone()].iter().zip(&self.stencil_sizes[span.clone()]);
                    for (pixel, (&value, &size)) in out.chunks_exact_mut(stains).zip(inside) {
                        pixel[stain] = if size == 0 { pixel[stain] } else { value };
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// The number of pixels within the masks.
    pub fn pixels(&self) -> f64 {
        self.stencil_sizes.iter().filter(|&&size| size > 0).count() as f64
    }

    /// How many of the Laplacian's eigenvalues lie at each node.
    ///
    /// They are taken to be the full rectangle's, scaled to the region's known number and sum.
    pub fn eigenvalue_counts(&self) -> PerNode {
        let (rows, columns, _) = self.images[0].dim();
        let (pixels, area) = (self.pixels(), (rows * columns) as f64);
        let sizes: usize = self.stencil_sizes.iter().map(|&size| usize::from(size)).sum();
        let neighbours = (sizes as f64 - pixels) / pixels.max(1.0);
        let in_rectangle = 4.0 - 2.0 / rows as f64 - 2.0 / columns as f64;
        let factor = (neighbours / in_rectangle).min(1.0);
        count_eigenvalues(rows, columns, factor as f32).map(|count| count * pixels / area)
    }
}

fn next_of_each<I: Iterator, const N: usize>(iterators: &mut [I; N]) -> [I::Item; N] {
    iterators.each_mut().map(|parts| parts.next().expect("planes are equally long"))
}

/// The scalar product of a run `a` with the start of `b`.
#[inline(always)]
pub fn dot<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f64 {
    let lanes = S::f32s::LEN;
    // Two sums take turns, so that each need not wait for the last addition.
    let (mut sum, mut other) = (splat(simd, 0.0), splat(simd, 0.0));
    for (a, b) in a.chunks_exact(lanes).zip(b.chunks_exact(lanes)) {
        (sum, other) =
            (other, S::f32s::from_slice(simd, a).mul_add(S::f32s::from_slice(simd, b), sum));
    }
    (sum + other).reduce_sum().into()
}
