"""How well a model finds the objects that are labelled."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from activebasis.analysis.tally import Tally
from activebasis.api.channels import to_search
from activebasis.api.comparison import ANY_KIND, Comparison
from activebasis.api.controls import given_controls
from activebasis.api.finding import check_rules
from activebasis.api.model import Model
from activebasis.api.provenance import Run, record_bytes
from activebasis.api.results import file_stems
from activebasis.arrays import Array
from activebasis.errors import InputError, require
from activebasis.files.folder import claimed, publish
from activebasis.files.tables import csv_text
from activebasis.files.whole import Content
from activebasis.learning.labels import Labels
from activebasis.names import MISTAKES, PLOT, listed
from activebasis.parallel import jobs, stream
from activebasis.pictures.encode import png_bytes
from activebasis.pictures.evaluation import draw_counts
from activebasis.progress import steps
from activebasis.reading.fingerprint import fingerprint
from activebasis.reading.pages import Page

FIGURES = ("true", "found", "right", "precision", "recall", "f1", "count_error")
COLUMNS = ("image", "page", "kind", *FIGURES, "seen")
TABLE, RECORD = "evaluation.csv", "evaluation.json"
FILES = (TABLE, RECORD, PLOT, MISTAKES)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evaluation(Tally):
    """The figures of all the images together, and of each image and kind in `to_table`."""

    comparisons: tuple[Comparison, ...]
    kinds: tuple[str, ...]
    notes: tuple[str, ...]
    """What to know before believing the figures, such as that the model has seen the images."""
    run: Run

    def to_table(self) -> dict[str, Array]:
        """Return the columns of evaluation.csv by name, with a row for each image and kind."""
        columns = zip(*self._rows(), strict=True)
        return {name: np.array(column) for name, column in zip(COLUMNS, columns, strict=True)}

    def draw(self) -> Array:
        """Return a plot of each image's found count against its true one, as an RGB array."""
        tallies = {kind: [one.tally(kind) for one in self.comparisons] for kind in self.kinds}
        return draw_counts(
            {k: np.array([(t.true, t.found) for t in v]) for k, v in tallies.items()}
        )

    def draw_mistakes(self, index: int = 0) -> Array:
        """Return the image of the labels with this index as RGB, with its mistakes marked."""
        count = len(self.comparisons)
        require(-count <= index < count, f"there are {count} images, so none has index {index}")
        return self.comparisons[index].draw()

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the table, the plot and a picture of each image's mistakes into a folder."""
        with claimed(Path(folder), FILES, overwrite=overwrite):
            publish(Path(folder), self._files(), series="evaluated")

    def __repr__(self) -> str:
        figures = f"precision {self.precision:.3f}, recall {self.recall:.3f}, F1 {self.f1:.3f}"
        summary = (
            f"{self.found} found of {self.true}, {figures}, count error {self.count_error:.1%}"
        )
        return f"<Evaluation: {'; '.join([summary, *self.notes])}>"

    def _repr_png_(self) -> bytes:
        return png_bytes(self.draw())

    def _rows(self) -> Iterator[tuple[object, ...]]:
        for one in self.comparisons:
            for kind in self.kinds:
                page, tally = one.labels.page, one.tally(kind)
                yield page.name, page.index, kind, *(getattr(tally, f) for f in FIGURES), one.seen

    def _files(self) -> Iterator[tuple[str, Content]]:
        yield TABLE, [csv_text([COLUMNS, *self._rows()])]
        figures = {name: getattr(self, name) for name in FIGURES}
        yield RECORD, record_bytes(self.run.record(images=len(self.comparisons), **figures))
        yield PLOT, png_bytes(self.draw())
        stems = file_stems([one.labels.page for one in self.comparisons])
        for one, stem in zip(steps("Drawing", self.comparisons), stems, strict=True):
            yield f"{MISTAKES}/{stem}.png", png_bytes(one.draw())


def evaluate(
    model: Model,
    labels: Labels | Iterable[Labels],
    *,
    n_jobs: int | None = None,
    channel: int | str | None = None,
    pixel_size: str | None = None,
    min_score: float | None = None,
) -> Evaluation:
    """Search each labelled image, and compare what is found with the labels.

    Best score first, a detection takes the nearest free label of its kind that lies within half
    of sqrt(width * height): of the label's box, or for a point, of the detection's own.

    Args:
        model: What `learn` or `load` returned.
        labels: What `read_labels` returned, or any `Labels`.
        n_jobs: How many threads; by default every core.
        channel: The number or name of the channel to search, in place of the model's.
        pixel_size: A pixel's side, such as "0.65um", for a rule whose area has a unit.
        min_score: The least score, from 0 to 1, in place of each template's threshold.
    """
    require(isinstance(model, Model), "evaluate takes a model first, as `load` returns it")
    sets = list(labels) if isinstance(labels, Iterable) else [labels]
    require(sets, "there are no labels to evaluate with")
    are_labels = all(isinstance(one, Labels) for one in sets)
    require(are_labels, "evaluate takes Labels; read those of a file with read_labels")
    by_kind, notes = _agree_on_kinds(model.kinds, [name for one in sets for name in one.names])
    tasks = list(
        zip(to_search(model.settings, channel, [one.page for one in sets]), sets, strict=True)
    )
    check_rules(model.rules, [page for page, _ in tasks], pixel_size)
    controls = given_controls(channel=channel, pixel_size=pixel_size, min_score=min_score)
    with jobs(n_jobs), stream(partial(_compare, model, by_kind, controls), tasks) as results:
        compared = tuple(one for _, one in zip(steps("Finding", sets), results, strict=True))
    if seen := [str(one.labels.page) for one in compared if one.seen]:
        share = f"{len(seen)} of the {len(sets)} images" if len(sets) > 1 else "this image"
        effect = "so expect worse figures on new images"
        notes.insert(0, f"the model was learned or taught on {share} ({listed(seen)}), {effect}")
    if left_out := sum(one.left_out for one in compared):
        notes.append(f"the counting rules leave out {left_out:,} of the labelled objects")
    total = sum((one.tally() for one in compared), Tally())
    kinds = model.kinds if by_kind else (ANY_KIND,)
    return Evaluation(
        **vars(total),
        comparisons=compared,
        kinds=kinds,
        notes=tuple(notes),
        run=Run(model.dictionary, model.rules, controls=controls),
    )


def _compare(
    model: Model, by_kind: bool, controls: dict[str, Any], task: tuple[Page, Labels]
) -> Comparison:
    page, labels = task
    controls = {**controls, "channel": page.channel}
    found = model.find(page.loaded(), **controls)
    seen = model.dictionary.has_seen(fingerprint(found.source.read()))
    return Comparison.of(found, labels, by_kind=by_kind, seen=seen)


def _agree_on_kinds(known: Sequence[str], names: Sequence[str | None]) -> tuple[bool, list[str]]:
    """Return whether to compare kind by kind, and what the user should know of that."""
    named = sorted({name for name in names if name is not None})
    if known and set(names) <= set(known):
        absent = [kind for kind in known if kind not in named]
        note = f"nothing is labelled {listed(absent)}, so all that is found as such is false"
        return True, [note] if absent and names else []
    theirs = listed(named + ["some without a kind"] * (None in names)) if named else "no kinds"
    sides = f"the labels have {theirs}, and the model has {listed(known) or 'none'}"
    if len(named) > 1 and len(known) > 1:
        advice = "name them alike; `activebasis kinds` renames and merges a model's"
        raise InputError(f"the kinds differ: {sides}; {advice}")
    return False, [f"kinds are ignored: {sides}"] if max(len(named), len(known)) > 1 else []
