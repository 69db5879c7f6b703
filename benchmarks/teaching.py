"""What teaching costs, and whether the doubtful images are the badly counted ones.

python benchmarks/teaching.py SETS [click | labels | many | doubt]

Times are CPU seconds on one thread, and both sides of a ratio are taken in one run.
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr
from score_repeats import Result, as_rows, corrected, figures, learn, read_cases

from activebasis.analysis import review


def timed(work, *arguments):
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def plain_search(model, case):
    return min(timed(lambda: model.find(case.image, n_jobs=1))[1] for _ in range(2))


def megabytes(model):
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder) / "model.json")
        return (Path(folder) / "model.json").stat().st_size / 1e6


def click(folders):
    """Time a click and the search after it, over a search with the untaught model."""
    ratios = []
    for folder in folders:
        [case] = read_cases(folder, 1)
        model = learn("example", case)
        plain = plain_search(model, case)
        for _ in range(4):
            # `corrected` begins with the search that comes before the click.
            before = plain_search(model, case)
            taught, seconds = timed(corrected, model, [case], 1)
            after = timed(partial(taught.find, n_jobs=1), case.image)[1]
            ratios += [(seconds - before + after) / plain] * (taught is not model)
            model = taught
    print(f"click over search: median {np.median(ratios):.1f}, most {max(ratios):.1f}")
    print(f"over five: {np.sum(np.greater(ratios, 5))} of {len(ratios)}")


def labels(folders):
    """Time learning from three labelled images."""
    for folder, cases in related(folders):
        print(f"{folder.name:16}{timed(learn, 'labelled', cases[0], cases)[1]:6.1f} s", flush=True)


def many(folders):
    """Time a click and weigh the file, as 500 clicks go round a set's images."""
    cases = read_cases(next(related(folders))[0], None)
    model, done = learn("example", cases[0]), 0
    plain = plain_search(model, cases[0])
    print(f"untaught: {megabytes(model):.2f} MB")
    for clicks in (20, 80, 380, 20):
        (model, seconds), done = timed(corrected, model, cases, clicks), done + clicks
        ratio, size = seconds / clicks / plain, megabytes(model)
        print(f"to {done}: {ratio:.1f} searches a click, {size:.2f} MB", flush=True)


def doubt(folders):
    """Compare the count errors of a folder's images, in the order of review.csv."""
    rows = []
    for folder, cases in related(folders):
        model = learn("folder", cases[0], cases)
        found = model.find_all([case.image for case in cases])
        pairs = zip(found, cases, strict=True)
        errors = np.array([figures(Result(*[as_rows(own)] * 2), case)[1] for own, case in pairs])
        doubts = [review.doubt(len(own), own.doubtful) for own in found]
        ranked, third = errors[np.argsort(np.negative(doubts), kind="stable")], len(cases) // 3
        rows.append((ranked[:third].mean(), ranked[-third:].mean(), spearmanr(doubts, errors)[0]))
        print(f"{folder.name:16}", *(f"{value:6.2f}" for value in rows[-1]), flush=True)
    print("first third, last third, rank correlation:", np.nanmean(rows, axis=0).round(2))


def related(folders):
    """Yield the sets of more than three images that are alike."""
    for folder in folders:
        cases = read_cases(folder, None)
        if len(cases) > 3 and "images: unrelated" not in (folder / "SOURCE.txt").read_text():
            yield folder, cases


if __name__ == "__main__":
    parts = {part.__name__: part for part in (click, labels, many, doubt)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument("parts", nargs="*", default=parts)
    given = parser.parse_intermixed_args()
    sets = [truth.parent for truth in sorted(given.root.glob("*/truth.json"))]
    for name in given.parts:
        parts[name](sets)
