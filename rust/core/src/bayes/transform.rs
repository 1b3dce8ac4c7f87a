//! An image's density in the cosine basis, where the Laplacian is diagonal, and the way back.
//!
//! Rows are transformed in bands and stored transposed, so that each column is one run of memory
//! and its transform works in place. Neighbouring columns share a complex sequence.

use std::sync::Arc;

use bytemuck::cast_slice_mut;
use ndarray::{Array2, Array3, ArrayView2, ArrayViewMut2, ArrayViewMut3, Axis, Slice, s};

use super::dct::Dct;
use crate::Result;
use crate::math::linalg::Vec3;
use crate::pixels::{Image, ImageMut, Pipeline, Sample, typed};
use crate::runtime::{memory, parallel};
use crate::simd::{each, vectorized};

/// Rows that are transposed together: four cache lines of each column pair.
const BAND: usize = 32;
/// Pixels in one task.
pub const TASK_PIXELS: usize = 64 * 1024;
/// The cost of one pass for each pixel, as [`parallel::map`] counts it.
pub const PASS_WORK: usize = 3;

/// The DCT-II of an image's three channels of density.
pub struct Coefficients {
    /// Row `3 p + c` holds channel `c` of columns `2 p` and `2 p + 1`, interleaved.
    values: Array2<f32>,
    /// Each channel's first coefficient. It is kept apart, as it would drown the others in sums.
    constant: [f32; 3],
    down: Arc<Dct>,
    across: Arc<Dct>,
}

/// The coefficients of two neighbouring columns.
pub struct ColumnPair<T> {
    /// Three channels, one after the other; in each the two columns are interleaved.
    pub values: T,
    /// What the one or two real columns add to the eigenvalues of the Laplacian.
    pub eigenvalues: [f32; 2],
    /// Whether the second column is real, and not the padding of an odd width.
    pub is_full: bool,
}

impl Coefficients {
    /// Transforms what `density` makes of `image`, which is not empty.
    pub fn new(density: &Pipeline, image: Image<'_>) -> Result<Self> {
        let (rows, columns, _) = image.dim();
        let (down, across) = (Dct::of_len(rows), Dct::of_len(columns));
        let shape = (3 * columns.div_ceil(2), 2 * rows);
        let mut values = Array2::from_shape_vec(shape, memory::zeros::<f32>(shape.0 * shape.1)?)
            .expect("there is one value for each place");
        let work = image.area() * PASS_WORK;

        let (even, odd) = values.view_mut().split_at(Axis(1), 2 * rows.div_ceil(2));
        let (even_rows, odd_rows) = folded_rows(rows);
        let bands = [(even, even_rows), (odd, odd_rows)].into_iter().flat_map(|(half, rows)| {
            let source = typed!(Image, image, v => Sample::image(v.slice_axis_move(Axis(0), rows)));
            let step = task_rows(columns);
            let parts = half.into_axis_chunks_iter_mut(Axis(1), 2 * step).enumerate();
            parts.map(move |(index, part)| (source.split_at(index * step).1, part))
        });
        parallel::map(bands.collect::<Vec<_>>(), work, |(source, part)| {
            transform_rows(density, &across, source, part)
        })?;

        let tasks = flat(&mut values).chunks_mut(6 * rows * task_pairs(rows));
        parallel::map(tasks, work, |columns| {
            let mut scratch = down.scratch();
            for column in cast_slice_mut(columns).chunks_exact_mut(rows) {
                down.forward(column, &mut scratch);
            }
            Ok(())
        })?;
        let constant = each!(c => std::mem::take(&mut values[[c, 0]]));
        Ok(Self { values, constant, down, across })
    }

    /// The number of pixels.
    pub fn area(&self) -> usize {
        self.down.len() * self.across.len()
    }

    /// The density, summed over all pixels.
    pub fn total(&self) -> Vec3 {
        each!(c => f64::from(self.constant[c]) * (self.area() as f64).sqrt())
    }

    /// What each row adds to the eigenvalues of the Laplacian.
    pub fn row_eigenvalues(&self) -> &[f32] {
        &self.down.eigenvalues
    }

