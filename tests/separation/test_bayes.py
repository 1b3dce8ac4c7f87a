"""What users rely on in Bayesian separation."""

import pickle
import subprocess
import sys
from functools import reduce

import numpy as np
import pytest
from scipy import fft
from skimage.data import immunohistochemistry

import stainrs as sr
from reference import bayes as reference
from reference.density import od_to_rgb
from stainrs.files import read_image
from support.strategies import DTYPES, as_dtype

MODES = ["anchored", "known", "free", "prior"]
# The paper treats the stains as independent, so it takes some of their detail for noise.
MEAN_FIELD_BIAS = 1.2


def bayes(mode="anchored", **options):
    return sr.VariationalBayes(mode=mode, **{"reference": "he", **options})


def distance(a, b):
    return np.linalg.norm(a.vectors - b.vectors, axis=1).mean()


def rms(values):
    return np.sqrt(np.mean(values**2))


def disc(shape):
    y, x = np.indices(shape[:2])
    return np.hypot(y / shape[0] - 0.5, x / shape[1] - 0.5) < 0.45


def drawn_from_the_model(profile, noise, alpha=3000, side=96):
    """Equations 3 and 7, without the slowest waves, which would leave the range of an image."""
    rng, grid = np.random.default_rng(0), reference.Rectangle((side, side))
    deviation = (grid.eigenvalues > 0.004) / np.sqrt(alpha) / grid.eigenvalues.clip(0.004)
    coefficients = deviation[:, None] * rng.normal(size=(side**2, profile.n_stains))
    maps = 0.9 + grid.dct(coefficients, fft.idctn).reshape(side, side, -1)
    density = maps @ profile.vectors + rng.normal(0, noise, (side, side, 3))
    return od_to_rgb(density, dtype=np.float32), maps


@pytest.mark.parametrize("noise", [0.02, 0.06])
@pytest.mark.parametrize("stains", ["he", "hed"])
def test_known_stains_recover_the_model(stains, noise):
    profile = sr.preset(stains)
    image, maps = drawn_from_the_model(profile, noise)
    result = sr.separate(image, method=bayes("known", reference=profile, tol=1e-9))
    error, posterior = result.concentrations - maps, result.posterior
    assert 0.97 * noise < posterior.noise < MEAN_FIELD_BIAS * noise
    assert (np.abs(np.log2(posterior.alpha / 3000)) < 1).all()
    assert rms(error) < 0.8 * rms(sr.separate(image, profile).concentrations - maps)
    # Mean-field variances leave out the stains' confusion with each other.
    ratio = error.std(axis=(0, 1)) / np.sqrt(posterior.concentration_variance)
    assert ((ratio > 0.9) & (ratio < 2.5)).all()


@pytest.mark.parametrize("mode", ["free", "prior"])
@pytest.mark.parametrize("stains", ["he", "hed"])
def test_blind_modes_recover_the_noise_and_the_plane(stains, mode):
    truth = sr.StainProfile(sr.preset(stains).vectors + np.array([0, 0, 0.1]))
    image, maps = drawn_from_the_model(truth, noise=0.04)
    result = sr.separate(image, method=bayes(mode, reference=stains, white=1, tol=0))
    vectors = result.profile.vectors
    assert 0.97 < result.posterior.noise / 0.04 < MEAN_FIELD_BIAS
    assert np.abs(truth.vectors @ np.linalg.pinv(vectors) @ vectors - truth.vectors).max() < 0.01
    in_found_stains = maps @ truth.vectors @ np.linalg.pinv(vectors)
    least_squares = sr.separate(image, result.profile).concentrations
    assert rms(result.concentrations - in_found_stains) < 0.8 * rms(least_squares - in_found_stains)


def test_a_missing_stain_is_not_invented():
    he = sr.preset("he")
    maps = sr.datasets.synthetic_tissue().concentrations
    result = sr.separate(
        od_to_rgb(maps[..., 1:] * he.vectors[1]), method=sr.VariationalBayes(white=1)
    )
    assert result.profile.status == "missing_stain"
    assert np.abs(result.stain("hematoxylin")).max() < 0.05


