"""What a caller gives the pipeline, beside the photo and its mask."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from casi.errors import OptionError
from casi.models.inpainter import Inpainter
from casi.models.judge import Judge
from casi.pipeline.params import Params

type Report = Callable[[float], None]  # Hears the share of the work that is done, from 0 to 1.


@dataclass(frozen=True)
class Settings:
    """`casi.fill` explains the options. `avoid` is a boolean mask of the photo's size."""

    network: Inpainter
    judge: Judge | None
    refine: Literal["patch", "neural", "none"] = "patch"
    seed: int = 0
    cmyk: bool = False
    avoid: np.ndarray | None = None
    bundled: bool = True  # A model that the user chose fills thin holes too.
    # Each pixel's error, in the photo's units, if the hole holds an estimate that only lacks fine detail.
    errors: np.ndarray | None = None
    params: Params = field(default_factory=Params)

    @property
    def thin_by_tiles(self) -> bool:
        return self.bundled and self.refine == "patch" and self.errors is None

    def __post_init__(self) -> None:
        if self.refine not in ("patch", "neural", "none"):
            raise OptionError(f"refine must be 'patch', 'neural' or 'none', not {self.refine!r}.")
