"""Guesses at the hole, with their evidence: the network's, shifted copies, and rays to vanishing points."""

from functools import partial

import cv2
import numpy as np

from casi.imaging.masks import as_bytes, depths, grow, reduce_mask
from casi.imaging.resampling import padded_crop, reduce
from casi.models.judge import CELL, FEATURES, MULTIPLE
from casi.pipeline.guide.copies import Shift, ShiftSearch
from casi.pipeline.guide.distinct import distinct_things
from casi.pipeline.guide.kernels.cells import EVIDENCE, SUMMARY, describe, summarise, weigh_copy
from casi.pipeline.guide.kernels.rays import cast_rays
from casi.pipeline.guide.lines import vanishing_points
from casi.pipeline.params import JudgeParams
from casi.pipeline.pyramid import Level
from casi.runtime.threads import side_by_side

_RING = 3  # Cells of known pixels on which the judge sees each candidate tested.
_FAR = 1e6  # Parallel lines are taken to meet this many pixels away, so that one formula serves all.


class Candidates:
    """K guesses over `box`, which may pass the picture's edge: the network's, then copies, then rays.

    `level.image` has the network's guess in its hole. Any `seed` but 0 leaves some candidates out.

    Attributes:
        pictures: K x H x W x 4 bytes, of which the first three are RGB.
        means: K x h x w x 3, their means over the judge's cells.
        colours: The same, with the copies brought to the local brightness.
        features: K x h x w x 16 bytes of evidence. `kernels.cells.describe` lists them.
        context: h x w x 4 bytes: a cell's share of hole, whether it is known, its depth and its texture.
        homographies: For each copy, from the hole to its source.
        distinct: A mask over the level of the things that no copy may show, or None.
    """

    def __init__(self, level: Level, seed: int, params: JudgeParams) -> None:
        self._level, self._repeats = level, params.copies.repeats
        hole, side = level.hole, CELL * MULTIPLE
        self.box = box = level.focus.resized(
            *(-(-(extent + 2 * CELL * (_RING - 1)) // side) * side for extent in level.focus.shape)
        )
        self._middle = np.array([box.left + box.right, box.top + box.bottom]) / 2
        self._picture = cv2.insertChannel(as_bytes(~hole) * np.uint8(255), level.image.copy(), 3)
        grey, outside = cv2.cvtColor(level.image, cv2.COLOR_RGBA2GRAY), depths(~hole)

        def start_search() -> None:
            self._search = ShiftSearch(self._picture, grey, outside, level, params.copies)
            # The pixels beside a mask often hold a trace of the object, so rays start one further out.
            self._signed = depths(outside < 1.5) - np.maximum(outside - 1.5, 0)

        (points, supports), _, self.distinct = side_by_side(
            partial(vanishing_points, grey, outside, level, params.lines),
            start_search,
            partial(distinct_things, level, params.distinct),
        )
        self._source = self._picture
        if self.distinct is not None:
            self._source = self._picture.copy()
            self._source[self.distinct, 3] = 0
        shifts, pencils = self._search.best(points), list(zip(points, supports, strict=True))
        if seed:
            rng = np.random.default_rng(seed)
            shifts = [shift for shift in shifts if rng.random() < params.seed_share]
            pencils[1:] = [pencil for pencil in pencils[1:] if rng.random() < params.seed_share]

        count, cells = 1 + len(shifts) + 2 * len(pencils), (box.shape[0] // CELL, box.shape[1] // CELL)
        self.pictures = np.empty((count, *box.shape, 4), np.uint8)
        self._summaries = np.empty((count, *cells, SUMMARY), np.float32)
        self.means, self.colours = self._summaries[..., :3], np.empty((count, *cells, 3), np.float32)
        self.features = np.zeros((count, *cells, FEATURES), np.uint8)
        self._add_guess()
        rays = [partial(self._add_rays, 1 + len(shifts) + 2 * n, *each) for n, each in enumerate(pencils)]
        copies = [partial(self._add_copy, 1 + n, shift) for n, shift in enumerate(shifts)]
        self.homographies: list[np.ndarray] = side_by_side(*rays, *copies)[len(rays) :]

    def inputs(self) -> list[np.ndarray]:
        """As `Judge.weigh` takes them."""
        return [*np.split(self.features, [1 + len(self.homographies)]), self.colours, self.context]

    def _add_guess(self) -> None:
        """Candidate 0, which stands in wherever another has no colour."""
        box, hole = self.box, self._level.hole
        unknown, known = (padded_crop(as_bytes(each), box, cv2.BORDER_CONSTANT) for each in (hole, ~hole))
        self._known = ~reduce_mask(known == 0, CELL)
        self._wanted = grow(reduce_mask(unknown.view(bool), CELL), _RING)
        self._framed = padded_crop(self._picture, box)
        self.pictures[0] = guess = padded_crop(self._level.image, box)
        self.pictures[0, ..., 3] = 255
        self._summarise(0)
        self._describe(0, np.zeros((*self._known.shape, EVIDENCE), np.float32), (255, 0, 0))

        depth = np.maximum(reduce(padded_crop(self._signed, box), CELL), 0)
        sizes = cv2.convertScaleAbs(np.log1p(np.dstack([depth, reduce(guess, CELL)[..., 3]])), alpha=45)
        shares = reduce(unknown * np.uint8(255), CELL), as_bytes(self._known) * np.uint8(255)
        self.context = np.dstack([*shares, sizes])

    def _add_rays(self, first: int, vanishing_point: np.ndarray, support: float) -> None:
        x, y, w = vanishing_point
        point = np.array([x, y]) / np.copysign(max(abs(w), np.hypot(x, y) / _FAR), w)
        pair, evidence = self.pictures[first : first + 2], np.zeros((2, *self._known.shape, EVIDENCE), "f4")
        pair[:] = self._framed
        cast_rays(self._picture, self._signed, self.box.top, self.box.left, point, CELL, pair, evidence)
        across, down = np.abs(point - self._middle)
        distance = np.hypot(across, down) + 1
        nearness = 1 / (1 + distance / max(self.box.shape))
        traits = min(40 * np.log1p(support / 8), 255), 255 * down / distance, 255 * nearness
        for side in range(2):
            self._summarise(first + side)
            self._describe(first + side, evidence[side], traits)

    def _add_copy(self, index: int, shift: Shift) -> np.ndarray:
        homography = self._search.aligned(shift)
        steps = self._copy(homography, self.pictures[index])
        self._summarise(index)
        evidence, ring = np.empty((*self._known.shape, EVIDENCE), np.float32), self._wanted & self._known
        own, guess = self._summaries[index], self._summaries[0]
        weigh_copy(own, guess, ring, self._level.depth / CELL, self.colours[index], evidence)
        source = homography @ [*self._middle, 1]
        across, down = np.abs(source[:2] / source[2] - self._middle)
        distance = np.hypot(across, down)
        evidence[..., 0] = distance * steps
        self._describe(index, evidence, (0, 255 * down / (distance + 1), 255 * np.sqrt(max(shift.fit, 0))))
        return homography

    def _copy(self, homography: np.ndarray, out: np.ndarray) -> np.ndarray:
        """Where the source is unknown too, take the source's source. Returns each cell's number of steps."""
        box, flags = self.box, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        warp = homography @ [[1, 0, box.left], [0, 1, box.top], [0, 0, 1]]
        cv2.warpPerspective(self._source, warp, box.shape[::-1], out, flags)
        steps = np.ones(self._known.shape, np.float32)
        for _ in range(1, self._repeats):
            missing = cv2.extractChannel(out, 3) != 255
            if not missing.any():
                break
            steps += missing[CELL // 2 :: CELL, CELL // 2 :: CELL]
            warp = homography @ warp
            further = cv2.warpPerspective(self._source, warp, box.shape[::-1], None, flags)
            cv2.copyTo(further, as_bytes(missing), out)
        return steps

    def _summarise(self, index: int) -> None:
        summarise(self.pictures[index], self.pictures[0], self._wanted, self._summaries[index])
        self.colours[index] = self.means[index]

    def _describe(self, index: int, evidence: np.ndarray, traits: tuple[float, ...]) -> None:
        colours = self.colours[index], self.colours[0]
        describe(self._summaries[index], *colours, evidence, np.array(traits, float), self.features[index])
