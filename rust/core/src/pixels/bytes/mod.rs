//! The executor for 8-bit images, which never leaves integers.
//!
//! A level has 256 values, so whatever operations work on each channel by itself are tabulated.
//! If all that remains is a matrix or a path and then `exp2`, a [`Kernel`] does that in 16 bits.
//! The choice depends on the pipeline alone, so tiles of any size and layout join exactly.

mod fractions;
mod kernel;
mod lowering;
mod shuffles;
mod stream;
#[cfg(test)]
mod tests;

use ndarray::{ArrayView3, ArrayViewMut3};

use self::fractions::{Fractions, has_tables};
use self::kernel::Kernel;
use self::shuffles::{load, store};
use self::stream::{Room, Sink, Source};
use super::strip::{self, Reader, Runs};
use super::{Block, Operation, Pipeline, Sample, Values, operation};
use crate::maps::levels::{Clamp, Round};
use crate::simd::{self, FixedPoint, Precision, each, vectorized};

/// A pipeline, made ready for 8-bit images.
pub(super) struct BytePass {
    colours: Colours,
    /// Pixels below this level in all channels become black.
    black_below: u8,
    /// If the result is floats: the gain and the offset that each channel's bytes are given.
    scaling: Option<[[f32; 2]; 3]>,
}

enum Colours {
    Kept,
    /// The new level of each channel's levels.
    Tabulated(Box<Tables>),
    Mixed(Box<Kernel>),
}

impl BytePass {
    /// Whether `pipeline` looks like one that has such a pass; quick, for planning.
    pub fn may_suit(pipeline: &Pipeline) -> bool {
        use Operation::{Affine, KeepBlack, Path, Power};
        pipeline.operations().iter().all(|operation| match operation {
            Affine(_) | Path(_) | KeepBlack(_) => true,
            Power(_) => false,
            other => other.is_per_channel(),
        })
    }

    /// The pass from bytes to bytes, if `pipeline` has one.
    pub fn to_bytes(pipeline: &Pipeline) -> Option<Self> {
        Self::of(pipeline, pipeline.operations())
    }

    /// The pass from bytes to floats, if `pipeline` ends by rounding to bytes and scaling those.
    pub fn to_floats(pipeline: &Pipeline) -> Option<Self> {
        let [colours @ .., Operation::Round(round), Operation::Affine(map)] = pipeline.operations()
        else {
            return None;
        };
        let is_scaling = map.is_per_channel() && pipeline.ends().1 == Values::Unbounded;
        let colours = match colours {
            _ if !is_scaling || *round != Round::nearest(255.0, 255.0) => return None,
            [colours @ .., Operation::Clamp(Clamp::UNIT)] | colours @ [] => colours,
            _ => return None,
        };
        Some(Self { scaling: Some(map.diagonal().0), ..Self::of(pipeline, colours)? })
    }

    /// Runs a pass [`to_bytes`](Self::to_bytes) over a strip of RGB or RGBA.
    pub fn run(&self, source: ArrayView3<'_, u8>, target: ArrayViewMut3<'_, u8>) {
        strip::writing(target, |writer| {
            let runs = std::mem::replace(&mut writer.runs, Runs::Interleaved(&mut []));
            self.stream(source, &mut Sink::Bytes(runs, writer.channels));
        });
    }

    /// Runs a pass [`to_floats`](Self::to_floats) into a strip of three planes.
    pub fn run_scaled(&self, source: ArrayView3<'_, u8>, target: ArrayViewMut3<'_, f32>) {
        strip::writing(target, |writer| {
            let (Runs::Planar([r, g, b, _]), Some(lines)) = (&mut writer.runs, self.scaling) else {
                unreachable!("the job has checked the layout");
            };
            self.stream(source, &mut Sink::Floats([r, g, b], lines));
        });
    }

    fn stream(&self, source: ArrayView3<'_, u8>, sink: &mut Sink<'_>) {
        let span = (0, source.dim().0 * source.dim().1);
        strip::reading(source, |&Reader { ref runs, channels, is_reversed }| {
            let source = Source { runs, channels, is_reversed, span };
            Room::lend(|room| {
                stream::in_batches(source, sink, |source, sink| self.run_batch(source, sink, room));
            });
        });
    }

