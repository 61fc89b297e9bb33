"""A picture for applications to work on, and a measure of how far two results differ."""

from typing import Any

import numpy as np
import numpy.typing as npt

EXACT = np.inf


def scene(width: int, height: int) -> npt.NDArray[np.float64]:
    """RGB from 0 to 1, with gradients, edges, a highlight and noise."""
    y, x = np.indices((height, width))
    picture = np.stack([x / width, 0.5 + 0.4 * np.sin(x / 5) * np.cos(y / 7), y / height], axis=-1) * 0.7 + 0.1
    picture[height // 4 : height // 2, width // 4 : width // 2] = 0.8, 0.2, 0.15
    picture += np.random.default_rng(1).normal(0, 0.02, picture.shape)
    picture[np.hypot(x - 0.7 * width, y - 0.6 * height) < height / 8] = 1
    return picture.clip(0, 1)


def psnr(a: npt.NDArray[Any], b: npt.NDArray[Any], peak: float = 255) -> float:
    assert a.shape == b.shape
    error = np.mean((a.astype("f8") - b) ** 2)
    return EXACT if error == 0 else float(10 * np.log10(peak**2 / error))
