//! The byte pass against the float pass, and at the edges of its loops.

use std::array::from_fn;

use ndarray::{Array3, ArrayView3, s};

use super::BytePass;
use super::stream::BATCH;
use crate::maps::affine::Affine;
use crate::maps::levels::{Clamp, Round};
use crate::maps::recolor;
use crate::math::linalg::{IDENTITY, Mat3};
use crate::pixels::{Image, ImageMut, KeepBlack, Pipeline, Values};
use crate::simd::{self, each};

struct Random(u64);

impl Random {
    /// A number in -1..1.
    fn signed(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 32) as f64 / 2f64.powi(31) - 1.0
    }

    /// Pixels with many black, saturated and bright levels, where errors show most.
    fn image(&mut self, shape: (usize, usize, usize)) -> Array3<u8> {
        Array3::from_shape_simple_fn(shape, || (280.0 - 320.0 * self.signed().powi(2)) as u8)
    }

    /// A map whose matrix and path stray up to about `reach` from the identity.
    fn pipeline(&mut self, reach: f64, is_bent: bool) -> Pipeline {
        let [from, to] = from_fn(|_| each!(_c => 0.9 + 0.1 * self.signed()));
        let matrix: Mat3 = IDENTITY.map(|row| row.map(|x| x + reach * self.signed()));
        if !is_bent {
            let offset = each!(_c => reach * self.signed());
            return recolor::affine(from, &Affine { matrix, offset }, to);
        }
        let (mut knots, mut shifts) = ([0.0; 5], [[0.0; 3]; 5]);
        for k in 1..5 {
            let width = 0.02 + 0.7 * self.signed().powi(2);
            knots[k] = knots[k - 1] + width;
            shifts[k] = shifts[k - 1].map(|shift| shift + 4.0 * reach * width * self.signed());
        }
        let reading = if self.signed() > 0.0 { [0.85, 0.15, 0.0] } else { [1.0, 0.0, -0.75] };
        recolor::along_path(from, 0.8 + 0.6 * self.signed(), matrix, reading, knots, shifts, to)
            .then(KeepBlack { level: 0.05 })
    }
}

/// The result in an array of the same layout.
fn recolored(pipeline: &Pipeline, image: ArrayView3<'_, u8>) -> Array3<u8> {
    let mut result = image.map(|_| 77);
    pipeline.run(Image::U8(image), ImageMut::U8(result.view_mut())).unwrap();
    result
}

fn assert_within_one_level(pipeline: &Pipeline, image: ArrayView3<'_, u8>, level: &str) {
    let mut exact = Array3::<f32>::zeros(image.dim());
    pipeline.run(Image::U8(image), ImageMut::F32(exact.view_mut())).unwrap();
    for (byte, exact) in recolored(pipeline, image).iter().zip(&exact) {
        let error = f32::from(*byte) - (255.0 * exact).round();
        assert!(error.abs() <= 1.0, "{level}: {error} by {pipeline:?}");
    }
}

fn planar<T: Clone>(image: &Array3<T>) -> Array3<T> {
    image.view().permuted_axes([2, 0, 1]).as_standard_layout().into_owned().permuted_axes([1, 2, 0])
}

#[test]
fn every_lowered_map_is_within_one_level_and_all_mild_ones_are_lowered() {
    simd::at_each_level(|level| {
        let mut random = Random(1);
        let image = random.image((32, 32, 3));
        for reach in [0.05, 0.2, 0.5, 1.0, 2.0, 4.0, 30.0] {
            for round in 0..12 {
                let pipeline = random.pipeline(reach, round % 2 == 0);
                if BytePass::to_bytes(&pipeline).is_none() {
                    assert!(reach > 0.2 || simd::is_scalar(), "{level}: {pipeline:?}");
                    continue;
                }
                assert_within_one_level(&pipeline, image.view(), level);
            }
        }
    });
}

