"""Write the histograms of q that the package ships, from a folder of natural photographs.

python scripts/build_background.py PHOTOGRAPHS src/activebasis/strokes/background.json
"""

import json
import sys
from pathlib import Path

import numpy as np

from activebasis.maps.layer import TOP
from activebasis.maps.pool import pool
from activebasis.presets import HONG
from activebasis.reading.pages import pages_of
from activebasis.settings import StrokeSettings
from activebasis.strokes.scene import GRAY, Scene


def histogram(folder: str, settings: StrokeSettings) -> list[float]:
    """Return the share of responses at each code, with every photograph weighing the same."""
    shares = []
    for page in pages_of(folder):
        level = Scene.of(page.read(), settings, GRAY).level(1.0)
        codes = level.stack.codes
        if settings.background == "pooled":
            codes = pool(codes, level.layer.moves)
        shares.append(np.bincount(codes.ravel(), minlength=TOP + 1) / codes.size)
    return [float(f"{share:.4g}") for share in np.mean(shares, axis=0)]


if __name__ == "__main__":
    folder, target = sys.argv[1:]
    # More orientations than a search needs, so that q is not tied to the pixel grid.
    filters = (HONG.strokes, StrokeSettings(orientations=12))
    tables = {settings.background: histogram(folder, settings) for settings in filters}
    Path(target).write_text(json.dumps(tables) + "\n")
