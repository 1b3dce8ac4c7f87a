//! `stainrs._core.bits`.

use pyo3::prelude::*;

#[pymodule(submodule, name = "bits")]
pub mod module {
    use pyo3::prelude::*;
    use stainrs_core::math::linalg::Vec3;
    use stainrs_core::pixels::bits;

    use crate::arrays::{self, Array};
    use crate::call::ImageError;

    /// Each image's bits, and whether they are more than a guess. `expected` has the white point
    /// and the bits of each image's staining.
    #[pyfunction]
    fn of_images(
        images: &Array<'_>,
        masks: Option<&Array<'_>>,
        expected: Vec<(Option<Vec3>, Option<u8>)>,
    ) -> PyResult<Vec<(Option<u8>, bool)>> {
        let images = arrays::images(images)?;
        let masks = arrays::masks(masks, &images)?;
        if expected.len() != images.len() || images.iter().any(|image| image.dim().2 < 3) {
            return Err(ImageError::new_err("each image needs colour, and an expected depth"));
        }
        let decide = |((image, mask), (white, estimated))| {
            let depth = bits::of_image(image, mask, white, estimated);
            (depth.bits, depth.is_sure)
        };
        Ok(images.into_iter().zip(masks).zip(expected).map(decide).collect())
    }

    #[pyfunction]
    fn of_white(white: Vec3) -> Option<u8> {
        bits::of_white(white)
    }

    #[pyfunction]
    fn white_at(white: Vec3, bits: Option<u8>) -> Vec3 {
        bits::white_at(white, bits)
    }
}
