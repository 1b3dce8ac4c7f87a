"""Export a pretrained ResNet together with its stain normalizer, and check the exported file.

The file takes one lab's raw tiles, and needs neither stainrs nor PyTorch. The script needs timm,
onnxscript and onnxruntime, and makes synthetic tiles; replace them with your own.
"""

import argparse

import numpy as np
import onnxruntime
import timm
import torch
from torch import nn
from torchvision.transforms import v2

import stainrs as sr
from stainrs.torch import Recolor

THEIR_STAINS = sr.StainProfile([[0.50, 0.77, 0.40], [0.33, 0.83, 0.45]], white=0.93)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", default="resnet_with_normalizer.onnx")
    out = parser.parse_args().out

    target = sr.datasets.synthetic_tissue().image
    tiles = [
        sr.datasets.synthetic_tissue((224, 224), profile=THEIR_STAINS, seed=seed).image
        for seed in range(1, 5)
    ]
    normalizer = sr.Normalizer().fit(target)

    resnet = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0)
    model = nn.Sequential(
        # With the lab's staining as its source, the normalizer is one fixed map.
        Recolor(normalizer, source=normalizer.estimate(tiles)),
        v2.Normalize(resnet.pretrained_cfg["mean"], resnet.pretrained_cfg["std"]),
        resnet,
    ).eval()

    batch = torch.from_numpy(np.stack(tiles)).permute(0, 3, 1, 2).contiguous() / 255
    torch.onnx.export(
        model,
        (batch[:2],),
        out,
        input_names=["tiles"],
        dynamic_shapes=[{0: "batch"}],
        external_data=False,
        verbose=False,
    )

    (exported,) = onnxruntime.InferenceSession(out).run(None, {"tiles": batch.numpy()})
    with torch.no_grad():
        features, unnormalized = model(batch).numpy(), model[1:](batch).numpy()
    np.testing.assert_allclose(exported, features, atol=1e-3)
    print(f"The normalizer moves the features by up to {np.abs(features - unnormalized).max():.2f}")
    print(f"{out} differs from the model by up to {np.abs(exported - features).max():.1e}")


if __name__ == "__main__":
    main()
