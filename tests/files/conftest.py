import io
import json
import shutil
import subprocess
from types import SimpleNamespace

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms

from casi.files import read_photo, write_photo

pillow_heif.register_heif_opener()


@pytest.fixture(scope="session")
def scene():
    """Makes a picture with smooth colour and a little grain."""

    def make(height=48, width=64, channels=3, dtype=np.uint8, seed=0):
        random = np.random.default_rng(seed)
        smooth = [cv2.resize(random.random((3, 3)), (width, height)) for _ in range(channels)]
        values = 0.1 + 0.8 * np.dstack(smooth) + random.normal(0, 0.004, (height, width, 1))
        return (values if np.dtype(dtype).kind == "f" else values * np.iinfo(dtype).max).astype(dtype)

    return make


@pytest.fixture(scope="session")
def edit():
    """Reads a file, copies its top left pixel over a box, and writes it beside the original."""

    def run(path, suffix=None):
        photo = read_photo(path)
        before = photo.pixels.copy()
        height, width = before.shape[:2]
        hole = np.zeros((height, width), bool)
        hole[height // 2 : -(height // 8 or 1), width // 2 : -(width // 8 or 1)] = True
        photo.pixels[hole] = before[0, 0]
        output = path.with_name(f"edited-{path.stem}{suffix or path.suffix}")
        dropped = write_photo(photo, hole, output)
        # Subsampled colour bleeds across the box's hard edge, so lossy files are judged away from it.
        inside, outside = (
            cv2.erode(part.view(np.uint8), np.ones((7, 7))).view(bool) for part in (hole, ~hole)
        )
        return SimpleNamespace(
            path=output,
            hole=hole,
            inside=inside,
            outside=outside,
            before=before,
            after=photo.pixels,
            dropped=dropped,
        )

    return run


@pytest.fixture(scope="session")
def exiftool():
    """Runs exiftool on a file, with any assignments first, and returns its tags by group and name."""
    if not shutil.which("exiftool"):
        pytest.skip("exiftool is not installed")

    def run(path, *assignments):
        writing = ["-q", "-m", "-overwrite_original", *assignments, path, "-execute"] if assignments else []
        command = ["exiftool", *writing, "-json", "-a", "-G1", "-n", "-b", "--System:all", path]
        (tags,) = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
        del tags["SourceFile"]
        return tags

    return run


@pytest.fixture(scope="session")
def profile():
    return ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.fixture(scope="session")
def preview(scene):
    """A small JPEG, to hide in files and to look for afterwards."""
    out = io.BytesIO()
    Image.fromarray(scene(16, 16, seed=9)).save(out, "JPEG")
    return SimpleNamespace(data=out.getvalue(), trace=out.getvalue()[-40:])


@pytest.fixture(scope="session")
def psnr():
    def measure(first, second):
        error = np.asarray(first, float) - np.asarray(second, float)
        return 10 * np.log10(255**2 / max(np.mean(error**2), 1e-9))

    return measure