@pytest.mark.parametrize("mode", MODES)
def test_nothing_outside_the_mask_matters(tile, mode):
    mask, spoiled = disc(tile.shape), tile.copy()
    spoiled[~mask] = (20, 160, 60)
    clean, result = (sr.separate(x, method=bayes(mode), mask=mask) for x in (tile, spoiled))
    np.testing.assert_array_equal(result.profile.vectors, clean.profile.vectors)
    np.testing.assert_array_equal(result.concentrations[mask], clean.concentrations[mask])


@pytest.mark.parametrize("color", [(0, 0, 0, 255), (0, 0, 0, 0), (20, 130, 70, 255)])
def test_padding_and_ink_neither_move_the_default_nor_bleed(color):
    image = sr.datasets.synthetic_tissue().image
    spoiled = np.full((256, 320, 4), color, np.uint8)
    spoiled[:, :256] = np.dstack([image, np.full((256, 256), 255)])
    clean, result = sr.separate(image), sr.separate(spoiled)
    assert distance(result.profile, clean.profile) < 0.02
    assert np.abs(result.concentrations[:, :256] - clean.concentrations).max() < 0.15


@pytest.mark.parametrize("mode", MODES)
def test_tiles_pool_in_a_stream_a_batch_or_merged_summaries(mode):
    tiles = np.stack([sr.datasets.synthetic_tissue((64, 80), seed=i).image for i in range(4)])
    method = bayes(mode)
    batch = sr.separate(tiles, method=method)
    parts = [method.summarize(tile, index=i) for i, tile in enumerate(tiles)]
    merged = reduce(lambda a, b: b.merge(a), pickle.loads(pickle.dumps(parts)))
    for pooled in method.estimate(iter(tiles)), method.from_summary(merged):
        assert distance(pooled, batch.profile) < 1e-5
        # The default model measures each part's noise beside that part's own vectors.
        noise = pytest.approx(batch.posterior.noise, rel=0.1 if mode == "anchored" else 1e-3)
        assert pooled.diagnostics["noise"] == noise
    by_cg = sr.separate(tiles, method=bayes(mode, solver="cg"))
    np.testing.assert_allclose(by_cg.concentrations, batch.concentrations, atol=1e-3)


def test_a_summary_does_not_grow(tile):
    few, many = (len(pickle.dumps(bayes().summarize([tile] * count))) for count in (40, 80))
    assert many < 1.01 * few


@pytest.mark.parametrize("mode", MODES)
def test_a_masked_estimate_is_that_of_the_masked_separation(tile, mode):
    mask = disc(tile.shape)
    separated = sr.separate(tile, method=bayes(mode), mask=mask).profile
    assert distance(bayes(mode).estimate(tile, mask=mask), separated) < 0.02


@pytest.mark.filterwarnings("ignore::stainrs.ConvergenceWarning")
@pytest.mark.parametrize("solver", ["spectral", "cg"])
@pytest.mark.parametrize("stains", [1, 2, 3])
@pytest.mark.parametrize("mode", MODES)
def test_images_without_information_stay_finite(mode, stains, solver):
    method = bayes(mode, reference="hed", n_stains=stains, solver=solver)
    for shape in (0, 5), (1, 1), (1, 9), (17, 13):
        for color in 0, 255, 254, (200, 120, 180):
            result = sr.separate(np.full((*shape, 3), color, np.uint8), method=method)
            posterior = result.posterior
            assert result.concentrations.shape == (*shape, stains)
            assert np.isfinite(result.concentrations).all()
            assert np.isfinite([posterior.beta, *(1 / posterior.alpha), *posterior.history]).all()
            assert np.isfinite([posterior.vector_variance, posterior.concentration_variance]).all()


@pytest.mark.parametrize("mode", MODES[1:])
def test_an_empty_mask_gives_the_references_least_squares(tile, mode):
    result = sr.separate(tile, method=bayes(mode), mask=np.zeros(tile.shape[:2], bool))
    assert result.profile.status == "blank"
    expected = sr.separate(tile, sr.preset("he")).concentrations
    np.testing.assert_allclose(result.concentrations, expected, atol=1e-5)


