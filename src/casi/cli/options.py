"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

ModelFile = Annotated[
    Path | None, Option(metavar="FILE", help="A model from casi train, or LaMa's or MI-GAN's ONNX export.")
]
MaxMegapixels = Annotated[
    float | None, Option(min=0, max=1e6, metavar="MP", help="Refuse larger pictures. The default is 300.")
]


def pixel_limit(megapixels: float | None) -> int:
    from casi.files import MAX_PIXELS

    return MAX_PIXELS if megapixels is None else round(megapixels * 1e6)
