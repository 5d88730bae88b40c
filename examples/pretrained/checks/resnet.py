"""Checks the `resnet` example against timm: its logits on the same input tensor, and that tensor itself.

usage: resnet.py EXAMPLE
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import timm
import timm.data
import torch
from PIL import ExifTags, Image, ImageOps

# Width, height and PIL's mode: wide, tall, and smaller than the model's input.
PICTURES = {
    "wide.png": (640, 427, "RGB"),
    "tall.jpg": (333, 500, "RGB"),
    "grey.jpg": (301, 300, "L"),
    "alpha.png": (97, 120, "RGBA"),
    "palette.png": (260, 235, "P"),
    "cmyk.jpg": (280, 250, "CMYK"),
    "sideways.jpg": (320, 240, "RGB"),
}


def draw(width: int, height: int) -> Image.Image:
    """Waves that differ in every direction and channel, so that a swap of any two shows."""
    y, x = np.mgrid[:height, :width]
    waves = [np.sin(x / 9 + y / 40), np.cos(y / 6 + np.sin(x / 25)), np.sin(x * y / 3000)]
    return Image.fromarray((128 + 90 * np.stack(waves, axis=-1)).astype("u1"))


def check(example: str, folder: Path) -> None:
    model = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    config = timm.data.resolve_model_data_config(model)
    prepare = timm.data.create_transform(**config)
    for name, (width, height, mode) in PICTURES.items():
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = 6 if name == "sideways.jpg" else 1
        draw(width, height).convert(mode).save(folder / name, exif=exif)
        if name == "tall.jpg":
            # Stray bytes between two headers, as some cameras leave them.
            padded = (folder / name).read_bytes().replace(b"\xff\xdb", bytes(5) + b"\xff\xdb", 1)
            (folder / name).write_bytes(padded)
        command = [example, str(folder / name), "--save", str(folder / "run.npz")]
        printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
        saved = np.load(folder / "run.npz")
        with torch.no_grad():
            logits = model(torch.from_numpy(saved["input"])[None])[0].numpy()
        error = np.abs(saved["logits"] - logits).max()
        # PIL rounds to bytes after each direction of a resize, and JPEG decoders round differently.
        theirs = prepare(ImageOps.exif_transpose(Image.open(folder / name)).convert("RGB")).numpy()
        levels = (np.abs(saved["input"] - theirs) * np.reshape(config["std"], (3, 1, 1)) * 255).mean()
        print(f"{name}: logits within {error:.1e}; input within {levels:.2f} of 255 levels on average")
        if not (error <= 1e-3 and levels <= 1 and printed.split()[1] == str(logits.argmax())):
            sys.exit(f"FAILED: {name}, whose class is {logits.argmax()}\n{printed}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        check(sys.argv[1], Path(scratch))
