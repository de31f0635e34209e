"""The benchmark's pictures, and running a peer on one."""

import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from casi.imaging.boxes import Box
from casi.measures.views import context_box

# Past this, a peer is given only the context box, which spares it time.
_LARGEST_FOR_PEERS = 4e6


def read_rgb(path):
    return np.array(Image.open(path).convert("RGB"))


@dataclass(frozen=True)
class Case:
    folder: Path
    name: str

    def file(self, kind):
        """Its file under images/, masks/ or another tool's folder, or None."""
        return next((path for path in (self.folder / kind).glob("*") if path.stem == self.name), None)

    def load(self):
        """The truth, the hole, and the picture with its hole blanked."""
        truth, hole = (
            read_rgb(self.file("images")),
            np.array(Image.open(self.file("masks")).convert("L")) > 127,
        )
        return truth, hole, truth * ~hole[..., None]


def cases_in(folder):
    return [Case(folder, path.stem) for path in sorted((folder / "images").iterdir())]


def run_peer(python, name, blanked, hole):
    """The peer's fill, and the seconds that its call took."""
    box = (context_box(hole) if hole.size > _LARGEST_FOR_PEERS else Box(0, 0, *hole.shape)).slices
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{kind}.bmp") for kind in ("image", "mask", "out")]
        Image.fromarray(blanked[box]).save(files[0])
        Image.fromarray(hole[box]).convert("L").save(files[1])
        printed = subprocess.check_output([python, Path(__file__).with_name("peers.py"), name, *files])
        result = blanked.copy()
        np.copyto(result[box], read_rgb(files[2]), where=hole[box][..., None])
    return result, float(printed.split()[-1])
