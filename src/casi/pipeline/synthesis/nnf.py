"""The nearest-neighbour field: a grid of overlapping patches over the hole, each with its source."""

import cv2
import numpy as np

from casi.imaging.boxes import Box
from casi.imaging.masks import depths, ring_round, touched_squares
from casi.pipeline.params import PATCH, SynthesisParams
from casi.pipeline.pyramid import Level
from casi.pipeline.synthesis.kernels.match import inherit, propagate
from casi.pipeline.synthesis.kernels.vote import hold, patch_means, vote
from casi.runtime.threads import over_rows

_COMPASS = [(-1, 0), (1, 0), (0, -1), (0, 1)]
# Candidates for a cell: its own offset, those of the cells 1, 3 and 7 away, and its own moved by 1 or 2 px.
_MOVES = np.array(
    [(0, 0, 0, 0)]
    + [(away * down, away * across, 0, 0) for away in (1, 3, 7) for down, across in _COMPASS]
    + [(0, 0, step * down, step * across) for step in (1, 2) for down, across in _COMPASS]
)
# While matching, all of a patch votes alike, so that it sways its neighbours.
_EVEN = np.ones(PATCH, np.float32)


def _starts(low: int, high: int, extent: int, stride: int) -> np.ndarray:
    return np.unique(np.arange(low - PATCH + stride, high, stride).clip(0, extent - PATCH))


