"""Every measure of one fill."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from casi.errors import ImageError, MaskError, OptionError
from casi.measures.device import as_batch
from casi.measures.dists import dists
from casi.measures.entropy import entropy_errors
from casi.measures.fsim import fsim
from casi.measures.lpips import lpips
from casi.measures.pixels import pixel_errors
from casi.measures.semantic import classifier_named
from casi.measures.ssim import ssim
from casi.measures.views import views

MEASURES = ("l1", "l2", "psnr", "ssim", "fsim", "fsimc", "lemse", "lemae", "sme", "lpips", "dists")
HIGHER_IS_BETTER = {"psnr", "ssim", "fsim", "fsimc"}
CLASSIFIER = "resnet50.a1_in1k"


def check_measures(measures: Sequence[str]) -> None:
    if not measures or set(measures) - set(MEASURES):
        raise OptionError(f"The measures are {', '.join(MEASURES)}, not {', '.join(measures) or 'none'}.")


def _in_unit_range(picture: np.ndarray) -> np.ndarray:
    if picture.dtype.kind != "f":
        return np.divide(picture, np.iinfo(picture.dtype).max, dtype=np.float32)
    if np.isnan(picture).any():
        raise ImageError("A picture with NaN in it cannot be scored.")
    return np.clip(picture, 0, 1).astype(np.float32, copy=False)


@torch.no_grad()
def measure(
    truth: np.ndarray,
    result: np.ndarray,
    hole: np.ndarray,
    measures: Sequence[str] = MEASURES,
    classifier: str = CLASSIFIER,
    label: str | None = None,
) -> dict[str, float]:
    """Score RGB pictures (H x W x 3; integers, or floats in [0, 1]). Each network loads once, if needed."""
    check_measures(measures)
    if truth.shape != result.shape:
        sizes = [f"{picture.shape[1]}x{picture.shape[0]}" for picture in (truth, result)]
        raise ImageError(f"The truth is {sizes[0]} and the result is {sizes[1]}: they must be the same size.")
    if not hole.any():
        raise MaskError("The mask marks no hole, so there is nothing to score.")
    fill = _in_unit_range(truth), _in_unit_range(result), hole
    groups: dict[tuple[str, ...], Callable[[], dict[str, float]]] = {
        ("l1", "l2", "psnr"): partial(pixel_errors, *fill),
        ("ssim",): lambda: {"ssim": ssim(*fill)},
        ("fsim",): lambda: {"fsim": fsim(*fill, colour=False)},
        ("fsimc",): lambda: {"fsimc": fsim(*fill, colour=True)},
        ("lemse", "lemae"): partial(entropy_errors, *fill),
        ("sme",): lambda: {"sme": classifier_named(classifier).semantic_error(*fill[:2], label)},
        ("lpips",): lambda: {"lpips": _mean_over_views(lpips, *fill)},
        ("dists",): lambda: {"dists": _mean_over_views(dists, *fill)},
    }
    scores: dict[str, float] = {}
    for names, compute in groups.items():
        if set(names) & set(measures):
            scores |= compute()
    return {name: scores[name] for name in measures}


def _mean_over_views(
    distance: Callable[[Tensor, Tensor], Tensor], truth: np.ndarray, result: np.ndarray, hole: np.ndarray
) -> float:
    pairs = zip(views(truth, hole), views(result, hole), strict=True)
    return float(np.mean([float(distance(as_batch(one), as_batch(other))) for one, other in pairs]))
