"""Features for each slide of a folder: python slide_features.py SLIDES TARGET OUT (needs timm)."""

import sys
from pathlib import Path

import numpy as np
import timm
import torch

import stainrs as sr
from stainrs import slides

if __name__ == "__main__":
    folder, target, out = map(Path, sys.argv[1:])
    out.mkdir(parents=True, exist_ok=True)
    normalizer = sr.Normalizer().fit(slides.read_target(target))
    model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    mean, std = (255 * torch.tensor(model.pretrained_cfg[key]) for key in ("mean", "std"))
    for path in sorted(filter(slides.is_slide, folder.iterdir())):
        tiles = slides.Tiles(path, size=224, mpp=0.5, normalizer=normalizer)
        features = [torch.empty(0, model.num_features)]  # a blank slide has no tiles
        with torch.inference_mode():
            for batch in torch.utils.data.DataLoader(tiles, batch_size=32, num_workers=2):
                features.append(model(((batch.image - mean) / std).permute(0, 3, 1, 2)))
        np.savez(out / f"{path.name}.npz", features=torch.cat(features), xy=tiles.coordinates)
        print(f"{path.name}: {len(tiles)} tiles")
