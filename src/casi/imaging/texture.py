"""The texture channel (Newson et al. 2014): the local gradient energy. Without it, smooth patches win."""

import cv2
import numpy as np

from casi.imaging.resampling import reduce
from casi.imaging.smooth import smooth_fill

_NEIGHBOURS = np.ones((3, 3), np.uint8)


def finer_than(picture: np.ndarray, sigma: float) -> np.ndarray:
    """What a Gaussian blur takes from a float picture."""
    return picture - cv2.GaussianBlur(picture, (0, 0), sigma).reshape(picture.shape)


def gradient_energy(rgb: np.ndarray) -> np.ndarray:
    """The sum of the absolute steps in brightness to the right and downwards, in the type of `rgb`."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    padded = cv2.copyMakeBorder(grey, 0, 1, 0, 1, cv2.BORDER_REFLECT_101)
    return cv2.add(cv2.absdiff(padded[:-1, 1:], grey), cv2.absdiff(padded[1:, :-1], grey))


def channel_mean(values: np.ndarray) -> np.ndarray:
    """Several times faster than NumPy's."""
    return cv2.transform(values, np.full((1, values.shape[2]), 1 / values.shape[2]))


def local_mean(values: np.ndarray, sigma: float) -> np.ndarray:
    """At half the size, which is enough for so smooth a result."""
    return cv2.GaussianBlur(reduce(values, 2), (0, 0), sigma / 2)


def structure_tensor(picture: np.ndarray, sigma: float) -> tuple[np.ndarray, np.ndarray]:
    """The sum and the difference of its eigenvalues, at half the size, and averaged over the colours.

    The first is the mean squared slope. To the second, slopes add only as far as they run one way.
    """
    across, down = (cv2.Sobel(picture, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    products = across * across, down * down, across * down
    xx, yy, xy = (local_mean(channel_mean(each), sigma) for each in products)
    return xx + yy, np.hypot(xx - yy, 2 * xy)


def texture(energy: np.ndarray, hole: np.ndarray) -> np.ndarray:
    """Average `energy` locally, counting only gradients that no hole pixel took part in."""
    valid = 1 - cv2.dilate(hole.view(np.uint8), _NEIGHBOURS).astype(np.float32)
    share = cv2.blur(valid, (3, 3))
    average = cv2.blur(energy * valid, (3, 3)) / np.maximum(share, 0.1)
    return smooth_fill(average[..., None], hole | (share < 0.1))[..., 0]


def with_texture(rgb: np.ndarray, energy: np.ndarray, hole: np.ndarray) -> np.ndarray:
    """What the guide network sees: colour and texture (H x W x 4), both smoothly filled across the hole."""
    return np.dstack([smooth_fill(rgb, hole), texture(energy, hole)])
