import os

import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from skimage import data

from casi.api.filling import must_compile, warm_up
from casi.api.options import FillOptions

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# httpcore2 hands the hub client's timeout to epoll, which overflows past 24 days.
if int(os.environ.get("HF_HUB_ETAG_TIMEOUT", "0")) > 86_400:
    os.environ["HF_HUB_ETAG_TIMEOUT"] = "86400"


def pytest_xdist_setupnodes():
    """Runs once, before the workers start."""
    # Idle OpenMP and BLAS threads spin on the other workers' cores. casi's own stay, to be tested.
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    if must_compile(FillOptions()):  # Or each worker would.
        warm_up()


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    """No test touches the user's indexes or histories."""
    monkeypatch.setenv("CASI_DATA", str(tmp_path_factory.mktemp("data")))
    monkeypatch.setenv("CASI_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def cat():
    """A real photo, 200 x 300."""
    return cv2.resize(data.chelsea(), (300, 200), interpolation=cv2.INTER_AREA)


@pytest.fixture
def disc():
    def draw(shape, row, column, radius):
        rows, columns = np.ogrid[: shape[0], : shape[1]]
        return (rows - row) ** 2 + (columns - column) ** 2 <= radius**2

    return draw


@pytest.fixture(scope="session")
def training_photos(tmp_path_factory):
    """Twelve small crops of real photos."""
    folder, rng = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    for number, photo in enumerate([data.chelsea(), data.coffee(), data.astronaut()] * 4):
        top, left = rng.integers(100, size=2)
        cv2.imwrite(str(folder / f"{number}.png"), photo[top : top + 160, left : left + 200, ::-1])
    return folder
