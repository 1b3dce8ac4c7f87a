//! From images to a profile and its posterior.

use std::iter::repeat;

use ndarray::{Array2, ArrayViewMut3, s};

use super::region::Masked;
use super::{Algorithm, Evidence, Fit, Smoother, Solver, Spectrum, Stopping, model};
use crate::Result;
use crate::estimate::{self, Estimate, Mask, Method, Options, Survey, Tissue};
use crate::math::linalg::Vec3;
use crate::pixels::Image;
use crate::runtime::parallel;

/// Summaries hold density against full scale, since the white point is only known at the end.
const FULL_SCALE: Vec3 = [1.0; 3];
/// An image larger than a square of this side is summarized in such squares, one at a time.
const LARGEST_SIDE: usize = 4096;
const MOST_PIXELS: usize = LARGEST_SIDE * LARGEST_SIDE;

/// The settings of a fit.
#[derive(Clone, Debug)]
pub struct Estimator {
    /// A published algorithm, which takes the first reference; or `None` for the default model.
    pub algorithm: Option<Algorithm>,
    /// The references and the white point.
    pub options: Options,
    /// How [`separate`](Self::separate) solves equation 23.
    pub solver: Solver,
    /// When the iterations end.
    pub stopping: Stopping,
}

/// All that a fit needs of any number of images, in constant memory.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    /// A sample of their tissue and glass.
    pub sample: estimate::Summary,
    /// For the paper's algorithms, the spectrum of their density against full scale.
    pub spectrum: Spectrum,
    /// For the default model, what their noise is like.
    pub evidence: Evidence,
}

impl Summary {
    /// The summary of both sets of images together.
    pub fn merge(&self, other: &Self) -> Self {
        let spectrum = self.spectrum.clone().merge(&other.spectrum);
        let evidence = self.evidence.merge(other.evidence);
        Self { sample: self.sample.merge(&other.sample), spectrum, evidence }
    }
}

