//! Normalization by statistics of the tissue's colours, without a model of stains.

use super::{histogram, reinhard};
use crate::Result;
use crate::estimate::{Mask, Options, Summary, Tissue};
use crate::maps::depth;
use crate::math::linalg::Vec3;
use crate::pixels::{Image, Pipeline};
use crate::runtime::parallel;

/// The cost of one image's statistics, as [`parallel::map`] counts it.
const WORK: usize = 96 * 1024;

/// Which statistics are matched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Mean and deviation in CIELAB.
    Reinhard,
    /// Quantiles of red, green and blue.
    Histogram,
}

/// What a [`Method`] estimates.
#[derive(Clone, Debug, PartialEq)]
pub enum Statistics {
    /// There was no tissue.
    Blank,
    /// See [`Method::Reinhard`].
    Reinhard(reinhard::Statistics),
    /// See [`Method::Histogram`].
    Histogram(Box<histogram::Quantiles>),
}

/// The colours of some tissue and its glass.
#[derive(Clone, Debug, PartialEq)]
pub struct Colors {
    /// Those of the tissue.
    pub statistics: Statistics,
    /// That of the glass, as fractions of full scale.
    pub white: Vec3,
    /// The bits of the 16-bit samples that were summarized.
    pub bits: Option<u8>,
    /// About how many pixels were tissue.
    pub tissue_pixels: f64,
}

impl Statistics {
    /// The reverse of [`rows`](Self::rows), if there are as many as `method` has, or none.
    pub fn from_rows(method: Method, rows: &[Vec3]) -> Option<Self> {
        match method {
            _ if rows.is_empty() => Some(Self::Blank),
            Method::Reinhard => rows.try_into().ok().map(Self::Reinhard),
            Method::Histogram => rows.try_into().ok().map(|rows| Self::Histogram(Box::new(rows))),
        }
    }

    /// The numbers, three to a row.
    pub fn rows(&self) -> &[Vec3] {
        match self {
            Self::Blank => &[],
            Self::Reinhard(rows) => rows,
            Self::Histogram(rows) => &rows[..],
        }
    }
}

impl Colors {
    /// Describes `tissue`.
    pub fn of(tissue: &Tissue, method: Method) -> Self {
        let stained = tissue.stained();
        let (planes, white) = (stained.planes(), depth::stretched(tissue.white));
        let statistics = match method {
            _ if tissue.is_blank() => Statistics::Blank,
            Method::Reinhard => Statistics::Reinhard(reinhard::statistics(planes, white)),
            Method::Histogram => {
                Statistics::Histogram(Box::new(histogram::quantiles(planes, white)))
            }
        };
        Self { statistics, white: tissue.white, bits: tissue.bits, tissue_pixels: tissue.pixels }
    }

    /// Describes each image by itself.
    pub fn of_each(
        images: &[Image<'_>],
        masks: &[Mask<'_>],
        options: &Options,
        method: Method,
    ) -> Result<Vec<Self>> {
        parallel::map(0..images.len(), images.len() * WORK, |i| {
            let summary = Summary::of_image(images[i], masks[i], options, 0)?;
            Ok(Self::of(&summary.tissue(options), method))
        })
    }

    /// The pass from these colours to `target`; it changes nothing if either is blank.
    pub fn pipeline(&self, target: &Self) -> Pipeline {
        let whites = [self.white, target.white].map(depth::stretched);
        let pass = match (&self.statistics, &target.statistics) {
            (Statistics::Reinhard(from), Statistics::Reinhard(to)) if self != target => {
                reinhard::pipeline((*from, whites[0]), (*to, whites[1]))
            }
            (Statistics::Histogram(from), Statistics::Histogram(to)) if self != target => {
                histogram::pipeline((**from, whites[0]), (**to, whites[1]))
            }
            _ => Pipeline::identity(),
        };
        pass.keeping_padding()
    }
}
