//! Passes over pixels.

use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyTuple};
use pythonize::{depythonize, pythonize};
use stainrs_core::maps::affine::Affine;
use stainrs_core::maps::{density, recolor, unmix};
use stainrs_core::math::linalg::{Mat3, Vec3};
use stainrs_core::pixels::bits;
use stainrs_core::pixels::{self, Job, Values};

use crate::arrays::{self, Array};
use crate::call::{ImageError, OptionError, detached, raise};
use crate::profile::Profile;

/// A colour map as plain data: the operations that one pass applies to each pixel.
///
/// ``Pipeline(operations)`` builds one from a list of dicts such as `operations` gives; see
/// `stainrs.pipelines` for their kinds.
#[pyclass(frozen, eq, module = "stainrs._core")]
#[derive(PartialEq)]
pub struct Pipeline(pub pixels::Pipeline);

#[pymethods]
impl Pipeline {
    #[new]
    #[pyo3(signature = (operations, **options))]
    fn new(operations: &Bound<'_, PyAny>, options: Option<&Bound<'_, PyDict>>) -> PyResult<Self> {
        let fields =
            options.map_or_else(|| Ok(PyDict::new(operations.py())), PyDictMethods::copy)?;
        fields.set_item("operations", operations)?;
        let pipeline: pixels::Pipeline = depythonize(&plain(&fields, 0)?)
            .map_err(|error| OptionError::new_err(format!("this is no pipeline: {error}")))?;
        pipeline.checked().map(Self).map_err(raise)
    }

    /// The operations, first to last: each a dict of its ``kind`` and its numbers.
    #[getter]
    fn operations<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, self.0.operations())?)
    }

    /// ``"intensity"`` if the input is clipped to 0..1, or ``"unbounded"``.
    #[getter]
    fn input<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, &self.0.ends().0)?)
    }

    /// ``"intensity"`` if the result is clipped to 0..1, or ``"unbounded"``.
    #[getter]
    fn output<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, &self.0.ends().1)?)
    }

    /// Return this pipeline for data that use only so many of 16 bits; None is all of them.
    fn at_bits(&self, bits: Option<u8>) -> Self {
        Self(self.0.at_full_scale(bits::full_scale(bits)))
    }

    /// Return this pipeline followed by `other`, as one pass.
    fn then(&self, other: &Self) -> Self {
        Self(self.0.clone().chain(&other.0))
    }

    fn __getnewargs_ex__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyTuple>, Bound<'py, PyAny>)> {
        Ok((PyTuple::empty(py), pythonize(py, &self.0)?))
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let usual = pythonize(py, &pixels::Pipeline::identity())?;
        let mut parts = vec![self.operations(py)?.repr()?.to_string()];
        for (name, value) in pythonize(py, &self.0)?.cast::<PyDict>()? {
            if name.ne("operations")? && value.ne(usual.get_item(&name)?)? {
                parts.push(format!("{name}={value:?}"));
            }
        }
        Ok(format!("Pipeline({})", parts.join(", ")))
    }

    #[staticmethod]
    fn of_density(white: Vec3, matrix: Mat3, offset: Vec3, target_white: Vec3) -> Self {
        Self(recolor::affine(white, &Affine { matrix, offset }, target_white))
    }

    #[staticmethod]
    fn identity() -> Self {
        Self(pixels::Pipeline::identity())
    }

    #[staticmethod]
    fn linear(matrix: Mat3) -> Self {
        let pipeline = pixels::Pipeline::new(Values::Unbounded, Values::Unbounded);
        Self(pipeline.then(Affine::linear(matrix)))
    }

    #[staticmethod]
    fn density(white: Vec3, matrix: Mat3) -> Self {
        Self(density::of_image(white, &Affine::linear(matrix)))
    }

    #[staticmethod]
    fn render(white: Vec3) -> Self {
        Self(density::render(&Affine::IDENTITY, white))
    }

    #[staticmethod]
    fn render_stain(stain: usize, vector: Vec3, white: Vec3) -> Self {
        Self(density::render_stain(stain, vector, white))
    }

    #[staticmethod]
    fn unmix(profile: &Profile, nonnegative: bool, sparsity: f64) -> Self {
        let (vectors, white) = (&profile.0.vectors, profile.0.white);
        if nonnegative {
            return Self(unmix::nonnegative(vectors, white, sparsity));
        }
        Self(unmix::least_squares(vectors, white))
    }
}

/// `value` with NumPy's arrays and numbers as Python's own, if all its numbers are finite.
fn plain<'py>(value: &Bound<'py, PyAny>, nesting: usize) -> PyResult<Bound<'py, PyAny>> {
    // A matrix's entry lies in a row, an operation, the list of them and the pipeline.
    const DEEPEST: usize = 5;
    let py = value.py();
    if nesting > DEEPEST {
        return Err(OptionError::new_err("this is no pipeline: its lists are nested too deeply"));
    }
    let value = if value.hasattr("tolist")? { &value.call_method0("tolist")? } else { value };
    if let Ok(fields) = value.cast::<PyDict>() {
        let fields = fields.iter().map(|(name, value)| Ok((name, plain(&value, nesting + 1)?)));
        return Ok(fields.collect::<PyResult<Vec<_>>>()?.into_py_dict(py)?.into_any());
    }
    if let Ok(items) = value.extract::<Vec<Bound<'_, PyAny>>>() {
        let items = items.iter().map(|item| plain(item, nesting + 1));
        return items.collect::<PyResult<Vec<_>>>()?.into_pyobject(py);
    }
    if value.extract::<f32>().is_ok_and(|number| !number.is_finite()) {
        return Err(OptionError::new_err(format!("a pipeline's numbers are finite, not {value}")));
    }
    Ok(value.clone())
}

/// Runs one pipeline on all images of `source`, or a list of them on one image each.
#[pyfunction]
pub fn run(pipelines: &Bound<'_, PyAny>, source: &Array<'_>, target: &Array<'_>) -> PyResult<()> {
    let (sources, targets) = (arrays::images(source)?, arrays::images_mut(target)?);
    let each: Vec<Bound<'_, Pipeline>> = match pipelines.cast::<Pipeline>() {
        Ok(pipeline) => vec![pipeline.clone(); sources.len()],
        Err(_) => pipelines.extract()?,
    };
    if each.len() != sources.len() || targets.len() != sources.len() {
        return Err(ImageError::new_err("each image needs one pipeline and one output"));
    }
    let jobs = (each.iter().zip(sources).zip(targets))
        .map(|((pipeline, source), target)| Job { pipeline: &pipeline.get().0, source, target })
        .collect();
    detached(pipelines.py(), || pixels::run_all(jobs))
}