    /// All columns, two by two, with zero for the first coefficient.
    pub fn column_pairs(&self) -> impl Iterator<Item = ColumnPair<&[f32]>> {
        let values = self.values.as_slice().expect("the array is contiguous");
        pair_up(values.chunks_exact(6 * self.down.len()), &self.across.eigenvalues)
    }

    /// Lets `filter` replace the first channels of each column pair, given the
    /// [`row_eigenvalues`](Self::row_eigenvalues), and writes their inverse transforms to `out`.
    pub fn invert(
        mut self,
        filter: impl Fn(&mut ColumnPair<&mut [f32]>, &[f32]) + Sync,
        mut out: ArrayViewMut3<'_, f32>,
    ) -> Result<()> {
        self.values.slice_mut(s![..3, 0]).assign(&ndarray::aview1(&self.constant));
        let (rows, columns, stains) = out.dim();
        let (work, down, across) = (self.area() * PASS_WORK, &*self.down, &*self.across);

        let values = flat(&mut self.values).chunks_exact_mut(6 * rows);
        let mut pairs: Vec<_> = pair_up(values, &across.eigenvalues).collect();
        parallel::map(pairs.chunks_mut(task_pairs(rows)), work, |pairs| {
            let mut scratch = down.scratch();
            for pair in pairs {
                filter(pair, &down.eigenvalues);
                for column in cast_slice_mut(pair.values).chunks_exact_mut(rows).take(stains) {
                    down.inverse(column, &mut scratch);
                }
            }
            Ok(())
        })?;

        let (even, odd) = self.values.view().split_at(Axis(1), 2 * rows.div_ceil(2));
        let (even_rows, odd_rows) = folded_rows(rows);
        let targets = out.multi_slice_mut((s![even_rows, .., ..], s![odd_rows, .., ..]));
        let step = task_rows(columns);
        let bands = [(even, targets.0), (odd, targets.1)].into_iter().flat_map(|(half, target)| {
            let parts = half.into_axis_chunks_iter(Axis(1), 2 * step);
            parts.zip(target.into_axis_chunks_iter_mut(Axis(0), step))
        });
        parallel::map(bands.collect::<Vec<_>>(), work, |(part, target)| {
            invert_rows(across, part, target);
            Ok(())
        })?;
        Ok(())
    }
}

fn flat(values: &mut Array2<f32>) -> &mut [f32] {
    values.as_slice_mut().expect("the array is contiguous")
}

fn pair_up<T>(
    values: impl Iterator<Item = T>,
    eigenvalues: &[f32],
) -> impl Iterator<Item = ColumnPair<T>> {
    values.zip(eigenvalues.chunks(2)).map(|(values, own)| ColumnPair {
        values,
        eigenvalues: [own[0], own[own.len() - 1]],
        is_full: own.len() == 2,
    })
}

/// The two halves of the folded order.
fn folded_rows(rows: usize) -> (Slice, Slice) {
    (Slice::new(0, None, 2), Slice::new(0, Some((rows - rows % 2) as isize), -2))
}

fn task_rows(columns: usize) -> usize {
    TASK_PIXELS.div_ceil(columns).next_multiple_of(BAND)
}

fn task_pairs(rows: usize) -> usize {
    TASK_PIXELS.div_ceil(2 * rows)
}

/// Room for one band, as `(channel, row, column)` with even numbers of rows and columns.
fn band_buffer(rows: usize, columns: usize) -> Array3<f32> {
    Array3::zeros((3, rows.min(BAND).next_multiple_of(2), columns.next_multiple_of(2)))
}

