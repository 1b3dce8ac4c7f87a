//! `stainrs._core.jpeg`: a decoder with libjpeg's pixels that does not paint over damage.

use numpy::{PyArray3, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use stainrs_core::{Error, Result};
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;
use zune_jpeg::{JpegDecoder, ScanlineReadStatus};

use crate::call::detached;

type Decoder<'a> = JpegDecoder<ZCursor<&'a [u8]>>;

/// A marker is 0xff and a byte that is not zero. This one ends the image.
const END: u8 = 0xd9;
/// The decoder reads fewer bytes than this ahead of those that it uses.
const LOOKAHEAD: usize = 16;

/// The RGB or grey pixels of a JPEG stream, or None if it has no header or more than 8 bits.
#[pyfunction]
fn decode<'py>(
    py: Python<'py>,
    data: &[u8],
    grey: bool,
) -> PyResult<Option<Bound<'py, PyArray3<u8>>>> {
    // NumPy raises an error where there is no memory, and Rust would end the process.
    static EMPTY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let space = if grey { ColorSpace::Luma } else { ColorSpace::RGB };
    let Some(decoder) = open(data, space) else { return Ok(None) };
    let (width, height) = decoder.dimensions().expect("the header is read");
    let shape = (height, width, space.num_components());
    let array: Bound<'py, PyArray3<u8>> =
        EMPTY.import(py, "numpy", "empty")?.call1((shape, "u1"))?.cast_into()?;
    let mut borrowed = array.readwrite();
    let pixels = borrowed.as_slice_mut()?;
    detached(py, || read(decoder, data, pixels, width * space.num_components()))?;
    drop(borrowed);
    Ok(Some(array))
}

/// A decoder that has forgiven the header its quirks, and forgives nothing in the pixels.
fn open(data: &[u8], space: ColorSpace) -> Option<Decoder<'_>> {
    let options = DecoderOptions::default()
        .set_max_width(u16::MAX.into())
        .set_max_height(u16::MAX.into())
        .jpeg_set_out_colorspace(space)
        .set_strict_mode(false);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(data), options);
    decoder.decode_headers().ok()?;
    decoder.set_options(options.set_strict_mode(true));
    (decoder.info()?.pixel_density == 8).then_some(decoder)
}

fn read(mut decoder: Decoder<'_>, data: &[u8], pixels: &mut [u8], stride: usize) -> Result<()> {
    if decoder.info().is_some_and(|info| info.sof.is_lossless()) {
        return decoder.decode_into(pixels).map_err(damaged);
    }
    // Row by row, the decoder stops where the pixels end, and does not look for the last marker.
    let mut rows = decoder.scanline_output();
    while rows.output_scanline() * stride < pixels.len() {
        let unread = &mut pixels[rows.output_scanline() * stride..];
        let status = rows.read_scanlines(unread, stride).map_err(damaged)?;
        if !matches!(status, ScanlineReadStatus::RowsProcessed { .. }) {
            return Err(damaged(DecodeErrors::ExhaustedData));
        }
    }
    drop(rows);
    let position = decoder.inner_reader().position().map_err(|error| damaged(error.into()))?;
    let (used, spare) = data.split_at(data.len().min(position as usize));
    match (used, decoder.decoded_scans()) {
        ([scanned @ .., 0xff, END], Some(scans)) => check_last_scan(scanned, scans),
        ([.., 0xff, marker], _) if *marker != 0 => Ok(()),
        _ => check_padding(spare),
    }
}

/// Some cameras pad the pixels with one value; anything else is left over from a lost place.
fn check_padding(spare: &[u8]) -> Result<()> {
    let padding = spare.array_windows().take_while(|&&[a, b]| a != 0xff || b == 0);
    if padding.map(|[byte, _]| byte).any(|byte| *byte != spare[0]) {
        return Err(damaged("data is left over after the last row".into()));
    }
    Ok(())
}

/// The decoder lets an end marker cut a progressive scan short, so it is asked again without one.
fn check_last_scan(data: &[u8], scans: usize) -> Result<()> {
    let endless = [data, &[0; LOOKAHEAD]].concat();
    let mut decoder = open(&endless, ColorSpace::RGB).expect("the header is the same");
    // This always runs out of data: within a scan, or after the last.
    let mut rows = decoder.scanline_output();
    let _ = rows.start().and_then(|_| rows.finish());
    drop(rows);
    if decoder.decoded_scans() < Some(scans) {
        return Err(damaged(DecodeErrors::ExhaustedData));
    }
    Ok(())
}

fn damaged(cause: DecodeErrors) -> Error {
    Error::Image(format!("its pixels are damaged ({})", cause.to_string().trim().trim_matches('"')))
}

#[pymodule(submodule, name = "jpeg")]
pub mod module {
    #[pymodule_export]
    use super::decode;
}
