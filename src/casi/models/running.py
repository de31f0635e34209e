"""Running a model file with onnxruntime."""

import os
from functools import lru_cache
from pathlib import Path

import numpy as np
import onnxruntime as ort

from casi.errors import ModelError
from casi.imaging.boxes import Box
from casi.imaging.holes import PAPER_HOLE_SHARE, paper_hole
from casi.imaging.resampling import mirrored_crop, resize
from casi.imaging.smooth import smooth_fill
from casi.models.card import CARD_KEY, Card
from casi.models.files import BUNDLED
from casi.models.foreign import Foreign


class Model:
    """A model file, loaded. Several threads may use it at once."""

    def __init__(self, path: Path | str = BUNDLED, threads: int = 0) -> None:
        self.path = Path(path)
        options = ort.SessionOptions()
        options.intra_op_num_threads = threads
        options.enable_mem_pattern = False  # It would keep a plan for every size that it has seen.
        options.log_severity_level = 4
        options.add_session_config_entry(
            "session.intra_op.allow_spinning", "0"
        )  # The kernels need the cores.
        try:
            self._session = ort.InferenceSession(self.path.read_bytes(), options, ["CPUExecutionProvider"])
        except OSError as error:
            raise ModelError(f"Cannot read the model {path}: {error.strerror}") from error
        except Exception as error:  # onnxruntime's errors have no common base.
            raise ModelError(f"{path} is not an ONNX model that can be run.") from error
        metadata = self._session.get_modelmeta().custom_metadata_map
        self.foreign = None if CARD_KEY in metadata else Foreign.of(self._session, str(path))
        self.card = self.foreign.card if self.foreign else Card.from_metadata(metadata, str(path))

    def predict(self, seen: np.ndarray, hole: np.ndarray, focus: Box, margin: int) -> np.ndarray:
        """Improve `seen`, a smooth fill of colour and detail (H x W x 4), in the hole round `focus`.

        The network sees `margin` pixels of context, or the paper's context box if it was trained on that.
        """
        needs = self.card.needs
        if needs.centre_square:
            side = round(max(focus.shape) / PAPER_HOLE_SHARE)
            box = focus.resized(side, side)
        else:
            sides = (
                min(extent + 2 * margin, most) for extent, most in zip(focus.shape, hole.shape, strict=True)
            )
            height, width = (side + -side % needs.side_multiple for side in sides)
            if self.foreign:  # It takes a square, and a stretched picture would be strange to it.
                height = width = max(height, width)
            box = focus.resized(height, width)
            slid = box.slid_into(hole.shape)
            box = box.moved(slid.top - box.top, slid.left - box.left)
        image, hidden = mirrored_crop(seen[..., : needs.channels], box), mirrored_crop(hole, box)
        filled = self._through_square(image, hidden) if needs.centre_square else self._run(image, hidden)

        result, inside = seen.copy(), box.clipped(hole.shape)
        predicted = filled[inside.seen_from(box).slices]
        np.copyto(
            result[inside.slices][..., : needs.channels], predicted, where=hole[inside.slices][..., None]
        )
        return result

    def _through_square(self, image: np.ndarray, hole: np.ndarray) -> np.ndarray:
        """The network predicts its whole square. Its error on the square's known pixels is spread inwards."""
        side = self.card.needs.centre_square or 0
        small, square = resize(image, (side, side)), paper_hole((side, side))
        predicted = resize(np.where(square[..., None], self._run(small, square), small), image.shape)
        checked = paper_hole(hole.shape) & ~hole
        error = np.where(checked[..., None], image - predicted, 0)
        return predicted + smooth_fill(error, hole)

    def _run(self, image: np.ndarray, hole: np.ndarray) -> np.ndarray:
        if self.foreign:
            return self.foreign.run(image, hole)
        feeds = {"image": image.transpose(2, 0, 1)[None], "hole": hole[None, None]}
        inputs = {
            each.name: np.ascontiguousarray(feeds[each.name], np.float32)
            for each in self._session.get_inputs()
        }
        filled = self._session.run(None, inputs)[0][0].transpose(1, 2, 0)
        if not np.isfinite(filled).all():
            raise ModelError(f"{self.path} gives values that are not finite.")
        return filled


def shared_model(path: Path, threads: int) -> Model:
    """The model at `path`, loaded once for as long as the file stays the same."""
    stamp = (path.stat().st_mtime_ns, path.stat().st_size) if path.is_file() else None
    return _load(path.absolute(), stamp, threads, os.getpid())


@lru_cache(maxsize=4)
def _load(path: Path, stamp: object, threads: int, process: int) -> Model:
    return Model(path, threads)
