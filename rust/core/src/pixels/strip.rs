//! Reads and writes the blocks of a strip of rows, whatever its memory layout.

use ndarray::{Array3, ArrayView2, ArrayView3, ArrayViewMut2, ArrayViewMut3, Axis};

use super::{BLOCK, Block, Sample};
use crate::runtime::memory;
use crate::simd::{each, vectorized};

/// The order of axes in which channels come first.
const PLANAR: [usize; 3] = [2, 0, 1];

/// So few lines of memory stay in the first-level cache, even if their stride is a power of two.
const TURNED_BAND: usize = 8;

/// The memory of a strip, with pixels counted row by row.
pub(super) enum Runs<R> {
    /// One run of whole pixels.
    Interleaved(R),
    /// One run for each channel; the rest are empty.
    Planar([R; 4]),
}

/// A strip to read.
pub(super) struct Reader<'a, T> {
    pub runs: Runs<&'a [T]>,
    pub channels: usize,
    /// Whether the runs hold blue, green, red.
    pub is_reversed: bool,
}

/// A strip to write.
pub(super) struct Writer<'a, T> {
    pub runs: Runs<&'a mut [T]>,
    pub channels: usize,
}

/// Calls `$codec::<_, C>(...)` with the number of channels as a constant.
macro_rules! with_channels {
    ($channels:expr, $codec:ident $arguments:tt) => {
        match $channels {
            1 => $codec::<_, 1>$arguments,
            2 => $codec::<_, 2>$arguments,
            3 => $codec::<_, 3>$arguments,
            _ => $codec::<_, 4>$arguments,
        }
    };
}

/// Gives `work` a reader of `strip`. Only a strip that is neither interleaved nor planar is copied.
pub(super) fn reading<T: Sample, R>(
    mut strip: ArrayView3<'_, T>,
    work: impl FnOnce(&Reader<'_, T>) -> R,
) -> R {
    let channels = strip.dim().2;
    // A view such as `bgr[..., ::-1]` is interleaved once its channels are turned back.
    let is_reversed = channels == 3 && strip.strides()[2] == -1;
    if is_reversed {
        strip.invert_axis(Axis(2));
    }
    let buffer = (!is_direct(&strip)).then(|| {
        let mut buffer = buffer_like(&strip);
        copy(&strip, &mut buffer.view_mut());
        buffer
    });
    let strip = buffer.as_ref().map_or(strip.view(), |buffer| buffer.view());
    let runs = strip.to_slice().map_or_else(
        || Runs::Planar(padded(strip.into_axis_iter(Axis(2)).map(|plane| plane.to_slice()))),
        Runs::Interleaved,
    );
    work(&Reader { runs, channels, is_reversed })
}

/// Gives `work` a writer of `strip`.
pub(super) fn writing<T: Sample, R>(
    mut strip: ArrayViewMut3<'_, T>,
    work: impl FnOnce(&mut Writer<'_, T>) -> R,
) -> R {
    let channels = strip.dim().2;
    let mut buffer = (!is_direct(&strip.view())).then(|| buffer_like(&strip.view()));
    let direct = buffer.as_mut().map_or(strip.view_mut(), |buffer| buffer.view_mut());
    let runs = if direct.is_standard_layout() {
        Runs::Interleaved(direct.into_slice().unwrap_or_default())
    } else {
        Runs::Planar(padded(direct.into_axis_iter_mut(Axis(2)).map(ArrayViewMut2::into_slice)))
    };
    let result = work(&mut Writer { runs, channels });
    if let Some(buffer) = buffer {
        copy(&buffer.view(), &mut strip);
    }
    result
}

fn padded<R: Default>(mut planes: impl Iterator<Item = Option<R>>) -> [R; 4] {
    std::array::from_fn(|_| planes.next().flatten().unwrap_or_default())
}

impl<T: Sample> Reader<'_, T> {
    /// Fills `block` with `block.len` pixels from number `start` on.
    pub fn read(&self, start: usize, block: &mut Block) {
        match self.runs {
            Runs::Interleaved(samples) => {
                let samples = &samples[start * self.channels..];
                with_channels!(self.channels, decode(samples, &mut block.planes));
            }
            Runs::Planar(planes) => {
                for c in 0..self.channels {
                    decode::<T, 1>(&planes[c][start..], &mut block.planes[c..]);
                }
            }
        }
        if self.is_reversed {
            let [red, _, blue, _] = &mut block.planes;
            std::mem::swap(red, blue);
        }
    }
}

impl<T: Sample> Writer<'_, T> {
    /// Writes `block` from pixel number `start` on. Blocks must come in order, since each may
    /// spill into the next.
    pub fn write(&mut self, start: usize, block: &Block) {
        match &mut self.runs {
            Runs::Interleaved(samples) => {
                let samples = &mut samples[start * self.channels..];
                with_channels!(self.channels, encode(&block.planes, samples));
            }
            Runs::Planar(planes) => {
                for c in 0..self.channels {
                    encode::<T, 1>(&block.planes[c..], &mut planes[c][start..]);
                }
            }
        }
    }
}

