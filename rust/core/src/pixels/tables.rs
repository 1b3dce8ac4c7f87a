//! Affine maps of density from bytes to bytes, by tables.
//!
//! Such a map is a product of powers of the channels, so it factors into three table rows:
//! `out = red[r] * green[g] * blue[b]`. No logarithm or exponential is left for each pixel.

use fearless_simd::{f32x4, i32x4, u8x16, u16x8};
use ndarray::{ArrayView3, ArrayViewMut3};

use super::strip::{self, Reader, Runs, Writer};
use super::{BLOCK, Block, KeepBlack, Operation, Pipeline, Sample, operation, padding};
use crate::affine::Affine;
use crate::simd::{
    self, Bytes, Precision, Select, Simd, SimdBase, SimdFloat, SimdNarrow, each, vectorized,
};

/// The function `exp2(map(logs(x)))`, where `logs` works on each channel by itself.
pub(super) struct Powers<'a> {
    logs: &'a [Operation],
    map: &'a Affine,
    padding: Option<KeepBlack>,
}

/// For each input channel and level, its factor of the three output channels.
#[repr(align(64))]
struct Tables([[[f32; 4]; 256]; 3]);

impl<'a> Powers<'a> {
    /// `pipeline` in this form, if it has it.
    pub fn of(pipeline: &'a Pipeline) -> Option<Self> {
        let (operations, padding) = match pipeline.operations() {
            [rest @ .., Operation::KeepBlack(padding)] => (rest, Some(*padding)),
            all => (all, None),
        };
        let [logs @ .., Operation::Affine(map), Operation::Exp2(_)] = operations else {
            return None;
        };
        let is_plain = pipeline.precision().is_none();
        (is_plain && logs.iter().all(Operation::is_per_channel)).then_some(Self {
            logs,
            map,
            padding,
        })
    }

    /// What each level of each channel is before the map.
    fn ramp(&self) -> Block {
        let mut block = Block::new(Precision::Byte);
        block.len = 256;
        for plane in &mut block.planes[..3] {
            for level in 0..256 {
                plane[level] = (level as u8).to_fraction();
            }
        }
        operation::apply(self.logs, &mut block);
        block
    }

    /// Whether tables are faster than polynomials, which win at 16 lanes, and cannot overflow.
    pub fn is_best_tabulated(&self) -> bool {
        // In powers of two. Products must fit an i32, and stay clear of slow subnormals.
        const RANGE: std::ops::Range<f64> = -100.0..22.0;
        if vectorized!(simd => lanes(simd) >= 16 && self.logs.len() < 2) {
            return false;
        }
        let ramp = self.ramp();
        let ends = each!(c => [f32::min, f32::max].map(|end| {
            f64::from(ramp.planes[c][..256].iter().copied().fold(ramp.planes[c][0], end))
        }));
        (0..3).all(|out| {
            let terms = each!(c => ends[c].map(|end| end * self.map.matrix[c][out]));
            let terms = || terms.into_iter().chain([[self.map.offset[out]; 2]]);
            let lowest: f64 = terms().map(|[a, b]| a.min(b).min(0.0)).sum();
            let highest: f64 = terms().map(|[a, b]| a.max(b).max(0.0)).sum();
            RANGE.contains(&lowest) && RANGE.contains(&highest)
        })
    }

    /// Runs over a strip of RGB or RGBA.
    pub fn run(&self, source: ArrayView3<'_, u8>, mut target: ArrayViewMut3<'_, u8>) {
        let (mut tables, ramp) = (Tables([[[0.0; 4]; 256]; 3]), self.ramp());
        let pixels = source.dim().0 * source.dim().1;
        strip::reading(source, |reader| {
            vectorized!(simd => self.tabulate(simd, &ramp, &mut tables));
            strip::writing(target.view_mut(), |writer| match reader.channels {
                3 => vectorized!(simd => tables.run::<_, 3>(simd, reader, writer, pixels)),
                _ => vectorized!(simd => tables.run::<_, 4>(simd, reader, writer, pixels)),
            });
        });
        if let Some(black) = self.padding.and_then(|keep| padding::find(source, keep.level)) {
            padding::blacken(target, &black);
        }
    }

    #[inline(always)]
    fn tabulate<S: Simd>(&self, simd: S, ramp: &Block, tables: &mut Tables) {
        let row = |row: [f64; 3]| [row[0], row[1], row[2], 0.0].map(|x| x as f32);
        // The first table also carries the offset, and the scale of a byte.
        let offsets = [row(self.map.offset.map(|x| x + 255f64.log2())), [0.0; 4]];
        for c in 0..3 {
            let exponents = f32x4::load_array(simd, row(self.map.matrix[c]));
            let offsets = f32x4::load_array(simd, offsets[c.min(1)]);
            for (entry, &log) in tables.0[c].iter_mut().zip(&ramp.planes[c]) {
                exponents.mul_add(log, offsets).store_slice(entry);
            }
        }
        for run in tables.0.as_flattened_mut().as_flattened_mut().chunks_exact_mut(lanes(simd)) {
            simd::exp2(simd, S::f32s::from_slice(simd, run), Precision::Byte).store_slice(run);
        }
    }
}

