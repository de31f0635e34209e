"""The eight EXIF orientations, as views that copy nothing."""

import numpy as np

_FLIPS = {1: (), 2: (1,), 3: (0, 1), 4: (0,), 5: (), 6: (0,), 7: (0, 1), 8: (1,)}


def upright(stored: np.ndarray, orientation: int) -> np.ndarray:
    """The picture as a viewer shows it."""
    flipped = np.flip(stored, _FLIPS[orientation])
    return flipped.swapaxes(0, 1) if orientation > 4 else flipped


def as_stored(shown: np.ndarray, orientation: int) -> np.ndarray:
    """The inverse of `upright`."""
    return np.flip(shown.swapaxes(0, 1) if orientation > 4 else shown, _FLIPS[orientation])
