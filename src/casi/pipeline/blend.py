"""From a field of patches, or from the guide alone, to the photo's own values over the scene's focus."""

from collections.abc import Callable

import cv2
import numpy as np

from casi.imaging.boxes import Box
from casi.imaging.resampling import enlarge
from casi.imaging.smooth import smooth_fill
from casi.pipeline.field import Field
from casi.pipeline.grain import restore_grain
from casi.pipeline.guide import Guide
from casi.pipeline.scene import Scene
from casi.pipeline.seam import Seam
from casi.pipeline.tones import known_values
from casi.pipeline.transparency import alpha_range

_PULL = 0.25
# In the guide's pixels. In a shallow hole the guide is right about finer frequencies.
_PULL_SIGMA_IN_DEPTHS, _PULL_SIGMA = 0.12, (0.6, 2.0)


def guide_alone(scene: Scene, guide: Guide) -> np.ndarray:
    """A smooth fill of every channel, changed to look like the guide."""
    tones, factor = scene.tones, 2**guide.level
    coarse = scene.focus.reduced(factor).padded(4).clipped(guide.look.shape)
    if scene.hole[coarse.enlarged(factor).slices].all():
        coarse = Box(0, 0, *guide.look.shape[:2])
    box = coarse.enlarged(factor).clipped(scene.hole.shape)
    hole = scene.hole[box.slices]
    values = smooth_fill(known_values(scene.pixels[box.slices], hole), hole)
    gap = enlarge(guide.look[coarse.slices][..., :3], factor, box.shape) - np.clip(
        tones.shades(values), 0, 255
    )
    values[..., : tones.colours] += tones.change(gap)[..., : tones.colours]
    inside = values[scene.focus.seen_from(box).slices]
    return _with_alpha(scene, inside[..., : tones.colours], lambda: inside[..., -1])


def blend(scene: Scene, guide: Guide, field: Field, grain: np.ndarray | None) -> np.ndarray:
    """Vote with the photo's own values, restore their grain, lean towards the guide, and hide the seam."""
    tones, box = scene.tones, field.box
    seam, inside = Seam(scene.hole[box.slices]), scene.focus.seen_from(box).slices
    if scene.pixels.dtype == np.uint8 and not tones.inks:
        picture = field.level.look
    else:
        picture = known_values(scene.pixels[..., : tones.colours], scene.hole, 4)
    votes = field.render(picture, tones.change(field.tints()), seam.hole_and_ring)
    if grain is not None:
        restore_grain(votes, grain)
    seam.hide(votes, picture[box.slices], _pull(scene, guide, box, seam, votes))

    def alpha() -> np.ndarray:
        picture = known_values(scene.pixels[..., -1:], scene.hole, 4)
        votes = field.render(picture, np.zeros((*field.active.shape, 4), np.float32), seam.hole_and_ring)
        seam.hide(votes, picture[box.slices])
        return votes[inside][..., 0]

    return _with_alpha(scene, votes[inside][..., : tones.colours], alpha)


def _with_alpha(scene: Scene, colours: np.ndarray, alpha: Callable[[], np.ndarray]) -> np.ndarray:
    if not scene.tones.has_alpha:
        return colours
    least, most = alpha_range(scene)
    filled = np.full(colours.shape[:2], least, np.float32) if least == most else np.clip(alpha(), least, most)
    return np.dstack([colours, filled])


def _pull(scene: Scene, guide: Guide, box: Box, seam: Seam, votes: np.ndarray) -> np.ndarray:
    """Part of the way from the votes' low frequencies to the guide's, at the seam's resolution."""
    small, guide_factor = seam.reduced(votes), 2**guide.level
    scale = seam.factor / guide_factor
    left, top = ((start + seam.factor / 2) / guide_factor - 0.5 for start in (box.left, box.top))
    placing, flags = np.array([[scale, 0, left], [0, scale, top]]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    target = cv2.warpAffine(
        guide.look, placing, small.shape[1::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    gap = target[..., :3] - np.clip(scene.tones.shades(small), 0, 255)
    gap[~seam.small_hole] = 0
    sigma = float(np.clip(_PULL_SIGMA_IN_DEPTHS * scene.levels[guide.level].depth, *_PULL_SIGMA)) / scale
    return scene.tones.change(guide.hold(_PULL) * cv2.GaussianBlur(gap, (0, 0), sigma))
