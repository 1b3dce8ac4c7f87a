"""The protocol that all augmenters follow."""

import pickle
from collections import Counter

import numpy as np
import pytest

import stainrs as sr
from stainrs.augment.jitter import HSVParams

TILES = [sr.datasets.synthetic_tissue((72, 80), seed=seed).image for seed in range(3)]
OTHER = sr.StainProfile([[0.5, 0.8, 0.35], [0.3, 0.8, 0.5]], white=0.9)
BANK = sr.StainBank({"own": sr.estimate(TILES[0]), "he": sr.preset("he"), "other": OTHER})
MAKERS = {
    "mixup": lambda **options: sr.StainMixup(BANK, **options),
    "published": lambda **options: sr.StainMixup.as_published(BANK, **options),
    "hed": sr.HEDJitter,
    "stain": sr.StainJitter,
    "hsv": sr.HSVJitter,
    "randstainna": lambda **options: sr.RandStainNA.fit(TILES, **options),
}


@pytest.fixture(params=MAKERS)
def make(request):
    return MAKERS[request.param]


def test_a_seed_repeats_and_calls_differ(make):
    first, second, third = make(seed=1), make(seed=1), make(seed=2)
    results = [first(TILES[0]) for _ in range(3)]
    np.testing.assert_array_equal(results, [second(TILES[0]) for _ in range(3)])
    results.append(third(TILES[0]))
    assert len({result.tobytes() for result in results}) == 4
    assert make().sample() != make().sample()


def test_a_batch_equals_a_loop(make):
    looped = make(seed=0, p=0.7)
    expected = [looped(tile) for tile in TILES]
    np.testing.assert_array_equal(make(seed=0, p=0.7)(np.stack(TILES)), expected)
    np.testing.assert_array_equal(make(seed=0, p=0.7)(TILES), expected)


def test_apply_replays_a_sample(make):
    params = make(seed=0).sample()
    np.testing.assert_array_equal(make().apply(TILES[0], params), make(seed=0)(TILES[0]))
    expected = [make().apply(tile, params) for tile in TILES]
    np.testing.assert_array_equal(make().apply(np.stack(TILES), params), expected)
    with pytest.raises(sr.StainTypeError, match="sample"):
        make().apply(TILES[0], (1, 2, 3))


def test_a_named_draw_ignores_what_came_before(make):
    used, fresh = make(seed=0), make(seed=0)
    used(TILES[0])
    expected = fresh(TILES[0], draw=(3, 7))
    np.testing.assert_array_equal(used(TILES[0], draw=(np.int64(3), 7)), expected)
    assert len({used.sample(draw) for draw in [(3, 7), (7, 3), 37, "37", (3, 7, 0)]}) == 5
    batch = used(np.stack([TILES[0]] * 3), draw=(3, 7))
    assert len({image.tobytes() for image in batch}) == 3
    np.testing.assert_array_equal(
        used(np.stack(TILES), draw=[0, (3, 7), 2])[1], fresh(TILES[1], draw=(3, 7))
    )


def test_p_is_the_share_of_changed_images(make):
    augment = make(p=0.3, seed=0)
    assert 250 < sum(augment.sample() is not None for _ in range(1000)) < 350
    unchanged = make(p=0)(TILES[0])
    np.testing.assert_array_equal(unchanged, TILES[0])
    assert not np.shares_memory(unchanged, TILES[0])


def test_a_seeded_copy_goes_on_alike_and_an_unseeded_one_does_not(make):
    seeded, unseeded = make(seed=0), make()
    seeded.sample(), unseeded.sample()
    assert pickle.loads(pickle.dumps(seeded)).sample() == seeded.sample()
    copy = pickle.loads(pickle.dumps(unseeded))
    assert copy.sample() != unseeded.sample()
    assert copy.sample(5) == unseeded.sample(5)
    assert repr(copy) == repr(unseeded)


def test_further_inputs_pass_through(make):
    expected, mask = make(seed=0)(TILES[0]), np.ones((72, 80, 3), np.uint8)
    for image, *rest in (make(seed=0)(TILES[0], mask, 4), make(seed=0)((TILES[0], mask, 4))):
        np.testing.assert_array_equal(image, expected)
        assert rest[0] is mask
        assert rest[1] == 4