@pytest.mark.parametrize("dtype", DTYPES)
def test_dtypes_and_layouts_agree(tile, dtype):
    expected, image = sr.separate(tile).concentrations, as_dtype(tile, dtype)
    reversed_twice = image[::-1, ::-1, ::-1].copy()[::-1, ::-1, ::-1]
    for view in image.transpose(2, 0, 1).copy(), np.asfortranarray(image), reversed_twice:
        np.testing.assert_allclose(sr.separate(view).concentrations, expected, atol=1e-3)


@pytest.mark.parametrize("is_masked", [False, True])
@pytest.mark.parametrize("mode", ["anchored", "prior"])
def test_threads_do_not_change_a_byte(tile, threads, mode, is_masked):
    image, results = np.tile(tile, (6, 5, 1)), []
    mask = disc(image.shape) if is_masked else None
    for count in 1, 3:
        threads(count)
        results.append(sr.separate(image, method=bayes(mode, tol=0, max_iter=2), mask=mask))
    np.testing.assert_array_equal(*(result.concentrations for result in results))


def test_a_fit_that_does_not_converge_says_so(tile):
    method = bayes("free", max_iter=2)
    with pytest.warns(sr.ConvergenceWarning, match="max_iter") as caught:
        posterior = sr.separate(tile, method=method).posterior
    assert (posterior.converged, posterior.iterations, caught[0].filename) == (False, 2, __file__)
    with pytest.warns(sr.ConvergenceWarning):
        assert not sr.estimate(tile, method).diagnostics["converged"]


def test_results_and_estimators_pickle(tile):
    method = bayes("prior", tol=1e-4)
    result = sr.separate(tile, method=method)
    method_again, posterior = pickle.loads(pickle.dumps((method, result.posterior)))
    assert method_again == method
    assert repr(posterior) == repr(result.posterior)


@pytest.mark.parametrize(
    "options",
    [{"mode": "blind"}, {"mode": "known"}, {"solver": "fft"}, {"tol": -1}, {"max_iter": 0}],
)
def test_wrong_options_are_named(options):
    with pytest.raises(sr.OptionError, match=next(iter(options))):
        sr.VariationalBayes(**options)


def test_the_spectral_solver_refuses_a_mask(tile):
    with pytest.raises(sr.OptionError, match="mask"):
        sr.separate(tile, method=bayes("prior", solver="spectral"), mask=disc(tile.shape))


def test_another_methods_summary_is_refused(tile):
    with pytest.raises(sr.StainTypeError, match="PixelSample"):
        bayes().from_summary(sr.Vahadane().summarize(tile))


def run_python(script):
    prelude = "import numpy as np, stainrs as sr; tile = sr.datasets.synthetic_tissue().image\n"
    command = [sys.executable, "-c", prelude + script]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stdout


@pytest.mark.parametrize("solver", ["spectral", "cg"])
def test_ctrl_c_stops_an_endless_fit(solver):
    script = f"""
import signal, threading
method = sr.VariationalBayes(mode="free", solver={solver!r}, tol=0, max_iter=10**9)
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
try:
    sr.separate(tile, method=method)
except KeyboardInterrupt:
    print("stopped")
"""
    assert run_python(script) == "stopped\n"


def test_ctrl_c_reaches_the_worker_of_a_batch():
    script = """
import signal, threading
sr.set_num_threads(2)
endless = np.broadcast_to(tile[0, 0], (2, 200_000, 200_000, 3))
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
try:
    sr.metrics.ssim(endless, endless)
except KeyboardInterrupt:
    print("stopped")
"""
    assert run_python(script) == "stopped\n"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("mode", "solver", "most"),
    [("anchored", "auto", 14), ("prior", "spectral", 40), ("prior", "cg", 40)],
)
def test_the_bytes_a_pixel_that_three_stains_need(mode, solver, most):
    script = f"""
def peak():
    return 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
method = sr.VariationalBayes(mode={mode!r}, solver={solver!r}, n_stains=3, tol=0, max_iter=1)
sr.separate(tile, method=method)
image = np.tile(tile, (6, 6, 1))
before = peak()
sr.separate(image, method=method)
print((peak() - before) / image[..., 0].size)
"""
    assert 10 < float(run_python(script)) < most


