//! Operations in a row.

use serde::{Deserialize, Serialize};

use super::padding::{KeepBlack, PADDING_LEVEL};
use super::{BLOCK, Block, Image, ImageMut, Job, Operation, Sample, Values};
use super::{operation, run_all, strip, typed};
use crate::maps::affine::Affine;
use crate::maps::density::{Exp2, Log};
use crate::maps::levels::Clamp;
use crate::math::linalg::Vec3;
use crate::runtime::parallel;
use crate::simd::{Precision, each};
use crate::{Error, Result};

/// What one pass does to each pixel, as plain data. Alpha is passed through; without operations it
/// is a copy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pipeline {
    operations: Vec<Operation>,
    input: Values,
    output: Values,
    /// How exact the operations are, if that is not to follow the type of the result.
    precision: Option<Precision>,
}

impl Default for Pipeline {
    fn default() -> Self {
        Self::identity()
    }
}

impl Pipeline {
    /// A pipeline without operations.
    pub fn new(input: Values, output: Values) -> Self {
        Self { operations: Vec::new(), input, output, precision: None }
    }

    /// The pass between intensities that changes nothing.
    pub fn identity() -> Self {
        Self::new(Values::Intensity, Values::Intensity)
    }

    /// The pass `exp2(map(log(x)))` between intensities: any affine map of density.
    pub fn of_powers(log: Log, map: Affine) -> Self {
        Self::identity().then(log).then(map).then(Exp2)
    }

    /// This pipeline with one more operation, fused with the last where they make one.
    pub fn then(mut self, next: impl Into<Operation>) -> Self {
        let mut next = next.into();
        if let Some(fused) = self.operations.last().and_then(|last| last.fused(&next)) {
            self.operations.pop();
            next = fused;
        }
        if !matches!(&next, Operation::Affine(map) if *map == Affine::IDENTITY) {
            // Most pipelines then need one allocation.
            self.operations.reserve(if self.is_copy() { 5 } else { 1 });
            self.operations.push(next);
        }
        self
    }

    /// This pipeline followed by `next`, in one pass. Intensities are clipped in between.
    pub fn chain(mut self, next: &Self) -> Self {
        if !self.is_copy() && self.output == Values::Intensity && !next.is_copy() {
            self = self.then(Clamp::UNIT);
        }
        let precision = self.precision.max(next.precision);
        let both = next.operations.iter().cloned().fold(self, Self::then);
        Self { output: next.output, precision, ..both }
    }

    /// This pipeline, as exact as `precision` whatever the type of the result.
    pub fn at_precision(self, precision: Precision) -> Self {
        Self { precision: Some(precision), ..self }
    }

    /// This finished pipeline between intensities, but such that black padding stays black.
    pub fn keeping_padding(self) -> Self {
        let level = PADDING_LEVEL;
        // Where black stays about as dark, a map of density leaves padding recognisable.
        let stays_dark = match self.operations[..] {
            [Operation::Log(_), .., Operation::Exp2(_)] => {
                self.at([0.0; 3]).iter().all(|&channel| channel <= level.into())
            }
            _ => self.is_copy(),
        };
        if stays_dark { self } else { self.then(KeepBlack { level }) }
    }

    /// This pipeline, if it is sound; for those that come from outside. Its numbers must be finite.
    pub fn checked(self) -> Result<Self> {
        let mut operations = self.operations.iter().enumerate();
        match operations.find_map(|(index, operation)| Some((index, operation.flaw()?))) {
            Some((index, flaw)) => Err(Error::Option(format!("in operation {index}, {flaw}"))),
            None => Ok(self),
        }
    }

    /// The operations, first to last.
    pub fn operations(&self) -> &[Operation] {
        &self.operations
    }

    /// What the input's and the result's floats mean.
    pub fn ends(&self) -> (Values, Values) {
        (self.input, self.output)
    }

    /// The precision that it insists on, if any.
    pub fn precision(&self) -> Option<Precision> {
        self.precision
    }

    /// Whether there are no operations.
    pub fn is_copy(&self) -> bool {
        self.operations.is_empty()
    }

    /// Runs the operations on `block`, at its precision.
    pub fn apply(&self, block: &mut Block) {
        operation::apply(&self.operations, block);
    }

    /// What the operations make of one pixel. It costs as much as a hundred in a pass.
    pub fn at(&self, pixel: Vec3) -> Vec3 {
        let mut block = Block::new(Precision::Float);
        block.len = 1;
        for c in 0..3 {
            block.planes[c][0] = pixel[c] as f32;
        }
        self.apply(&mut block);
        each!(c => block.planes[c][0].into())
    }

    /// Runs over one image.
    pub fn run(&self, source: Image<'_>, target: ImageMut<'_>) -> Result<()> {
        let source = source.reborrow();
        let target = typed!(ImageMut, target, view => Sample::image_mut(view.reborrow()));
        run_all(vec![Job { pipeline: self, source, target }])
    }

    /// Shows each block of the result to `visit`, with the index of its first pixel, and returns
    /// each strip's accumulator in order. Blocks and strips depend on the image's shape alone.
    pub fn fold<A: Send>(
        &self,
        source: Image<'_>,
        precision: Precision,
        start: impl Fn() -> A + Sync,
        visit: impl Fn(&mut A, usize, &mut Block) + Sync,
    ) -> Result<Vec<A>> {
        let columns = source.dim().1;
        parallel::map(source.strips(), self.work(&source), |(top, strip)| {
            let mut accumulator = start();
            self.each_block(strip, precision, &mut |index, block| {
                visit(&mut accumulator, top * columns + index, block);
            })?;
            Ok(accumulator)
        })
    }

    /// Shows each block of the result to `visit`, in order, on this thread.
    pub fn each_block(
        &self,
        strip: Image<'_>,
        precision: Precision,
        visit: &mut dyn FnMut(usize, &mut Block),
    ) -> Result<()> {
        let (pixels, channels) = (strip.area(), strip.dim().2);
        if pixels == 0 {
            return Ok(());
        }
        let is_float = matches!(strip, Image::F32(_) | Image::F64(_));
        let mut block = Block::new(self.precision.unwrap_or(precision));
        let mut work = |read: &dyn Fn(usize, &mut Block)| {
            for start in (0..pixels).step_by(BLOCK) {
                block.len = BLOCK.min(pixels - start);
                read(start, &mut block);
                if is_float {
                    self.input.admit(&mut block, channels)?;
                }
                for plane in block.planes[..3].iter_mut().skip(channels) {
                    plane.fill(0.0);
                }
                self.apply(&mut block);
                visit(start, &mut block);
            }
            Ok(())
        };
        typed!(Image, strip, view => strip::reading(view, |reader| {
         work(&|start, block| reader.read(start, block))
        }))
    }

    /// The cost of a pass over `image`, as [`parallel::map`] counts it.
    pub(super) fn work(&self, image: &Image<'_>) -> usize {
        image.area() * self.operations.len().div_ceil(3).max(1)
    }
}

impl Image<'_> {
    /// Refuses floats that are not intensities. Passes do this themselves; samplers cannot.
    pub fn check_intensities(self) -> Result<()> {
        if let Self::F32(_) | Self::F64(_) = self {
            let pipeline = Pipeline::identity();
            pipeline.fold(self, Precision::Float, || (), |(), _, _| ())?;
        }
        Ok(())
    }
}
