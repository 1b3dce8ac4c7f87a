//! Running pipelines from one image into another.

use ndarray::{ArrayView3, ArrayViewMut3, Axis};

use super::bytes::BytePass;
use super::values::clip_planes;
use super::{Block, Image, ImageMut, Pipeline, Sample, Values, strip, typed};
use crate::runtime::parallel;
use crate::simd::Precision;
use crate::{Error, Result};

/// One image's pass.
pub struct Job<'a> {
    /// What to do.
    pub pipeline: &'a Pipeline,
    /// Where to read.
    pub source: Image<'a>,
    /// Where to write: as many rows and columns, and the first so many channels of the result.
    pub target: ImageMut<'a>,
}

/// Runs many jobs, sharing their strips among the threads.
pub fn run_all(jobs: Vec<Job<'_>>) -> Result<()> {
    jobs.iter().try_for_each(Job::check_shapes)?;
    let work = jobs.iter().map(Job::work).sum();
    let mut strips: Vec<_> = jobs.into_iter().flat_map(Job::strips).collect();
    // Threads on neighbouring strips of a fresh output would wait for the same huge page.
    let run_length = match parallel::threads_for(work) {
        1 => 64,
        threads => (strips.len() / (8 * threads)).clamp(1, 64),
    };
    parallel::map(strips.chunks_mut(run_length), work, |run| {
        for alike in
            run.chunk_by_mut(|a, b| std::ptr::eq(a.pipeline, b.pipeline) && a.route() == b.route())
        {
            let bytes = match alike[0].route() {
                Route::Bytes => BytePass::to_bytes(alike[0].pipeline),
                Route::ScaledBytes => BytePass::to_floats(alike[0].pipeline),
                Route::Floats => None,
            };
            alike.iter_mut().try_for_each(|job| job.run(bytes.as_ref()))?;
        }
        Ok(())
    })?;
    Ok(())
}

/// The quickest kind of pass that a job's images allow.
#[derive(PartialEq)]
enum Route {
    Bytes,
    ScaledBytes,
    Floats,
}

impl<'a> Job<'a> {
    fn check_shapes(&self) -> Result<()> {
        let (from, to) = (self.source.dim(), self.target.dim());
        let channels_fit = (1..=4).contains(&from.2) && (1..=from.2.max(3)).contains(&to.2);
        if (from.0, from.1) == (to.0, to.1) && channels_fit {
            return Ok(());
        }
        Err(Error::Image(format!("an image of shape {from:?} cannot be written to shape {to:?}")))
    }

    fn strips(self) -> impl Iterator<Item = Job<'a>> + Send {
        let pipeline = self.pipeline;
        let strips = self.source.strips().filter(|(_, strip)| strip.area() > 0);
        let mut rest = Some(self.target);
        strips.filter_map(move |(_, source)| {
            let (target, below) = rest.take()?.split_at(source.dim().0);
            rest = Some(below);
            Some(Job { pipeline, source, target })
        })
    }

    fn route(&self) -> Route {
        match (&self.source, &self.target) {
            (Image::U8(from), ImageMut::U8(to)) if from.dim().2.min(to.dim().2) >= 3 => {
                Route::Bytes
            }
            (Image::U8(from), ImageMut::F32(to))
                if from.dim().2 >= 3 && to.dim().2 == 3 && strip::is_planar(&to.view()) =>
            {
                Route::ScaledBytes
            }
            _ => Route::Floats,
        }
    }

    /// The cost, as [`parallel::map`] counts it.
    fn work(&self) -> usize {
        if self.route() == Route::Bytes && BytePass::may_suit(self.pipeline) {
            return self.source.area() / 4;
        }
        self.pipeline.work(&self.source)
    }

    fn run(&mut self, bytes: Option<&BytePass>) -> Result<()> {
        let (input, output) = self.pipeline.ends();
        let keeps_intensities = (input, output) == (Values::Intensity, Values::Intensity);
        let keeps_channels = keeps_intensities && self.source.dim() == self.target.dim();
        if keeps_channels && self.pipeline.is_copy() && self.copy_channels(0) {
            return self.source.check_intensities();
        }
        match (bytes, self.source, &mut self.target) {
            (Some(pass), Image::U8(from), ImageMut::U8(to)) => pass.run(from, to.view_mut()),
            (Some(pass), Image::U8(from), ImageMut::F32(to)) => {
                pass.run_scaled(from, to.view_mut());
            }
            _ => self.run_floats(keeps_channels)?,
        }
        Ok(())
    }

    fn run_floats(&mut self, keeps_channels: bool) -> Result<()> {
        let output = self.pipeline.ends().1;
        let is_bytes = matches!(self.target, ImageMut::U8(_));
        let precision = if is_bytes { Precision::Byte } else { Precision::Float };
        let is_float = matches!(self.target, ImageMut::F32(_) | ImageMut::F64(_));
        let work = |write: &mut dyn FnMut(usize, &Block)| {
            self.pipeline.each_block(self.source, precision, &mut |start, block| {
                if is_float && output == Values::Intensity {
                    clip_planes(block, 3);
                }
                write(start, block);
            })
        };
        typed!(ImageMut, &mut self.target, view => strip::writing(view.view_mut(), |writer| {
         work(&mut |start, block| writer.write(start, block))
        }))?;
        if keeps_channels && matches!(self.source, Image::F64(view) if view.dim().2 == 4) {
            self.copy_channels(3);
        }
        Ok(())
    }

    /// Copies the channels from `first` on without a detour through single precision, if source
    /// and target are of one type.
    fn copy_channels(&mut self, first: usize) -> bool {
        fn copy<T: Sample>(from: ArrayView3<'_, T>, to: &mut ArrayViewMut3<'_, T>, first: usize) {
            let mut to = to.view_mut().split_at(Axis(2), first).1;
            strip::copy(&from.split_at(Axis(2), first).1, &mut to);
            let (low, high) = (T::default(), T::FULL_SCALE);
            to.mapv_inplace(|x| {
                if x < low {
                    low
                } else if x > high {
                    high
                } else {
                    x
                }
            });
        }
        match (self.source, &mut self.target) {
            (Image::U8(from), ImageMut::U8(to)) => copy(from, to, first),
            (Image::U16(from), ImageMut::U16(to)) => copy(from, to, first),
            (Image::F32(from), ImageMut::F32(to)) => copy(from, to, first),
            (Image::F64(from), ImageMut::F64(to)) => copy(from, to, first),
            _ => return false,
        }
        true
    }
}
