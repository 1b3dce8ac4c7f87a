//! One task: a tile's rows stream through the model's steps, each a few rows behind the last.

use ndarray::{ArrayViewMut3, aview_mut1};

use super::evidence::{Evidence, Variances};
use super::rows::{AREA, RADIUS, Ring, Row, Windows, vectors};
use super::{HALO, Smoother};
use crate::Result;
use crate::estimate::Mask;
use crate::maps::affine::Affine;
use crate::maps::density;
use crate::math::linalg::{Mat3, Vec3};
use crate::pixels::Image;
use crate::simd::{Lanes3, Precision, Select, Simd, SimdBase, SimdFloat, each, splat, vectorized};

/// The ridge on a colour line's slope, in squared concentration. Where the total varies by less than
/// its root, the stains' shares are nearly constant across the window.
const SLOPE_RIDGE: f32 = 2.0;
/// A window of bare glass counts as holding this mean concentration, so that its hue is defined.
const LEAST_TOTAL: f32 = 1e-4;
/// Black padding is denser than this in every channel: 12 of 255 leaves room for compression.
const PADDING_DENSITY: f32 = 3.0;
/// Chromogen alone turns black when its channels clip, and then unmixes into much of every stain.
/// Where its concentration times that of the other stains is this, those are believed by half.
const BLACK_OVERLAP: f32 = 8.0;

/// A part of an image. Its rows and columns are counted from the start of its halo.
pub struct Tile<'a, 'o> {
    /// Its pixels, with as much of the halo as the image has.
    pub image: Image<'a>,
    /// Their white point.
    pub white: Vec3,
    /// Which of them may be used.
    pub mask: Mask<'a>,
    /// Where they begin.
    pub corner: (usize, usize),
    /// Its rows and columns, without the halo.
    pub size: (usize, usize),
    /// Where its concentrations go.
    pub out: Option<ArrayViewMut3<'o, f32>>,
}

/// The rows that the steps pass on.
#[derive(Default)]
struct Stream {
    /// The next row's density, and a weight that is 0 outside the image and the mask.
    incoming: [Row; 4],
    /// Each pixel's own total and hues, and whether it is used.
    own: Ring<4>,
    /// The total, at least 0, and the hues. All are 0 where a pixel is not used.
    used: Ring<3>,
    /// Each hue's deviation from its colour line.
    deviations: Ring<2>,
    /// Each pixel's term of [`Evidence::finest`].
    finest: Ring<1>,
    windows: Windows,
    /// The four sums of an [`Evidence`], down each column.
    sums: [Row; 4],
}

impl Tile<'_, '_> {
    pub fn run(mut self, model: &Smoother) -> Result<Evidence> {
        let mut stream = Stream::default();
        let (image, mask, (top, left)) = (self.image, self.mask, self.corner);
        let (_, columns, channels) = image.dim();
        let span = left..left + columns;
        // The rows above the image are zeros, as the stream is at first.
        let (mut row, mut filled) = (top, 0);
        let density = density::of_image(self.white, &Affine::IDENTITY);
        density.each_block(image, Precision::Float, &mut |_, block| {
            let mut next = 0;
            while next < block.len {
                let len = (block.len - next).min(columns - filled);
                for (to, from) in stream.incoming.iter_mut().zip(&block.planes).take(channels) {
                    to.values_mut()[left + filled..][..len].copy_from_slice(&from[next..][..len]);
                }
                (next, filled) = (next + len, (filled + len) % columns);
                if filled == 0 {
                    let weights = &mut stream.incoming[3].values_mut()[span.clone()];
                    if channels < 4 {
                        weights.fill(1.0);
                    }
                    if let Some(mask) = mask {
                        aview_mut1(weights).zip_mut_with(&mask.row(row - top), |weight, &used| {
                            *weight *= f32::from(used);
                        });
                    }
                    self.advance(&mut stream, model, row);
                    row += 1;
                }
            }
        })?;
        stream.incoming[3] = Row::default();
        for row in row..self.size.0 + 2 * HALO {
            self.advance(&mut stream, model, row);
        }
        let [pixels, strongest, weakest, finest] = stream
            .sums
            .each_ref()
            .map(|sums| sums.values()[HALO..][..self.size.1].iter().copied().map(f64::from).sum());
        Ok(Evidence { pixels, squares: [strongest, weakest], finest })
    }