def test_dict_samples():
    mixup = sr.StainMixup(BANK, seed=0)
    sample = {"image": TILES[0], "slide": "own", "step": 9}
    result = pickle.loads(pickle.dumps(mixup.on("image", source="slide", draw="step")))(sample)
    np.testing.assert_array_equal(result["image"], mixup(TILES[0], source=BANK["own"], draw=9))
    assert (result["slide"], sample["image"] is TILES[0]) == ("own", True)
    with pytest.raises(sr.StainKeyError, match="picture"):
        mixup.on("picture")(sample)
    with pytest.raises(sr.StainTypeError, match=r"\.on\("):
        mixup(sample)


@pytest.mark.parametrize(
    "augment",
    [
        sr.StainMixup(BANK, mix=0, delta=0),
        sr.HEDJitter(0),
        sr.StainJitter(sigma=0, delta=0),
        sr.HSVJitter(hue=0, saturation=0, value=0),
    ],
    ids=repr,
)
def test_zero_strength_is_the_identity(augment):
    image = TILES[0].copy()
    image[:2] = np.random.default_rng(0).integers(0, 2, (2, 80, 3)) * 255
    for picture in (image, image / 255):
        np.testing.assert_array_equal(augment(picture), picture)


def test_targets_are_drawn_evenly_across_domains():
    profiles = [sr.StainProfile([[1, 1, 0.1 * i], [0, 1, 0]]) for i in range(5)]
    blank = sr.estimate(np.full((32, 32, 3), 255, np.uint8))
    bank = sr.StainBank([*profiles, blank], domains=["a", "a", "a", "b", "c", "c"])

    def shares(mixup, source):
        counts = Counter(mixup.target(mixup.sample(), source) for _ in range(6000))
        assert blank not in counts
        return [counts[profile] / 6000 for profile in profiles]

    everywhere = sr.StainMixup(bank, seed=0)
    np.testing.assert_allclose(shares(everywhere, 3), [1 / 9] * 3 + [1 / 3] * 2, atol=0.02)
    elsewhere = sr.StainMixup(bank, other_domains=True, seed=0)
    for source in (3, np.int64(3), profiles[3]):
        np.testing.assert_allclose(shares(elsewhere, source), [1 / 6] * 3 + [0, 1 / 2], atol=0.02)
    with pytest.raises(sr.OptionError, match="source="):
        elsewhere(TILES[0])


def test_a_full_mix_gives_the_targets_stains_and_white():
    ours = sr.StainProfile(BANK["own"].vectors)
    image, concentrations = sr.datasets.synthetic_tissue((72, 80), profile=ours)
    mixup = sr.StainMixup(sr.StainBank([sr.StainProfile(OTHER.vectors[::-1], white=0.9)]), delta=0)
    mixed = mixup.apply(image, mixup.sample()._replace(weight=1), source=ours)
    assert np.abs(sr.separate(mixed, OTHER).concentrations - concentrations).mean() < 0.02


@pytest.mark.parametrize("weight", [0.5, 1])
def test_measured_profiles_also_mix_the_depth_of_nuclei_and_cytoplasm(weight):
    truth = sr.datasets.synthetic_tissue((160, 160)).concentrations
    depths = np.array([[1, 1], [1.6, 0.6]])
    ours, theirs, between = (
        sr.od_to_rgb(truth * depth @ OTHER.vectors)
        for depth in [*depths, np.average(depths, 0, [1 - weight, weight])]
    )
    mixup = sr.StainMixup(sr.StainBank.fit(theirs), delta=0)
    mixed = mixup.apply(ours, mixup.sample()._replace(weight=weight))
    before, after = (np.abs(image.astype(int) - between).mean() for image in (ours, mixed))
    assert after < 0.5 * before
    if weight == 1:
        np.testing.assert_allclose(mixed, sr.Normalizer().fit(theirs).transform(ours), atol=1)


def test_a_chromogen_keeps_its_strength():
    hdab, truth = sr.preset("hdab"), sr.datasets.synthetic_tissue((160, 160)).concentrations
    weak, strong = (sr.od_to_rgb(truth * [1, depth] @ hdab.vectors) for depth in (0.8, 2))
    mixup = sr.StainMixup(sr.StainBank.fit(strong), delta=0)
    mixed = mixup.apply(weak, mixup.sample()._replace(weight=1))
    before, after = (sr.separate(image, hdab).stain("dab").mean() for image in (weak, mixed))
    assert after == pytest.approx(before, rel=0.1)


