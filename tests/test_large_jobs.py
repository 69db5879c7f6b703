"""Runs that are interrupted, long, or spread over a cluster."""

import gc
import os
import shutil
import subprocess
import sys
import tracemalloc
from contextlib import ExitStack, contextmanager
from pathlib import Path

import joblib
import numpy as np
import pytest
from PIL import Image

import activebasis as ab
from activebasis.api import batch
from activebasis.cli.terminal import COMPILING
from activebasis.files.journal import Journal
from activebasis.files.model_file import encode_model

PAGES = 8
FIND = ("find", "model.json", "in", "--export", "geojson", "--export", "coco", "--out")
STOPPED_MIDWAY = """
import signal, sys
from activebasis.cli.main import main
from activebasis.files.journal import Journal

def keep_then_stop(*arguments, keep=Journal.__setitem__, kept=[]):
    kept.append(keep(*arguments))
    if len(kept) == 3:
        signal.raise_signal(getattr(signal, sys.argv[1]))

signal.signal(signal.SIGINT, signal.default_int_handler)
Journal.__setitem__ = keep_then_stop
main(sys.argv[2:])
"""
KILLS_MIDWAY = """
import os, signal, sys
from activebasis.cli.main import main
from activebasis.files.journal import Journal

def keep_then_kill(*arguments, keep=Journal.__setitem__):
    keep(*arguments)
    os.kill(int(sys.argv[1]), signal.SIGKILL)

Journal.__setitem__ = keep_then_kill
main(sys.argv[2:])
"""


@pytest.fixture(autouse=True)
def _inputs(tmp_path, pond, pond_model):
    (tmp_path / "in").mkdir()
    for number in range(PAGES):
        Image.fromarray(np.roll(pond[0], number, axis=1)).save(tmp_path / f"in/{number}.png")
    pond_model.save(tmp_path / "model.json")


def results(folder):
    paths = (path for path in Path(folder).rglob("*.*") if path.is_file())
    return {p.relative_to(folder): p.read_bytes() for p in paths if ".activebasis" not in p.parts}


