"""An exhaustive search of the sources near each cell, on a short descriptor of every patch."""

import cv2
import numpy as np

from casi.imaging.masks import depths, touched_squares
from casi.models.judge import CELL
from casi.pipeline.guide.prediction import Copies
from casi.pipeline.nearest import LANES, UNUSABLE
from casi.pipeline.params import PATCH, SynthesisParams
from casi.pipeline.synthesis.kernels.match import STRETCH
from casi.pipeline.synthesis.kernels.search import search
from casi.pipeline.synthesis.nnf import NearestNeighbourField
from casi.runtime.threads import over_rows

# A patch is described by the means of squares of these sides, in brightness, two colour axes and texture.
_SIDES = (2, 4, 4, 4)
_AXES = np.array([[1, 1, 1, 0], [1, 0, -1, 0], [1, -2, 1, 0], [0, 0, 0, 1]]) / np.sqrt([[3], [2], [6], [1]])
_TAPS = np.array(
    [
        (plane, y, x)
        for plane, side in enumerate(_SIDES)
        for y in range(0, PATCH, side)
        for x in range(0, PATCH, side)
    ]
)
_WEIGHTS = np.square(np.multiply(_SIDES, STRETCH), dtype=np.float32)[_TAPS[:, 0]]


def start_from_copies(
    nnf: NearestNeighbourField, copies: Copies, factor: float, params: SynthesisParams
) -> np.ndarray:
    """Give each cell the source of its weightiest copy. The copies' pixels are `factor` times finer.

    Returns the cells that need no search, which would find near sources and break the pattern.
    """
    middles = (np.dstack(np.meshgrid(nnf.lefts, nnf.tops)) + PATCH / 2) * factor - 0.5
    box, usable, (_, height, width) = copies.box, nnf.level.usable, copies.shares.shape
    rows = np.clip((middles[:, 0, 1] - box.top) // CELL, 0, height - 1).astype(int)
    columns = np.clip((middles[0, :, 0] - box.left) // CELL, 0, width - 1).astype(int)
    shares, best = copies.shares[:, rows][:, :, columns], np.zeros(nnf.active.shape, np.float32)
    for homography, share in zip(copies.homographies, shares, strict=True):
        if share.max() < params.leading_share * params.settling_share:
            continue
        exact = (cv2.perspectiveTransform(middles, homography)[..., ::-1] + 0.5) / factor - PATCH / 2
        # What leaves the picture lands on its last row or column, where no patch is usable.
        corners = np.rint(exact).clip(-1, np.array(usable.shape) - 1).astype(int)
        better = (share > best) & usable[corners[..., 0], corners[..., 1]]
        nnf.sources[better], best[better] = corners[better], share[better]
    total = shares.sum(0)
    return (total > params.settling_share) & (best > params.leading_share * total)


def search_near(
    nnf: NearestNeighbourField, cells: np.ndarray, seed: int, row_step: int, params: SynthesisParams
) -> None:
    """Search for the chosen `cells`. Any seed but 0 makes random parts of the photo dearer.

    With a `row_step` of 2 it tries every other row, and leaves the rest to propagation.
    """
    level = nnf.level
    reach = int(np.clip(params.reach_in_depths * level.depth, *params.reach))
    nearest = nnf.at_cells(depths(~level.usable)[nnf.box.slices])
    reaches = np.clip(nearest + PATCH, reach, params.longest_reach).astype(np.int64) * cells
    noise = np.random.default_rng(seed).normal(0, params.seed_sigma if seed else 0, (params.seed_grid,) * 2)
    factors = np.exp(cv2.resize(noise.astype(np.float32), level.hole.shape[::-1]))
    _search(nnf, level.usable * factors, reaches, params.distance_penalty / reach**2, row_step)


def search_along_edge(nnf: NearestNeighbourField, params: SynthesisParams) -> None:
    """Only for the cells that hold known pixels, since only they learn anything new at a finer level."""
    on_edge = nnf.at_cells(touched_squares(~nnf.level.hole[nnf.box.slices], PATCH)) & nnf.active
    reach = params.edge_reach
    _search(nnf, nnf.level.usable, on_edge * np.int64(reach), params.distance_penalty / reach**2, row_step=2)


def _search(
    nnf: NearestNeighbourField,
    factors: np.ndarray,
    reaches: np.ndarray,
    distance_penalty: float,
    row_step: int,
) -> None:
    rows, columns = np.nonzero(reaches)
    if not len(rows):
        return
    window = nnf.box.padded(int(reaches.max())).clipped(factors.shape)
    (height, width), reaches = window.shape, reaches[rows, columns]
    # A spare plane takes the lanes that pass the end of the last row.
    planes = np.zeros((len(_SIDES) + 1, height, width), np.float32)
    mixed = cv2.split(cv2.transform(nnf.image[window.slices].astype(np.float32), _AXES))
    for plane, side, out in zip(mixed, _SIDES, planes, strict=False):
        cv2.blur(plane, (side, side), out, anchor=(0, 0))
    taps = np.ravel_multi_index(tuple(_TAPS.T), planes.shape)
    costs = np.full((height + LANES // PATCH, width), UNUSABLE)
    inner = factors[window.slices][:, : 1 - PATCH]
    np.copyto(costs[:height, : 1 - PATCH], inner, where=inner > 0)

    places = (nnf.tops[rows] - window.top) * width + nnf.lefts[columns] - window.left
    found, pictures = np.empty_like(places), (planes.ravel(), taps, _WEIGHTS, costs.ravel(), window.shape)
    work = np.square(reaches).sum()
    over_rows(search, len(places), work, *pictures, places, reaches, distance_penalty, row_step, found)
    kept = found >= 0
    nnf.unsettled = nnf.active
    nnf.sources[rows[kept], columns[kept]] = np.transpose(np.divmod(found[kept], width)) + window[:2]
