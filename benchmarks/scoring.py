"""Whether `casi score` and `casi eval` cost the same for each picture, however many there are.

python benchmarks/scoring.py PICTURES [--counts 10 100 1000]
"""

import argparse
import tempfile
from pathlib import Path

from cases import read_rgb
from PIL import Image
from processes import python

from casi.evaluation.protocols import scaled
from casi.imaging.holes import paper_hole


def run_both(files, scratch):
    (truths := scratch / "truths").mkdir()
    for number, file in enumerate(files):
        Image.fromarray(scaled(read_rgb(file), 128)).save(truths / f"{number}.png")
    Image.fromarray(paper_hole((128, 128))).save(mask := scratch / "mask.png")
    report = scratch / "report"
    yield "eval", python("-m", "casi", "eval", truths, "--method", "bundled", "--save-cases", "-o", report)
    yield "score", python("-m", "casi", "score", truths, report / "cases" / "images", mask)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path)
    parser.add_argument("--counts", type=int, nargs="+", default=[10, 100, 1000])
    arguments = parser.parse_args()
    files, last = sorted(path for path in arguments.pictures.rglob("*.*")), {}
    print(
        "| Command | Pictures | Seconds | Seconds for each further picture | Peak GB |\n" + "|---" * 5 + "|"
    )
    for count in arguments.counts:
        with tempfile.TemporaryDirectory() as scratch:
            for name, run in run_both([files[number % len(files)] for number in range(count)], Path(scratch)):
                each = (
                    f"{(run.seconds - last[name][1]) / (count - last[name][0]):.3f}" if name in last else ""
                )
                print(
                    f"| {name} | {count} | {run.seconds:.1f} | {each} | {run.peak_bytes / 1e9:.2f} |",
                    flush=True,
                )
                last[name] = count, run.seconds
