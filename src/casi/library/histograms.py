"""The comparative filter's colour histograms and distance (Comparative Sample Augmentation, Section 3.1)."""

from typing import Literal

import cv2
import numpy as np

from casi.imaging.masks import as_bytes

Kind = Literal["joint", "marginal"]
BINS = {"joint": 8**3, "marginal": 3 * 256}
# Histograms are kept as whole numbers that sum to exactly this.
TOTAL = 2**16 - 1


def histogram(rgb: np.ndarray, kind: Kind, hole: np.ndarray | None = None) -> np.ndarray:
    """Of the known pixels of an 8-bit picture: 8 x 8 x 8 colours, or 256 values of each channel."""
    known = None if hole is None else as_bytes(~hole)
    if kind == "joint":
        counts = cv2.calcHist([rgb], [0, 1, 2], known, [8] * 3, [0, 256] * 3).ravel()
    else:
        counts = np.ravel([cv2.calcHist([rgb], [channel], known, [256], [0, 256]) for channel in range(3)])
    running = np.cumsum(counts, dtype=np.float64)
    return np.diff(np.rint(running * (TOTAL / running[-1])), prepend=0).astype("<u2")


def distances(histograms: np.ndarray, one: np.ndarray) -> np.ndarray:
    """|P - Q| / (2 max(|P|, |Q|)) for each row. With equal sums, that is one minus what they share."""
    return 1 - np.minimum(histograms, one).sum(1, dtype=np.uint32) / TOTAL