class NearestNeighbourField:
    """Cell (i, j) is the patch at (`tops[i]`, `lefts[j]`). It is `active` if it weights any of the hole.

    Every entry of `sources` is usable at all times, since the kernels do not check their indices.
    A cell's vote falls by a factor of e with each pixel of depth, so that edges grow inwards (Wexler et al.).
    `image` is what the patches are matched on, with the present estimate in its hole.
    """

    def __init__(self, level: Level, image: np.ndarray, params: SynthesisParams) -> None:
        self.level, self.image, self._params = level, image, params
        self.stride = stride = 2 if level.focus.area < params.dense_area else 4
        self._peaked = cv2.getGaussianKernel(PATCH, params.vote_sigma, cv2.CV_32F).ravel()
        focus, (height, width) = level.focus, level.hole.shape
        self.tops = _starts(focus.top, focus.bottom, height, stride)
        self.lefts = _starts(focus.left, focus.right, width, stride)
        self.box = Box(
            *map(int, (self.tops[0], self.lefts[0], self.tops[-1] + PATCH, self.lefts[-1] + PATCH))
        )
        hole = level.hole[self.box.slices]
        self.active = self.at_cells(touched_squares(hole, PATCH))
        self.unsettled = self.active  # The cells beside which an offset has just changed.
        self.cells = int(np.count_nonzero(self.active))
        depth = depths(self.at_cells(hole[PATCH // 2 :, PATCH // 2 :])) * stride
        self._weights = np.exp(-np.minimum(depth, params.deepest_vote)) * self.active
        self.sources = np.empty((*self.active.shape, 2), np.int32)
        self._anchors: np.ndarray = np.zeros((*self.active.shape, 4), np.float32)
        self._anchor_weights = np.zeros_like(self._anchors)
        self._held: tuple[np.ndarray, np.ndarray, float] | None = None

    def at_cells(self, values: np.ndarray) -> np.ndarray:
        """The entries at the cells' top left corners, of an array that starts at the corner of `box`."""
        return values.take(self.tops - self.box.top, 0).take(self.lefts - self.box.left, 1)

    def start_anywhere(self) -> None:
        self.sources[:] = np.unravel_index(self.level.usable.argmax(), self.level.usable.shape)

    def start_from(self, coarse: NearestNeighbourField) -> None:
        """Double the offsets of the next coarser level."""

        def nearest(starts: np.ndarray, coarse_starts: np.ndarray) -> np.ndarray:
            centres = 2 * coarse_starts + PATCH
            return np.searchsorted((centres[1:] + centres[:-1]) / 2, starts + PATCH // 2)

        rows, columns = nearest(self.tops, coarse.tops), nearest(self.lefts, coarse.lefts)
        parents = (rows, columns, coarse.tops[rows], coarse.lefts[columns])
        inherit(self.level.usable, self.tops, self.lefts, parents, coarse.sources, self.sources)

    def anchor_to(self, target: np.ndarray, factor: int, weight: float) -> None:
        """Move each patch's mean `weight` of the way to its cell's in `target`, `factor` times smaller.

        Otherwise a step between two sources would grow sharper at every level, and end as a visible seam.
        """
        side, box = PATCH // factor, self.box.reduced(factor)
        means = cv2.boxFilter(target[box.slices], cv2.CV_32F, (side, side), anchor=(0, 0))
        places = np.meshgrid(self.lefts / factor - box.left, self.tops / factor - box.top)
        across, down = np.array(places, np.float32)
        self._anchors[:] = cv2.remap(means, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        weights = weight + (1 - weight) * np.exp(-self._anchors[..., 3] / self._params.flat_texture)
        self._anchor_weights = cv2.merge([weights, weights, weights, np.zeros_like(weights)])

    def hold_to(self, target: np.ndarray, shares: np.ndarray, chroma_share: float) -> None:
        """From now on, `target` makes up these shares of the estimate's colours. The arrays cover `box`."""
        self._held = target, np.ascontiguousarray(shares), chroma_share

    def biases(self) -> np.ndarray:
        """What anchoring adds to each cell's patch, in grey levels. The texture channel gets nothing."""
        means = np.zeros_like(self._anchors)
        over_rows(patch_means, len(self.tops), self.cells * 20, self.image, self.sources, self.active, means)
        return (self._anchors - means) * self._anchor_weights

    def propagate(self, factors: np.ndarray | None = None, coherence_weight: float = 0.0) -> None:
        """Let each cell try its neighbours' offsets. `kernels.match.propagate` explains the arguments."""
        improved = self.sources.copy()
        grid = self.tops, self.lefts, self.active, self.unsettled
        weights = self.level.usable.view(np.uint8) if factors is None else factors
        work = 100 * int(np.count_nonzero(self.unsettled))
        over_rows(
            propagate,
            len(self.tops),
            work,
            self.image,
            weights,
            *grid,
            _MOVES,
            coherence_weight,
            self.sources,
            improved,
        )
        if factors is None:  # With changing factors, no cell ever settles.
            moved = improved.view(np.int64)[..., 0] != self.sources.view(np.int64)[..., 0]
            self.unsettled = (moved | ring_round(moved, 1)) & self.active
        self.sources = improved

    def vote(self, last: bool = False) -> None:
        """Replace the hole in `image` by the weighted mean of the patches that cover each pixel."""
        if self.image is self.level.image:  # Copied this late because a large hole's last level never votes.
            self.image = self.image.copy()
        taper = self._peaked if last else _EVEN
        self._vote(self.image, self.biases(), taper, self.level.hole, (0, 0), self.image)
        if self._held and not last:
            place = self.level.hole, self.box[:2], self.image
            over_rows(hold, self.box.shape[0], self.box.area * 5, *self._held, *place)

    def render(self, picture: np.ndarray, wanted: np.ndarray, biases: np.ndarray | None = None) -> np.ndarray:
        """A four-channel `picture` over `box` as float32, with its patches' votes in the `wanted` pixels."""
        out = picture[self.box.slices].astype(np.float32)
        biases = np.zeros_like(self._anchors) if biases is None else biases
        self._vote(picture, biases, self._peaked, wanted, self.box[:2], out)
        return out

    def _vote(self, picture: np.ndarray, *arguments: object) -> None:
        cells = self.tops, self.lefts, self.sources, self._weights
        over_rows(vote, self.box.shape[0], self.cells * 60, picture, *cells, *arguments)