    fn run_batch(&self, source: Source<'_>, sink: &mut Sink<'_>, room: &mut Room) {
        match &self.colours {
            Colours::Mixed(kernel) => kernel.run(source, sink, self.black_below, room),
            Colours::Kept => vectorized!(simd => self.translate(simd, None, source, sink, room)),
            Colours::Tabulated(tables) => {
                vectorized!(simd => self.translate(simd, Some(tables), source, sink, room));
            }
        }
    }

    #[inline(always)]
    fn translate<S: FixedPoint>(
        &self,
        simd: S,
        tables: Option<&Tables>,
        source: Source<'_>,
        sink: &mut Sink<'_>,
        Room { aside, words, .. }: &mut Room,
    ) {
        let mut planes = words.0.each_mut().map(|plane| bytemuck::cast_slice_mut(plane));
        source.read(
            simd,
            aside,
            #[inline(always)]
            |at, levels| {
                for c in 0..3 {
                    let levels = match tables {
                        Some(tables) if has_tables(simd) => {
                            simd.look_up(load(simd, &tables[c]), levels[c])
                        }
                        _ => levels[c],
                    };
                    store::<S, 1>([levels], &mut planes[c][at..]);
                }
            },
        );
        if aside.may_have_black(self.black_below) {
            source.find_black(
                simd,
                (aside, self.black_below),
                #[inline(always)]
                |at, kept| {
                    for plane in &mut planes {
                        store::<S, 1>(
                            [load::<S, 1>(simd, &plane[at..])[0] & kept],
                            &mut plane[at..],
                        );
                    }
                },
            );
        }
        sink.write(
            simd,
            source.span,
            aside,
            #[inline(always)]
            |at| each!(c => load::<S, 1>(simd, &planes[c][at..])[0]),
        );
    }

    /// `operations` are those of `pipeline` that lead from bytes to bytes.
    fn of(pipeline: &Pipeline, operations: &[Operation]) -> Option<Self> {
        let (operations, black_below) = match operations {
            // Without vectors, the shuffles cost more than floats do.
            _ if simd::is_scalar() => return None,
            [rest @ .., Operation::KeepBlack(padding)] => {
                (rest, u8::try_from((padding.level * 255.0).ceil() as u32).ok()?)
            }
            all => (all, 0),
        };
        let colours = Colours::of(operations, pipeline.precision())?;
        Some(Self { colours, black_below, scaling: None })
    }
}

impl Colours {
    fn of(operations: &[Operation], precision: Option<Precision>) -> Option<Self> {
        let apart = operations.iter().take_while(|operation| operation.is_per_channel()).count();
        let (apart, rest) = operations.split_at(apart);
        let (map, path) = match rest {
            [] if apart.is_empty() => return Some(Self::Kept),
            [] if vectorized!(simd => has_tables(simd)) => {
                let ramp = ramp(apart);
                let mut tables = Box::new([[0; 256]; 3]);
                for (table, values) in tables.iter_mut().zip(&ramp.planes) {
                    *table = std::array::from_fn(|level| u8::from_fraction(values[level]));
                }
                return Some(Self::Tabulated(tables));
            }
            _ if precision == Some(Precision::Float) => return None,
            [Operation::Affine(map), Operation::Exp2(_)] => (*map, None),
            [Operation::Path(path), Operation::Exp2(_)] => (path.affine(), Some(path)),
            _ => return None,
        };
        lowering::lower(Fractions::new(apart, &ramp(apart))?, &map, path)
            .map(Box::new)
            .map(Self::Mixed)
    }
}

/// What `operations` make of each level.
#[inline(always)]
fn ramp(operations: &[Operation]) -> Block {
    let mut block = Block::new(Precision::Float);
    block.len = 256;
    let levels: [f32; 256] = const {
        let (mut levels, mut level) = ([0.0; 256], 0);
        while level < 256 {
            levels[level] = level as f32 * (1.0 / 255.0);
            level += 1;
        }
        levels
    };
    for plane in &mut block.planes[..3] {
        plane[..256].copy_from_slice(&levels);
    }
    operation::apply(operations, &mut block);
    block
}

type Tables = [[u8; 256]; 3];