    /// Takes in `row`, and moves every step on by one.
    fn advance(&mut self, stream: &mut Stream, model: &Smoother, row: usize) {
        let width = self.size.1 + 2 * HALO;
        vectorized!(simd => {
            stream.split(simd, model, row, width);
            if row >= 2 * RADIUS {
                stream.deviate(simd, row - RADIUS, width);
                stream.measure_finest(simd, row - RADIUS - 1, width);
            }
        });
        if row >= 2 * HALO {
            let out = self.out.as_mut().map(|out| {
                let out = out.index_axis_mut(ndarray::Axis(0), row - 2 * HALO);
                out.into_slice().expect("the output's rows are contiguous")
            });
            match model.vectors.count() {
                1 => stream.finish::<1>(model, row - HALO, width, out),
                2 => stream.finish::<2>(model, row - HALO, width, out),
                _ => stream.finish::<3>(model, row - HALO, width, out),
            }
        }
    }
}

impl Stream {
    /// From density to the total and the hues.
    #[inline(always)]
    fn split<S: Simd>(&mut self, simd: S, model: &Smoother, row: usize, width: usize) {
        let (own, used) = (&mut self.own[row], &mut self.used[row]);
        let (split, zero) = (single(&model.split), splat(simd, 0.0));
        for at in vectors::<S>(width) {
            let density = each!(c => self.incoming[c].load(simd, at));
            let lightest = density[0].min(density[1]).min(density[2]);
            let is_used =
                self.incoming[3].load(simd, at).simd_gt(0.0) & lightest.simd_le(PADDING_DENSITY);
            let mut parts = times::<S>(density, &split);
            parts[0] = parts[0].max(0.0);
            for axis in 0..3 {
                own[axis].store::<S>(at, parts[axis]);
                used[axis].store::<S>(at, is_used.select(parts[axis], zero));
            }
            own[3].store::<S>(at, is_used.select(splat(simd, 1.0), zero));
        }
    }

    /// Fits each window's colour lines, with its pixels weighted by their total, and keeps what the
    /// middle pixel deviates by. An unused pixel has no weight, and deviates by nothing.
    #[inline(always)]
    fn deviate<S: Simd>(&mut self, simd: S, row: usize, width: usize) {
        let window = self.used.around(row);
        for at in vectors::<S>(width) {
            let mut sums = [splat(simd, 0.0); 7];
            for planes in window {
                let total = planes[0].load(simd, at);
                let square = total * total;
                sums[0] += total;
                sums[1] += square;
                sums[2] = square.mul_add(total, sums[2]);
                for hue in 0..2 {
                    let value = planes[1 + hue].load(simd, at);
                    sums[3 + hue] += value;
                    sums[5 + hue] = value.mul_add(total, sums[5 + hue]);
                }
            }
            for (columns, sum) in self.windows.columns.iter_mut().zip(sums) {
                columns.store::<S>(at, sum);
            }
        }
        self.windows.gather(simd, 7, width);

        let (windows, used, deviations) =
            (&self.windows, &self.used[row], &mut self.deviations[row]);
        for at in vectors::<S>(width) {
            let total = used[0].load(simd, at);
            let per_weight = splat(simd, 1.0) / (windows.sum(simd, 0, at) + AREA * LEAST_TOTAL);
            let mean = windows.sum(simd, 1, at) * per_weight;
            let spread = windows.sum(simd, 2, at).mul_add(per_weight, SLOPE_RIDGE) - mean * mean;
            let leverage = (total - mean) / spread;
            for hue in 0..2 {
                let sum = windows.sum(simd, 3 + hue, at);
                let covariance = sum.mul_add(-mean, windows.sum(simd, 5 + hue, at));
                let line = covariance.mul_add(leverage, sum) * (total * per_weight);
                deviations[hue].store::<S>(at, used[1 + hue].load(simd, at) - line);
            }
        }
    }

    /// Immerkaer's measure of noise: second differences both ways, which edges hardly show in.
    #[inline(always)]
    fn measure_finest<S: Simd>(&mut self, simd: S, row: usize, width: usize) {
        let rows = each!(step => &self.deviations[row + step - 1][1]);
        let (used, [finest]) = (&self.own[row][3], &mut self.finest[row]);
        for at in vectors::<S>(width) {
            let [above, own, below] =
                each!(i => rows[i].load(simd, at).mul_add(-2.0, rows[i].beside(simd, at, 1)));
            let detail = own.mul_add(-2.0, above + below) * (used.load(simd, at) * (1.0 / 6.0));
            finest.store::<S>(at, detail * detail);
        }
    }

