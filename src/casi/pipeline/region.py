"""Filling one region: its values are prepared, and it goes through guide, synthesis and blend."""

import cv2
import numpy as np

from casi.imaging.masks import as_bytes
from casi.imaging.regions import Region, Regions
from casi.imaging.values import colour_channels
from casi.pipeline.blend import blend
from casi.pipeline.blend.avoided import meet_avoided
from casi.pipeline.context import context_of
from casi.pipeline.ground.drawing import draw
from casi.pipeline.ground.enclosure import enclosed_fill
from casi.pipeline.ground.page import read_page
from casi.pipeline.ground.stars import starry_fill
from casi.pipeline.guide import make_guide
from casi.pipeline.guide.estimate import guide_from_estimate, out_of_range
from casi.pipeline.guide.prediction import Guide
from casi.pipeline.pyramid import Pyramid
from casi.pipeline.rim import without_rim
from casi.pipeline.settings import Report, Settings
from casi.pipeline.snapping import snap_to_palette, snap_to_surfaces
from casi.pipeline.synthesis import synthesise
from casi.pipeline.values import ToneCurve, limits


def fill_region(
    image: np.ndarray, regions: Regions, region: Region, settings: Settings, report: Report
) -> None:
    context, params = context_of(image, regions, region, settings), settings.params
    pixels, hole, colours = context.pixels, context.hole, colour_channels(image.shape[2], settings.cmyk)
    curve = ToneCurve.of(pixels, hole, colours, params.values)
    working = curve.encoded(pixels, context.blank)
    pyramid = Pyramid(working, hole, context.focus, context.depth, settings.cmyk, params.context)
    clipped: np.ndarray | np.bool_ = np.False_
    if settings.errors is None:
        pyramid, values = _fill_context(pyramid, settings, report)
    else:
        errors = settings.errors[context.box.slices] / np.float32(curve.scale)
        guide = guide_from_estimate(pyramid, curve.encoded(pixels, errors == 0), errors)
        values = _follow(pyramid, guide, settings)
        clipped = out_of_range(guide.image[pyramid.focus.slices])

    focus = pyramid.focus.moved(context.box.top, context.box.left)
    own = regions.own(region, focus) & ~clipped
    if settings.avoid is not None:
        avoided = settings.avoid[focus.slices] & ~context.blank[pyramid.focus.slices]
        meet_avoided(values, pyramid, own, avoided, params.blend)
    snap_to_surfaces(values, working, pyramid.hole, pyramid.focus, context.depth, params.values)
    values = curve.decoded(values, image.dtype).clip(*limits(pixels, hole))
    snap_to_palette(values, pixels, hole, pyramid.focus, params.values)
    _paste(values, own, image[focus.slices])


def _fill_context(pyramid: Pyramid, settings: Settings, report: Report) -> tuple[Pyramid, np.ndarray]:
    """The pyramid that was filled, whose focus may have grown by a rim, and the fill."""
    params, guide_alone = settings.params.ground, settings.refine == "none"
    for direct_fill in () if guide_alone else (starry_fill, enclosed_fill):
        if (values := direct_fill(pyramid, params)) is not None:
            return pyramid, values
    pyramid = without_rim(pyramid)
    if guide_alone or (page := read_page(pyramid, params)) is None:
        return pyramid, fill_hole(pyramid, settings, report)
    depth = pyramid.levels[0].depth
    blank = Pyramid(page.pixels, pyramid.hole, pyramid.focus, depth, settings.cmyk, pyramid.params)
    values = fill_hole(blank, settings, report)
    for stroke in page.strokes:
        draw(values, stroke, page.level, pyramid)
    return pyramid, values


def fill_hole(pyramid: Pyramid, settings: Settings, report: Report) -> np.ndarray:
    """The pyramid's focus with its hole filled, in the photo's own channels and range, as float32."""
    return _follow(pyramid, make_guide(pyramid, settings, report), settings)


def _follow(pyramid: Pyramid, guide: Guide, settings: Settings) -> np.ndarray:
    params = settings.params
    synthesis = synthesise(pyramid, guide, settings.seed, params.synthesis, params.following)
    return blend(pyramid, guide, synthesis, params.blend, params.following)


def _paste(values: np.ndarray, where: np.ndarray, target: np.ndarray) -> None:
    if target.dtype.kind == "u":
        np.rint(values, out=values)
    # With a mask for every channel, NumPy copies whole runs at once.
    every_channel = cv2.merge([as_bytes(where)] * target.shape[2]).view(bool).reshape(target.shape)
    np.copyto(target, values, "unsafe", every_channel)
