"""Reading a sample sheet: a CSV file with a row for each image."""

import math
import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from activebasis.analysis.samples import Sample, SampleSheet
from activebasis.errors import InputError, require
from activebasis.files.labels.cells import Row, read_cells

IMAGE = ("image", "imagename", "imagefile", "file", "filename", "path", "photo", "name", "plate")
REGION = ("region", "well")
DILUTION = re.compile("dilution(factor)?")
VOLUME = re.compile("(?:plated)?vol(?:ume)?(?:plated)?(?:in)?([muµμ]l)?")
PLAIN = re.compile(r"-?(?![1-9]\d{0,2},\d{3}$)(0|[1-9]\d{0,8})([.,]\d+)?([eE][-+]?\d\d?)?")
"""A number that can be read in only one way, and loses nothing by being written again."""
MOST_WITHOUT_UNIT = 5
"""Millilitres. A greater volume with no unit was probably meant as microlitres."""
WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")


def read_sheet(path: Path) -> SampleSheet:
    """Return the rows of a CSV file that has a column of images."""
    require(path.suffix.lower() not in WORKBOOKS, f"{path}: save the sheet as CSV")
    written, header, rows = read_cells(path, _is_header, ())
    require(header, f"{path}: a sheet needs a column called image, and at least one other")
    twice = [name for name in header if name and header.count(name) > 1]
    require(not twice, f"{path}: two columns are called {''.join(twice[:1])}")
    image = next(name for name in IMAGE if name in header)
    region = next((name for name in REGION if name in header), None)
    dilution, volume = (next(filter(p.fullmatch, header), None) for p in (DILUTION, VOLUME))
    rows = [row for row in rows if row.text(image)]
    require(rows, f"{path}: the sheet has no rows")
    titles = dict(zip(header, written, strict=True))
    columns = {titles[n]: _cells(rows, n) for n in header if n and n not in (image, "region")}
    samples = [
        Sample(
            row.where,
            row.text(image),
            row.text(region),
            {title: cells[number] for title, cells in columns.items()},
            _factor(row, dilution) / _millilitres(row, volume) if dilution and volume else math.nan,
        )
        for number, row in enumerate(rows)
    ]
    if region and len({sample.image for sample in samples}) == len(samples) and region != "region":
        samples = [one._replace(region="") for one in samples]  # Each well has its own image.
    return SampleSheet(str(path), tuple(columns), tuple(samples), bool(dilution and volume))


def _is_header(names: Collection[str]) -> bool:
    return sum(map(bool, names)) > 1 and any(name in names for name in IMAGE)


def _cells(rows: Sequence[Row], column: str) -> list[float | str]:
    """Return a column as numbers if all are plainly so. Codes stay text: 007, or 1.1 and 1.10."""
    texts = [row.text(column) for row in rows]
    spellings = set(texts) - {""}
    numbers = {text: float(text.replace(",", ".")) for text in spellings if PLAIN.fullmatch(text)}
    if len(set(numbers.values())) == len(spellings):
        return [numbers.get(text, "") for text in texts]
    return [*texts]


def _number(row: Row, column: str, text: str) -> float:
    """Read a number with either decimal mark, unless that may be a mark for thousands."""
    advice = "write it with no mark for thousands, and with more or fewer than three decimals"
    doubtful = re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text)
    require(not doubtful, f"{row.where}: {text} may have decimals or thousands; {advice}")
    grouped = re.fullmatch(r"[1-9]\d{0,2}([.,]\d{3})+", text)
    decimal = "," if ("," in text) != bool(grouped) else "."
    number = replace(row, cells={column: text}, decimal=decimal).number(column)
    return math.nan if number is None else number


def _factor(row: Row, column: str) -> float:
    """Return how many times a sample was diluted: 1000 for 1e-3, 10^-3, 1:1000, 1000x or -3."""
    raised = re.sub("[⁻⁰¹²³⁴-⁹]+", r"^\g<0>", row.text(column))
    text = re.sub(r"\s|[x×]$", "", unicodedata.normalize("NFKC", raised).casefold())
    text = text.replace("−", "-").replace("–", "-")
    if text in ("neat", "undiluted"):
        return 1.0
    if power := re.fullmatch(r"10(?:\^|\*\*|(?=-))\(?(-?\d\d?)\)?|(-\d\d?)", text):
        return float(10.0 ** abs(int(power[1] or power[2])))
    factor = _number(row, column, re.sub("^1(:|/|in)", "", text))
    problem = f"the dilution is {row.text(column)!r}; write it as 1e-3 or 1000, and as 1 for none"
    require(not factor <= 0, f"{row.where}: {problem}")
    return max(factor, 1 / factor)


def _millilitres(row: Row, column: str) -> float:
    """Return a volume, whose unit is in its cell or in its column's name."""
    text, unit = re.findall(r"(?is)^(.*?)\s*([muµμ]l)?$", row.text(column))[0]
    unit, volume = (unit or VOLUME.findall(column)[0]).lower(), _number(row, column, text)
    if not unit and volume > MOST_WITHOUT_UNIT:
        raise InputError(f"{row.where}: the volume {text} needs a unit, as volume_ml or volume_ul")
    require(not volume <= 0, f"{row.where}: the volume cannot be {text}")
    return volume if unit in ("", "ml") else volume / 1000
