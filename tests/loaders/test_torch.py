"""Tensors, and a real PyTorch DataLoader."""

import multiprocessing
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import stainrs as sr
from processes import START_METHODS

torch = pytest.importorskip("torch", reason="needs PyTorch: run `make test-loaders`")

METHODS = START_METHODS
QUICKEST = "fork" if "fork" in METHODS else "spawn"
TILE = sr.datasets.synthetic_tissue((64, 64)).image
BANK = sr.StainBank([sr.estimate(TILE), sr.preset("he")])

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


class Tiles(torch.utils.data.Dataset):
    """One tile again and again: by a seeded and an unseeded augmenter, and by a named draw."""

    def __init__(self):
        self.seeded, self.unseeded = sr.StainMixup(BANK, seed=0), sr.StainMixup(BANK)

    def __len__(self):
        return 6

    def __getitem__(self, index):
        assert sr.get_num_threads() == 1 or torch.utils.data.get_worker_info() is None
        return self.seeded(TILE), self.unseeded(TILE), self.seeded(TILE, draw=index)


def two_epochs(dataset, workers=2, **options):
    """Return the seeded, unseeded and named results, as bytes."""
    torch.manual_seed(0)
    timeout = 120 if workers else 0
    loader = torch.utils.data.DataLoader(dataset, num_workers=workers, timeout=timeout, **options)
    samples = [[image.numpy().tobytes() for image in sample] for _ in range(2) for sample in loader]
    return list(zip(*samples, strict=True))


@pytest.fixture(autouse=True)
def _parent_has_used_its_threads(threads, monkeypatch):
    monkeypatch.delenv("STAINRS_NUM_THREADS", raising=False)
    threads(2)
    sr.HEDJitter()(np.tile(TILE, (12, 12, 1)))


@pytest.mark.parametrize(
    ("method", "persistent"), [(QUICKEST, False), *((method, True) for method in METHODS)]
)
def test_workers_and_epochs_never_repeat(method, persistent):
    dataset = Tiles()
    in_parent = two_epochs(dataset, workers=0)
    options = {"multiprocessing_context": method, "persistent_workers": persistent}
    seeded, unseeded, named = two_epochs(dataset, **options)
    assert len({*seeded, *unseeded, *in_parent[0], *in_parent[1]}) == 48
    assert named == in_parent[2]
    # The parent's own draws, and how workers start, make no difference to a seeded run.
    again = two_epochs(Tiles(), **options | {"multiprocessing_context": QUICKEST})
    assert again[0] == seeded


def run_rank(rank, rendezvous, results):
    torch.distributed.init_process_group("gloo", f"file://{rendezvous}", world_size=2, rank=rank)
    dataset = Tiles()
    options = {"multiprocessing_context": "spawn", "persistent_workers": True}
    results.put([*two_epochs(dataset, 0)[0], *two_epochs(dataset, 1, **options)[0]])
    torch.distributed.destroy_process_group()


def test_ranks_with_one_seed_never_repeat(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    context = multiprocessing.get_context("spawn")
    results = context.Queue()
    ranks = [context.Process(target=run_rank, args=(i, tmp_path / "meet", results)) for i in (0, 1)]
    for rank in ranks:
        rank.start()
    draws = results.get(timeout=240) + results.get(timeout=240)
    for rank in ranks:
        rank.join()
    assert len(set(draws)) == 48


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32, torch.float16, torch.bfloat16])
def test_a_tensor_comes_back_as_it_went_in(dtype):
    mixup, scale = sr.StainMixup(BANK), 1 if dtype == torch.uint8 else 255
    tensor = (torch.tensor(TILE).permute(2, 0, 1) / scale).to(dtype)
    result = mixup(tensor, source=0, draw=1)
    assert (result.dtype, result.shape) == (dtype, tensor.shape)
    expected = mixup(TILE, source=0, draw=1)
    np.testing.assert_allclose(result.permute(1, 2, 0).float() * scale, expected, atol=2.5)


def test_collated_keys_masks_and_out():
    mixup, batch = sr.StainMixup(BANK), torch.tensor(np.stack([TILE, TILE])).permute(0, 3, 1, 2)
    out = torch.empty_like(batch)
    assert mixup(batch, source=torch.tensor([1, 0]), draw=[5, 6], out=out) is out
    np.testing.assert_array_equal(out[1].permute(1, 2, 0), mixup(TILE, source=0, draw=6))
    assert sr.estimate(batch, mask=torch.zeros(64, 64, dtype=torch.bool)).status == "blank"


def test_a_gradient_is_never_dropped_in_silence():
    tensor = (torch.tensor(TILE).permute(2, 0, 1) / 255).requires_grad_()
    normalizer = sr.Normalizer().fit(tensor)
    for call in (sr.HEDJitter(), normalizer.transform, sr.separate, sr.rgb_to_od):
        with pytest.raises(sr.StainTypeError, match=r"stainrs\.torch"):
            call(tensor)
        with torch.no_grad():
            call(tensor)
    with pytest.raises(sr.StainTypeError, match="gradient"):
        normalizer(tensor.detach(), out=tensor)


def test_swapped_tensors_are_both_kept():
    jitter, first = sr.HEDJitter(), torch.tensor(TILE).permute(2, 0, 1)
    pair = [first, 255 - first]
    expected = jitter(pair, draw=0)
    jitter(pair, draw=0, out=pair[::-1])
    torch.testing.assert_close(pair[::-1], expected)


def test_a_tensor_on_another_device_is_refused():
    with pytest.raises(sr.StainTypeError, match=r"on meta.*CPU"):
        sr.HEDJitter()(torch.empty((3, 8, 8), device="meta"))


def test_the_training_example_gains_from_mixup():
    script = Path(__file__).parents[2] / "examples" / "train_with_mixup.py"
    printed = subprocess.check_output([sys.executable, script], text=True)
    plain, mixed = (float(line.split()[-1]) for line in printed.splitlines())
    assert mixed > plain + 0.3