@contextmanager
def started(*arguments):
    with subprocess.Popen([sys.executable, "-m", *arguments]) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize(("stop", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_a_stopped_run_goes_on_to_the_same_files(cli, pond_model, stop, status):
    assert cli(*FIND, "whole", "--jobs", 1)[0] == 0
    run = subprocess.run(
        [sys.executable, "-c", STOPPED_MIDWAY, stop, *FIND, "out", "--jobs", "2"],
        capture_output=True,
        text=True,
    )
    assert run.returncode == status
    said = [line for line in run.stderr.splitlines() if line != COMPILING]
    assert ["--resume" in line for line in said] == ([True] if stop == "SIGINT" else [])
    assert not results("out")

    pond_model.rename({pond_model.kinds[0]: "cod"}).save("other.json")
    for command, cause in (
        ((*FIND, "out"), "unfinished run"),
        (("find", "other.json", *FIND[2:], "out", "--resume"), "differs in its model"),
        ((*FIND, "out", "--resume", "--max-count", 1), "differs in its options"),
    ):
        status, _, errors = cli(*command)
        assert (status, cause in errors) == (2, True)
    status, said, _ = cli(*FIND, "out", "--resume")
    assert (status, "(3 done earlier)" in said) == (0, True)
    assert results("out") == results("whole")


def test_find_goes_on_with_the_count_that_learn_was_stopped_in(cli, monkeypatch):
    def keep_then_stop(*arguments, keep=Journal.__setitem__):
        keep(*arguments)
        raise KeyboardInterrupt

    run = ("in/0.png", "in/1.png", "--out", "out", "--pixel-size", "2um", "--jobs", 1)
    with monkeypatch.context() as patch:
        patch.setattr(Journal, "__setitem__", keep_then_stop)
        status, _, errors = cli("learn", *run, "--size", 44, "--templates", 1)
    assert (status, "find --resume" in errors) == (130, True)
    status, said, _ = cli("find", "out/model.json", *run, "--resume")
    assert (status, "(1 done earlier)" in said) == (0, True)


def test_overwrite_lets_a_resumed_run_with_other_options_start_anew(cli):
    one = ("find", "model.json", "in/0.png", "--out", "out", "--resume")
    assert cli(*one)[0] == 0
    assert cli(*one, "--max-count", 1)[0] == 2
    assert cli(*one, "--max-count", 1, "--overwrite")[1].startswith("Found 1 object in 1 image.")


def test_resuming_with_fewer_images_loses_no_results_unasked(cli):
    run = ("find", "model.json", "--out", "out", "--resume", "in/0.png")
    assert cli(*run, "in/1.png")[0] == 0
    before = Path("out/counts.csv").read_bytes()
    status, _, errors = cli(*run)
    assert (status, "1.png would be lost" in errors) == (2, True)
    assert Path("out/counts.csv").read_bytes() == before
    assert cli(*run, "in/1.png", "in/2.png")[0] == cli(*run, "--overwrite")[0] == 0


def test_resuming_repeats_only_the_files_that_failed_or_changed(cli):
    few = ("find", "model.json", "in/0.png", "in/1.png", "in/2.png", "--out", "out", "--resume")
    Path("in/0.png").write_bytes(b"")
    assert cli(*few)[0] == 1
    for name in ("in/0.png", "in/1.png"):
        Image.new("L", (99, 99)).save(name)
    assert cli(*few)[1].startswith("Found 7 objects in 3 images (1 done earlier).")


def test_a_run_keeps_nothing_of_a_page_in_memory(pond_model, tmp_path, monkeypatch, request):
    job, pages = batch.Job(pond_model, formats=["overlay"]), ab.pages_of(tmp_path / "in")
    # Whatever these pixels make Numba compile or load would count as memory held.
    batch.run(job, ab.pages_of([page.read() for page in pages]), tmp_path / "out")
    held, publish = [], batch.publish

    def measure(*arguments):
        gc.collect()
        held.append(tracemalloc.get_traced_memory()[0])
        publish(*arguments)

    monkeypatch.setattr(batch, "publish", measure)
    tracemalloc.start()
    request.addfinalizer(tracemalloc.stop)
    for count in (2, PAGES):
        batch.run(job, pages[:count], tmp_path / "out")
    one_overlay = (tmp_path / "out/overlay/0.png").stat().st_size
    assert held[1] - held[0] < 2 * one_overlay


def test_a_cluster_that_loses_a_worker_gives_the_local_results(cli, monkeypatch):
    from distributed import Client

    monkeypatch.setenv("DASK_LOGGING__DISTRIBUTED", "error")
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    local += ("--scheduler-file", "cluster.json")
    assert cli(*FIND, "whole")[0] == 0
    # Learning here first fills Numba's cache, which two workers would race to write.
    alone = ab.learn(["in/0.png", "in/1.png"], size=44, templates=1, n_jobs=1)
    with ExitStack() as stack:
        stack.enter_context(started("dask", "scheduler", "--port", "0", *local))
        # By default a worker pauses for good near one core's share of the memory.
        worker = ("dask", "worker", "--nthreads", "1", "--no-nanny", "--memory-limit", "0", *local)
        workers = [stack.enter_context(started(*worker)) for _ in range(2)]
        client = stack.enter_context(Client(scheduler_file="cluster.json", timeout=120))
        client.wait_for_workers(2, timeout=120)

        with joblib.parallel_config(backend="dask"):
            spread = ab.learn(["in/0.png", "in/1.png"], size=44, templates=1)
        assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
        assert encode_model(spread.dictionary) == encode_model(alone.dictionary)

        keep = Journal.__setitem__
        monkeypatch.setattr(Journal, "__setitem__", lambda *a: (keep(*a), workers[0].kill()))
        assert cli(*FIND, "out", "--scheduler", client.scheduler.address)[0] == 0
        assert workers[0].wait(timeout=60)
    assert results("out") == results("whole")


def test_a_scheduler_that_dies_ends_the_run_with_one_line(tmp_path, monkeypatch):
    from distributed import Client

    monkeypatch.chdir(tmp_path)
    for number in range(PAGES, 100):  # Too many to be done before the first is kept.
        shutil.copy("in/0.png", f"in/{number}.png")
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    local += ("--scheduler-file", "cluster.json")
    # With one thread in all, joblib would do the work itself.
    worker = ("dask", "worker", "--nthreads", "2", "--no-nanny", "--memory-limit", "0", *local)
    with started("dask", "scheduler", "--port", "0", *local) as scheduler, started(*worker):
        with Client(scheduler_file="cluster.json", timeout=120) as client:
            client.wait_for_workers(1, timeout=120)
            address = client.scheduler.address
        program = [sys.executable, "-c", KILLS_MIDWAY, str(scheduler.pid)]
        run = subprocess.run(
            [*program, *FIND, "out", "--scheduler", address], capture_output=True, timeout=60
        )
    (line,) = [line for line in run.stderr.decode().splitlines() if line != COMPILING]
    assert (run.returncode, "the Dask scheduler was lost" in line) == (1, True)
    assert Journal(tmp_path / "out").unfinished


def test_resuming_notices_a_new_image_of_the_same_length_and_another_way_of_counting(cli, pond):
    run = ("find", "model.json", "a.bmp", "empty.png", "--out", "out", "--resume")
    Path("empty.png").touch()  # The run stays unfinished.
    Image.fromarray(pond[0]).save("a.bmp")
    assert cli(*run)[1].startswith("Found 7 objects")
    Image.fromarray(pond[0] * 0).save("a.bmp")
    os.utime("a.bmp", (1e9, 1e9))
    assert cli(*run)[1].startswith("Found 0 objects")
    for flags in (["--per-slice"], ["--containing", "model.json"]):
        assert "differs in its options" in cli(*run, *flags)[2]
