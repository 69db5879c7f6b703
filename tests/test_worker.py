"""The page's worker process: work is interrupted cleanly, and it ends quietly with its server."""

import os
import signal
import subprocess
import sys
import time
from functools import partial

import pytest

from activebasis.app.worker import DiedError, StoppedError, Worker
from activebasis.parallel import each_thread

ENDLESS = "import time\nwhile True: time.sleep(0.001)"
LIBRARY = """import signal
from activebasis.parallel import unwanted

def be_interrupted():
    unwanted.wait()
    signal.raise_signal(signal.SIGINT)
    print("went on", flush=True)

class Finalised:
    def __del__(self):
        be_interrupted()
"""
SERVER = """import os, signal, subprocess, sys
from activebasis.app.worker import Worker

class Popen(subprocess.Popen):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        os.killpg(0, int(sys.argv[1]))

subprocess.Popen = Popen
signal.signal(signal.SIGINT, lambda *_: None)
print(Worker().run(int, print, lambda: True))
"""
EARLY_CTRL_C = """import signal, sys
from pathlib import Path
from activebasis.app.server import serve

class Finalised:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

print(serve([], None, Path(sys.argv[1]), 0, lambda _: Finalised()))
"""


def as_own(source):
    """Return work that runs some source as if it were the package's."""
    return partial(exec, source, {"__name__": "activebasis.pretended"})


def printed(source, argument):
    """Return a program's output and errors, once all its children have ended too."""
    command = [sys.executable, "-c", source, str(argument)]
    ended = subprocess.run(
        command, capture_output=True, text=True, start_new_session=True, timeout=300
    )
    return ended.stdout, ended.stderr


@pytest.fixture
def worker(monkeypatch, tmp_path):
    (tmp_path / "library.py").write_text(LIBRARY)
    (tmp_path / "slow_to_import.py").write_text("import library\nlibrary.be_interrupted()")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("activebasis.app.worker.GRACE", 1e6)
    yield (worker := Worker())
    worker.stop()


def interrupt(worker, work):
    with pytest.raises(StoppedError):
        worker.run(work, print, lambda: False, interruptible=True)


@pytest.mark.parametrize(
    "work",
    [as_own(ENDLESS), partial(each_thread, time.sleep, [0.5] * 2000)],
    ids=["own", "threads"],
)
def test_work_that_is_no_longer_wanted_is_interrupted_and_its_process_kept(worker, work):
    process = worker.run(os.getpid, print, lambda: True)
    interrupt(worker, work)
    assert worker.run(partial(each_thread, abs, [-1, -2]), print, lambda: True) == [1, 2]
    assert worker.run(os.getpid, print, lambda: True) == process


@pytest.mark.parametrize("first", ["import slow_to_import", "import library; library.Finalised()"])
def test_an_import_or_a_finaliser_is_not_interrupted(worker, capfd, first):
    interrupt(worker, as_own(f"{first}\n{ENDLESS}"))
    assert capfd.readouterr().err == "went on\n"


def test_a_worker_that_dies_is_told_and_replaced(worker):
    with pytest.raises(DiedError, match="ended abruptly"):
        worker.run(partial(os._exit, 1), print, lambda: True)
    assert worker.run(int, print, lambda: True) == 0


@pytest.mark.skipif(os.name != "posix", reason="the signal goes to a process group")
@pytest.mark.parametrize(("stop", "output"), [("SIGINT", "0\n"), ("SIGKILL", "")])
def test_a_worker_that_is_just_starting_is_quiet_when_its_server_is_stopped(stop, output):
    assert printed(SERVER, getattr(signal, stop).value) == (output, "")


def test_ctrl_c_stops_the_server_quietly_wherever_it_lands(tmp_path):
    assert printed(EARLY_CTRL_C, tmp_path) == ("True\n", "")
