from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"
ABSENT = "needs the data in ../shared, which is not part of the repository"


@pytest.fixture(scope="session")
def shared():
    """The folder of images and reference outputs beside the repository."""
    if not SHARED.is_dir():
        pytest.skip(ABSENT)
    return SHARED


def pytest_runtest_setup(item):
    if item.get_closest_marker("shared") and not SHARED.is_dir():
        pytest.skip(ABSENT)
