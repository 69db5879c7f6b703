"""Fit the network and the head, and write them into the package.

python -m training DATA [--work FOLDER] [--steps N] [--jobs 2] [--only STAGE ...]

It saves its work as it goes, and the same command goes on where it stopped. The stages:

network   fit the network on drawn scenes, and on all the sets but those that are held out
head      learn and search many tasks with it, and fit the head, most of all on the held-out sets
offset    fit the calibration of each kind, likewise
finish    take the network's last steps, on all the sets
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import joblib
import torch

from activebasis.appearance.network import WEIGHTS
from training import fit_head, fit_offset
from training.fit_network import fit_network
from training.network import export

STAGES = ("network", "head", "offset", "finish")
LAST = 0.05
"""The share of the steps that is left for the held-out sets."""


def gathered(make: Callable, counts: dict[str, int], given: argparse.Namespace) -> list:
    """Return what `make` gives for so many tasks of each source. Each is saved as it comes."""
    folder = given.work / make.__name__
    folder.mkdir(parents=True, exist_ok=True)
    tasks = {
        folder / f"{source}-{n}": (source, n)
        for source, count in counts.items()
        for n in range(count)
    }
    work = (
        joblib.delayed(_save)(path, make, given.data, *task)
        for path, task in tasks.items()
        if not path.exists()
    )
    joblib.Parallel(given.jobs, verbose=1)(work)
    return [one for path in tasks for one in joblib.load(path)]


def _save(path: Path, make: Callable, *arguments: object) -> None:
    joblib.dump(make(*arguments), path.with_suffix(".part"))
    path.with_suffix(".part").replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path("results/training"))
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--only", nargs="+", choices=STAGES, default=STAGES)
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    for stage in (stage for stage in STAGES if stage in given.only):
        if stage == "head":
            fit_head.fit_head(gathered(fit_head.tables_of, fit_head.counts(given.data), given))
        elif stage == "offset":
            counts = fit_offset.counts(given.data)
            fit_offset.fit_offset(gathered(fit_offset.outcomes_of, counts, given))
        else:
            last = stage == "finish"
            until = given.steps if last else round(given.steps * (1 - LAST))
            export(
                fit_network(
                    given.data, given.work / "network.pt", until, given.steps, last, given.jobs
                ),
                WEIGHTS,
            )


if __name__ == "__main__":
    main()
