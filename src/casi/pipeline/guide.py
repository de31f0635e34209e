"""The network's guess at the hole, at the scale at which it was trained."""

from dataclasses import dataclass

import numpy as np

from casi.imaging.detail import with_detail
from casi.imaging.resampling import enlarge, reduce
from casi.models.running import Model
from casi.pipeline.scene import DETAIL_GAIN, Scene
from casi.pipeline.surface import fit_surface

# In pixels: about the deepest holes of the training mixture.
GUIDE_DEPTH = 40
# LaMa and MI-GAN see 512 px, and their structure is good enough to keep closer to.
_FOREIGN_DEPTH, _FOREIGN_SURENESS = 112, 0.5
_MARGIN_IN_DEPTHS, _LEAST_MARGIN = 1.1, 24
_LARGEST_SPECK = 128
# Only a mask with almost nothing known leaves a level this large, and the network's cost has no bound.
_LARGEST_AREA = 1024**2


@dataclass(frozen=True)
class Guide:
    """`look` is the whole look at `level`, hole included, as float32 from 0 to 255.

    The greater its `sureness`, from 0 to 1, the closer the fill keeps to its colours. A `sharp` guide has
    structure at its own level, which a coarser start would lose. One that is not `learnt` is a smooth fill.
    """

    look: np.ndarray
    level: int
    sureness: float = 0.0
    sharp: bool = False
    learnt: bool = True

    def hold(self, share: float) -> float:
        return share + (1 - share) * self.sureness

    def at(self, level: int, shape: tuple[int, ...]) -> np.ndarray:
        if level >= self.level:
            return reduce(self.look, 2 ** (level - self.level))
        return enlarge(self.look, 2 ** (self.level - level), shape)


def predict_guide(scene: Scene, model: Model) -> Guide:
    """A speck of dust needs no network, and nor does a hole in a plain sky."""
    index = scene.level_at_depth(_FOREIGN_DEPTH if model.foreign else GUIDE_DEPTH)
    index = min(index, scene.start + 1)
    level = scene.levels[index]
    scale = np.array([255, 255, 255, 255 * DETAIL_GAIN], np.float32)
    values = level.look / scale
    seen = with_detail(values[..., :3], np.ascontiguousarray(values[..., 3]), level.hole)
    hole = level.hole[level.focus.slices]
    if np.count_nonzero(hole) <= _LARGEST_SPECK or hole.size > _LARGEST_AREA:
        return Guide(seen * scale, index, learnt=False)

    surface, sureness = fit_surface(level)
    if sureness < 1:
        margin = max(_LEAST_MARGIN, round(_MARGIN_IN_DEPTHS * level.depth))
        seen = model.predict(seen, level.hole, level.focus, margin)
    look = seen * scale
    colours = look[level.focus.slices][..., :3]
    colours += (surface - colours) * (sureness * hole[..., None])
    if model.foreign and sureness < _FOREIGN_SURENESS:
        return Guide(np.clip(look, 0, 255), index, _FOREIGN_SURENESS, sharp=True)
    return Guide(np.clip(look, 0, 255), index, sureness)