#[test]
fn a_short_steep_path_is_lowered() {
    let shifts = [0.0, 0.0, 0.3, 0.5, 0.6].map(|shift| [shift; 3]);
    let knots = [0.02, 0.05, 0.1, 0.2, 0.4];
    let pipeline =
        recolor::along_path([0.95; 3], 0.5, IDENTITY, [0.95, 0.05, 0.0], knots, shifts, [0.95; 3]);
    simd::at_each_level(|level| {
        assert_eq!(BytePass::to_bytes(&pipeline).is_none(), simd::is_scalar(), "{level}");
        assert_within_one_level(&pipeline, Random(4).image((64, 64, 3)).view(), level);
    });
}

#[test]
fn a_map_close_to_the_identity_gives_every_level_back() {
    let ramp = Array3::from_shape_fn((1, 255, 3), |(_, x, c)| ((x + 85 * c) % 255 + 1) as u8);
    let pipeline = recolor::affine([1.0; 3], &Affine::per_channel([1.0; 3], [1e-6; 3]), [1.0; 3]);
    simd::at_each_level(|level| assert_eq!(recolored(&pipeline, ramp.view()), ramp, "{level}"));
}

#[test]
fn a_pixel_gets_the_same_bytes_in_any_length_and_layout() {
    simd::at_each_level(|level| {
        let mut random = Random(2);
        let rgba = random.image((1, BATCH + 70, 4));
        let rgb = rgba.slice(s![.., .., ..3]).as_standard_layout().into_owned();
        let bgr = rgb.slice(s![.., .., ..;-1]).as_standard_layout().into_owned();
        let tabulated = Pipeline::identity().then(Clamp { low: 0.1, high: 0.8 });
        for pipeline in [random.pipeline(0.2, true), tabulated.then(KeepBlack { level: 0.05 })] {
            let expected = recolored(&pipeline, rgb.view());
            let others = [planar(&rgb), planar(&rgba)];
            let views = [rgb.view(), rgba.view(), others[0].view(), others[1].view()];
            let odd = [bgr.slice(s![.., .., ..;-1]), rgba.slice(s![.., .., ..3])];
            for image in views.into_iter().chain(odd) {
                for len in [1, 15, 63, 64, 65, 200, BATCH + 1] {
                    let part = image.slice(s![.., 3..3 + len, ..]);
                    let result = recolored(&pipeline, part);
                    let wanted = expected.slice(s![.., 3..3 + len, ..]);
                    assert_eq!(result.slice(s![.., .., ..3]), wanted, "{level}, {len}");
                    assert_eq!(result.slice(s![.., .., 3..]), part.slice(s![.., .., 3..]));
                }
            }
        }
    });
}

#[test]
fn a_turned_view_gives_what_its_copy_does() {
    simd::at_each_level(|level| {
        let mut random = Random(5);
        let (image, pipeline) = (random.image((45, 37, 3)), random.pipeline(0.2, true));
        for side in [1, 2, 8, 9, 45] {
            let turned = image.slice(s![..side, ..;-1, ..]).permuted_axes([1, 0, 2]);
            let [of_view, of_copy] = [turned, turned.as_standard_layout().view()].map(|source| {
                let mut result = Array3::zeros(source.dim());
                pipeline.run(Image::U8(source), ImageMut::U8(result.view_mut())).unwrap();
                result
            });
            assert_eq!(of_view, of_copy, "{level}, {side}");
        }
    });
}

#[test]
fn scaled_floats_are_those_of_the_bytes() {
    simd::at_each_level(|level| {
        let mut random = Random(3);
        let (image, pipeline) = (random.image((9, 23, 3)), random.pipeline(0.2, true));
        let scaling = Pipeline::new(Values::Intensity, Values::Unbounded)
            .then(Round::nearest(255.0, 255.0))
            .then(Affine::per_channel([4.0; 3], [-2.0; 3]))
            .at_precision(simd::Precision::Byte);
        let mut floats = planar(&Array3::<f32>::zeros(image.dim()));
        let both = pipeline.clone().chain(&scaling);
        assert_eq!(BytePass::to_floats(&both).is_none(), simd::is_scalar());
        both.run(Image::U8(image.view()), ImageMut::F32(floats.view_mut())).unwrap();
        for (float, byte) in floats.iter().zip(&recolored(&pipeline, image.view())) {
            assert!((float - (f32::from(*byte) / 255.0 * 4.0 - 2.0)).abs() < 1e-6, "{level}");
        }
    });
}
