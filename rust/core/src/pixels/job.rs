//! Running pipelines from one image into another.

use ndarray::{ArrayView3, ArrayViewMut3, Axis};

use super::tables::Powers;
use super::values::clip_planes;
use super::{Block, Image, ImageMut, Pipeline, Sample, Values, strip, typed};
use crate::simd::Precision;
use crate::{Error, Result, parallel};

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
    let work = jobs.iter().map(|job| job.pipeline.work(&job.source)).sum();
    let mut strips: Vec<_> = jobs.into_iter().flat_map(Job::strips).collect();
    // Threads on neighbouring strips of a fresh output would wait for the same huge page.
    let run_length = (strips.len() / 24).clamp(1, 64);
    parallel::map(strips.chunks_mut(run_length), work, |run| {
        run.iter_mut().try_for_each(Job::run)
    })?;
    Ok(())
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

    fn run(&mut self) -> Result<()> {
        let (input, output) = self.pipeline.ends();
        let keeps_intensities = (input, output) == (Values::Intensity, Values::Intensity);
        let keeps_channels = keeps_intensities && self.source.dim() == self.target.dim();
        if keeps_channels && self.pipeline.is_copy() && self.copy_channels(0) {
            return self.source.check_intensities();
        }
        if let (Some(powers), Image::U8(from), ImageMut::U8(to)) =
            (Powers::of(self.pipeline), self.source, &mut self.target)
            && keeps_channels
            && from.dim().2 >= 3
            && powers.is_best_tabulated()
        {
            powers.run(from, to.view_mut());
            return Ok(());
        }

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