/// `samples` run on to the end of the strip, so whole vectors can be moved up to the block's end.
fn decode<T: Sample, const C: usize>(samples: &[T], planes: &mut [[f32; BLOCK]]) {
    vectorized!(simd => T::decode(simd, samples.as_chunks::<C>().0, planes));
    memory::prefetch_all(next_block::<T, C>(samples));
}

fn encode<T: Sample, const C: usize>(planes: &[[f32; BLOCK]], samples: &mut [T]) {
    vectorized!(simd => T::encode(simd, planes, samples.as_chunks_mut::<C>().0));
    memory::prefetch_all(next_block::<T, C>(samples));
}

/// Blocks take so long that the CPU stops reading ahead by itself.
fn next_block<T, const C: usize>(samples: &[T]) -> &[T] {
    samples.get(C * BLOCK..2 * C * BLOCK).unwrap_or_default()
}

/// Whether the strip is one run of pixels, or one run of samples for each channel.
fn is_direct<T>(strip: &ArrayView3<'_, T>) -> bool {
    strip.is_standard_layout() || strip.index_axis(Axis(2), 0).is_standard_layout()
}

/// Whether the strip is written as [`Runs::Planar`].
pub(super) fn is_planar<T>(strip: &ArrayView3<'_, T>) -> bool {
    !strip.is_standard_layout() && strip.index_axis(Axis(2), 0).is_standard_layout()
}

/// Whether each row is one run of pixels.
fn has_interleaved_rows<T>(strip: &ArrayView3<'_, T>) -> bool {
    strip.index_axis(Axis(0), 0).is_standard_layout()
}

/// A direct strip that `strip` can be copied to and from by the longest runs.
fn buffer_like<T: Sample>(strip: &ArrayView3<'_, T>) -> Array3<T> {
    if strip.strides()[2] == 1 {
        return Array3::default(strip.dim());
    }
    Array3::default(strip.permuted_axes(PLANAR).dim()).permuted_axes([1, 2, 0])
}

/// Copies by long runs; `assign` alone would loop over the three channels innermost.
pub(super) fn copy<T: Sample>(from: &ArrayView3<'_, T>, to: &mut ArrayViewMut3<'_, T>) {
    if let (Some(from), Some(to)) = (from.as_slice(), to.as_slice_mut()) {
        return to.copy_from_slice(from);
    }
    if from.dim().2 == 3
        && from.strides()[2] == 1
        && from.strides()[1] != 3
        && let Some(to) = to.as_slice_mut()
    {
        return gather_pixels(from, to.as_chunks_mut().0);
    }
    let by_rows = has_interleaved_rows(from) && has_interleaved_rows(&to.view());
    let axis = Axis(if by_rows { 0 } else { 2 });
    for (from, mut to) in from.axis_iter(axis).zip(to.axis_iter_mut(axis)) {
        to.assign(&from);
    }
}

/// Copies pixels that lie apart, as those of `rgba[..., :3]` and of Pillow's RGB images do.
fn gather_pixels<T: Sample>(from: &ArrayView3<'_, T>, to: &mut [[T; 3]]) {
    #[inline(always)]
    fn gather<T: Copy>(row: ArrayView2<'_, T>, stride: isize, to: &mut [[T; 3]]) {
        let first = row.as_ptr();
        assert!(
            row.dim() == (to.len(), 3)
                && (to.len() < 2 || row.strides()[0] == stride)
                && row.strides()[1] == 1
        );
        for (index, pixel) in to.iter_mut().enumerate() {
            // SAFETY: by the shape and strides that were asserted, these are elements of `row`.
            *pixel = each!(c => unsafe { *first.offset(index as isize * stride).add(c) });
        }
    }
    let ((rows, columns, _), strides) = (from.dim(), from.strides());
    if strides[0].abs() >= strides[1].abs() {
        let rows = from.outer_iter().zip(to.chunks_mut(columns.max(1)));
        return vectorized!(_simd => for (row, to) in rows {
            // A constant stride lets the compiler use shuffles.
            match row.strides()[0] {
                4 => gather(row, 4, to),
                -3 => gather(row, -3, to),
                stride => gather(row, stride, to),
            }
        });
    }
    // In a turned view the rows share lines of memory, so all take a few columns at a time.
    for (number, band) in from.axis_chunks_iter(Axis(1), TURNED_BAND).enumerate() {
        let first = number * TURNED_BAND;
        for column in (first + 4 * TURNED_BAND..columns).take(TURNED_BAND) {
            for row in (0..rows).step_by(16).chain(rows.checked_sub(1)) {
                memory::prefetch(&raw const from[[row, column, 0]]);
            }
        }
        for (row, to) in band.outer_iter().zip(to.chunks_mut(columns)) {
            match to[first..].first_chunk_mut::<TURNED_BAND>() {
                Some(whole) => gather(row, strides[1], whole),
                None => gather(row, strides[1], &mut to[first..]),
            }
        }
    }
}
