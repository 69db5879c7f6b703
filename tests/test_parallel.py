"""Work is spread as asked, and comes back in order."""

import os
import threading

import cv2
import joblib
import pytest

from activebasis.errors import InputError
from activebasis.parallel import each, each_thread, jobs


@pytest.mark.parametrize("spread", [each, each_thread])
def test_items_run_at_once_and_return_in_order(spread):
    together = threading.Barrier(3, timeout=30)
    with jobs(3):
        assert spread(lambda item: (together.wait(), -item)[1], range(6)) == [0, -1, -2, -3, -4, -5]


@pytest.mark.parametrize("spread", [each, each_thread])
def test_one_job_stays_in_the_calling_thread(spread):
    with jobs(1), jobs(None):
        assert set(spread(lambda _: threading.get_ident(), range(4))) == {threading.get_ident()}


@pytest.mark.parametrize("outer", [each, each_thread])
@pytest.mark.parametrize("inner", [each, each_thread])
def test_a_worker_starts_no_workers(outer, inner):
    def stays(_):
        return set(inner(lambda _: threading.get_ident(), range(4))) == {threading.get_ident()}

    with jobs(2):
        assert all(outer(stays, range(4)))


def test_only_each_follows_joblib_to_other_processes():
    with joblib.parallel_config(backend="loky", n_jobs=2):
        assert os.getpid() not in each(lambda _: os.getpid(), range(2))
        assert each_thread(lambda _: os.getpid(), range(2)) == [os.getpid()] * 2


def test_opencv_is_held_to_one_thread_and_then_released():
    cv2.setNumThreads(3)
    with jobs(2):
        assert each(lambda _: cv2.getNumThreads(), range(2)) == [1, 1]
        assert cv2.getNumThreads() == 1
    assert cv2.getNumThreads() == 3
    cv2.setNumThreads(-1)


def test_no_jobs_is_refused():
    with pytest.raises(InputError, match="n_jobs"), jobs(0):
        pass
