"""How fast a library is indexed and searched, and what a second shot gains and costs.

python benchmarks/library.py CAMERA_JPEGS UNRELATED_PICTURES
"""

import argparse
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
from hard_masks import least_seconds
from PIL import Image
from skimage import data

import casi
from casi.measures.pixels import pixel_errors


def first_pass(jpegs, folder):
    for number in range(60):
        shutil.copy(jpegs[number % len(jpegs)], folder / f"{number}.jpg")
    library = casi.Library(folder)
    seconds = least_seconds(lambda: (library.index.unlink(missing_ok=True), library.update()))
    megapixels = np.mean([np.prod(Image.open(path).size) for path in jpegs]) / 1e6
    print(f"| JPEGs of {megapixels:.0f} MP indexed a second | {60 / seconds:.1f} | at least 30 |")


def search(folder, photo, hole):
    """The index's own rows are repeated, since only the search is timed."""
    library = casi.Library(folder)
    library.update()
    with closing(sqlite3.connect(library.index)) as index, index:
        count = index.execute("SELECT count(*) FROM photos").fetchone()[0]
        for _ in range(100_000 // count):
            index.execute(f"INSERT INTO photos (stamp) SELECT stamp FROM photos LIMIT {count}")
            index.execute(f"INSERT INTO histograms (bins) SELECT bins FROM histograms LIMIT {count}")
            index.execute(f"INSERT INTO sketches (pixels) SELECT pixels FROM sketches LIMIT {count}")
        index.execute("UPDATE photos SET name = CAST(id AS BLOB) WHERE name IS NULL")
    print(f"| search of 100,000, s | {least_seconds(casi.similar, photo, hole, library):.2f} | at most 0.3 |")


def second_shot(name, truth, shot, hole, folder):
    photo = np.where(hole[..., None], np.uint8([20, 200, 240]), truth)
    Image.fromarray(shot).save(folder / "shot.png")
    Image.fromarray(photo).save(folder / "photo.png")
    plain, helped = (
        pixel_errors(truth / 255, casi.fill(photo, hole, library=library) / 255, hole)["psnr"]
        for library in (None, folder)
    )
    cost = least_seconds(lambda: casi.fill(photo, hole, library=folder)) / least_seconds(
        casi.fill, photo, hole
    )
    print(f"| dB gained from {name} | {helped - plain:.1f} (from {plain:.1f}) | at least 6 |")
    print(f"| its time in Python, in plain fills | {cost:.1f} | at most 3 |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jpegs", type=Path)
    parser.add_argument("unrelated", type=Path)
    arguments = parser.parse_args()
    print("| Case | Measured | Target |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CASI_CACHE"] = scratch
        (large := Path(scratch, "large")).mkdir()
        (small := Path(scratch, "small")).mkdir()
        first_pass(sorted(arguments.jpegs.iterdir()), large)
        for path in sorted(arguments.unrelated.iterdir())[:200]:
            shutil.copy(path, small)
        scene, (left, right, _) = data.astronaut(), data.stereo_motorcycle()
        matrix = cv2.getRotationMatrix2D((256, 256), 2, 1) + np.array([[0, 0, 10], [0, 0, 0]])
        moved = (0.93 * cv2.warpAffine(scene, matrix, (512, 512), borderMode=cv2.BORDER_REFLECT)).astype(
            np.uint8
        )
        for name, truth, shot in (
            ("a moved, darker shot", scene, moved),
            ("the same, blurred", scene, cv2.GaussianBlur(moved, None, 1.5)),
            ("a stereo pair", left, right),
        ):
            hole = cv2.circle(np.zeros(truth.shape[:2], np.uint8), (330, 280), 55, 1, -1) > 0
            second_shot(name, truth, shot, hole, small)
        search(small, truth, hole)
