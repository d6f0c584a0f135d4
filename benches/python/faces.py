"""Compares `host faces` with OpenCV's `detectMultiScale`: its boxes, and its time for a 1080p frame.

It needs opencv-python 4, since version 5 has no cascades, and scikit-image for the inputs.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage import data

Image = NDArray[np.uint8]
Box = tuple[int, int, int, int]
ROUNDS = 11


def montage(seed: int, sides: tuple[int, int]) -> Image:
    """The 100 faces of `lfw_subset` in shelves, at random sizes, over a photo."""
    random = np.random.default_rng(seed)
    frame: Image = np.array(cv2.resize(data.camera(), (1920, 1080)), dtype=np.uint8)
    x, y, tallest = 10, 10, 0
    for face in random.permutation(data.lfw_subset()[:100]):
        side = int(random.integers(*sides))
        if x + side > 1910:
            x, y, tallest = 10, y + tallest + 10, 0
        frame[y : y + side, x : x + side] = cv2.resize(255 * face, (side, side))
        x, tallest = x + side + int(random.integers(5, 40)), max(tallest, side)
    return frame


def images(extra: list[Path]) -> Iterator[tuple[str, Image]]:
    yield "astronaut", data.astronaut()[..., ::-1]
    yield "camera", data.camera()
    yield "astronaut at 1080p", np.array(cv2.resize(data.astronaut()[:288, :, ::-1], (1920, 1080)))
    for seed, sides in enumerate([(26, 50), (40, 90), (30, 140)]):
        yield f"faces of {sides[0]} to {sides[1]}", montage(seed, sides)
    for path in extra:
        yield path.name, np.array(cv2.imread(str(path)))


def overlap(a: Box, b: Box) -> float:
    width, height = (
        max(0, min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i])) for i in (0, 1)
    )
    return width * height / (a[2] * a[3] + b[2] * b[3] - width * height)


def matches(ours: list[Box], theirs: list[Box]) -> int:
    """Each of our boxes matches at most one of theirs."""
    left = list(ours)
    for box in theirs:
        best = max(left, key=lambda it: overlap(it, box), default=None)
        if best and overlap(best, box) >= 0.8:
            left.remove(best)
    return len(ours) - len(left)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("host", help="the program, built in release mode")
    parser.add_argument("photos", nargs="*", type=Path, help="more inputs")
    parser.add_argument("--cascade", default="frontalface_default", help="one that OpenCV ships")
    parser.add_argument("--time", action="store_true", help=f"take the median of {ROUNDS} runs")
    options = parser.parse_args()
    cascade = str(Path(cv2.__file__).parent / "data" / f"haarcascade_{options.cascade}.xml")
    classifier, rounds = cv2.CascadeClassifier(cascade), ROUNDS if options.time else 1
    print(f"OpenCV {cv2.__version__} on {cv2.getNumThreads()} threads, {options.cascade}")
    print(f"{'':20} OpenCV  ours  matched  equal  OpenCV, ms  ours, ms  speedup")
    totals = np.zeros(3)
    with tempfile.TemporaryDirectory() as folder:
        for name, image in images(options.photos):
            path = str(Path(folder) / "photo.png")
            cv2.imwrite(path, image)
            gray = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image
            times = []
            for _ in range(rounds):
                start = time.perf_counter()
                found = classifier.detectMultiScale(gray)
                times.append(time.perf_counter() - start)
            theirs = [(int(x), int(y), int(w), int(h)) for x, y, w, h in found]
            command = [options.host, "faces", path, "--cascade", cascade, "--repeat", str(rounds)]
            report = json.loads(subprocess.check_output([*command, "--json"]))
            ours = [(it["x"], it["y"], it["width"], it["height"]) for it in report["faces"]]
            counts = [len(theirs), len(ours), matches(ours, theirs)]
            totals += counts
            slow, fast = 1e3 * statistics.median(times), 1e3 * report["seconds"]
            print(
                f"{name:20} {counts[0]:6} {counts[1]:5} {counts[2]:8} {len(set(ours) & set(theirs)):6}"
                f" {slow:11.1f} {fast:9.2f} {slow / fast:8.1f}"
            )
    expected, reported, matched = totals
    print(f"{matched:.0f} of {expected:.0f} matched, and {reported - matched:.0f} extra")
    sys.exit(int(matched < 0.95 * expected or reported - matched > 0.05 * expected))


if __name__ == "__main__":
    main()
