"""A run as an animated GIF."""

from io import BytesIO

import numpy as np
from PySide6.QtGui import QImage
lazy from PIL import Image

from solvers.numerics.cancellation import checkpoint

MOST_FRAMES = 60
WIDTH = 1100  # Pixels.
SECONDS = 8  # That a long run takes to play.
SLOWEST_MS, PAUSE_MS = 600, 2000


def chosen_iterates(count: int) -> list[int]:
    """All of a short run. Of a long one, more from the start, where most happens."""
    if count <= MOST_FRAMES:
        return list(range(count))
    frames = np.arange(MOST_FRAMES)
    skipped = np.geomspace(1, count - MOST_FRAMES + 1, MOST_FRAMES) - 1
    chosen: list[int] = (frames + np.round(skipped).astype(int)).tolist()
    return chosen


def gif(frames: list[QImage]) -> bytes:
    """All frames share one palette, so that the background does not shimmer."""
    images = []
    for frame in frames:
        rgb = frame.convertToFormat(QImage.Format.Format_RGBX8888)
        image = Image.frombytes("RGBX", (rgb.width(), rgb.height()), bytes(rgb.constBits())).convert("RGB")
        images.append(image.resize((frames[0].width(), frames[0].height())))
    samples = np.vstack([np.asarray(images[index]) for index in (0, len(images) // 2, -1)])
    palette = Image.fromarray(samples).quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=1)
    for index, image in enumerate(images):
        checkpoint()
        images[index] = image.quantize(palette=palette, dither=Image.Dither.NONE)
    durations = [min(SLOWEST_MS, 1000 * SECONDS // len(images))] * (len(images) - 1) + [PAUSE_MS]
    file = BytesIO()
    images[0].save(file, "GIF", save_all=True, append_images=images[1:], duration=durations, loop=0)
    return file.getvalue()