impl Estimator {
    /// Summarizes `images`, which are numbered from `index` on.
    pub fn summarize(
        &self,
        images: &[Image<'_>],
        masks: &[Mask<'_>],
        index: u64,
    ) -> Result<Summary> {
        let numbered = images.iter().zip(masks).zip(0..).flat_map(|((&image, &mask), i)| {
            pieces(image, mask).map(move |(image, mask)| (image, mask, index.wrapping_add(i)))
        });
        let (mut pieces, mut total) = (numbered.peekable(), None::<Summary>);
        while pieces.peek().is_some() {
            let (mut images, mut masks, mut indices, mut area) = (vec![], vec![], vec![], 0);
            while images.len() < estimate::GROUP
                && area < MOST_PIXELS
                && let Some((image, mask, index)) = pieces.next()
            {
                area += image.area();
                images.push(image);
                masks.push(mask);
                indices.push(index);
            }
            let part = self.summarize_group(&images, &masks, &indices)?;
            total = total.into_iter().chain([part]).reduce(|a, b| a.merge(&b));
        }
        Ok(total.unwrap_or_default())
    }

    fn summarize_group(
        &self,
        images: &[Image<'_>],
        masks: &[Mask<'_>],
        indices: &[u64],
    ) -> Result<Summary> {
        let (sample, usable) = self.survey(images, masks, indices)?;
        let (tissue, batch) = (sample.tissue(&self.options), masked(images, masks, &usable));
        let mut summary = Summary { sample, ..Summary::default() };
        if self.algorithm.is_some() {
            let spectrum = model::summarize(&batch, tissue.white)?;
            summary.spectrum = spectrum.with_white(tissue.white, FULL_SCALE);
        } else {
            let estimate = estimate::fit(&tissue, &self.options, Method::Default)?;
            summary.evidence =
                Smoother::new(&estimate.profile).run(&batch, repeat(tissue.white), Vec::new())?;
        }
        Ok(summary)
    }

    /// Fits the images behind `summary`.
    pub fn fit(&self, summary: &Summary) -> Result<(Estimate, Fit)> {
        let tissue = summary.sample.tissue(&self.options);
        let Some(algorithm) = self.algorithm else {
            return self.by_default(&tissue, |_| Ok(summary.evidence));
        };
        let spectrum = summary.spectrum.clone().with_white(FULL_SCALE, tissue.white);
        let fit =
            algorithm.fit(&self.options.stainings.all()[0].vectors, &spectrum, self.stopping)?;
        Ok((estimate::describe(&tissue, &self.options, fit.vectors)?, fit))
    }

    /// Fits `images`, all of one size, and writes each one's concentrations to a contiguous array.
    pub fn separate(
        &self,
        images: &[Image<'_>],
        masks: &[Mask<'_>],
        outs: Vec<ArrayViewMut3<'_, f32>>,
    ) -> Result<(Estimate, Fit)> {
        let indices: Vec<u64> = (0..images.len() as u64).collect();
        let (sample, usable) = self.survey(images, masks, &indices)?;
        let (tissue, batch) = (sample.tissue(&self.options), masked(images, masks, &usable));
        let Some(algorithm) = self.algorithm else {
            return self
                .by_default(&tissue, |smoother| smoother.run(&batch, repeat(tissue.white), outs));
        };
        let (reference, white) = (&self.options.stainings.all()[0].vectors, tissue.white);
        let fit = algorithm.separate(reference, &batch, white, self.solver, self.stopping, outs)?;
        Ok((estimate::describe(&tissue, &self.options, fit.vectors)?, fit))
    }

    /// The default model for `tissue`, with the evidence that `gather` finds.
    fn by_default(
        &self,
        tissue: &Tissue,
        gather: impl FnOnce(&Smoother) -> Result<Evidence>,
    ) -> Result<(Estimate, Fit)> {
        let estimate = estimate::fit(tissue, &self.options, Method::Default)?;
        let smoother = Smoother::new(&estimate.profile);
        Ok((estimate, smoother.fit(&gather(&smoother)?)))
    }

    /// Samples the images. For those in which the default model finds pen, it also
    /// returns their masks without that.
    fn survey(
        &self,
        images: &[Image<'_>],
        masks: &[Mask<'_>],
        indices: &[u64],
    ) -> Result<(estimate::Summary, Vec<Option<Array2<bool>>>)> {
        let of_image = |i: usize| {
            let (image, mask) = (images[i], masks[i]);
            let survey = Survey::of(image, mask, &self.options, indices[i])?;
            let needs_mask = self.algorithm.is_none() && survey.has_pen();
            let mut usable = needs_mask.then(|| survey.usable_mask(image)).transpose()?;
            if let (Some(usable), Some(mask)) = (&mut usable, mask) {
                *usable &= &mask;
            }
            Ok((survey.summary, usable))
        };
        let (mut total, mut usable) = (None, Vec::new());
        for first in (0..images.len()).step_by(estimate::GROUP) {
            let group = first..images.len().min(first + estimate::GROUP);
            let work = group.len() * estimate::SURVEY_WORK;
            let (samples, found): (Vec<_>, Vec<_>) =
                parallel::map(group, work, of_image)?.into_iter().unzip();
            total = samples.into_iter().chain(total).reduce(|a, b| a.merge(&b));
            usable.extend(found);
        }
        Ok((total.unwrap_or_default(), usable))
    }
}

/// The image and its mask, cut up if they have more than [`MOST_PIXELS`].
fn pieces<'a, 'm>(image: Image<'a>, mask: Mask<'m>) -> impl Iterator<Item = (Image<'a>, Mask<'m>)> {
    let (rows, columns, _) = image.dim();
    let side = if image.area() > MOST_PIXELS { LARGEST_SIDE } else { MOST_PIXELS };
    let spans = move |len: usize| (0..len).step_by(side).map(move |at| at..len.min(at + side));
    spans(rows).flat_map(move |rows| {
        spans(columns).map(move |columns| {
            let mask = mask.map(|mask| mask.slice_move(s![rows.clone(), columns.clone()]));
            (image.crop(rows.clone(), columns), mask)
        })
    })
}

/// Each image with its `usable` pixels if those were looked for, and otherwise with its mask.
fn masked<'a>(
    images: &'a [Image<'_>],
    masks: &'a [Mask<'_>],
    usable: &'a [Option<Array2<bool>>],
) -> Vec<Masked<'a>> {
    let with_mask = |i: usize| {
        let image = images[i].reborrow();
        let given = masks[i].as_ref().map(|mask| mask.view());
        (image, usable[i].as_ref().map(|mask| mask.view()).or(given))
    };
    (0..images.len()).map(with_mask).collect()
}
