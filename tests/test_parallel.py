"""Work is spread as asked, and comes back in order."""

import multiprocessing
import os
import subprocess
import sys
import threading
import warnings

import cv2
import joblib
import numpy as np
import pytest

from activebasis.errors import InputError
from activebasis.parallel import cached, each, each_thread, jobs, stream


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


@pytest.mark.parametrize("spread", [each, each_thread])
def test_python_waits_for_the_workers_at_exit(spread):
    with jobs(2):
        assert not any(spread(lambda _: threading.current_thread().daemon, range(4)))


@pytest.mark.parametrize("ordered", [True, False])
def test_leaving_a_stream_gives_up_the_other_images_and_tiles(ordered):
    both_begun, left, done = threading.Barrier(3, timeout=30), threading.Event(), []

    def tile(number):
        done.append(number)
        if not left.is_set():
            both_begun.wait()
            left.wait(30)

    with jobs(2):
        with stream(lambda _: each_thread(tile, range(5)), range(9), ordered=ordered):
            both_begun.wait()
        left.set()
        idle = threading.Barrier(2, timeout=30)
        each(lambda _: idle.wait(), range(2))
    assert done == [0, 0]


def test_leaving_a_stream_of_other_processes_is_quiet():
    with (
        joblib.parallel_config(backend="loky", n_jobs=2),
        warnings.catch_warnings(record=True) as w,
    ):
        with stream(abs, range(99)) as results:
            assert next(results) == 0
        del results
    assert not w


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


def test_two_threads_compute_a_cached_value_of_two_objects_at_once():
    both = threading.Barrier(2, timeout=60)

    class Slow:
        @cached
        def value(self):
            both.wait()
            return object()

    pair = Slow(), Slow()
    with jobs(2):
        assert each(lambda one: one.value, pair) == [one.value for one in pair]


def test_joblibs_multiprocessing_backend_runs_local_functions():
    with joblib.parallel_config(backend="multiprocessing", n_jobs=2):
        results = each(lambda item: (item, os.getpid()), range(3))
    assert [item for item, process in results if process != os.getpid()] == [0, 1, 2]


IN_A_CHILD = """
import multiprocessing, sys, cv2, numpy as np, activebasis as ab

def count(model, image):
    return len(model.find(image, n_jobs=2))

if __name__ == "__main__":
    model, image = ab.load("model.json"), np.load("image.npy")
    found = model.find(image, n_jobs=2)
    found.draw()
    cv2.setNumThreads(4)
    cv2.GaussianBlur(np.zeros((999, 999), np.uint8), (9, 9), 0)  # It starts its threads.
    for method in sys.argv[1:]:
        with multiprocessing.get_context(method).Pool(1) as pool:
            assert pool.apply_async(count, (model, image)).get(120) == len(found)
    assert cv2.getNumThreads() == 4
"""


def test_forked_and_spawned_children_find_what_their_parent_does(tmp_path, pond, pond_model):
    pond_model.save(tmp_path / "model.json")
    np.save(tmp_path / "image.npy", pond[0])
    (tmp_path / "program.py").write_text(IN_A_CHILD)
    methods = {"fork", "spawn"} & {*multiprocessing.get_all_start_methods()}
    ran = subprocess.run([sys.executable, "program.py", *methods], cwd=tmp_path)
    assert ran.returncode == 0
