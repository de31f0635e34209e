"""The third stage: from the patches, or from the guide alone, to the photo's own channels and range."""

from collections.abc import Callable

import cv2
import numpy as np

from casi.imaging.boxes import Box
from casi.imaging.masks import known_values
from casi.imaging.resampling import enlarge
from casi.imaging.smooth import smooth_fill
from casi.pipeline.blend.grain import match_grain, restore_grain
from casi.pipeline.blend.poisson import tint_change
from casi.pipeline.blend.reduced import add_change, coarser, finer, reduced_fill
from casi.pipeline.blend.seam import Seam
from casi.pipeline.guide.following import final_change
from casi.pipeline.guide.prediction import Guide
from casi.pipeline.params import BlendParams, FollowingParams
from casi.pipeline.pyramid import Pyramid
from casi.pipeline.synthesis import Synthesis


def blend(
    pyramid: Pyramid,
    guide: Guide,
    synthesis: Synthesis | None,
    params: BlendParams,
    following: FollowingParams,
) -> np.ndarray:
    """The filled focus, as float32: vote with the photo's own values, restore grain, and hide the seam.

    Last, the edges of a guide that states its error are put back where the patches have lost them.
    """
    if synthesis is None:
        return _guide_alone(pyramid, guide)
    tone_map, nnf, box = pyramid.tone_map, synthesis.finest, synthesis.finest.box
    seam, inside = Seam(pyramid.hole[box.slices], params.largest_seam), pyramid.focus.seen_from(box).slices
    if pyramid.pixels.dtype == np.uint8 and not tone_map.cmyk:
        picture = pyramid.levels[0].image
    else:
        picture = known_values(pyramid.pixels[..., : tone_map.colours], pyramid.hole, 4)
    votes = nnf.render(picture, seam.hole_and_ring, tone_map.change(nnf.biases()))
    if synthesis.source_texture is not None:
        restore_grain(votes, nnf, synthesis.source_texture, pyramid.params.texture_gain, params)
    seam.hide(votes, picture[box.slices], _towards_guide(pyramid, guide, box, seam, votes, params))

    def alpha() -> np.ndarray:
        picture = known_values(pyramid.pixels[..., -1:], pyramid.hole, 4)
        votes = nnf.render(picture, seam.hole_and_ring)
        seam.hide(votes, picture[box.slices])
        return votes[inside][..., 0]

    # NumPy is several times slower on three channels out of four.
    colours = votes[inside]
    colours = cv2.cvtColor(colours, cv2.COLOR_RGBA2RGB) if tone_map.colours == 3 else colours
    values = _with_alpha(pyramid, colours[..., : tone_map.colours], alpha)
    _correct(values, pyramid, guide, synthesis, params, following)
    if guide.predicted and not synthesis.start:
        match_grain(values, pyramid, params)
    return values


def _correct(
    values: np.ndarray,
    pyramid: Pyramid,
    guide: Guide,
    synthesis: Synthesis,
    params: BlendParams,
    following: FollowingParams,
) -> None:
    """Remove tints, and put the guide's edges back. Both are worked out at reduced size, and added as one."""
    tinted, level = guide.predicted and not guide.confidence, min(guide.level, synthesis.start)
    if not tinted and guide.error is None:
        return
    box, rgb = pyramid.focus.reduced(2**level), reduced_fill(values, pyramid, level)
    change = tint_change(rgb, level, pyramid, synthesis, params) if tinted else np.zeros_like(rgb)
    if guide.error is not None:
        near, factor = pyramid.focus.reduced(2**guide.level), 2 ** (guide.level - level)
        target = cv2.cvtColor(guide.image[near.slices], cv2.COLOR_RGBA2RGB).astype(np.float32)
        hole = pyramid.levels[level].hole[box.slices][..., None]
        fill = coarser((rgb + change * hole).clip(0, 255), box, factor)
        change += finer(final_change(fill, target, guide.error[near.slices], following), near, factor, box)
    add_change(values, pyramid, change, level)


def _guide_alone(pyramid: Pyramid, guide: Guide) -> np.ndarray:
    """A smooth fill of every channel, which keeps a deep photo's precision, moved to the guide's colours."""
    tone_map, factor = pyramid.tone_map, 2**guide.level
    coarse = pyramid.focus.reduced(factor).padded(4).clipped(guide.image.shape)
    if pyramid.hole[coarse.enlarged(factor).slices].all():
        coarse = Box(0, 0, *guide.image.shape[:2])
    box = coarse.enlarged(factor).clipped(pyramid.hole.shape)
    hole = pyramid.hole[box.slices]
    values = smooth_fill(known_values(pyramid.pixels[box.slices], hole), hole)
    target = enlarge(guide.image[coarse.slices][..., :3].astype(np.float32), factor, box.shape)
    gap = target - np.clip(tone_map.to_rgb(values), 0, 255)
    values[..., : tone_map.colours] += tone_map.change(gap)[..., : tone_map.colours]
    inside = values[pyramid.focus.seen_from(box).slices]
    return _with_alpha(pyramid, inside[..., : tone_map.colours], lambda: inside[..., -1])


def _with_alpha(pyramid: Pyramid, colours: np.ndarray, alpha: Callable[[], np.ndarray]) -> np.ndarray:
    if not pyramid.tone_map.has_alpha:
        return colours
    least, most = pyramid.alpha_range
    filled = np.full(colours.shape[:2], least, np.float32) if least == most else np.clip(alpha(), least, most)
    return np.dstack([colours, filled])


def _towards_guide(
    pyramid: Pyramid, guide: Guide, box: Box, seam: Seam, votes: np.ndarray, params: BlendParams
) -> np.ndarray:
    """The change that moves the votes' low frequencies part of the way to the guide's, at the seam's size."""
    small, guide_factor = seam.reduced(votes), 2**guide.level
    scale = seam.factor / guide_factor
    left, top = ((start + seam.factor / 2) / guide_factor - 0.5 for start in (box.left, box.top))
    placing, flags = np.array([[scale, 0, left], [0, scale, top]]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    target = cv2.warpAffine(
        guide.image, placing, small.shape[1::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    gap = target[..., :3] - np.clip(pyramid.tone_map.to_rgb(small), 0, 255)
    gap[~seam.small_hole] = 0
    depth = pyramid.levels[guide.level].depth
    sigma = float(np.clip(params.guide_sigma_in_depths * depth, *params.guide_sigma)) / scale
    return pyramid.tone_map.change(guide.weight(params.guide_weight) * cv2.GaussianBlur(gap, (0, 0), sigma))
