"""One photo's way from its mask and options to the pipeline, for Python, the command and the server.

The pipeline and the models are imported late, so that a photo can be decoded while they load.
"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from casi.api.canvas import margins_for, on_canvas
from casi.api.checks import refuse_no_data
from casi.api.options import FillOptions
from casi.errors import ImageError, MaskError
from casi.imaging.joins import Axes, grow_wrapped, joins_mask
from casi.imaging.margins import Margins
from casi.masks.picture import Picture
from casi.masks.reading import read_mask
from casi.masks.shapes import box_mask, polygon_mask
from casi.masks.transparent import opaque_value, transparent_mask
from casi.models.files import BUNDLED
from casi.runtime.storage import AnyPath
from casi.runtime.threads import thread_count

if TYPE_CHECKING:
    from casi.files import Photo
    from casi.models.running import Model
    from casi.pipeline.settings import Report, Settings

_AXES: dict[str, Axes] = {"none": (), "x": (1,), "y": (0,), "xy": (0, 1)}


class Filled[T: (Photo, Picture)](NamedTuple):
    photo: T  # the one that was given, or a copy on a larger canvas
    hole: np.ndarray  # all that was filled, margins included
    sources: tuple[Path, ...]  # the other shots that were used


def find_hole(photo: Photo | Picture, mask: Any, options: FillOptions) -> np.ndarray:
    """The hole within the photo: what is marked and what is transparent, grown as the options say."""
    hole = _marked(photo, mask, options)
    if options.transparent:
        hole = hole | transparent_mask(Picture(photo.pixels, photo.cmyk))
    hole = grow_wrapped(hole, options.grow, _wrapping(photo, options)) if options.grow else hole
    if hole.all():
        cause = (
            "All of the picture is marked or transparent"
            if options.transparent
            else "The mask covers the whole picture"
        )
        raise MaskError(f"{cause}, so there is nothing to fill from.")
    return hole


def _marked(photo: Photo | Picture, mask: Any, options: FillOptions) -> np.ndarray:
    """The one place where a mask, or the options that stand for one, become booleans."""
    shape = photo.pixels.shape
    if options.marks_a_hole:
        hole = box_mask(options.boxes, shape, options.anchor)
        if options.polygons:
            hole |= polygon_mask(options.polygons, shape)
        return ~hole if options.invert else hole
    if mask is not None:
        return read_mask(
            mask, photo, invert=options.invert, labels=options.labels, max_pixels=options.max_pixels
        )
    # Where nothing else is asked for, `wrap` asks to make the picture wrap.
    return joins_mask(shape, () if options.transparent or options.extends else _wrapping(photo, options))


def fill_and_extend[T: (Photo, Picture)](
    photo: T, hole: np.ndarray, options: FillOptions, on_progress: Report | None = None
) -> Filled[T]:
    """All that the options ask for: the hole is filled in place, and then any margins on a copy."""
    margins, report = margins_for(hole.shape, options), on_progress or _ignore
    if not any(margins):
        return Filled(photo, hole, fill_in_place(photo, hole, options, report))
    area = np.count_nonzero(hole)
    share = area / (area + np.prod(margins.around(hole.shape)) - hole.size)
    used = fill_in_place(photo, hole, options, lambda done: report(share * done))
    canvas = on_canvas(photo, margins)
    added = extend_in_place(canvas, margins, options, lambda done: report(1 - (1 - share) * (1 - done)))
    return Filled(canvas, added | margins.pad(hole), used)


def fill_in_place(
    photo: Photo | Picture, hole: np.ndarray, options: FillOptions, on_progress: Report | None = None
) -> tuple[Path, ...]:
    """Fill the hole from other shots where they show it, then by the pipeline. Returns the shots used."""
    from casi.pipeline.extending import for_extrapolating
    from casi.pipeline.fill import fill_photo
    from casi.pipeline.wrapping import fill_wrapped

    settings, picture = _settings(photo, hole, options), Picture(photo.pixels, photo.cmyk)
    alpha = picture.alpha if options.transparent else None
    pixels = picture.pixels if alpha is None else picture.pixels[..., :-1]
    if alpha is not None:
        settings = for_extrapolating(settings, down=True, across=True)
    used: list[Path] = []
    errors = None
    if (options.library is not None or options.sources) and hole.any():
        if photo.cmyk:
            raise ImageError("Other shots can fill a grey or RGB photo, but not a CMYK one.")
        from casi.api.sources import fill_from_shots  # It loads libvips, which a plain fill can spare.

        hole, used, errors = fill_from_shots(pixels, hole, options)
    fill_wrapped(pixels, hole, _wrapping(photo, options), settings, on_progress or _ignore)
    if errors is not None and options.refine != "none":
        fill_photo(pixels, errors > 0, replace(settings, errors=errors), _ignore)
    if alpha is not None:
        alpha[:] = opaque_value(picture)
    return tuple(used)


def extend_in_place(
    canvas: Photo | Picture, margins: Margins, options: FillOptions, on_progress: Report | None = None
) -> np.ndarray:
    """Fill the blank margins of a canvas. Returns the hole, which `grow` widens into the photo."""
    from casi.pipeline.extending import fill_margins

    reach = Margins(*(margin and margin + options.grow for margin in margins))
    if min(reach.inside(canvas.pixels.shape).shape) < 1:
        raise MaskError(f"Grown by {options.grow} px, the margins cover the whole photo.")
    hole, inside = reach.mask(canvas.pixels.shape), margins.inside(canvas.pixels.shape).slices
    photo = Picture(canvas.pixels[inside], canvas.cmyk, path=canvas.path)
    settings = _settings(photo, hole[inside], options)
    if settings.avoid is not None:
        settings = replace(settings, avoid=margins.pad(settings.avoid))
    fill_margins(canvas.pixels, margins, hole, _wrapping(canvas, options), settings, on_progress or _ignore)
    return hole


def _ignore(done: float) -> None:
    pass


def _wrapping(photo: Photo | Picture, options: FillOptions) -> Axes:
    return getattr(photo, "wraps", ()) if options.wrap == "auto" else _AXES[options.wrap]


def _settings(photo: Photo | Picture, hole: np.ndarray, options: FillOptions) -> Settings:
    from casi.pipeline.settings import Settings

    model, seed = loaded_model(options.model), int(options.seed) % 2**64
    avoided = _avoided(photo, hole, options)
    if photo.pixels.dtype.kind == "f" and (options.extends or hole.any()):
        refuse_no_data(photo.pixels, hole, *([] if avoided is None else [avoided]))
    # Unrefined, a generator's result is its own, so that generators can be compared.
    judge = model.judge if options.refine != "none" or model.has_own_judge else None
    return Settings(model.network, judge, options.refine, seed, photo.cmyk, avoided, model.path == BUNDLED)


def _avoided(photo: Photo | Picture, hole: np.ndarray, options: FillOptions) -> np.ndarray | None:
    if options.avoid is None:
        return None
    name = str(options.avoid) if isinstance(options.avoid, str | Path) else "The mask to avoid"
    avoided = read_mask(options.avoid, photo, name=name, max_pixels=options.max_pixels)
    if all((avoided[row] | hole[row]).all() for row in range(len(hole))) and (options.extends or hole.any()):
        raise MaskError("All that is outside the hole is to be avoided, so there is nothing to fill from.")
    return avoided


def loaded_model(model: Model | AnyPath | None) -> Model:
    from casi.models.running import Model, shared_model

    if isinstance(model, Model):
        return model
    return shared_model(BUNDLED if model is None else Path(model), thread_count())


def must_compile(options: FillOptions, hole: np.ndarray | None = None) -> bool:
    """Whether filling that hole, or else some hole, has to compile kernels first."""
    from casi.pipeline.fill import kernels_are_compiled

    if options.refine != "patch" or options.mask_only:
        return False
    return not kernels_are_compiled(hole, thin_by_tiles=options.model is None)


def warm_up(model: Model | AnyPath | None = None) -> None:
    """Load the model and compile the kernels now, so that the first fill does not have to."""
    noise = np.random.default_rng(0).integers(0, 256, (160, 160, 3), np.uint8)
    for hole in (np.pad(np.ones((80, 80), bool), 40), np.eye(160, dtype=bool)):
        fill_in_place(Picture(noise), hole, FillOptions(model))
