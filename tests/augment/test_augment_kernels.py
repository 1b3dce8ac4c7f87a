import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stainrs as sr
from reference import augment as reference
from stainrs.augment.jitter import HEDParams
from support.checks import assert_same_picture, assert_same_recoloring
from support.strategies import DTYPES, images, profiles, seeds

pytestmark = pytest.mark.usefixtures("vector_level")
pairs = st.integers(1, 3).flatmap(lambda n: st.tuples(profiles([n]), profiles([n])))


@given(images(DTYPES), pairs, seeds)
def test_published_mixup_is_equations_2_to_4(image, pair, seed):
    source, target = pair
    mixup = sr.StainMixup.as_published(sr.StainBank([target]), delta=0.5, seed=seed)
    params = mixup.sample()
    expected = reference.published_mixup(image, source, target, 1 - params.weight, params.gain[0])
    assert len(set(params.gain)) == 1
    assert_same_picture(mixup.apply(image, params, source=source), expected)


@given(images(DTYPES), pairs, seeds)
def test_mixup_matches_the_reference(image, pair, seed):
    source, target = pair
    mixup = sr.StainMixup(sr.StainBank([target]), seed=seed)
    params = mixup.sample()
    expected = reference.mixup(image, source, target, params.weight, params.gain)
    assert_same_recoloring(mixup.apply(image, params, source=source), expected, image)


@given(images(DTYPES), seeds)
def test_hed_jitter_matches_the_reference(image, seed):
    jitter = sr.HEDJitter("strong", seed=seed)
    params = jitter.sample()
    expected = reference.hed_jitter(image, sr.preset("hed"), *params)
    assert_same_picture(jitter.apply(image, params), expected)


@given(images(), st.sampled_from([3, 8, 40]))
def test_huge_gains_saturate(image, gain):
    params = HEDParams((gain, 1, 1 / gain), (0, 0, 0))
    expected = reference.hed_jitter(image, sr.preset("hed"), *params)
    assert_same_picture(sr.HEDJitter().apply(image, params), expected)


@given(images(DTYPES), profiles(), seeds)
def test_stain_jitter_matches_the_reference(image, source, seed):
    jitter = sr.StainJitter(seed=seed)
    params = jitter.sample()
    expected = reference.stain_jitter(image, source, *map(np.array, params))
    assert_same_picture(jitter.apply(image, params, source=source), expected)


@given(images(DTYPES), seeds)
def test_hsv_jitter_matches_the_reference(image, seed):
    image = image[:16]
    jitter = sr.HSVJitter(hue=0.5, saturation=1, value=0.5, seed=seed)
    params = jitter.sample()
    assert_same_picture(jitter.apply(image, params), reference.hsv_jitter(image, *params))
