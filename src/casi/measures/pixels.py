"""L1, L2 and PSNR, over the hole."""

import numpy as np

# Equal pictures would score infinity, which JSON cannot hold and which would swamp every mean.
_HIGHEST_PSNR = 100


def pixel_errors(truth: np.ndarray, result: np.ndarray, hole: np.ndarray) -> dict[str, float]:
    """`l1` and `l2` in percent, and `psnr` in dB, of pictures in [0, 1]."""
    error = truth[hole].astype(np.float64) - result[hole]
    squared = float(np.square(error).mean())
    psnr = -10 * np.log10(max(squared, 10 ** (-_HIGHEST_PSNR / 10)))
    return {"l1": 100 * float(np.abs(error).mean()), "l2": 100 * squared, "psnr": float(psnr)}
