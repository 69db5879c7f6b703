"""Fit the prior of the score, and write it into the package.

python scripts/fit_prior.py DATA [--held-out FOLDER] [--tables FOLDER] [--jobs 2]

Each task is learned with the prior that ships, so a change to the cues or to learning may need two
runs to settle. With --held-out, a prior is also fitted without each group of sets, and saved under
the names of those sets for the benchmarks. With --tables, the candidates are kept in that folder,
so that a run that was stopped goes on where it was.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import joblib
import msgspec
import numpy as np
from prior.fitting import contexts_of, fit_kind, fit_prior
from prior.kinds import IMAGES, IMAGES_OF_A_SET, trials_of
from prior.tables import TASKS, TASKS_OF_A_SET, tables_of
from threadpoolctl import threadpool_limits

from activebasis.scoring.prior import SHIPPED, Prior, read_prior

T = TypeVar("T")
GROUPS = (
    ("adipocytes", "aerial_cars", "seeds_on_cloth"),
    ("aerial_buses", "nuclei_fluo", "nuclei_histo"),
    ("aerial_trees", "colonies_agar", "em_particles"),
    ("blood_cells", "craters", "seeds_touching"),
    ("cells_vgg", "mixed_things", "seeds_sorghum", "ethz"),
    ("marrow_dots", "parts_bolts", "parts_washers"),
    ("nuclei_monuseg", "pills", "rod_ends"),
)
"""Sets that are left out together. Those that share images or a source are in one group."""


def collect(
    make: Callable[..., list[T]], counts: dict[str, int], given: argparse.Namespace
) -> list[T]:
    """Return what `make` gives for so many tasks of each source. Each is saved as it comes."""
    prior = read_prior(SHIPPED)
    tasks = [(source, number) for source, count in counts.items() for number in range(count)]
    cached = joblib.Memory(given.tables, verbose=0).cache(make, ignore=["prior"])
    work = (joblib.delayed(cached)(given.data, *task, prior) for task in tasks)
    return [one for some in joblib.Parallel(given.jobs, verbose=1)(work) for one in some]


def write(prior: Prior, path: Path) -> None:
    """Save a prior, with five significant digits."""

    def rounded(array: np.ndarray) -> object:
        return np.vectorize(lambda value: float(f"{value:.5g}"))(array).tolist()

    path.write_bytes(msgspec.json.encode(prior, enc_hook=rounded) + b"\n")


def main() -> None:
    """Collect the tables, and fit all the priors asked for."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--held-out", type=Path)
    parser.add_argument("--tables", type=Path)
    parser.add_argument("--jobs", type=int, default=2)
    given = parser.parse_args()
    sets = sorted(path.parent.name for path in given.data.glob("repeats/*/truth.json"))
    tables = collect(tables_of, dict.fromkeys(sets, TASKS_OF_A_SET) | TASKS, given)
    trials = collect(trials_of, dict.fromkeys(sets, IMAGES_OF_A_SET) | IMAGES, given)
    contexts = contexts_of(tables)

    def fit_without(group: tuple[str, ...]) -> None:
        rows = [row for row, table in enumerate(tables) if table.source not in group]
        kind = fit_kind([trial for trial in trials if trial.source not in group])
        prior = fit_prior([tables[row] for row in rows], [contexts[row] for row in rows], kind)
        for path in [given.held_out / f"{name}.json" for name in group] or [SHIPPED]:
            path.parent.mkdir(parents=True, exist_ok=True)
            write(prior, path)

    with threadpool_limits(1):
        for group in ((), *(GROUPS if given.held_out else ())):
            fit_without(group)


if __name__ == "__main__":
    main()
