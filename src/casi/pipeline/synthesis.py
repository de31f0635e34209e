"""Filling the hole with the photo's own patches, from the guide's scale down to full resolution."""

from dataclasses import replace

import cv2
import numpy as np

from casi.imaging.masks import as_bytes
from casi.pipeline.blend import blend, guide_alone
from casi.pipeline.calm import even_out
from casi.pipeline.crowding import Crowding
from casi.pipeline.field import Field
from casi.pipeline.grain import grain_gain
from casi.pipeline.guide import Guide
from casi.pipeline.patterns import Pattern
from casi.pipeline.scene import Level, Scene
from casi.pipeline.searching import search_along_edge, search_near
from casi.pipeline.transparency import mark_transparency

_LEAST_SOURCES = 16
# Each round carries the edge further in, so a shallow hole needs fewer.
_FIRST_ROUNDS = (4, 12)
# A level with a larger focus than this has its cells 4 px apart, not 2.
_DENSE_AREA = 80_000
_LOYALTY = 0.22
_HOLD_ON_GUIDE = 0.55
# A blurred guide matches faint patches best, so the search asks for more detail than was predicted.
_DETAIL_BOOST = 1.7
# For this many levels below the start, the hole's edge is searched again, and what it finds grows inwards.
_EDGE_LEVELS, _EDGE_ROUNDS, _EDGE_SEARCHES, _EDGE_HOLD = 3, 6, (0, 2, 4), 0.55


def refine_with_patches(scene: Scene, guide: Guide, seed: int) -> np.ndarray:
    return synthesise(scene, guide, guide.level if guide.sharp else scene.start, seed, patterns=True)


def synthesise(scene: Scene, guide: Guide, start: int, seed: int, patterns: bool = False) -> np.ndarray:
    """Rebuild the guide from patches, from level `start` down. With no whole patch to copy, it stands."""
    while start and np.count_nonzero(scene.levels[start].usable) < _LEAST_SOURCES:
        start -= 1
    level = scene.levels[start]
    if not level.usable.any():
        return guide_alone(scene, guide)

    field = first = _field(level)
    field.start_anywhere()
    target, unsettled = guide.at(start, level.hole.shape), field.active
    if patterns and not guide.sureness:
        pattern = Pattern(target, level, seed)
        target, unsettled = pattern.mixed(), field.active & ~pattern.settle(field)
        guide = replace(guide, look=target, level=start)
    _aim_at(target, field, guide.hold(_HOLD_ON_GUIDE))
    detail_is_pure = not mark_transparency(scene, start)
    _match_guide(field, unsettled, seed, row_step=2 if start else 1)
    for index in reversed(range(start)):
        field.vote_in_place()
        coarse, field = field, _field(scene.levels[index])
        field.start_from(coarse)
        if start - index <= _EDGE_LEVELS:
            field.anchor_to(coarse.level.look, 2, guide.hold(_EDGE_HOLD))
            _grow_from_edge(field)
        else:
            field.anchor_to(coarse.level.look, 2, hold=1.0)
            # At full resolution, far below the start, offsets have settled and matching again gains nothing.
            for _ in range(2 if index else 0):
                field.vote_in_place()
                field.improve()

    # Further below the start, neighbouring cells share their source, and their votes lose no grain.
    values = blend(scene, guide, field, grain_gain(field) if start <= 1 and detail_is_pure else None)
    if guide.learnt and not guide.sureness:
        even_out(values, scene, first, 2**start)
    return values


def _aim_at(target: np.ndarray, field: Field, hold: float) -> None:
    """Put `target` into the level's hole, for the patches to match, and anchor them to it."""
    level, target = field.level, target.copy()
    target[..., 3][level.hole] *= _DETAIL_BOOST
    rounded = cv2.convertScaleAbs(target)
    level.look[..., 3] = rounded[..., 3]
    cv2.copyTo(rounded, as_bytes(level.hole), level.look)
    field.anchor_to(target, 1, hold)


def _match_guide(field: Field, unsettled: np.ndarray, seed: int, row_step: int) -> None:
    search_near(field, unsettled, seed, row_step)
    crowding = Crowding(field)
    for number in range(int(np.clip(field.level.depth, *_FIRST_ROUNDS))):
        if number:
            field.vote_in_place()
        crowding.count()
        field.improve(crowding.prices(), _LOYALTY)


def _grow_from_edge(field: Field) -> None:
    for number in range(_EDGE_ROUNDS):
        field.vote_in_place()
        if number in _EDGE_SEARCHES:
            search_along_edge(field)
        field.improve(loyalty=_LOYALTY)


def _field(level: Level) -> Field:
    return Field(level, 2 if level.focus.area < _DENSE_AREA else 4)
