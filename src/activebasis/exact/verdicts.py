"""What an exact model adds to the table: each part's inspection, its gauges and its verdict."""

from collections.abc import Sequence

import numpy as np

from activebasis.arrays import Array
from activebasis.exact.gauge import COLUMN
from activebasis.exact.inspection import inspections_of
from activebasis.exact.pattern import Rigid
from activebasis.search.found import Found
from activebasis.units import PixelSize

MEASURED = ("visible", "residual", "defect", "largest_defect")


def columns_of(
    templates: Sequence[Rigid], found: Found, pixel: PixelSize | None
) -> dict[str, Array]:
    """Return the columns by name. `passed` is 1, 0 or NaN unless every template has a limit."""
    inspections, indices = inspections_of(found), found.matches.template
    columns = {name: np.array([getattr(i, name) for i in inspections], float) for name in MEASURED}
    passed = np.array([not own for own in faults_of(templates, found, pixel)], bool)
    judged = np.array([template.judges for template in templates], bool)
    all_judged = judged[indices].all() and judged.any()
    columns["passed"] = passed if all_judged else np.where(judged[indices], passed, np.nan)
    for index, template in enumerate(templates):
        for gauge in template.gauges:
            column = columns.setdefault(COLUMN + gauge.name, np.full(len(found), np.nan))
            rows = np.flatnonzero(indices == index)
            column[rows] = [inspections[row].gauged[gauge.name] for row in rows]
            column[rows] *= gauge.factor(pixel)
    return columns


def faults_of(templates: Sequence[Rigid], found: Found, pixel: PixelSize | None) -> list[list[str]]:
    """Return, for each part, why it fails."""
    faults = []
    for index, one in zip(found.matches.template, inspections_of(found), strict=True):
        template, own = templates[index], []
        if template.limit is not None and one.largest_defect > template.limit:
            own.append(f"largest defect {one.largest_defect:.0f}, over {template.limit:g}")
        for gauge in (gauge for gauge in template.gauges if gauge.judges):
            value, (low, high) = one.gauged[gauge.name] * gauge.factor(pixel), gauge.limits
            if np.isnan(value):
                own.append(f"{gauge.name} could not be measured")
            elif not low <= value <= high:
                bound = f"under {low:g}" if value < low else f"over {high:g}"
                own.append(f"{gauge.name} {value:.5g}{gauge.unit}, {bound}")
        faults.append(own)
    return faults
