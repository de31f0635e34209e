"""The second stage: rebuilding the guide from the photo's own patches, from coarse to fine.

Each level alternates between matching patches and letting them vote, as in Wexler et al. 2007.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from casi.imaging.masks import as_bytes
from casi.imaging.resampling import reduce, resize
from casi.pipeline.guide.following import edges_to_match
from casi.pipeline.guide.prediction import Guide
from casi.pipeline.params import FollowingParams, SynthesisParams
from casi.pipeline.pyramid import Level, Pyramid
from casi.pipeline.synthesis.nnf import NearestNeighbourField
from casi.pipeline.synthesis.search import search_along_edge, search_near, start_from_copies
from casi.pipeline.synthesis.transparency import transparency_of, with_transparency
from casi.pipeline.synthesis.usage import UsagePenalty


@dataclass(frozen=True)
class Synthesis:
    """What the second stage hands to the blend."""

    start: int
    coarsest: NearestNeighbourField  # At level `start`.
    finest: NearestNeighbourField  # At full resolution.
    source_texture: np.ndarray | None  # The sources' texture over `finest.box`, if voting has lost grain.


def synthesise(
    pyramid: Pyramid, guide: Guide, seed: int, params: SynthesisParams, following: FollowingParams
) -> Synthesis | None:
    """Find a source for every patch of the hole. None if the guide is to be the fill."""
    if (start := guide.start) is None:
        return None
    transparency = transparency_of(pyramid)
    level = _without(pyramid.levels[start], guide.distinct, pyramid.params.least_sources)
    nnf = coarsest = _match_guide(level, start, guide, transparency, seed, params, following)
    for index in reversed(range(start)):
        nnf.vote()
        level, coarse = pyramid.levels[index], nnf
        nnf = NearestNeighbourField(level, with_transparency(level.image, transparency, index), params)
        nnf.start_from(coarse)
        if start - index <= params.edge_levels:
            nnf.anchor_to(coarse.image, 2, guide.weight(params.coarse_weight))
            _hold_to_guide(nnf, guide, index, following)
            _grow_from_edge(nnf, params)
        else:
            nnf.anchor_to(coarse.image, 2, weight=1.0)
            for _ in range(params.fine_iterations if index else 0):
                nnf.vote()
                nnf.propagate()

    # With transparency in it, the texture channel no longer measures grain.
    if start > params.grain_levels or transparency is not None:
        return Synthesis(start, coarsest, nnf, None)
    nnf.vote(last=True)
    return Synthesis(start, coarsest, nnf, nnf.image[nnf.box.slices][..., 3])


def _without(level: Level, things: np.ndarray | None, least_sources: int) -> Level:
    """The level with `things`, a mask at any scale, barred. Finer levels stay near the sources found here."""
    if things is None:
        return level
    barred = replace(level, barred=resize(as_bytes(things) * np.uint8(255), level.hole.shape) > 0)
    return barred if np.count_nonzero(barred.usable) >= least_sources else level


def _match_guide(
    level: Level,
    index: int,
    guide: Guide,
    transparency: np.ndarray | None,
    seed: int,
    params: SynthesisParams,
    following: FollowingParams,
) -> NearestNeighbourField:
    """The first level: put the guide into the hole, search for patches like it, and iterate."""
    target = guide.at(index, level.hole.shape)
    target[..., 3][level.hole] *= params.texture_boost
    rounded = cv2.convertScaleAbs(target)
    image = cv2.copyTo(rounded, as_bytes(level.hole), level.image.copy())
    image[..., 3] = rounded[..., 3]  # Known pixels too, so that the texture is measured alike on both sides.
    nnf = NearestNeighbourField(level, with_transparency(image, transparency, index), params)
    nnf.anchor_to(target, 1, guide.weight(params.guide_weight))
    nnf.start_anywhere()
    _hold_to_guide(nnf, guide, index, following)

    unsettled = nnf.active
    if guide.copies:
        unsettled = unsettled & ~start_from_copies(nnf, guide.copies, 2.0 ** (index - guide.level), params)
    search_near(nnf, unsettled, seed, 2 if index else 1, params)
    usage = UsagePenalty(nnf, params)
    for number in range(int(np.clip(level.depth, *params.iterations))):
        if number:
            nnf.vote()
        nnf.propagate(usage.updated_factors(), params.coherence_weight)
    return nnf


def _grow_from_edge(nnf: NearestNeighbourField, params: SynthesisParams) -> None:
    for number in range(params.edge_iterations):
        nnf.vote()
        if not number:
            search_along_edge(nnf, params)
        nnf.propagate(coherence_weight=params.coherence_weight)


def _hold_to_guide(nnf: NearestNeighbourField, guide: Guide, index: int, params: FollowingParams) -> None:
    """Make the patches match the guide's edges and chroma, and not their own last vote, which can drift."""
    if guide.error is None or index < guide.level:
        return
    factor = 2 ** (index - guide.level)
    target, error = (
        reduce(each[nnf.box.enlarged(factor).slices], factor) for each in (guide.image, guide.error)
    )
    error = error / np.float32(factor**0.5)  # Reducing averages errors.
    nnf.hold_to(*edges_to_match(target, error, params), params.held_chroma)
