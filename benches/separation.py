"""How true and how sharp each method's maps are; docs/separation.md explains the measures.

The folder holds any of these:

    hematoxylin/NAME/stained.png, truth.png   a section, and the same with hematoxylin alone
    nuclei/images/NAME.png, masks/NAME.png    H&E, and masks that are not zero on nuclei
    mitoses/NAME.png                          H&E tiles with a mitotic figure in the middle
"""

import argparse
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.stats import mannwhitneyu

import stainrs as sr
from separation_cases import tissue_parts
from tiles import read_rgb

#: The settings of Wang et al., whom the Bayesian paper cites for SSIM.
SSIM = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}
LUMA = np.array([0.299, 0.587, 0.114])
#: Texture is what a Gaussian blur of so many pixels takes away.
TEXTURE_SCALE = 1.2
#: A concentration below this counts as negative.
NEGATIVE = -0.1
#: The area under the curve is measured on every fifth row and column.
GRID = np.s_[::5, ::5]
#: A pixel of the truth that is so many levels redder than blue holds some chromogen.
BROWN = 5
#: A mitotic figure is this darkest share of the middle sixteenth of its tile.
FIGURE_SHARE = 0.15


def staining(image):
    return "hdab" if "dab" in sr.estimate(image).names else "he"


def published(image, mode):
    return sr.separate(image, sr.VariationalBayes(mode=mode, reference=staining(image)))


def by_staintools(image, extractor):
    return sr.separate(image, sr.StainProfile(extractor.get_stain_matrix(image.copy())))


def methods(with_peers):
    """Return each method by name, as a function from an image to its separation."""
    found = {"Ruifrok's vectors": lambda image: sr.separate(image, sr.preset(staining(image)))}
    if with_peers:
        import staintools

        from stainrs.compat.staintools import VahadaneStainExtractor as Converged

        for name, kind in ("Macenko", staintools.MacenkoStainExtractor), ("Vahadane", Converged):
            found[f"{name}, as in StainTools"] = partial(by_staintools, extractor=kind)
    for number, mode in enumerate(("known", "free", "prior"), 1):
        found[f"Algorithm {number}"] = partial(published, mode=mode)
    return found | {
        "Default, unsmoothed": partial(sr.separate, smooth=False),
        "Default": sr.separate,
    }


def against_truth(folder, separators):
    """Yield each method's correlation with measured hematoxylin, and its PSNR and SSIM."""
    image, truth = (read_rgb(folder / f"{name}.png") for name in ("stained", "truth"))
    is_blue = truth[..., 0].astype(int) - truth[..., 2] <= BROWN
    amounts = sr.rgb_to_od(truth)[is_blue, 0]
    for method, separate in separators.items():
        result = separate(image)
        picture = result.render(0)
        yield (
            method,
            {
                f"{folder.name}: correlation": np.corrcoef(result.stain(0)[is_blue], amounts)[0, 1],
                f"{folder.name}: PSNR": sr.metrics.psnr(picture, truth),
                f"{folder.name}: SSIM": sr.metrics.ssim(picture, truth, **SSIM),
            },
        )


def texture(plane):
    return plane - ndimage.gaussian_filter(plane, TEXTURE_SCALE)


def against_nuclei(path, separators):
    """Yield how well each method tells drawn nuclei, keeps their texture and stays positive."""
    image, mask = read_rgb(path), path.parents[1] / "masks" / path.name
    drawn = np.asarray(Image.open(mask).convert("L"))[GRID] > 0
    parts = tissue_parts({"image": path, "nuclei": mask}, Path(), sr.rgb_to_od(image))
    seen = texture(-np.log(np.maximum(image @ LUMA, 1)))
    for method, separate in separators.items():
        result = separate(image)
        inside, outside = (result.stain(0)[GRID][side] for side in (drawn, ~drawn))
        darkening = result.concentrations.clip(0) * (result.profile.vectors @ LUMA)
        lost = [
            np.square(texture(darkening[..., stain]) - seen)[part].sum()
            / np.square(seen)[part].sum()
            for stain, part in enumerate(parts)
        ]
        is_negative = (result.concentrations < NEGATIVE).any(axis=-1)
        yield (
            method,
            {
                "Nucleus AUC": mannwhitneyu(inside, outside).statistic / inside.size / outside.size,
                "Texture": 1 - np.mean(lost),
                "Negative": is_negative[np.logical_or(*parts)].mean(),
            },
        )


def against_mitosis(path, separators):
    """Yield whether each method gives most of a mitotic figure to eosin."""
    image = read_rgb(path)
    middle = tuple(slice(3 * side // 8, 5 * side // 8) for side in image.shape[:2])
    lightness = image[middle] @ LUMA
    figure = lightness <= np.quantile(lightness, FIGURE_SHARE)
    for method, separate in separators.items():
        hematoxylin, eosin = separate(image).concentrations[middle][figure].clip(0).sum(axis=0)
        yield method, {"Mitosis in eosin": eosin > hematoxylin}


def table(cases, separators):
    """Markdown with a row for each method, and a column for the mean of each measure."""
    scores = defaultdict(lambda: defaultdict(list))
    for measure, path in cases:
        for method, found in measure(path, separators):
            for column, value in found.items():
                scores[column][method].append(value)
    lines = [["Method", *scores], ["---", *["--:"] * len(scores)]]
    for method in separators:
        cells = (
            f"{np.mean(of[method]):.{1 if 'PSNR' in name else 3}f}" for name, of in scores.items()
        )
        lines.append([method, *cells])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peers", action="store_true", help="also score StainTools' estimators")
    options = parser.parse_args()

    def cases(measure, pattern):
        return [(measure, path) for path in sorted(options.folder.glob(pattern))]

    measured = cases(against_truth, "hematoxylin/*/")
    drawn = cases(against_nuclei, "nuclei/images/*.png") + cases(against_mitosis, "mitoses/*.png")
    if not measured + drawn:
        parser.error(f"{options.folder} holds no hematoxylin/, nuclei/ or mitoses/; see --help")
    try:
        for group in filter(None, (measured, drawn)):
            print(table(group, methods(options.peers)), end="\n\n", flush=True)
    except (OSError, ValueError, sr.StainError) as error:
        parser.exit(1, f"error: {error}\n")


if __name__ == "__main__":
    main()
