"""Continuing lines and patterns, by copying along the shifts that explain the hole's surroundings."""

import cv2
import numpy as np

from casi.imaging.boxes import Box
from casi.imaging.masks import grow
from casi.pipeline.scene import Level

_SHIFTS = 8
_RING_IN_DEPTHS, _ROUGHNESS_IN_DEPTHS = 0.35, 0.25
# A copy weighs as much as the guide where its error is this share of the ring's roughness.
_BREAK_EVEN = 0.35
# A shift whose mean error is this many times past breaking even is not worth trying.
_HOPELESS = 10
# A shift must bring known pixels onto this share of the ring, and of the hole.
_LEAST_COVER = 0.3
# Where a copy has no known pixel for the ring, its error counts as this share of the roughness.
_UNSEEN = 0.45
_LEAST_ERROR = 4
_CHANNEL_WEIGHTS = np.array([[1, 1, 1, 0.3]])
_SPREAD_GRID, _SPREAD_SIGMA, _SPREAD_EVERYWHERE = (12, 12), 1.6, 0.05


def with_shifted_copies(guide: np.ndarray, level: Level) -> np.ndarray:
    """Mix shifted copies of the picture into the guide's hole, each as far as it explains the ring nearby.

    A copy's error on the ring is set against the ring's own roughness, which is what the guide would miss.
    """
    band = max(3, round(_RING_IN_DEPTHS * level.depth))
    box = level.focus.padded(band).clipped(level.hole.shape)
    hole, own, known = level.hole[box.slices], guide[box.slices], (~level.hole).astype(np.float32)
    ring = (grow(hole, band) & ~hole).astype(np.float32)
    if not ring.any():
        return guide
    roughness = (
        _power(own - cv2.GaussianBlur(own, (0, 0), max(1.5, level.depth * _ROUGHNESS_IN_DEPTHS))) * ring
    )
    even = _BREAK_EVEN * _spread(roughness)
    worst = _HOPELESS * _BREAK_EVEN * roughness.sum() / ring.sum() / 3

    sums, weights = own.copy(), np.ones(box.shape, np.float32)
    for top, left in _best_corners(cv2.cvtColor(guide, cv2.COLOR_RGBA2GRAY), known, box, ring, worst):
        placing = np.array([[1, 0, -left], [0, 1, -top]], float)
        copy, valid = (
            cv2.warpAffine(each, placing, box.shape[::-1], flags=cv2.INTER_NEAREST) for each in (guide, known)
        )
        error = (_power(copy - own) + _LEAST_ERROR) * ring * valid + _UNSEEN * roughness * (1 - valid)
        merit = np.minimum(even / (_spread(error) + 1e-6), 1000) ** 2
        weight = cv2.resize(merit, box.shape[::-1]) * valid
        sums += cv2.merge([weight] * 4) * copy
        weights += weight
    result = guide.copy()
    np.copyto(result[box.slices], sums / weights[..., None], where=hole[..., None])
    return result


def _power(values: np.ndarray) -> np.ndarray:
    return cv2.transform(values * values, _CHANNEL_WEIGHTS)


def _spread(values: np.ndarray) -> np.ndarray:
    """Values on the ring, carried over the hole on a coarse grid."""
    small = cv2.resize(values, _SPREAD_GRID, interpolation=cv2.INTER_AREA)
    near = cv2.GaussianBlur(small, (0, 0), _SPREAD_SIGMA, borderType=cv2.BORDER_CONSTANT)
    return near + _SPREAD_EVERYWHERE * small.mean()


def _best_corners(
    grey: np.ndarray, known: np.ndarray, box: Box, ring: np.ndarray, worst: float
) -> np.ndarray:
    """Where to put `box` so that its ring best matches known pixels. All places are tried at once, by FFT."""
    sides = zip(known.shape, box.shape, strict=True)
    shape = tuple(cv2.getOptimalDFTSize(whole + part * 3 // 4) for whole, part in sides)

    def spectrum(plane: np.ndarray) -> np.ndarray:
        padded = np.zeros(shape, np.float32)
        padded[: plane.shape[0], : plane.shape[1]] = plane
        return cv2.dft(padded, nonzeroRows=len(plane))

    def correlation(*pairs: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        total = np.sum([cv2.mulSpectrums(whole, part, 0, conjB=True) for whole, part in pairs], 0)
        return cv2.idft(total, flags=cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT)

    centred, hole = grey - grey[box.slices].mean(), 1 - known[box.slices]
    own, of_known, of_ring = centred[box.slices], spectrum(known), spectrum(ring)
    overlap, covered = correlation((of_known, of_ring)), correlation((of_known, spectrum(hole)))
    squared_differences = correlation(
        (of_known, spectrum(ring * own**2)),
        (spectrum(known * centred**2), of_ring),
        (spectrum(known * centred), spectrum(-2 * ring * own)),
    )
    useful = (overlap > _LEAST_COVER * ring.sum()) & (covered > _LEAST_COVER * hole.sum())
    errors = np.where(useful, squared_differences / np.maximum(overlap, 1), np.float32(np.inf))
    dips = np.flatnonzero((errors < worst) & (errors == cv2.erode(errors, np.ones((5, 5), np.uint8))))
    best = dips[np.argsort(errors.flat[dips], kind="stable")[:_SHIFTS]]
    corners = np.transpose(np.unravel_index(best, shape))
    return np.where(corners < known.shape, corners, corners - shape)
