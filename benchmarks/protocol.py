"""What the classification benchmarks share: splits, resumable results and intervals."""

import json
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
from scipy import stats
from sklearn.metrics import recall_score


class Ledger:
    """Results as lines of JSON, each written as it comes, so that a stopped command goes on."""

    def __init__(self, path: Path) -> None:
        self.path = path
        text = path.read_text() if path.exists() else ""
        # What follows the last newline is nothing, or a line that was cut off.
        self.lines = text.split("\n")[:-1]
        self.rows = [json.loads(line) for line in self.lines]

    def select(self, **key: object) -> list[dict]:
        """Return the rows that have these values."""
        return [row for row in self.rows if key.items() <= row.items()]

    def add(self, **row: object) -> None:
        self.rows.append(row)
        self.lines.append(json.dumps(row))
        self.path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.path.with_suffix(".part")
        draft.write_text("".join(f"{line}\n" for line in self.lines))
        draft.replace(self.path)

    def once(self, measure: Callable[[], dict], **key: object) -> None:
        """Add a row of the key, what `measure` returns and its CPU time, unless there is one."""
        if not self.select(**key):
            start = time.process_time()
            self.add(**key, **measure(), cpu_seconds=round(time.process_time() - start, 1))
            print(self.lines[-1], flush=True)


def images_in(folder: Path) -> list[Path]:
    paths = sorted(folder.glob("*.jpg"))
    if not paths:
        raise SystemExit(f"{folder}: no .jpg images there")
    return paths


def split(
    classes: Sequence[Sequence[Path]], train: int, run: int, most_tested: int | None = None
) -> tuple[list[Path], np.ndarray, list[Path], np.ndarray]:
    """Return training images and labels, `train` of each class, then test images and labels."""
    rng = np.random.default_rng(run)
    shuffled = [[paths[i] for i in rng.permutation(len(paths))] for paths in classes]

    def labelled(parts: list[list[Path]]) -> tuple[list[Path], np.ndarray]:
        labels = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        return [path for part in parts for path in part], labels

    tested = [paths[train:][:most_tested] for paths in shuffled]
    return *labelled([paths[:train] for paths in shuffled]), *labelled(tested)


def accuracies(truth: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """Return, in percent, the mean of the classes' accuracies and the share of right labels."""
    balanced = recall_score(truth, predicted, labels=np.unique(truth), average="macro")
    return {
        "balanced": round(100 * float(balanced), 2),
        "plain": round(100 * float(np.mean(truth == predicted)), 2),
    }


def interval(values: Iterable[float]) -> str:
    """Return the mean of some runs, with the half-width of Student's 95% interval."""
    runs = np.array(list(values))
    if len(runs) < 2:
        return f"{runs[0]:.1f}" if len(runs) else "not run"
    return f"{runs.mean():.1f} ± {stats.sem(runs) * stats.t.ppf(0.975, len(runs) - 1):.1f}"


def markdown(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
