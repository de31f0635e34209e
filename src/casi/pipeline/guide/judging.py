"""Geometry proposes, and the judge chooses: a finer guide, with straight lines and a known error."""

from dataclasses import replace

import cv2
import numpy as np

from casi.imaging.masks import as_bytes
from casi.imaging.resampling import enlarge
from casi.imaging.smooth import smooth_fill
from casi.imaging.texture import gradient_energy, structure_tensor
from casi.models.judge import CELL, Judge
from casi.pipeline.guide.candidates import Candidates
from casi.pipeline.guide.kernels.cells import add_detail
from casi.pipeline.guide.prediction import Copies, Guide
from casi.pipeline.params import JudgeParams
from casi.pipeline.pyramid import Level, Pyramid
from casi.runtime.threads import over_rows


def judged(pyramid: Pyramid, guide: Guide, judge: Judge, seed: int, params: JudgeParams) -> Guide:
    """The network's `guide`, mixed with the other candidates."""
    index, level = level_to_judge(pyramid, guide, params)
    candidates = Candidates(level, seed, params)
    box, copies = candidates.box, 1 + len(candidates.homographies)
    colours, gains, error = judge.weigh(*candidates.inputs())
    mix = enlarge(colours, CELL, box.shape)
    over_rows(add_detail, len(colours) + 1, box.area * 30, candidates.pictures, candidates.means, gains, mix)

    inside = box.clipped(level.hole.shape)
    part, image = inside.seen_from(box).slices, level.image
    rgb = cv2.convertScaleAbs(np.maximum(mix[part], 0))
    mixed = np.dstack([rgb, _texture(rgb, image[inside.slices][..., 3], pyramid.params.texture_gain, params)])
    cv2.copyTo(mixed, as_bytes(level.hole[inside.slices]), image[inside.slices])
    # The judge has learnt its error only within the hole.
    error = np.exp(smooth_fill(error, candidates.context[..., 0] == 0))
    errors = np.ones(level.hole.shape, np.float32)
    errors[inside.slices] = enlarge(error, CELL, box.shape)[part]
    shares = gains[1:copies] / (gains.sum(0) + np.float32(1e-3))
    used = Copies(candidates.homographies, shares, box)
    return replace(guide, image=image, level=index, error=errors, copies=used, distinct=candidates.distinct)


def _texture(rgb: np.ndarray, predicted: np.ndarray, gain: float, params: JudgeParams) -> np.ndarray:
    """The network's `predicted` texture, but along the mix's lines no more than the mix has.

    The network spreads a hedge's texture over the bench in front of it, and the patches would bring leaves.
    """
    total, straight = structure_tensor(rgb, params.coherence_sigma)
    lines = np.interp(straight / (total + 1), params.coherence, (0, 1)).astype(np.float32)
    own = cv2.blur(cv2.convertScaleAbs(gradient_energy(rgb), alpha=gain), (3, 3))
    return cv2.convertScaleAbs(predicted - cv2.subtract(predicted, own) * enlarge(lines, 2, rgb.shape))


def level_to_judge(pyramid: Pyramid, guide: Guide, params: JudgeParams) -> tuple[int, Level]:
    """Its index, and a copy of it with the network's guess in its hole."""
    index = min(pyramid.level_at_depth(params.depth), guide.level)
    while index < guide.level and pyramid.levels[index].focus.area > params.area:
        index += 1
    level = pyramid.levels[index]
    guess = enlarge(cv2.convertScaleAbs(guide.image), 2 ** (guide.level - index), level.hole.shape)
    return index, replace(level, image=cv2.copyTo(guess, as_bytes(level.hole), level.image.copy()))