/// Transforms the first rows of `source` into the columns of `target`.
fn transform_rows(
    density: &Pipeline,
    dct: &Dct,
    source: Image<'_>,
    mut target: ArrayViewMut2<'_, f32>,
) -> Result<()> {
    let mut band = band_buffer(target.ncols() / 2, dct.len());
    let width = band.dim().2;
    let mut scratch = dct.scratch();
    for (index, mut target) in target.axis_chunks_iter_mut(Axis(1), 2 * BAND).enumerate() {
        let rows = target.ncols() / 2;
        let planes = band.slice_mut(s![.., ..rows, ..dct.len()]).permuted_axes([1, 2, 0]);
        density.run(source.split_at(index * BAND).1.split_at(rows).0, ImageMut::F32(planes))?;
        band.slice_mut(s![.., rows.., ..]).fill(0.0);

        for (channel, plane) in band.outer_iter_mut().enumerate() {
            let plane = plane.into_slice().expect("the band is contiguous");
            let plane = &mut plane[..rows.next_multiple_of(2) * width];
            for two_rows in plane.chunks_exact_mut(2 * width) {
                dct.forward_rows(two_rows, &mut scratch);
            }
            let squares = plane.as_chunks::<4>().0;
            for (pair, run) in target.slice_mut(s![channel..;3, ..]).outer_iter_mut().enumerate() {
                let run = run.into_slice().expect("a column is contiguous");
                let (whole, half) = run.as_chunks_mut::<4>();
                for (row_pair, square) in whole.iter_mut().enumerate() {
                    *square = transposed(squares[row_pair * width / 2 + pair]);
                }
                if let [left, right] = half {
                    [*left, _, *right, _] = squares[whole.len() * width / 2 + pair];
                }
            }
        }
    }
    Ok(())
}

/// The reverse of [`transform_rows`], for as many channels as `target` has.
fn invert_rows(dct: &Dct, source: ArrayView2<'_, f32>, mut target: ArrayViewMut3<'_, f32>) {
    let mut band = band_buffer(target.dim().0, dct.len());
    let (width, stains) = (band.dim().2, target.dim().2);
    let mut scratch = dct.scratch();
    let sources = source.axis_chunks_iter(Axis(1), 2 * BAND);
    for (source, mut target) in sources.zip(target.axis_chunks_iter_mut(Axis(0), BAND)) {
        let rows = source.ncols() / 2;
        for (stain, plane) in band.outer_iter_mut().take(stains).enumerate() {
            let plane = plane.into_slice().expect("the band is contiguous");
            let plane = &mut plane[..rows.next_multiple_of(2) * width];
            let squares = plane.as_chunks_mut::<4>().0;
            for (pair, run) in source.slice(s![stain..;3, ..]).outer_iter().enumerate() {
                let (whole, half) = run.to_slice().expect("a column is contiguous").as_chunks();
                for (row_pair, &square) in whole.iter().enumerate() {
                    squares[row_pair * width / 2 + pair] = transposed(square);
                }
                if let &[left, right] = half {
                    squares[whole.len() * width / 2 + pair] = [left, 0.0, right, 0.0];
                }
            }
            for two_rows in plane.chunks_exact_mut(2 * width) {
                dct.inverse_rows(two_rows, &mut scratch);
            }
        }
        for (row, target) in target.outer_iter_mut().enumerate() {
            let planes = [0, 1, 2].map(|stain| band.slice(s![stain, row, ..]));
            let planes = planes.map(|plane| plane.to_slice().expect("a row is contiguous"));
            interleave(planes, target.into_slice().expect("the output is contiguous"), stains);
        }
    }
}

/// A 2x2 square, transposed.
#[inline(always)]
fn transposed([a, b, c, d]: [f32; 4]) -> [f32; 4] {
    [a, c, b, d]
}

/// Writes the first `stains` planes as pixels.
fn interleave(planes: [&[f32]; 3], pixels: &mut [f32], stains: usize) {
    #[inline(always)]
    fn write<const N: usize>(planes: [&[f32]; 3], pixels: &mut [f32]) {
        let pixels = pixels.as_chunks_mut::<N>().0;
        for (((pixel, &a), &b), &c) in
            pixels.iter_mut().zip(planes[0]).zip(planes[1]).zip(planes[2])
        {
            pixel.copy_from_slice(&[a, b, c][..N]);
        }
    }
    vectorized!(_simd => match stains {
        1 => write::<1>(planes, pixels),
        2 => write::<2>(planes, pixels),
        _ => write::<3>(planes, pixels),
    });
}