def test_the_default_is_sound_on_real_images(real_data):
    folders = "awkward", "other-stains", "camelyon17", "blood/bccd"
    paths = [path for folder in folders for path in (real_data / folder).rglob("*.[pj][np]g")]
    assert paths
    for path in paths:
        result = sr.separate(read_image(path)[:512, :512])
        vectors = result.profile.vectors
        assert result.posterior.converged, path
        assert np.isfinite(result.concentrations).all(), path
        assert vectors.min() >= 0, path
        nuclear, other = vectors[:, 0] - vectors[:, 2]
        assert nuclear > other, f"the first stain of {path} is not the bluer"


def test_weak_dab_keeps_its_positive_area(real_data):
    paths = list((real_data / "other-stains").glob("dab-*"))
    assert paths
    for image in map(read_image, paths):
        result = sr.separate(image)
        hdab = sr.preset("hdab")
        known = sr.StainProfile(hdab.vectors, names=hdab.names, white=result.profile.white)
        ours, fixed = ((x.stain("dab") > 0.15).mean() for x in (result, sr.separate(image, known)))
        assert 1 / 1.5 < ours / fixed < 1.5


@pytest.mark.parametrize("part", [np.s_[:], np.s_[:256, :256], np.s_[256:, 256:]])
def test_nuclei_under_dab_still_give_a_blue_hematoxylin(part):
    profile = sr.separate(immunohistochemistry()[part]).profile
    assert profile.names == ("hematoxylin", "dab")
    assert np.linalg.norm(profile.vectors[0] - sr.preset("hdab").vectors[0]) < 0.15


def test_dab_that_is_never_pure_keeps_the_reference_vector():
    hdab, truth = sr.preset("hdab"), sr.datasets.synthetic_tissue().concentrations
    amounts = truth[..., :1] * np.dstack([np.ones((256, 256)), np.tri(256) * 0.6]) + [0.3, 0]
    noise = np.random.default_rng(0).normal(0, 0.02, (256, 256, 3))
    result = sr.separate(sr.od_to_rgb(amounts @ hdab.vectors + noise), method=bayes(reference=hdab))
    assert result.profile.status == "ok"
    # It is only laid into the plane of the image's colours.
    np.testing.assert_allclose(result.profile.vectors[1], hdab.vectors[1], atol=0.015)


LIMIT_MEMORY = """
import resource
sr.set_num_threads(1)
def leave(megabytes):
    used = 1024 * int(open("/proc/self/status").read().split("VmSize:")[1].split()[0])
    resource.setrlimit(resource.RLIMIT_AS, (used + megabytes * 10**6, -1))
wide = np.broadcast_to(np.resize(tile, (1, 12000, 3)), (4000, 12000, 3))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_an_estimate_needs_bounded_memory():
    script = """
leave(60)
print(sr.estimate(np.broadcast_to(tile[:96, :96], (2000, 96, 96, 3)), method="bayes").status)
leave(350)
print(sr.estimate(wide, method="bayes").diagnostics["tissue_pixels"] > 4096**2)
"""
    assert run_python(LIMIT_MEMORY + script) == "ok\nTrue\n"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("mode", "solver", "megabytes"),
    [("anchored", "auto", 100), ("prior", "auto", 600), ("prior", "cg", 600)],
)
def test_a_separation_without_memory_raises(mode, solver, megabytes):
    script = f"""
leave({megabytes})
try:
    sr.separate(wide, method=sr.VariationalBayes(mode={mode!r}, solver={solver!r}))
except sr.StainError as error:
    print(isinstance(error, MemoryError), "smaller tiles" in str(error))
"""
    assert run_python(LIMIT_MEMORY + script) == "True True\n"