def test_a_red_chromogen_is_known_by_its_name():
    red = sr.StainProfile([[0.65, 0.7, 0.29], [0.21, 0.85, 0.48]], names=["blue", "Fast Red"])
    truth = sr.datasets.synthetic_tissue((160, 160)).concentrations
    weak, strong = (sr.od_to_rgb(truth * [1, depth] @ red.vectors) for depth in (0.7, 1.6))
    source, target = map(sr.Vahadane(reference=red).estimate, (weak, strong))
    mixup = pickle.loads(pickle.dumps(sr.StainMixup(sr.StainBank([target]), delta=0)))
    mixed = mixup.apply(weak, mixup.sample()._replace(weight=1), source=source)
    before, after = (sr.separate(image, red).stain(1).mean() for image in (weak, mixed))
    assert after == pytest.approx(before, rel=0.1)


def test_a_chromogen_is_not_turned_into_eosin():
    hdab = sr.preset("hdab")
    ihc = sr.datasets.synthetic_tissue((160, 160), profile=hdab).image
    mixup = sr.StainMixup(sr.StainBank.fit(TILES), delta=0)
    mixed = mixup.apply(ihc, mixup.sample()._replace(weight=1))
    before, after = (sr.separate(image, hdab).stain("dab").mean() for image in (ihc, mixed))
    assert after == pytest.approx(before, rel=0.1)


def test_collated_draws_name_each_image():
    jitter, indices = sr.HEDJitter(), np.array([5, 9, 2])
    expected = [jitter(tile, draw=(4, i)) for tile, i in zip(TILES, indices, strict=True)]
    for draw in ((4, indices), [np.full(3, 4), indices]):
        np.testing.assert_array_equal(jitter(np.stack(TILES), draw=draw), expected)


def test_randstainna_gives_the_drawn_statistics():
    augment = sr.RandStainNA([[60, 30, -10], [12, 8, 8]], [[5, 3, 3], [1, 1, 1]], seed=0)
    draws = np.array([augment.sample() for _ in range(2000)])
    np.testing.assert_allclose(draws.mean(axis=0), augment.center, atol=0.3)
    np.testing.assert_allclose(draws.std(axis=0), augment.spread, rtol=0.1)
    assert (np.abs(draws - augment.center) <= 2.5 * np.array(augment.spread)).all()
    params = augment.sample()
    measured = augment.estimate(augment.apply(TILES[0], params)).statistics
    np.testing.assert_allclose(measured, params, atol=2.5)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: sr.StainMixup(TILES), "StainBank"),
        (lambda: sr.StainMixup(BANK, mix=2), "mix"),
        (lambda: sr.StainMixup(BANK, p=float("nan")), "p must"),
        (lambda: sr.StainMixup(BANK, seed=0.5), "seed"),
        (lambda: sr.StainMixup(sr.StainBank.fit(np.zeros((2, 9, 9, 3)))), "blank"),
        (lambda: sr.StainMixup(sr.StainBank([OTHER]), other_domains=True), "two domains"),
        (lambda: sr.StainMixup(BANK)(TILES[0], source="nowhere"), "no key 'nowhere'"),
        (lambda: sr.StainMixup(BANK)(TILES[0], source=sr.preset("hed")), "3 stains"),
        (lambda: sr.StainMixup(BANK)(TILES, source=["own"]), "1 items"),
        (lambda: sr.StainJitter()(TILES[0], source="own"), "StainProfile"),
        (lambda: sr.HSVJitter().apply(TILES[0], HSVParams(np.nan, 1, 1)), "finite"),
        (lambda: sr.HEDJitter("medium"), "light"),
        (lambda: sr.HSVJitter()(TILES[0], draw=0.5), "draw"),
        (lambda: sr.HSVJitter()(TILES, out=TILES[0]), "list"),
    ],
)
def test_misuse_is_named(call, cause):
    with pytest.raises(sr.StainError, match=cause):
        call()
