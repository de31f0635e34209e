"""A second shot that is smaller, more blurred or less grainy than the photo.

Pictures are H x W x C float32, and aligned. `ring` marks the pixels on which the two are compared.
"""

import cv2
import numpy as np

from casi.imaging.texture import finer_than

REACH = 2  # px. Nearer than this to an unknown pixel, its edge would count as detail.
_DETAIL_SIGMA, _POOLING_SIGMA = 1.0, 2.0  # px
_BAND_SIGMAS = (1.0, 2.5)  # px
_FEWEST_SAMPLES = 64
_RIDGE = 2  # Chance can then add no more than a quarter of the noise.
# A shot with this share of the photo's detail is left as it is. Resampling alone takes about a sixth.
_SHARP_ENOUGH = 0.72
# Of the difference at edges, and of that everywhere. Patches can give back grain, but only part of an edge.
_EDGE_SHARE, _GRAIN_SHARE = 0.4, 0.9


def is_softer(shot: np.ndarray, photo: np.ndarray, ring: np.ndarray) -> bool:
    if np.count_nonzero(ring) < _FEWEST_SAMPLES:
        return False
    return bool(_detail(shot)[ring].mean() < _SHARP_ENOUGH * _detail(photo)[ring].mean())


def sharpened(shot: np.ndarray, photo: np.ndarray, ring: np.ndarray) -> np.ndarray:
    """Unsharp masking, with the amounts that bring the shot nearest to the photo."""
    bands = [finer_than(shot, sigma) for sigma in _BAND_SIGMAS]
    fine, coarse = _fitted(bands, photo[ring] - shot[ring], ring)
    return shot + fine * bands[0] + coarse * bands[1]


def missing_detail(shot: np.ndarray, photo: np.ndarray, ring: np.ndarray) -> np.ndarray:
    """Its size at each pixel, which is above 0."""
    # Blur takes most where the shot still has edges, and grain is missing everywhere alike.
    edges = cv2.GaussianBlur(_detail(shot), (0, 0), _POOLING_SIGMA)
    differences = np.abs(photo[ring] - shot[ring]).mean(1)
    blur, grain = _fitted([edges, np.ones_like(edges)], differences, ring)
    return _EDGE_SHARE * max(blur, 0) * edges + _GRAIN_SHARE * max(grain, 0.01 * float(differences.mean()))


def _fitted(terms: list[np.ndarray], wanted: np.ndarray, ring: np.ndarray) -> list[float]:
    """Ridge regression on the ring. A term that is faint there, but strong elsewhere, gets little weight."""
    penalties = np.diag([_RIDGE * cv2.norm(term) / np.sqrt(term.size) for term in terms])
    rows = np.vstack([np.column_stack([term[ring].ravel() for term in terms]), penalties])
    return np.linalg.lstsq(rows, np.pad(wanted.ravel(), (0, len(terms))))[0].tolist()


def _detail(picture: np.ndarray) -> np.ndarray:
    grey = cv2.transform(picture, np.full((1, picture.shape[2]), 1 / picture.shape[2]))
    return np.abs(finer_than(grey, _DETAIL_SIGMA))
