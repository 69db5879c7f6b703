"""The summary, the groups and the report's plots, made from all of a run's records."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from activebasis.analysis.groups import COLUMNS, Compared, compared, group_rows
from activebasis.analysis.summary import Counted, Row, Study, as_columns
from activebasis.api.record import Record
from activebasis.files.tables import csv_text
from activebasis.files.whole import Content
from activebasis.names import GROUPS, GROUPS_PLOT, SUMMARY
from activebasis.parallel import cached
from activebasis.pictures.groups import groups_svg
from activebasis.pictures.pen import template_colour

MOST_PLOTTED = 20_000
"""Objects whose columns the report holds, at about 200 bytes each."""
UNPLOTTED = ("page", "label", "template")

Records = Callable[[], Iterable[Record]]


@dataclass(frozen=True, eq=False)
class Tables:
    """A run's summary."""

    study: Study
    pages: list[list[Row]]
    """The rows of each page."""
    units: list[str]
    """For each page, the image that it is part of."""

    @classmethod
    def of(cls, study: Study, records: Records) -> Self:
        """Summarise some records, holding one at a time."""
        named = [(record.name, record.unit) for record in records()]
        counted = (
            Counted(r.name, r.page, [*r.counts], r.areas, r.pixel_size, r.column) for r in records()
        )
        rows = study.rows(counted, [name for name, _ in named])
        return cls(study, list(rows), [unit for _, unit in named])

    @cached
    def groups(self) -> list[str]:
        """The names of the groups, in the order of their first images."""
        return list(dict.fromkeys(row["group"] for rows in self.pages for row in rows))

    @cached
    def comparison(self) -> Compared:
        """Each group's values."""
        rows = (
            (unit, row) for unit, own in zip(self.units, self.pages, strict=True) for row in own
        )
        return compared(rows, [gate.name for gate in self.study.gates])

    @cached
    def figure(self) -> str:
        """The groups as SVG, if there are any."""
        return groups_svg(self.comparison, self.groups) if self.comparison else ""

    def files(self) -> Iterator[tuple[str, Content]]:
        """Yield summary.csv, and the table and the figure of any groups."""
        columns = as_columns([row for rows in self.pages for row in rows])
        yield SUMMARY, [csv_text([[*columns], *zip(*columns.values(), strict=True)])]
        if self.comparison:
            yield GROUPS, [csv_text([COLUMNS, *group_rows(self.comparison)])]
            yield GROUPS_PLOT, [self.figure]

    def plotted(self, records: Records, header: list[str]) -> dict[str, Any]:
        """Return the numeric columns for the report: of all objects, or of a random sample."""
        total, rng = sum(r["count"] for rows in self.pages for r in rows), np.random.default_rng(0)
        names = [name for name in header if name not in ("image", "kind", "region", *UNPLOTTED)]
        parts, kinds = [np.empty((len(names) + 2, 0), "<f4")], []
        for record, rows in zip(records(), self.pages, strict=True):
            count, kinds = sum(record.counts.values()), [*record.counts]
            chosen = np.flatnonzero(rng.random(count) * total < MOST_PLOTTED)
            if not len(chosen):
                continue
            groups = {row["region"]: self.groups.index(row["group"]) for row in rows}
            regions, named = record.column("region"), np.asarray(record.column("kind"))[chosen]
            own = [""] * len(chosen) if regions is None else regions[chosen]
            columns = (record.column(name) for name in names)
            cells = [np.full(len(chosen), np.nan) if c is None else c[chosen] for c in columns]
            with np.errstate(over="ignore"):
                numbers = [groups[region] for region in own], list(map(kinds.index, named))
                parts.append(np.array([*numbers, *cells], "<f4"))
        colours = ("rgb({}, {}, {})".format(*template_colour(n)) for n in range(len(self.groups)))
        return {
            "total": total,
            "columns": names,
            "kinds": kinds,
            "groups": list(zip(self.groups, colours, strict=True)),
            "gates": [(gate.name, gate.conditions) for gate in self.study.gates],
            "values": np.hstack(parts).tobytes(),
        }