    /// Adds `row` to the evidence, and writes its `N` concentrations.
    fn finish<const N: usize>(
        &mut self,
        model: &Smoother,
        row: usize,
        width: usize,
        out: Option<&mut [f32]>,
    ) {
        vectorized!(simd => {
            self.add_evidence(simd, row, width);
            if let Some(out) = out {
                self.sum_deviations(simd, row, width);
                self.solve::<_, N>(simd, model, row, out.as_chunks_mut().0);
            }
        });
    }

    #[inline(always)]
    fn add_evidence<S: Simd>(&mut self, simd: S, row: usize, width: usize) {
        let [strongest, weakest] = &self.deviations[row];
        let planes = [strongest, weakest, &self.finest[row][0]];
        let used = &self.own[row][3];
        for at in vectors::<S>(width) {
            let [strongest, weakest, finest] = each!(i => planes[i].load(simd, at));
            let terms = [used.load(simd, at), strongest * strongest, weakest * weakest, finest];
            for (sums, term) in self.sums.iter_mut().zip(terms) {
                sums.store::<S>(at, sums.load(simd, at) + term);
            }
        }
    }

    #[inline(always)]
    fn sum_deviations<S: Simd>(&mut self, simd: S, row: usize, width: usize) {
        let (deviations, finest) = (self.deviations.around(row), self.finest.around(row));
        for at in vectors::<S>(width) {
            let mut sums = [splat(simd, 0.0); 3];
            for ([strongest, weakest], [finest]) in deviations.iter().zip(&finest) {
                let (strongest, weakest) = (strongest.load(simd, at), weakest.load(simd, at));
                sums[0] = strongest.mul_add(strongest, sums[0]);
                sums[1] = weakest.mul_add(weakest, sums[1]);
                sums[2] += finest.load(simd, at);
            }
            for (columns, sum) in self.windows.columns.iter_mut().zip(sums) {
                columns.store::<S>(at, sum);
            }
        }
        self.windows.gather(simd, 3, width);
    }

    /// The posterior mean, as shares of the pixel's total that are not negative.
    #[inline(always)]
    fn solve<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        model: &Smoother,
        row: usize,
        out: &mut [[f32; N]],
    ) {
        let (own, deviations, unmix) =
            (&self.own[row], &self.deviations[row], single(&model.unmix));
        let chromogens = each!(stain => f32::from(model.chromogens[stain]));
        for at in vectors::<S>(out.len()).map(|at| HALO + at) {
            let sums = each!(i => self.windows.sum(simd, i, at));
            let variances = Variances::<S>::new(N, AREA, sums[1], sums[2]);
            let mut parts = each!(axis => own[axis].load(simd, at));
            for hue in 0..N - 1 {
                parts[1 + hue] -= variances.shrinkage(sums[hue]) * deviations[hue].load(simd, at);
            }
            let mut shares = times::<S>(parts, &unmix);
            let (mut chromogen, mut others) = (splat(simd, 0.0), splat(simd, 0.0));
            for stain in 0..N {
                shares[stain] = shares[stain].max(0.0);
                chromogen = shares[stain].mul_add(chromogens[stain], chromogen);
                others = shares[stain].mul_add(1.0 - chromogens[stain], others);
            }
            let overlap = chromogen * others * BLACK_OVERLAP.recip();
            let doubt = overlap * overlap;
            let mut sum = splat(simd, f32::EPSILON * f32::EPSILON);
            for stain in 0..N {
                shares[stain] *= doubt.mul_add(chromogens[stain], 1.0);
                sum += shares[stain];
            }
            let per_share = parts[0] / sum;
            // Writing here, and not row by row, lets the arithmetic hide the wait for memory.
            let planes = each!(stain => shares[stain] * per_share);
            let pixels = &mut out[at - HALO..];
            match pixels.get_mut(..S::f32s::LEN) {
                Some(whole) => interleave::<S, N>(&planes, whole),
                None => interleave::<S, N>(&planes, pixels),
            }
        }
    }
}

#[inline(always)]
fn interleave<S: Simd, const N: usize>(planes: &Lanes3<S>, pixels: &mut [[f32; N]]) {
    for (lane, pixel) in pixels.iter_mut().enumerate() {
        for stain in 0..N {
            pixel[stain] = planes[stain][lane];
        }
    }
}

#[inline(always)]
fn single(matrix: &Mat3) -> [[f32; 3]; 3] {
    each!(i => each!(j => matrix[i][j] as f32))
}

#[inline(always)]
fn times<S: Simd>(x: Lanes3<S>, matrix: &[[f32; 3]; 3]) -> Lanes3<S> {
    each!(j => x[0].mul_add(matrix[0][j], x[1].mul_add(matrix[1][j], x[2] * matrix[2][j])))
}
