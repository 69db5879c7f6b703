"""Fit the prior of the score, and write it into the package.

python scripts/fit_prior.py DATA [--held-out FOLDER] [--tables FOLDER] [--jobs 2]

Each task is learned with the prior that ships, so a change to the cues or to learning may need two
runs to settle. With --held-out, a prior is also fitted without each group of sets, and saved under
the names of those sets for the benchmarks. With --tables, the candidates are kept in that folder,
so that a run that was stopped goes on where it was.
"""

import argparse
from pathlib import Path

import joblib
import msgspec
import numpy as np
from prior.fitting import contexts_of, fit_prior
from prior.tables import Table, sources, tables_of
from threadpoolctl import threadpool_limits

from activebasis.scoring.prior import SHIPPED, Prior, read_prior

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


def collect(data: Path, jobs: int, kept: Path | None) -> list[Table]:
    """Return the tables of all tasks. Each is saved in the folder `kept` as it comes."""
    prior = read_prior(SHIPPED)
    tasks = [(source, number) for source, count in sources(data).items() for number in range(count)]
    cached = joblib.Memory(kept, verbose=0).cache(tables_of, ignore=["prior"])
    work = (joblib.delayed(cached)(data, *task, prior) for task in tasks)
    return [table for tables in joblib.Parallel(jobs, verbose=1)(work) for table in tables]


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
    tables = collect(given.data, given.jobs, given.tables)
    contexts = contexts_of(tables)

    def fit_without(group: tuple[str, ...]) -> None:
        rows = [row for row, table in enumerate(tables) if table.source not in group]
        prior = fit_prior([tables[row] for row in rows], [contexts[row] for row in rows])
        for path in [given.held_out / f"{name}.json" for name in group] or [SHIPPED]:
            path.parent.mkdir(parents=True, exist_ok=True)
            write(prior, path)

    with threadpool_limits(1):
        for group in ((), *(GROUPS if given.held_out else ())):
            fit_without(group)


if __name__ == "__main__":
    main()
