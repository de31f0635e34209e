"""Areas that texture may not come from. They count as unknown, so the fill has to be joined to them after."""

import numpy as np

from casi.imaging.masks import grow
from casi.imaging.smooth import smooth_fill
from casi.pipeline.scene import Scene
from casi.pipeline.tones import known_values

# In levels of the look. A greater step is the edge of the avoided thing, which must not bleed into the fill.
_LARGEST_STEP = 24


def meet_avoided(values: np.ndarray, scene: Scene, own: np.ndarray, avoided: np.ndarray) -> None:
    """Hide small steps between the `own` pixels of `values` and the `avoided` ones that they touch.

    All three cover the scene's focus.
    """
    ring, colours = grow(own, 1) & ~own, scene.tones.colours
    touching = ring & avoided
    if touching.any():
        steps = (
            known_values(scene.pixels[scene.focus.slices], ~touching)[..., :colours] - values[..., :colours]
        )
        steps[~touching | (np.abs(steps).max(2) > _LARGEST_STEP * scene.tones.step)] = 0
        values[..., :colours] += smooth_fill(steps, ~ring)