#[inline(always)]
fn lanes<S: Simd>(_: S) -> usize {
    S::f32s::LEN
}

impl Tables {
    /// Interleaved strips are looked up in place, and other layouts by way of a block of pixels.
    #[inline(always)]
    fn run<S: Simd, const C: usize>(
        &self,
        simd: S,
        reader: &Reader<'_, u8>,
        writer: &mut Writer<'_, u8>,
        pixels: usize,
    ) {
        let (mut input, mut output) = ([[0; C]; BLOCK], [[0; C]; BLOCK]);
        for start in (0..pixels).step_by(BLOCK) {
            let span = start..pixels.min(start + BLOCK);
            let (input, output) = (&mut input[..span.len()], &mut output[..span.len()]);
            let from = match reader.runs {
                Runs::Interleaved(bytes) => &bytes.as_chunks().0[span.clone()],
                Runs::Planar(planes) => {
                    let planes: [&[u8]; C] = std::array::from_fn(|c| &planes[c][span.clone()]);
                    for index in 0..span.len() {
                        for c in 0..C {
                            input[index][c] = planes[c][index];
                        }
                    }
                    input
                }
            };
            let (tables, is_reversed) = (&self.0, reader.is_reversed);
            match &mut writer.runs {
                Runs::Interleaved(bytes) => {
                    look_up(simd, tables, is_reversed, from, &mut bytes.as_chunks_mut().0[span]);
                }
                Runs::Planar(planes) => {
                    look_up(simd, tables, is_reversed, from, output);
                    for c in 0..C {
                        for (byte, pixel) in planes[c][span.clone()].iter_mut().zip(&*output) {
                            *byte = pixel[c];
                        }
                    }
                }
            }
        }
    }
}

type Table = [[f32; 4]; 256];

/// The factors are multiplied in one order whatever the layout, since rounding depends on it.
#[inline(always)]
fn look_up<S: Simd, const C: usize>(
    simd: S,
    tables: &[Table; 3],
    is_reversed: bool,
    from: &[[u8; C]],
    to: &mut [[u8; C]],
) {
    if is_reversed {
        look_up_all::<S, C, 2>(simd, tables, from, to);
    } else {
        look_up_all::<S, C, 0>(simd, tables, from, to);
    }
}

/// `RED` is the place of red in the pixels of `from`.
#[inline(always)]
fn look_up_all<S: Simd, const C: usize, const RED: usize>(
    simd: S,
    tables: &[Table; 3],
    from: &[[u8; C]],
    to: &mut [[u8; C]],
) {
    let ((from, last), (to, end)) = (from.as_chunks::<4>(), to.as_chunks_mut::<4>());
    for (from, to) in from.iter().zip(to) {
        look_up_four::<S, C, RED>(simd, tables, from, to);
    }
    if !last.is_empty() {
        let (mut from, mut to) = ([[0; C]; 4], [[0; C]; 4]);
        from[..last.len()].copy_from_slice(last);
        look_up_four::<S, C, RED>(simd, tables, &from, &mut to);
        end.copy_from_slice(&to[..end.len()]);
    }
}

#[inline(always)]
fn look_up_four<S: Simd, const C: usize, const RED: usize>(
    simd: S,
    tables: &[Table; 3],
    from: &[[u8; C]; 4],
    to: &mut [[u8; C]; 4],
) {
    let mut pixels = [i32x4::splat(simd, 0); 4];
    for (pixel, levels) in pixels.iter_mut().zip(from) {
        let levels = [levels[RED], levels[1], levels[2 - RED]];
        let [r, g, b] = each!(c => f32x4::load_array_ref(simd, &tables[c][usize::from(levels[c])]));
        *pixel = (r * g).mul_add(b, 0.5).to_int();
    }
    let first: u16x8<S> = pixels[0].saturating_narrow(pixels[1]).bitcast();
    let bytes = first.saturating_narrow(pixels[2].saturating_narrow(pixels[3]).bitcast());
    let bytes = if C == 4 {
        let is_alpha = u8x16::from_fn(
            simd,
            #[inline(always)]
            |byte| (byte % 4) as u8,
        )
        .simd_eq(3);
        is_alpha.select(u8x16::from_slice(simd, from.as_flattened()), bytes)
    } else {
        bytes.swizzle_dyn(u8x16::from_fn(
            simd,
            #[inline(always)]
            |byte| ((byte / 3 * 4 + byte % 3) % 16) as u8,
        ))
    };
    to.as_flattened_mut().copy_from_slice(&bytes.as_slice()[..4 * C]);
}
