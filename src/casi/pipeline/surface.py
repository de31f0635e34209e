"""Skies and walls: where a quadratic surface explains the hole's surroundings, it is the best guess."""

import numpy as np

from casi.imaging.masks import grow
from casi.pipeline.scene import Level

# In levels of the look. At twice this, the surface is not trusted at all.
_SURE_MISFIT = 0.6
_BLOCKS = 12
_FEWEST_BLOCKS = 12
# Holds back the curved terms, which a ring on one side of the hole cannot pin down.
_RIDGE = np.diag([0, 1e-4, 1e-4, 1e-2, 1e-2, 1e-2])


def fit_surface(level: Level) -> tuple[np.ndarray, float]:
    """The surface's colours over the level's focus, and how sure they are, from 0 to 1.

    The misfit is taken over blocks of the ring, so that grain does not count against the surface.
    """
    band = max(4, round(level.depth / 2))
    box = level.focus.padded(band).clipped(level.hole.shape)
    hole = level.hole[box.slices]
    rows, columns = np.nonzero(grow(hole, band) & ~hole)
    side = max(2, max(box.shape) // _BLOCKS)
    _, blocks, counts = np.unique(
        rows // side * box.shape[1] + columns // side, return_inverse=True, return_counts=True
    )
    if len(counts) < _FEWEST_BLOCKS:
        return np.zeros((*level.focus.shape, 3)), 0.0

    def terms(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        y, x = (
            (places - extent / 2) / max(box.shape) * 2
            for places, extent in zip((rows, columns), box.shape, strict=True)
        )
        return np.stack([np.ones_like(y), y, x, y * y, y * x, x * x], -1)

    ring, colours = terms(rows, columns), level.look[box.slices][rows, columns, :3]
    factors = np.linalg.solve(ring.T @ ring + _RIDGE, ring.T @ colours)
    sums = [np.bincount(blocks, channel) for channel in (colours - ring @ factors).T]
    misfit = np.sqrt((np.square(sums) / counts).sum() / (3 * counts.sum()))
    sureness = float(np.clip(2 - misfit / _SURE_MISFIT, 0, 1))
    return terms(*np.mgrid[level.focus.seen_from(box).slices]) @ factors, sureness
